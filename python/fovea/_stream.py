"""A predictor's run over many pictures, as a generator."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias, TypeVar

from fovea._calls import Pointer, options
from fovea._errors import Error
from fovea._guard import Guard, Run
from fovea._native import lib
from fovea._pictures import Picture, as_picture, pixels_of
from fovea._results import Results, results_from
from fovea._sources import ErrorHandler, Sources, is_collection, is_list
from fovea._video import Video

ResultsGenerator: TypeAlias = Generator[Results, None, None]
_Results = TypeVar("_Results", bound=Results)

# Pillow's images and open files take memory only once they are read, so a list goes in parts.
_BYTES_IN_PART = 256 << 20


def origin_of(picture: Picture, exif: bool, keeps: bool = True) -> dict[str, Any]:
    """The attributes by which results know their picture."""
    if isinstance(picture, str):
        whole = picture if picture.startswith("/") else f"{os.getcwd()}/{picture}"  # noqa: PTH109
        return {"source": picture, "_picture": whole, "_exif": exif}
    return {"_picture": picture if keeps else None, "_exif": exif}


@dataclass
class Stream:
    """The choices of one run, and its ways through each kind of source."""

    answer: Callable[[Picture, dict[str, Any]], Results]
    """Runs one picture, given its origin."""
    start: Callable[..., tuple[Pointer, Pointer]]
    """Calls a C function that starts a run, and gives that run and its fv_predictor."""
    task: str
    exif: bool
    keeps_pictures: bool
    on_error: ErrorHandler | None
    decodes_files: bool = False
    """Has the threads leave a file's pixels with its results, where they are sure to be needed."""

    def over(self, source: Any, bgr: bool) -> ResultsGenerator:
        if isinstance(source, Sources):
            return self._over_sources(source, 0)
        if isinstance(source, Video):
            return self._frames(self._run(source, self.keeps_pictures), source.name)
        if is_list(source):
            return self._over_list(source, bgr)
        return self.one_by_one(source, bgr, self.answer)

    def _run(self, source: Sources | Video, keeps_pictures: bool) -> Run:
        settings = options("fv_predictions_options", keep_pictures=keeps_pictures)
        if isinstance(source, Video):
            start, handle = lib.fv_predictor_start_video, source._lend()
        else:
            start, handle = lib.fv_predictor_start, source.handle
        run, predictor = self.start(start, handle, settings)
        needs, cancel = (predictor, source, handle), lib.fv_predictions_cancel
        inheritable = isinstance(source, Sources)
        return Run(Guard("the stream", run, cancel=cancel, needs=needs, inheritable=inheritable))

    def one_by_one(
        self, source: Any, bgr: bool, answer: Callable[[Picture, dict[str, Any]], _Results]
    ) -> Generator[_Results, None, None]:
        """Takes a picture only when its results are asked for."""
        for index, given in enumerate(source if is_collection(source) else [source]):
            try:
                picture = as_picture(given, bgr, index)
                origin = origin_of(picture, self.exif, self.keeps_pictures) | {"index": index}
                if isinstance(source, Video):
                    origin.update(source=source.name, index=source.index, seconds=source.seconds)
                results = answer(picture, origin)
            except Error as error:
                self._report(index, error)
            else:
                yield results

    def _over_list(self, pictures: Iterable[Any], bgr: bool) -> ResultsGenerator:
        part, first = Sources(), 0
        for index, given in enumerate(pictures):
            failure = None
            try:
                part.add(as_picture(given, bgr, index), index)
            except Error as error:
                failure = error
            if failure or part.bytes_held > _BYTES_IN_PART:
                yield from self._over_sources(part, first)
                part, first = Sources(), index + 1
            if failure:
                self._report(index, failure)
        yield from self._over_sources(part, first)

    def _over_sources(self, sources: Sources, first: int) -> ResultsGenerator:
        if not len(sources):
            return
        run = self._run(sources, self.decodes_files)
        for found in self._take_all(run, first):
            place = lib.fv_results_item(found).index
            origin = origin_of(sources[place], self.exif, self.keeps_pictures)
            if image := lib.fv_results_picture(found):
                origin["_picture"] = pixels_of(image, found)
            yield results_from(found, self.task, index=first + place, **origin)

    def _frames(self, run: Run, name: str) -> ResultsGenerator:
        for found in self._take_all(run, 0):
            image, seconds = lib.fv_results_picture(found), lib.fv_results_item(found).seconds
            frame = pixels_of(image, found) if image else None
            origin = {"source": name, "seconds": seconds, "_picture": frame, "_exif": self.exif}
            yield results_from(found, self.task, **origin)

    def _take_all(self, run: Run, first: int) -> Iterator[Pointer]:
        """Each fv_results, and then the run is over."""
        try:
            for index in count(first):
                try:
                    if not (found := run.guard.read("fv_results", lib.fv_predictions_next)):
                        return
                except Error as error:
                    self._report(index, error)
                else:
                    yield found
        finally:
            run.close()

    def _report(self, index: int, error: Error) -> None:
        if self.on_error is None:
            raise error
        self.on_error(index, error)
