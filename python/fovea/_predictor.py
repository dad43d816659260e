"""Predictors: pictures in, answers out."""

import os
from collections.abc import Callable, Generator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from fovea import _devices, _recipe
from fovea._arrays import Array
from fovea._calls import PathLike, Pointer, c_string, create, interruptible, options, text
from fovea._errors import ArgumentError, warn
from fovea._guard import Guard
from fovea._model import Model
from fovea._native import lib
from fovea._options import choose, counted
from fovea._pictures import (
    Picture,
    as_picture,
    borrow_image,
    call_for,
    decode,
    image_options,
)
from fovea._read_model import read
from fovea._results import TASK_NAMES, TASKS, Results, column_for_c, results_from
from fovea._sources import ErrorHandler, Sources, is_collection, is_list, look_up
from fovea._stored import model_bytes, unversioned, versioned
from fovea._stream import Stream, origin_of
from fovea._video import Video

Task: TypeAlias = Literal["classify", "detect", "segment", "depth", "embed"]

_PRECISIONS = {"f32": lib.FV_PRECISION_F32, "f16": lib.FV_PRECISION_F16}


class Predictor:
    """A model with its recipe, compiled for a device. Call it with a picture, or with many.

    `model` is a file, a checkpoint folder, "hf:OWNER/NAME", a file's bytes or a `Model`. `recipe`
    is a preset or a JSON file, and any other keyword is one of a recipe's keys, such as
    `confidence=0.5`. What is left open is guessed, and said to the logger "fovea".

    Threads may share a predictor: their calls take turns. A pickle holds the model and the recipe,
    and needs none of their files.

    Args:
        task: What is wanted. Without it the model decides; "embed" takes a classifier too.
        device: "CPU", "GPU", "REFERENCE" or any other of `Core`'s, in any letter case.
        threads: One for each usable core by default.
        batch_size: The most pictures or boxes in one inference.
        max_results: For one picture. By default 5 classes, or 300 detections.
        weights: Those of a Darknet or OpenVINO model, if they are not beside it.
        fast: Decodes a large JPEG at a fraction of its size, which changes pixels.
        max_pixels: Larger files and frames are refused before memory is taken for them.
        precision: "f16" halves the weights' memory.
        favor_memory: Uses less memory for weights, and runs slower.
        cache: A folder that keeps packed weights, to load faster next time.
    """

    def __init__(
        self,
        model: PathLike | bytes | Model,
        *,
        recipe: PathLike | None = None,
        task: Task | None = None,
        device: str = "CPU",
        threads: int | None = None,
        batch_size: int = 1,
        max_results: int | None = None,
        weights: PathLike | bytes | None = None,
        fast: bool = False,
        max_pixels: int | None = None,
        precision: Literal["f32", "f16"] = "f32",
        favor_memory: bool = False,
        cache: PathLike | None = None,
        **keys: Any,
    ) -> None:
        choices = {
            "task": task,
            "device": _devices.canonical(device),
            "threads": threads,
            "batch_size": batch_size,
            "max_results": max_results,
            "fast": bool(fast),
            "max_pixels": max_pixels,
            "precision": precision,
            "favor_memory": bool(favor_memory),
            "cache": None if cache is None else os.fsdecode(cache),
        }
        settings = list(_recipe.settings_of(keys))
        given = _recipe.build(recipe, settings)
        if isinstance(model, Model) and weights is not None:
            raise ArgumentError("weights are for a model that is still to be read")
        handle = (model if isinstance(model, Model) else read(model, weights))._native()
        self._compile(text(lib.fv_model_name(handle)), handle, given, choices)
        in_force = lib.fv_predictor_recipe(self._guard.handle)
        self._preset, self._settings = _recipe.detach(recipe, settings, in_force)

    def _compile(self, name: str, model: Pointer, recipe: Pointer, choices: dict[str, Any]) -> None:
        make = partial(_create_predictor, model, recipe, choices)
        handle = make()
        self._guard = Guard("the predictor", handle, remake=make)
        self._name, self._model, self._choices = name, model, choices
        self._task = TASK_NAMES[lib.fv_predictor_task(handle)]
        self._looks_back = bool(lib.fv_predictor_looks_back(handle))
        in_force = lib.fv_predictor_recipe(handle)
        self._recipe = _recipe.values_of(in_force)
        self._labels = tuple(_recipe.listed(lib.fv_recipe_label, in_force))
        self._exif = self._recipe.get("exif") != "ignore"

    @property
    def task(self) -> str:
        return self._task

    @property
    def recipe(self) -> Mapping[str, str]:
        """The keys in force, guesses included, spelt as on the command line."""
        return MappingProxyType(self._recipe)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each class, if the model or the recipe has any."""
        return self._labels

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, source: list[Any] | tuple[Any, ...], *, bgr: bool = False
    ) -> list[Results]: ...
    @overload
    def __call__(self, source: Video) -> Generator[Results, None, None]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, source: object, *, bgr: bool = False, boxes: Any = None) -> Results: ...
    def __call__(self, source: Any, *, bgr: bool = False, boxes: Any = None) -> Any:
        """One picture's results; a list of them for a list; and else what `stream` gives.

        A picture is a path, a file's bytes, an open file, a Pillow image, or a uint8 array of
        [height, width] or [height, width, channels] with any strides. An array is in RGB, or with
        `bgr` in OpenCV's order. An embedder takes `boxes`, [count, 4], and gives a row for each.
        """
        if not isinstance(source, np.ndarray):
            source = self._look_up(source, bgr)
        if not is_collection(source):
            picture = as_picture(source, bgr)
            origin = origin_of(picture, self._exif)
            if boxes is None:
                return self._run(picture, origin)
            return self._run_boxes(picture, origin, boxes)
        if boxes is not None:
            raise ArgumentError("boxes are for one picture, not for many")
        results = self.stream(source, bgr=bgr)
        return list(results) if is_list(source) and not isinstance(source, Sources) else results

    def stream(
        self,
        source: Any,
        *,
        bgr: bool = False,
        on_error: ErrorHandler | None = None,
        keep_pictures: bool = True,
    ) -> Generator[Results, None, None]:
        """Gives each picture's results in order, while the predictor's threads work ahead.

        `source` is a folder, a pattern, a list file, a video's path, a `Video`, one picture or a
        list of them. Any other iterable is asked for one picture at a time, with nothing ahead.

        A bad picture raises its error, unless `on_error(index, error)` is there to be told. Results
        hold on to frames and to pictures in memory, for `plot`, unless `keep_pictures` is false.
        """
        return self._stream(keep_pictures, on_error).over(self._look_up(source, bgr), bgr)

    def _stream(self, keeps_pictures: bool, on_error: ErrorHandler | None) -> Stream:
        return Stream(self._run, self._start, self._task, self._exif, keeps_pictures, on_error)

    def _look_up(self, source: Any, bgr: bool) -> Any:
        return look_up(source, bgr, self._exif, self._choices["max_pixels"])

    def _start(self, function: Callable[..., int], *arguments: object) -> tuple[Pointer, Pointer]:
        with self._guard.lock:
            handle = self._guard.handle
            return create("fv_predictions", function, handle, *arguments), handle

    def _answer(self, function: Callable[..., int], *arguments: object) -> Pointer:
        with self._guard.lock:
            handle = self._guard.handle
            watched = lib.fv_predictor_cancel, handle
            return create("fv_results", interruptible, *watched, function, handle, *arguments)

    def _run(self, picture: Picture, origin: dict[str, Any]) -> Results:
        function, arguments = call_for(
            picture, lib.fv_predictor_run_file, lib.fv_predictor_run_memory, lib.fv_predictor_run
        )
        found = self._answer(function, *arguments)
        return results_from(found, self._task, **origin)

    def _decode(self, picture: Picture) -> Array:
        return decode(picture, image_options(self._exif, self._choices["max_pixels"]))

    def _run_boxes(self, picture: Picture, origin: dict[str, Any], boxes: Any) -> Results:
        parts = column_for_c("boxes", boxes)
        image = borrow_image(self._decode(picture))
        found = self._answer(lib.fv_predictor_run_boxes, image, parts, len(parts))
        return results_from(found, self._task, **origin)

    def __repr__(self) -> str:
        keys = "".join(f", {key} {self._recipe[key]}" for key in ("head", "size"))
        return f"<Predictor {self._name}: {self._task} on {self._choices['device']}{keys}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {
            "name": self._name,
            "model": model_bytes(self._model),
            "preset": self._preset,
            "settings": [tuple(setting) for setting in self._settings],
            "choices": self._choices,
            "recipe": self._recipe,
        }
        return versioned(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state, self)
        self._preset = state["preset"]
        self._settings = [_recipe.Setting(*setting) for setting in state["settings"]]
        given = _recipe.build(self._preset, self._settings)
        self._compile(state["name"], read(state["model"], None)._native(), given, state["choices"])
        for key, value in state["recipe"].items():
            if self._recipe.get(key, value) != value:
                warn(
                    f"{self._name} was pickled with {key} {value}, and now has {self._recipe[key]}"
                )


def _create_predictor(model: Pointer, recipe: Pointer, choices: dict[str, Any]) -> Pointer:
    threads, cache, task, most = (choices[k] for k in ("threads", "cache", "task", "max_results"))
    strings = {"device": c_string(_devices.native_name(choices["device"]))}
    if cache is not None:
        strings["cache"] = c_string(cache)
    engine = options(
        "fv_engine_options",
        thread_count=0 if threads is None else counted("threads", threads),
        precision=choose("precision", choices["precision"], _PRECISIONS),
        favor_memory=choices["favor_memory"],
        **strings,
    )
    image = image_options(True, choices["max_pixels"])
    settings = options(
        "fv_predictor_options",
        recipe=recipe,
        engine=engine,
        image=image,
        task=lib.FV_TASK_ANY if task is None else choose("task", task, TASKS),
        max_batch=counted("batch_size", choices["batch_size"]),
        max_results=0 if most is None else counted("max_results", most),
        fast=choices["fast"],
    )
    return create("fv_predictor", lib.fv_predictor_create, model, settings)
