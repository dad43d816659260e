"""The ways in which the package calls C: for a new handle, with options, and open to Ctrl-C."""

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in enums, which take 2 µs
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

from fovea._errors import ArgumentError, check
from fovea._native import ffi, lib

Pointer: TypeAlias = Any
"""A value of cffi's, whose C type only the C compiler knows."""

PathLike: TypeAlias = str | os.PathLike[str]


def text(string: Pointer) -> str:
    """A C string's text. Bytes that are not UTF-8 survive the way back through `c_string`."""
    return os.fsdecode(ffi.string(string))


def c_string(string: PathLike) -> Pointer:
    """A name or a path for C, which lasts as long as the result is kept."""
    encoded = os.fsencode(string)
    if b"\0" in encoded:
        raise ArgumentError(f"{string!r} holds a null character")
    return ffi.new("char[]", encoded)


def options(kind: str, **fields: object) -> Pointer:
    """An options struct with its defaults, then `fields`. The caller keeps what those point to."""
    struct = ffi.new(f"{kind} *")
    getattr(lib, f"{kind}_init")(struct, ffi.sizeof(kind))
    for name, value in fields.items():
        setattr(struct, name, value)
    return struct


def create(kind: str, function: Callable[..., int], *arguments: object) -> Pointer:
    """Calls a function whose last parameter gives a handle, such as an "fv_model", and has Python
    free that handle. Where the function gives NULL, the result is false."""
    given = ffi.new(f"{kind} **")
    try:
        status = function(*arguments, given)
    finally:
        handle = ffi.gc(given[0], getattr(lib, f"{kind}_free")) if given[0] else ffi.NULL
    check(status)
    return handle


@functools.cache
def _address_of(cancel: Callable[..., None] | None) -> Pointer:
    return ffi.cast("host_cancel *", cancel or 0)


def interruptible(
    cancel: Callable[..., None] | None,
    handle: Pointer,
    function: Callable[..., int],
    *arguments: object,
) -> int:
    """Calls `function` so that Ctrl-C ends it with KeyboardInterrupt, through `cancel(handle)`.

    A call that takes a progress callback is given `lib.host_keep_going`, and None for `cancel`.
    A program's own handler of SIGINT may not want the work lost, so it runs after the call.
    """
    if (
        threading.get_ident() != threading.main_thread().ident
        or _signal.getsignal(_signal.SIGINT) is not _signal.default_int_handler
    ):
        return function(*arguments)
    try:
        lib.host_watch_interrupt(_address_of(cancel), handle or ffi.NULL)
        status = function(*arguments)
    finally:
        lib.host_unwatch_interrupt()
    return status
