"""Tells one picture from many, and hands many to the library."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeAlias

from fovea._calls import c_string, create, text
from fovea._errors import ArgumentError, Error, check
from fovea._native import lib
from fovea._pictures import Picture, call_for
from fovea._video import Video

ErrorHandler: TypeAlias = Callable[[int, Error], object]
"""Is told the index and the error of a picture that fails, which is then left out."""


class Sources:
    """An fv_sources, with the memory that it points to."""

    def __init__(self) -> None:
        self.handle = create("fv_sources", lib.fv_sources_create)
        self._in_memory: dict[int, tuple[Picture, object]] = {}
        self.bytes_held = 0

    def __len__(self) -> int:
        return int(lib.fv_sources_count(self.handle))

    def __getitem__(self, index: int) -> Picture:
        if index in self._in_memory:
            return self._in_memory[index][0]
        return text(lib.fv_sources_path(self.handle, index))

    def __iter__(self) -> Iterator[Picture]:
        return map(self.__getitem__, range(len(self)))

    def add(self, picture: Picture, number: int) -> None:
        """Adds one picture. Errors call it by its path, or else by `number`."""
        function, arguments = call_for(
            picture, lib.fv_sources_add_file, lib.fv_sources_add_memory, lib.fv_sources_add_image
        )
        if isinstance(picture, str):
            check(function(self.handle, *arguments))
        else:
            check(function(self.handle, b"picture %d" % number, *arguments))
            self._in_memory[len(self) - 1] = picture, arguments
            self.bytes_held += len(picture) if isinstance(picture, bytes) else picture.nbytes


def look_up(source: Any, bgr: bool, turns: bool, max_pixels: int | None) -> Any:
    """What a path leads to: itself for one picture, the Sources of a folder, a pattern or a list
    file, or a Video. Anything else is given back."""
    is_path = isinstance(source, str | os.PathLike)
    if bgr and (is_path or isinstance(source, Video)):
        raise ArgumentError("bgr=True is for arrays; a file knows the order of its colours")
    if not is_path:
        return source
    name, word = os.fsdecode(source), c_string(source)
    if lib.fv_video_recognize(word):
        return Video(name, exif=turns, max_pixels=max_pixels)
    sources = Sources()
    check(lib.fv_sources_add(sources.handle, word))
    return name if len(sources) == 1 and sources[0] == name else sources


def is_collection(source: object) -> bool:
    """Whether it holds pictures, where a path, bytes, a file and pixels are iterable too."""
    if hasattr(source, "ndim"):
        # Ray Data and pandas keep pictures of several sizes in a row of objects.
        return source.ndim == 4 or (source.ndim == 1 and _holds_objects(source))
    is_one = isinstance(source, str | bytes | bytearray) or hasattr(source, "read")
    return isinstance(source, Iterable) and not is_one


def is_list(source: object) -> bool:
    """Whether all of its pictures are there already, so that they can be worked on ahead."""
    return is_collection(source) and isinstance(source, Sized)


def _holds_objects(row: object) -> bool:
    return getattr(getattr(row, "dtype", None), "kind", None) in ("O", "U")
