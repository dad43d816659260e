"""Each text file that Fovea reads, as editors and other systems save it."""

import codecs

import pytest

CLASSIFY = "classify colours.onnx noise.png --top=7"
DETECT = "detect yolo.cfg noise.png --confidence=0.01"
SCORE = "eval detect --truth=truth.json --results=results.json"

# A file, and a command whose results depend on it.
READERS = {
    "labels.txt": f"{CLASSIFY} --labels=labels.txt",
    "recipe.json": "inspect colours.onnx --recipe=recipe.json",
    "list.txt": "classify colours.onnx list.txt",
    "classes.txt": "eval classify colours.onnx pictures --truth=classes.txt",
    "yolo.cfg": DETECT,
    "yolo.names": DETECT,
    "walk/det/det.txt": "track walk",
    "walk/seqinfo.ini": "track walk",
    "walk/gt/gt.txt": "eval track --truth=walk --results=walk/gt/gt.txt",
    "pictures/a.txt": "eval detect yolo.cfg pictures/a.png --truth=pictures",
    "voc/a.xml": "eval detect yolo.cfg pictures/a.png --truth=voc --truth-labels=yolo.names",
    "truth.json": SCORE,
    "results.json": SCORE,
    "camera.txt": "inspect colours.onnx --camera=camera.txt",
    "camera.yaml": "inspect colours.onnx --camera=camera.yaml",
    "ir/model.xml": "inspect ir/model.xml",
    "ir/metadata.yaml": "inspect ir/model.xml",
    "checkpoint/config.json": "classify checkpoint noise.png",
    "checkpoint/preprocessor_config.json": "classify checkpoint noise.png",
}

VARIANTS = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text,
    "no last newline": lambda text: text.rstrip(),
    "blank lines": lambda text: text.replace(b"\n", b"\n\n") + b"\n  \n",
    "trailing spaces": lambda text: text.replace(b"\n", b"  \n"),
}


@pytest.fixture
def run(fovea, small_files):
    def run(command):
        threads = [] if "--results" in command else ["--threads=1"]
        return fovea(*command.split(), *threads, "--json", cwd=small_files)

    return run


@pytest.mark.parametrize(("name", "command"), READERS.items(), ids=READERS)
def test_variants_give_the_clean_result_or_name_the_cause(run, small_files, name, command):
    path = small_files / name
    text, clean = path.read_bytes(), run(command)
    assert clean.returncode == 0, clean.stderr
    for variant, change in VARIANTS.items():
        path.write_bytes(change(text))
        done = run(command)
        assert (done.returncode, done.stdout) == (0, clean.stdout), f"{variant}: {done.stderr}"

    path.write_bytes(text.decode().encode("utf-16"))
    done = run(command)
    is_explained = path.name in done.stderr and "UTF-8" in done.stderr
    assert is_explained or done.stdout == clean.stdout, done.stderr

    path.write_bytes(b"")
    assert run(command).stdout != clean.stdout, "the command does not depend on the file"


def test_labels_from_a_spreadsheet_lose_their_quotes(run, small_files):
    (small_files / "labels.txt").write_text('a\nb\nc\nd\n"tench, Tinca"\n"a ""b"""\n12" disc\n')
    shown = run(READERS["labels.txt"]).stdout
    assert all(label in shown for label in ('"tench, Tinca"', r'"a \"b\""', r'"12\" disc"'))


def test_null_in_a_recipe_is_refused(run, small_files):
    (small_files / "recipe.json").write_text('{"priors": null}')
    assert "recipe.json: priors: null is no value" in run(READERS["recipe.json"]).stderr
