"""Checks of the options that C could not refuse by their names in Python."""

from collections.abc import Mapping

import numpy as np

from fovea._errors import ArgumentError


def switch(name: str, value: object) -> bool:
    """An option that is on or off, where a word such as "ignore" must not pass for on."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def counted(name: str, number: object, least: int = 1) -> int:
    """An option that counts something, which C would take for a huge one if it were negative."""
    if not isinstance(number, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {type(number).__name__}")
    if number < least:
        raise ArgumentError(f"{name} must be at least {least}, not {number}")
    return int(number)


def choose(name: str, word: str, codes: Mapping[str, int]) -> int:
    """The code of an option's word."""
    if word not in codes:
        raise ArgumentError(f"{name} must be one of {', '.join(codes)}, not {word!r}")
    return codes[word]
