"""Models that were read from a file or from its bytes."""

import io
import os
from typing import Any, TypeAlias

import numpy as np

from fovea._arrays import borrow
from fovea._building import check_shapes
from fovea._calls import PathLike, Pointer, c_string, create, interruptible, options, text
from fovea._element_types import BY_CODE, Type
from fovea._errors import PortError, UnsupportedError, check
from fovea._model import Model
from fovea._native import ffi, lib
from fovea._nodes import Node, Output, Parameter, Result, as_output
from fovea._ports import position
from fovea._shapes import PartialShape, from_c, to_c
from fovea._tensor import Tensor

Source: TypeAlias = PathLike | bytes | bytearray | memoryview | io.BytesIO | Tensor


def _in_memory(source: Any, what: str) -> Pointer:
    """The bytes as an fv_tensor, or None for a path. The model goes on using them, so those that
    could change are copied, unless they come as a Tensor, which exists to be shared."""
    if isinstance(source, Tensor):
        return source._handle
    if isinstance(source, str) and source.lstrip().startswith("<"):
        source = source.encode()
    if isinstance(source, str | os.PathLike):
        return None
    if isinstance(source, io.BytesIO):
        source = source.getvalue()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise TypeError(f"the {what} must be a path or bytes, not {type(source).__name__}")
    return borrow(np.frombuffer(bytes(source), np.uint8))


def read(model: Any, weights: Any) -> Model:
    chosen = options("fv_model_options", progress=lib.host_keep_going)
    kept = None if weights is None else _in_memory(weights, "weights")
    if kept and lib.fv_tensor_byte_size(kept):
        chosen.weights_memory = kept
    elif not kept and weights:
        chosen.weights = kept = c_string(weights)
    content = _in_memory(model, "model")
    call = (lib.fv_model_read_memory, content) if content else (lib.fv_model_read, c_string(model))
    return ReadModel(create("fv_model", interruptible, None, None, *call, chosen))


def _description(port: Pointer) -> tuple[Type, PartialShape]:
    return BY_CODE[port.type], from_c(port)


class ReadModel(Model):
    """A model whose graph the library holds. Only its ports are nodes that can be edited."""

    def __init__(self, handle: Pointer) -> None:
        self._handle = handle  # never edited: clones share it
        self._name = text(lib.fv_model_name(handle))
        self._parameters, self._results = [], []
        for index in range(lib.fv_model_input_count(handle)):
            port = lib.fv_model_input(handle, index)
            self._parameters.append(Parameter(*_description(port), text(port.name)))
        self._describe_outputs()

    def _describe_outputs(self) -> None:
        for index in range(lib.fv_model_output_count(self._handle)):
            port = lib.fv_model_output(self._handle, index)
            if index == len(self._results):
                source = Node("Output", [], text(port.name))._add_output(*_description(port))
                source.set_names([text(port.name)])
                self._results.append(Result(source, text(port.name)))
            source = self._results[index].input_value(0)
            source._type, source._shape = _description(port)
            self._results[index].validate_and_infer_types()

    def _edit(self) -> Pointer:
        return create("fv_model", lib.fv_model_clone, self._handle)

    def _native(self) -> Pointer:
        self.validate_nodes_and_infer_types()
        return self._handle

    def _for_writing(self) -> Pointer:
        sides = (self.inputs, lib.fv_model_input), (self.outputs, lib.fv_model_output)
        for ports, port_at in sides:
            for index, port in enumerate(ports):
                if (name := text(port_at(self._handle, index).name)) not in port.names:
                    raise UnsupportedError(
                        f"{self._name}: a model that was read is saved with its own names, "
                        f"but '{name}' has been renamed"
                    )
        return self._native()

    def validate_nodes_and_infer_types(self) -> None:
        edited = None
        for index, port in enumerate(self.inputs):
            type, shape = _description(lib.fv_model_input(self._handle, index))
            if port._type is not type:
                raise UnsupportedError(
                    f"{self._name}: the input types of a model that was read cannot be changed"
                )
            if not shape.same_scheme(port._shape):
                edited = edited or self._edit()
                check(lib.fv_model_set_input_shape(edited, index, *to_c(port._shape)))
        if edited:
            check_shapes(edited)
            self._handle = edited
            self._describe_outputs()

    def get_ordered_ops(self) -> list[Node]:
        """Between the ports are the library's nodes, with ONNX's operators. They tell only their
        own names and their outputs'."""
        nodes, native = [], ffi.NULL
        while native := lib.fv_model_next_node(self._handle, native):
            nodes.append(
                Node(text(lib.fv_node_operator(native)), [], text(lib.fv_node_name(native)))
            )
            for index in range(lib.fv_node_output_count(native)):
                name = text(lib.fv_value_name(lib.fv_node_output(native, index)))
                port = nodes[-1]._add_output(Type.dynamic, PartialShape.dynamic())
                port.set_names([name] if name else [])
        return [*self._parameters, *nodes, *self._results]

    def _add_output(self, key: str | Output) -> Output:
        name = key if isinstance(key, str) else as_output(key).any_name
        if position(self.outputs, name) is None:
            edited, word = self._edit(), c_string(name)
            if not (value := lib.fv_model_find_value(edited, word)):
                raise PortError(f"{self._name} has no value {name!r}")
            check(lib.fv_model_add_output(edited, word, value))
            self._handle = edited
            self._describe_outputs()
        return self.output(name)
