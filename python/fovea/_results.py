"""One picture's answers, as NumPy arrays that owe nothing to the predictor."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

import numpy as np

from fovea._arrays import Array, borrow, view
from fovea._calls import PathLike, Pointer, c_string, create, options, text
from fovea._drawing import Overlay
from fovea._errors import ArgumentError, Error, ShapeError, check
from fovea._native import ffi, lib
from fovea._pictures import AnyPicture, Picture, decode, encode_png, image_options, write_image
from fovea._recipe import c_strings
from fovea._stored import unversioned, versioned

TASKS: dict[str, int] = {
    name: getattr(lib, f"FV_TASK_{name.upper()}")
    for name in ("classify", "detect", "segment", "depth", "embed")
}
TASK_NAMES = {code: name for name, code in TASKS.items()}
_DEPTH_KINDS = {
    getattr(lib, f"FV_DEPTH_{name.upper()}"): name for name in ("inverse", "relative", "meters")
}

# As fv_box3d.
_BOX3D = np.dtype(
    [("center", "f4", 3)]
    + [(name, "f4") for name in ("height", "width", "length", "yaw")]
    + [("corners", "f4", (8, 2))]
)
_ANSWERS_IN_REPR = 5

_Self = TypeVar("_Self", bound="Results")


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One row of results: a class, a detection or a track."""

    class_index: int
    label: str
    score: float
    box: tuple[float, float, float, float] | None = None
    id: int | None = None


class Results:
    """What a predictor found in one picture. Rows are best first, and coordinates are in the
    upright picture's own pixels. Each task has only its own attributes.

    Iterating gives each row as an `Answer`. A slice, a mask or a list of indices selects rows.
    """

    task: str
    source: str | None
    """The picture's path or the video's name."""
    index: int
    """The picture's place among many, or the frame's number."""
    seconds: float | None
    """The frame's time."""
    width: int
    height: int
    timing: dict[str, float]
    """The seconds "before", in and "after" the "network"."""

    classes: Array
    """int64 [count]. For a class map, those that it shows."""
    labels: Array
    """str [count]"""
    scores: Array
    """float32 [count]. For a class map, the classes' shares of it."""
    boxes: Array
    """float32 [count, 4]: x0, y0, x1, y1"""
    boxes3d: Array | None
    """Records [count] of center, height, width, length, yaw and corners, from a 3D detector."""
    displacements: Array | None
    """float32 [count, 2], to each box's middle in the previous frame, from CenterTrack."""
    class_map: Array
    """uint8 [height, width], or uint16 for more than 256 classes"""
    depth: Array
    """float32 [height, width]"""
    depth_kind: str
    """ "inverse" (larger is nearer), "relative" (larger is farther) or "meters" """
    embeddings: Array
    """float32 [count, length], with a row for the picture or for each given box"""

    _picture: Picture | None
    _exif: bool
    _ROWS: ClassVar[tuple[str, ...]] = (
        *("classes", "labels", "scores", "boxes", "boxes3d", "displacements"),
        "embeddings",
    )

    def __init__(self) -> None:
        raise TypeError("results come from a Predictor or a Tracker")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            known = vars(self)
            offered = ", ".join(key for key in known if not key.startswith("_"))
            raise AttributeError(f"results of {known.get('task')} have no {name}, but {offered}")

    def __len__(self) -> int:
        return len(self.embeddings if self.task == "embed" else vars(self).get("classes", ()))

    def __bool__(self) -> bool:
        """Whether anything was found. A depth map has no rows, and always counts."""
        return self.task == "depth" or len(self) > 0

    def __iter__(self) -> Iterator[Answer]:
        self._require_classes()
        return map(self._answer, range(len(self.classes)))

    def _require_classes(self) -> None:
        if self.task in ("embed", "depth"):
            array = "embeddings" if self.task == "embed" else "depth"
            raise TypeError(f"results of {self.task} are not a list of answers; use .{array}")

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> Answer: ...
    @overload
    def __getitem__(self: _Self, rows: slice | list[int] | Array) -> _Self: ...
    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self._answer(int(rows))
        if self.task in ("segment", "depth"):
            raise TypeError(f"results of {self.task} are a map, and have no rows to select")
        part = copy.copy(self)
        for name in self._ROWS:
            if (column := vars(self).get(name)) is not None:
                setattr(part, name, column[rows])
        return part

    def _answer(self, row: int) -> Answer:
        self._require_classes()
        known = vars(self)
        return Answer(
            class_index=int(self.classes[row]),
            label=self.labels[row],
            score=float(self.scores[row]),
            box=tuple(self.boxes[row].tolist()) if "boxes" in known else None,
            id=int(known["ids"][row]) if "ids" in known else None,
        )

    @property
    def picture(self) -> Array | None:
        """The pixels that the results are for, if they were kept. A file is read again."""
        if self._picture is None:
            return None
        settings = image_options(self._exif, None)
        settings.max_pixels = max(settings.max_pixels, self.width * self.height)
        pixels = decode(self._picture, settings)
        if pixels.shape[:2] != (self.height, self.width):
            raise ShapeError(f"{self.source} is no longer of {self.width}x{self.height} pixels")
        return pixels

    def plot(
        self,
        picture: AnyPicture = None,
        *,
        bgr: bool = False,
        scale: float = 1,
        opacity: float = 0.5,
    ) -> Array:
        """A copy of their picture, or of `picture`, with the results drawn on it: see `Overlay`."""
        return Overlay(scale=scale, opacity=opacity).draw(self, picture=picture, bgr=bgr)

    def save(self, path: PathLike, *, quality: int | None = None) -> None:
        """Writes what `plot` draws as a JPEG or a PNG."""
        write_image(path, self.plot(), quality=quality)

    def save_class_map(self, path: PathLike) -> None:
        """Writes a PNG whose pixels are the classes: indices into a palette, or 16-bit grey."""
        colors = map(lib.fv_color_from_index, range(256 if self.class_map.itemsize == 1 else 0))
        palette = bytes(level for color in colors for level in (color.red, color.green, color.blue))
        arguments = borrow(self.class_map), c_string(path), palette or ffi.NULL, len(palette) // 3
        check(lib.fv_image_write_map(*arguments))

    def _repr_png_(self) -> bytes | None:
        try:
            return None if self.task == "embed" else encode_png(self.plot())
        except Error:
            # Without the picture or without cairo, a notebook shows the text.
            return None

    def __repr__(self) -> str:
        place = [self.source] if self.source else []
        place += [f"frame {self.index}"] * (self.seconds is not None)
        place += [f"{self.width}x{self.height}"] * bool(self.width)
        return f"<{type(self).__name__} {' '.join([self.task, *place])}: {self._summary()}>"

    def _summary(self) -> str:
        if self.task == "embed":
            return f"{len(self)} of length {self.embeddings.shape[1]}"
        if self.task == "depth":
            return f"{self.depth_kind}, from {self.depth.min():.3g} to {self.depth.max():.3g}"
        shown = [self._caption(self[row]) for row in range(min(len(self), _ANSWERS_IN_REPR))]
        more = [f"and {len(self) - len(shown)} more"] * (len(self) > len(shown))
        return ", ".join(shown + more) or "nothing"

    def _caption(self, answer: Answer) -> str:
        score = f"{answer.score:.0%}" if self.task == "segment" else f"{answer.score:.2f}"
        return f"{answer.label} {score}"

    def __getstate__(self) -> dict[str, Any]:
        return versioned(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unversioned(state, self))

    def _add_to(self, overlay: Pointer) -> None:
        """Adds them to an fv_overlay."""
        if self.task == "embed":
            raise ArgumentError("embeddings cannot be drawn")
        known = vars(self)
        fields, _kept = columns_for_c(len(self), known)
        if (cells := known.get("class_map", known.get("depth"))) is not None:
            fields["map"] = borrow(cells)
        if self.task == "depth":
            fields["depth_kind"] = getattr(lib, f"FV_DEPTH_{self.depth_kind.upper()}")
        answers = options("fv_answers", task=TASKS[self.task], **fields)
        results = create("fv_results", lib.fv_results_from_answers, answers)
        check(lib.fv_overlay_add_results(overlay, results))


# A column's type in C and in NumPy, and the shape of one row.
_COLUMNS: dict[str, tuple[str, Any, tuple[int, ...]]] = {
    "classes": ("size_t[]", np.int64, ()),
    "scores": ("float[]", np.float32, ()),
    "boxes": ("fv_box[]", np.float32, (4,)),
    "boxes3d": ("fv_box3d[]", _BOX3D, ()),
    "displacements": ("float[]", np.float32, (2,)),
}


def column_for_c(name: str, values: Any, count: int | None = None) -> Pointer:
    """A C array that keeps its memory alive. Its shape is checked, since C would trust it."""
    c_type, dtype, row = _COLUMNS[name]
    array = np.require(values, dtype, ("C", "A"))
    rows = (len(array) if array.ndim else 1) if count is None else count
    if array.shape != (rows, *row) and (rows or array.size):
        wanted = ", ".join(map(str, ["count" if count is None else count, *row]))
        raise ShapeError(f"{name} must be [{wanted}], not {list(array.shape)}")
    if name == "classes" and ((array < 0).any() or (array != np.asarray(values)).any()):
        raise ArgumentError("classes must be whole numbers from 0")
    return ffi.from_buffer(c_type, array.reshape(-1).view(np.uint8))


def columns_for_c(count: int, columns: dict[str, Any]) -> tuple[dict[str, Any], object]:
    """The fields that fv_answers and fv_sightings share, and what must be kept along with them."""
    given = [name for name in _COLUMNS if columns.get(name) is not None]
    fields = {name: column_for_c(name, columns[name], count) for name in given} | {"count": count}
    labels = columns.get("labels")
    if labels is None:
        return fields, None
    if isinstance(labels, str) or len(labels) != count:
        raise ShapeError(f"labels must be a list of {count}, with one for each row")
    fields["labels"], kept = c_strings(labels)
    return fields, kept


def _stacked(pointers: list[Pointer], dtype: Any, row: tuple[int, ...] = ()) -> Array:
    """A copy of what each pointer points to."""
    size = np.dtype((dtype, row)).itemsize
    memory = bytearray().join([ffi.buffer(pointer, size) for pointer in pointers])
    return np.ndarray((len(pointers), *row), dtype, memory)


def class_columns(rows: list[Pointer]) -> dict[str, Any]:
    """From fv_class, fv_detection or fv_track, of which the last may lack a label."""
    labels = [text(row.label) if row.label else str(row.index) for row in rows]
    return {
        "classes": np.array([row.index for row in rows], np.int64),
        "labels": np.array(labels, object),
        "scores": np.array([row.score for row in rows], np.float32),
    }


def box_columns(rows: list[Pointer]) -> dict[str, Any]:
    """From fv_detection or fv_track. Where only some have a 3D box, the others get NaN."""
    solids = None
    if any(row.box3d for row in rows):
        unknown = ffi.from_buffer(np.full(_BOX3D.itemsize // 4, np.nan, np.float32))
        solids = _stacked([row.box3d or unknown for row in rows], _BOX3D)
    boxes = _stacked([ffi.addressof(row.box) for row in rows], np.float32, (4,))
    return class_columns(rows) | {"boxes": boxes, "boxes3d": solids}


def _task_fields(handle: Pointer, task: str) -> dict[str, Any]:
    places = range(lib.fv_results_count(handle))
    if task == "detect":
        rows = [lib.fv_results_detection(handle, place) for place in places]
        moves = [row.displacement for row in rows if row.displacement]
        displacements = _stacked(moves, np.float32, (2,)) if moves else None
        return box_columns(rows) | {"displacements": displacements}
    if task == "embed":
        return {"embeddings": view(lib.fv_results_tensor(handle))}
    if task == "depth":
        kind = _DEPTH_KINDS[lib.fv_results_depth_kind(handle)]
        return {"depth": view(lib.fv_results_tensor(handle)), "depth_kind": kind}
    fields = class_columns([lib.fv_results_class(handle, place) for place in places])
    if task == "segment":
        fields["class_map"] = view(lib.fv_results_tensor(handle))
    return fields


def results_from(handle: Pointer, task: str, **origin: Any) -> Results:
    """Copies an fv_results, but for its tensor. `origin` overrides what is known of the picture."""
    item, timing = lib.fv_results_item(handle), lib.fv_results_timing(handle)
    results = Results.__new__(Results)
    results.__dict__ = {
        "task": task,
        "source": None,
        "index": item.index,
        "seconds": None,
        "width": item.placement.picture_width,
        "height": item.placement.picture_height,
        **_task_fields(handle, task),
        "timing": {
            "before": timing.before_seconds,
            "network": timing.network_seconds,
            "after": timing.after_seconds,
        },
        **origin,
    }
    return results
