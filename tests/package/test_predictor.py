"""One picture through a predictor: every task, every form of picture, and the options."""

import gc
import io
import json
import logging
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import run_onnxruntime
from pictures import encode, noise
from PIL import Image, ImageOps
from scipy.special import softmax

import fovea

from . import scenes
from .scenes import BOXES, HEIGHT, WIDTH, assert_same, paint, predictor_for

PIXELS = noise(WIDTH, HEIGHT)


@pytest.fixture(scope="module")
def depth():
    """Its map shows every pixel that it was given, and tells the channels apart."""
    return predictor_for("depth")


def assert_saw(results, pixels):
    assert_allclose(results.depth, np.asarray(pixels) @ scenes.NEARNESS / 255, atol=1e-5)


def as_input(pixels):
    return pixels.transpose(2, 0, 1)[None].astype("f") / 255


@pytest.mark.parametrize("device", ["CPU", "cpu", "REFERENCE", "Reference"])
def test_classes_are_onnx_runtimes(device):
    [[logits]] = run_onnxruntime(scenes.classifier(), [as_input(PIXELS)])
    best = np.argsort(-logits)[:5]
    results = predictor_for("classify", device=device)(PIXELS)
    assert_array_equal(results.classes, best, strict=True)
    assert_allclose(results.scores, softmax(logits)[best], atol=1e-5)
    assert results.labels.tolist() == ["abcdefg"[index] for index in best]
    assert (results.task, results.width, results.height) == ("classify", WIDTH, HEIGHT)


def test_boxes_are_in_the_pictures_own_pixels():
    results = predictor_for("detect")(paint(BOXES).repeat(2, 0).repeat(3, 1))
    assert_array_equal(results.boxes, np.multiply(list(BOXES.values()), [3, 2, 3, 2]))
    assert_allclose(results.scores, [250 / 255, 210 / 255], atol=1e-6)
    assert (results.labels.tolist(), results.classes.tolist()) == (["red", "blue"], [0, 2])
    assert (results.boxes.dtype, results.boxes3d) == (np.float32, None)


def test_an_empty_scene_has_arrays_without_rows():
    results = predictor_for("detect")(paint({}))
    assert (results.boxes.shape, results.scores.shape, list(results)) == ((0, 4), (0,), [])


def test_a_class_map_and_its_shares():
    results = predictor_for("segment")(PIXELS)
    assert_array_equal(results.class_map, PIXELS.argmax(axis=2).astype(np.uint8), strict=True)
    shares = np.bincount(PIXELS.argmax(axis=2).ravel()) / (WIDTH * HEIGHT)
    assert_allclose(results.scores, shares[results.classes], atol=1e-6)


def test_embeddings_of_a_picture_and_of_boxes():
    model = scenes.classifier()
    model.graph.output.add(name="features")
    embedder = predictor_for("embed", batch_size=2)
    crops = [Image.fromarray(PIXELS).crop(box) for box in [(0, 0, WIDTH, HEIGHT), *BOXES.values()]]
    inputs = [as_input(np.array(crop.resize((WIDTH, HEIGHT), Image.NEAREST))) for crop in crops]
    _, expected = run_onnxruntime(model, [np.concatenate(inputs)])
    assert_allclose(embedder(PIXELS).embeddings, expected[:1], atol=1e-5)
    file = encode(Image.fromarray(PIXELS), "PNG")
    assert_allclose(embedder(file, boxes=list(BOXES.values())).embeddings, expected[1:], atol=1e-5)
    assert embedder(PIXELS, boxes=[]).embeddings.shape == (0, 12)
    with pytest.raises(fovea.ShapeError, match=r"boxes must be \[count, 4\], not \[4\]"):
        embedder(PIXELS, boxes=BOXES[0])
    with pytest.raises(ValueError, match="boxes are for one picture"):
        embedder([PIXELS], boxes=[])
    with pytest.raises(ValueError, match="boxes are for embeddings"):
        predictor_for("detect")(PIXELS, boxes=[])


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def read_only(pixels):
    return np.frombuffer(pixels.tobytes(), np.uint8).reshape(pixels.shape)


FORMS = {
    "str": str,
    "Path": lambda path: path,
    "bytes": lambda path: path.read_bytes(),
    "bytearray": lambda path: bytearray(path.read_bytes()),
    "memoryview": lambda path: memoryview(path.read_bytes()),
    "file": lambda path: io.BytesIO(path.read_bytes()),
    "Pillow": Image.open,
    "read-only": lambda _: read_only(PIXELS),
    "DLPack": lambda _: OnlyDLPack(PIXELS),
    "planes": lambda _: PIXELS.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "Fortran": lambda _: np.asfortranarray(PIXELS),
    "cropped": lambda _: np.pad(PIXELS, [(1, 2), (3, 4), (0, 0)])[1:-2, 3:-4],
    "upside down": lambda _: PIXELS[::-1].copy()[::-1],
    "mirrored": lambda _: PIXELS[:, ::-1].copy()[:, ::-1],
    "every other": lambda _: PIXELS.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "reversed channels": lambda path: cv2.imread(str(path))[..., ::-1],
    "all reversed": lambda _: np.flip(np.flip(PIXELS).copy()),
    "alpha": lambda _: np.dstack([PIXELS, PIXELS[..., 0]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(depth, tmp_path, form):
    path = tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE} \udcff.png"
    plain = tmp_path / "plain.png"
    Image.fromarray(PIXELS).save(plain)
    shutil.copy(plain, path)
    assert_saw(depth(FORMS[form](plain if form == "reversed channels" else path)), PIXELS)


def test_opencvs_order_grey_and_broadcast_rows(depth):
    assert_saw(depth(cv2.cvtColor(PIXELS, cv2.COLOR_RGB2BGR), bgr=True), PIXELS)
    assert_saw(depth(cv2.cvtColor(PIXELS, cv2.COLOR_RGB2BGRA), bgr=True), PIXELS)
    for grey in PIXELS[..., 1], PIXELS[..., 1:2]:
        assert_saw(depth(grey), PIXELS[..., [1, 1, 1]])
    rows = np.broadcast_to(PIXELS[0], PIXELS.shape)
    assert_saw(depth(rows), rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", sorted(set(Image.MODES) - {"RGB"}))
def test_every_mode_of_pillow(depth, mode):
    grey = PIXELS[..., 0]
    if mode.startswith("I;16"):
        order = {"I;16B": ">", "I;16N": "="}.get(mode, "<")
        wide = (grey * np.uint16(256) + PIXELS[..., 1]).astype(f"{order}u2")
        image, expected = (
            Image.frombytes(mode, (WIDTH, HEIGHT), wide.tobytes()),
            np.dstack([grey] * 3),
        )
    elif mode == "La":
        image, expected = Image.fromarray(grey).convert("LA").convert(mode), np.dstack([grey] * 3)
    else:
        image = Image.fromarray(PIXELS).convert("RGBA" if mode == "RGBa" else "RGB").convert(mode)
        expected = image.convert("RGB")
        if mode == "P":
            image.info["transparency"] = bytes(range(256))
    assert_saw(depth(image), expected)


def test_a_file_is_turned_and_drawn_as_its_tag_says(depth, tmp_path):
    tags = Image.Exif()
    tags[0x112] = 3
    Image.fromarray(PIXELS).save(tmp_path / "turned.png", exif=tags)
    upright = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "turned.png")))
    for predictor, expected in (depth, upright), (predictor_for("depth", exif="ignore"), PIXELS):
        results = predictor(tmp_path / "turned.png")
        assert_saw(results, expected)
        assert_array_equal(results.picture, expected)


@pytest.mark.parametrize(
    ("picture", "error", "words"),
    [
        ("missing.jpg", FileNotFoundError, "missing.jpg"),
        ("nul\0.jpg", ValueError, "null character"),
        (b"", fovea.FormatError, "empty"),
        (encode(Image.fromarray(PIXELS), "JPEG")[:900], fovea.FormatError, "JPEG"),
        (PIXELS / 255, fovea.ShapeError, "uint8 from 0 to 255, not float64"),
        (PIXELS.transpose(2, 0, 1), fovea.ShapeError, r"not \[3, 64, 96\]"),
        (PIXELS[:0], fovea.ShapeError, "96x0 has no pixels"),
        (io.StringIO("text"), TypeError, "binary mode"),
        (None, TypeError, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\0" not in value else "",
)
def test_a_bad_picture_is_refused_and_does_no_harm(depth, picture, error, words):
    with pytest.raises(error, match=words):
        depth(picture)
    assert_saw(depth(PIXELS), PIXELS)


@pytest.mark.parametrize("picture", ["a.png", b"bytes", Image.fromarray(PIXELS)], ids=type)
def test_bgr_is_only_for_arrays(depth, picture):
    with pytest.raises(ValueError, match="bgr=True is for arrays"):
        depth(picture, bgr=True)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"confidense": 0.5}, TypeError, "'confidense' is no option.*confidence"),
        ({"confidence": 2}, ValueError, "confidence: expected a number from 0 to 1"),
        ({"size": (96, 64)}, ValueError, "size: expected WxH"),
        ({"iou": 0.5}, ValueError, "iou"),
        ({"labels": ["a", "b"]}, fovea.Error, "7 classes but there are 2 labels"),
        ({"labels": {1: "a"}}, ValueError, "none for class 0"),
        ({"recipe": "imagenot"}, FileNotFoundError, "imagenot"),
        ({"recipe": "absent.json"}, fovea.FileError, "absent.json"),
        ({"device": "abacus"}, fovea.Error, "abacus"),
        ({"task": "pose"}, ValueError, "task must be one of classify"),
        ({"precision": "int8"}, ValueError, "precision must be one of f32, f16"),
        ({"threads": -1}, ValueError, "threads must be at least 1"),
        ({"batch_size": 1.5}, TypeError, "batch_size must be an integer"),
        ({"weights": "w.bin"}, fovea.Error, "weights"),
    ],
    ids=str,
)
def test_wrong_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        predictor_for("classify", **options)


def test_options_and_keys_take_effect():
    scene = paint(BOXES)
    assert predictor_for("detect", confidence=np.float32(0.9))(scene).labels.tolist() == ["red"]
    assert predictor_for("detect", classes=["green", 2])(scene).labels.tolist() == ["blue"]
    assert predictor_for("detect", labels={2: "c", 0: "a", 1: "b"}).labels == ("a", "b", "c")
    assert len(predictor_for("classify", max_results=2)(scene)) == 2
    unit = predictor_for("embed", normalize=True)(scene).embeddings
    assert np.linalg.norm(unit) == pytest.approx(1)
    shifted = predictor_for("depth", mean=(0.5, 0.25, 0))
    assert shifted.recipe["mean"] == "0.5,0.25,0"
    assert_allclose(shifted(paint({})).depth, -1)
    with pytest.raises(fovea.LimitError):
        predictor_for("depth", max_pixels=100)(encode(Image.fromarray(scene), "PNG"))


def test_keys_in_pythons_own_forms():
    id2label = {str(index): name for index, name in reversed(list(enumerate("tuvwxyz")))}
    predictor = predictor_for("classify", labels=id2label, exif=False)
    assert (predictor.labels, predictor.recipe["exif"]) == (tuple("tuvwxyz"), "ignore")
    with pytest.raises(TypeError, match="exif must be True or False"):
        fovea.read_image(encode(Image.fromarray(PIXELS), "PNG"), exif="ignore")


def test_pickles_hold_only_public_names():
    content = pickle.dumps([fovea.Tensor(np.float32([1, 2])), fovea.FormatError("a")])
    assert b"fovea._" not in content
    assert pickle.loads(content)[0].data.tolist() == [1, 2]


def test_a_model_that_was_built_in_python():
    x = fovea.ops.parameter([1, 3, HEIGHT, WIDTH], np.float32, name="x")
    weights = np.array(scenes.NEARNESS, "f").reshape(1, 3, 1, 1)
    model = fovea.Model(fovea.ops.convolution(x, weights, [1, 1], [0, 0], [0, 0], [1, 1]), [x])
    predictor = fovea.Predictor(model, **scenes.TASKS["depth"][1])
    assert_saw(pickle.loads(pickle.dumps(predictor))(PIXELS), PIXELS)
    with pytest.raises(ValueError, match="still to be read"):
        fovea.Predictor(model, weights="net.bin")


def test_guesses_are_logged(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "fovea"):
        predictor = fovea.Predictor(scenes.save_model("classify", tmp_path / "net.onnx"))
    assert "net.onnx: guessed" in caplog.text
    assert repr(predictor).endswith("net.onnx: classify on CPU, head classify, size 96x64>")


@pytest.mark.parametrize("task", scenes.TASKS)
def test_results_outlast_later_runs_and_the_predictor(task):
    predictor = predictor_for(task)
    kept, before = predictor(paint(BOXES)), pickle.dumps(predictor(paint(BOXES)))
    arrays = {name: value for name, value in vars(kept).items() if isinstance(value, np.ndarray)}
    for seed in range(3):
        predictor(noise(WIDTH, HEIGHT, seed))
    del predictor, kept
    gc.collect()
    predictor_for(task)(PIXELS)
    for name, array in arrays.items():
        assert_array_equal(array, getattr(pickle.loads(before), name))


def test_threads_share_a_predictor():
    predictor = predictor_for("depth", threads=2)

    def work(seed):
        pictures = [noise(WIDTH, HEIGHT, 3 * seed + turn) for turn in range(3)]
        results = predictor(pictures) if seed % 4 == 0 else map(predictor, pictures)
        return list(zip(results, pictures, strict=True))

    with ThreadPoolExecutor(4) as pool:
        for pairs in pool.map(work, range(100)):
            for results, pixels in pairs:
                assert_saw(results, pixels)


def test_a_pickle_needs_none_of_the_files(tmp_path):
    (tmp_path / "names.txt").write_text("\n".join("tuvwxyz"))
    recipe = {
        "size": "96x64",
        "fit": "crop",
        "resize": 100,
        "scale": 1 / 255,
        "labels": "names.txt",
    }
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    model = scenes.save_model("classify", tmp_path / "net.onnx")
    original = fovea.Predictor(model, recipe=tmp_path / "recipe.json", size="48x32", max_results=3)
    shutil.rmtree(tmp_path)
    copied = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(original))))
    assert (copied.labels, copied.recipe["resize"]) == (tuple("tuvwxyz"), "50")
    assert (repr(copied), copied.recipe) == (repr(original), original.recipe)
    assert_same(copied(PIXELS), original(PIXELS))


def test_a_pickle_says_when_its_guesses_have_changed(depth):
    state = depth.__getstate__()
    state["recipe"] = state["recipe"] | {"layout": "nhwc"}
    with pytest.warns(fovea.FoveaWarning, match="pickled with layout nhwc, and now has nchw"):
        fovea.Predictor.__new__(fovea.Predictor).__setstate__(state)


def test_pickles_of_a_later_version_are_refused(depth):
    stored = depth, depth(PIXELS), fovea.Tracker(), fovea.ImagePipeline(), fovea.transforms.Pad(1)
    for thing in stored:
        assert b"fovea._" not in pickle.dumps(thing)
        with pytest.raises(fovea.UnsupportedError, match="is of version 2"):
            thing.__setstate__(thing.__getstate__() | {"version": 2})
