"""OpenVINO offers most things twice, as `get_shape()` and as `shape`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


def member(get: Callable[[Any], Value], put: Callable[[Any, Any], None] | None = None) -> Value:
    """A property over those methods, which type checkers take for an attribute of its type."""
    return cast(Value, property(get, put))
