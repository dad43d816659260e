"""The way in: reads models, and compiles them for a device."""

from collections.abc import Mapping
from typing import Any, TypeAlias, overload

from fovea import _devices
from fovea._compiled import CompiledModel
from fovea._errors import ArgumentError
from fovea._members import member
from fovea._model import Model
from fovea._read_model import Source, read
from fovea._settings import DEFAULTS, look_up, read_properties

Properties: TypeAlias = Mapping[str, Any] | tuple[str, Any]


def _existing(name: str | None) -> str | None:
    if name is None:
        return None
    device = _devices.canonical(name)
    _devices.native_name(device)
    return device


class Core:
    """Holds the properties that the models which it compiles start from."""

    def __init__(self) -> None:
        self._properties: dict[str | None, dict[str, Any]] = {None: {}}  # None is every device

    def read_model(self, model: Source, weights: Source | None = None) -> Model:
        """Reads any format that Fovea knows, from a path, "hf:OWNER/NAME" or a file's bytes.
        `weights` is for IR and Darknet, whose weights are by default found beside the model."""
        return read(model, weights)

    def compile_model(
        self,
        model: Model | Source,
        device_name: str | None = None,
        config: Properties | None = None,
        *,
        weights: Source | None = None,
    ) -> CompiledModel:
        """For "CPU", which is also what "AUTO" and None mean, "GPU" or "REFERENCE"."""
        device = _devices.canonical(device_name)
        properties = self._in_force(device) | read_properties(config or {})
        if not isinstance(model, Model):
            model = read(model, weights)
        elif weights is not None:
            raise ArgumentError("`weights` is for a model that is still to be read")
        return model._compile(device, properties)

    def _in_force(self, device: str | None) -> dict[str, Any]:
        return self._properties[None] | self._properties.get(device, {})

    @overload
    def set_property(self, properties: Properties) -> None: ...
    @overload
    def set_property(self, device_name: str, properties: Properties) -> None: ...
    def set_property(self, device_name: Any = None, properties: Any = None) -> None:  # type: ignore[misc]
        """For the models that are compiled later, for one device or for any."""
        if properties is None:
            device_name, properties = None, device_name
        device = _existing(device_name)
        checked = read_properties(properties)
        for name in self._properties if device is None else [device]:
            self._properties.setdefault(name, {}).update(checked)

    @overload
    def get_property(self, property: str) -> Any: ...
    @overload
    def get_property(self, device_name: str, property: str) -> Any: ...
    def get_property(self, device_name: Any = None, property: Any = None) -> Any:  # type: ignore[misc]
        if property is None:
            device_name, property = None, device_name
        device = _existing(device_name)
        fixed = {"FULL_DEVICE_NAME": _devices.description(device)} if device else {}
        return look_up(DEFAULTS | self._in_force(device), fixed, property)

    def get_available_devices(self) -> list[str]:
        """Several GPUs are "GPU.0", "GPU.1" and so on, the best first."""
        return _devices.available()

    available_devices = member(get_available_devices)


def compile_model(
    model: Model | Source, device_name: str | None = "AUTO", config: Properties | None = None
) -> CompiledModel:
    """As `Core().compile_model`."""
    return Core().compile_model(model, device_name, config)
