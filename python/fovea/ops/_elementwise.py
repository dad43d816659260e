"""Operations that work element by element, and the reductions."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from fovea._element_types import Type, TypeLike
from fovea._errors import ShapeError
from fovea._nodes import Node, Output
from fovea.ops._layers import Name, Operand, alike, known_attributes, layer, named_type, operand

# fmt: off
__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atanh", "bitwise_and", "bitwise_not",
    "bitwise_or", "bitwise_xor", "ceiling", "clamp", "convert", "convert_like", "cos", "cosh",
    "cum_sum", "divide", "elu", "equal", "erf", "exp", "fake_quantize", "floor", "floor_mod",
    "gelu", "greater", "greater_equal", "hard_sigmoid", "hsigmoid", "hswish", "is_finite", "is_inf",
    "is_nan", "less", "less_equal", "log", "logical_and", "logical_not", "logical_or",
    "logical_xor", "maximum", "minimum", "mish", "mod", "multiply", "negative", "not_equal",
    "power", "prelu", "reduce_l1", "reduce_l2", "reduce_logical_and", "reduce_logical_or",
    "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum", "relu", "round",
    "select", "selu", "sigmoid", "sign", "sin", "sinh", "softplus", "softsign", "sqrt",
    "squared_difference", "subtract", "swish", "tan", "tanh",
]
# fmt: on


class _Unary(Protocol):
    def __call__(self, node: Operand = ..., name: Name = None, *, data: Operand = ...) -> Node: ...


class _Binary(Protocol):
    def __call__(
        self, left_node: Operand, right_node: Operand, auto_broadcast: str = ..., name: Name = None
    ) -> Node: ...


class _Reduction(Protocol):
    def __call__(
        self, node: Operand, reduction_axes: Operand, keep_dims: bool = False, name: Name = None
    ) -> Node: ...


def _unary(kind: str, type: Type | int = 0) -> _Unary:
    # OpenVINO calls the operand `node` in some of these, and `data` in the others.
    def function(
        node: Operand | None = None, name: Name = None, *, data: Operand | None = None
    ) -> Node:
        if (node is None) == (data is None):
            raise TypeError(f"{kind} takes one operand")
        return layer(kind, [data if node is None else node], name, [type])

    return function


def _check_operands(kind: str, ports: Sequence[Output], auto_broadcast: str) -> None:
    """ONNX's operators, which the layers become, are more lenient in both."""
    first, second = ports[-2:]
    if first.element_type is not second.element_type:
        raise ShapeError(
            f"{kind} takes operands of one type, "
            f"not {first.element_type.type_name} and {second.element_type.type_name}"
        )
    shapes = [port.partial_shape for port in ports]
    if auto_broadcast.lower() in ("none", "explicit") and not all(
        map(shapes[0].compatible, shapes)
    ):
        raise ShapeError(
            f"{kind} without broadcasting takes one shape, not {', '.join(map(str, shapes))}"
        )


def _binary(kind: str, type: Type | int = 0) -> _Binary:
    def function(
        left_node: Operand, right_node: Operand, auto_broadcast: str = "NUMPY", name: Name = None
    ) -> Node:
        ports = alike(left_node, right_node)
        _check_operands(kind, ports, auto_broadcast)
        return layer(kind, ports, name, [type], auto_broadcast=auto_broadcast)

    return function


def _reduction(kind: str) -> _Reduction:
    def function(
        node: Operand, reduction_axes: Operand, keep_dims: bool = False, name: Name = None
    ) -> Node:
        return layer(kind, [node, reduction_axes], name, keep_dims=keep_dims)

    return function


abs = _unary("Abs")
acos = _unary("Acos")
acosh = _unary("Acosh")
asin = _unary("Asin")
asinh = _unary("Asinh")
atan = _unary("Atan")
atanh = _unary("Atanh")
bitwise_not = _unary("BitwiseNot")
ceiling = _unary("Ceiling")
cos = _unary("Cos")
cosh = _unary("Cosh")
erf = _unary("Erf")
exp = _unary("Exp")
floor = _unary("Floor")
hsigmoid = _unary("HSigmoid")
hswish = _unary("HSwish")
is_finite = _unary("IsFinite", Type.boolean)
is_nan = _unary("IsNaN", Type.boolean)
log = _unary("Log")
logical_not = _unary("LogicalNot")
mish = _unary("Mish")
negative = _unary("Negative")
relu = _unary("Relu")
sigmoid = _unary("Sigmoid")
sign = _unary("Sign")
sin = _unary("Sin")
sinh = _unary("Sinh")
softplus = _unary("SoftPlus")
softsign = _unary("SoftSign")
sqrt = _unary("Sqrt")
tan = _unary("Tan")
tanh = _unary("Tanh")

add = _binary("Add")
bitwise_and = _binary("BitwiseAnd")
bitwise_or = _binary("BitwiseOr")
bitwise_xor = _binary("BitwiseXor")
divide = _binary("Divide")
equal = _binary("Equal", Type.boolean)
floor_mod = _binary("FloorMod")
greater = _binary("Greater", Type.boolean)
greater_equal = _binary("GreaterEqual", Type.boolean)
less = _binary("Less", Type.boolean)
less_equal = _binary("LessEqual", Type.boolean)
logical_and = _binary("LogicalAnd")
logical_or = _binary("LogicalOr")
logical_xor = _binary("LogicalXor")
maximum = _binary("Maximum")
minimum = _binary("Minimum")
mod = _binary("Mod")
multiply = _binary("Multiply")
not_equal = _binary("NotEqual", Type.boolean)
power = _binary("Power")
subtract = _binary("Subtract")

reduce_l1 = _reduction("ReduceL1")
reduce_l2 = _reduction("ReduceL2")
reduce_logical_and = _reduction("ReduceLogicalAnd")
reduce_logical_or = _reduction("ReduceLogicalOr")
reduce_max = _reduction("ReduceMax")
reduce_mean = _reduction("ReduceMean")
reduce_min = _reduction("ReduceMin")
reduce_prod = _reduction("ReduceProd")
reduce_sum = _reduction("ReduceSum")


def clamp(data: Operand, min_value: float, max_value: float, name: Name = None) -> Node:
    return layer("Clamp", [data], name, min=min_value, max=max_value)


def convert(data: Operand, destination_type: TypeLike, name: Name = None) -> Node:
    return layer("Convert", [data], name, [named_type(destination_type)])


def convert_like(data: Operand, like: Operand, name: Name = None) -> Node:
    return layer("ConvertLike", [data, like], name, [1])


def cum_sum(
    arg: Operand, axis: Operand, exclusive: bool = False, reverse: bool = False, name: Name = None
) -> Node:
    return layer("CumSum", [arg, axis], name, exclusive=exclusive, reverse=reverse)


def elu(data: Operand, alpha: float, name: Name = None) -> Node:
    return layer("Elu", [data], name, alpha=alpha)


def fake_quantize(
    data: Operand,
    input_low: Operand,
    input_high: Operand,
    output_low: Operand,
    output_high: Operand,
    levels: int,
    auto_broadcast: str = "NUMPY",
    name: Name = None,
) -> Node:
    ports = alike(data, input_low, input_high, output_low, output_high)
    _check_operands("FakeQuantize", ports, auto_broadcast)
    return layer("FakeQuantize", ports, name, levels=levels, auto_broadcast=auto_broadcast)


def gelu(data: Operand, approximation_mode: str, name: Name = None) -> Node:
    return layer("Gelu", [data], name, approximation_mode=approximation_mode)


def hard_sigmoid(data: Operand, alpha: Operand, beta: Operand, name: Name = None) -> Node:
    return layer("HardSigmoid", [data, alpha, beta], name)


def is_inf(data: Operand, attributes: Mapping[str, bool] | None = None, name: Name = None) -> Node:
    signs = known_attributes("is_inf", attributes or {}, "detect_negative", "detect_positive")
    return layer("IsInf", [data], name, [Type.boolean], **signs)


def prelu(data: Operand, slope: Operand, name: Name = None) -> Node:
    return layer("PRelu", alike(data, slope), name)


def round(data: Operand, mode: str = "half_to_even", name: Name = None) -> Node:
    return layer("Round", [data], name, mode=mode)


def select(
    cond: Operand,
    then_node: Operand,
    else_node: Operand,
    auto_broadcast: str = "numpy",
    name: Name = None,
) -> Node:
    ports = [operand(cond), *alike(then_node, else_node)]
    _check_operands("Select", ports, auto_broadcast)
    return layer("Select", ports, name, [1], auto_broadcast=auto_broadcast)


def selu(data: Operand, alpha: Operand, lambda_value: Operand, name: Name = None) -> Node:
    return layer("Selu", [data, alpha, lambda_value], name)


def squared_difference(
    x1: Operand, x2: Operand, auto_broadcast: str = "NUMPY", name: Name = None
) -> Node:
    return _binary("SquaredDifference")(x1, x2, auto_broadcast, name)


def swish(data: Operand, beta: Operand | None = None, name: Name = None) -> Node:
    return layer("Swish", [data] if beta is None else alike(data, beta), name)
