"""Fovea runs trained vision networks, from the encoded picture to the answer."""

from fovea import _library as _library
from fovea import ops, properties, transforms
from fovea._calls import text as _text
from fovea._compiled import CompiledModel
from fovea._core import Core, compile_model
from fovea._drawing import Overlay, VideoWriter
from fovea._element_types import Type, get_dtype, pack_data, unpack_data
from fovea._errors import (
    ArgumentError,
    CancelledError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    FoveaWarning,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    PortError,
    ShapeError,
    UnsupportedError,
)
from fovea._layout import Layout
from fovea._limits import get_limit, set_limit
from fovea._model import Model, get_batch, save_model, set_batch
from fovea._native import lib as _lib
from fovea._nodes import Input, Node, Output
from fovea._pictures import read_image, write_image
from fovea._pipeline import Batches, ImagePipeline
from fovea._predictor import Predictor
from fovea._profiling import ProfilingInfo
from fovea._queue import AsyncInferQueue
from fovea._request import InferRequest
from fovea._results import Answer, Results
from fovea._shapes import Dimension, PartialShape, Shape
from fovea._tensor import Tensor
from fovea._tracker import Tracker, Tracks
from fovea._video import Video

__version__ = _text(_lib.fv_version())

ConstOutput = Output


def get_version() -> str:
    return __version__


__all__ = [
    "Answer",
    "ArgumentError",
    "AsyncInferQueue",
    "Batches",
    "CancelledError",
    "CompiledModel",
    "ConstOutput",
    "Core",
    "DeviceError",
    "Dimension",
    "Error",
    "FileError",
    "FormatError",
    "FoveaWarning",
    "ImagePipeline",
    "InferRequest",
    "Input",
    "Layout",
    "LimitError",
    "Model",
    "Node",
    "NotFoundError",
    "OutOfMemoryError",
    "Output",
    "Overlay",
    "PartialShape",
    "PortError",
    "Predictor",
    "ProfilingInfo",
    "Results",
    "Shape",
    "ShapeError",
    "Tensor",
    "Tracker",
    "Tracks",
    "Type",
    "UnsupportedError",
    "Video",
    "VideoWriter",
    "compile_model",
    "get_batch",
    "get_dtype",
    "get_limit",
    "get_version",
    "ops",
    "pack_data",
    "properties",
    "read_image",
    "save_model",
    "set_batch",
    "set_limit",
    "transforms",
    "unpack_data",
    "write_image",
]

# So that pickles and tracebacks hold the public names, which stay when a class moves.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
