"""Frames in from files, cameras and streams."""

from fovea._arrays import Array
from fovea._calls import PathLike, Pointer, c_string, create, interruptible, options, text
from fovea._errors import ArgumentError
from fovea._guard import Guard
from fovea._native import lib
from fovea._options import counted, switch
from fovea._pictures import pixels_of

_LIVENESS = {None: lib.FV_LIVE_AUTO, True: lib.FV_LIVE_ALWAYS, False: lib.FV_LIVE_NEVER}


class Video:
    """An iterator over the frames of a file, a camera such as /dev/video0, or a stream's address.

    A frame is uint8 [height, width, 3] in RGB, as a player shows it. A predictor, a tracker or a
    pipeline that is given the video reads the rest of it in C, ahead of their use.

    A `live` source gives its newest frame and drops the others; by default cameras are live, and
    streams that state no length. `timeout` and `reconnect` are in seconds. `camera_size` is
    (width, height).
    """

    name: str
    """The source, without an address's credentials."""
    width: int
    height: int
    frame_rate: float | None
    frame_count: int | None
    """As the file states it, if it does."""
    live: bool

    def __init__(
        self,
        source: PathLike,
        *,
        live: bool | None = None,
        threads: int = 1,
        exif: bool = True,
        tolerate_damage: bool = False,
        timeout: float | None = None,
        reconnect: float | None = None,
        max_pixels: int | None = None,
        camera_size: tuple[int, int] | None = None,
        camera_frame_rate: float | None = None,
        camera_format: str | None = None,
    ) -> None:
        if live not in _LIVENESS:
            raise ArgumentError("live is True, False or None")
        width, height = (counted("camera_size", side, 0) for side in camera_size or (0, 0))
        fields = {
            "live": _LIVENESS[live],
            "thread_count": counted("threads", threads),
            "apply_orientation": switch("exif", exif),
            "tolerate_damage": bool(tolerate_damage),
            "timeout_seconds": timeout,
            "reconnect_seconds": reconnect,
            "max_pixels": None if max_pixels is None else counted("max_pixels", max_pixels),
            "camera_width": width,
            "camera_height": height,
            "camera_frame_rate": camera_frame_rate,
            "camera_format": None if camera_format is None else c_string(camera_format),
            "progress": lib.host_keep_going,
        }
        settings = options("fv_video_options", **{k: v for k, v in fields.items() if v is not None})
        opening = None, None, lib.fv_video_open, c_string(source), settings
        self._adopt(create("fv_video", interruptible, *opening))

    def _adopt(self, handle: Pointer) -> None:
        state = lib.fv_video_get_state(handle)
        self.name, self.width, self.height = text(state.name), state.width, state.height
        self.frame_rate, self.frame_count = state.frame_rate or None, state.frame_count or None
        self.live = state.live
        self._index, self._seconds = -1, 0.0
        self._is_lent = False
        # A child would move the parent's place in the file.
        self._guard = Guard(self.name, handle, cancel=lib.fv_video_cancel, inheritable=False)

    @property
    def index(self) -> int:
        """The number of the frame that iterating gave last. Dropped frames have numbers too."""
        return self._index

    @property
    def seconds(self) -> float:
        """That frame's time, from the first."""
        return self._seconds

    def __iter__(self) -> "Video":
        return self

    def __next__(self) -> Array:
        with self._guard.lock:
            self._refuse_if_lent()
            frame = self._guard.read("fv_image", lib.fv_video_read)
            if not frame:
                raise StopIteration
            state = lib.fv_video_get_state(self._guard.handle)
            self._index, self._seconds = state.frame_index, state.seconds
        return pixels_of(frame)

    def _refuse_if_lent(self) -> None:
        if self._is_lent:
            raise ArgumentError(f"{self.name} has been given to a run; open it again for another")

    def _lend(self) -> Pointer:
        """The fv_video, for a run that alone reads it from now on."""
        with self._guard.lock:
            self._refuse_if_lent()
            self._is_lent = True
            return self._guard.handle

    def close(self) -> None:
        """Ends the frames, also for a run or another thread that is waiting for one."""
        self._guard.take()

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        rate = f", {self.frame_rate:.4g} frames a second" if self.frame_rate else ""
        return f"<Video {self.name}: {self.width}x{self.height}{rate}{', live' * self.live}>"
