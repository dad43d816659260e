"""Layouts: names for a tensor's axes."""

from __future__ import annotations

import re

from fovea._errors import ArgumentError

_LETTERS = {"BATCH": "N", "CHANNELS": "C", "DEPTH": "D", "HEIGHT": "H", "WIDTH": "W"}
_ANY = "..."


def _name(word: str) -> str:
    word = word.strip().upper()
    return _LETTERS.get(word, word)


class Layout:
    """From "NCHW", "N...C" or "[batch,?,time]". "?" is an axis without a name, and "..." any
    number of those."""

    __slots__ = ("_axes",)
    _axes: tuple[str, ...]

    def __init__(self, layout_str: Layout | str = _ANY) -> None:
        text = str(layout_str).strip()
        if not isinstance(layout_str, Layout | str):
            raise TypeError(f"a layout is made from text, not from {layout_str!r}")
        is_list = text.startswith("[") and text.endswith("]")
        words = text[1:-1].split(",") if is_list else re.findall(r"\.\.\.|.", text)
        self._axes = tuple(map(_name, words)) or (_ANY,)
        for axis in self._axes:
            if not re.fullmatch(r"\w+|\?|\.\.\.", axis, re.ASCII):
                raise ArgumentError(f"the layout '{text}' has '{axis}', which is not a name")
            if axis != "?" and self._axes.count(axis) > 1:
                raise ArgumentError(f"the layout '{text}' has '{axis}' more than once")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout | str):
            return NotImplemented
        return self._axes == Layout(other)._axes

    def __repr__(self) -> str:
        return f"<Layout: {self}>"

    def to_string(self) -> str:
        return f"[{','.join(self._axes)}]"

    @property
    def empty(self) -> bool:
        return self._axes == (_ANY,)

    def has_name(self, dimension_name: str) -> bool:
        return _name(dimension_name) in set(self._axes) - {"?", _ANY}

    def get_index_by_name(self, dimension_name: str) -> int:
        """Negative, from the end, for an axis after "..."."""
        if not self.has_name(dimension_name):
            raise ArgumentError(f"the layout {self} has no axis '{dimension_name}'")
        index = self._axes.index(_name(dimension_name))
        return index - len(self._axes) if _ANY in self._axes[:index] else index

    __str__ = to_string
