"""`fovea eval classify`, and the truth files that it reads."""

import json

import numpy as np
import pytest
from colours import RECIPE, WEIGHTS, assert_fails, json_lines, save_classifier, save_picture

PICTURES = {"a.png": "red", "b 2.png": "green", "c,d.png": "blue", "e.png": "red"}
# Right, right, in the top five, and last of the seven.
TRUTH = "a.png 0\nb 2.png 1\nc,d.png 4\ne.png 4\n"
FIGURES = {"top1": 0.5, "top5": 0.75, "count": 4, "failed": 0, "without_truth": 0}


@pytest.fixture
def evaluate(fovea, tmp_path):
    save_classifier(tmp_path / "m.onnx")
    for name, colour in PICTURES.items():
        save_picture(tmp_path / "set/images" / name, colour)

    def run(truth, *flags, source="set/images"):
        (tmp_path / "truth.txt").write_bytes(truth.encode())
        words = ["m.onnx", source, "--truth=truth.txt", *RECIPE, *flags]
        return fovea("eval", "classify", *words, cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    "truth",
    [
        TRUTH,
        "\ufeff" + TRUTH.replace("\n", "\r\n\r\n").strip(),
        "My pictures\n\nfile\tclass\na.png\t0\nb 2.png\t1\n# unsure: 3\nc,d.png\t4\ne.png\t4\n",
        'file,label,\na.png,0,\n,,\nb 2.png, 1,\n"c,d.png",4,\n"e.png","4",\n',
        "Table 1\nfile;class\ne.png;4.0\nc,d.png;4.0\nb 2.png;1.0\na.png;0.0\n",
        "./a.png 0\nimages/b 2.png 1\n/old/place/c,d.png 4\nC:\\set\\images\\e.png 4\n",
        "a 0\nb 2 1\nc,d 4\ne 4\n",
        'class,file\n0,a.png\n1,b 2.png\n4,"c,d.png"\n4,e.png\n',
        "a.png;0;red\nb 2.png;1;green\nc,d.png\t4\ne.png 4 cyan\n",
        TRUTH + TRUTH,
    ],
)
def test_truth_as_users_save_it(evaluate, truth):
    assert json_lines(evaluate(truth, "--json")) == [FIGURES]


def test_the_data_sets_folder_as_source_and_the_text_report(evaluate):
    done = evaluate(TRUTH, "--batch=3", source="set")
    assert done.stdout == "top1  0.5000  (2 of 4)\ntop5  0.7500  (3 of 4)\n"


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        ("", "no line"),
        ("x.png 1\n", "none of the pictures"),
        ("a.png red\ne.png 4\n", "line 1"),
        ("a.png 0\ne.png\n", "line 2"),
        ("a.png 0\ne.png -1\n", "line 2"),
        ("e.png 4\na.png,0,1,red\n", "line 2"),
        ("a.png 0.5\n", "line 1"),
        ("a.png 0\n\na.png 1\n", "line 3"),
        ("a.png 7\n", "0 to 6"),
    ],
)
def test_bad_truth_is_refused(evaluate, truth, words):
    assert_fails(evaluate(truth), 1, "truth.txt", words)


def test_pictures_of_one_name_are_told_apart_by_folder(evaluate, tmp_path):
    save_picture(tmp_path / "tree/red/1.png", "red")
    save_picture(tmp_path / "tree/green/1.png", "green")
    truth = "blue/1.png 2\nred/1.png 0\ngreen/1.png 1\n"
    for source, count in (("tree", 2), ("tree/green", 1)):
        [report] = json_lines(evaluate(truth, "--json", source=source))
        assert (report["top1"], report["count"]) == (1, count)
    assert_fails(evaluate("1.png 0\n", source="tree"), 1, "several pictures")
    save_picture(tmp_path / "tree/red/2.png", "red")
    [report] = json_lines(evaluate(truth + "green/2.png 1\n", "--json", source="tree"))
    assert (report["top1"], report["without_truth"]) == (1, 1)


def test_what_is_left_out_is_reported(evaluate, tmp_path):
    save_picture(tmp_path / "set/images/extra.png", "red")
    done = evaluate(TRUTH + "absent.png 1\n", "--json")
    assert json_lines(done) == [FIGURES | {"without_truth": 1}]
    assert "extra.png" in done.stderr
    assert "absent.png" in done.stderr

    (tmp_path / "set/images/extra.png").write_bytes(b"")
    done = evaluate(TRUTH + "extra.png 0\n", "--json")
    assert json_lines(done, 1) == [FIGURES | {"failed": 1}]
    assert "extra.png" in done.stderr


@pytest.mark.parametrize("label_count", [0, 1000, 1001])
def test_a_background_class_shifts_the_truth(evaluate, tmp_path, label_count):
    weights = np.full((1001, 3), -9.0)
    weights[1:8] = list(WEIGHTS.values())
    save_classifier(tmp_path / "m.onnx", weights=weights)
    labels = ["background", *(f"thing{i}" for i in range(1000))]
    (tmp_path / "names.txt").write_text("\n".join(labels[-label_count:]))
    flags = ["--json", *(["--labels=names.txt"] if label_count else [])]

    done = evaluate(TRUTH, *flags)
    assert json_lines(done) == [FIGURES]
    assert "background" in done.stderr
    from_one = "a.png 1\nb 2.png 2\nc,d.png 5\ne.png 5\n"
    assert json_lines(evaluate(from_one, "--truth-offset=0", *flags)) == [FIGURES]
    assert json_lines(evaluate(from_one + "elsewhere.png 1000\n", *flags)) == [FIGURES]


def test_a_background_class_at_the_end_shifts_nothing(evaluate, tmp_path):
    weights = np.full((1001, 3), -9.0)
    weights[:7] = list(WEIGHTS.values())
    save_classifier(tmp_path / "m.onnx", weights=weights)
    (tmp_path / "names.txt").write_text("thing\n" * 1000 + "background\n")
    assert json_lines(evaluate(TRUTH, "--json", "--labels=names.txt")) == [FIGURES]


def test_truth_that_counts_from_one(evaluate):
    truth = "a.png 1\nb 2.png 2\nc,d.png 5\ne.png 5\n"
    assert json_lines(evaluate(truth, "--json", "--truth-offset", "-1")) == [FIGURES]
    assert_fails(evaluate(TRUTH, "--truth-offset", "-1"), 1, "class 0")


# The reference ignored EXIF orientation, which one of the 200 pictures has.
@pytest.mark.parametrize(
    ("reference", "variation", "flags"),
    [
        ("short_side_256_crop_224", None, "--recipe imagenet"),
        ("short_side_256_crop_224", None, "--recipe imagenet --exif ignore --batch 8"),
        ("stretch_256_crop_224", None, "--recipe pyarmnn"),
        ("stretch_256_crop_224", None, "--recipe pyarmnn --exif ignore"),
        ("short_side_256_crop_224", "BGR", "--recipe imagenet --exif ignore --color bgr"),
        (
            "short_side_256_crop_224",
            "x/255 without mean and std",
            "--recipe imagenet --exif ignore --mean 0 --std 1",
        ),
    ],
)
def test_mobilenet_scores_as_in_onnxruntime(fovea, data, reference, variation, flags):
    folder, pictures = data / "models/onnx-mobilenetv2", data / "datasets/imagenet-200"
    models = json.loads((folder / "expected.json").read_text())["models"]
    recipe = models["mobilenet_v2_float.onnx"]["recipes"][reference]
    expected = recipe["variations"][variation] if variation else recipe["dataset"]
    words = [folder / "mobilenet_v2_float.onnx", pictures, "--truth", pictures / "labels.txt"]
    [found] = json_lines(fovea("eval", "classify", *words, "--json", *flags.split()))
    assert (found["top1"], found["top5"], found["count"]) == (
        expected["top1"],
        expected["top5"],
        200,
    )
