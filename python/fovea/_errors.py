"""Turns the library's failures into exceptions, and its notes into warnings and log records."""

import logging
import sys
import warnings
from types import FrameType

from fovea._native import ffi, lib


class Error(RuntimeError):
    """Any failure that the library reports."""


class ArgumentError(Error, ValueError):
    """The call itself is wrong."""


class OutOfMemoryError(Error, MemoryError):
    """There is not enough memory."""


class FileError(Error, OSError):
    """A file or a download failed."""


class FormatError(Error, ValueError):
    """The content is damaged, or is something else."""


class UnsupportedError(Error, NotImplementedError):
    """It is valid, but Fovea does not implement it."""


class ShapeError(Error, ValueError):
    """Shapes or element types do not fit together."""


class NotFoundError(FileError, FileNotFoundError):
    """No file or device has that name."""


class PortError(Error, KeyError, IndexError):
    """No input or output has that name or index."""

    __str__ = Error.__str__  # KeyError's would put the sentence in quotes


class LimitError(Error):
    """Something is past a stated limit."""


class CancelledError(Error):
    """The work was cancelled."""


class DeviceError(Error):
    """A GPU or its driver failed."""


class FoveaWarning(UserWarning):
    """The result may not be what was wanted."""


_ERRORS: dict[int, type[Error]] = {
    lib.FV_ERROR_ARGUMENT: ArgumentError,
    lib.FV_ERROR_MEMORY: OutOfMemoryError,
    lib.FV_ERROR_IO: FileError,
    lib.FV_ERROR_FORMAT: FormatError,
    lib.FV_ERROR_UNSUPPORTED: UnsupportedError,
    lib.FV_ERROR_SHAPE: ShapeError,
    lib.FV_ERROR_NOT_FOUND: NotFoundError,
    lib.FV_ERROR_LIMIT: LimitError,
    lib.FV_ERROR_CANCELLED: CancelledError,
    lib.FV_ERROR_DEVICE: DeviceError,
}
_logger = logging.getLogger("fovea")
_backlog = lib.host_backlog()


def error_for(status: int, message: str) -> Error:
    """The exception that stands for a status."""
    return _ERRORS.get(status, Error)(message)


def check(status: int) -> None:
    """Reports the notes of this thread's latest call, and raises if that call failed."""
    if status:
        # Read first, since a handler of the notes may call the library.
        message = ffi.string(lib.fv_last_error()).decode(errors="replace")
        _report_notes()
        raise error_for(status, message)
    if _backlog[0]:
        _report_notes()


def warn(message: str) -> None:
    """Issues a FoveaWarning, at the line that called into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("fovea."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FoveaWarning, stacklevel=level)


def _report_notes() -> None:
    level = ffi.new("fv_log_level *")
    notes = []
    # All are taken first: a warning may be set to raise, and the rest must not haunt a later call.
    while note := lib.host_next_note(level):
        notes.append((level[0], ffi.string(note).decode(errors="replace")))
    for kind, message in notes:
        if kind == lib.FV_LOG_NOTE:
            _logger.info("%s", message)
        else:
            warn(message)


lib.fv_log_set_callback(lib.host_log, ffi.NULL)
