"""Each TFLite operator in a small model, judged by LiteRT."""

import itertools
import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from capi import Model
from flatbuffers import flexbuffers
from oracle import assert_agrees, seeded
from tflite_models import (
    Graph,
    Tensor,
    assert_runs_as_litert,
    fed,
    record,
    run_litert,
    runs,
    single,
)

F32, I32, I64, BOOL = np.float32, np.int32, np.int64, np.bool_
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3


def options(kind, activation=0, **fields):
    if activation:
        fields["fusedActivationFunction"] = activation
    return record(f"{kind}Options", **fields)


def window(kind, padding=SAME, strides=(1, 1), **fields):
    return options(kind, padding=padding, strideH=strides[0], strideW=strides[1], **fields)


def integers(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    generator = np.random.default_rng([seed, *shape])
    return generator.integers(max(limits.min + 1, -30000), min(limits.max, 30000), shape, dtype)


def case(name, inputs, settings=None, outputs=(F32,)):
    return pytest.param(name, inputs, outputs, settings, id=name)


X = fed(4 * seeded(2, 7, 5, 6))
Y = fed(seeded(5, 6))
POSITIVE = fed(np.abs(X.array) + 0.1)
WHOLE = fed(np.round(X.array))
FLAGS, MORE_FLAGS = fed(X.array > 0), fed(Y.array > 0)
DIVIDENDS, DIVISORS = fed(I32([7, -7, 7, -7, 6])), fed(I32([2, 2, -2, -2, -3]))
DILATED = {"dilationHFactor": 2, "dilationWFactor": 3}
POOL = {"filterHeight": 3, "filterWidth": 2}

UNARY = (
    "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 "
    "RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE L2_NORMALIZATION"
)
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"

ARITHMETIC = [
    *(case(name, [X]) for name in UNARY.split()),
    *(case(name, [POSITIVE]) for name in ("LOG", "SQRT", "RSQRT")),
    *(case(name, [X, Y]) for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU")),
    *(case(name, [X, Y]) for name in ("FLOOR_DIV", "FLOOR_MOD")),
    *(case(name, [DIVIDENDS, DIVISORS], None, [I32]) for name in ("FLOOR_DIV", "FLOOR_MOD")),
    *(case(name, [WHOLE, np.round(Y.array)], None, [BOOL]) for name in COMPARISONS.split()),
    *(case(name, [FLAGS, MORE_FLAGS], None, [BOOL]) for name in ("LOGICAL_AND", "LOGICAL_OR")),
    *(
        case(name.upper(), [X, Y], options(name, activation))
        for name in ("Add", "Sub", "Mul", "Div")
        for activation in (0, RELU, RELU_N1_TO_1, RELU6)
    ),
    *(
        case(name, [X, axes], options("Reducer", keepDims=keep))
        for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
        for axes, keep in (([1, 2], True), (I32(-1), False), ([3, -1, 0], False))
    ),
    *(
        case(name, [FLAGS, [0]], options("Reducer"), [BOOL])
        for name in ("REDUCE_ANY", "REDUCE_ALL")
    ),
    case("ADD", [DIVIDENDS, DIVISORS], options("Add", RELU6), [I32]),
    case("LOGICAL_NOT", [FLAGS], None, [BOOL]),
    case("POW", [POSITIVE, Y]),
    case("ADD_N", [X, WHOLE, POSITIVE]),
    case("LEAKY_RELU", [X], options("LeakyRelu", alpha=0.3)),
    case("GELU", [X], options("Gelu")),
    case("GELU", [fed(F32([-2.7, -2, -0.5]))], options("Gelu", approximate=True)),
    case("SOFTMAX", [X], options("Softmax", beta=1)),
    case("SOFTMAX", [X], options("Softmax", beta=0.4)),
    case("SELECT", [FLAGS, X, WHOLE]),
    case("SELECT", [fed(BOOL([True, False])), X, WHOLE]),
    case("SELECT_V2", [MORE_FLAGS, X, F32(3)]),
    case("CAST", [X], None, [I32]),
    case("CAST", [FLAGS]),
    case("ARG_MAX", [WHOLE, I32(-1)], options("ArgMax", outputType=4), [I64]),
    case("ARG_MIN", [WHOLE, [1]], options("ArgMin", outputType=2), [I32]),
    case("TOPK_V2", [WHOLE, I32(4)], None, [F32, I32]),
    case("CUMSUM", [X, I32(1)], options("Cumsum", exclusive=True)),
    case("CUMSUM", [X, I32(-2)], options("Cumsum", reverse=True)),
    case("RANGE", [I32(9), I32(-2), I32(-3)], None, [I32]),
]

ARRAYS = [
    case("RESHAPE", [X, [7, -1, 3]]),
    case("RESHAPE", [X, fed(I32([-1, 10]))]),
    case("RESHAPE", [X], options("Reshape", newShape=[14, 30])),
    case("SQUEEZE", [fed(seeded(1, 3, 1, 2))], options("Squeeze")),
    case("SQUEEZE", [fed(seeded(1, 3, 1, 2))], options("Squeeze", squeezeDims=[-2])),
    case("EXPAND_DIMS", [X, I32(-1)]),
    case("TRANSPOSE", [X, [2, 0, -1, 1]]),
    case("CONCATENATION", [X, WHOLE], options("Concatenation", axis=-2)),
    case("PACK", [X, WHOLE], options("Pack", valuesCount=2, axis=-2)),
    case("UNPACK", [X], options("Unpack", num=5, axis=2), [F32] * 5),
    case("SPLIT", [I32(-1), X], options("Split", numSplits=3), [F32] * 3),
    case("SPLIT_V", [X, [2, 5], I32(1)], options("SplitV", numSplits=2), [F32] * 2),
    case("SPLIT_V", [X, [1, -1, 2], I32(-1)], options("SplitV", numSplits=3), [F32] * 3),
    case("SLICE", [X, [0, 2, 1, 0], [1, -1, 3, 5]]),
    *(
        case("STRIDED_SLICE", [X, [1, 5, 1], [2, 0, 4], [1, -2, 2]], options("StridedSlice", **m))
        for m in (
            {},
            {"beginMask": 2, "endMask": 4},
            {"shrinkAxisMask": 1},
            {"ellipsisMask": 1},
            {"newAxisMask": 2},
        )
    ),
    case("STRIDED_SLICE", [Y, [1, 2], [2, 3], [1, 1]], options("StridedSlice", offset=True)),
    case("REVERSE_V2", [X, [2]]),
    case("PAD", [X, [[0, 0], [1, 2], [0, 3], [0, 2]]]),
    case("PADV2", [Y, [[1, 2], [0, 3]], F32(-5)]),
    *(case("MIRROR_PAD", [Y, [[1, 2], [0, 3]]], options("MirrorPad", mode=m)) for m in (0, 1)),
    case("TILE", [Y, [2, 3]]),
    case("BROADCAST_TO", [Y, [3, 5, 6]]),
    case("GATHER", [X, [[4, 0], [1, 1]]], options("Gather", axis=-2)),
    case("GATHER", [X, fed(I32([[6, 0, 2], [1, 1, 3]]))], options("Gather", axis=1, batchDims=1)),
    case("GATHER_ND", [X, fed(I32([[1, 6], [0, 2], [1, 0]]))]),
    case("EMBEDDING_LOOKUP", [fed(I32([4, 0, 2])), Y.array]),
    case("SHAPE", [X], options("Shape", outType=2), [I32]),
    case("FILL", [[2, 3], fed(F32(1.5))]),
    case("WHERE", [FLAGS], None, [I64]),
]

NETWORK = [
    *(
        case(name, [X, weights, seeded(12)], window(kind, padding, strides, **more))
        for name, kind, weights in (
            ("CONV_2D", "Conv2D", seeded(12, 3, 2, 6)),
            ("CONV_2D", "Conv2D", seeded(12, 3, 2, 2)),
            ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", seeded(1, 3, 2, 12)),
        )
        for padding, strides, more in (
            (SAME, (2, 3), {"activation": RELU6}),
            (SAME, (1, 1), DILATED),
            (SAME, (2, 1), DILATED),
            (VALID, (1, 2), {"activation": RELU}),
        )
    ),
    *(
        case(
            "TRANSPOSE_CONV",
            [[2, *size, 4], seeded(4, 3, 4, 6), X, *bias],
            window("TransposeConv", padding, (2, 3), activation=RELU * len(bias)),
        )
        for padding, size in ((SAME, (14, 15)), (SAME, (13, 13)), (VALID, (15, 16)))
        for bias in ([], [seeded(4)])
    ),
    *(
        case(name, [X], window("Pool2D", padding, (2, 3), activation=activation, **POOL))
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
        for padding, activation in ((SAME, 0), (VALID, RELU6))
    ),
    case("FULLY_CONNECTED", [Y, seeded(4, 6), None], options("FullyConnected")),
    case("FULLY_CONNECTED", [X, seeded(4, 30), seeded(4)], options("FullyConnected", RELU)),
    case(
        "FULLY_CONNECTED", [X, seeded(4, 6), seeded(4)], options("FullyConnected", keepNumDims=True)
    ),
    case("BATCH_MATMUL", [X, seeded(7, 6, 3)], options("BatchMatMul")),
    case("BATCH_MATMUL", [X, Y], options("BatchMatMul", adjX=True)),
    case("BATCH_MATMUL", [X, Y], options("BatchMatMul", adjY=True)),
    *(
        case(name, [X, size], options(kind, **mode))
        for name, kind in (
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        )
        for mode in ({}, {"alignCorners": True}, {"halfPixelCenters": True})
        for size in ([13, 10], [4, 1])
    ),
    *(
        case(
            "RESIZE_NEAREST_NEIGHBOR",
            [fed(seeded(1, 14, 12, 2)), size],
            options("ResizeNearestNeighbor", halfPixelCenters=centred),
        )
        for size, centred in (([16, 32], False), ([23, 37], True))
    ),
    case("DEPTH_TO_SPACE", [fed(seeded(2, 3, 5, 8))], options("DepthToSpace", blockSize=2)),
    case("SPACE_TO_DEPTH", [fed(seeded(2, 4, 6, 3))], options("SpaceToDepth", blockSize=2)),
    case("SPACE_TO_BATCH_ND", [X, [2, 3], [[1, 0], [2, 2]]]),
    case("BATCH_TO_SPACE_ND", [fed(seeded(12, 3, 4, 2)), [2, 3], [[1, 0], [2, 1]]]),
    case(
        "LOCAL_RESPONSE_NORMALIZATION",
        [X],
        options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.1, beta=0.6),
    ),
]


@pytest.mark.parametrize(("name", "inputs", "outputs", "settings"), ARITHMETIC + ARRAYS + NETWORK)
def test_operator(name, inputs, outputs, settings):
    assert_runs_as_litert(single(name, inputs, outputs, settings))


def quantised_cases(dtype):
    """Each with the steps by which it may differ."""
    zero = {np.uint8: 120, np.int8: -9, np.int16: 0}[dtype]
    unit = 1 / 256 if dtype is np.int16 else 1
    x = fed(integers(dtype, 2, 7, 5, 6), 0.05 * unit, zero)
    y = fed(integers(dtype, 2, 7, 5, 6, seed=1), 0.03 * unit, zero and zero + 5)
    same, wider = [Tensor(dtype, x.scale, zero)], [Tensor(dtype, 0.11 * unit, zero and zero - 7)]

    def weighted(*shape, axis=0):
        count = shape[axis]
        if dtype is np.uint8:
            weights = Tensor(integers(dtype, *shape), 0.002, 131)
        else:
            weights = Tensor(integers(np.int8, *shape), np.linspace(0.001, 0.003, count), 0, axis)
        bias = integers(I64 if dtype is np.int16 else I32, count)
        return [weights, Tensor(bias, x.scale * F32(weights.scale))]

    yield 1, "CONV_2D", [x, *weighted(4, 3, 2, 6)], wider, window("Conv2D", activation=RELU6)
    depthwise = window("DepthwiseConv2D", strides=(2, 1), depthMultiplier=2)
    yield 1, "DEPTHWISE_CONV_2D", [x, *weighted(1, 3, 2, 12, axis=3)], wider, depthwise
    yield 1, "FULLY_CONNECTED", [x, *weighted(4, 30)], wider, options("FullyConnected")
    keeping = options("FullyConnected", keepNumDims=True)
    yield 1, "FULLY_CONNECTED", [x, *weighted(4, 6)], wider, keeping
    weights, bias = weighted(4, 3, 3, 6)
    transposed = window("TransposeConv", strides=(2, 2))
    yield 1, "TRANSPOSE_CONV", [[2, 14, 10, 4], weights, x, bias], wider, transposed
    yield 1, "ADD", [x, y], wider, options("Add", RELU, potScaleInt16=False)
    yield 1, "MUL", [x, y], wider, options("Mul")
    yield 1, "MEAN", [x, [1, 2]], wider, options("Reducer")
    yield 1, "AVERAGE_POOL_2D", [x], same, window("Pool2D", **POOL)
    yield 1, "RESIZE_BILINEAR", [x, [14, 10]], same, options("ResizeBilinear")
    yield 1, "QUANTIZE", [X], same, None
    yield 1, "QUANTIZE", [x], [Tensor(np.int8, 0.07, 3)], None
    yield 0, "DEQUANTIZE", [x], [F32], None
    yield 0, "MAX_POOL_2D", [x], same, window("Pool2D", **POOL)
    yield 0, "PAD", [x, [[0, 0], [1, 2], [0, 3], [0, 0]]], same, None
    yield 0, "SPACE_TO_BATCH_ND", [x, [2, 3], [[1, 0], [2, 2]]], same, None
    yield 0, "RESIZE_NEAREST_NEIGHBOR", [x, [14, 10]], same, options("ResizeNearestNeighbor")
    yield 0, "CONCATENATION", [x, x], same, options("Concatenation", axis=3)
    if dtype is np.uint8:
        yield 1, "CONCATENATION", [x, y], wider, options("Concatenation", axis=3)
    if dtype is not np.int16:
        chances = [Tensor(dtype, 1 / 256, np.iinfo(dtype).min)]
        yield 1, "SOFTMAX", [x], chances, options("Softmax", beta=1)
        yield 1, "LOGISTIC", [x], chances, None
        yield 0, "ARG_MAX", [x, I32(3)], [I32], options("ArgMax", outputType=2)


@pytest.mark.parametrize(
    ("steps", "operator"),
    [
        pytest.param(steps, operator, id=f"{operator[0]}-{dtype.__name__}")
        for dtype in (np.uint8, np.int8, np.int16)
        for steps, *operator in quantised_cases(dtype)
    ],
)
def test_quantised_operator(steps, operator):
    assert_runs_as_litert(single(*operator), steps)


def test_moving_data_stays_on_the_integers():
    x = fed(integers(np.int8, 2, 3), 0.1, 4)
    graph = single("CONCATENATION", [x, x], [Tensor(np.int8, 0.1, 4)], options("Concatenation"))
    assert Model(graph.pack()).operators() == ["Concat"]


@pytest.mark.parametrize(
    "weights",
    [
        Tensor(seeded(4, 3, 2, 6, dtype=np.float16)),
        Tensor(integers(np.int8, 4, 3, 2, 6), [0.01, 0.02, 0.03, 0.04]),
    ],
)
def test_weights_behind_dequantize(weights):
    graph = Graph()
    (wide,) = graph.add("DEQUANTIZE", [weights])
    graph.graph.tensors[wide].shape = [4, 3, 2, 6]
    graph.add("CONV_2D", [X, wide, seeded(4)], options=window("Conv2D"))
    assert_runs_as_litert(graph)


def test_dynamic_range_weights():
    """LiteRT rounds the input to 8 bits on the way, which loses nothing of this one."""
    x = integers(np.int8, 3, 32).astype(F32)
    x[:, 0] = 127
    weights = Tensor(integers(np.int8, 4, 32), [0.01, 0.02, 0.03, 0.04])
    inputs = [fed(x), weights, seeded(4)]
    assert_runs_as_litert(single("FULLY_CONNECTED", inputs, options=options("FullyConnected")))


@pytest.mark.parametrize(("block", "index_type"), [(None, "Int32"), ((2, 3), "Uint8")])
def test_sparse_weights(block, index_type):
    rows, columns = block or (1, 1)
    blocks = seeded(4, 9).reshape(4 // rows, rows, 9 // columns, columns).transpose(0, 2, 1, 3)
    kept = seeded(*blocks.shape[:2], seed=1) > 0
    kind = {"Int32": 1, "Uint8": 3}[index_type]
    levels = [
        record("DimensionMetadata", denseSize=4 // rows),
        record(
            "DimensionMetadata",
            format=1,
            arraySegmentsType=kind,
            arraySegments=record(f"{index_type}Vector", values=[0, *kept.sum(1).cumsum()]),
            arrayIndicesType=kind,
            arrayIndices=record(f"{index_type}Vector", values=list(kept.nonzero()[1])),
        ),
        *(record("DimensionMetadata", denseSize=size) for size in block or ()),
    ]
    graph = Graph()
    (dense,) = graph.add("DENSIFY", [blocks[kept]])
    graph.graph.tensors[0].shape = [4, 9]
    graph.graph.tensors[0].sparsity = record(
        "SparsityParameters",
        traversalOrder=list(range(len(levels))),
        blockMap=block and [0, 1],
        dimMetadata=levels,
    )
    graph.add("ADD", [fed(seeded(4, 9)), dense], options=options("Add"))
    assert_runs_as_litert(graph)


def test_composite():
    graph = Graph()
    body = Graph(graph.model)
    body.add("TANH", body.add("SUB", [X, Y], options=options("Sub")))
    composite = record("StableHLOCompositeOptions", name="test", decompositionSubgraphIndex=1)
    composite.compositeAttributes = list(flexbuffers.Dumps({}))
    graph.add("STABLEHLO_COMPOSITE", [X, Y], options=composite)
    assert_runs_as_litert(graph)


@pytest.mark.parametrize(
    ("padding", "kernel", "size"), [(SAME, 2, (8, 12)), (SAME, 4, (8, 12)), (VALID, 3, (9, 13))]
)
def test_mediapipe_transposed_convolution(padding, kernel, size):
    """Of LiteRT's kernels only XNNPACK's have this operator."""
    inputs = [fed(seeded(1, 4, 6, 3)), seeded(2, kernel, kernel, 3), seeded(2)]
    custom = struct.pack("<3i", padding + 1, 2, 2)
    graph = single("Convolution2DTransposeBias", inputs, custom=custom)
    graph.graph.tensors[-1].shape = [1, *size, 2]
    assert_runs_as_litert(graph, resolver=OpResolverType.AUTO)


def postprocess(background=1, keypoints=0, **changes):
    """Scores in eighths, so that many tie with each other and with the threshold."""
    generator = np.random.default_rng(0)
    anchors = np.hstack(
        [generator.uniform(0.3, 0.7, (60, 2)), generator.uniform(0.2, 0.5, (60, 2))]
    )
    scores = generator.uniform(0, 1, (1, 60, 4 + background)) ** 8
    if changes.get("max_classes_per_detection", 1) == 1:
        scores = np.round(scores * 8) / 8
    settings = {
        "num_classes": 4,
        "max_detections": 12,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.25,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 5.0,
        "w_scale": 4,
    }
    inputs = [fed(seeded(1, 60, 4 + keypoints)), fed(F32(scores)), F32(anchors)]
    custom = flexbuffers.Dumps(settings | changes)
    return single("TFLite_Detection_PostProcess", inputs, [F32] * 4, custom=custom)


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"background": 0, "keypoints": 4},
        {"max_detections": 100},
        {"max_detections": 300, "nms_score_threshold": 0.0},
        {"nms_score_threshold": 2.0},
        {"detections_per_class": 2},
        {"max_classes_per_detection": 2},
    ],
    ids=str,
)
def test_detection_postprocess(regular, changes):
    graph = postprocess(use_regular_nms=regular, **changes)
    *expected, count = run_litert(graph.pack(), graph.feeds)
    rows = int(count[0]) * (1 if regular else changes.get("max_classes_per_detection", 1))
    for array in expected:
        array[:, rows:] = 0  # LiteRT leaves them unwritten
    for found in runs(graph.pack(), graph.feeds):
        assert_agrees(found, [*expected, count])


def test_detection_roles_come_from_the_operator():
    roles = ["detection_boxes", "detection_classes", "detection_scores", "num_detections"]
    graph = postprocess(use_regular_nms=True)
    outputs = graph.graph.outputs
    for order in itertools.islice(itertools.permutations(range(4)), 0, None, 7):
        graph.graph.outputs = [outputs[i] for i in order]
        assert [port.name for port in Model(graph.pack()).outputs()] == [roles[i] for i in order]
        assert_runs_as_litert(graph)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("most", [3, 40])
def test_non_max_suppression(version, most):
    corners = seeded(30, 2)
    inputs = [fed(np.hstack([corners, corners + 2])), fed(seeded(30)), I32(most), F32(0.3), F32(0)]
    outputs = [I32, I32] if version == 4 else [I32, F32, I32]
    inputs += [F32(0)] * (version - 4)
    assert_runs_as_litert(single(f"NON_MAX_SUPPRESSION_V{version}", inputs, outputs))
