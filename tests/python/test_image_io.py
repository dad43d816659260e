"""YUV planes in, JPEG and PNG out, and PNG maps both ways."""

import ctypes
import io
from ctypes import c_int, c_size_t, c_void_p

import cv2
import numpy as np
import pytest
from capi import (
    ARGUMENT,
    FORMAT,
    LIMIT,
    NOT_FOUND,
    SHAPE,
    UNSUPPORTED,
    Tensor,
    check,
    create,
    lib,
    to_numpy,
)
from numpy.testing import assert_array_equal
from pictures import BGR, GRAY, RGB, Picture, _options, encode, noise, refused
from PIL import Image, ImageOps
from videos import take_pixels

I420, NV12 = range(2)
JPEG, PNG = range(2)
# The shares of red and blue in luma: BT.601, BT.709 and BT.2020.
SHARES = [(0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)]


def from_yuv(layout, colors, *planes):
    height, width = planes[0].shape
    pointers = (c_void_p * len(planes))(*(plane.ctypes.data for plane in planes))
    strides = (c_size_t * len(planes))(*(plane.strides[0] for plane in planes))
    return take_pixels(
        create(lib.fv_image_from_yuv, layout, colors, width, height, pointers, strides)
    )


def with_gaps(plane, gap):
    return np.pad(plane, ((0, 0), (0, gap)))[:, : plane.shape[1]]


@pytest.mark.parametrize("colors", range(6))
@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 3), (63, 18), (513, 5), (1699, 33)])
def test_yuv_follows_the_standards(colors, width, height, monkeypatch):
    y = noise(width, height)[..., 0].copy()
    u, v, _ = noise((width + 1) // 2, (height + 1) // 2, 1).transpose(2, 0, 1).copy()
    (red, blue), full = SHARES[colors // 2], colors % 2
    luma = y / 255 if full else (y - 16.0) / 219
    cb, cr = (
        (c.repeat(2, 0).repeat(2, 1)[:height, :width] - 128.0) / (255 if full else 224)
        for c in (u, v)
    )
    r, b = luma + 2 * (1 - red) * cr, luma + 2 * (1 - blue) * cb
    exact = np.dstack([r, (luma - red * r - blue * b) / (1 - red - blue), b]).clip(0, 1) * 255

    planar = from_yuv(I420, colors, with_gaps(y, 3), with_gaps(u, 7), v)
    assert np.abs(planar - exact).max() < 0.51
    pairs = np.dstack([u, v]).reshape(len(u), -1)
    assert_array_equal(from_yuv(NV12, colors, y, with_gaps(pairs, 5)), planar)
    monkeypatch.setenv("FOVEA_ISA", "c")
    assert_array_equal(from_yuv(NV12, colors, y, pairs), planar)


def test_nv12_is_within_a_level_of_opencv():
    buffer = noise(64, 72)[..., 0].clip(16, 235)
    expected = cv2.cvtColor(buffer, cv2.COLOR_YUV2RGB_NV12)
    assert np.abs(from_yuv(NV12, 0, buffer[:48], buffer[48:]).astype(int) - expected).max() <= 1


def test_wrong_planes():
    y, pairs = np.zeros((4, 5), np.uint8), np.zeros((2, 6), np.uint8)
    with refused(ARGUMENT, "plane 1: a row stride of 5 does not suit rows of 6"):
        from_yuv(NV12, 0, y, y)
    with refused(ARGUMENT, "colours 6"):
        from_yuv(NV12, 6, y, pairs)
    with refused(ARGUMENT, "plane 0 of the picture is NULL"):
        create(lib.fv_image_from_yuv, I420, 0, 5, 4, None, None)


class _WriteOptions(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("quality", c_int))


def encoded(picture, encoding, **fields):
    options = _options(_WriteOptions, lib.fv_image_write_options_init, **fields)
    tensor = create(lib.fv_image_encode, picture, encoding, options)
    file = to_numpy(tensor).tobytes()
    lib.fv_tensor_free(tensor)
    return file


@pytest.mark.parametrize("pixel_format", [RGB, BGR, GRAY])
def test_encoding_equals_pillow(pixel_format):
    rgb = noise(403, 301)
    given = {RGB: rgb, BGR: rgb[..., ::-1], GRAY: rgb[..., 0]}[pixel_format].copy()[:, :401]
    shown = Image.fromarray(given if pixel_format == GRAY else rgb[:, :401])
    picture = Picture(given, pixel_format)
    assert_array_equal(Image.open(io.BytesIO(encoded(picture, PNG))), shown)
    for quality in 1, 75, 100:
        files = encoded(picture, JPEG, quality=quality), encode(shown, "JPEG", quality=quality)
        assert_array_equal(*(Image.open(io.BytesIO(file)) for file in files))


def test_writing_goes_by_extension(tmp_path):
    picture = Picture(noise(9, 7))
    kinds = {"a.png": "PNG", "b.JPG": "JPEG", "c.jpeg": "JPEG"}
    for name, kind in kinds.items():
        check(lib.fv_image_write(picture, tmp_path / name, None))
        with Image.open(tmp_path / name) as written:
            assert written.format == kind
    with refused(UNSUPPORTED, r"d\.gif: .*must end in"):
        check(lib.fv_image_write(picture, tmp_path / "d.gif", None))
    with refused(NOT_FOUND, r"e\.png"):
        check(lib.fv_image_write(picture, tmp_path / "missing/e.png", None))
    with refused(LIMIT, r"f\.jpg: .*65500"):
        check(lib.fv_image_write(Picture(noise(65501, 1)), tmp_path / "f.jpg", None))
    with refused(ARGUMENT, "quality is 0"):
        encoded(picture, JPEG, quality=0)
    assert {path.name for path in tmp_path.iterdir()} == set(kinds)


def read_map(path):
    tensor = create(lib.fv_image_read_map, path, None)
    values = to_numpy(tensor)
    lib.fv_tensor_free(tensor)
    return values


def write_map(values, path, palette=b""):
    check(lib.fv_image_write_map(Tensor(values), path, palette or None, len(palette) // 3))


def test_a_depth_map_keeps_all_16_bits(tmp_path):
    depths = np.array([[0, 32768, 65535], [1, 258, 4660]], np.uint16)
    Image.fromarray(depths).save(tmp_path / "theirs.png")
    assert_array_equal(read_map(tmp_path / "theirs.png"), depths, strict=True)
    write_map(depths, tmp_path / "ours.png")
    assert_array_equal(cv2.imread(tmp_path / "ours.png", cv2.IMREAD_UNCHANGED), depths, strict=True)


@pytest.mark.parametrize("count", [2, 4, 16, 256])
def test_a_mask_is_its_indices(count, tmp_path):
    indices, palette = noise(13, 7)[..., 0] & (count - 1), noise(count, 1, 1).tobytes()
    mask = Image.fromarray(indices)
    mask.putpalette(palette)
    mask.save(tmp_path / "theirs.png", transparency=0)
    assert_array_equal(read_map(tmp_path / "theirs.png"), indices, strict=True)
    write_map(indices, tmp_path / "ours.png", palette)
    with Image.open(tmp_path / "ours.png") as written:
        assert (written.mode, bytes(written.getpalette())) == ("P", palette)
        assert_array_equal(written, indices)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_map_is_turned_as_its_picture_is(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for values in noise(5, 3), noise(5, 3)[..., 0].astype(np.uint16) * 251:
        Image.fromarray(values).save(tmp_path / "map.png", exif=exif)
        with Image.open(tmp_path / "map.png") as stored:
            assert_array_equal(read_map(tmp_path / "map.png"), ImageOps.exif_transpose(stored))


def test_wrong_maps(tmp_path):
    path, mask = tmp_path / "map.png", np.array([[0, 2]], np.uint8)
    with refused(ARGUMENT, r"map\.png: .*index 2, past its 2 colours"):
        write_map(mask, path, bytes(6))
    with refused(SHAPE, "u8 or u16, not f32"):
        write_map(mask.astype(np.float32), path)
    with refused(SHAPE, "height, width"):
        write_map(mask[0], path)
    with refused(UNSUPPORTED, r"must end in \.png"):
        write_map(mask, tmp_path / "map.jpg")
    assert not list(tmp_path.iterdir())
    Image.fromarray(mask).save(path, "JPEG")
    with refused(FORMAT, r"map\.png: .*must be a PNG"):
        read_map(path)


def test_maps_of_png_suite(data):
    paths = sorted((data / "images/pngsuite/png").glob("bas[in]*.png"))
    assert len(paths) == 30
    for path in paths:
        color_type, bits = int(path.stem[4]), int(path.stem[6:])
        if bits == 16:
            channels = {0: 0, 2: [2, 1, 0], 4: [0, 3], 6: [2, 1, 0, 3]}[color_type]
            expected = np.atleast_3d(cv2.imread(path, cv2.IMREAD_UNCHANGED))[..., channels]
        else:
            expected = np.asarray(Image.open(path)).astype(np.uint8)
            if color_type == 0 and bits > 1:
                expected //= 255 // (2**bits - 1)
        assert_array_equal(read_map(path), expected, path.name, strict=True)
