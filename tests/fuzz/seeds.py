"""A pytest plugin that keeps, as seeds for the fuzzers, the small files that the tests generate.

A seed is the files of one input, in the order of its target's table in models.c or readers.c.
"""

import ctypes
import hashlib
import os
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest

SEEDS = Path(os.environ["FOVEA_SEEDS"])
SEPARATOR = b"\n--next file--\n"
MOST_BYTES = {"checkpoint": 200_000}
USUAL_MOST_BYTES = 24_000
MOST_OF_A_TEST = 8  # some try every truncation of a file
kept = defaultdict(set)  # of the test in progress, by target

# For a target of one file: a pattern for its name, and one for how it begins.
SINGLE_FILES = {
    "npy": (r".*\.npy", b""),
    "labels": (r"(labels|classes|names|synset).*\.txt|.*\.names", b""),
    "calibration": (r"(calib|camera).*|.*\.ya?ml", b""),
    "tracker": (r".*", rb'\{\s*"format": ?"fovea-tracker'),
    "picture": (r".*", rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|BM|II\*|MM|P[1-6]\s"),
    "recipe": (r".*\.json", rb'\W*\{\s*"(version|size|fit|head|mean|labels|color)"'),
    "mot": (r".*\.npy", rb"(?s)\x93NUMPY.{0,70}\(\d+, 1\d\)"),
}


def keep(target, *files):
    """Each file is bytes, a path that need not exist, or None."""
    files = [file.read_bytes() if is_file(file) else file for file in files]
    seed = SEPARATOR.join(file if isinstance(file, bytes) else b"" for file in files)
    while seed.endswith(SEPARATOR):
        seed = seed.removesuffix(SEPARATOR)
    is_small = 0 < len(seed) <= MOST_BYTES.get(target, USUAL_MOST_BYTES)
    if is_small and len(kept[target]) < MOST_OF_A_TEST:
        kept[target].add(seed)
        (SEEDS / target).mkdir(parents=True, exist_ok=True)
        (SEEDS / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def is_file(path):
    return isinstance(path, Path) and path.is_file()


def first(folder, pattern):
    return min((path for path in folder.rglob(pattern) if path.is_file()), default=None)


def keep_single(name, content):
    for target, (name_pattern, start) in SINGLE_FILES.items():
        if re.fullmatch(name_pattern, name) and re.match(start, content):
            keep(target, content)


def keep_model(content):
    if content[4:8] == b"TFL3":
        keep("tflite", content)
    elif content.startswith(b"\x08"):
        keep("onnx", content)
    elif b"[net]" in content:
        keep("darknet", content)
    elif b"Placeholder" in content:
        keep("tensorflow", content)


def keep_file(path):
    content, folder = path.read_bytes(), path.parent
    keep_single(path.name, content)
    if path.suffix in (".onnx", ".pb", ".tflite"):
        keep_model(content)
    elif path.suffix == ".cfg":
        keep("darknet", content)
        keep("darknet", content, path.with_suffix(".weights"), first(folder, "*.names"))
    elif path.suffix == ".xml" and b"<net" in content:
        keep("openvino", content, path.with_suffix(".bin"), folder / "metadata.yaml")
    elif path.name == "model.safetensors":
        configs = ("config.json", "preprocessor_config.json", "model.safetensors.index.json")
        keep("checkpoint", *(folder / name for name in configs), content)
    elif path.suffix == ".json" and b'"annotations"' in content:
        for results in folder.glob("*.json*"):
            keep("coco", content, results if results != path else None)
    elif path.suffix == ".xml" and b"<annotation" in content:
        keep("boxes", first(folder.parent, "*.json*"), None, None, content)
    elif path.suffix == ".txt" and re.match(rb"\W*\d+ [\d.]+ [\d.]+ ", content):
        keep("boxes", first(folder.parent, "*.json*"), content, folder / "classes.txt")
    elif path.suffix == ".txt" and re.match(rb"\W*[\d.]+, ?-?[\d.]+,", content):
        rows = b"".join(content.splitlines(keepends=True)[:40])
        keep("mot", rows, rows.replace(b"1,", b"2,"), first(folder.parent, "seqinfo.ini"))


def keep_folder(folder):
    for path in folder.rglob("*"):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < 1 << 20:
            keep_file(path)


def keep_with_constants(model, inputs):
    """The targets make up inputs, which will not do for sizes and axes. Constants also fold."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    arrays = dict(zip((port.name for port in copy.graph.input), inputs, strict=False))
    for port in list(copy.graph.input)[1:]:
        if isinstance(arrays.get(port.name), np.ndarray | np.generic):
            array = np.asarray(arrays[port.name])
            copy.graph.initializer.append(onnx.numpy_helper.from_array(array, port.name))
            copy.graph.input.remove(port)
    keep("onnx", copy.SerializeToString())


def watch(monkeypatch, owner, name, look):
    function = getattr(owner, name)

    def watched(*arguments, **options):
        look(*arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, watched)


@pytest.fixture(autouse=True)
def _keep_seeds(monkeypatch, tmp_path):
    """Many tests hand their files over in memory, and others write one path again and again."""
    from capi import Model, Request, lib

    def bytes_of(tensor):
        return ctypes.string_at(lib.fv_tensor_data(tensor), lib.fv_tensor_byte_size(tensor))

    def in_memory(data, size, *_):
        keep_single("", data if isinstance(data, bytes) else ctypes.string_at(data, size))

    def before_run(_, inputs):
        if models and isinstance(models[-1], onnx.ModelProto) and isinstance(inputs, list):
            keep_with_constants(models.pop(), inputs)

    models = []
    kept.clear()
    watch(monkeypatch, Model, "__init__", lambda _, source=None: models.append(source))
    watch(monkeypatch, Request, "run", before_run)
    watch(monkeypatch, lib, "fv_model_read_memory", lambda data, *_: keep_model(bytes_of(data)))
    watch(monkeypatch, lib, "fv_image_read_memory", in_memory)
    watch(monkeypatch, lib, "fv_tracker_read_memory", in_memory)
    for name in ("fv_model_read", "fv_tensor_read_npy", "fv_mot_file_read", "fv_recipe_load"):
        watch(monkeypatch, lib, name, lambda *_: keep_folder(tmp_path))
    yield
    keep_folder(tmp_path)
