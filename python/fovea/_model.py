"""Models, as graphs of nodes."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fovea._building import build, check_graph
from fovea._calls import PathLike, Pointer, c_string, options
from fovea._compiled import CompiledModel
from fovea._element_types import Type
from fovea._errors import ArgumentError, PortError, ShapeError, check, warn
from fovea._members import member
from fovea._native import ffi, lib
from fovea._nodes import Node, Output, Parameter, Result, as_output, in_running_order
from fovea._ports import PortKey, find, listing, position
from fovea._shapes import (
    Dimension,
    DimensionLike,
    PartialShape,
    PartialShapeLike,
    Shape,
)
from fovea._tensor import Tensor


def _as_results(value: object) -> list[Result]:
    ports = value.outputs() if isinstance(value, Node) else [as_output(value)]
    return [port.node if isinstance(port.node, Result) else Result(port) for port in ports]


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, Node | Output | str) else list(given)


def _copy_graph(ends: Sequence[Node]) -> dict[Node, Any]:
    """Each node's copy. Constants' memory is shared."""
    twins: dict[Node, Any] = {}
    for node in in_running_order(ends):
        twin = twins[node] = copy.copy(node)
        twin._inputs = [twins[port._node]._outputs[port._index] for port in node._inputs]
        twin._outputs = []
        for port in node._outputs:
            twin._add_output(port._type, port.partial_shape).set_names(port._names)
    return twins


class Model:
    """A graph, from its results and its parameters. `Core.read_model` gives one from a file."""

    def __init__(
        self,
        results: Node | Output | Iterable[Node | Output],
        parameters: Iterable[Parameter] | None = None,
        name: str = "",
    ) -> None:
        self._name = name or "Model"
        self._results = [result for value in _as_list(results) for result in _as_results(value)]
        nodes = in_running_order(self._results)
        needed = (node for node in nodes if isinstance(node, Parameter))
        self._parameters = list(needed if parameters is None else parameters)
        if not all(isinstance(node, Parameter) for node in self._parameters):
            raise TypeError("a model's parameters are made by ops.parameter")
        check_graph(nodes, self._parameters)
        self._name_ports()
        self.validate_nodes_and_infer_types()

    def _name_ports(self) -> None:
        for port in self.inputs:
            port.set_names(port.names or [port.node.friendly_name])
        for result in self._results:
            if not result.output(0).names:
                result.input_value(0).set_names([result.friendly_name])

    def _native(self) -> Pointer:
        """An fv_model of it as it is now, which is not to be edited."""
        self.validate_nodes_and_infer_types()
        return build(self._name, self._parameters, self._results)

    def _for_writing(self) -> Pointer:
        return self._native()

    def _compile(self, device: str, properties: Mapping[str, Any]) -> CompiledModel:
        native = self._native()
        inputs = [node._detached() for node in self._parameters]
        outputs = [node._detached() for node in self._results]
        return CompiledModel(native, self._name, inputs, outputs, device, properties)

    def validate_nodes_and_infer_types(self) -> None:
        """Works out all types and shapes again, after a parameter has been changed."""
        for node in in_running_order(self._results):
            node.validate_and_infer_types()

    def get_friendly_name(self) -> str:
        return self._name

    def set_friendly_name(self, name: str) -> None:
        self._name = name

    def get_parameters(self) -> list[Parameter]:
        return list(self._parameters)

    def get_results(self) -> list[Result]:
        return list(self._results)

    def get_result(self) -> Result:
        return self._results[find(self.outputs, "output", None)]

    def get_ordered_ops(self) -> list[Node]:
        return in_running_order([*self._parameters, *self._results])

    def get_ops(self) -> list[Node]:
        return self.get_ordered_ops()

    @property
    def inputs(self) -> list[Output]:
        return [node.output(0) for node in self._parameters]

    @property
    def outputs(self) -> list[Output]:
        return [node.output(0) for node in self._results]

    def input(self, index: PortKey | None = None, *, tensor_name: str | None = None) -> Output:
        """By index or name; without either, the only one."""
        return self.inputs[find(self.inputs, "input", tensor_name or index)]

    def output(self, index: PortKey | None = None, *, tensor_name: str | None = None) -> Output:
        return self.outputs[find(self.outputs, "output", tensor_name or index)]

    def get_output_size(self) -> int:
        return len(self._results)

    def get_output_op(self, index: int) -> Node:
        return self.output(index).node

    def get_output_element_type(self, index: int) -> Type:
        return self.output(index).element_type

    def get_output_partial_shape(self, index: int) -> PartialShape:
        return self.output(index).partial_shape

    def get_output_shape(self, index: int) -> Shape:
        return self.output(index).shape

    def get_parameter_index(self, parameter: Parameter) -> int:
        """-1 for one of another model."""
        return self._parameters.index(parameter) if parameter in self._parameters else -1

    def get_result_index(self, value: Node | Output) -> int:
        """Of a result, or of the value that it takes; -1 for any other."""
        port = as_output(value)
        pairs = enumerate(self._results)
        return next((i for i, node in pairs if port in (*node._inputs, *node._outputs)), -1)

    def is_dynamic(self) -> bool:
        return any(port._shape.is_dynamic for port in (*self.inputs, *self.outputs))

    def reshape(self, partial_shapes: Mapping[Any, PartialShapeLike] | PartialShapeLike, /) -> None:
        """Gives the only input a new shape, or several by a dict whose keys are names, indices or
        ports. If the graph does not fit those shapes, the model stays as it was."""
        given = partial_shapes if isinstance(partial_shapes, Mapping) else {None: partial_shapes}
        shapes = {
            self._parameters[find(self.inputs, "input", key)]: PartialShape(shape)
            for key, shape in given.items()
        }
        earlier = {node: node.partial_shape for node in shapes}
        try:
            self._take_shapes(shapes)
        except BaseException:
            self._take_shapes(earlier)
            raise

    def _take_shapes(self, shapes: Mapping[Parameter, PartialShape]) -> None:
        for node, shape in shapes.items():
            node.set_partial_shape(shape)
        self.validate_nodes_and_infer_types()

    def add_outputs(self, outputs: str | Output | Iterable[str | Output]) -> list[Output]:
        """Makes values inside the graph, or those with these names, outputs too."""
        return [self._add_output(key) for key in _as_list(outputs)]

    def _add_output(self, key: str | Output) -> Output:
        values = [port for node in self.get_ordered_ops() for port in node._outputs]
        index = position(values, key if isinstance(key, str) else as_output(key))
        if index is None:
            raise PortError(f"{self._name} has no value {key!r}")
        if self.get_result_index(values[index]) < 0:
            self._results.append(Result(values[index]))
            self._name_ports()
        return self.output(self.get_result_index(values[index]))

    def clone(self) -> Model:
        """A copy that is edited apart from this one, and shares its weights."""
        twins = _copy_graph([*self._parameters, *self._results])
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        clone._parameters = [twins[node] for node in self._parameters]
        clone._results = [twins[node] for node in self._results]
        return clone

    def evaluate(self, output_tensors: Sequence[Tensor], input_tensors: Sequence[Tensor]) -> bool:
        """Runs the model on the reference device, and fills the given tensors."""
        for kind, given, ports in (
            ("input", input_tensors, self._parameters),
            ("output", output_tensors, self._results),
        ):
            if len(given) != len(ports):
                raise ArgumentError(
                    f"{self._name} has {len(ports)} {kind}s, but was given {len(given)} tensors"
                )
        request = self._compile("REFERENCE", {}).create_infer_request()
        request.set_input_tensors(dict(enumerate(input_tensors)))
        request.set_output_tensors(dict(enumerate(output_tensors)))
        request.infer(share_outputs=True)
        return True

    def __deepcopy__(self, memo: object) -> Model:
        return self.clone()

    def __repr__(self) -> str:
        return listing(f"Model: '{self._name}'", self.inputs, self.outputs)

    get_name = get_friendly_name
    name = member(get_friendly_name)
    friendly_name = member(get_friendly_name, set_friendly_name)
    parameters = member(get_parameters)
    results = member(get_results)
    result = member(get_result)
    dynamic = member(is_dynamic)


def _batch_axes(model: Model) -> dict[Output, int]:
    named = (node for node in model.parameters if node.layout.has_name("N"))
    axes = {node.output(0): node.layout.get_index_by_name("N") for node in named}
    if not axes:
        raise ArgumentError(
            f"no input of {model.name} has a layout with N; "
            'set one, as in model.get_parameters()[0].set_layout("N...")'
        )
    return axes


def get_batch(model: Model) -> Dimension:
    """The length of the inputs' axes that their layouts call N."""
    lengths = [port._shape[axis] for port, axis in _batch_axes(model).items()]
    if not all(a.compatible(b) for a in lengths for b in lengths):
        raise ShapeError(f"the inputs of {model.name} have batches of {list(map(str, lengths))}")
    return max(lengths, key=lambda length: length.is_static)


def set_batch(model: Model, batch_size: DimensionLike) -> None:
    shapes = {}
    for port, axis in _batch_axes(model).items():
        shapes[port] = port.partial_shape
        shapes[port][axis] = batch_size
    model.reshape(shapes)


def save_model(model: Model, output_model: PathLike, compress_to_fp16: bool = True) -> None:
    """Writes one ONNX file. As in OpenVINO, the layers' weights are stored as f16 by default."""
    precision = lib.FV_PRECISION_F16 if compress_to_fp16 else lib.FV_PRECISION_F32
    chosen = options("fv_model_write_options", precision=precision)
    check(lib.fv_model_write(model._for_writing(), c_string(output_model), chosen, ffi.NULL))
    if os.fspath(output_model).endswith(".xml"):
        warn(f"{os.fspath(output_model)} is ONNX, not IR, and has no .bin file; name it .onnx")
