"""A predictor on the GPU gives the network the very tensor that the CPU's pipeline makes."""

import numpy as np
import pytest
from capi import GPU
from maps import TensorPredictor
from oracle import make_model
from pictures import EMBED, noise
from PIL import Image

FILTERS = [
    *("bilinear", "bicubic", "lanczos", "nearest"),
    *("opencv-linear", "opencv-area", "opencv-nearest"),
    *("torch-bilinear", "torch-bilinear-aligned", "torch-bicubic", "torch-nearest"),
]
# Shrunk, enlarged, halved, divided by three, far taller than wide, and as it is.
SIZES = [(131, 75), (9, 11), (56, 40), (84, 60), (30, 301), (28, 20)]
LEVELS = {"scale": "1/255", "mean": "0.485,0.456,0.406", "std": "0.229,0.224,0.225"}


def mirror(kind="float", shape="N, 3, 20, 28"):
    """A model whose embedding is its input, negated."""
    body = "wide = Cast <to = 1> (x) negated = Neg (wide) y = Flatten (negated)"
    return make_model(f"({kind}[{shape}] x) => (float[] y) {{ {body} }}")


def predictors(model, **keys):
    return [TensorPredictor(model, EMBED, device=device, **keys) for device in ("cpu", GPU)]


def assert_alike(pictures, model, **keys):
    cpu, gpu = predictors(model, **keys)
    for picture in pictures:
        np.testing.assert_array_equal(gpu.run(picture).tensor, cpu.run(picture).tensor)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_filters_and_fits(name, fit):
    assert_alike([noise(*size) for size in SIZES], mirror(), filter=name, fit=fit, **LEVELS)


@pytest.mark.parametrize("kind", ["float16", "uint8", "int8"])
@pytest.mark.parametrize(
    ("shape", "color"), [("1, 20, 28, 3", "bgr"), ("1, 3, 20, 28", "rgb"), ("1, 1, 20, 28", "gray")]
)
def test_types_layouts_and_colours(kind, shape, color):
    assert_alike([noise(131, 75)], mirror(kind, shape), color=color, fit="letterbox", pad="114.5")


def test_files_that_are_turned_or_grey(tmp_path):
    picture, paths = Image.fromarray(noise(131, 75)), [tmp_path / "grey.png"]
    picture.convert("L").save(paths[0])
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        paths.append(tmp_path / f"{orientation}.jpg")
        picture.save(paths[-1], exif=exif)
    assert_alike(paths, mirror(), fit="crop", resize="32", **LEVELS)


def test_batches_and_boxes():
    cpu, gpu = predictors(mirror(), max_batch=4, **LEVELS)
    pictures = [noise(*size) for size in SIZES]
    for found, expected in zip(gpu.run_batch(pictures), cpu.run_batch(pictures), strict=True):
        np.testing.assert_array_equal(found.tensor, expected.tensor)
    boxes = [(3, 4, 20, 61), (0, 0, 131, 75), (100, 9, 131, 30)] * 3
    found, expected = (each.run_boxes(pictures[0], boxes).tensor for each in (gpu, cpu))
    np.testing.assert_array_equal(found, expected)


def test_an_input_that_the_cpu_reads_too():
    body = "a = LRN <size = 3> (x) b = Add (a, x) y = Flatten (b)"
    model = make_model(f"(float[1, 3, 20, 28] x) => (float[] y) {{ {body} }}")
    assert_alike([noise(131, 75), noise(9, 11)], model, **LEVELS)
