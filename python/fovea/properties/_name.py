"""The kind of name that a property has."""

from typing import Any, overload


class Name(str):
    """As in OpenVINO, it can also be called: for the name, or with a value for a pair."""

    __slots__ = ()

    @overload
    def __call__(self, /) -> str: ...
    @overload
    def __call__(self, value: Any, /) -> tuple[str, Any]: ...
    def __call__(self, *value: Any) -> str | tuple[str, Any]:
        return (str(self), value[0]) if value else str(self)
