"""What holds for the outputs of all commands: they are whole or absent, replace no input, and keep
names as text."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import onnx
import pytest
from capi import BUILD
from colours import json_lines, save_video, with_room_for

SCORE = "eval detect --truth truth.json --results results.json"
CAT = "--confidence=0.01"

# A command, and the file that it writes. The state is read too, so it has to be absent at first.
WRITERS = [
    ("detect yolo.cfg noise.png -o out/a.png", "a.png"),
    ("detect yolo.cfg noise.png -o out/a.jpg", "a.jpg"),
    ("detect yolo.cfg noise.png -o out/a.mp4", "a.mp4"),
    (f"detect yolo.cfg noise.png {CAT} --coco out/a.json", "a.json"),
    ("segment maps.onnx noise.png -o out/a.png", "a.png"),
    ("depth depth.onnx noise.png -o out/a.npy", "a.npy"),
    ("embed features.onnx noise.png -o out/a.npy", "a.npy"),
    ("prepare noise.png --model colours.onnx -o out", "noise.npy"),
    ("prepare noise.png --model colours.onnx --preview out/a.png", "a.png"),
    ("run layers.onnx --input x.npy -o out", "output_0.npy"),
    ("track --detections detections.txt -o out/a.txt", "a.txt"),
    ("track --detections detections.txt --state out/state.json", "state.json"),
    (f"{SCORE} --save-results out/a.json", "a.json"),
    (f"{SCORE} --curves out/a.csv", "a.csv"),
    (f"{SCORE} --plot out/a.svg", "a.svg"),
    ("doctor colours.onnx noise.png --tensor seen/noise.npy -o out/a.json", "a.json"),
    ("convert yolo.cfg -o out/a.onnx", "a.onnx"),
    ("quantize features.onnx calibration -o out/a.onnx", "a.onnx"),
]


@pytest.fixture
def run(fovea, small_files):
    (small_files / "out").mkdir()

    def run(command, **options):
        words = command.split() if isinstance(command, str) else command
        return fovea(*words, cwd=small_files, **options)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_a_full_disk_leaves_the_earlier_file(run, small_files, command, name):
    if "doctor" in command:
        run("prepare noise.png --model colours.onnx -o seen")
    target = small_files / "out" / name
    if "--state" not in command:
        target.write_text("earlier")
    before = contents(target.parent)
    done = run(command, preexec_fn=with_room_for(20))
    assert done.returncode == 1
    assert f"out/{name}: " in done.stderr and "File too large" in done.stderr
    for part in target.parent.glob("*.mp4.*.part"):
        assert part.name in done.stderr
        part.unlink()
    assert contents(target.parent) == before


def test_a_full_disk_leaves_the_cache_empty_and_the_answers_right(run, small_files):
    command = "embed features.onnx noise.png --json"
    done = run(f"{command} --cache out", preexec_fn=with_room_for(20))
    assert json_lines(done) == json_lines(run(command))
    assert "File too large" in done.stderr
    assert not contents(small_files / "out")


def test_a_damaged_cache_is_replaced_though_it_was_read(run, small_files):
    command = "embed features.onnx noise.png --cache out"
    run(command)
    whole = contents(small_files / "out")
    for path in whole:
        path.write_bytes(b"damaged")
    run(command)
    assert whole and contents(small_files / "out") == whole


@pytest.mark.parametrize(
    ("signals", "parts"),
    [
        ([], 0),
        ([signal.SIGINT, signal.SIGTERM], 0),
        ([signal.SIGHUP], 0),
        ([signal.SIGKILL], 1),
    ],
    ids=["closed pipe", "second interrupt", "hang-up", "kill"],
)
def test_a_sudden_end_leaves_the_earlier_file(small_files, signals, parts):
    # Their results are more than a pipe holds, so the command is at work until it is ended.
    for index in range(1, 1000):
        (small_files / f"pictures/{index:0200}.png").hardlink_to(small_files / "noise.png")
    (small_files / "boxes.json").write_text("earlier")
    command = [BUILD / "fovea", "detect", "yolo.cfg", "pictures", "--coco=boxes.json", CAT]
    with subprocess.Popen(
        [*command, "--threads=1"], cwd=small_files, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        assert len(list(small_files.glob("*.part"))) == 1
        # A stopped process gets both interrupts before it can finish for the first.
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        for number in signals:
            process.send_signal(number)
        if not signals:
            process.stdout.close()
        process.send_signal(signal.SIGCONT)
        assert -process.wait() in (signals or [signal.SIGPIPE])
    assert (small_files / "boxes.json").read_text() == "earlier"
    assert len(list(small_files.glob("*.part"))) == parts


# A command whose output is {}, that output's name, and the inputs that it is then made to be.
CLASHES = [
    ("detect yolo.cfg list.txt --coco {}", "a.json", "yolo.cfg yolo.weights yolo.names list.txt"),
    ("detect yolo.cfg pictures -o out", "a.jpg", "pictures/below/b.jpg yolo.names"),
    ("detect yolo.cfg clip.mkv -o {}", "a.mp4", "clip.mkv"),
    ("segment maps.onnx noise.png -o {}", "a.png", "noise.png maps.onnx"),
    ("depth depth.onnx noise.png --draw {}", "a.png", "noise.png"),
    ("embed checkpoint noise.png -o {}", "a.npy", "checkpoint/model.safetensors"),
    ("prepare noise.png --recipe recipe.json -o out", "noise.npy", "labels.txt camera.txt"),
    ("run layers.onnx --input x.npy -o out", "output_0.npy", "x.npy layers.npy"),
    ("run ir/model.xml --input x.npy -o out", "output_0.npy", "ir/model.bin ir/metadata.yaml"),
    ("track walk -o {}", "a.txt", "walk/det/det.txt walk/gt/gt.txt walk/seqinfo.ini"),
    ("track list.txt --detector yolo.cfg -o {}", "a.txt", "list.txt yolo.names"),
    (f"{SCORE} --curves {{}}", "a.csv", "truth.json results.json"),
    ("eval detect yolo.cfg pictures/a.png --truth pictures --plot {}", "a.svg", "pictures/a.txt"),
    (
        "doctor checkpoint noise.png --tensor seen/noise.npy -o {}",
        "a.json",
        "checkpoint/config.json",
    ),
    ("convert layers.onnx -o {}", "a.onnx", "layers.onnx layers.npy"),
    ("convert colours.onnx --labels labels.txt -o {}", "a.onnx", "labels.txt"),
    ("quantize classifier.cfg calibration list.txt -o {}", "a.onnx", "classifier.weights list.txt"),
]


@pytest.mark.parametrize(("command", "name", "inputs"), CLASHES)
def test_no_link_leads_an_output_to_an_input(run, small_files, command, name, inputs):
    if "doctor" in command:
        run("prepare noise.png --model checkpoint -o seen")
    if "clip.mkv" in command:
        save_video(small_files / "clip.mkv", ["red", "green"])
    target = small_files / "out" / name
    for index, source in enumerate(inputs.split()):
        (target.hardlink_to if index % 2 else target.symlink_to)(small_files / source)
        before = contents(small_files)
        done = run(command.format(f"out/{name}"))
        assert done.returncode == 1, source
        assert re.search("input|overwritten|is read from", done.stderr), done.stderr
        assert contents(small_files) == before
        target.unlink()


@pytest.mark.parametrize(
    "command",
    [
        "detect yolo.cfg pictures -o pictures/below",
        "detect yolo.cfg pictures/a.png -o folder/below/../a.png",
        "detect yolo.cfg noise.png --coco ./out/../yolo.weights",
        "segment maps.onnx pictures/a.png -o folder",
    ],
)
def test_no_spelling_leads_an_output_to_an_input(run, small_files, command):
    (small_files / "folder").symlink_to("pictures")
    before = contents(small_files)
    done = run(command)
    assert (done.returncode, "would be overwritten" in done.stderr) == (1, True), done.stderr
    assert contents(small_files) == before


ODD = '=1+"<b>&\x1b[2J\x07\x7f\x9b\r\tend'
MASKED = '=1+"<b>&?[2J?????end'


@pytest.fixture
def odd_files(small_files):
    """Files, labels, ports and layers that are all called ODD, with a line end where it can be."""
    shutil.copy(small_files / "noise.png", small_files / f"{ODD}\n.png")
    shutil.copytree(small_files / "walk", small_files / ODD)
    for name, count in (("two", 2), ("three", 3), ("five", 5)):
        (small_files / f"{name}.json").write_text(json.dumps({"labels": [ODD] * count}))
    model = onnx.compose.add_prefix(onnx.load(small_files / "features.onnx"), ODD)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = ODD
    onnx.save(model, small_files / f"{ODD}.onnx")
    truth = json.loads((small_files / "truth.json").read_text())
    truth["categories"][0]["name"] = ODD
    (small_files / "truth.json").write_text(json.dumps(truth))
    return small_files


@pytest.mark.parametrize(
    "command",
    [
        "classify {model} {picture} --recipe five.json --head classify",
        f"detect yolo.cfg {{picture}} --recipe two.json {CAT}",
        "segment maps.onnx {picture} --recipe three.json",
        "embed {model} {picture}",
        "track {name}",
        "run {model} --input x.npy -o {name}",
        "inspect {model}",
        "bench {model} --iterations 1 --layers",
        "compare {model}",
        "doctor {model} {picture}",
        "convert {model} -o out/{model}",
        "quantize {model} calibration -o out/{model}",
        "eval track --truth {name} --results walk/gt/gt.txt",
        SCORE,
        "classify {model} {name}.jpg",
    ],
)
def test_names_stay_text_on_a_terminal_and_in_json(run, odd_files, command):
    names = {"name": ODD, "model": f"{ODD}.onnx", "picture": f"{ODD}\n.png"}
    words = [word.format(**names) for word in command.split()]
    done = run(words, text=False)
    shown = (done.stdout + done.stderr).decode()
    assert MASKED in shown
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\n\.png", shown)

    lines = run([*words, "--json"], text=False).stdout.split(b"\n")[:-1]
    values = json.dumps([json.loads(line) for line in lines])
    assert json.dumps(ODD)[1:-1] in values or ".jpg" in words[-1]


def test_names_stay_text_in_files(run, odd_files):
    assert run(f"{SCORE} --curves out/a.csv --plot out/a.svg").returncode == 0
    with (odd_files / "out/a.csv").open(newline="", encoding="utf-8") as table:
        assert f"'{ODD}" in [row["name"] for row in csv.DictReader(table)]
    texts = ElementTree.parse(odd_files / "out/a.svg").getroot().itertext()
    assert any(text.startswith('=1+"<b>& [2J') for text in texts)

    name = re.sub(r"\d", "", ODD)  # a number in the name would be the id
    shutil.copy(odd_files / "noise.png", odd_files / f"{name}.png")
    run(["detect", "yolo.cfg", f"{name}.png", CAT, "--coco=out/a.json"])
    boxes = json.loads((odd_files / "out/a.json").read_text(encoding="utf-8"))
    assert {box["image_id"] for box in boxes} == {name}


def test_a_replaced_output_keeps_its_link_and_its_permissions(run, small_files):
    real, link = small_files / "out/real.png", small_files / "out/link.png"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to("real.png")
    assert run("detect yolo.cfg noise.png -o out/link.png").returncode == 0
    assert link.is_symlink()
    assert real.read_bytes().startswith(b"\x89PNG")
    assert real.stat().st_mode & 0o777 == 0o600


def test_what_a_killed_process_of_the_same_number_left_is_kept(small_files):
    script = 'echo old > "a.png.$$-0.part"; exec "$0" detect yolo.cfg noise.png -o a.png'
    subprocess.run(["sh", "-c", script, BUILD / "fovea"], cwd=small_files, check=True)
    assert [part.read_text() for part in small_files.glob("a.png.*.part")] == ["old\n"]
    assert (small_files / "a.png").read_bytes().startswith(b"\x89PNG")
