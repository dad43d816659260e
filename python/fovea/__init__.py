"""Fovea runs trained vision networks, from the encoded picture to the answer."""

from fovea._calls import text as _text
from fovea._errors import (
    ArgumentError,
    CancelledError,
    Error,
    FileError,
    FormatError,
    FoveaWarning,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    ShapeError,
    UnsupportedError,
)
from fovea._native import lib as _lib

__version__ = _text(_lib.fv_version())

__all__ = [
    "ArgumentError",
    "CancelledError",
    "Error",
    "FileError",
    "FormatError",
    "FoveaWarning",
    "LimitError",
    "NotFoundError",
    "OutOfMemoryError",
    "ShapeError",
    "UnsupportedError",
]
