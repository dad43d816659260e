"""Pictures, recipes and predictors of the public API, for tests."""

import contextlib
import ctypes
import io
from ctypes import c_bool, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest
from capi import FoveaError, Model, _Handle, check, create, engine_options, lib, to_numpy

RGB, BGR, GRAY = range(3)


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def encode(picture, kind, **options):
    """The bytes of a Pillow image as a file."""
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def _options(kind, init, **fields):
    options = kind()
    init(ctypes.byref(options), ctypes.sizeof(options))
    for name, value in fields.items():
        setattr(options, name, value)
    return ctypes.byref(options)


class _ImageOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("apply_orientation", c_bool),
        ("max_pixels", c_uint64),
        ("max_file_bytes", c_uint64),
    )


class Picture(_Handle):
    """Read from a path or from bytes, or borrowed from an array whose rows may have gaps."""

    def __init__(self, source, pixel_format=RGB, **fields):
        options = _options(_ImageOptions, lib.fv_image_options_init, **fields)
        if isinstance(source, np.ndarray):
            self._source = source
            height, width = source.shape[:2]
            place = source.ctypes.data, source.strides[0]
            handle = create(lib.fv_image_borrow, pixel_format, width, height, *place)
        elif isinstance(source, bytes):
            handle = create(lib.fv_image_read_memory, source, len(source), options)
        else:
            handle = create(lib.fv_image_read, source, options)
        self._own(handle, lib.fv_image_free)

    def pixels(self):
        shape = lib.fv_image_height(self), lib.fv_image_width(self), 3
        data = ctypes.string_at(lib.fv_image_pixels(self), shape[0] * lib.fv_image_row_stride(self))
        return np.frombuffer(data, np.uint8).reshape(shape)


class Recipe(_Handle):
    """A preset or a file, and then single keys."""

    def __init__(self, recipe=None, **keys):
        self._own(create(lib.fv_recipe_create), lib.fv_recipe_free)
        if recipe:
            check(lib.fv_recipe_load(self, recipe))
        for key, value in keys.items():
            check(lib.fv_recipe_set(self, key, str(value), f"--{key}"))


def prepare(model, picture, **keys):
    """The one item of the tensor that the model would be given."""
    pipeline = create(lib.fv_pipeline_from_model, model, Recipe(**keys), None)
    tensor = c_void_p()
    status = lib.fv_pipeline_run(pipeline, picture, ctypes.byref(tensor), None)
    lib.fv_pipeline_free(pipeline)
    check(status)
    [item] = to_numpy(tensor)
    lib.fv_tensor_free(tensor)
    return item


CLASSIFY, DETECT, SEGMENT, DEPTH, EMBED = range(1, 6)


class _PredictorOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("recipe", c_void_p),
        ("model", c_void_p),
        ("engine", c_void_p),
        ("max_batch", c_size_t),
        ("max_results", c_size_t),
        ("fast", ctypes.c_bool),
        ("image", c_void_p),
        ("task", c_int),
    )


class _Class(ctypes.Structure):
    _fields_ = (("index", c_size_t), ("label", c_char_p), ("score", c_float))


def _take_classes(results):
    count = lib.fv_results_count(results)
    found = [_Class.from_address(lib.fv_results_class(results, i)) for i in range(count)]
    classes = [(each.index, each.label.decode(), each.score) for each in found]
    lib.fv_results_free(results)
    return classes


class Predictor(_Handle):
    """Of a Model or a path. A picture's answer is a list of (index, label, score)."""

    def __init__(self, model, max_batch=1, max_results=0, task=0, device="cpu", **keys):
        recipe, engine = Recipe(**keys), engine_options(device)
        fields = {"max_batch": max_batch, "max_results": max_results, "task": task}
        fields |= {"recipe": recipe._as_parameter_, "engine": ctypes.addressof(engine)}
        options = _options(_PredictorOptions, lib.fv_predictor_options_init, **fields)
        make = lib.fv_predictor_create if isinstance(model, Model) else lib.fv_predictor_open
        self._own(create(make, model, options), lib.fv_predictor_free)

    def run(self, picture):
        run = lib.fv_predictor_run if isinstance(picture, Picture) else lib.fv_predictor_run_file
        return _take_classes(create(run, self, picture))

    def run_batch(self, pictures):
        handles = (c_void_p * len(pictures))(*(each._as_parameter_ for each in pictures))
        results = (c_void_p * len(pictures))()
        check(lib.fv_predictor_run_batch(self, handles, len(pictures), results))
        return [_take_classes(each) for each in results]

    def setting(self, key):
        """A key's value and origin."""
        recipe = lib.fv_predictor_recipe(self)
        texts = lib.fv_recipe_value(recipe, key), lib.fv_recipe_origin(recipe, key)
        return tuple(text and text.decode() for text in texts)


@contextlib.contextmanager
def notes():
    """Collects the library's notes and warnings in a list."""
    said = []
    callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)(
        lambda _user, _level, message: said.append(message.decode())
    )
    lib.fv_log_set_callback(callback, None)
    try:
        yield said
    finally:
        lib.fv_log_set_callback(None, None)


@contextlib.contextmanager
def refused(status, words):
    """The block fails with this status, and its message matches the pattern."""
    with pytest.raises(FoveaError, match=words) as caught:
        yield
    assert caught.value.status == status
