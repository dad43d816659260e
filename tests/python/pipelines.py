"""Pipelines of the public API, for tests."""

import ctypes
from ctypes import c_bool, c_double, c_float, c_int, c_size_t, c_void_p

import numpy as np
from capi import Tensor, _Handle, check, create, lib, to_numpy
from pictures import GRAY, RGB, Picture, _ImageOptions, _options

FILTERS = {
    name: number
    for number, name in enumerate(
        [
            *("bilinear", "bicubic", "lanczos", "nearest"),
            *("opencv-linear", "opencv-area", "opencv-nearest"),
            *("torch-bilinear", "torch-bilinear-aligned"),
            *("torch-bicubic", "torch-bicubic-aligned", "torch-nearest"),
        ]
    )
}
CONSTANT, REFLECT, REPLICATE, CIRCULAR = range(4)
CENTER, TOP_LEFT = range(2)
HORIZONTAL, VERTICAL = range(2)
NCHW, NHWC = range(2)
TRANSFORM = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, ctypes.POINTER(c_void_p))
# Makes floats of the levels, and changes no value.
TO_FLOATS = ("normalize", 1, [0], [1], 1)


class _Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("type", c_int),
        ("layout", c_int),
        ("fast", c_bool),
        ("image", c_void_p),
    )


class Placement(ctypes.Structure):
    _fields_ = (
        ("picture_width", c_size_t),
        ("picture_height", c_size_t),
        ("x_scale", c_double),
        ("x_offset", c_double),
        ("y_scale", c_double),
        ("y_offset", c_double),
    )

    def to_picture(self, x, y):
        return x * self.x_scale + self.x_offset, y * self.y_scale + self.y_offset


def _argument(value):
    if isinstance(value, str):
        return FILTERS[value]
    return (c_float * len(value))(*value) if isinstance(value, list) else value


def _callback(function):
    def transform(_user, given, output):
        result = Tensor(function(to_numpy(given)))
        output[0] = lib.fv_tensor_retain(result)
        return 0

    return TRANSFORM(transform)


class Pipeline(_Handle):
    """A step is a function of arrays, or a tuple: the name after `fv_pipeline_`, and arguments.

    Unlike the library, it gives rows of pixels of u8 by default. `image` has fv_image_options.
    """

    def __init__(self, *steps, recipe=None, element="u8", layout=NHWC, fast=False, **image):
        image_options = _options(_ImageOptions, lib.fv_image_options_init, **image)
        fields = {"type": lib.fv_type_from_name(element), "layout": layout, "fast": fast}
        fields["image"] = ctypes.cast(image_options, c_void_p)
        options = _options(_Options, lib.fv_pipeline_options_init, **fields)
        if recipe:
            handle = create(lib.fv_pipeline_from_recipe, recipe, options)
        else:
            handle = create(lib.fv_pipeline_create, options)
        self._own(handle, lib.fv_pipeline_free)
        self.placement = Placement()
        self._callbacks = []
        for step in steps:
            self.add(step)

    def add(self, step):
        if callable(step):
            self._callbacks.append(_callback(step))
            step = ("transform", self._callbacks[-1], None)
        check(getattr(lib, f"fv_pipeline_{step[0]}")(self, *map(_argument, step[1:])))

    def __call__(self, source):
        """The one item that an array, a Picture, bytes or a path gives. It sets `placement`."""
        if isinstance(source, np.ndarray):
            source = Picture(np.ascontiguousarray(source), GRAY if source.ndim == 2 else RGB)
        tensor = c_void_p()
        results = ctypes.byref(tensor), ctypes.byref(self.placement)
        if isinstance(source, Picture):
            check(lib.fv_pipeline_run(self, source, *results))
        elif isinstance(source, bytes):
            check(lib.fv_pipeline_run_memory(self, source, len(source), *results))
        else:
            check(lib.fv_pipeline_run_file(self, source, *results))
        [item] = to_numpy(tensor)
        lib.fv_tensor_free(tensor)
        return item


def resizes(seed, count):
    """Pictures, grey and colour, with a width and a height for each: up, down, whole multiples."""
    generator = np.random.default_rng(seed)
    for number in range(count):
        sides = [int(2 ** generator.uniform(0, 8.5)) for _ in range(4)]
        if number % 5 == 0:
            sides[2:] = [side % 50 + 1 for side in sides[2:]]
            sides[:2] = [side * int(generator.integers(1, 5)) for side in sides[2:]]
        if number % 15 == 0:
            sides.reverse()
        shape = (sides[1], sides[0], 3) if number % 3 else (sides[1], sides[0])
        pixels = generator.integers(0, 256, shape, np.uint8)
        # Black and white overshoot the most.
        yield (pixels >> 7) * 255 if number % 2 else pixels, sides[2], sides[3]


def resize(pixels, width, height, name, floats=False):
    """With the channels of `pixels`."""
    steps = [("color", GRAY)] * (pixels.ndim == 2) + [TO_FLOATS] * floats
    pipeline = Pipeline(*steps, ("resize", width, height, name), element="f32" if floats else "u8")
    return pipeline(pixels).reshape(height, width, *pixels.shape[2:])
