"""Element types, and the way of values into those that NumPy lacks."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fovea._arrays import DTYPES, PACKED, Array, as_array, type_of
from fovea._calls import text
from fovea._errors import ArgumentError, ShapeError, warn
from fovea._members import member
from fovea._native import lib

TypeLike: TypeAlias = "Type | DTypeLike"


class Type:
    """An element type, such as `Type.f32`. `Type(np.float32)` and `Type("float32")` find one."""

    f16: ClassVar[Type]
    bf16: ClassVar[Type]
    f32: ClassVar[Type]
    f64: ClassVar[Type]
    i4: ClassVar[Type]
    i8: ClassVar[Type]
    i16: ClassVar[Type]
    i32: ClassVar[Type]
    i64: ClassVar[Type]
    u1: ClassVar[Type]
    u4: ClassVar[Type]
    u8: ClassVar[Type]
    u16: ClassVar[Type]
    u32: ClassVar[Type]
    u64: ClassVar[Type]
    boolean: ClassVar[Type]
    dynamic: ClassVar[Type]

    __slots__ = ("_code", "_name")
    _code: int
    _name: str

    def __new__(cls, dtype: TypeLike) -> Type:
        if isinstance(dtype, Type):
            return dtype
        if dtype is None:
            raise TypeError("None is not an element type")
        if isinstance(dtype, str) and dtype in BY_NAME:
            return _from_short_name(dtype)
        return BY_CODE[type_of(np.dtype(dtype))]

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (Type, self._name)

    def __repr__(self) -> str:
        is_numpys = self.is_static() and self._code not in PACKED and self is not Type.bf16
        return f"<Type: '{self.to_dtype().name if is_numpys else self._name}'>"

    def get_type_name(self) -> str:
        """Its short name, such as "f32"."""
        return self._name

    def get_bitwidth(self) -> int:
        return int(lib.fv_type_bits(self._code))

    def get_size(self) -> int:
        """The bytes of one element, rounded up."""
        return (self.get_bitwidth() + 7) // 8

    def is_dynamic(self) -> bool:
        return self is Type.dynamic

    def is_static(self) -> bool:
        return self is not Type.dynamic

    def is_real(self) -> bool:
        return self.is_static() and self.to_dtype().kind == "f"

    def is_integral(self) -> bool:
        return not self.is_real()

    def is_integral_number(self) -> bool:
        return self.is_integral() and self is not Type.boolean

    def is_signed(self) -> bool:
        return self.is_static() and self.to_dtype().kind != "u"

    def compatible(self, other: Type) -> bool:
        return self is other or Type.dynamic in (self, other)

    def merge(self, other: Type) -> Type | None:
        """The one that is not dynamic; None if they are not compatible."""
        return (other if self.is_dynamic() else self) if self.compatible(other) else None

    def to_dtype(self) -> np.dtype[Any]:
        """The NumPy type of a tensor's `data`, in which bf16 and packed types show their bits."""
        if self is Type.dynamic:
            raise ArgumentError("the dynamic type has no NumPy type")
        return DTYPES[self._code]

    to_string = get_type_name
    type_name = member(get_type_name)
    bitwidth = member(get_bitwidth)
    size = member(get_size)
    real = member(is_real)
    integral = member(is_integral)
    integral_number = member(is_integral_number)
    signed = member(is_signed)


def _define(code: int) -> Type:
    defined = object.__new__(Type)
    defined._code, defined._name = code, text(lib.fv_type_name(code)) if code else "dynamic"
    setattr(Type, defined._name, defined)
    return defined


BY_CODE = {code: _define(code) for code in (lib.FV_TYPE_UNKNOWN, *DTYPES)}
BY_NAME = {defined._name: defined for defined in BY_CODE.values()}


def _from_short_name(name: str) -> Type:
    """NumPy counts bytes where we count bits. In OpenVINO, NumPy's reading wins."""
    if name not in ("i4", "i8", "u1", "u4", "u8"):
        return BY_NAME[name]
    dtype = np.dtype(name)
    warn(f"'{name}' is read as NumPy's {dtype}; write Type.{name} or '{dtype}' to say which")
    return Type(dtype)


def get_dtype(openvino_type: Type) -> np.dtype[Any]:
    """The NumPy type that holds one element. For bf16 that is uint16."""
    if openvino_type is Type.dynamic or openvino_type._code in PACKED:
        raise TypeError(f"NumPy has no type for one element of {openvino_type.type_name}")
    return np.dtype(np.uint16) if openvino_type is Type.bf16 else openvino_type.to_dtype()


def _check_packed(type: Type) -> None:
    if type._code not in PACKED:
        raise ArgumentError(f"only u1, u4 and i4 are packed, not {type.type_name}")


def pack_data(array: ArrayLike, type: Type) -> Array:
    """The bytes of a tensor of u1, u4 or i4 that holds these values, as a row of uint8."""
    _check_packed(type)
    values = np.trunc(as_array(array).ravel().astype(np.float64))
    lowest = -8 if type is Type.i4 else 0
    highest = lowest + 2**type.bitwidth - 1
    if not np.all((values >= lowest) & (values <= highest)):
        raise ArgumentError(
            f"{type.type_name} holds {lowest} to {highest}, "
            f"but the values reach from {values.min():g} to {values.max():g}"
        )
    bits = values.astype(np.int8).view(np.uint8) & np.uint8(15)
    if type is Type.u1:
        return np.packbits(bits)
    packed = bits[::2].copy()
    packed[: bits.size // 2] |= bits[1::2] << np.uint8(4)
    return packed


def unpack_data(array: ArrayLike, type: Type, shape: Iterable[int]) -> Array:
    """The values in the bytes of a tensor of u1, u4 or i4, each in a byte of its own."""
    _check_packed(type)
    dims = tuple(shape)
    packed = np.ascontiguousarray(array).ravel().view(type.to_dtype())
    if type is Type.u1:
        values = np.unpackbits(packed)
    else:
        # Shifting a signed byte back down extends the sign.
        values = np.stack([packed << 4 >> 4, packed >> 4], axis=1).ravel()
    if values.size < math.prod(dims):
        raise ShapeError(f"{packed.size} bytes are too few for {type.type_name} {list(dims)}")
    return values[: math.prod(dims)].reshape(dims)


def encode(values: Array, type: Type) -> Array:
    """A new array of what a tensor's `data` would show if it held these values."""
    if type._code in PACKED:
        return pack_data(values, type).view(type.to_dtype())
    if type is not Type.bf16:
        return values.astype(type.to_dtype(), order="C")
    wide = values.astype(np.float32).ravel()
    bits = wide.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # to the nearest, and ties to even
    narrow = np.where(np.isnan(wide), bits >> 16 | 0x40, rounded).astype(np.uint16)
    return narrow.view(np.float16).reshape(values.shape)
