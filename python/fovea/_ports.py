"""Finds a model's inputs and outputs by name, index or port."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from fovea._arrays import Array
from fovea._errors import PortError
from fovea._nodes import Output

PortKey: TypeAlias = Output | str | SupportsIndex


def position(ports: Sequence[Output], key: object) -> int | None:
    """A model and what is compiled from it have ports of their own, which match by their names."""
    if isinstance(key, str):
        for index, port in enumerate(ports):
            if key in port._names or key in port.names:
                return index
        return None
    if isinstance(key, Output):
        if key in ports:
            return ports.index(key)
        alike = [i for i, port in enumerate(ports) if key.names & port.names]
        return next(
            (i for i in alike if ports[i].node.name == key.node.name), min(alike, default=None)
        )
    if not hasattr(key, "__index__"):
        raise TypeError(f"a port is chosen by name, index or port, not by {key!r}")
    return operator.index(key) if 0 <= operator.index(key) < len(ports) else None


def missing(ports: Sequence[Output], kind: str, key: object) -> PortError:
    names = ", ".join(repr(min(port.names, default="")) for port in ports) or "none"
    if key is None:
        return PortError(f"the model has {len(ports)} {kind}s, so one must be chosen: {names}")
    return PortError(f"the model has no {kind} {key!r}; it has {names}")


def find(ports: Sequence[Output], kind: str, key: PortKey | None) -> int:
    """The index of an "input" or an "output". None stands for the only one."""
    found = (0 if len(ports) == 1 else None) if key is None else position(ports, key)
    if found is None:
        raise missing(ports, kind, key)
    return found


def listing(title: str, inputs: Sequence[Output], outputs: Sequence[Output]) -> str:
    lines = [f"<{title}", "inputs[", *map(repr, inputs), "]", "outputs[", *map(repr, outputs), "]>"]
    return "\n".join(lines)


class OutputDict(dict[Any, Array]):
    """An inference's arrays. The keys are the output ports; a name or an index finds one too."""

    __slots__ = ()

    def _find(self, key: object) -> int | None:
        if isinstance(key, int):
            return key % len(self) if -len(self) <= key < len(self) else None
        return position(list(self), key)

    def __missing__(self, key: object) -> Array:
        index = self._find(key)
        if index is None:
            raise missing(list(self), "output", key)
        return list(self.values())[index]

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def get(self, key: object, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def names(self) -> tuple[set[str], ...]:
        return tuple(port.names for port in self)

    def to_dict(self) -> dict[Output, Array]:
        return dict(self)

    def to_tuple(self) -> tuple[Array, ...]:
        return tuple(self.values())
