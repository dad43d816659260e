"""`fovea eval segment`, against a confusion matrix in NumPy."""

import numpy as np
import onnx
import pytest
from colours import RECIPE, assert_fails
from oracle import make_model
from PIL import Image
from scoring import report_of, save

COLOURS = np.uint8([(250, 9, 9), (9, 250, 9), (9, 9, 250), (64, 64, 0), (1, 2, 3)])


def assert_scores(report, truths, predictions, ignored=(255,)):
    truth, found = (np.hstack([np.ravel(one) for one in side]) for side in (truths, predictions))
    kept = ~np.isin(truth, ignored)
    matrix = np.zeros((1001, 1001))
    np.add.at(matrix, (truth[kept], found[kept]), 1)
    right, true, given = matrix.diagonal(), matrix.sum(1), matrix.sum(0)
    shown = [index for index in np.flatnonzero(true + given) if index not in ignored]
    ious = right[shown] / (true + given - right)[shown]
    assert [row["index"] for row in report["classes"]] == shown
    assert [row["iou"] for row in report["classes"]] == pytest.approx(ious)
    assert report["miou"] == pytest.approx(ious.mean())
    assert report["pixel_accuracy"] == pytest.approx(right.sum() / kept.sum())
    assert report["mean_accuracy"] == pytest.approx(np.mean(right[true > 0] / true[true > 0]))
    assert (report["count"], report["ignored_pixels"]) == (len(truths), (~kept).sum())


def masks(seed, values, dtype=np.uint8):
    random = np.random.default_rng(seed)
    return [random.choice(values, (rows, 7)).repeat(3, 1).astype(dtype) for rows in (5, 9, 2)]


def indexed(values):
    picture = Image.fromarray(values)
    picture.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    return picture


def save_all(folder, arrays, name="{}.png", make=Image.fromarray):
    folder.mkdir(exist_ok=True)
    for number, values in enumerate(arrays):
        make(values).save(folder / name.format(f"v1.{number}"))


@pytest.fixture
def run(fovea, tmp_path):
    words = "eval", "segment", "--results=found", "--truth=truth", "--json"
    return lambda *flags: fovea(*words, *flags, cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("{}.png", Image.fromarray),
        ("{}.PNG", indexed),
        ("{}_mask.png", lambda values: Image.fromarray(values).convert("RGBA")),
        ("{}.bmp", Image.fromarray),
    ],
)
def test_kinds_of_masks(run, tmp_path, name, make):
    truth, found = masks(0, [0, 1, 2, 7, 255]), masks(1, [0, 1, 2, 4, 255])
    save_all(tmp_path / "truth", truth, name, make)
    save_all(tmp_path / "found", found, make=indexed)
    assert_scores(report_of(run()), truth, found)


@pytest.mark.parametrize(("flag", "ignored"), [("none", ()), ("0,1000", (0, 1000))])
def test_sixteen_bits_and_other_ignored_values(run, tmp_path, flag, ignored):
    truth, found = (masks(seed, [0, 255, 256, 1000], np.uint16) for seed in (0, 1))
    save_all(tmp_path / "truth", truth)
    save_all(tmp_path / "found", found)
    assert_scores(report_of(run("--ignore", flag)), truth, found, ignored)


def test_an_ignored_value_may_be_a_class_after_the_map(run, tmp_path):
    truth, found = masks(0, [0, 1, 2, 3]), masks(1, [0, 1, 2])
    save_all(tmp_path / "truth", truth)
    save_all(tmp_path / "found", found)
    report = report_of(run("--ignore=0", "--truth-map=1=0,2=1,3=2"))
    assert_scores(report, [values - 1 for values in truth], found, (255,))


def test_black_and_white_masks_need_a_map(run, tmp_path):
    truth, found = masks(0, [0, 1]), masks(1, [0, 1])
    save_all(tmp_path / "truth", [one * 255 for one in truth])
    save_all(tmp_path / "found", [one * 15 for one in found])
    assert "--truth-map 255=1" in run().stderr
    assert_scores(report_of(run("--truth-map=255=1", "--class-map=15=1")), truth, found)
    for wrong in ("255", "255=", "1=2,", "1=70000"):
        assert_fails(run("--truth-map", wrong), 2, "--truth-map")


@pytest.mark.parametrize(
    ("title", "line"),
    [
        ("", "{} {} {}\tx\n"),
        ("name,r,g,b\r\n", "x,{},{},{}\r\n"),
        ("Blue;Green;Red\n", "{2}.0;{1}.0;{0}.0\n"),
    ],
)
def test_colours_need_a_palette(run, tmp_path, title, line):
    truth, found = masks(0, range(5)), masks(1, range(4))
    save_all(tmp_path / "truth", [COLOURS[one] for one in truth])
    save_all(tmp_path / "found", found)
    assert_fails(run(), 1, "truth/v1.0.png", "--palette")
    save(tmp_path / "p.txt", title + "".join(line.format(*colour) for colour in COLOURS[:4]))
    done = run("--palette=p.txt")
    assert_scores(report_of(done), truth, found, [4])
    assert "a colour that the palette lacks" in done.stderr
    save(tmp_path / "p.txt", "0 0 0\n1 2 3 4\n")
    assert_fails(run("--palette=p.txt"), 1, "p.txt: line 2")


def test_what_does_not_pair_is_said_and_left_out(run, tmp_path):
    truth, found = masks(0, [0, 1]), masks(1, [0, 1])
    save_all(tmp_path / "truth", truth)
    save_all(tmp_path / "found", [found[0].T, found[1]])
    save_all(tmp_path / "found", found[:1], "other {}.png")
    done = run()
    assert_scores(report_of(done, 1), truth[1:2], found[1:2])
    for words in ("21x5, but the prediction for it is 5x21", "truth/v1.2", "found/other v1.0.png"):
        assert words in done.stderr
    assert_fails(run("--stop-on-error"), 1, "21x5")


def test_from_a_model_whose_classes_are_the_channels(fovea, tmp_path):
    graph = "(float[1, 3, 5, 21] picture) => (float[1, 3, 5, 21] map) { map = Relu(picture) }"
    onnx.save(make_model(graph), tmp_path / "m.onnx")
    truth = [masks(seed, [0, 1, 2, 3, 255])[0] for seed in (0, 1)]
    shown = [masks(seed, [0, 1, 2])[0] for seed in (2, 3)]
    save_all(tmp_path / "set", [COLOURS[one] for one in shown])
    save_all(tmp_path / "set", truth, "{}_mask.png")
    save(tmp_path / "labels.txt", "red\ngreen\nblue\n")
    words = "m.onnx", "set", "--truth=set", "--labels=labels.txt", "--json", *RECIPE
    done = fovea("eval", "segment", *words, cwd=tmp_path)
    assert_scores(report_of(done), truth, shown)
    assert [row["label"] for row in report_of(done)["classes"]] == ["red", "green", "blue", None]
    assert "has the value 3" in done.stderr and "left out" not in done.stderr


@pytest.mark.parametrize(
    ("folder", "pattern", "ignored"),
    [("voc/SegmentationClass", "*", 255), ("camvid/masks", "*", 11), ("coral", "*_mask.*", 255)],
)
def test_real_masks_against_their_mirror_images(fovea, data, tmp_path, folder, pattern, ignored):
    folder = data / "datasets/seg-samples" / folder
    truth = {path.stem: np.array(Image.open(path)) for path in folder.glob(pattern)}
    for stem, values in truth.items():
        Image.fromarray(values[:, ::-1]).save(tmp_path / f"{stem.removesuffix('_mask')}.png")
    words = "--results", tmp_path, "--truth", folder, "--ignore", ignored, "--json"
    mirrored = [values[:, ::-1] for values in truth.values()]
    assert_scores(report_of(fovea("eval", "segment", *words)), truth.values(), mirrored, [ignored])
