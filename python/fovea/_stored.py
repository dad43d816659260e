"""What pickles hold: a version, so that a later release can still read them, and models."""

import tempfile
from pathlib import Path
from typing import Any

from fovea._calls import Pointer, c_string
from fovea._errors import UnsupportedError, check
from fovea._native import ffi, lib

_VERSION = 1


def versioned(state: dict[str, Any]) -> dict[str, Any]:
    return {"version": _VERSION, **state}


def unversioned(state: dict[str, Any], owner: object) -> dict[str, Any]:
    rest = dict(state)
    version = rest.pop("version", None)
    if version != _VERSION:
        raise UnsupportedError(
            f"this pickled {type(owner).__name__} is of version {version}, "
            f"and this release of Fovea reads {_VERSION}"
        )
    return rest


def model_bytes(model: Pointer) -> bytes:
    """As ONNX, which holds in one piece what any format has in several files."""
    with tempfile.TemporaryDirectory(prefix="fovea-") as folder:
        path = Path(folder, "model.onnx")
        status = lib.fv_model_write(model, c_string(path), ffi.NULL, ffi.NULL)
        # Its notes are on what other programs would make of the file, and none will see it.
        while not status and lib.host_next_note(ffi.new("fv_log_level *")):
            pass
        check(status)
        return path.read_bytes()
