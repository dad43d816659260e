"""Recipes from Python's values, in a form that needs none of the files that they came from."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fovea._calls import PathLike, Pointer, c_string, create, text
from fovea._errors import ArgumentError, check
from fovea._native import ffi, lib


class Setting(NamedTuple):
    key: str
    value: str | list[str]  # a list only of labels
    origin: str | None


def listed(function: Callable[..., Pointer], *arguments: object) -> list[str]:
    """The strings that a C function gives by index, up to its NULL."""
    return [text(name) for name in takewhile(bool, (function(*arguments, i) for i in count()))]


def c_strings(strings: Iterable[str | None]) -> tuple[Pointer, object]:
    """An array of C strings, and what must be kept while it is used."""
    kept = [ffi.NULL if string is None else c_string(string) for string in strings]
    return ffi.new("char *[]", kept), kept


_KEYS = listed(lib.fv_recipe_key)
_PRESETS = listed(lib.fv_recipe_preset)


def _spell(value: Any) -> str:
    """A value as on the command line."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return json.dumps(value)
    if isinstance(value, Iterable):
        return ",".join(map(_spell, value))
    return str(value)


def _labels_of(names: Iterable[Any]) -> list[str]:
    """From a sequence, or a mapping such as Ultralytics' `names` or Hugging Face's `id2label`."""
    if not isinstance(names, Mapping):
        return [str(name) for name in names]
    by_index = {str(index): str(name) for index, name in names.items()}
    try:
        return [by_index[str(index)] for index in range(len(names))]
    except KeyError as missing:
        raise ArgumentError(f"the labels have none for class {missing.args[0]}") from None


def settings_of(keywords: Mapping[str, Any]) -> Iterator[Setting]:
    """In the library's order of keys, in which each comes after those that it depends on."""
    by_key = {keyword.replace("_", "-"): value for keyword, value in keywords.items()}
    for keyword in keywords:
        if keyword.replace("_", "-") not in _KEYS:
            keys = ", ".join(_KEYS).replace("-", "_")
            raise TypeError(f"'{keyword}' is no option, and no key of a recipe: {keys}")
    for key in _KEYS:
        value = by_key.get(key)
        if key == "labels" and isinstance(value, Iterable) and not isinstance(value, str):
            yield Setting(key, _labels_of(value), None)
        elif key == "exif" and isinstance(value, bool):
            yield Setting(key, "apply" if value else "ignore", None)
        elif value is not None:
            yield Setting(key, _spell(value), None)


def build(source: PathLike | None, settings: Iterable[Setting]) -> Pointer:
    """An fv_recipe from a preset or a file, and then single keys."""
    recipe = create("fv_recipe", lib.fv_recipe_create)
    if source is not None:
        check(lib.fv_recipe_load(recipe, c_string(source)))
    for key, value, origin in settings:
        place = ffi.NULL if origin is None else c_string(origin)
        if isinstance(value, list):
            labels, _kept = c_strings(value)
            check(lib.fv_recipe_set_labels(recipe, labels, len(value), place))
        else:
            check(lib.fv_recipe_set(recipe, c_string(key), c_string(value), place))
    return recipe


def values_of(recipe: Pointer) -> dict[str, str]:
    """The keys that are set, apart from the labels."""
    values = {key: lib.fv_recipe_value(recipe, key.encode()) for key in _KEYS if key != "labels"}
    return {key: text(value) for key, value in values.items() if value}


def detach(
    source: PathLike | None, settings: list[Setting], in_force: Pointer
) -> tuple[str | None, list[Setting]]:
    """Arguments for `build` that mean the same where the recipe's files are missing."""
    preset = None if source is None else os.fsdecode(source)
    if preset is not None and preset.lower() not in _PRESETS:
        # The library has accepted the file, but spells its numbers with only a float's digits.
        members = {
            key.lower(): value for key, value in json.loads(Path(preset).read_bytes()).items()
        }
        in_file = [Setting(key, _spell(members[key]), preset) for key in _KEYS if key in members]
        preset, settings = None, in_file + settings
    contents: dict[str, str | list[str]] = {
        "labels": listed(lib.fv_recipe_label, in_force),
        "camera": values_of(in_force).get("camera", ""),
    }
    return preset, [Setting(key, contents.get(key, value), at) for key, value, at in settings]
