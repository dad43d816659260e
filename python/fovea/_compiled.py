"""Models that are compiled for a device."""

from collections.abc import Mapping
from typing import Any, NoReturn

from fovea._calls import Pointer
from fovea._errors import UnsupportedError
from fovea._nodes import Output
from fovea._ports import OutputDict, PortKey, find, listing
from fovea._request import InferRequest, Runner
from fovea._settings import Settings, look_up


class CompiledModel:
    """From `Core.compile_model`. It does not change, and any number of threads may use it."""

    def __init__(
        self,
        model: Pointer,
        name: str,
        inputs: list[Output],
        outputs: list[Output],
        device: str,
        properties: Mapping[str, Any],
    ) -> None:
        self._name, self._inputs, self._outputs, self._device = name, inputs, outputs, device
        self._settings = Settings.resolve(properties)
        self._handle = self._settings.compile(model, device)
        self._idle: list[Runner] = []

    def __call__(
        self, inputs: Any = None, share_inputs: bool = True, share_outputs: bool = False
    ) -> OutputDict:
        """As `InferRequest.infer`, on requests of its own, and with no copy of the inputs."""
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = Runner(self)
        try:
            runner.feed(inputs, share_inputs)
            runner.run()
            if share_outputs:
                return runner.results(share=True)
            results = OutputDict()
            for slot in runner.outputs:
                results[slot._port] = slot.take()
            return results
        finally:
            self._idle.append(runner)

    def create_infer_request(self) -> InferRequest:
        return InferRequest(self)

    def infer_new_request(self, inputs: Any = None) -> OutputDict:
        """Runs once, on a request that is made for it."""
        return InferRequest(self).infer(inputs, share_inputs=True, share_outputs=True)

    @property
    def inputs(self) -> list[Output]:
        return list(self._inputs)

    @property
    def outputs(self) -> list[Output]:
        return list(self._outputs)

    def input(self, index: PortKey | None = None, *, tensor_name: str | None = None) -> Output:
        """By index or name; without either, the only one."""
        return self._inputs[find(self._inputs, "input", tensor_name or index)]

    def output(self, index: PortKey | None = None, *, tensor_name: str | None = None) -> Output:
        return self._outputs[find(self._outputs, "output", tensor_name or index)]

    def get_property(self, property: str) -> Any:
        """A property as it is in force, so with counts in place of 0 and AUTO."""
        fixed = {
            "EXECUTION_DEVICES": [self._device],
            "NETWORK_NAME": self._name,
            "OPTIMAL_NUMBER_OF_INFER_REQUESTS": self._settings.properties["NUM_STREAMS"],
        }
        return look_up({}, self._settings.properties | fixed, property)

    def set_property(self, properties: object) -> NoReturn:
        raise UnsupportedError("a compiled model does not change; give compile_model the property")

    def release_memory(self) -> None:
        """Frees the requests that calls have left, and lets go of their latest inputs."""
        self._idle.clear()

    def __repr__(self) -> str:
        return listing("CompiledModel:", self._inputs, self._outputs)
