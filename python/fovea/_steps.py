"""Builds an fv_pipeline from transforms, and carries Python's functions and their exceptions
through it."""

import itertools
from collections.abc import Callable
from threading import get_ident, main_thread
from typing import Any

import numpy as np

from fovea._arrays import Array, as_array, view
from fovea._calls import Pointer, create, text
from fovea._errors import ShapeError, check
from fovea._native import ffi, lib

_LEVELS = 255
# A callback does not know which picture it has, so its status says which exception is that one's.
_FIRST_STATUS = 1000


class Steps:
    """An fv_pipeline, and what the picture is like at its end.

    Transforms speak of values from 0 to 1. The library keeps to levels from 0 to 255, which are
    much faster, until a step needs floats.
    """

    def __init__(self, settings: Pointer) -> None:
        self.handle = create("fv_pipeline", lib.fv_pipeline_create, settings)
        self.format = lib.FV_PIXEL_RGB
        self.has_floats = False
        self.is_normalized = False
        self._callbacks: list[Pointer] = []
        self._failures = _Failures()

    @property
    def channels(self) -> int:
        return 1 if self.format == lib.FV_PIXEL_GRAY else 3

    def add(self, name: str, *arguments: object) -> None:
        check(getattr(lib, f"fv_pipeline_{name}")(self.handle, *arguments))

    def set_format(self, pixel_format: int) -> None:
        self.add("color", pixel_format)
        self.format = pixel_format

    def in_units(self, value: float) -> float:
        """A value in the units that the picture has here."""
        return value if self.has_floats else value * _LEVELS

    def normalize(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        self.add("normalize", 1 if self.has_floats else 1 / _LEVELS, mean, deviation, len(mean))
        self.has_floats = True

    def return_to_levels(self) -> None:
        if self.has_floats:
            self.add("normalize", _LEVELS, [0], [1], 1)

    def call(self, function: Callable[[Array], Any]) -> None:
        """Adds a function of float32 [1, channels, height, width]."""
        if not self.has_floats:
            self.normalize((0,), (1,))
        self.call_on_rows(lambda rows: _call_on_planes(function, rows))

    def call_on_rows(self, function: Callable[[Array], Array]) -> None:
        """Adds a function of [height, width, channels], in whichever units the picture has."""

        def transform(_: Pointer, given: Pointer, result: Pointer) -> int:
            rows = function(view(given))
            # A copy, since the function may hand out one buffer again and again.
            shape = rows.shape, rows.ndim
            made = create("fv_tensor", lib.fv_tensor_create, lib.fv_tensor_type(given), *shape)
            np.copyto(view(made), rows)
            result[0] = lib.fv_tensor_retain(made)
            return 0

        callback = ffi.callback("fv_transform_callback", transform, onerror=self._failures.keep)
        self.add("transform", callback, ffi.NULL)
        self._callbacks.append(callback)

    def run(self, function: Callable[..., int], *picture: object) -> Array:
        """Calls one of the fv_pipeline_run functions."""
        running = self.raising(lambda made: function(self.handle, *picture, made, ffi.NULL))
        return view(create("fv_tensor", running))

    def raising(self, function: Callable[..., int]) -> Callable[..., int]:
        """A C function that runs the steps, made to raise what a Python function among them did."""

        def call(*arguments: object) -> int:
            status = function(*arguments)
            self._failures.raise_own(status)
            return status

        return call

    def skipping_into(self, skipped: list[tuple[int, int, bytes]]) -> Pointer:
        """An fv_skip_callback that notes each bad picture, but stops at a function's exception."""

        def skip(_: Pointer, index: int, status: int, message: Pointer) -> bool:
            if status < _FIRST_STATUS:
                skipped.append((index, status, ffi.string(message)))
            return status < _FIRST_STATUS

        return ffi.callback("fv_skip_callback", skip, False, self._failures.keep_interrupt)


class _Failures:
    """The exceptions of callbacks, until the run gets to their pictures.

    They come through cffi's `onerror`, which also sees a Ctrl-C that no `try` could.
    """

    def __init__(self) -> None:
        self._by_status: dict[int, BaseException] = {}
        self._statuses = itertools.count(_FIRST_STATUS)
        self._interrupts: dict[int, BaseException] = {}  # by thread

    def keep(self, kind: object, error: BaseException, traceback: Any) -> int:
        status = next(self._statuses)
        if isinstance(error, KeyboardInterrupt) and get_ident() == main_thread().ident:
            self.keep_interrupt(kind, error, traceback)
        elif isinstance(error, StopIteration):
            # It would pass for the end of the batches.
            self._by_status[status] = RuntimeError("a transform raised StopIteration")
            self._by_status[status].__cause__ = error
        else:
            self._by_status[status] = error.with_traceback(traceback)
        return status

    def keep_interrupt(self, _: object, error: BaseException, traceback: Any) -> None:
        """For one that cannot wait: Ctrl-C cancels the run, which never gets to that picture."""
        self._interrupts[get_ident()] = error.with_traceback(traceback)

    def raise_own(self, status: int) -> None:
        error = self._interrupts.pop(get_ident(), None) or self._by_status.pop(status, None)
        if error is None:
            return
        if status >= _FIRST_STATUS and hasattr(error, "add_note"):
            error.add_note(text(lib.fv_last_error()))  # which names the picture
        raise error


def _call_on_planes(function: Callable[[Array], Any], rows: Array) -> Array:
    given = np.ascontiguousarray(rows.transpose(2, 0, 1))[None]
    result = function(given)
    planes = np.empty(0) if result is None else as_array(result)
    if planes.shape[:-2] not in (given.shape[:2], given.shape[1:2]) or not planes.size:
        found = None if result is None else list(planes.shape)
        raise ShapeError(
            f"{getattr(function, '__name__', function)} was given {list(given.shape)} and "
            f"returned {found}; a transform may change only the height and the width"
        )
    return planes.reshape(planes.shape[-3:]).transpose(1, 2, 0)
