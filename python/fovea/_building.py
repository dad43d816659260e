"""Turns nodes into a model of the library's, which translates each layer and finds its shapes."""

from collections.abc import Mapping, Sequence

from fovea._calls import Pointer, c_string, create, options
from fovea._element_types import BY_CODE, Type
from fovea._errors import ArgumentError, UnsupportedError, check
from fovea._native import ffi, lib
from fovea._nodes import Constant, Node, Output, Parameter, Result, in_running_order
from fovea._shapes import PartialShape, from_c, to_c

_OPSET = 13


class Layer(Node):
    """One of OpenVINO's operations, with its attributes as an IR file spells them."""

    def __init__(
        self,
        type_name: str,
        inputs: Sequence[Output],
        attributes: Mapping[str, str],
        declared: Sequence[tuple[Type | int, PartialShape]],
        name: str | None,
    ) -> None:
        """`declared` has each output's type, or the index of the input whose type it takes."""
        super().__init__(type_name, inputs, name)
        self._attributes, self._declared = dict(attributes), declared
        self._is_known_early = type_name == "ShapeOf" or all(map(_is_known_early, inputs))
        self._edits_seen: int | None = None
        for index in range(len(declared)):
            self._add_output(*self._declaration(index))
        self.validate_and_infer_types()

    def _declaration(self, index: int) -> tuple[Type, PartialShape]:
        type, shape = self._declared[index]
        return self._inputs[type]._type if isinstance(type, int) else type, shape

    def validate_and_infer_types(self) -> None:
        """Builds this layer alone, with the constants and the sums of shapes that it reads."""
        edits = Parameter._edits
        if self._edits_seen == edits:
            return
        nodes = in_running_order([self], stops_at=lambda port: not _is_known_early(port))
        fed = [port for node in nodes for port in node._inputs if not _is_known_early(port)]
        model = _assemble("the graph", list(dict.fromkeys(fed)), nodes, self._outputs)
        check_shapes(model)
        for index, output in enumerate(self._outputs):
            port = lib.fv_model_output(model, index)
            output._type = BY_CODE[port.type] if port.type else self._declaration(index)[0]
            output._shape = from_c(port)
        self._edits_seen = edits


def _is_known_early(port: Output) -> bool:
    """Whether the elements follow from constants and shapes alone."""
    node = port._node
    return isinstance(node, Constant) or (isinstance(node, Layer) and node._is_known_early)


def _is_fixed(port: Pointer) -> bool:
    return from_c(port).is_static


def check_shapes(model: Pointer) -> None:
    """Fixed inputs leave an output open if its size depends on data, or if the graph does not fit
    together. Compiling tells which, and why."""
    inputs = (lib.fv_model_input(model, i) for i in range(lib.fv_model_input_count(model)))
    outputs = (lib.fv_model_output(model, i) for i in range(lib.fv_model_output_count(model)))
    if all(map(_is_fixed, inputs)) and not all(map(_is_fixed, outputs)):
        device = c_string("reference")
        chosen = options("fv_engine_options", device=device, thread_count=1)
        create("fv_engine", lib.fv_engine_create, model, chosen)


def _port_names(ports: Sequence[Output]) -> list[Pointer]:
    """The library wants one name for each, and no two alike."""
    names: dict[str, None] = {}
    for port in ports:
        name = min(port.names, default=port._node.friendly_name)
        while name in names:
            name += f".{len(names)}"
        names[name] = None
    return [c_string(name) for name in names]


def _add_layer(
    model: Pointer, layer: Layer, values: dict[Output, Pointer], used: set[Output]
) -> None:
    ports = [(values[port], port._type, port._shape) for port in layer._inputs]
    for index, port in enumerate(layer._outputs):
        type, shape = layer._declaration(index)
        ports.append((ffi.NULL, type if index == 0 or port in used else Type.dynamic, shape))
    fields = [(value, type._code, *to_c(shape)[::-1]) for value, type, shape in ports]
    array, count = ffi.new("fv_openvino_port[]", fields), len(layer._inputs)
    words = [c_string(word) for pair in layer._attributes.items() for word in pair]
    what = c_string(layer._type_name), _OPSET, c_string(layer.friendly_name), [*words, ffi.NULL]
    outputs = array + count, len(layer._outputs)
    check(lib.fv_model_add_openvino_layer(model, *what, array, count, *outputs))
    values.update((port, array[count + port._index].value) for port in layer._outputs)


def _assemble(
    name: str, inputs: Sequence[Output], nodes: Sequence[Node], outputs: Sequence[Output]
) -> Pointer:
    model = create("fv_model", lib.fv_model_create, c_string(name))
    values: dict[Output, Pointer] = {}
    added = ffi.new("fv_value **")
    for port, word in zip(inputs, _port_names(inputs), strict=True):
        check(lib.fv_model_add_input(model, word, port._type._code, *to_c(port._shape), added))
        values[port] = added[0]
    used = {port for node in nodes for port in node._inputs}.union(outputs)
    for node in nodes:
        if isinstance(node, Layer):
            _add_layer(model, node, values, used)
        elif isinstance(node, Constant):
            word = c_string(node.friendly_name)
            check(lib.fv_model_add_constant(model, word, node._tensor._handle, added))
            values[node._outputs[0]] = added[0]
        elif isinstance(node, Result):
            values[node._outputs[0]] = values[node._inputs[0]]
    for port, word in zip(outputs, _port_names(outputs), strict=True):
        check(lib.fv_model_add_output(model, word, values[port]))
    return model


def check_graph(nodes: Sequence[Node], parameters: Sequence[Parameter]) -> None:
    """Refuses nodes that cannot be built into a model with those inputs."""
    listed = set(parameters)
    if len(listed) < len(parameters):
        raise ArgumentError("a parameter is listed twice")
    for node in nodes:
        if isinstance(node, Parameter):
            if node not in listed:
                raise ArgumentError(f"the results need {node!r}, which is not among the parameters")
        elif not isinstance(node, Layer | Constant | Result) or not (
            node._inputs or isinstance(node, Constant)
        ):
            raise UnsupportedError(
                f"{node!r} is of a model that was read or compiled, and no other can be built on it"
            )


def build(name: str, parameters: Sequence[Parameter], results: Sequence[Result]) -> Pointer:
    """The fv_model of a whole graph."""
    inputs = [parameter.output(0) for parameter in parameters]
    outputs = [result.output(0) for result in results]
    return _assemble(name, inputs, in_running_order(results), outputs)
