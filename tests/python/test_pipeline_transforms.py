"""Transforms, alone and in random orders, against NumPy, Pillow and OpenCV."""

import cv2
import numpy as np
import pytest
from capi import ARGUMENT, IO, LIMIT, NOT_FOUND, SHAPE
from numpy.testing import assert_allclose, assert_array_equal
from pictures import BGR, GRAY, RGB, Picture, Recipe, noise, refused
from PIL import Image, ImageEnhance
from pipelines import (
    CENTER,
    CONSTANT,
    HORIZONTAL,
    NCHW,
    REFLECT,
    TO_FLOATS,
    TOP_LEFT,
    TRANSFORM,
    VERTICAL,
    Pipeline,
)

PHOTO = noise(61, 47)
PAD_MODES = ["constant", "reflect", "edge", "wrap"]


def framed(pixels, left, top, width, height, fill=0):
    margin = abs(left) + abs(top) + width + height
    canvas = np.empty(np.add(pixels.shape, [2 * margin, 2 * margin, 0]), pixels.dtype)
    canvas[:] = fill
    canvas[margin:-margin, margin:-margin] = pixels
    return canvas[margin + top :][:height, margin + left :][:, :width]


class Plain:
    """Does each step at once on the whole picture. A method gives the step that it has done."""

    def __init__(self, generator, pixels):
        self.random, self.pixels, self.format = generator, pixels, RGB
        self.floats = False

    def numbers(self, low, high, count):
        return self.random.integers(low, high, count).tolist()

    def picture(self):
        if self.format == GRAY:
            return Image.fromarray(self.pixels[..., 0])
        return Image.fromarray(self.pixels[..., ::-1] if self.format == BGR else self.pixels)

    def luma(self):
        weights = {RGB: [0.299, 0.587, 0.114], BGR: [0.114, 0.587, 0.299], GRAY: [1]}
        return (self.pixels @ np.float32(weights[self.format]))[..., None]

    def resize(self):
        size = self.numbers(1, 70, 2)
        name = str(self.random.choice(["bilinear", "bicubic", "nearest"]))
        planes = map(Image.fromarray, self.pixels.transpose(2, 0, 1))
        self.pixels = np.dstack(
            [each.resize(size, Image.Resampling[name.upper()]) for each in planes]
        )
        return "resize", *size, name

    def crop(self):
        place = *self.numbers(-8, 20, 2), *self.numbers(1, 50, 2)
        self.pixels = framed(self.pixels, *place)
        return "crop", *place

    def center_crop(self):
        size = self.numbers(1, 70, 2)
        excess = np.subtract(self.pixels.shape[1::-1], size).tolist()
        corner = [round(each / 2) if each > 0 else -(-each // 2) for each in excess]
        self.pixels = framed(self.pixels, *corner, *size)
        return "center_crop", *size

    def pad(self):
        left, right, top, bottom = sides = self.numbers(0, 12, 4)
        [border] = self.numbers(0, 4, 1)
        height, width, channels = self.pixels.shape
        fill = self.numbers(0, 256, channels) if border == CONSTANT else None
        if fill:
            size = width + left + right, height + top + bottom
            self.pixels = framed(self.pixels, -left, -top, *size, fill)
        else:
            self.pixels = np.pad(
                self.pixels, [(top, bottom), (left, right), (0, 0)], PAD_MODES[border]
            )
        return "pad", *sides, border, fill

    def flip(self):
        [direction] = self.numbers(0, 2, 1)
        self.pixels = np.flip(self.pixels, 1 if direction == HORIZONTAL else 0)
        return "flip", direction

    def color(self):
        [wanted] = self.numbers(0, 3, 1)
        if wanted == GRAY:
            self.pixels = self.luma() if self.floats else np.atleast_3d(self.picture().convert("L"))
        elif self.format == GRAY:
            self.pixels = self.pixels.repeat(3, 2)
        elif wanted != self.format:
            self.pixels = self.pixels[..., ::-1]
        self.format = wanted
        return "color", wanted

    def enhance(self):
        factor = float(np.float32(self.random.uniform(0, 2)))
        name = str(self.random.choice(["Brightness", "Contrast"]))
        if self.floats:
            centre = self.luma().mean() if name == "Contrast" else 0
            self.pixels = centre + factor * (self.pixels - centre)
        else:
            pixels = np.atleast_3d(getattr(ImageEnhance, name)(self.picture()).enhance(factor))
            self.pixels = pixels[..., ::-1] if self.format == BGR else pixels
        return name.lower(), factor

    def normalize(self):
        count = int(self.random.choice([1, self.pixels.shape[2]]))
        mean, deviation = self.random.uniform(0.5, 2, (2, count)).astype(np.float32)
        self.pixels, self.floats = (self.pixels * np.float32(0.5) - mean) / deviation, True
        return "normalize", 0.5, mean.tolist(), deviation.tolist(), count

    def callback(self):
        def turn(pixels):
            return np.roll(pixels.transpose(1, 0, 2), 1, 2)

        self.pixels = turn(self.pixels)
        return turn


STEPS = [
    *(Plain.resize, Plain.crop, Plain.center_crop, Plain.pad, Plain.flip),
    *(Plain.color, Plain.enhance, Plain.normalize, Plain.callback),
]


@pytest.mark.parametrize("source", [RGB, BGR, GRAY])
def test_any_steps_in_any_order(source):
    generator = np.random.default_rng(source)
    for seed in range(500):
        pixels = noise(*generator.integers(1, 60, 2), seed)
        if source == GRAY:
            pixels = pixels[..., :1].repeat(3, 2)
        stored = {RGB: pixels, BGR: pixels[..., ::-1], GRAY: pixels[..., 0]}[source]
        plain = Plain(generator, pixels)
        steps = [step(plain) for step in generator.choice(STEPS, 1 + seed % 6)]
        pipeline = Pipeline(*steps, element="f32" if plain.floats else "u8")
        found = pipeline(Picture(stored.copy(), source))
        assert found.shape == plain.pixels.shape, steps
        assert_allclose(found, plain.pixels, atol=1e-3, err_msg=str(steps))


@pytest.mark.parametrize(
    ("element", "plain", "normalised"),
    [
        ("f32", PHOTO / np.float32(255), PHOTO * np.float32(2) - 200.25),
        ("f16", (PHOTO / np.float32(255)).astype("f2"), (PHOTO * 2.0 - 200.25).astype("f2")),
        ("u8", PHOTO, (PHOTO * 2.0 - 200).clip(0, 255).astype("u1")),
        ("i8", (PHOTO - 128.0).astype("i1"), (PHOTO * 2.0 - 200).clip(-128, 127).astype("i1")),
    ],
)
def test_types_and_layouts(element, plain, normalised):
    assert_array_equal(Pipeline(element=element)(PHOTO), plain, strict=True)
    step, flip = ("normalize", 2, [200.25], [1], 1), ("flip", VERTICAL)
    for steps in [flip, step], [step, flip]:
        found = Pipeline(*steps, element=element, layout=NCHW)(PHOTO)
        assert_array_equal(found, normalised[::-1].transpose(2, 0, 1), strict=True)


@pytest.mark.parametrize(("fit", "to_whole"), [("letterbox", round), ("letterbox-top-left", int)])
def test_letterboxes_of_ultralytics_and_yolox(fit, to_whole):
    # 64 / 49 * 49 is under 64, and 5 * 64 / 128 is a half.
    for width, height in [(49, 20), (128, 5), *np.random.default_rng(0).integers(9, 200, (80, 2))]:
        pixels = noise(width, height)
        ratio = min(64 / width, 48 / height)
        size = to_whole(width * ratio), to_whole(height * ratio)
        left, top = round((64 - size[0]) / 2 - 0.1), round((48 - size[1]) / 2 - 0.1)
        if fit != "letterbox":
            left = top = 0
        scaled = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)
        pipeline = Pipeline(recipe=Recipe(size="64x48", fit=fit, filter="opencv-nearest"))
        assert_array_equal(pipeline(pixels), framed(scaled, -left, -top, 64, 48, 114))
        assert_allclose(pipeline.placement.to_picture(left, top), (0, 0), atol=1e-9)
        assert_allclose(
            pipeline.placement.to_picture(left + size[0], top + size[1]), (width, height)
        )


def test_a_last_fill_may_lie_between_levels():
    box = ("letterbox", 9, 9, "bilinear", CENTER, [127.5, 1, 2])
    assert Pipeline(box, ("color", BGR), TO_FLOATS, element="f32")(PHOTO)[0, 0].tolist() == [
        2,
        1,
        127.5,
    ]
    assert Pipeline(box, ("flip", VERTICAL))(PHOTO)[0, 0].tolist() == [128, 1, 2]


def test_the_placement_says_where_each_pixel_came_from():
    """The picture's colours are its coordinates."""
    rows, columns = np.mgrid[:150, :200]
    coordinates = np.dstack([columns, rows, np.ones_like(rows)]).astype(np.uint8)
    steps = [
        ("crop", 7, -3, 170, 140),
        ("center_crop", 101, 90),
        ("flip", HORIZONTAL),
        ("flip", VERTICAL),
        ("pad", 3, 5, 7, 2, CONSTANT, None),
        ("resize_short_side", 333, "nearest"),
        ("resized_crop", 300, 320, "nearest"),
        ("letterbox", 400, 420, "nearest", TOP_LEFT, None),
        lambda pixels: pixels.repeat(2, 0),
    ]
    generator = np.random.default_rng(0)
    for _ in range(40):
        pipeline = Pipeline(*(steps[i] for i in generator.choice(len(steps), 3, replace=False)))
        found = pipeline(coordinates)
        y, x = np.nonzero(found[..., 2])
        origins = np.transpose(pipeline.placement.to_picture(x + 0.5, y + 0.5))
        errors = origins - (found[y, x, :2] + 0.5)
        assert np.abs(errors).max() < 1.25
        assert np.abs(errors.mean(0)).max() < 0.2


def test_a_pipeline_from_a_recipe_can_be_added_to():
    recipe = Recipe(size="61x47", color="bgr", mean="1,2,3", layout="nchw")
    found = Pipeline(("flip", VERTICAL), recipe=recipe, element="f32")(PHOTO)
    assert_array_equal(found, (PHOTO[::-1, :, ::-1] - [1, 2, 3]).transpose(2, 0, 1))
    with refused(ARGUMENT, "must give a size"):
        Pipeline(recipe=Recipe(fit="crop"))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (("resize", 0, 5, "bilinear"), "from 1 to 1,000,000, not 0x5"),
        (("resize_short_side", 2**40, "bilinear"), "1,000,000"),
        (("resized_crop", 5, 5, 12), "no filter 12"),
        (("letterbox", 5, 5, "bilinear", 2, None), "no anchor 2"),
        (("letterbox", 5, 5, "bilinear", CENTER, [0, 256, 0]), "from 0 to 255 .* not 256"),
        (("crop", -(2**63), 0, 5, 5), "corner"),
        (("pad", 2**64 - 1, 1, 0, 0, CONSTANT, None), "at most"),
        (("pad", 1, 1, 1, 1, 4, None), "no border 4"),
        (("pad", 1, 1, 1, 1, REFLECT, [0, 0, 0]), "only a constant border"),
        (("flip", 2), "no flip 2"),
        (("color", 77), "not format 77"),
        (("brightness", -1), "at least 0"),
        (("contrast", np.nan), "finite"),
        (("normalize", 1, [0, 0], [1, 1], 2), "found 2"),
        (("normalize", 1, [0], [0], 1), "no deviation 0"),
        (("transform", None, None), "NULL"),
    ],
)
def test_a_refused_step_leaves_the_pipeline_as_it_was(step, words):
    pipeline = Pipeline()
    with refused(ARGUMENT, words):
        pipeline.add(step)
    assert_array_equal(pipeline(PHOTO), PHOTO)


def test_callbacks_that_go_wrong():
    for wrong in np.float32, np.ravel, lambda pixels: pixels[..., :2], lambda pixels: pixels[:0]:
        with refused(SHAPE, "callback was given u8 47x61x3 and gave"):
            Pipeline(wrong)(PHOTO)
    for returned, status, words in (IO, IO, "a callback failed"), (0, ARGUMENT, "no tensor"):
        function = TRANSFORM(lambda *_, returned=returned: returned)
        with refused(status, words):
            Pipeline(("transform", function, None))(PHOTO)


def test_limits(monkeypatch):
    huge = ("resize", 10**6, 10**6, "bilinear")
    for steps in [huge], [huge, ("contrast", 2), ("center_crop", 1, 1)]:
        with refused(LIMIT, "1000000x1000000, over the limit"):
            Pipeline(*steps)(PHOTO)
    assert_array_equal(Pipeline(huge, ("crop", 0, 0, 1, 1))(PHOTO), PHOTO[:1, :1])
    assert_array_equal(Pipeline(*[("flip", VERTICAL)] * 256)(PHOTO), PHOTO)
    with refused(LIMIT, "at most 256 steps"):
        Pipeline(*[("flip", VERTICAL)] * 257)
    monkeypatch.setenv("FOVEA_ISA", "mmx")
    with refused(NOT_FOUND, "FOVEA_ISA is 'mmx'"):
        Pipeline()
