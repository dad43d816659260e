"""Shapes: fixed ones, and partial ones whose dimensions or rank may be open."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsIndex, TypeAlias, overload

from fovea._calls import Pointer
from fovea._errors import ArgumentError, ShapeError
from fovea._members import member
from fovea._native import ffi, lib

DimensionLike: TypeAlias = "Dimension | SupportsIndex | str | Sequence[int]"
PartialShapeLike: TypeAlias = "PartialShape | Iterable[DimensionLike] | str"

_ENDLESS = 2**63 - 1
_DIMENSION = re.compile(r"\?|-1|(\d+)|(\d*)\.\.(\d*)")


def _words(shape: str) -> list[str]:
    inside = shape.strip().removeprefix("[").removesuffix("]").strip()
    return [word.strip() for word in inside.split(",")] if inside else []


def _length(number: SupportsIndex) -> int:
    length = operator.index(number)
    if length < 0:
        raise TypeError(f"a Shape has no dimension of {length}; a PartialShape may have open ones")
    return length


class Shape(Sequence[int]):
    """Fixed dimensions, from numbers or from text such as "[1,3,224,224]"."""

    __slots__ = ("_dims",)

    def __init__(self, shape: Iterable[SupportsIndex] | str = ()) -> None:
        numbers = PartialShape(shape).to_shape() if isinstance(shape, str) else shape
        self._dims = [_length(number) for number in numbers]

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Shape: ...
    def __getitem__(self, index: int | slice) -> int | Shape:
        return Shape(self._dims[index]) if isinstance(index, slice) else self._dims[index]

    def __setitem__(self, index: int, length: SupportsIndex) -> None:
        self._dims[index] = _length(length)

    def __len__(self) -> int:
        return len(self._dims)

    def __iter__(self) -> Iterator[int]:
        return iter(self._dims)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Shape | list | tuple):
            return NotImplemented
        return self._dims == list(other)

    def __copy__(self) -> Shape:
        return Shape(self._dims)

    def __repr__(self) -> str:
        return f"<Shape: {self}>"

    def to_string(self) -> str:
        return f"[{','.join(map(str, self._dims))}]"

    __str__ = to_string


class Dimension:
    """A length, or a range of them: `Dimension(3)`, `Dimension(1, 8)`, `Dimension("1..8")`.
    `Dimension()` and -1 are any length, and a bound of -1 is none."""

    __slots__ = ("_high", "_low")
    _low: int
    _high: int

    def __init__(self, dimension: DimensionLike = -1, max_dimension: int | None = None) -> None:
        low, high = _bounds(dimension if max_dimension is None else (dimension, max_dimension))
        self._low, self._high = max(low, 0), _ENDLESS if high == -1 else high
        if low < -1 or self._low > self._high:
            raise ArgumentError(f"no length lies from {low} to {high}")

    @staticmethod
    def dynamic() -> Dimension:
        return Dimension()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dimension | SupportsIndex):
            return NotImplemented
        if not isinstance(other, Dimension):
            return (self.is_static and other == self._low) or (other == -1 and str(self) == "?")
        return (self._low, self._high) == (other._low, other._high)

    def __bool__(self) -> bool:
        return self._high != 0

    def __repr__(self) -> str:
        return f"<Dimension: {self}>"

    def to_string(self) -> str:
        if self.is_static:
            return str(self._low)
        high = "" if self._high == _ENDLESS else self._high
        return f"{self._low or ''}..{high}" if self._low or high else "?"

    @property
    def is_static(self) -> bool:
        return self._low == self._high

    @property
    def is_dynamic(self) -> bool:
        return self._low != self._high

    def get_length(self) -> int:
        if self.is_dynamic:
            raise ShapeError(f"the dimension {self} has no one length")
        return self._low

    def get_min_length(self) -> int:
        return self._low

    def get_max_length(self) -> int:
        """-1 if there is no bound."""
        return -1 if self._high == _ENDLESS else self._high

    def compatible(self, dim: DimensionLike) -> bool:
        """Whether some length suits both."""
        other = Dimension(dim)
        return max(self._low, other._low) <= min(self._high, other._high)

    def relaxes(self, dim: DimensionLike) -> bool:
        """Whether every length that suits the other suits this one."""
        other = Dimension(dim)
        return self._low <= other._low and other._high <= self._high

    def refines(self, dim: DimensionLike) -> bool:
        return Dimension(dim).relaxes(self)

    def same_scheme(self, dim: DimensionLike) -> bool:
        """Whether both are open, or both the same length."""
        other = Dimension(dim)
        return self == other or (self.is_dynamic and other.is_dynamic)

    __str__ = to_string
    __len__ = __index__ = get_length
    min_length = member(get_min_length)
    max_length = member(get_max_length)


def _bounds(given: object) -> tuple[int, int]:
    if isinstance(given, Dimension):
        return given._low, given._high
    if isinstance(given, str):
        if not (found := _DIMENSION.fullmatch(given.strip())):
            raise ArgumentError(f"expected a dimension such as 3, ? or 1..8, found '{given}'")
        return int(found[1] or found[2] or 0), int(found[1] or found[3] or -1)
    if hasattr(given, "__index__"):
        return (operator.index(given),) * 2
    if isinstance(given, Sequence) and len(given) == 2:
        return operator.index(given[0]), operator.index(given[1])
    raise TypeError(f"a dimension is a number, a pair of bounds or text, not {given!r}")


class PartialShape:
    """Dimensions that may be open, from a list or from text such as "[?,3,32..640,32..640]".
    `PartialShape.dynamic()` and "..." leave the rank open too."""

    __slots__ = ("_dims",)
    _dims: list[Dimension] | None

    def __init__(self, shape: PartialShapeLike = ()) -> None:
        given = shape._dims if isinstance(shape, PartialShape) else shape
        if isinstance(given, str):
            given = None if _words(given) == ["..."] else _words(given)
        elif shape is None:
            raise TypeError("None is not a shape")
        self._dims = None if given is None else [Dimension(item) for item in given]

    @staticmethod
    def dynamic(rank: Dimension | int = -1) -> PartialShape:
        count = Dimension(rank)
        return PartialShape("..." if count.is_dynamic else [-1] * count.get_length())

    def _known(self) -> list[Dimension]:
        if self._dims is None:
            raise ShapeError("the rank of the shape is not known")
        return self._dims

    @overload
    def __getitem__(self, index: int) -> Dimension: ...
    @overload
    def __getitem__(self, index: slice) -> PartialShape: ...
    def __getitem__(self, index: int | slice) -> Dimension | PartialShape:
        dims = self._known()
        return PartialShape(dims[index]) if isinstance(index, slice) else dims[index]

    def get_dimension(self, index: int) -> Dimension:
        return self[index]

    def __setitem__(self, index: int, dimension: DimensionLike) -> None:
        self._known()[index] = Dimension(dimension)

    def __len__(self) -> int:
        return len(self._known())

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self._known())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PartialShape):
            return self._dims == other._dims
        return self._dims == list(other) if isinstance(other, Shape | list | tuple) else False

    def __copy__(self) -> PartialShape:
        return PartialShape(self)

    def __repr__(self) -> str:
        return f"<PartialShape: {self}>"

    def to_string(self) -> str:
        return "[...]" if self._dims is None else f"[{','.join(map(str, self._dims))}]"

    @property
    def rank(self) -> Dimension:
        return Dimension(-1 if self._dims is None else len(self._dims))

    @property
    def is_static(self) -> bool:
        return self._dims is not None and all(dim.is_static for dim in self._dims)

    @property
    def is_dynamic(self) -> bool:
        return not self.is_static

    def to_shape(self) -> Shape:
        if self.is_dynamic:
            raise ShapeError(f"the shape {self} is not fixed; use partial_shape")
        return Shape(self._known())

    def get_min_shape(self) -> Shape:
        return Shape(dim._low for dim in self._dims or ())

    def get_max_shape(self) -> Shape:
        return Shape(dim._high for dim in self._dims or ())

    def _all(self, shape: PartialShapeLike, relation: str) -> bool:
        own, others = self._dims, PartialShape(shape)._dims
        if own is None or others is None or len(own) != len(others):
            return False
        return all(map(getattr(Dimension, relation), own, others))

    def compatible(self, shape: PartialShapeLike) -> bool:
        """Whether some fixed shape suits both."""
        other = PartialShape(shape)
        return self._dims is None or other._dims is None or self._all(other, "compatible")

    def relaxes(self, shape: PartialShapeLike) -> bool:
        """Whether every fixed shape that suits the other suits this one."""
        return self._dims is None or self._all(shape, "relaxes")

    def refines(self, shape: PartialShapeLike) -> bool:
        return PartialShape(shape).relaxes(self)

    def same_scheme(self, shape: PartialShapeLike) -> bool:
        return self == PartialShape(shape) or self._all(shape, "same_scheme")

    __str__ = to_string
    get_shape = to_shape


def to_c(shape: PartialShape) -> tuple[Pointer, int]:
    """The `dims` and `rank` that the library takes. It has no bounds."""
    if shape._dims is None:
        return ffi.NULL, lib.FV_RANK_ANY
    dims = [dim._low if dim.is_static else lib.FV_DIM_ANY for dim in shape]
    return ffi.new("int64_t[]", dims), len(dims)


def from_c(port: Pointer) -> PartialShape:
    return PartialShape("..." if port.rank == lib.FV_RANK_ANY else ffi.unpack(port.dims, port.rank))
