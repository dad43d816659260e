"""A queue of requests that run side by side."""

import collections
import threading
from collections.abc import Callable, Iterator
from typing import Any

from fovea._background import Job
from fovea._compiled import CompiledModel
from fovea._errors import ArgumentError
from fovea._request import InferRequest


class AsyncInferQueue:
    """Hands each input to an idle request, of `jobs` or as many as suit the compiled model.

    What a run or a callback raises is raised once, by the next call that waits or asks.
    """

    def __init__(self, model: CompiledModel, jobs: int = 0) -> None:
        if jobs < 0:
            raise ArgumentError(f"a queue cannot have {jobs} jobs")
        count = jobs or model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._requests = [model.create_infer_request() for _ in range(count)]
        self._idle = collections.deque(range(count))
        self._failures: collections.deque[BaseException] = collections.deque()
        self._changed = threading.Condition()
        self._callback: Callable[[InferRequest, Any], object] | None = None

    def set_callback(self, callback: Callable[[InferRequest, Any], object]) -> None:
        """Has each run that succeeds end with `callback(request, userdata)`, on its thread. The
        request is given no other input until that returns."""
        self._callback = callback

    def _await_idle(self, count: int) -> None:
        """The caller holds the condition."""
        try:
            self._changed.wait_for(lambda: len(self._idle) >= count)
        except KeyboardInterrupt:
            for request in self._requests:
                request.cancel()
            raise
        if self._failures:
            raise self._failures.popleft()

    def _give_back(self, index: int, job: Job | None) -> None:
        with self._changed:
            if job and (failure := job.exception()):
                self._failures.append(failure)
            self._idle.append(index)
            self._changed.notify_all()

    def start_async(
        self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False
    ) -> None:
        """Waits for an idle request, and starts it as `InferRequest.start_async` does."""
        with self._changed:
            self._await_idle(1)
            index = self._idle.popleft()
        request, callback = self._requests[index], self._callback
        try:
            job = request._start(
                inputs, share_inputs, userdata, lambda: callback and callback(request, userdata)
            )
        except BaseException:
            self._give_back(index, None)
            raise
        job.add_done_callback(lambda ended: self._give_back(index, ended))

    def get_idle_request_id(self) -> int:
        """Waits for an idle request, and gives the index of the one that will be started next."""
        with self._changed:
            self._await_idle(1)
            return self._idle[0]

    def is_ready(self) -> bool:
        """Whether `start_async` would not have to wait."""
        with self._changed:
            self._await_idle(0)
            return bool(self._idle)

    def wait_all(self) -> None:
        with self._changed:
            self._await_idle(len(self._requests))

    @property
    def userdata(self) -> list[Any]:
        """What each request was last started with."""
        return [request.userdata for request in self._requests]

    def __len__(self) -> int:
        return len(self._requests)

    def __getitem__(self, index: int) -> InferRequest:
        return self._requests[index]

    def __iter__(self) -> Iterator[InferRequest]:
        return iter(self._requests)

    def __repr__(self) -> str:
        return f"<AsyncInferQueue: {len(self)} jobs>"
