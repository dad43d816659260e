"""From a function's arguments to a layer: operands, attributes as text, and type names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fovea._arrays import as_array
from fovea._building import Layer
from fovea._element_types import BY_NAME, Type, TypeLike, encode
from fovea._errors import ShapeError, UnsupportedError
from fovea._nodes import Constant, Node, Output, Parameter, Result, as_output
from fovea._shapes import PartialShape, PartialShapeLike
from fovea._tensor import Tensor

Operand: TypeAlias = Node | Output | Tensor | ArrayLike
Name: TypeAlias = str | None
Ints: TypeAlias = Sequence[int]


def named_type(given: TypeLike) -> Type:
    """Here "i8" has 8 bits, and Python's own numbers have 32."""
    if isinstance(given, str) and given.lower() in BY_NAME:
        return BY_NAME[given.lower()]
    return Type.i32 if given is int else Type.f32 if given is float else Type(given)


def parameter(
    shape: PartialShapeLike, dtype: TypeLike = np.float32, name: Name = None
) -> Parameter:
    """An input. `name` is the node's and the value's."""
    return Parameter(named_type(dtype), shape, name)


def constant(
    value: Tensor | ArrayLike,
    dtype: "TypeLike | None" = None,
    name: Name = None,
    *,
    shared_memory: bool = False,
) -> Constant:
    """A copy of the values. With `shared_memory`, they must keep their type and never change."""
    tensor = value if isinstance(value, Tensor) else Tensor.from_dlpack(value)
    type = tensor.element_type if dtype is None else named_type(dtype)
    if type is tensor.element_type:
        return Constant(Tensor(value, shared_memory=shared_memory), name)
    if shared_memory:
        raise ShapeError(
            f"values of {tensor.element_type.type_name} cannot be shared as {type.type_name}"
        )
    values = as_array(tensor)
    return Constant(Tensor(encode(values, type), values.shape, type), name)


def result(data: Operand, name: Name = None) -> Result:
    """An output."""
    return Result(operand(data), name)


def operand(value: Operand) -> Output:
    return as_output(value if isinstance(value, Node | Output) else constant(value))


def alike(*values: Operand) -> list[Output]:
    """Python's numbers take the type of the nodes beside them, unless they would lose fractions."""
    types = (operand(value).element_type for value in values if isinstance(value, Node | Output))
    type = next(types, None)

    def adapt(value: Any) -> Output:
        is_plain = isinstance(value, int | float | list | tuple) and not hasattr(value, "dtype")
        if type and is_plain and (type.is_real() or np.asarray(value).dtype.kind != "f"):
            return operand(constant(value, type))
        return operand(value)

    return [adapt(value) for value in values]


def indices(value: Operand) -> Output:
    """An empty list has no type of its own."""
    is_empty = isinstance(value, list | tuple) and not value
    return operand(np.empty(0, np.int64) if is_empty else value)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if np.ndim(value):
        return ",".join(map(_text, value))
    return str(int(value)) if isinstance(value, bool | np.bool_) else str(value)


def layer(
    kind: str,
    inputs: Iterable["Operand | None"],
    name: Name,
    types: Sequence[Type | int] = (0,),
    rank: int = -1,
    **attributes: Any,
) -> Node:
    """`types` has each output's type, or the input that has it. None leaves out an attribute, and
    the inputs at the end."""
    given = list(inputs)
    while given and given[-1] is None:
        given.pop()
    if any(value is None for value in given):
        raise TypeError(f"{kind} lacks an input")
    words = {key: _text(value) for key, value in attributes.items() if value is not None}
    declared = [(type, PartialShape.dynamic(rank)) for type in types]
    return Layer(
        kind, [indices(value) for value in given if value is not None], words, declared, name
    )


def known_attributes(function: str, given: Mapping[str, Any], *known: str) -> dict[str, Any]:
    if unknown := given.keys() - known:
        raise UnsupportedError(
            f"{function} has no attribute {min(unknown)!r}; it has {', '.join(known)}"
        )
    return dict(given)
