"""Each function of `fovea.ops` against OpenVINO's: the same signature, types, shapes and values."""

import inspect

import numpy as np
import pytest

import fovea

from .runtimes import FOVEA, OPENVINO

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 4, 6, 6)).astype(np.float32)
Y = RANDOM.normal(size=(4, 1, 6)).astype(np.float32)
UNIT = np.tanh(X) * np.float32(0.9)
WHOLE = RANDOM.integers(-9, 10, (3, 4), np.int32)
DIVISORS = np.array([2, -3, 4, 5], np.int32)
CHANNELS = np.array([0.5, 1, 1.5, 2], np.float32)
FILTERS = RANDOM.normal(size=(4, 4, 3, 3)).astype(np.float32)
F = np.float32


def each(names, *arguments):
    return [(name, *arguments) for name in names.split()]


# A function's name, the array that its first operand is fed, and its other arguments.
CASES = [
    *each("abs asinh atan ceiling cos cosh erf exp floor hsigmoid hswish mish negative", X),
    *each("relu round sigmoid sign sin sinh softplus softsign swish tanh shape_of", X),
    *each("acos asin atanh tan", UNIT),
    *each("acosh log sqrt", abs(X) + 1),
    *each("is_finite is_inf is_nan", np.array([1, np.inf, -np.inf, np.nan], F)),
    ("is_inf", np.array([np.inf, -np.inf], F), {"detect_negative": False}),
    *each("add subtract multiply divide maximum minimum squared_difference", X, Y),
    *each("divide mod floor_mod bitwise_and bitwise_or bitwise_xor", WHOLE, DIVISORS),
    *each("equal not_equal greater greater_equal less less_equal", WHOLE, DIVISORS),
    *each("logical_and logical_or logical_xor", X > 0, Y > 0),
    ("logical_not", X > 0),
    ("bitwise_not", WHOLE),
    ("power", abs(X), Y),
    ("round", np.array([0.5, 1.5, -2.5], F), "half_away_from_zero"),
    ("clamp", X, -0.5, 1),
    ("convert", X * 9, "i8"),
    ("convert", WHOLE, np.float32),
    ("convert_like", WHOLE, Y),
    ("cum_sum", X, 2, True, True),
    ("elu", X, 0.7),
    ("fake_quantize", X, F(-1), F(1), F(0), F(4), 5),
    ("gelu", X, "erf"),
    ("gelu", X, "tanh"),
    *each("hard_sigmoid selu", X, F(0.3), F(0.6)),
    ("prelu", X, CHANNELS),
    ("swish", X, F(2)),
    ("select", X > 0, X, Y),
    *each("reduce_l1 reduce_l2 reduce_max reduce_mean reduce_min reduce_prod", X, [1, -1]),
    ("reduce_sum", X, 2, True),
    *each("reduce_logical_and reduce_logical_or", X > 0, [0]),
    ("batch_to_space", X, [1, 1, 2, 1], [0, 0, 1, 0], [0, 0, 0, 0]),
    ("space_to_batch", X, [1, 1, 2, 1], [0, 0, 1, 0], [0, 0, 1, 0]),
    ("broadcast", Y, [2, 4, 3, 6]),
    ("broadcast", CHANNELS, [2, 4, 3], [1], "EXPLICIT"),
    ("depth_to_space", X, "depth_first", 2),
    ("space_to_depth", X, "blocks_first", 2),
    ("gather", X, [[3, 0]], 1),
    ("gather", X, [[3, 0], [1, 1]], 2, 1),
    ("gather_elements", WHOLE, [[3, 0], [1, 1], [2, 0]], 1),
    ("gather_nd", X, [[1, 3], [0, 2]]),
    ("non_zero", WHOLE > 0),
    ("one_hot", abs(WHOLE), 10, F(2), F(-1), 1),
    ("pad", X, [0, 0, 1, 2], [0, 1, 0, 1], "constant", F(3)),
    ("pad", X, [0, 0, 1, 2], [0, 0, 0, 1], "symmetric"),
    ("range", np.array(2, np.int32), 11, 3, "f32"),
    ("reshape", X, [0, -1], True),
    ("roll", X, [1, -2], [1, 3]),
    ("scatter_elements_update", WHOLE, [[1, 1]], DIVISORS[None, :2], 0, "sum"),
    ("scatter_nd_update", WHOLE, [[2]], DIVISORS[None]),
    ("scatter_update", WHOLE, [1], DIVISORS[None], 0),
    ("shape_of", X, "i32"),
    ("shuffle_channels", X, 1, 2),
    ("slice", X, [1, 5], [3, 0], [1, -2], [1, 3]),
    ("split", X, 2, 3),
    ("variadic_split", X, -1, [1, -1, 2]),
    ("squeeze", Y, [1]),
    ("unsqueeze", Y, 0),
    ("strided_slice", X, [0, 1, 1], [0, 2, 5], [1, 1, 2], [1, 0, 0], [1, 0, 0], [], [0, 1, 0]),
    ("tile", Y, [2, 1, 3, 1]),
    ("topk", X, 2, 1, "min", "index"),
    ("transpose", X, [0, 2, 3, 1]),
    ("transpose", X, np.empty(0, np.int64)),
    ("adaptive_avg_pool", X, [4, 2]),
    ("avg_pool", X, [2, 2], [1, 0], [1, 1], [3, 3], False, "ceil"),
    ("max_pool", X, [2, 1], [1, 2], [1, 0], [0, 1], [3, 2]),
    ("batch_norm_inference", X, CHANNELS, -CHANNELS, CHANNELS / 3, CHANNELS * 2, 1e-3),
    ("convolution", X, FILTERS, [2, 1], [1, 0], [0, 2], [1, 2]),
    ("convolution", X, FILTERS, [2, 2], [0, 0], [0, 0], [1, 1], "SAME_LOWER"),
    ("convolution_backprop_data", X, FILTERS, [2, 2], None, [1, 0], [0, 1], None, None, [1, 0]),
    ("group_convolution", X, FILTERS.reshape(2, 4, 2, 3, 3), [1, 1], [1, 1], [1, 1], [1, 1]),
    ("grid_sample", X, UNIT[..., :2].copy(), {"align_corners": True, "padding_mode": "border"}),
    ("group_normalization", X, CHANNELS, -CHANNELS, 2, 1e-3),
    ("interpolate", X, [2, 4, 9, 4], "linear_onnx", "sizes"),
    ("interpolate", X, np.array([1, 1, 2, 2], F), "nearest", "scales"),
    *each("softmax log_softmax", X, 1),
    ("lrn", X, [1], 0.1, 0.75, 2, 3),
    ("matmul", X, Y, True, True),
    ("mvn", X, [2, 3], True, 1e-3, "outside_sqrt"),
    ("normalize_l2", X, [1], 0.5, "add"),
    ("roi_align", X, np.array([[0, 1, 4, 5]], F), [1], 2, 2, 2, 1.0, "avg"),
    ("scaled_dot_product_attention", X, X[::-1].copy(), UNIT, None, None, True),
]
# Those whose first argument is a list of operands.
LIST_CASES = [("concat", X, -1), ("einsum", X, "abcd,abde->ace")]


def described_and_computed(runtime, build, array):
    x = runtime.ops.parameter(list(array.shape), array.dtype.type)
    model = runtime.Model(build(runtime.ops, x).outputs(), [x])
    return model.outputs, runtime.compile(model)(array).to_tuple()


def assert_alike(build, array):
    ports, found = described_and_computed(FOVEA, build, array)
    their_ports, expected = described_and_computed(OPENVINO, build, array)
    for port, theirs, ours, right in zip(ports, their_ports, found, expected, strict=True):
        np.testing.assert_allclose(ours, right, rtol=1e-4, atol=1e-5, strict=True)
        assert port.element_type.type_name == theirs.element_type.type_name
        if theirs.partial_shape.is_static:
            assert port.shape == list(theirs.shape)


@pytest.mark.parametrize("case", CASES + LIST_CASES, ids=lambda case: case[0])
def test_a_function_computes_what_openvinos_does(case):
    name, array, *others = case
    takes_list = name in ("concat", "einsum")
    assert_alike(lambda ops, x: getattr(ops, name)([x, x] if takes_list else x, *others), array)


def test_every_function_has_a_case():
    covered = {case[0] for case in CASES + LIST_CASES} | {"constant", "parameter", "result"}
    assert covered == set(fovea.ops.__all__)


@pytest.mark.parametrize("name", sorted(set(fovea.ops.__all__) - {"constant"}))
def test_a_function_takes_openvinos_arguments(name):
    ours, theirs = (
        inspect.signature(getattr(runtime.ops, name)).parameters for runtime in (FOVEA, OPENVINO)
    )
    assert theirs.keys() <= ours.keys()
    assert list(theirs)[1:] == list(ours)[1 : len(theirs)]
    for word, parameter in theirs.items():
        assert parameter.default in (parameter.empty, ours[word].default)


def test_shapes_are_followed_through_their_arithmetic():
    def flatten(ops, x):
        batch = ops.gather(ops.shape_of(ops.relu(x)), [0], 0)
        rows = ops.reshape(x, ops.concat([batch, ops.constant([-1])], 0), False)
        return ops.matmul(rows, rows, False, True)

    assert_alike(flatten, X)


def test_normalize_l2_may_take_eps_as_a_floor():
    """By OpenVINO's specification. Its CPU device gives other values."""
    _, (found,) = described_and_computed(
        FOVEA, lambda ops, x: ops.normalize_l2(x, [1], 3, "max"), X
    )
    np.testing.assert_allclose(
        found, X / np.sqrt(np.maximum((X * X).sum(1, keepdims=True), 3)), 1e-6
    )


def test_an_unused_output_is_not_computed():
    x = fovea.ops.parameter(X.shape)
    pool = fovea.ops.max_pool(x, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2])
    request = fovea.compile_model(fovea.Model(pool.output(0), [x])).create_infer_request()
    np.testing.assert_array_equal(request.infer(X)[0], X.reshape(2, 4, 3, 2, 3, 2).max((3, 5)))
    assert "reference" not in {step.exec_type for step in request.profiling_info}


@pytest.mark.parametrize("name", ["f16", "bf16", "i32", "u4", "i4"])
def test_constants_are_converted_as_in_openvino(name):
    ours, theirs = (r.ops.constant([1, 7, 2, 5], getattr(r.Type, name)) for r in (FOVEA, OPENVINO))
    np.testing.assert_array_equal(ours.data, theirs.data, strict=True)


def test_a_constant_is_a_copy_unless_it_is_shared():
    assert not np.shares_memory(fovea.ops.constant(X).data, X)
    assert np.shares_memory(fovea.ops.constant(X, shared_memory=True).data, X)
    with pytest.raises(ValueError, match="cannot be shared as f16"):
        fovea.ops.constant(X, np.float16, shared_memory=True)


def test_a_deep_graph_needs_no_recursion():
    node = x = fovea.ops.parameter([1])
    for _ in range(1100):
        node = fovea.ops.negative(node)
    assert fovea.compile_model(fovea.Model(node, [x]).clone())([[2]])[0] == 2


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda ops, x: ops.add(x, x, auto_broadcast="PDPD"), "auto_broadcast=PDPD"),
        (lambda ops, x: ops.lrn(x, [1], size=4), "an even size"),
        (lambda ops, x: ops.grid_sample(x, UNIT[..., :2], {"colour": 1}), "no attribute 'colour'"),
        (lambda ops, x: ops.transpose(x, ops.parameter([4], np.int64)), "not constant"),
        (lambda ops, x: ops.matmul(ops.parameter("..."), x, False, False), "unknown rank"),
    ],
)
def test_what_is_not_implemented_is_refused(build, words):
    with pytest.raises(fovea.UnsupportedError, match=words):
        build(fovea.ops, fovea.ops.parameter(X.shape))
