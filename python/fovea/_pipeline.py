"""Pipelines from pictures to tensors, and their batches over many pictures."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from fovea._arrays import Array, type_of, view
from fovea._calls import Pointer, create, options
from fovea._errors import ArgumentError, error_for
from fovea._guard import Guard, Run
from fovea._native import ffi, lib
from fovea._options import choose, counted, switch
from fovea._pictures import as_picture, call_for, image_options
from fovea._sources import ErrorHandler, Sources, is_collection, look_up
from fovea._steps import Steps
from fovea._stored import unversioned, versioned
from fovea._video import Video
from fovea.transforms import Compose, Resize, ResizedCrop

_LAYOUTS = {"NCHW": lib.FV_PICTURE_NCHW, "NHWC": lib.FV_PICTURE_NHWC}
_DTYPES = "float32", "float16", "uint8"


class ImagePipeline:
    """Decodes and transforms pictures. Call it with one picture for a tensor, or with many for
    `Batches`. A tensor is an array of [batch, channels, height, width] in RGB, from 0 to 1.

    Any number of threads may call it at once.

    Args:
        transform: One of `fovea.transforms`, or a function.
        size: Brings each picture to this size first: by `ResizedCrop`, or by `Resize` where
            `keep_ratio` is false.
        batch_size: The pictures of a batch must come out at one size.
        num_workers: The threads that work ahead of the caller. By default they and the caller
            are one for each usable core.
        dtype: float32, float16, or uint8 for levels from 0 to 255.
        prefetch: The most pictures that are prepared ahead. By default two batches, or four
            pictures for each thread if that is more.
        fast: Decodes a large JPEG at a fraction of its size, which changes pixels.
        exif: Whether pictures are turned as their tags say.
        max_pixels: Larger files and frames are refused before memory is taken for them.
    """

    def __init__(
        self,
        transform: Callable[[Array], Any] | None = None,
        size: int | Sequence[int] | None = None,
        batch_size: int = 1,
        num_workers: int | None = None,
        keep_ratio: bool = True,
        *,
        dtype: DTypeLike = np.float32,
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        prefetch: int | None = None,
        fast: bool = False,
        exif: bool = True,
        max_pixels: int | None = None,
    ) -> None:
        fit = [] if size is None else [ResizedCrop(size) if keep_ratio else Resize(size)]
        self._choices: dict[str, Any] = {
            "transform": Compose([*fit, *([] if transform is None else [transform])]),
            "batch_size": counted("batch_size", batch_size),
            "num_workers": None if num_workers is None else counted("num_workers", num_workers, 0),
            "dtype": np.dtype(dtype).name,
            "layout": layout,
            "prefetch": None if prefetch is None else counted("prefetch", prefetch),
            "fast": bool(fast),
            "exif": switch("exif", exif),
            "max_pixels": max_pixels,
        }
        self._steps = self._build()

    def _build(self) -> Steps:
        choices = self._choices
        if choices["dtype"] not in _DTYPES:
            raise ArgumentError(
                f"dtype must be one of {', '.join(_DTYPES)}, not {choices['dtype']}"
            )
        image = image_options(choices["exif"], choices["max_pixels"])
        settings = options("fv_pipeline_options", fast=choices["fast"], image=image)
        settings.type = type_of(np.dtype(choices["dtype"]))
        settings.layout = choose("layout", choices["layout"], _LAYOUTS)
        steps = Steps(settings)
        choices["transform"]._add_to(steps)
        if choices["dtype"] == "uint8":
            if steps.is_normalized:
                raise ArgumentError("uint8 cannot hold what Normalize gives")
            steps.return_to_levels()
        return steps

    @overload
    def __call__(
        self,
        source: list[Any] | tuple[Any, ...] | Video,
        *,
        bgr: bool = False,
        on_error: ErrorHandler | None = None,
    ) -> "Batches": ...
    @overload
    def __call__(
        self, source: object, *, bgr: bool = False, on_error: ErrorHandler | None = None
    ) -> Array | Any: ...
    def __call__(
        self, source: Any, *, bgr: bool = False, on_error: ErrorHandler | None = None
    ) -> Any:
        """A batch of one for a picture, in any form that a `Predictor` takes. For a list, a folder,
        a pattern, a list file or a video, what `batches` gives."""
        source = look_up(source, bgr, self._choices["exif"], self._choices["max_pixels"])
        if is_collection(source):
            return self.batches(source, bgr=bgr, on_error=on_error)
        if on_error is not None:
            raise ArgumentError("on_error is for many pictures; one picture's error is raised")
        running = lib.fv_pipeline_run_file, lib.fv_pipeline_run_memory, lib.fv_pipeline_run
        function, arguments = call_for(as_picture(source, bgr), *running)
        return self._steps.run(function, *arguments)

    def batches(
        self, source: Any, *, bgr: bool = False, on_error: ErrorHandler | None = None
    ) -> "Batches":
        """Starts to load the pictures, also if there is just one.

        A bad picture raises its error, after the pictures before it have come as a short batch.
        With `on_error(index, error)` it is left out instead, and batches stay full. What a function
        among the transforms raises is always raised.
        """
        choices = self._choices
        source = look_up(source, bgr, choices["exif"], choices["max_pixels"])
        if not isinstance(source, Sources | Video):
            pictures, source = source if is_collection(source) else [source], Sources()
            for index, picture in enumerate(pictures):
                source.add(as_picture(picture, bgr, index), index)
        workers = choices["num_workers"]
        settings = options("fv_loader_options", batch_size=choices["batch_size"])
        settings.thread_count = 0 if workers is None else workers + 1
        settings.prefetch = choices["prefetch"] or 0
        # Steps of its own, so that the exceptions of pictures that it never gets to go with it.
        return Batches(source, self._build(), settings, on_error)

    def __repr__(self) -> str:
        transforms = ", ".join(map(repr, self._choices["transform"].transforms))
        return f"<ImagePipeline [{transforms}] in batches of {self._choices['batch_size']}>"

    def __getstate__(self) -> dict[str, Any]:
        return versioned(self._choices)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._choices = unversioned(state, self)
        self._steps = self._build()


class Batches:
    """An iterator over an `ImagePipeline`'s batches, in order, which threads prepare ahead.

    A batch is the caller's to keep, and `torch.from_dlpack` takes it without a copy. The last one
    is short. `len` is the number of batches if no picture is left out; a video has none.
    """

    def __init__(
        self,
        source: Sources | Video,
        steps: Steps,
        settings: Pointer,
        on_error: ErrorHandler | None,
    ) -> None:
        self._steps, self._on_error = steps, on_error
        self._sources = source if isinstance(source, Sources) else None
        self._indices: list[int] = []
        self._skipped: list[tuple[int, int, bytes]] = []
        skip = ffi.NULL if on_error is None else steps.skipping_into(self._skipped)
        settings.skip = skip
        if isinstance(source, Video):
            start, handle = lib.fv_loader_create_video, source._lend()
        else:
            start, handle = lib.fv_loader_create, source.handle
        loader = create("fv_loader", start, handle, steps.handle, settings)
        self._length = lib.fv_loader_batch_count(loader)
        needs, cancel = (source, handle, steps, skip), lib.fv_loader_cancel
        inheritable = isinstance(source, Sources)
        self._run = Run(
            Guard("the loader", loader, cancel=cancel, needs=needs, inheritable=inheritable)
        )

    @property
    def indices(self) -> list[int]:
        """Of the latest batch's pictures, their places among all, or their frames' numbers."""
        return self._indices

    @property
    def paths(self) -> list[str | None]:
        """Of the latest batch's pictures, their paths; None for those that had none."""
        pictures = [None if self._sources is None else self._sources[i] for i in self._indices]
        return [picture if isinstance(picture, str) else None for picture in pictures]

    def __len__(self) -> int:
        if self._sources is None:
            raise TypeError("the batches of a video cannot be counted ahead")
        return int(self._length)

    def __bool__(self) -> bool:
        return self._sources is None or self._length > 0

    def __iter__(self) -> "Batches":
        return self

    def __next__(self) -> Array:
        try:
            batch = self._take()
            if not batch:
                raise StopIteration
        except BaseException:
            self.close()
            raise
        places = range(lib.fv_batch_count(batch))
        self._indices = [lib.fv_batch_item(batch, place).index for place in places]
        return view(lib.fv_batch_tensor(batch))

    def _next(self, loader: Pointer, batch: Pointer) -> int:
        """The library skips only pictures. A video that breaks has ended, and is reported alike."""
        status: int = lib.fv_loader_next(loader, batch)
        is_damage = status in (lib.FV_ERROR_FORMAT, lib.FV_ERROR_IO)
        if not (is_damage and self._sources is None and self._on_error):
            return status
        index = self._indices[-1] + 1 if self._indices else 0
        self._skipped.append((index, status, ffi.string(lib.fv_last_error())))
        return 0

    def _take(self) -> Pointer:
        try:
            return self._run.guard.read("fv_batch", self._steps.raising(self._next))
        finally:
            while self._on_error and self._skipped:
                index, status, message = self._skipped.pop(0)
                self._on_error(index, error_for(status, message.decode(errors="replace")))

    def close(self) -> None:
        """Stops the threads, as the last batch, an error or dropping the iterator does too."""
        self._run.close()

    def __enter__(self) -> "Batches":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
