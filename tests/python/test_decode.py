"""Decoding JPEG and PNG, against Pillow and the reference pixels of PngSuite."""

import io
import json
import resource
import struct
import zlib

import numpy as np
import pytest
from capi import FORMAT, LIMIT, NOT_FOUND, UNSUPPORTED, FoveaError
from numpy.testing import assert_array_equal
from pictures import Picture, encode, noise, refused
from PIL import Image, ImageOps

SAMPLE = Image.fromarray(noise(83, 71))
JPEGS = {
    "baseline": encode(SAMPLE, "JPEG"),
    "full-chroma": encode(SAMPLE, "JPEG", subsampling=0),
    "progressive": encode(SAMPLE, "JPEG", progressive=True),
    "restarts": encode(SAMPLE, "JPEG", restart_marker_blocks=2),
    "grey": encode(SAMPLE.convert("L"), "JPEG"),
    "cmyk": encode(Image.merge("CMYK", [*SAMPLE.split(), SAMPLE.convert("L")]), "JPEG"),
}
# The last byte of Adobe's segment says how the four components are to be read.
_transform = JPEGS["cmyk"].index(b"Adobe") + 11
JPEGS["ycck"] = JPEGS["cmyk"][:_transform] + b"\2" + JPEGS["cmyk"][_transform + 1 :]


def by_pillow(file):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB"))


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def exif_of(orientation, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x0112] = orientation
    return exif.tobytes()


@pytest.mark.parametrize("kind", JPEGS)
def test_jpeg_equals_pillow_with_or_without_its_end_marker(kind):
    file = JPEGS[kind]
    for variant in file, file[:-2], file + b"trailing bytes":
        assert_array_equal(Picture(variant).pixels(), by_pillow(file))


@pytest.mark.parametrize("kind", JPEGS)
def test_jpeg_cut_anywhere_is_an_error(kind):
    file = JPEGS[kind]
    markers = [i for i in range(3, len(file) - 2) if file[i] == 0xFF and file[i + 1]]
    for size in [*range(3, len(file) - 4, 7), *markers]:
        with refused(FORMAT, "truncated"):
            Picture(file[:size])


def test_jpeg_with_a_hole_is_an_error():
    with refused(FORMAT, "damaged"):
        Picture(JPEGS["baseline"][:1500] + b"\xff\xd9")


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_equals_pillow_and_drops_alpha(mode):
    picture = SAMPLE.convert(mode)
    if "A" in mode:
        picture.putalpha(SAMPLE.getchannel(0))
    file = encode(picture, "PNG")
    assert_array_equal(Picture(file).pixels(), by_pillow(file))


def test_16_bit_png_keeps_the_high_byte():
    file = encode(Image.fromarray(np.array([[0, 32768, 65535]], np.uint16)), "PNG")
    assert Picture(file).pixels().tolist() == [[[0] * 3, [128] * 3, [255] * 3]]


def test_png_needs_all_its_pixels_but_not_its_last_chunk():
    file = encode(SAMPLE, "PNG")
    assert_array_equal(Picture(file[:-12]).pixels(), SAMPLE)
    for size in range(4, len(file) - 16, 97):
        with refused(FORMAT, "truncated"):
            Picture(file[:size])
    with refused(FORMAT, "damaged"):
        Picture(file[:900] + bytes([file[900] ^ 1]) + file[901:])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(kind, endian, orientation):
    file = encode(SAMPLE, kind, exif=exif_of(orientation, endian))
    assert_array_equal(Picture(file).pixels(), by_pillow(file))
    stored = Image.open(io.BytesIO(file))
    assert_array_equal(Picture(file, apply_orientation=False).pixels(), stored)


def test_a_png_chunk_takes_no_more_memory_than_the_file_has(fovea, tmp_path):
    signature_and_header = encode(SAMPLE, "PNG")[:33]
    (tmp_path / "a.png").write_bytes(
        signature_and_header + struct.pack(">I", 2**31 - 1) + b"eXIfMM"
    )
    done = fovea(
        *("prepare", tmp_path / "a.png", "--size=8", "--threads=1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert "a.png: the PNG is truncated" in done.stderr


def test_exif_after_the_pixels_of_a_png():
    file = encode(SAMPLE, "PNG")
    file = file[:-12] + chunk(b"eXIf", exif_of(6)[6:]) + file[-12:]
    assert_array_equal(Picture(file).pixels(), np.rot90(SAMPLE, -1))


def test_damaged_files_give_a_picture_or_an_error():
    generator = np.random.default_rng(1)
    file = encode(SAMPLE, "JPEG", exif=exif_of(6), progressive=True)
    statuses = set()
    for _ in range(300):
        damaged = bytearray(file)
        damaged[generator.integers(3, 400)] = generator.integers(256)
        try:
            Picture(bytes(damaged), max_pixels=1 << 20)
        except FoveaError as error:
            statuses.add(error.status)
    assert {FORMAT} <= statuses <= {FORMAT, UNSUPPORTED, LIMIT}


def test_format_is_told_by_content_and_errors_name_the_file(tmp_path):
    path = tmp_path / "photo.jpg"
    with refused(NOT_FOUND, r"photo\.jpg"):
        Picture(path)
    path.write_bytes(encode(SAMPLE, "PNG"))
    assert_array_equal(Picture(path).pixels(), SAMPLE)
    path.write_bytes(JPEGS["baseline"][:2000])
    with refused(FORMAT, r"photo\.jpg: .*truncated"):
        Picture(path)


@pytest.mark.parametrize("kind", ["GIF", "AVIF"])
def test_other_pictures_are_named(kind):
    with refused(UNSUPPORTED, f"found an? {kind} picture"):
        Picture(encode(SAMPLE, kind))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "an empty file"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "LFS pointer"),
        (b"\1\2", "bytes 01 02"),
    ],
)
def test_other_files_are_named(content, words):
    with refused(FORMAT, words):
        Picture(content)


def test_pixel_limit():
    for file in JPEGS["baseline"], encode(SAMPLE, "PNG"):
        assert Picture(file, max_pixels=83 * 71).pixels().shape == (71, 83, 3)
        with refused(LIMIT, "83x71, over the limit of 5,892 pixels"):
            Picture(file, max_pixels=83 * 71 - 1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 2_000_000, 2_000_000, 8, 2, 0, 0, 0))
    with refused(LIMIT, "268,435,456"):
        Picture(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))


def test_file_size_limit(tmp_path):
    file, path = JPEGS["baseline"], tmp_path / "photo.jpg"
    path.write_bytes(file)
    for source in file, path:
        assert Picture(source, max_file_bytes=len(file)).pixels().shape == (71, 83, 3)
        with refused(LIMIT, f"has {len(file):,} bytes, over the limit of {len(file) - 1:,}"):
            Picture(source, max_file_bytes=len(file) - 1)
    with path.open("ab") as sparse:
        sparse.truncate((1 << 30) + 1)
    with refused(LIMIT, r"photo\.jpg: .*limit of 1,073,741,824"):
        Picture(path)


def test_jpeg_suite(data):
    paths = sorted((data / "images/jpeg-suite").rglob("*.jpg"))
    assert len(paths) == 136
    for path in paths:
        name = f"{path.parent.name}/{path.name}"
        kinds = {"x12_": "12-bit", "_dnl": "DNL", "lossless": "lossless"}
        unsupported = [words for mark, words in kinds.items() if mark in name]
        if unsupported:
            with refused(UNSUPPORTED, f"jpg: .*{unsupported[0]}"):
                Picture(path)
        else:
            file = path.read_bytes()
            assert_array_equal(Picture(path).pixels(), by_pillow(file), name)
            with refused(FORMAT, "truncated"):
                Picture(file[: file.rindex(b"\xff\xda")])


def test_png_suite(data):
    paths = sorted((data / "images/pngsuite/png").glob("*.png"))
    assert len(paths) == 161
    for path in paths:
        pixels = Picture(path, apply_orientation=False).pixels()
        reference = json.loads((path.parents[1] / f"json/{path.stem}.json").read_text())
        expected = np.reshape(reference, (*pixels.shape[:2], 4))[..., :3]
        assert_array_equal(pixels, expected >> 8 if path.stem[-2:] == "16" else expected, path.name)


def test_photos_in_every_orientation(data):
    paths = sorted((data / "images/jpeg-exif-orientation").glob("*.jpg"))
    assert len(paths) == 12
    for path in paths:
        assert np.array_equal(Picture(path).pixels(), by_pillow(path.read_bytes())), path.name
