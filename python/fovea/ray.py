"""Runs a predictor over a Ray Data set of pictures. It needs the extra `fovea-engine[ray]`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fovea._errors import ArgumentError, Error
from fovea._predictor import Predictor
from fovea._results import Results

try:
    import pyarrow
    import ray.data
    from ray.data.extensions import ArrowVariableShapedTensorArray
except ImportError as missing:
    raise ImportError("fovea.ray needs Ray Data: pip install 'fovea-engine[ray]'") from missing

__all__ = ["predict"]

_FLOATS = pyarrow.list_(pyarrow.float32())
_SIZE = {"width": pyarrow.int64(), "height": pyarrow.int64()}
_ROWS = {
    "classes": pyarrow.list_(pyarrow.int64()),
    "labels": pyarrow.list_(pyarrow.string()),
    "scores": _FLOATS,
}
_BOX3D = pyarrow.struct(
    {"center": _FLOATS}
    | dict.fromkeys(("height", "width", "length", "yaw"), pyarrow.float32())
    | {"corners": pyarrow.list_(_FLOATS)}
)
# Stated, since blocks of only errors or only empty scenes would else get other types than the rest.
_COLUMNS: dict[str, dict[str, Any]] = {
    "classify": _SIZE | _ROWS,
    "detect": _SIZE | _ROWS | {"boxes": pyarrow.list_(_FLOATS)},
    "segment": _SIZE | _ROWS,
    "depth": _SIZE,
    "embed": _SIZE | {"embedding": _FLOATS},
}
_MAPS = {"segment": "class_map", "depth": "depth"}


def predict(
    dataset: "ray.data.Dataset",
    predictor: Predictor,
    *,
    column: str = "bytes",
    keep_column: bool = False,
    bgr: bool = False,
    actors: int | tuple[int, int] | None = None,
    num_cpus: float = 1,
    rows_at_once: int = 64,
    **remote_arguments: Any,
) -> "ray.data.Dataset":
    """Adds each picture's results to its row, lazily, as Ray Data's own operations do.

    Each actor gets a copy of the predictor, model included, with a thread for each of its CPUs. A
    row whose picture is bad has the message in `error`, which is None in the others.

    Args:
        column: Holds files' bytes, arrays of pixels, or paths that every machine can read.
        keep_column: Bytes and pixels are dropped from the rows unless this is set. Paths stay.
        actors: Their number, or its least and greatest. By default Ray adds them as it needs.
        num_cpus: For each actor.
        rows_at_once: What an actor is handed at a time.
        remote_arguments: For Ray, such as `num_gpus=1` or `memory=2**30`.
    """
    if not num_cpus > 0:
        raise ArgumentError(f"num_cpus must be above 0, not {num_cpus}")
    least, most = actors if isinstance(actors, tuple) else (actors, actors)
    state = predictor.__getstate__()
    state["choices"] = state["choices"] | {"threads": max(math.floor(num_cpus), 1)}
    return dataset.map_batches(
        _Actor,
        fn_constructor_args=(state, column, keep_column, bgr),
        compute=ray.data.ActorPoolStrategy(min_size=least, max_size=most),
        batch_format="pyarrow",
        batch_size=rows_at_once,
        num_cpus=num_cpus,
        **remote_arguments,
    )


class _Actor:
    def __init__(self, state: dict[str, Any], column: str, keeps_column: bool, bgr: bool) -> None:
        self._predictor = Predictor.__new__(Predictor)
        self._predictor.__setstate__(state)
        self._column, self._keeps_column, self._bgr = column, keeps_column, bgr
        self._kinds = dict(_COLUMNS[self._predictor.task])
        self._map = _MAPS.get(self._predictor.task)
        # Only results tell whether a class map has 8 or 16 bits.
        if self._map:
            blank = self._predictor(np.zeros((32, 32), np.uint8))
            self._no_map = getattr(blank, self._map)[:0, :0]
        if self._predictor.recipe["head"] in ("centernet3d", "centertrack"):
            self._kinds["boxes3d"] = pyarrow.list_(_BOX3D)

    def __call__(self, table: "pyarrow.Table") -> "pyarrow.Table":
        if self._column not in table.column_names:
            raise ArgumentError(f"there is no column '{self._column}' among {table.column_names}")
        pictures = _pictures_in(table[self._column])
        added = self._columns(*self._answer(pictures))
        if not self._keeps_column and not _holds_paths(table[self._column]):
            table = table.drop_columns(self._column)
        for name, values in added.items():
            if name in table.column_names:
                raise ArgumentError(f"the data set has a column '{name}' already; rename it")
            table = table.append_column(name, values)
        return table

    def _answer(self, pictures: Sequence[Any]) -> tuple[list[Results | None], list[str | None]]:
        answers: list[Results | None] = [None] * len(pictures)
        errors = ["the row has no picture" if picture is None else None for picture in pictures]
        rows = [row for row, error in enumerate(errors) if error is None]

        def note(index: int, error: Error) -> None:
            # A picture's place in this batch means nothing outside it.
            errors[rows[index]] = str(error).removeprefix(f"picture {index}: ")

        present = [pictures[row] for row in rows]
        for results in self._predictor.stream(present, bgr=self._bgr, on_error=note):
            answers[rows[results.index]] = results
        return answers, errors

    def _columns(self, answers: list[Results | None], errors: list[str | None]) -> dict[str, Any]:
        columns = {
            name: pyarrow.array([_cell(results, name) for results in answers], kind)
            for name, kind in self._kinds.items()
        }
        if self._map:
            maps = [self._no_map if one is None else getattr(one, self._map) for one in answers]
            columns[self._map] = ArrowVariableShapedTensorArray.from_numpy(maps)
        return columns | {"error": pyarrow.array(errors, pyarrow.string())}


def _holds_paths(column: "pyarrow.ChunkedArray") -> bool:
    return column.type in (pyarrow.string(), pyarrow.large_string())


def _pictures_in(column: "pyarrow.ChunkedArray") -> list[Any]:
    if isinstance(column.type, pyarrow.FixedShapeTensorType):
        return [pixels for chunk in column.chunks for pixels in chunk.to_numpy_ndarray()]
    # Ray's own types of tensor give arrays here.
    return list(column.to_pylist())


def _cell(results: Results | None, name: str) -> Any:
    if results is None:
        return None
    value = results.embeddings[0] if name == "embedding" else getattr(results, name)
    if name == "boxes3d" and value is not None:
        return [{field: box[field].tolist() for field in value.dtype.names} for box in value]
    return value.tolist() if isinstance(value, np.ndarray) else value
