"""The tensors that are bound to a request's ports, and the way of arrays into them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fovea._arrays import PACKED, Array, as_array, borrow
from fovea._calls import Pointer
from fovea._element_types import Type, encode
from fovea._errors import ShapeError, UnsupportedError, check
from fovea._native import ffi, lib
from fovea._nodes import Boundary, Output
from fovea._ports import find
from fovea._shapes import Shape
from fovea._tensor import Tensor


def _check_fits(kind: str, port: Output, shape: Sequence[int]) -> None:
    if not port._shape.compatible(shape):
        raise ShapeError(
            f"{kind} '{port.any_name}' has the shape {port._shape}, but was given {Shape(shape)}"
        )


def _check_is_tensor(tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor, found {type(tensor).__name__}")


class InputSlot:
    """One input. It knows its port in the forms that are quickest to compare an array with."""

    def __init__(self, request: Pointer, index: int, port: Output) -> None:
        self._request, self._index, self._port = request, index, port
        self._code = port._type._code
        self._is_plain = port._type is not Type.bf16 and self._code not in PACKED
        self._dtype = port._type.to_dtype()
        # The library checks all else, but knows nothing of bounds.
        dims = port._shape._dims or ()
        self._is_bounded = any(dim.is_dynamic and dim != -1 for dim in dims)
        self._bound: Tensor | None = None  # None if only the library has it
        self._target = self.get()  # where arrays are copied to

    def get(self) -> Tensor:
        if self._bound is None:
            found = ffi.new("fv_tensor **")
            check(lib.fv_request_input(self._request, self._index, found))
            self._bound = Tensor._around(found[0])
        return self._bound

    def _bind(self, tensor: Tensor) -> None:
        if self._is_bounded:
            _check_fits("input", self._port, tensor.shape)
        check(lib.fv_request_set_input(self._request, self._index, tensor._handle))
        self._bound = tensor

    def set(self, tensor: Tensor) -> None:
        _check_is_tensor(tensor)
        self._bind(tensor)
        if not lib.fv_tensor_is_read_only(tensor._handle):
            self._target = tensor

    def set_batch(self, items: Sequence[Tensor]) -> None:
        for item in items:
            _check_is_tensor(item)
        node = self._port.node
        assert isinstance(node, Boundary)
        if node.layout.has_name("N") and node.layout.get_index_by_name("N") != 0:
            raise UnsupportedError(
                f"tensors are joined along their first axis, "
                f"but input '{self._port.any_name}' has the layout {node.layout}"
            )
        if self._is_bounded and items and all(item.shape for item in items):
            joined = [sum(item.shape[0] for item in items), *items[0].shape[1:]]
            _check_fits("input", self._port, joined)
        handles = [item._handle for item in items]
        check(lib.fv_request_set_input_batch(self._request, self._index, handles, len(handles)))
        self._bound = None

    def feed(self, value: Any, share: bool) -> None:
        """What is fed is only lent: no later array is copied into it."""
        if type(value) is not np.ndarray:
            if isinstance(value, Tensor):
                return self._bind(value)
            value = as_array(value)
        if self._is_plain and value.dtype == self._dtype:
            return self._lend(value) if share else self._copy(value)
        if value.dtype.kind not in "biuf" and value.dtype.name != "bfloat16":
            found = type(value.item()).__name__ if value.size == 1 else value.dtype
            raise TypeError(f"input '{self._port.any_name}' takes numbers, not {found}")
        return self._copy(value) if self._is_plain else self._copy_bits(value)

    def _lend(self, array: Array) -> None:
        if self._is_bounded:
            _check_fits("input", self._port, array.shape)
        flags, place = array.flags, (self._request, self._index)
        if flags.c_contiguous and flags.aligned:  # the usual case, in one call
            memory = ffi.from_buffer(array), array.nbytes, not flags.writeable, self._code
            status = lib.host_lend_input(*place, array.shape, array.ndim, *memory, id(array))
        else:
            status = lib.fv_request_set_input(*place, borrow(array))
        if not status:
            self._bound = None
        check(status)

    def _take_shape(self, shape: Sequence[int]) -> Array:
        _check_fits("input", self._port, shape)
        self._target.set_shape(shape)
        return self._target._array()

    def _copy(self, array: Array) -> None:
        target = self._target._array()
        if target.shape != array.shape:
            target = self._take_shape(array.shape)
        target[...] = array
        if self._bound is not self._target:
            self._bind(self._target)

    def _copy_bits(self, array: Array) -> None:
        """An array like the tensor's `data` holds bits. Any other holds values."""
        port = self._port
        if port._type is Type.bf16:
            holds_bits = array.dtype.name in ("float16", "bfloat16")
            shape = array.shape
        else:
            holds_bits = array.itemsize == 1 and not port._shape.compatible(array.shape)
            shape = tuple(port.shape) if holds_bits else array.shape
        bits = array.view(self._dtype) if holds_bits else encode(array, port._type)
        target = self._take_shape(shape)
        if bits.size != target.size:
            raise ShapeError(
                f"input '{port.any_name}' takes {target.size} packed bytes, or values of the shape "
                f"{port._shape}, but was given {Shape(array.shape)}"
            )
        target[...] = bits.reshape(target.shape)
        self._bind(self._target)


class OutputSlot:
    """One output, whose tensor stays the same from run to run."""

    def __init__(self, request: Pointer, index: int, port: Output) -> None:
        self._request, self._index, self._port = request, index, port
        found = ffi.new("fv_tensor **")
        check(lib.fv_request_output(request, index, found))
        self.tensor = Tensor._around(found[0])

    def get(self) -> Tensor:
        return self.tensor

    def _bind(self, tensor: Tensor) -> None:
        check(lib.fv_request_set_output(self._request, self._index, tensor._handle))
        self.tensor = tensor

    def set(self, tensor: Tensor) -> None:
        _check_is_tensor(tensor)
        if self._port._shape.is_static:
            _check_fits("output", self._port, tensor.shape)
        self._bind(tensor)

    def take(self) -> Array:
        """The caller's own array. A large one is not copied, and the next run makes another."""
        array = self.tensor._array()
        if array.nbytes < 1 << 17:
            return array.copy()
        self._bind(Tensor(self.tensor.element_type, [0]))
        return array


def feed(slots: Sequence[InputSlot], ports: Sequence[Output], inputs: Any, share: bool) -> None:
    """Binds what `infer` takes: nothing, one array, a list of them or a dict."""
    if type(inputs) is np.ndarray and len(slots) == 1:
        slots[0].feed(inputs, share)
    elif isinstance(inputs, list | tuple) and not _is_one_array(inputs, ports):
        for index, value in enumerate(inputs):
            slots[index if index < len(slots) else find(ports, "input", index)].feed(value, share)
    elif isinstance(inputs, dict | Mapping):
        for key, value in inputs.items():
            if key is None:
                raise TypeError("an input is chosen by name, index or port, not by None")
            slots[find(ports, "input", key)].feed(value, share)
    elif inputs is not None:
        if not isinstance(inputs, Tensor) and as_array(inputs).dtype == object:
            raise TypeError(f"expected an array, a list or a dict, found {type(inputs).__name__}")
        slots[find(ports, "input", None)].feed(inputs, share)


def _is_one_array(items: Sequence[Any], ports: Sequence[Output]) -> bool:
    """Whether a list is the only input's numbers, and not a list of inputs."""
    if len(ports) != 1 or not items or not isinstance(items[0], list | tuple | int | float):
        return False
    return len(items) > 1 or ports[0]._shape.rank != np.ndim(items[0])
