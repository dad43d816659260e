"""Arrays to tensors and back, without copies. Each side keeps the other's memory alive."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fovea._calls import Pointer, create
from fovea._errors import UnsupportedError
from fovea._native import ffi, lib

Array: TypeAlias = NDArray[Any]

_TYPES: dict[np.dtype[Any], int] = {
    np.dtype(name): getattr(lib, f"FV_TYPE_{name[0].upper()}{np.dtype(name).itemsize * 8}")
    for name in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
} | {np.dtype(np.bool_): lib.FV_TYPE_BOOL}

PACKED = frozenset({lib.FV_TYPE_U1, lib.FV_TYPE_U4, lib.FV_TYPE_I4})

# The types that NumPy lacks show their bits in the types that OpenVINO chose for them.
DTYPES: dict[int, np.dtype[Any]] = {code: dtype for dtype, code in _TYPES.items()} | {
    lib.FV_TYPE_BF16: np.dtype(np.float16),
    lib.FV_TYPE_U1: np.dtype(np.uint8),
    lib.FV_TYPE_U4: np.dtype(np.uint8),
    lib.FV_TYPE_I4: np.dtype(np.int8),
}


def type_of(dtype: np.dtype[Any]) -> int:
    """The fv_type of a NumPy type of either byte order, or of ml_dtypes' bfloat16."""
    code = _TYPES.get(dtype) or _TYPES.get(dtype.newbyteorder("="))
    if code is None and dtype.name != "bfloat16":
        raise UnsupportedError(f"a tensor holds integers, floats or booleans, not {dtype}")
    return code or int(lib.FV_TYPE_BF16)


def as_array(source: Any) -> Array:
    """NumPy's view of anything with the array interface, DLPack or a buffer; a copy of a list."""
    if isinstance(source, np.ndarray):
        return source
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array_interface__"):
        return np.from_dlpack(source)
    return np.asarray(source)


def can_borrow(array: Array) -> bool:
    """Whether C can read the elements where they are."""
    return array.flags.aligned and array.dtype.isnative


def address(array: Array) -> int:
    """Where the first element is."""
    return int(array.__array_interface__["data"][0])


def extent(array: Array) -> tuple[int, int]:
    """The bytes that the elements span ahead of the first, and from it on."""
    if array.flags.c_contiguous:
        return 0, array.nbytes
    before, after = 0, array.itemsize
    for size, stride in zip(array.shape, array.strides, strict=True):
        if stride < 0:
            before -= (size - 1) * stride
        else:
            after += (size - 1) * stride
    return before, after


def borrow(source: Any) -> Pointer:
    """An fv_tensor over an array-like's memory, with any strides, which keeps that memory alive.
    Only a list, and an array that is misaligned or of the other byte order, is copied."""
    array = as_array(source)
    code = type_of(array.dtype)
    if not can_borrow(array):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    dims = ffi.new("int64_t[]", array.shape)
    strides = ffi.new("int64_t[]", [stride // array.itemsize for stride in array.strides])
    data = ffi.cast("void *", address(array))
    fields = (code, array.ndim, dims, strides, data, *extent(array), not array.flags.writeable)
    return create("fv_tensor", lib.host_borrow, ffi.new("host_array *", fields), id(array))


def _bytes_from_start(array: Array) -> int:
    """Of a dense array's own bytes, and those after them that the array which it views holds."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    is_whole = owner.flags.c_contiguous or owner.flags.f_contiguous
    if owner is array or not is_whole or address(array) < address(owner):
        return array.nbytes
    return max(array.nbytes, address(owner) + owner.nbytes - address(array))


def reinterpret(array: Array, code: int, dims: list[int]) -> Pointer:
    """An fv_tensor of any type and shape, from the start of a dense array. It may reach past the
    array's end as far as the array's owner does."""
    lengths, data = ffi.new("int64_t[]", dims), ffi.cast("void *", address(array))
    reach = _bytes_from_start(array)
    fields = (code, len(dims), lengths, ffi.NULL, data, 0, reach, not array.flags.writeable)
    whole = create("fv_tensor", lib.host_borrow, ffi.new("host_array *", fields), id(array))
    # As a view it cannot grow into the rest of the owner's memory.
    return create("fv_tensor", lib.fv_tensor_reinterpret, whole, code, dims, len(dims))


class Pinned:
    """The base of an array over a tensor's memory."""

    __slots__ = ("__array_interface__", "view")

    def __init__(self, tensor: Pointer) -> None:
        found = ffi.new("host_array *")
        self.view = create("fv_tensor", lib.host_pin, tensor, found)
        dtype = DTYPES[found.type]
        strides = None
        if found.strides:
            strides = tuple(stride * dtype.itemsize for stride in found.strides[0 : found.rank])
        self.__array_interface__ = {
            "version": 3,
            "typestr": dtype.str,
            "shape": (found.after,) if found.type in PACKED else tuple(found.dims[0 : found.rank]),
            "strides": strides,
            "data": (int(ffi.cast("uintptr_t", found.data)), found.read_only),
        }


def view(tensor: Pointer) -> Array:
    """An array over an fv_tensor's memory, which stays valid whatever becomes of the tensor.
    A packed type shows as a row of bytes."""
    return np.asarray(Pinned(tensor))
