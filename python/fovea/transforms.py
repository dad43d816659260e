"""Transforms for an `ImagePipeline`, which runs them in C, row by row, as it decodes a picture.

They see float32 [batch, channels, height, width], from 0 to 1 until it is normalised. Sizes are
(height, width). Any function of such an array may stand among them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np

from fovea._arrays import Array, as_array
from fovea._errors import ArgumentError, ShapeError
from fovea._native import ffi, lib
from fovea._options import choose, counted
from fovea._pictures import borrow_image
from fovea._steps import Steps
from fovea._stored import unversioned, versioned

__all__ = [
    "CenterCrop",
    "Compose",
    "CvtColor",
    "HorizontalFlip",
    "Normalize",
    "Pad",
    "Resize",
    "ResizedCrop",
    "Transform",
    "VerticalFlip",
]


def _codes(prefix: str) -> dict[str, int]:
    names = (name for name in dir(lib) if name.startswith(prefix))
    return {name[len(prefix) :].lower().replace("_", "-"): getattr(lib, name) for name in names}


_FILTERS = _codes("FV_FILTER_")
_BORDERS = _codes("FV_BORDER_")
_CONVERSIONS = {
    "RGB2BGR": lib.FV_PIXEL_RGB,
    "BGR2RGB": lib.FV_PIXEL_BGR,
    "RGB2GRAY": lib.FV_PIXEL_RGB,
    "BGR2GRAY": lib.FV_PIXEL_BGR,
}


def _width_and_height(size: int | Sequence[int]) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, Iterable) else (size, size)
    if len(sides) != 2:
        raise ArgumentError(f"a size is a number or (height, width), not {size}")
    return counted("a width", sides[1]), counted("a height", sides[0])


def _numbers(values: float | Sequence[float]) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).ravel().tolist())


class Transform(ABC):
    """The base of this module's transforms. One of your own is any callable."""

    @abstractmethod
    def _add_to(self, steps: Steps) -> None: ...

    def _check(self) -> None:
        """Has the library refuse wrong arguments now, and not when a pipeline is built."""
        steps = Steps(ffi.NULL)
        steps.normalize((0,), (1,))
        self._add_to(steps)

    def __call__(self, batch: Any) -> Array:
        """Transforms floats of [batch, 1 or 3, height, width] that are in memory already."""
        items = as_array(batch)
        is_batch = items.ndim == 4 and items.shape[1] in (1, 3) and items.size
        if not is_batch or items.dtype.kind != "f":
            raise ShapeError(
                "a transform takes floats of [batch, 1 or 3, height, width], "
                f"not {items.dtype} {list(items.shape)}"
            )
        return np.concatenate([self._transform(item) for item in items])

    def _transform(self, planes: Array) -> Array:
        # Floats get into a pipeline only through a callback, so one stands in for the picture.
        steps = Steps(ffi.NULL)
        steps.set_format(lib.FV_PIXEL_GRAY if len(planes) == 1 else lib.FV_PIXEL_RGB)
        steps.call(lambda _: planes)
        self._add_to(steps)
        return steps.run(lib.fv_pipeline_run, borrow_image(np.zeros((1, 1), np.uint8)))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"

    def __getstate__(self) -> dict[str, Any]:
        return versioned(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unversioned(state, self))


class Compose(Transform):
    """Transforms and functions, in order.

    A function gets one picture as float32 [1, channels, height, width], which it may change, and
    returns an array or a tensor with those channels. Several threads may call it at once.
    """

    def __init__(self, transforms: Iterable[Callable[[Array], Any]]) -> None:
        self.transforms = list(transforms)
        for transform in self.transforms:
            if not callable(transform) or isinstance(transform, type):
                raise TypeError(f"expected a transform or a function, found {transform!r}")

    def _add_to(self, steps: Steps) -> None:
        for transform in self.transforms:
            # A subclass may have a `__call__` of its own.
            if isinstance(transform, Transform) and type(transform).__call__ is Transform.__call__:
                transform._add_to(steps)
            else:
                steps.call(transform)


class Resize(Transform):
    """Scales to (height, width), or the short side to a number, truncating the long one.

    `interpolation` is Pillow's "bilinear", "bicubic", "lanczos" or "nearest", or any other filter
    of a recipe, such as "opencv-linear" or "torch-bilinear-aligned".
    """

    def __init__(self, size: int | Sequence[int], interpolation: str = "bilinear") -> None:
        self.size = size
        self.interpolation = interpolation
        self._check()

    def _add_to(self, steps: Steps) -> None:
        code = choose("interpolation", self.interpolation, _FILTERS)
        if isinstance(self.size, Iterable):
            steps.add("resize", *_width_and_height(self.size), code)
        else:
            steps.add("resize_short_side", counted("a size", self.size), code)


class ResizedCrop(Transform):
    """Scales until the size is covered, then crops the centre. A number is a square."""

    def __init__(self, size: int | Sequence[int], interpolation: str = "bilinear") -> None:
        self.size = size
        self.interpolation = interpolation
        self._check()

    def _add_to(self, steps: Steps) -> None:
        code = choose("interpolation", self.interpolation, _FILTERS)
        steps.add("resized_crop", *_width_and_height(self.size), code)


class CenterCrop(Transform):
    """Crops at half the excess, rounded half to even. A smaller picture is padded with zeros."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = size
        self._check()

    def _add_to(self, steps: Steps) -> None:
        steps.add("center_crop", *_width_and_height(self.size))


class Pad(Transform):
    """Adds a border of (left, right, top, bottom), as `F.pad` orders them, or of one width.

    `fill` is a constant border's value, for all channels or for each: from 0 to 1, until the
    picture is normalised.
    """

    def __init__(
        self,
        padding: int | Sequence[int],
        fill: float | Sequence[float] = 0,
        padding_mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    ) -> None:
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _add_to(self, steps: Steps) -> None:
        sides = tuple(self.padding) if isinstance(self.padding, Iterable) else (self.padding,) * 4
        # Two numbers mean one thing to torchvision and another to F.pad.
        if len(sides) != 4:
            raise ArgumentError(f"padding is one number or (left, right, top, bottom), not {sides}")
        widths = [counted("padding", side, 0) for side in sides]
        border = choose("padding_mode", self.padding_mode, _BORDERS)
        steps.add("pad", *widths, border, self._fill_for(steps))

    def _fill_for(self, steps: Steps) -> Any:
        values = _numbers(self.fill)
        if len(values) not in (1, steps.channels):
            raise ArgumentError(f"a fill of {self.fill} does not suit {steps.channels} channels")
        if not steps.has_floats and not all(0 <= value <= 1 for value in values):
            raise ArgumentError(f"a fill is from 0 to 1 before Normalize, not {self.fill}")
        each = [steps.in_units(value) for value in values] * (steps.channels // len(values))
        return each if any(values) else ffi.NULL


class HorizontalFlip(Transform):
    """Always swaps left and right."""

    def _add_to(self, steps: Steps) -> None:
        steps.add("flip", lib.FV_FLIP_HORIZONTAL)


class VerticalFlip(Transform):
    """Always swaps top and bottom."""

    def _add_to(self, steps: Steps) -> None:
        steps.add("flip", lib.FV_FLIP_VERTICAL)


class CvtColor(Transform):
    """Reverses the channels, or weighs them into one as Pillow does. Pictures start as RGB."""

    def __init__(self, code: Literal["RGB2BGR", "BGR2RGB", "RGB2GRAY", "BGR2GRAY"]) -> None:
        self.code = code
        self._check()

    def _add_to(self, steps: Steps) -> None:
        stated = choose("code", self.code, _CONVERSIONS)
        if steps.channels != 3:
            raise ArgumentError(f"{self} needs three channels, and the picture is grey by then")
        if not self.code.endswith("GRAY"):
            is_rgb = steps.format == lib.FV_PIXEL_RGB
            steps.set_format(lib.FV_PIXEL_BGR if is_rgb else lib.FV_PIXEL_RGB)
            return
        if stated != steps.format:
            # The library weighs by the order that it knows of, but a function may have changed it.
            steps.call_on_rows(lambda rows: rows[..., ::-1])
        steps.set_format(lib.FV_PIXEL_GRAY)


class Normalize(Transform):
    """Subtracts the mean and divides by the deviation: one of each, or one for each channel."""

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float]) -> None:
        self.mean = mean
        self.std = std
        self._check()

    def _add_to(self, steps: Steps) -> None:
        mean, std = _numbers(self.mean), _numbers(self.std)
        if not {len(mean), len(std)} <= {1, steps.channels}:
            raise ArgumentError(f"{self} does not suit {steps.channels} channels")
        count = max(len(mean), len(std))
        steps.normalize(mean * (count // len(mean)), std * (count // len(std)))
        steps.is_normalized = True
