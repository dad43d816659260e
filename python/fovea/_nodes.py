"""The nodes of a graph, and their ports."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fovea._arrays import Array
from fovea._element_types import Type, TypeLike
from fovea._errors import PortError
from fovea._layout import Layout
from fovea._members import member
from fovea._shapes import PartialShape, PartialShapeLike, Shape
from fovea._tensor import Tensor

_numbers = itertools.count(1)


def _sign(function: str, reflected: bool) -> Callable[[Node, Any], Node]:
    def operate(self: Node, other: Any) -> Any:
        from fovea import ops  # which is built on this module

        return getattr(ops, function)(*((other, self) if reflected else (self, other)))

    return operate


class Output:
    """A value that a node gives, which is also what a model's inputs and outputs are."""

    def __init__(self, node: Node, index: int, type: Type, shape: PartialShape) -> None:
        self._node, self._index, self._type, self._shape = node, index, type, shape
        self._names: set[str] = set()

    def get_node(self) -> Node:
        return self._node

    def get_index(self) -> int:
        """Among its node's outputs."""
        return self._index

    def get_tensor(self) -> Output:
        """OpenVINO keeps the names, type and shape in an object apart. Here the port has them."""
        return self

    def get_element_type(self) -> Type:
        return self._type

    def get_partial_shape(self) -> PartialShape:
        return PartialShape(self._shape)

    def get_shape(self) -> Shape:
        return self._shape.to_shape()

    def get_names(self) -> set[str]:
        """A Result without names of its own goes by those of its input."""
        if not self._names and isinstance(self._node, Result) and self._node._inputs:
            return self._node._inputs[0].get_names()
        return set(self._names)

    def set_names(self, names: Iterable[str]) -> None:
        chosen = set(names)
        if isinstance(names, str) or not all(isinstance(name, str) for name in chosen):
            raise TypeError(f"expected a set of names, found {names!r}")
        self._names = chosen

    def add_names(self, names: Iterable[str]) -> None:
        earlier = self.get_names()
        self.set_names(names)
        self._names |= earlier

    def get_any_name(self) -> str:
        """The name that sorts first."""
        if not self.names:
            raise PortError(f"output {self._index} of '{self._node.friendly_name}' has no name")
        return min(self.names)

    def __repr__(self) -> str:
        names = ", ".join(sorted(self.names))
        return f"<Output: names[{names}] shape{self._shape} type: {self._type.type_name}>"

    node = member(get_node)
    index = member(get_index)
    tensor = member(get_tensor)
    element_type = member(get_element_type)
    partial_shape = member(get_partial_shape)
    shape = member(get_shape)
    names = member(get_names, set_names)
    any_name = member(get_any_name)


@dataclasses.dataclass(frozen=True)
class Input:
    """Where a node takes a value."""

    _node: Node
    _index: int

    def get_node(self) -> Node:
        return self._node

    def get_index(self) -> int:
        return self._index

    def get_source_output(self) -> Output:
        return self._node.input_value(self._index)

    def get_element_type(self) -> Type:
        return self.get_source_output().element_type

    def get_partial_shape(self) -> PartialShape:
        return self.get_source_output().partial_shape

    def get_shape(self) -> Shape:
        return self.get_source_output().shape


class Node:
    """An operation in a graph. The functions of `fovea.ops` make them."""

    def __init__(self, type_name: str, inputs: Sequence[Output], name: str | None) -> None:
        self._type_name, self._inputs = type_name, list(inputs)
        self._outputs: list[Output] = []
        self._name = f"{type_name}_{next(_numbers)}"
        self._friendly_name = name or self._name

    def _add_output(self, type: Type, shape: PartialShape) -> Output:
        self._outputs.append(Output(self, len(self._outputs), type, shape))
        return self._outputs[-1]

    def validate_and_infer_types(self) -> None:
        """Works out the outputs' types and shapes again, from those of the inputs."""

    def get_type_name(self) -> str:
        return self._type_name

    def get_name(self) -> str:
        """One that no other node has."""
        return self._name

    def get_friendly_name(self) -> str:
        return self._friendly_name

    def set_friendly_name(self, name: str) -> None:
        self._friendly_name = name

    def _pick(self, ports: list[Output], kind: str, index: int) -> Output:
        if not 0 <= index < len(ports):
            raise PortError(f"'{self._friendly_name}' has no {kind} {index}; it has {len(ports)}")
        return ports[index]

    def _only_output(self) -> Output:
        if len(self._outputs) != 1:
            raise PortError(
                f"'{self._friendly_name}' has {len(self._outputs)} outputs; choose by output(index)"
            )
        return self._outputs[0]

    def get_input_size(self) -> int:
        return len(self._inputs)

    def input(self, input_index: int) -> Input:
        self.input_value(input_index)
        return Input(self, input_index)

    def inputs(self) -> list[Input]:
        return [Input(self, index) for index in range(len(self._inputs))]

    def input_value(self, index: int) -> Output:
        return self._pick(self._inputs, "input", index)

    def input_values(self) -> list[Output]:
        return list(self._inputs)

    def get_input_element_type(self, index: int) -> Type:
        return self.input_value(index).element_type

    def get_input_partial_shape(self, index: int) -> PartialShape:
        return self.input_value(index).partial_shape

    def get_input_shape(self, index: int) -> Shape:
        return self.input_value(index).shape

    def get_output_size(self) -> int:
        return len(self._outputs)

    def output(self, output_index: int) -> Output:
        return self._pick(self._outputs, "output", output_index)

    def outputs(self) -> list[Output]:
        return list(self._outputs)

    def get_output_tensor(self, index: int) -> Output:
        return self.output(index)

    def get_output_element_type(self, index: int) -> Type:
        return self.output(index).element_type

    def get_output_partial_shape(self, index: int) -> PartialShape:
        return self.output(index).partial_shape

    def get_output_shape(self, index: int) -> Shape:
        return self.output(index).shape

    def get_element_type(self) -> Type:
        return self._only_output().element_type

    @property
    def shape(self) -> Shape:
        return self._only_output().shape

    def __repr__(self) -> str:
        shapes = ", ".join(str(output._shape) for output in self._outputs)
        return f"<{self._type_name}: '{self._friendly_name}' ({shapes})>"

    name = member(get_name)
    friendly_name = member(get_friendly_name, set_friendly_name)

    __array_ufunc__ = None  # so that an array on the left leaves the operation to the node
    __add__, __radd__ = _sign("add", False), _sign("add", True)
    __sub__, __rsub__ = _sign("subtract", False), _sign("subtract", True)
    __mul__, __rmul__ = _sign("multiply", False), _sign("multiply", True)
    __truediv__, __rtruediv__ = _sign("divide", False), _sign("divide", True)


class Boundary(Node):
    """Where values enter or leave a model."""

    _layout = Layout()

    def get_layout(self) -> Layout:
        return self._layout

    def set_layout(self, layout: Layout | str) -> None:
        self._layout = Layout(layout)

    def _detached(self) -> Output:
        """A port as this node's is now, which later edits of the model do not reach."""
        port = self._outputs[0]
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _inputs=[], _outputs=[])
        twin._add_output(port._type, port.partial_shape).set_names(port.names)
        return twin._outputs[0]

    layout = member(get_layout, set_layout)


class Parameter(Boundary):
    """An input of a model."""

    _edits = 0  # of any parameter: until this moves, no layer need work out its shapes again

    def __init__(self, type: Type, shape: PartialShapeLike, name: str | None = None) -> None:
        super().__init__("Parameter", [], name)
        self._add_output(type, PartialShape(shape)).set_names([name] if name else [])

    def get_partial_shape(self) -> PartialShape:
        return self._outputs[0].partial_shape

    def set_partial_shape(self, partial_shape: PartialShapeLike) -> None:
        self._outputs[0]._shape = PartialShape(partial_shape)
        Parameter._edits = next(_numbers)

    def set_element_type(self, element_type: TypeLike) -> None:
        self._outputs[0]._type = Type(element_type)
        Parameter._edits = next(_numbers)

    partial_shape = member(get_partial_shape, set_partial_shape)
    element_type = member(Node.get_element_type, set_element_type)


class Result(Boundary):
    """An output of a model."""

    def __init__(self, source: Output, name: str | None = None) -> None:
        super().__init__("Result", [source], name)
        self._add_output(source._type, source._shape)

    def validate_and_infer_types(self) -> None:
        for source, output in zip(self._inputs, self._outputs, strict=False):
            output._type, output._shape = source._type, source._shape


class Constant(Node):
    """A value that is part of a model."""

    def __init__(self, tensor: Tensor, name: str | None = None) -> None:
        super().__init__("Constant", [], name)
        self._tensor = tensor
        self._add_output(tensor.element_type, PartialShape(tensor.shape))

    def get_data(self) -> Array:
        """A view that cannot be written, since compiled models may share the memory."""
        data = self._tensor.data
        data.flags.writeable = False
        return data

    def get_vector(self) -> Array:
        return self.data.flatten()

    def get_byte_size(self) -> int:
        return self._tensor.byte_size

    data = member(get_data)


def as_output(value: object) -> Output:
    if not isinstance(value, Node | Output):
        raise TypeError(f"expected a node or an output, found {value!r}")
    return value._only_output() if isinstance(value, Node) else value


def in_running_order(
    ends: Iterable[Node], stops_at: Callable[[Output], bool] = lambda _: False
) -> list[Node]:
    """Those nodes and all that they need, but for what lies behind values that it `stops_at`."""
    order: dict[Node, None] = {}
    # Without recursion: a network may be thousands of layers deep.
    stack = [(node, False) for node in reversed(list(ends))]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            order[node] = None
        elif node not in order:
            stack.append((node, True))
            stack += [(port._node, False) for port in node._inputs[::-1] if not stops_at(port)]
    return list(order)
