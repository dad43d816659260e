"""Requests: the inputs, outputs and working memory of one inference at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from fovea import _background
from fovea._bindings import InputSlot, OutputSlot, feed
from fovea._calls import Pointer, create, interruptible
from fovea._errors import CancelledError, Error, check
from fovea._members import member
from fovea._native import lib
from fovea._nodes import Output, Parameter
from fovea._ports import OutputDict, PortKey, find, listing, missing, position
from fovea._profiling import ProfilingInfo, profile
from fovea._tensor import Tensor

if TYPE_CHECKING:
    from fovea._compiled import CompiledModel


class Runner:
    """An fv_request and its ports. It guards nothing: its owner lets in one thread at a time."""

    def __init__(self, compiled: CompiledModel) -> None:
        self.handle: Pointer = create("fv_request", lib.fv_request_create, compiled._handle)
        self.input_ports, self.output_ports = compiled._inputs, compiled._outputs
        self.inputs = [InputSlot(self.handle, *pair) for pair in enumerate(self.input_ports)]
        self.outputs = [OutputSlot(self.handle, *pair) for pair in enumerate(self.output_ports)]
        self.seconds = 0.0

    def feed(self, inputs: Any, share: bool) -> None:
        feed(self.inputs, self.input_ports, inputs, share)

    def run(self) -> None:
        handle, start = self.handle, time.perf_counter()
        check(interruptible(lib.fv_request_cancel, handle, lib.fv_request_run, handle))
        self.seconds = time.perf_counter() - start

    def results(self, share: bool) -> OutputDict:
        results = OutputDict()
        for slot in self.outputs:
            array = slot.tensor._array()
            results[slot._port] = array.view() if share else array.copy()
        return results

    def slot(self, key: Output | str) -> InputSlot | OutputSlot:
        """Where an input and an output have one name, the name means the input."""
        if not isinstance(key, Output | str):
            raise TypeError(f"expected a name or a port, found {key!r}")
        if isinstance(key, str) or isinstance(key.node, Parameter):
            index = position(self.input_ports, key)
            if index is not None:
                return self.inputs[index]
        index = position(self.output_ports, key)
        if index is None:
            raise missing([*self.input_ports, *self.output_ports], "input or output", key)
        return self.outputs[index]

    def input(self, key: PortKey | None) -> InputSlot:
        return self.inputs[find(self.input_ports, "input", key)]

    def output(self, key: PortKey | None) -> OutputSlot:
        return self.outputs[find(self.output_ports, "output", key)]


class InferRequest:
    """One inference at a time, from `CompiledModel.create_infer_request`. Threads that run side
    by side each need their own. While it runs, it can only be waited for or cancelled."""

    def __init__(self, compiled: CompiledModel) -> None:
        self._compiled, self._runner = compiled, Runner(compiled)
        self._lock = threading.Lock()
        self._job: _background.Job | None = None
        self._is_running = self._is_cancelled = False
        self._callback: Callable[[Any], object] | None = None
        self._userdata: Any = None
        lib.fv_request_set_profiling(self._runner.handle, compiled._settings.profiles)

    def _alone(self) -> threading.Lock:
        """Brief uses take turns, but none waits behind a run."""
        if self._is_running:
            raise Error("the request is busy; wait for it, or give each thread its own")
        return self._lock

    def infer(
        self, inputs: Any = None, share_inputs: bool = False, share_outputs: bool = False
    ) -> OutputDict:
        """Runs the model, and gives arrays that are the caller's to keep.

        `inputs` is an array, a list of them, or a dict whose keys are names, indices or ports.
        Inputs that are left out stay as they were. An array is converted to its port's type and
        copied; with `share_inputs`, one of the right type is read in place, as a Tensor always is.
        With `share_outputs`, the results are views that the next run overwrites.
        """
        runner = self._runner
        with self._alone():
            try:
                self._is_running, self._job = True, None
                runner.feed(inputs, share_inputs)
                runner.run()
                return runner.results(share_outputs)
            finally:
                self._is_running = False

    def start_async(
        self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False
    ) -> None:
        """Begins the same on another thread. `userdata` replaces what the callback is given."""
        callback, given = self._callback, self._userdata if userdata is None else userdata

        def finish() -> None:
            try:
                if callback:
                    callback(given)
            except Exception as error:
                raise Error(f"the request's callback failed: {error!r}") from error

        self._start(inputs, share_inputs, given, finish)

    def _start(
        self, inputs: Any, share: bool, userdata: Any, finish: Callable[[], object]
    ) -> _background.Job:
        def work() -> None:
            with self._lock:
                try:
                    # The library forgets a cancellation that comes before its run has begun.
                    if not self._is_cancelled:
                        self._runner.run()
                    if self._is_cancelled:
                        raise CancelledError("the run was cancelled")
                finally:
                    self._is_running = False
            finish()

        with self._alone():
            self._runner.feed(inputs, share)
            self._is_cancelled, self._userdata = False, userdata
            job = _background.launch(work)
            self._job, self._is_running = job, True
        return job

    def set_callback(self, callback: Callable[[Any], object], userdata: Any = None) -> None:
        """Has each `start_async` that succeeds end with `callback(userdata)`, on its thread."""
        self._callback, self._userdata = callback, userdata

    def _wait(self, seconds: float | None) -> bool:
        try:
            return self._job is not None and _background.wait(self._job, seconds)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def wait(self) -> None:
        """Waits for the latest `start_async` and its callback, and raises what went wrong."""
        self._wait(None)

    def wait_for(self, timeout: float) -> bool:
        """The same for so many milliseconds at most. It tells whether that run has ended."""
        return self._wait(timeout / 1000)

    def cancel(self) -> None:
        """Ends the run in progress, if there is one, with CancelledError."""
        self._is_cancelled = True
        lib.fv_request_cancel(self._runner.handle)

    def get_tensor(self, name: Output | str) -> Tensor:
        with self._alone():
            return self._runner.slot(name).get()

    def get_input_tensor(self, index: int | None = None) -> Tensor:
        with self._alone():
            return self._runner.input(index).get()

    def get_output_tensor(self, index: int | None = None) -> Tensor:
        """It shows the results of every later run."""
        with self._alone():
            return self._runner.output(index).get()

    def set_tensor(self, name: Output | str, tensor: Tensor) -> None:
        """Has runs read or write the tensor's own memory."""
        with self._alone():
            self._runner.slot(name).set(tensor)

    @overload
    def set_input_tensor(self, tensor: Tensor) -> None: ...
    @overload
    def set_input_tensor(self, index: int, tensor: Tensor) -> None: ...
    def set_input_tensor(self, index: Any = None, tensor: Any = None) -> None:  # type: ignore[misc]
        index, tensor = _with_index(index, tensor)
        with self._alone():
            self._runner.input(index).set(tensor)

    @overload
    def set_output_tensor(self, tensor: Tensor) -> None: ...
    @overload
    def set_output_tensor(self, index: int, tensor: Tensor) -> None: ...
    def set_output_tensor(self, index: Any = None, tensor: Any = None) -> None:  # type: ignore[misc]
        index, tensor = _with_index(index, tensor)
        with self._alone():
            self._runner.output(index).set(tensor)

    def set_tensors(
        self, inputs: Mapping[Any, Tensor] | Output | str, tensors: Sequence[Tensor] | None = None
    ) -> None:
        """Binds a dict's tensors, where an index means an input; or one input to a batch."""
        runner = self._runner
        with self._alone():
            if not isinstance(inputs, Mapping):
                runner.input(inputs).set_batch(_as_batch(tensors))
                return
            for key, tensor in inputs.items():
                (runner.slot(key) if isinstance(key, Output | str) else runner.input(key)).set(
                    tensor
                )

    def set_input_tensors(
        self,
        inputs: Mapping[int, Tensor] | Sequence[Tensor] | int | None = None,
        tensors: Sequence[Tensor] | None = None,
    ) -> None:
        """Binds a dict's tensors. A list, after an index or alone, is one input's batch in separate
        buffers, which each run joins along the first axis."""
        index, given = _with_index(inputs, tensors)
        with self._alone():
            if not isinstance(given, Mapping):
                self._runner.input(index).set_batch(_as_batch(given))
                return
            for key, tensor in given.items():
                self._runner.input(key).set(tensor)

    def set_output_tensors(self, outputs: Mapping[int, Tensor]) -> None:
        for index, tensor in outputs.items():
            self.set_output_tensor(index, tensor)

    @property
    def input_tensors(self) -> list[Tensor]:
        with self._alone():
            return [slot.get() for slot in self._runner.inputs]

    @property
    def output_tensors(self) -> list[Tensor]:
        with self._alone():
            return [slot.get() for slot in self._runner.outputs]

    @property
    def model_inputs(self) -> list[Output]:
        return self._compiled.inputs

    @property
    def model_outputs(self) -> list[Output]:
        return self._compiled.outputs

    @property
    def results(self) -> OutputDict:
        """Copies of the latest run's outputs."""
        with self._alone():
            return self._runner.results(share=False)

    @property
    def latency(self) -> float:
        """Of the latest run, in milliseconds."""
        return self._runner.seconds * 1000

    @property
    def userdata(self) -> Any:
        return self._userdata

    def get_compiled_model(self) -> CompiledModel:
        return self._compiled

    def get_profiling_info(self) -> list[ProfilingInfo]:
        """The steps of the latest run. They are timed if the property PERF_COUNT is set."""
        with self._alone():
            return profile(self._runner.handle)

    def __repr__(self) -> str:
        return listing("InferRequest:", self.model_inputs, self.model_outputs)

    inputs, outputs = input_tensors, output_tensors
    profiling_info = member(get_profiling_info)


def _with_index(first: Any, second: Any) -> tuple[Any, Any]:
    """For the calls whose leading index may be left out."""
    return (None, first) if second is None else (first, second)


def _as_batch(tensors: object) -> Sequence[Tensor]:
    if not isinstance(tensors, Sequence):
        raise TypeError(f"expected a list of tensors, found {type(tensors).__name__}")
    return tensors
