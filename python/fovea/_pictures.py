"""Brings whatever Python holds a picture in to one of three forms, and those to the library."""

import operator
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fovea._arrays import Array, address, as_array, view
from fovea._calls import PathLike, Pointer, c_string, create, options
from fovea._errors import ArgumentError, Error, FormatError, ShapeError, check
from fovea._native import ffi, lib
from fovea._options import counted, switch

AnyPicture: TypeAlias = Any
"""A path, a file's bytes, an open file, an array of pixels or a Pillow image."""

Picture: TypeAlias = str | bytes | Array
"""A path, a file's bytes, or pixels in RGB or grey, with any strides."""


def as_picture(source: AnyPicture, bgr: bool = False, index: int | None = None) -> Picture:
    """Pixels are not copied, unless they are Pillow's. Errors give the `index` among many."""
    try:
        return _as_picture(source, bgr)
    except (Error, TypeError) as error:
        if index is None:
            raise
        raise type(error)(f"picture {index}: {error}") from None


def _as_picture(source: AnyPicture, bgr: bool) -> Picture:
    if isinstance(source, np.ndarray):
        return _as_pixels(source, bgr)
    pillow = sys.modules.get("PIL.Image")
    picture: Picture
    if isinstance(source, str | os.PathLike):
        picture = os.fsdecode(source)
    elif isinstance(source, bytes | bytearray) or (
        isinstance(source, memoryview) and source.ndim == 1
    ):
        picture = bytes(source)
    elif pillow and isinstance(source, pillow.Image):
        picture = _pillow_pixels(source)
    elif hasattr(source, "read"):
        picture = _file_bytes(source)
    elif isinstance(source, memoryview) or _is_array_like(source):
        return _as_pixels(as_array(source), bgr)
    else:
        raise TypeError(
            "a picture is a path, a file's bytes, an open file, an array or a Pillow image, "
            f"not {type(source).__name__}"
        )
    if bgr:
        raise ArgumentError(
            f"bgr=True is for arrays; a {type(source).__name__} knows the order of its colours"
        )
    return picture


def _is_array_like(source: object) -> bool:
    return any(hasattr(source, name) for name in ("__array__", "__array_interface__", "__dlpack__"))


def _file_bytes(file: Any) -> bytes:
    content = file.read()
    if not isinstance(content, bytes):
        raise TypeError(f"{getattr(file, 'name', 'a picture')} must be opened in binary mode")
    return content


def _as_pixels(array: Array, bgr: bool) -> Array:
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in (1, 3, 4)):
        raise ShapeError(
            "a picture's array is [height, width] or [height, width, 1, 3 or 4], "
            f"not {list(array.shape)}"
        )
    if array.dtype != np.uint8:
        raise ShapeError(f"a picture's array holds uint8 from 0 to 255, not {array.dtype}")
    if not array.size:
        raise ShapeError(f"a picture of {array.shape[1]}x{array.shape[0]} has no pixels")
    if array.ndim == 2:
        return array
    if array.shape[2] == 1:
        return array[..., 0]
    if bgr:
        return array[..., 2::-1]
    return array if array.shape[2] == 3 else array[..., :3]


def _pillow_pixels(image: Any) -> Array:
    try:
        image.load()
    except OSError as error:
        raise FormatError(f"{getattr(image, 'filename', '') or 'Pillow'}: {error}") from error
    if image.mode.startswith("I;16"):
        # The library's rule for such files. Pillow would clip them at 255.
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.mode in ("P", "La"):
        # Pillow warns on the direct way from a transparent palette, and has none from La.
        image = image.convert("RGBA" if image.mode == "P" else "LA")
    return np.asarray(image if image.mode in ("RGB", "L") else image.convert("RGB"))


def keeping(pointer: Pointer, owner: object) -> Pointer:
    """The same pointer, which now keeps `owner` alive."""
    # A destructor in Python could be where a Ctrl-C is raised, which would then be lost.
    return ffi.gc(pointer, partial(operator.is_, owner))


def borrow_image(pixels: Array) -> Pointer:
    """An fv_image that keeps the pixels alive. They are copied if a row has gaps or runs back."""
    height, width = pixels.shape[:2]
    layout = lib.FV_PIXEL_GRAY if pixels.ndim == 2 else lib.FV_PIXEL_RGB
    within_row = (1,) if pixels.ndim == 2 else (3, 1)
    if pixels.strides[1:] == (3, -1):
        layout, pixels = lib.FV_PIXEL_BGR, pixels[..., ::-1]
    if pixels.strides[1:] != within_row or pixels.strides[0] < width * within_row[0]:
        pixels = pixels.copy()
    is_dense = pixels.flags.c_contiguous
    data = ffi.from_buffer("uint8_t[]", pixels) if is_dense else ffi.cast("void *", address(pixels))
    image = create("fv_image", lib.fv_image_borrow, layout, width, height, data, pixels.strides[0])
    return keeping(image, pixels)


def pixels_of(image: Pointer, owner: object = None) -> Array:
    """An array over an RGB fv_image that the library made. It keeps the image and `owner` alive."""
    height, stride = lib.fv_image_height(image), lib.fv_image_row_stride(image)
    memory = ffi.buffer(keeping(lib.fv_image_pixels(image), (image, owner)), height * stride)
    shape = height, lib.fv_image_width(image), 3
    return np.ndarray(shape, np.uint8, memory, strides=(stride, 3, 1))


def image_options(exif: bool, max_pixels: int | None) -> Pointer:
    """An fv_image_options."""
    limit = {} if max_pixels is None else {"max_pixels": counted("max_pixels", max_pixels)}
    return options("fv_image_options", apply_orientation=switch("exif", exif), **limit)


def call_for(
    picture: Picture,
    on_file: Callable[..., int],
    on_memory: Callable[..., int],
    on_image: Callable[..., int],
) -> tuple[Callable[..., int], tuple[object, ...]]:
    """The one of three C functions that takes this form of picture, and its arguments for that."""
    if isinstance(picture, str):
        return on_file, (c_string(picture),)
    if isinstance(picture, bytes):
        return on_memory, (picture, len(picture))
    return on_image, (borrow_image(picture),)


def decode(picture: Picture, settings: Pointer = ffi.NULL) -> Array:
    """A picture's pixels, given an fv_image_options."""
    if isinstance(picture, np.ndarray):
        return picture
    if isinstance(picture, str):
        return pixels_of(create("fv_image", lib.fv_image_read, c_string(picture), settings))
    return pixels_of(create("fv_image", lib.fv_image_read_memory, picture, len(picture), settings))


def encode_png(pixels: Array) -> bytes:
    encoding = borrow_image(pixels), lib.FV_ENCODING_PNG, ffi.NULL
    return view(create("fv_tensor", lib.fv_image_encode, *encoding)).tobytes()


def read_image(source: AnyPicture, *, exif: bool = True, max_pixels: int | None = None) -> Array:
    """Decodes a path, a file's bytes or an open file to uint8 [height, width, 3] in RGB.

    It is turned as its EXIF tag says, unless `exif` is false.
    """
    picture = as_picture(source)
    if isinstance(picture, np.ndarray):
        raise TypeError(f"a {type(source).__name__} is decoded already")
    return decode(picture, image_options(exif, max_pixels))


def write_image(
    path: PathLike, picture: AnyPicture, *, bgr: bool = False, quality: int | None = None
) -> None:
    """Writes a JPEG or a PNG, by the path's extension. The file appears whole or not at all.

    `quality` is a JPEG's, from 1 to 100, and 90 by default.
    """
    chosen = {} if quality is None else {"quality": quality}
    settings = options("fv_image_write_options", **chosen)
    image = borrow_image(decode(as_picture(picture, bgr)))
    check(lib.fv_image_write(image, c_string(path), settings))
