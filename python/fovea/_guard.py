"""Keeps a handle to one thread at a time, frees it in order, and sees it through forks."""

import _thread
import os
import threading
import weakref
from collections.abc import Callable

from fovea._calls import Pointer, create, interruptible
from fovea._errors import ArgumentError, UnsupportedError
from fovea._native import ffi, lib

_guards: "weakref.WeakSet[Guard]" = weakref.WeakSet()
_left_to_parent: list[object] = []


class Guard:
    """A handle from `create`, which is used inside `with guard.lock`.

    `cancel` ends a call that waits. `needs` is what must outlive the handle.

    A forked child gives up a handle that another thread was using, since that call never ends
    there, and one that is not `inheritable`. It calls `remake` for another, if it can.
    """

    def __init__(
        self,
        name: str,
        handle: Pointer,
        *,
        cancel: Callable[[Pointer], None] | None = None,
        needs: object = None,
        inheritable: bool = True,
        remake: Callable[[], Pointer] | None = None,
    ) -> None:
        self.lock = threading.RLock()
        self._name = name
        self._handle = handle
        self._cancel = cancel
        self._needs = needs
        self._inheritable = inheritable
        self._remake = remake
        self._is_left_to_parent = False
        _guards.add(self)

    @property
    def handle(self) -> Pointer:
        if self._handle is not None:
            return self._handle
        if not self._is_left_to_parent:
            raise ArgumentError(f"{self._name} is closed")
        if self._remake is None:
            raise UnsupportedError(f"{self._name} was in use at a fork, and stays with the parent")
        self._handle, self._is_left_to_parent = self._remake(), False
        return self._handle

    def read(self, kind: str, function: Callable[..., int]) -> Pointer:
        """Calls a function that gives the next of many handles, or NULL at their end. Closing ends
        them too, and Ctrl-C raises its own exception."""

        def until_cancelled(handle: Pointer, given: Pointer) -> int:
            status = interruptible(self._cancel, handle, function, handle, given)
            return 0 if status == lib.FV_ERROR_CANCELLED else status

        with self.lock:
            is_closed = self._handle is None and not self._is_left_to_parent
            return ffi.NULL if is_closed else create(kind, until_cancelled, self.handle)

    def take(self) -> Pointer:
        """Gives the handle away, or None, once any call that is in progress has ended."""
        handle = self._handle
        if self._cancel and handle is not None:
            self._cancel(handle)
        with self.lock:
            handle, self._handle, self._is_left_to_parent = self._handle, None, False
        return handle

    def free(self) -> None:
        """Frees the handle now. Only one thread may call it."""
        if (handle := self.take()) is not None:
            ffi.release(handle)
        self._needs = None

    def _enter_child(self) -> None:
        was_idle = self.lock.acquire(blocking=False)
        self.lock = threading.RLock()
        if self._handle is None or (was_idle and self._inheritable):
            return
        # The library still knows of it, and a pool that it shares would go on with its work.
        if self._cancel:
            self._cancel(self._handle)
        ffi.gc(self._handle, None)
        _left_to_parent.append(self._needs)
        self._handle, self._is_left_to_parent = None, True


def _enter_child() -> None:
    for guard in list(_guards):
        guard._enter_child()


os.register_at_fork(after_in_child=_enter_child)


class Run:
    """Owns the guard of a handle for which the library's threads work ahead.

    Python frees a cycle in any order, and at exit it stops serving other threads. A finalizer
    keeps what the handle needs out of any cycle, and runs before that exit.
    """

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self._finalizer = weakref.finalize(self, _abandon, threading.get_ident(), guard)

    def close(self) -> None:
        """Waits for the pictures that are in work. Any thread may call it, at any time."""
        if self._finalizer.detach():
            self.guard.free()


def _abandon(starter: int, guard: Guard) -> None:
    # The collector may be running inside a callback of this very run, which freeing waits for.
    # Unlike `threading`, `_thread` takes no lock that the interrupted code could be holding.
    if threading.get_ident() in (starter, threading.main_thread().ident):
        guard.free()
    else:
        _thread.start_new_thread(guard.free, ())
