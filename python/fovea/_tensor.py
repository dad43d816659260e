"""Tensors, which own their memory or share an array's."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Protocol, SupportsIndex, TypeAlias, overload, runtime_checkable

import numpy as np

from fovea._arrays import PACKED, Array, Pinned, address, as_array, borrow, can_borrow, reinterpret
from fovea._calls import Pointer, create
from fovea._element_types import BY_CODE, Type, TypeLike
from fovea._errors import ArgumentError, ShapeError, UnsupportedError, check
from fovea._members import member
from fovea._native import ffi, lib
from fovea._shapes import PartialShape, Shape
from fovea._stored import unversioned, versioned

ShapeLike: TypeAlias = Iterable[SupportsIndex]


@runtime_checkable
class _Port(Protocol):
    def get_element_type(self) -> Type: ...
    def get_partial_shape(self) -> PartialShape: ...


def _zeros(type: TypeLike, shape: ShapeLike) -> Pointer:
    dims = list(Shape(shape))
    return create("fv_tensor", lib.fv_tensor_create, Type(type)._code, dims, len(dims))


def _dense_array(source: Any) -> Array:
    array = as_array(source)
    if not (array.flags.c_contiguous and can_borrow(array)):
        raise ArgumentError(
            "only an array that is C-contiguous, aligned and in the machine's byte order can be "
            "shared in this way; Tensor.from_dlpack and infer take any strides"
        )
    return array


def _from_array(array: Any, shared_memory: bool = False) -> Pointer:
    if isinstance(array, Tensor):
        whole = array._handle
    else:
        whole = borrow(_dense_array(array) if shared_memory else array)
    if shared_memory:
        return ffi.gc(lib.fv_tensor_retain(whole), lib.fv_tensor_free)
    return create("fv_tensor", lib.fv_tensor_clone, whole)


def _over_array(array: Any, shape: ShapeLike, type: TypeLike = Type.dynamic) -> Pointer:
    dense = _dense_array(array)
    chosen = Type(dense.dtype if Type(type) is Type.dynamic else type)
    return reinterpret(dense, chosen._code, list(Shape(shape)))


def _region(other: Tensor, begin: ShapeLike, end: ShapeLike) -> Pointer:
    first, last = Shape(begin), Shape(end)
    if not len(first) == len(last) == len(other.shape):
        raise ShapeError(f"{first} to {last} is not a region of a tensor of {other.shape}")
    return create("fv_tensor", lib.fv_tensor_region, other._handle, list(first), list(last))


def _for_port(port: _Port, array: Any = None) -> Pointer:
    shape, type = port.get_partial_shape(), port.get_element_type()
    if array is None:
        return _zeros(type, [dim if dim.is_static else 0 for dim in shape])
    return _over_array(array, shape.to_shape() if shape.is_static else np.shape(array), type)


def _choose_form(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[..., Pointer]:
    first, second = (*arguments, None, None)[:2]
    count = len(arguments) + len(keywords)
    if "end" in keywords or (isinstance(first, Tensor) and count == 3):
        return _region
    if isinstance(first, Type | type | np.dtype | str):
        return _zeros
    if not arguments and not keywords.keys() & {"array", "port"}:
        return _zeros
    if "port" in keywords or (not isinstance(first, np.ndarray) and isinstance(first, _Port)):
        return _for_port
    if "shape" in keywords or isinstance(second, Iterable):
        return _over_array
    return _from_array


class Tensor:
    """Elements of one type, in a shape. It is made in one of these ways:

        Tensor(type, shape)                 zeros
        Tensor(array)                       a copy of an array, a list, a scalar or a tensor
        Tensor(array, shared_memory=True)   over the array's memory
        Tensor(array, shape, type)          over that memory, as another shape and perhaps type
        Tensor(tensor, begin, end)          a region, which shares the tensor's memory
        Tensor(port), Tensor(port, array)   of a port's type and shape

    NumPy, PyTorch and others take a tensor without a copy, by the array interface or DLPack.
    """

    __slots__ = ("__weakref__", "_exported", "_handle", "_pinned")
    _handle: Pointer
    _pinned: tuple[Pointer, Array] | None
    _exported: dict[int, Array]

    @overload
    def __init__(self, type: TypeLike, shape: ShapeLike) -> None: ...
    @overload
    def __init__(self, array: Any, shared_memory: bool = False) -> None: ...
    @overload
    def __init__(self, array: Any, shape: ShapeLike, type: TypeLike = ...) -> None: ...
    @overload
    def __init__(self, other: Tensor, begin: ShapeLike, end: ShapeLike) -> None: ...
    @overload
    def __init__(self, port: _Port, array: Any = None) -> None: ...
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        form = _choose_form(arguments, keywords)
        try:
            handle = form(*arguments, **keywords)
        except TypeError:
            _explain_call(form, arguments, keywords)
            raise
        self._handle, self._pinned, self._exported = handle, None, {}

    @classmethod
    def _around(cls, handle: Pointer) -> Tensor:
        """With a reference of its own to an fv_tensor."""
        tensor = object.__new__(cls)
        tensor._handle = ffi.gc(lib.fv_tensor_retain(handle), lib.fv_tensor_free)
        tensor._pinned, tensor._exported = None, {}
        return tensor

    @classmethod
    def from_dlpack(cls, source: Any, /) -> Tensor:
        """Over the memory of an array of any library, with any strides."""
        return cls._around(borrow(source))

    def _array(self) -> Array:
        """Making an array takes microseconds, so one is kept while it shows the tensor as it is."""
        kept = self._pinned
        if kept is None or not lib.host_is_current(self._handle, kept[0]):
            pinned = Pinned(self._handle)
            kept = self._pinned = pinned.view, np.asarray(pinned)
        return kept[1]

    @property
    def data(self) -> Array:
        """A view that keeps the memory alive. bf16 shows as float16, packed types as bytes."""
        return self._array().view()

    @property
    def bytes_data(self) -> Array:
        """The same memory as a row of bytes."""
        if not self.is_continuous():
            raise UnsupportedError("a tensor with gaps has no row of bytes")
        return self._array().reshape(-1).view(np.uint8)

    def get_element_type(self) -> Type:
        return BY_CODE[lib.fv_tensor_type(self._handle)]

    def get_shape(self) -> Shape:
        return Shape(ffi.unpack(lib.fv_tensor_dims(self._handle), lib.fv_tensor_rank(self._handle)))

    def set_shape(self, shape: ShapeLike) -> None:
        """Keeps the bytes. Shared memory cannot grow past its first size. A tensor's own memory
        can, and arrays that were taken earlier then keep the old memory."""
        dims = list(Shape(shape))
        check(lib.fv_tensor_reshape(self._handle, dims, len(dims)))

    def get_size(self) -> int:
        """The number of elements."""
        return int(lib.fv_tensor_count(self._handle))

    def get_byte_size(self) -> int:
        return int(lib.fv_tensor_byte_size(self._handle))

    def get_strides(self) -> tuple[int, ...]:
        """In bytes."""
        type = self.element_type
        if type._code in PACKED:
            raise UnsupportedError(f"a tensor of the packed type {type.type_name} has no strides")
        strides = ffi.unpack(lib.fv_tensor_strides(self._handle), len(self.shape))
        return tuple(stride * type.size for stride in strides)

    def is_continuous(self) -> bool:
        return bool(lib.fv_tensor_is_dense(self._handle))

    def copy_to(self, target_tensor: Tensor) -> None:
        target_tensor.copy_from(self)

    def copy_from(self, source: Any) -> None:
        """Takes the shape and the elements of a tensor or an array of the same type."""
        other = source if isinstance(source, Tensor) else Tensor.from_dlpack(source)
        if np.may_share_memory(self._array(), other._array()):
            other = Tensor(other)
        if other.element_type is self.element_type:
            self.set_shape(other.shape)
        check(lib.fv_tensor_copy(self._handle, other._handle))

    def _as_numbers(self, error: type[Exception]) -> Array:
        type = self.element_type
        if type is Type.bf16 or type._code in PACKED:
            raise error(f"NumPy has no {type.type_name}; `data` shows the tensor's bits")
        return self._array()

    @property
    def __array_interface__(self) -> dict[str, Any]:
        array = self._as_numbers(TypeError)
        # The taker holds only the tensor, which may move to other memory when it grows.
        self._exported[address(array)] = array
        return array.__array_interface__

    def __dlpack__(self, **options: Any) -> Any:
        return self._as_numbers(BufferError).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array().__dlpack_device__()

    def __copy__(self) -> Tensor:
        return Tensor._around(self._handle)

    def __getstate__(self) -> dict[str, Any]:
        shape = list(self.shape)
        return versioned({"type": self.element_type, "shape": shape, "data": self._array()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state, self)
        Tensor.__init__(self, state["type"], state["shape"])
        self.data[...] = state["data"]

    def __repr__(self) -> str:
        return f"<Tensor: shape{self.shape} type: {self.element_type.type_name}>"

    element_type = member(get_element_type)
    shape = member(get_shape, set_shape)
    size = member(get_size)
    byte_size = member(get_byte_size)
    strides = member(get_strides)


def _explain_call(
    form: Callable[..., Pointer], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> None:
    """Python's own message would name a function that the caller has never seen."""
    try:
        inspect.signature(form).bind(*arguments, **keywords)
    except TypeError as error:
        raise TypeError(f"Tensor(): {error}. {Tensor.__doc__}") from None
