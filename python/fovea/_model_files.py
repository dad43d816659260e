"""Reads a predictor's model, and turns it into bytes that can travel."""

import tempfile
from pathlib import Path

import numpy as np

from fovea._arrays import borrow
from fovea._calls import PathLike, Pointer, c_string, create, interruptible, options
from fovea._errors import check
from fovea._native import ffi, lib


def _borrow_bytes(content: bytes) -> Pointer:
    return borrow(np.frombuffer(content, np.uint8))


def read_model(source: PathLike | bytes, weights: PathLike | bytes | None) -> Pointer:
    """An fv_model. Ctrl-C ends its download."""
    fields = {}
    if isinstance(weights, bytes):
        fields["weights_memory"] = _borrow_bytes(weights)
    elif weights is not None:
        fields["weights"] = c_string(weights)
    settings = options("fv_model_options", progress=lib.host_keep_going, **fields)
    if isinstance(source, bytes):
        return create("fv_model", lib.fv_model_read_memory, _borrow_bytes(source), settings)
    reading = None, None, lib.fv_model_read, c_string(source), settings
    return create("fv_model", interruptible, *reading)


def write_model(model: Pointer) -> bytes:
    """As ONNX, which holds in one piece what any format has in several files."""
    with tempfile.TemporaryDirectory(prefix="fovea-") as folder:
        path = Path(folder, "model.onnx")
        status = lib.fv_model_write(model, c_string(path), ffi.NULL, ffi.NULL)
        # Its notes are on what other programs would make of the file, and none will see it.
        while not status and lib.host_next_note(ffi.new("fv_log_level *")):
            pass
        check(status)
        return path.read_bytes()
