"""Draws results on their pictures, and writes those as a video."""

import os
import weakref
from typing import TYPE_CHECKING

from fovea._arrays import Array
from fovea._calls import PathLike, Pointer, c_string, create, options
from fovea._errors import ArgumentError, Error, check
from fovea._guard import Guard
from fovea._native import ffi, lib
from fovea._options import counted
from fovea._pictures import AnyPicture, as_picture, borrow_image, decode, keeping, pixels_of

if TYPE_CHECKING:
    from fovea._results import Results

_USUAL_FRAME_RATE = 30


class Overlay:
    """Draws results. Keep one for a whole video: it gives tracks their trails, and holds the
    colours of depth steady.

    `scale` is that of lines and text, and `opacity` that of a class map.
    """

    def __init__(self, *, scale: float = 1, opacity: float = 0.5) -> None:
        settings = options("fv_overlay_options", scale=scale, opacity=opacity)
        self._guard = Guard("the overlay", create("fv_overlay", lib.fv_overlay_create, settings))

    def draw(self, *results: "Results", picture: AnyPicture = None, bgr: bool = False) -> Array:
        """A copy of the picture with all the results on it, the first on top.

        The picture is that of the first results, unless one is given. The copy is uint8 [height,
        width, 3] in RGB. With `bgr` it is in BGR, and so is a given array.
        """
        if picture is not None:
            pixels: Array | None = decode(as_picture(picture, bgr))
        else:
            pixels = results[0].picture if results else None
        if pixels is None:
            raise ArgumentError("these results have no picture, so one must be given")
        image = borrow_image(pixels)
        with self._guard.lock:
            overlay = self._guard.handle
            try:
                for one in results:
                    one._add_to(overlay)
            except BaseException:
                # This fails for want of a picture, and leaves nothing behind for the next frame.
                lib.fv_overlay_draw(overlay, ffi.NULL, ffi.new("fv_image **"))
                raise
            drawn = pixels_of(create("fv_image", lib.fv_overlay_draw, overlay, image))
        return drawn[..., ::-1].copy() if bgr else drawn


class VideoWriter:
    """Writes an MP4, which gets its name when the writer is closed. Use it in a `with`.

    `quality` is from 1 to 100, and 60 by default. The first frame sets the size. Results are drawn
    by `overlay`.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        frame_rate: float | None = None,
        quality: int | None = None,
        threads: int = 1,
        overlay: Overlay | None = None,
    ) -> None:
        if frame_rate is not None and not frame_rate > 0:
            raise ArgumentError(f"frame_rate must be above 0, not {frame_rate}")
        settings = options("fv_video_writer_options", frame_rate=frame_rate or 0)
        settings.thread_count = counted("threads", threads)
        if quality is not None:
            settings.quality = quality
        opened = ffi.new("fv_video_writer **")
        check(lib.fv_video_writer_open(c_string(path), settings, opened))
        # Only `_finish` closes it, since that can fail. A child's would finish the parent's file.
        handle = keeping(opened[0], None)
        self._guard = Guard(os.fsdecode(path), handle, inheritable=False)
        self._finish = weakref.finalize(self, _finish, self._guard)
        self._overlay = overlay
        self._frame_rate = frame_rate
        self._latest: float | None = None

    def write(
        self, frame: "Results | AnyPicture", *, seconds: float | None = None, bgr: bool = False
    ) -> None:
        """Adds a picture, or results drawn on theirs.

        Without `seconds` or a `frame_rate`, a video's results keep their own time. Other frames
        follow the one before, at the frame rate or else at 30 a second.
        """
        with self._guard.lock:
            writer = self._guard.handle
            if hasattr(frame, "_add_to"):
                if bgr:
                    raise ArgumentError("bgr=True is for arrays; results know their colours")
                if seconds is None and self._frame_rate is None:
                    seconds = frame.seconds
                self._overlay = self._overlay or Overlay()
                frame = self._overlay.draw(frame)
            if seconds is None:
                period = 1 / (self._frame_rate or _USUAL_FRAME_RATE)
                seconds = 0 if self._latest is None else self._latest + period
            image = borrow_image(decode(as_picture(frame, bgr)))
            check(lib.fv_video_writer_write(writer, image, seconds))
            self._latest = seconds

    def close(self) -> None:
        """Finishes the file. Without any frame there is none."""
        self._finish()

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            self.close()
        except Error:
            # After a write that failed, closing only repeats the error that is on its way.
            if kind is None:
                raise


def _finish(guard: Guard) -> None:
    handle: Pointer = guard.take()
    if handle is not None:
        check(lib.fv_video_writer_close(handle))
