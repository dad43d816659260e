"""The properties that Fovea implements, and the engine that they come to."""

import dataclasses
import operator
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from fovea._calls import Pointer, c_string, create, options
from fovea._devices import native_name
from fovea._element_types import BY_NAME, Type
from fovea._errors import ArgumentError, UnsupportedError
from fovea._native import lib
from fovea.properties import hint, streams

Choice = TypeVar("Choice")


def _one_of(choices: Mapping[str, Choice]) -> Callable[[Any], Choice]:
    def read(value: Any) -> Choice:
        word = value.type_name if isinstance(value, Type) else str(getattr(value, "name", value))
        for name, choice in choices.items():
            if name.lower() == word.lower():
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return read


def _count(value: Any) -> int:
    if not str(value).isdecimal():
        raise ValueError("a count")
    return int(value) if isinstance(value, str) else operator.index(value)


def _streams(value: Any) -> int:
    return streams.Num.AUTO if str(value) in ("AUTO", "-1") else _count(value)


def _folder(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return os.fsdecode(value)


_NO = {"NO": False, "False": False}
# Each one's default, and what reads a value.
_PROPERTIES: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "CACHE_DIR": ("", _folder),
    "ENABLE_CPU_PINNING": (False, _one_of(_NO)),
    # Fovea never trades accuracy unasked, which suits both.
    "EXECUTION_MODE_HINT": (
        hint.ExecutionMode.PERFORMANCE,
        _one_of(hint.ExecutionMode.__members__),
    ),
    "INFERENCE_NUM_THREADS": (0, _count),
    "INFERENCE_PRECISION_HINT": (
        Type.f32,
        _one_of({name: BY_NAME[name] for name in ("f32", "f16")}),
    ),
    "NUM_STREAMS": (0, _streams),
    "PERF_COUNT": (False, _one_of({"YES": True, "True": True} | _NO)),
    "PERFORMANCE_HINT": (hint.PerformanceMode.LATENCY, _one_of(hint.PerformanceMode.__members__)),
    "PERFORMANCE_HINT_NUM_REQUESTS": (0, _count),
}
DEFAULTS = {name: default for name, (default, _) in _PROPERTIES.items()}


def read_properties(given: Mapping[str, Any] | tuple[str, Any]) -> dict[str, Any]:
    """Checks each name and value, and brings the values into one form."""
    properties = {}
    for name, value in dict([given] if isinstance(given, tuple) else given).items():
        if name not in _PROPERTIES:
            raise UnsupportedError(
                f"the property {name!r} cannot be set; those that can are {', '.join(_PROPERTIES)}"
            )
        try:
            properties[str(name)] = _PROPERTIES[name][1](value)
        except ValueError as expected:
            raise ArgumentError(f"{name} takes {expected}, not {value!r}") from None
    return properties


def look_up(settable: Mapping[str, Any], fixed: Mapping[str, Any], name: str) -> Any:
    supported = dict.fromkeys(["SUPPORTED_PROPERTIES", *fixed], "RO") | dict.fromkeys(
        settable, "RW"
    )
    values = {**settable, **fixed, "SUPPORTED_PROPERTIES": supported}
    if name not in values:
        raise UnsupportedError(f"there is no property {name!r}; there are {', '.join(values)}")
    return values[name]


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the properties of one compiled model come to."""

    properties: dict[str, Any]

    @staticmethod
    def resolve(given: Mapping[str, Any]) -> "Settings":
        chosen = DEFAULTS | dict(given)
        threads = chosen["INFERENCE_NUM_THREADS"] or _usable_cores()
        count = chosen["NUM_STREAMS"]
        wants_throughput = chosen["PERFORMANCE_HINT"] is not hint.PerformanceMode.LATENCY
        if count == streams.Num.AUTO or (count == 0 and wants_throughput):
            count = min(threads, chosen["PERFORMANCE_HINT_NUM_REQUESTS"] or threads)
        return Settings(chosen | {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": count or 1})

    @property
    def profiles(self) -> bool:
        return bool(self.properties["PERF_COUNT"])

    def compile(self, model: Pointer, device: str) -> Pointer:
        given = self.properties
        words = c_string(native_name(device)), c_string(given["CACHE_DIR"])
        is_half = given["INFERENCE_PRECISION_HINT"] is Type.f16
        chosen = options(
            "fv_engine_options",
            device=words[0],
            cache=words[1],
            # Each stream brings its own thread, and one at a time has the pool's help.
            thread_count=max(given["INFERENCE_NUM_THREADS"] - given["NUM_STREAMS"], 0) + 1,
            precision=lib.FV_PRECISION_F16 if is_half else lib.FV_PRECISION_F32,
        )
        return create("fv_engine", lib.fv_engine_create, model, chosen)


def _usable_cores() -> int:
    return int(lib.fv_threads_count(create("fv_threads", lib.fv_threads_create, 0)))
