"""What fv_model_read says of files that are not models it reads."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
from capi import FORMAT, NOT_FOUND, FoveaError, Model
from oracle import make_model
from PIL import Image
from safetensors.numpy import save


def picture(kind):
    stream = io.BytesIO()
    Image.new("RGB", (5, 3), "red").save(stream, kind)
    return stream.getvalue()


def archive(name, extra=b""):
    member = zipfile.ZipInfo(name)
    member.extra = extra
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as zipped:
        zipped.writestr(member, "content")
    return stream.getvalue()


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 9\n"
FILES = {
    "empty.onnx": (b"", "the file is empty"),
    "pointer.onnx": (LFS_POINTER, "git lfs pull"),
    "pointer.safetensors": (LFS_POINTER, "git lfs pull"),
    "page.onnx": (b"\n\n\n<!DOCTYPE html>\n<html></html>", "an HTML page"),
    "marked-page.onnx": (b"\xef\xbb\xbf\r\n<HTML><BODY>404", "an HTML page"),
    "zipped.pt": (archive("archive/data.pkl"), "torch.onnx.export"),
    "script.pt": (archive("model/data/0", extra=b"FB\0\0"), "torch.onnx.export"),
    # Before release 1.6, torch.save began with a pickle of this number.
    "legacy.pth": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "torch.onnx.export"),
    "models.zip": (archive("model.onnx"), "a zip archive"),
    "model.tar.gz": (gzip.compress(b"content"), "a gzip archive"),
    **{
        f"{kind}.onnx": (picture(kind), "a picture, not a model")
        for kind in ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
    },
    "renamed.onnx": (save({"w": np.zeros(2, np.float32)}), "a safetensors file"),
    "utf16.cfg": ("[net]\n".encode("utf-16"), "must be UTF-8 text"),
    "model.onnx.data": (bytes(64), "external weights"),
    "labels.txt": (b"cat\ndog\n", "not a model in a format that Fovea reads (ONNX"),
}


def refusal(source):
    with pytest.raises(FoveaError) as caught:
        Model(source)
    assert str(source) in caught.value.message
    return caught.value


@pytest.mark.parametrize("name", FILES)
def test_the_message_says_what_the_file_is(name, tmp_path):
    content, words = FILES[name]
    (tmp_path / name).write_bytes(content)
    error = refusal(tmp_path / name)
    assert words in error.message
    assert error.status == FORMAT


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("*.bin", "the .xml file beside them"),
    ],
)
def test_formats_that_are_not_read_yet_are_named(data, pattern, words):
    paths = list((data / "models").rglob(pattern))
    assert paths
    for path in paths:
        assert words in refusal(path).message


def test_a_missing_file(tmp_path):
    assert refusal(tmp_path / "model.onnx").status == NOT_FOUND


def test_a_repository_without_its_prefix(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert "write hf:owner/name" in refusal("owner/name").message


def test_a_folder_stands_for_its_one_model(tmp_path):
    content = make_model("(float[2] x) => (float[] y) { y = Relu (x) }").SerializeToString()
    (tmp_path / "a.ONNX").write_bytes(content)
    (tmp_path / "labels.txt").write_text("cat")
    assert Model(tmp_path).operators() == ["Relu"]
    (tmp_path / "b.onnx").write_bytes(content)
    assert "several models, such as a.ONNX and b.onnx" in refusal(tmp_path).message


def test_the_content_counts_and_not_the_name(tmp_path):
    model = make_model("(float[2] x) => (float[] y) { y = Relu (x) }")
    (tmp_path / "model.pt").write_bytes(model.SerializeToString())
    assert Model(tmp_path / "model.pt").operators() == ["Relu"]


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_checkpoints_file_stands_for_its_folder(name, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "unheard-of"}')
    (tmp_path / "model.safetensors").write_bytes(save({"w": np.zeros(2, np.float32)}))
    assert "unheard-of" in refusal(tmp_path / name).message
