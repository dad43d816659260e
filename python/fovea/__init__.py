"""Fovea runs trained vision networks, from the encoded picture to the answer."""

from fovea import transforms
from fovea._calls import text as _text
from fovea._drawing import Overlay, VideoWriter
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
from fovea._pictures import read_image, write_image
from fovea._pipeline import Batches, ImagePipeline
from fovea._predictor import Predictor
from fovea._results import Answer, Results
from fovea._tracker import Tracker, Tracks
from fovea._video import Video

__version__ = _text(_lib.fv_version())

__all__ = [
    "Answer",
    "ArgumentError",
    "Batches",
    "CancelledError",
    "Error",
    "FileError",
    "FormatError",
    "FoveaWarning",
    "ImagePipeline",
    "LimitError",
    "NotFoundError",
    "OutOfMemoryError",
    "Overlay",
    "Predictor",
    "Results",
    "ShapeError",
    "Tracker",
    "Tracks",
    "UnsupportedError",
    "Video",
    "VideoWriter",
    "read_image",
    "transforms",
    "write_image",
]
