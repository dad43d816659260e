"""Trackers: each frame's detections in, objects with steady ids out."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fovea._arrays import Array, view
from fovea._calls import PathLike, Pointer, c_string, create, interruptible, options, text
from fovea._errors import ArgumentError, ShapeError, check
from fovea._guard import Guard
from fovea._native import ffi, lib
from fovea._pictures import AnyPicture, Picture, as_picture, borrow_image, decode
from fovea._predictor import Predictor
from fovea._recipe import listed
from fovea._results import Answer, Results, box_columns, column_for_c, columns_for_c, results_from
from fovea._sources import ErrorHandler, Sources
from fovea._stored import unversioned, versioned

_ORIGIN = "source", "index", "seconds", "width", "height", "timing", "_picture", "_exif"


class Tracks(Results):
    """The tracks that one frame shows, oldest first, with the attributes of a detector's results.

    A box is the filter's, and may reach past the picture.
    """

    ids: Array
    """int64 [count], from 1, and never given twice"""
    velocities: Array
    """float32 [count, 2], of each box's middle, in pixels a frame"""
    ages: Array
    """int64 [count], the frames since each was first seen"""
    matches: Array
    """int64 [count], each one's row among the frame's detections, or -1 if it is only predicted"""
    detections: Results | None
    """The frame's detections, unless they came as arrays."""

    _ROWS: ClassVar[tuple[str, ...]] = (*Results._ROWS, "ids", "velocities", "ages", "matches")

    def _caption(self, answer: Answer) -> str:
        return f"#{answer.id} {answer.label}"

    def _add_to(self, overlay: Pointer) -> None:
        boxes = column_for_c("boxes", self.boxes, len(self))
        solids = None if self.boxes3d is None else column_for_c("boxes3d", self.boxes3d, len(self))
        for row, track in enumerate(self):
            solid = ffi.NULL if solids is None else solids + row
            is_named = track.label != str(track.class_index)
            label = c_string(track.label) if is_named else ffi.NULL
            check(lib.fv_overlay_add_track(overlay, track.id, boxes + row, solid, label))


class Tracker:
    """Follows objects from frame to frame. It pickles with all of its state.

    `kind` is "auto", "deepsort", "bytetrack" or "centertrack", and any other keyword is one of its
    parameters, such as `max_age=60`. `reid` is an embedder, which tells objects apart by their
    looks.
    """

    def __init__(
        self, kind: str = "auto", *, reid: Predictor | None = None, **parameters: float
    ) -> None:
        self._adopt(create("fv_tracker", lib.fv_tracker_create, c_string(kind)), reid)
        self.set(**parameters)

    @classmethod
    def load(cls, path: PathLike, *, reid: Predictor | None = None) -> "Tracker":
        """A tracker that goes on exactly as the one that `save`, or `fovea track`, wrote."""
        tracker = cls.__new__(cls)
        tracker._adopt(create("fv_tracker", lib.fv_tracker_read, c_string(path)), reid)
        return tracker

    def _adopt(self, handle: Pointer, reid: Predictor | None) -> None:
        self._guard = Guard("the tracker", handle)
        self._kind = text(lib.fv_tracker_get_state(handle).kind)
        self._keys = listed(lib.fv_tracker_key, handle)
        self._reid = reid
        if reid is not None and (not isinstance(reid, Predictor) or reid.task != "embed"):
            raise ArgumentError(f'reid must be a Predictor with task="embed", not {reid!r}')
        if reid is not None:
            self._require_looks("reid")

    def _require_looks(self, option: str) -> None:
        if "budget" not in self._keys:
            raise ArgumentError(f"the tracker {self._kind} has no use for {option}")

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def frame_count(self) -> int:
        """The frames that it has been given."""
        with self._guard.lock:
            return int(lib.fv_tracker_get_state(self._guard.handle).frame_count)

    @property
    def parameters(self) -> dict[str, float]:
        """All that this kind has, with their values now."""
        value, values = ffi.new("double *"), {}
        with self._guard.lock:
            for key in self._keys:
                check(lib.fv_tracker_get(self._guard.handle, key.encode(), value))
                values[key.replace("-", "_")] = value[0]
        return values

    def set(self, **parameters: float) -> None:
        """Changes parameters, before or between frames."""
        with self._guard.lock:
            for key, value in parameters.items():
                name = c_string(key.replace("_", "-"))
                check(lib.fv_tracker_set(self._guard.handle, name, value))

    def update(
        self,
        detections: Any = (),
        *,
        scores: Any = None,
        classes: Any = None,
        labels: Sequence[str] | Array | None = None,
        features: Any = None,
        picture: AnyPicture = None,
        bgr: bool = False,
    ) -> Tracks:
        """Moves on by one frame. Call it for every frame, also where nothing was found.

        `detections` is a detector's results, or boxes as [count, 4] of x0, y0, x1, y1, which may
        come with `scores`, `classes` and `labels`. Looks are given as `features`, [count, length],
        or `reid` takes them from the results' picture or from `picture`.
        """
        columns = {"boxes": detections, "scores": scores, "classes": classes, "labels": labels}
        found = detections if isinstance(detections, Results) else None
        if found is not None:
            if found.task != "detect":
                raise ArgumentError(f"a tracker needs a detector's results, not {found.task}'s")
            if not (scores is None and classes is None and labels is None):
                raise ArgumentError("results have their own scores, classes and labels")
            columns = vars(found)
        if bgr and picture is None:
            raise ArgumentError("bgr=True is for an array that is given as the picture")
        pixels = None if picture is None else decode(as_picture(picture, bgr))
        count = len(column_for_c("boxes", columns["boxes"]))
        fields, _kept = columns_for_c(count, columns)
        if features is not None:
            fields |= self._features_for_c(features, count)
        if self._reid is not None and count:
            seen = found.picture if pixels is None and found is not None else pixels
            fields["picture"] = ffi.NULL if seen is None else borrow_image(seen)
        with self._guard.lock, _turn_of(self._reid) as reid:
            sightings = options("fv_sightings", embedder=reid, **fields)
            stepping = lib.fv_tracker_update, self._guard.handle, sightings
            check(interruptible(lib.fv_predictor_cancel if reid else None, reid, *stepping))
            return self._tracks(found, pixels)

    def _features_for_c(self, features: Any, count: int) -> dict[str, Any]:
        self._require_looks("features")
        rows = np.require(features, np.float32, ("C", "A"))
        if not count and not rows.size:
            return {}
        if rows.ndim != 2 or len(rows) != count:
            raise ShapeError(f"features must be [{count}, length], not {list(rows.shape)}")
        return {"features": ffi.from_buffer("float[]", rows), "feature_length": rows.shape[1]}

    def _tracks(self, found: Results | None, pixels: Array | None) -> Tracks:
        handle = self._guard.handle
        rows = [lib.fv_tracker_track(handle, i) for i in range(lib.fv_tracker_count(handle))]
        origin: dict[str, Any] = dict.fromkeys(_ORIGIN) | {"width": 0, "height": 0, "timing": {}}
        origin["index"] = lib.fv_tracker_get_state(handle).frame_count - 1
        if found is not None:
            origin = {name: getattr(found, name) for name in _ORIGIN}
        if pixels is not None:
            origin |= {"_picture": pixels, "height": pixels.shape[0], "width": pixels.shape[1]}
        matches = [-1 if row.sighting == lib.FV_NO_SIGHTING else row.sighting for row in rows]
        tracks = Tracks.__new__(Tracks)
        tracks.__dict__ = {
            "task": "track",
            **origin,
            "ids": np.array([row.id for row in rows], np.int64),
            **box_columns(rows),
            "displacements": None,
            "velocities": np.array([list(row.velocity) for row in rows], np.float32).reshape(-1, 2),
            "ages": np.array([row.age for row in rows], np.int64),
            "matches": np.array(matches, np.int64),
            "detections": found,
        }
        return tracks

    def follow(
        self,
        detector: Predictor,
        source: Any,
        *,
        bgr: bool = False,
        on_error: ErrorHandler | None = None,
    ) -> Generator[Tracks, None, None]:
        """Detects and tracks through whatever `Predictor.stream` takes, and gives each frame's
        tracks. A folder or a pattern is sorted by number, so 9.jpg comes before 10.jpg.

        Give the detector `confidence=0.1`: weak detections keep tracks alive.
        """
        if detector.task != "detect":
            raise ArgumentError(f"a tracker needs a detector, not {detector!r}")
        frames = detector._look_up(source, bgr)
        # A list file is in the order that its writer chose.
        if isinstance(frames, Sources) and not Path(source).is_file():
            lib.fv_sources_sort_by_number(frames.handle)
        stream = detector._stream(True, on_error)
        if detector._looks_back:
            return stream.one_by_one(frames, bgr, partial(self._run, detector))
        stream.decodes_files = self._reid is not None
        return (self.update(found) for found in stream.over(frames, bgr))

    def _run(self, detector: Predictor, picture: Picture, origin: dict[str, Any]) -> Tracks:
        """For a network that needs each frame's tracks first, so that nothing can run ahead."""
        image = borrow_image(detector._decode(picture))
        with self._guard.lock, _turn_of(detector) as network, _turn_of(self._reid) as reid:
            stepping = lib.fv_tracker_run, self._guard.handle, network, reid, image
            found = create("fv_results", interruptible, lib.fv_predictor_cancel, network, *stepping)
            return self._tracks(results_from(found, "detect", **origin), None)

    def save(self, path: PathLike) -> None:
        """Writes the kind, the parameters and all state as JSON, whole or not at all."""
        with self._guard.lock:
            check(lib.fv_tracker_write(self._guard.handle, c_string(path)))

    def __getstate__(self) -> dict[str, Any]:
        with self._guard.lock:
            encoded = create("fv_tensor", lib.fv_tracker_encode, self._guard.handle)
        return versioned({"state": view(encoded).tobytes(), "reid": self._reid})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state, self)
        saved = state["state"], len(state["state"])
        self._adopt(create("fv_tracker", lib.fv_tracker_read_memory, *saved), state["reid"])

    def __repr__(self) -> str:
        return f"<Tracker {self._kind}{' with reid' * bool(self._reid)}: {self.frame_count} frames>"


@contextmanager
def _turn_of(predictor: Predictor | None) -> Iterator[Pointer]:
    """Its fv_predictor, which no other thread uses meanwhile; NULL for none."""
    if predictor is None:
        yield ffi.NULL
    else:
        with predictor._guard.lock:
            yield predictor._guard.handle
