"""What ONNX's node tests leave out: windows, empty tensors, integer extremes and refusals."""

import itertools
import math
from collections import namedtuple

import numpy as np
import pytest
from capi import DEVICES, Engine, FoveaError
from onnx import helper, numpy_helper
from oracle import assert_agrees, assert_runs_as_onnxruntime, run_onnxruntime, seeded

LOWEST, HIGHEST = -(2**63), 2**63 - 1
Node = namedtuple("Node", "model inputs")


def ints(*values, dtype=np.int64):
    return np.array(values, dtype)


def floats(*values):
    return np.array(values, np.float32)


def case(operator, *inputs, outputs=1, opset=22, **attributes):
    """A model of one node and its one input. Other inputs are constants; a tuple is a shape."""
    arrays = [seeded(*x, seed=i) if isinstance(x, tuple) else x for i, x in enumerate(inputs)]
    names = ["" if array is None else f"x{i}" for i, array in enumerate(arrays)]
    results = [f"y{i}" for i in range(outputs)]
    first = np.asarray(arrays[0])
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        operator,
        [helper.make_tensor_value_info("x0", helper.np_dtype_to_tensor_dtype(first.dtype), None)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in zip(names[1:], arrays[1:], strict=True)
            if name
        ],
    )
    imports = [helper.make_opsetid("", opset)]
    return Node(helper.make_model(graph, ir_version=10, opset_imports=imports), [first])


def run(node):
    return Engine(node.model, "reference").run(node.inputs)


def check(node):
    assert_runs_as_onnxruntime(*node, 1e-5)


def check_dilated_average(pool, window):
    """ONNX's node case divides a dilated window by all its cells, so it is a convolution."""
    _, _, height, width = run_onnxruntime(*pool)[0].shape
    wider = window | {"pads": [*window["pads"][:2], 9, 9]}
    box = case("Conv", pool.inputs[0], np.full((3, 1, 3, 2), 1 / 6, np.float32), group=3, **wider)
    expected = [run_onnxruntime(*box)[0][:, :, :height, :width]]
    for device in DEVICES:
        assert_agrees(Engine(pool.model, device).run(pool.inputs), expected, 1e-5)


def name_of(value):
    return value.model.graph.name if isinstance(value, Node) else ""


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_convolution(rank, groups):
    for stride, dilation in itertools.product([1, 2, 3], [1, 2]):
        operands = (2, 6, *(9, 7, 8)[:rank]), (12, 6 // groups, *(3, 2, 4)[:rank]), (12,)
        window = {"strides": [stride, 1, 2][:rank], "dilations": [dilation, 3, 1][:rank]}
        check(case("Conv", *operands, group=groups, pads=[1, 0, 4, 2, 0, 1][: 2 * rank], **window))


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("operator", ["Conv", "MaxPool", "AveragePool"])
def test_same_padding_comes_from_the_dilated_kernel(operator, mode):
    """ONNX Runtime does not dilate here, so it is given the pads of the specification's formula."""
    sizes, kernel = (9, 8), (2, 3)
    operands = [(1, 2, *sizes), (3, 2, *kernel)][: 2 if operator == "Conv" else 1]
    for stride, dilation in itertools.product([1, 2, 5], [1, 2]):
        totals = [
            max((math.ceil(size / stride) - 1) * stride + (taps - 1) * dilation + 1 - size, 0)
            for size, taps in zip(sizes, kernel, strict=True)
        ]
        small, large = [n // 2 for n in totals], [n - n // 2 for n in totals]
        pads = small + large if mode == "SAME_UPPER" else large + small
        window = {"kernel_shape": kernel, "strides": [stride] * 2, "dilations": [dilation] * 2}
        expected = run_onnxruntime(*case(operator, *operands, pads=pads, **window))
        assert_agrees(run(case(operator, *operands, auto_pad=mode, **window)), expected, 1e-5)


@pytest.mark.parametrize(
    ("operator", "options"),
    [
        ("MaxPool", {"outputs": 2}),
        ("MaxPool", {"outputs": 2, "storage_order": 1}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 3}),
    ],
)
def test_pooling(operator, options):
    for ceil, stride, dilation, pad in itertools.product([0, 1], [1, 2, 3], [1, 2], [0, 1]):
        window = {"strides": [stride, 2], "dilations": [dilation, 1], "pads": [pad, 1, 0, pad]}
        pool = case(
            operator, (2, 3, 8, 5), kernel_shape=[3, 2], ceil_mode=ceil, **window, **options
        )
        if ceil and dilation > 1 and "count_include_pad" in options:
            check_dilated_average(pool, window)
        else:
            check(pool)


def test_ceil_mode_adds_no_window_that_starts_in_the_padding():
    x = -np.arange(1, 26, dtype=np.float32).reshape(1, 1, 5, 5)
    (y,) = run(case("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1))
    assert y.tolist() == [[[[-1, -2, -4], [-6, -7, -9], [-16, -17, -19]]]]


@pytest.mark.parametrize(
    "node",
    [
        case("Add", (2, 1, 3, 1), (5, 1, 4)),
        case("ArgMin", ints(3, 1, 1, 2).reshape(1, 4, 1), axis=1, select_last_index=1),
        case("BatchNormalization", (3, 2), (2,), (2,), (2,), floats(0.5, 0)),
        case("Cast", floats(0.5, -0.0, np.nan, -2), to=9),
        case("Concat", (2, 0), (2, 3), (2, 0), (2, 1), axis=-1),
        case("Gather", (2, 5, 3), ints(-5, 4, 0, 2).reshape(2, 2), axis=1),
        case("Gemm", (5, 3), (19, 5), (3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
        case("GlobalLpPool", (2, 3, 4, 5), p=3, opset=21),
        case("LayerNormalization", (2, 3, 4), (3, 4), (3, 4), axis=1, outputs=3),
        case("LRN", (2, 7, 3, 2), size=5, alpha=0.7),
        case("MatMul", (2, 1, 3, 5), (4, 5, 37)),
        case("MatMul", (5,), (2, 5, 3)),
        case("MatMul", (2, 3, 5), (5,)),
        case("MatMul", ints(2**40 + 1, 3).reshape(1, 2), ints(2**20 + 1, -7).reshape(2, 1)),
        case("Max", (2, 1), (3,), (4, 1, 1)),
        case("NonZero", np.maximum(seeded(3, 4, 2), 0)),
        case("Pad", (4, 5), ints(-1, 2, 2, -1), mode="reflect"),
        case("Pad", (4, 5), ints(-1, 2, 2, -1), mode="edge"),
        case("Pad", (4, 5), ints(3, -2), np.float32(7), ints(-1)),
        case("ReduceLogSumExp", seeded(3, 4, 5) * 500, ints(0, 2), keepdims=0),
        case("ReduceMean", ints(-7, 2, 1, dtype=np.int32)),
        case("Slice", (5, 6), ints(-1, 9), ints(LOWEST, 1), ints(0, -1), ints(-2, -3)),
        case("Softmax", floats(-np.inf, 1000, 999)),
        case("Split", (2, 7), axis=1, num_outputs=3, outputs=3),
        case("Tile", (2, 1, 3), ints(2, 3, 1)),
        case("Where", np.array([[True], [False]]), (3,), (2, 1, 1)),
    ],
    ids=name_of,
)
def test_agrees_with_onnxruntime(node):
    check(node)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        (case("Add", (0, 4), (4,)), (0, 4)),
        (case("ArgMax", (0, 4), axis=1), (0, 1)),
        (case("BatchNormalization", (0, 2, 3), (2,), (2,), (2,), (2,)), (0, 2, 3)),
        (case("Concat", (0, 4), (0, 2), axis=1), (0, 6)),
        (case("Conv", (0, 2, 5, 5), (3, 2, 3, 3)), (0, 3, 3, 3)),
        (case("Conv", (1, 2, 0, 5), (3, 2, 3, 3)), (1, 3, 0, 3)),
        (case("Expand", (0, 1), ints(2, 1, 4)), (2, 0, 4)),
        (case("Flatten", (0, 4, 2)), (0, 8)),
        (case("Gather", (0, 4), ints()), (0, 4)),
        (case("Gather", (0, 4), np.int64(2), axis=1), (0,)),
        (case("Gemm", (0, 4), (4, 3), (3,)), (0, 3)),
        (case("GlobalAveragePool", (0, 4, 2, 2)), (0, 4, 1, 1)),
        (case("LayerNormalization", (0, 4), (4,)), (0, 4)),
        (case("MatMul", (2, 0), (0, 3)), (2, 3)),
        (case("MaxPool", (0, 2, 4), kernel_shape=[2]), (0, 2, 3)),
        (case("NonZero", (0, 4)), (2, 0)),
        (case("Pad", (0, 4), ints(1, 0, 1, 1)), (2, 5)),
        (case("Pad", (0, 4), ints(0, 1, 0, 1), mode="reflect"), (0, 6)),
        (case("ReduceSum", (0, 4), ints(0)), (1, 4)),
        (case("Reshape", (0, 4), ints(-1, 2)), (0, 2)),
        (case("Reshape", (0, 4, 2), ints(0, -1)), (0, 8)),
        (case("Slice", (0, 4), ints(-1), ints(LOWEST), ints(0), ints(-1)), (0, 4)),
        (case("Softmax", (4, 0)), (4, 0)),
        (case("Split", (0, 4), ints(1, 3), axis=1, outputs=2), (0, 1)),
        (case("Tile", (2, 4), ints(0, 2)), (0, 8)),
        (case("Transpose", (0, 4)), (4, 0)),
    ],
    ids=name_of,
)
def test_empty_tensors(node, shape):
    found = run(node)[0]
    assert found.shape == shape
    assert not found.any()


def unsigned(*values):
    return ints(*values, dtype=np.uint64)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (case("Abs", ints(LOWEST, -HIGHEST)), [LOWEST, HIGHEST]),
        (case("Add", ints(HIGHEST, 2**53), ints(1)), [LOWEST, 2**53 + 1]),
        (case("ArgMax", unsigned(1, 2**63, 2**63 + 1)), [2]),
        (case("BitShift", unsigned(1), unsigned(63, 64), direction="LEFT"), [2**63, 0]),
        (case("BitShift", ints(-8), ints(1, 64, -1), direction="RIGHT", opset=28), [-4, -1, -1]),
        (case("Cast", ints(2**60 + 2**36 + 1), to=1), [2**60 + 2**37]),
        (case("Cast", unsigned(2**64 - 1), to=11), [2**64]),
        (case("Cast", floats(2**63), to=13), [2**63]),
        (case("Clip", ints(HIGHEST, 5), None, np.int64(HIGHEST - 1)), [HIGHEST - 1, 5]),
        (case("Div", ints(LOWEST, -7), ints(-1, 2)), [LOWEST, -3]),
        (case("Div", unsigned(2**64 - 2), unsigned(2**64 - 1, 2)), [0, 2**63 - 1]),
        (case("Equal", ints(2**53, 2**53 + 1), ints(2**53)), [True, False]),
        (case("Less", unsigned(1, 2**64 - 1), unsigned(2**63)), [True, False]),
        (case("Mod", ints(LOWEST, -7, 7), ints(-1, 3, -3)), [0, 2, -2]),
        (case("Mod", unsigned(5), unsigned(2**64 - 1)), [5]),
        (case("Pow", ints(3, -1, 2), ints(39, -3, -1)), [3**39, -1, 0]),
        (case("Pow", ints(3, 10), floats(5, 15)), [243, 10**15]),
        (case("Range", *ints(LOWEST, HIGHEST, HIGHEST)), [LOWEST, -1, HIGHEST - 1]),
        (case("ReduceMax", ints(dtype=np.int8)), [-128]),
        (case("ReduceSum", ints(2**53, 1)), [2**53 + 1]),
        (case("Slice", ints(1, 2), ints(HIGHEST), ints(LOWEST), ints(0), ints(LOWEST)), [2]),
    ],
    ids=name_of,
)
def test_integers_are_exact(node, expected):
    assert run(node)[0].tolist() == expected


@pytest.mark.parametrize(
    "node",
    [
        case("Clip", floats(np.nan), np.float32(0), np.float32(6)),
        case("Max", floats(1, np.nan), floats(np.nan, 1)),
        case("MaxPool", floats(1, np.nan, 2).reshape(1, 1, 3), kernel_shape=[2]),
        case("ReduceMin", floats(1, np.nan, 0)),
        case("Relu", floats(np.nan)),
    ],
    ids=name_of,
)
def test_nan_is_passed_on(node):
    assert np.isnan(run(node)[0]).all()


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (case("Add", (2, 3), (4,)), "2x3.* 4"),
        (case("Add", (2,), ints(1, 2)), "expected f32 like input 0, found i64"),
        (case("ArgMax", (0, 4)), "no elements"),
        (case("BatchNormalization", (1, 3), (3,), (2,), (3,), (3,)), "expected shape 3, found 2"),
        (case("BatchNormalization", (1, 1), *[(1,)] * 4, training_mode=1), "training"),
        (case("Cast", (2,)), "'to' is missing"),
        (case("Clip", (2,), (2,)), "expected one element"),
        (case("Concat", (2, 3), (3, 3), axis=1), "expected shape 2x3, found 3x3"),
        (case("ConstantOfShape", ints(2, -1)), "negative|-1"),
        (case("Conv", (1, 4, 5, 5), (2, 3, 3, 3)), "expect 3 channels.* has 4"),
        (case("Conv", (1, 4, 5, 5), (2, 4, 3)), "2-D kernel, found 2x4x3"),
        (case("Conv", (1, 4, 5, 5), (2, 4, 3, 3), (3,)), "expected shape 2, found 3"),
        (case("Conv", (1, 4, 2, 5), (2, 4, 3, 3)), "1x4x2x5 is too small"),
        (case("Conv", (1, 4, 5), (2, 4, 3), group=0), "group is 0"),
        (case("Conv", (1, 4, 5), (2, 4, 3), kernel_shape=[2]), "kernel_shape is 2"),
        (case("Conv", (1, 4, 5), (2, 4, 3), dilations=[HIGHEST]), "dilations: expected 1 to"),
        (case("Conv", (1, 4, 5), (2, 4, 3), auto_pad="VALID", pads=[1, 1]), "contradicts"),
        (case("Div", ints(1, 2), ints(1, 0)), "division by zero"),
        (case("Dropout", (2,), np.float32(0.5), np.True_), "training"),
        (case("Exp", ints(1)), "floating-point type, found i64"),
        (case("Expand", (2, 3), ints(4)), "2x3.* 4"),
        (case("Flatten", (2, 3), axis=3), "expected -2 to 2, found 3"),
        (case("Gather", (3,), ints(3)), "index 3 is out of range"),
        (case("Gelu", (3,), approximate="sigmoid"), "sigmoid"),
        (case("Gemm", (2, 3), (3, 4), (3, 4)), "broadcasts to 2x4, found 3x4"),
        (case("MatMul", (2, 3), (4, 5)), "2x3 by 4x5"),
        (case("MaxPool", (1, 1, 4), kernel_shape=[2], strides=[0]), "strides: expected 1 to"),
        (case("MaxPool", (1, 1, 4), kernel_shape=[2, 2]), "expected 1 numbers, found 2"),
        (case("Pad", (2,), ints(-2, -1)), "cannot pad axis 0"),
        (case("Pad", (2,), ints(HIGHEST, HIGHEST)), "cannot pad axis 0"),
        (case("Pad", (0,), ints(1, 1), mode="edge"), "in edge mode"),
        (case("PRelu", (3,), (2, 3)), "broadcasts to 3, found 2x3"),
        (case("Range", *ints(0, 5, 0)), "delta cannot be 0"),
        (case("Range", *floats(0, np.inf, 1)), "does not end"),
        (case("ReduceSum", (2, 3), ints(1, -1)), "axis 1 is listed twice"),
        (case("Reshape", (2, 512), ints(1, 512)), r"2x512 .* to \[1, 512\]"),
        (case("Reshape", (2, 3), ints(-1, -1)), "cannot reshape"),
        (case("Reshape", (0, 3), ints(2**62, 4)), "cannot reshape"),
        (case("Slice", (3,), ints(0), ints(3), ints(0), ints(0)), "step cannot be 0"),
        (case("Softmax", (2, 3), axis=2), "axis 2 is out of range for rank 2"),
        (case("Split", (5,), ints(2, 2), outputs=2), "do not add up"),
        (case("Squeeze", (2, 1), ints(0)), "cannot squeeze axis 0 of 2x1"),
        (case("Tile", (4,), ints(HIGHEST)), "cannot repeat"),
        (case("Transpose", (2, 3), perm=[0, 0]), "axis 0 is listed twice"),
        (case("Unsqueeze", (2, 3), np.arange(7)), "9"),
    ],
    ids=name_of,
)
def test_refusals(node, words):
    with pytest.raises(FoveaError, match=words) as error:
        run(node)
    assert node.model.graph.name in error.value.message
