"""Each kind of IR layer, in a small model that OpenVINO builds, saves and judges."""

import numpy as np
import pytest
from capi import Engine, FoveaError, Model
from openvino_oracle import Fed, assert_runs_as_openvino, layer, save
from oracle import seeded

CASES = []


def case(kind, *operands, outputs=None, **attributes):
    """`outputs` is how many of the layer's outputs to use, if not all."""
    CASES.append(pytest.param(kind, operands, attributes, outputs, id=kind))


def fed(*shape, seed=0):
    return Fed(seeded(*shape, seed=seed))


def i32(values):
    return np.array(values, np.int32)


def f32(values):
    return np.array(values, np.float32)


SHAPE = (2, 4, 5, 7)
X, Y = fed(*SHAPE), fed(4, 1, 7, seed=1)
OPEN = Fed(X.array, [-1, 4, -1, -1])
UNIT = Fed(np.abs(np.tanh(X.array)) * 0.9 + 0.05)
TRUTH, OTHER_TRUTH = Fed(X.array > 0), Fed(Y.array > 0)
A, B = Fed(i32([7, -7, 7, -7, 6, 0])), Fed(i32([2, 2, -2, -2, 3, 5]))

# Element by element.
UNARY = """
    Abs-1 Asinh-4 Atan-1 Ceiling-1 Cos-1 Cosh-1 Erf-1 Exp-1 Floor-1 Gelu-2 HSigmoid-5 HSwish-4
    Mish-4 Negative-1 Relu-1 Sigmoid-1 Sign-1 Sin-1 Sinh-1 SoftPlus-4 SoftSign-9 Swish-4
    Tanh-1
"""
for kind in UNARY.split():
    case(kind, X)
for kind in ("Acos-1", "Asin-1", "Atanh-4", "Log-1", "Sqrt-1", "Tan-1"):
    case(kind, UNIT)
BINARY = """
    Add Subtract Multiply Divide Maximum Minimum SquaredDifference Equal NotEqual Greater
    GreaterEqual Less LessEqual Mod FloorMod
"""
for name in BINARY.split():
    case(f"{name}-1", X, Y)
    case(f"{name}-1", A, B)
for kind in ("LogicalAnd-1", "LogicalOr-1", "LogicalXor-1", "BitwiseAnd-13", "BitwiseOr-13"):
    case(kind, TRUTH, OTHER_TRUTH)
for kind in ("IsFinite-10", "IsInf-10", "IsNaN-10"):
    case(kind, Fed(f32([1, np.inf, -np.inf, np.nan])))
for mode in ("half_to_even", "half_away_from_zero"):
    case("Round-5", Fed(f32([-2.5, -1.5, -0.5, 0.4, 0.5, 1.5, 2.5, 2.6])), mode=mode)
case("BitwiseNot-13", TRUTH)
case("BitwiseXor-13", A, B)
case("LogicalNot-1", TRUTH)
case("Floor-1", A)
case("Power-1", UNIT, Y)
case("Select-1", TRUTH, X, Y)
case("Clamp-1", X, min=-0.3, max=0.6)
case("Clamp-1", X, min=0.0, max=np.inf)
case("Clamp-1", A, min=-2.5, max=6.5)
case("Elu-1", X, alpha=0.7)
case("Selu-1", X, [1.6], [1.1])
case("HardSigmoid-1", X, 0.3, 0.4)
case("Gelu-7", X, approximation_mode="tanh")
case("Swish-4", X, 1.7)
for slope in ([0.1], seeded(4), seeded(7), seeded(1, 4, 1, 1)):
    case("PRelu-1", X, slope)
case("Convert-1", Fed(X.array * 9), destination_type="i32")
case("ConvertLike-1", A, X)

# Convolutions and pools.
WINDOW = {"strides": [2, 3], "pads_begin": [1, 0], "pads_end": [0, 2]}
for auto_pad in ("explicit", "valid", "same_upper", "same_lower"):
    window = WINDOW | {"auto_pad": auto_pad, "dilations": [1, 2]}
    case("Convolution-1", OPEN, seeded(6, 4, 2, 3), **window)
    case("GroupConvolution-1", X, seeded(2, 3, 2, 2, 3), **window)
    case("ConvolutionBackpropData-1", X, seeded(4, 3, 3, 3), output_padding=[1, 0], **window)
    case("ConvolutionBackpropData-1", X, seeded(4, 3, 3, 3), [10, 20], **window)
    case("GroupConvolutionBackpropData-1", X, seeded(2, 2, 3, 3, 2), **window)
    case("MaxPool-1", X, kernel=[2, 3], auto_pad=auto_pad, **WINDOW)
    case("AvgPool-1", X, kernel=[2, 3], auto_pad=auto_pad, **WINDOW, **{"exclude-pad": True})
for kernel, stride, pad in ((3, 2, 0), (2, 2, 0), (3, 2, 1), (4, 3, 1), (3, 3, 1), (2, 2, 1)):
    for rounding in ("floor", "ceil", "ceil_torch"):
        window = {"kernel": [kernel] * 2, "strides": [stride] * 2, "rounding_type": rounding}
        window |= {"pads_begin": [pad] * 2, "pads_end": [pad] * 2}
        x = fed(1, 2, 6, 9) if stride == 3 else fed(1, 2, 6, 8)
        case("MaxPool-14", x, dilations=[1, 1], outputs=1, **window)
        for exclude in (False, True):
            case("AvgPool-14", x, **window, **{"exclude-pad": exclude})
for axis in (0, 2):
    case("MaxPool-8", X, kernel=[2, 3], dilations=[2, 1], axis=axis, **WINDOW)
for size in ([1, 1], [3, 4], [7, 2]):
    case("AdaptiveAvgPool-8", OPEN, size)
    case("AdaptiveMaxPool-8", X, size, index_element_type="i32", outputs=1)
case(
    "DeformableConvolution-8",
    *(X, fed(2, 12, 3, 3), seeded(6, 4, 2, 3), fed(2, 6, 3, 3)),
    group=1,
    deformable_group=1,
    **WINDOW | {"dilations": [1, 1], "bilinear_interpolation_pad": True},
)

# Shapes.
case("ShapeOf-1", OPEN)
case("ShapeOf-3", OPEN, output_type="i32")
case("Reshape-1", X, i32([0, -1, 7]), special_zero=True)
case("Reshape-1", X, [8, -1], special_zero=False)
for axes in ((), ([0],), (-2,), ([0, 1],)):
    case("Squeeze-1", fed(1, 3, 1, 2), *axes)
case("Unsqueeze-1", X, i32([0, -1]))
case("Transpose-1", X, [0, 2, 3, 1])
case("Transpose-1", X, i32([]))
case("Concat-1", X, UNIT, axis=-2)
case("Split-1", X, 1, num_splits=2)
case("VariadicSplit-1", OPEN, -1, i32([2, -1, 1]))
case("Broadcast-3", Y, [2, 4, 3, 7], mode="numpy")
case("Broadcast-3", Y, [3, 1], mode="bidirectional")
case("Broadcast-3", fed(4, 7), [2, 4, 3, 7], [1, 3], mode="explicit")
for repeats in ([2], [1, 2, 3], [2, 1, 2, 1]):
    case("Tile-1", Y, repeats)
case("Range-4", i32(1), Fed(np.int64(9)), i32(3), output_type="f32")
case("OneHot-1", Fed(i32([[0, 2, 5], [1, -1, 3]])), 4, 2.0, -1.0, axis=1)
for mode in ("edge", "reflect", "symmetric"):
    case("Pad-1", X, [0, 0, 2, 0], [0, 1, 1, 3], pad_mode=mode)
case("Pad-12", X, [0, 0, 2, -1], [0, 1, -1, 3], 1.5, pad_mode="constant")
for mode in ("blocks_first", "depth_first"):
    case("DepthToSpace-1", fed(2, 12, 3, 5), mode=mode, block_size=2)
    case("SpaceToDepth-1", fed(2, 3, 4, 6), mode=mode, block_size=2)
case("ShuffleChannels-3", fed(2, 6, 3, 5), axis=1, group=2)
case("SpaceToBatch-2", X, [1, 1, 2, 3], [0, 0, 1, 0], [0, 0, 0, 2])
case("BatchToSpace-2", fed(12, 2, 3, 4), [1, 1, 2, 3], [0, 0, 1, 0], [0, 0, 0, 2])
case("ReorgYolo-2", fed(1, 8, 4, 6), stride=[2])
case("Roll-7", X, [2, -10], [2, -1])
case("Roll-7", X, [3], [1])

# Indexing.
case("Slice-8", X, i32([1, -1]), i32([2**31 - 1, -(2**31)]), i32([2, -3]), i32([1, 3]))
case("Slice-8", X, [1], [2], [1])
for strides, masks in (
    ([1, 2, 1], {}),
    ([1, -1, -2], {"begin_mask": [1, 1, 0], "end_mask": [0, 1, 1]}),
    ([1, 1, 1], {"shrink_axis_mask": [1, 0, 1]}),
    ([1, 1, 1], {"ellipsis_mask": [0, 1], "shrink_axis_mask": [0, 0, 1]}),
    ([1, 1, 1], {"ellipsis_mask": [1], "new_axis_mask": [0, 0, 1]}),
):
    names = [f"{name}_mask" for name in ("begin", "end", "new_axis", "shrink_axis", "ellipsis")]
    masks = {name: [*masks.get(name, []), 0, 0, 0][:3] for name in names}
    case("StridedSlice-1", X, [1, 0, -1], [2, 3, 5], strides, **masks)
case("Gather-1", X, i32([[3, 0]]), 1)
case("Gather-8", X, -1, [-1])
for axis in (1, 2, 3):
    case("Gather-8", X, Fed(i32([[[3, 0, 1]], [[2, 2, -1]]])), axis, batch_dims=1)
case("GatherElements-6", fed(2, 3), Fed(i32([[2, 0], [1, 1]])), axis=1)
for kind in ("GatherND-5", "GatherND-8"):
    case(kind, X, np.arange(8).reshape(2, 4, 1) % 5, batch_dims=2)
case("ScatterNDUpdate-4", X, [[1, 2], [0, 3]], fed(2, 5, 7))
case("ScatterUpdate-3", X, [[4, 1]], fed(2, 4, 1, 2, 7), 2)
case("ScatterElementsUpdate-3", fed(2, 3), [[2], [0]], fed(2, 1), 1)
case("ScatterElementsUpdate-12", fed(2, 3), [[2, 2], [0, 1]], fed(2, 2), 1, reduction="sum")
case("SliceScatter-15", X, fed(2, 4, 2, 7), [1], [5], [2], [2])
for mode, order in (("max", "value"), ("min", "value"), ("max", "index")):
    case("TopK-11", X, 3, axis=2, mode=mode, sort=order, index_element_type="i32")
case("NonZero-3", TRUTH, output_type="i32")

# Reductions, normalisations and products.
for kind in ("L1-4", "L2-4", "Max-1", "Mean-1", "Min-1", "Prod-1", "Sum-1"):
    case(f"Reduce{kind}", X, i32([1, -1]), keep_dims=kind < "Mi")
case("ReduceSum-1", X, i32([]), keep_dims=False)
case("ReduceLogicalAnd-1", TRUTH, 0, keep_dims=False)
case("ReduceLogicalOr-1", TRUTH, 0, keep_dims=True)
case("CumSum-3", X, 2, exclusive=True, reverse=True)
case("Softmax-1", X, axis=1)
case("Softmax-8", X, axis=-2)
case("LogSoftmax-5", X, axis=2)
for across in (False, True):
    case("MVN-2", X, across_channels=across, normalize_variance=True, eps=0.1)
for axes in ([-1], [2, 3], [1, 2, 3]):
    for mode in ("inside_sqrt", "outside_sqrt"):
        case("MVN-6", OPEN, axes, normalize_variance=True, eps=0.1, eps_mode=mode)
case("MVN-6", X, [1], normalize_variance=False, eps=0.1, eps_mode="inside_sqrt")
for mode in ("add", "max"):
    case("NormalizeL2-1", X, [1], eps=2.0, eps_mode=mode)
case("GRN-1", X, bias=0.3)
for axes in ([1], [2, 3]):  # OpenVINO's CPU device cuts the bias to a whole number
    case("LRN-1", X, axes, alpha=0.4, beta=0.75, bias=2.0, size=3)
case("BatchNormInference-5", X, *seeded(3, 4), seeded(4) ** 2, epsilon=0.01)
case("GroupNormalization-12", X, *seeded(2, 4), num_groups=2, epsilon=0.01)
case("MatMul-1", fed(3, 2), seeded(5, 3), transpose_a=True, transpose_b=True)
case("MatMul-1", X, fed(4, 3, 7), transpose_a=False, transpose_b=True)
case("MatMul-1", X, seeded(5), transpose_a=True, transpose_b=True)
case("Einsum-7", X, seeded(4, 3), equation="nchw,cd->ndw")
for extra in ((), (seeded(5, 3),), (np.tri(5, 3) > 0, 0.3), (0.0, 0.3)):
    case("ScaledDotProductAttention-13", X, fed(2, 4, 3, 7), fed(2, 4, 3, 6), *extra, causal=False)
case("ScaledDotProductAttention-13", X, UNIT, fed(*SHAPE, seed=2), causal=True)

# Sampling.
for mode in ("nearest", "linear", "cubic"):
    for corners in (False, True):
        for size in ([11, 16], [3, 4]):
            case("Interpolate-1", X, size, axes=[2, 3], mode=mode, align_corners=corners)
for mode in ("nearest", "linear", "linear_onnx", "cubic"):
    for rule in ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"):
        how = {"mode": mode, "coordinate_transformation_mode": rule}
        case("Interpolate-11", OPEN, i32([12, 3]), [2, 3], shape_calculation_mode="sizes", **how)
        how["shape_calculation_mode"] = "scales"
        case("Interpolate-4", X, [1, 1], [1.6, 2.0], [2, 3], **how)
for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"):
    how = {"mode": "nearest", "nearest_mode": rounding, "shape_calculation_mode": "scales"}
    case("Interpolate-11", OPEN, [1.0, 1, 2, 4], coordinate_transformation_mode="asymmetric", **how)
how = {"shape_calculation_mode": "sizes"}
for mode in ("bilinear_pillow", "bicubic_pillow"):
    for coefficient in (-0.5, -0.75):
        case("Interpolate-11", X, [9, 3], [2, 3], mode=mode, cube_coeff=coefficient, **how)
simple = {
    "mode": "nearest",
    "nearest_mode": "simple",
    "coordinate_transformation_mode": "asymmetric",
}
for sizes in ([12, 14], [2, 3]):
    case("Interpolate-11", OPEN, sizes, [2, 3], **simple, **how)
scaled = {"mode": "linear_onnx", "shape_calculation_mode": "scales"}
case("Interpolate-11", fed(1, 1, 41, 47), [64 / 41, 64 / 47], [2, 3], **scaled)
case("Interpolate-11", X, [9, 9], [2, 3], mode="linear_onnx", pads_begin=[0, 0, 1, 2], **how)
how |= {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
case("Interpolate-11", X, [9, 9], [1, 2], mode="nearest", **how)
for mode, padding in (("bilinear", "zeros"), ("bicubic", "border"), ("nearest", "reflection")):
    case("GridSample-9", X, fed(2, 3, 4, 2), mode=mode, padding_mode=padding, align_corners=True)
for rule in ("asymmetric", "half_pixel_for_nn", "half_pixel"):
    how = {"pooled_h": 2, "pooled_w": 3, "sampling_ratio": 2, "spatial_scale": 0.5, "mode": "avg"}
    case("ROIAlign-9", X, [[1.0, 2, 9, 7], [0, 0, 4, 5]], i32([1, 0]), aligned_mode=rule, **how)

# Quantisation: zero among the levels, for a tensor and for channels; and where it is not.
CHANNELS = f32([1, 2, 0.5, 3]).reshape(1, 4, 1, 1)
for levels, *ranges in (
    (256, 0.0, 2.0, 0.0, 2.0),
    (256, -1.28 * CHANNELS, 1.27 * CHANNELS, -128.0, 127.0),
    (256, -0.7, 1.9, -0.7, 1.9),
    (255, -CHANNELS, CHANNELS, CHANNELS, -CHANNELS),
):
    case("FakeQuantize-1", X, *ranges, levels=levels)

# Detectors.
GRID = ([3, 5], [48, 100])
BOX = {"min_size": [12.0, 30.0], "aspect_ratio": [2.0, 0.5, 1.0, 3.0], "offset": 0.4}
VARIANCE = [0.1, 0.15, 0.2, 0.25]
case("PriorBox-1", *GRID, **BOX, max_size=[20.0, 44.0], flip=True, step=16.0, variance=VARIANCE)
case("PriorBox-8", *GRID, **BOX, max_size=[20.0, 44.0], min_max_aspect_ratios_order=False)
case("PriorBox-8", *GRID, **BOX, clip=True, variance=[0.3])
for step in (-1.0, 0.3):
    how = {"scale_all_sizes": False, "aspect_ratio": [2.0], "offset": 0.5}
    case("PriorBox-1", *GRID, min_size=[0.2, 0.4], step=step, **how)
for how in ({"clip": True}, {"step": 16.0, "clip": False}, {"step_w": 9.0, "step_h": 7.0}):
    how |= {"width": [9.0, 40.0], "height": [20.0, 31.0], "variance": VARIANCE}
    case("PriorBoxClustered-1", *GRID, offset=0.5, **how)
how = {"coords": 4, "classes": 3, "num": 2, "axis": 1, "end_axis": 3, "anchors": [1.0] * 4}
case("RegionYolo-1", fed(2, 16, 3, 5), do_softmax=True, mask=[], **how)
case("RegionYolo-1", fed(1, 8, 3, 5), do_softmax=False, mask=[1], **how)

RANDOM = np.random.default_rng(0)
CORNERS = RANDOM.random((30, 2), np.float32) * 0.7
BOXES = np.hstack([CORNERS, CORNERS + 0.2 + RANDOM.random((30, 2), np.float32) * 0.2])
for descending in (False, True):
    scores = Fed(RANDOM.random((1, 3, 30), np.float32))
    how = {"sort_result_descending": descending, "output_type": "i32"}
    case("NonMaxSuppression-9", Fed(BOXES[None]), scores, 6, 0.3, 0.4, **how)

# Recurrent layers.
for direction, count in (("forward", 1), ("reverse", 1), ("bidirectional", 2)):
    how = {"hidden_size": 3, "direction": direction, "activations": ["sigmoid", "tanh", "tanh"]}
    start = (fed(2, 5, 4), fed(2, count, 3))
    weights = (seeded(count, 12, 4), seeded(count, 12, 3), seeded(count, 12))
    case("LSTMSequence-5", *start, fed(2, count, 3, seed=1), i32([5, 5]), *weights, **how)
    how |= {"activations": ["sigmoid", "tanh"]}
    for linear in (False, True):
        weights = (seeded(count, 9, 4), seeded(count, 9, 3), seeded(count, 9 + 3 * linear))
        case("GRUSequence-5", *start, i32([5, 5]), *weights, linear_before_reset=linear, **how)
start = (fed(2, 4), fed(2, 3))
weights = (seeded(12, 4), seeded(12, 3), seeded(12))
case("LSTMCell-4", *start, fed(2, 3, seed=1), *weights, hidden_size=3)
case("GRUCell-3", *start, seeded(9, 4), seeded(9, 3), seeded(9), hidden_size=3)


def check(folder, outputs, operands):
    inputs = [operand for operand in operands if isinstance(operand, Fed)]
    path = save(folder / "model.xml", outputs, inputs)
    assert_runs_as_openvino(path, [operand.array for operand in inputs])
    return Model(path).operators()


@pytest.mark.parametrize(("kind", "operands", "attributes", "outputs"), CASES)
def test_layer(kind, operands, attributes, outputs, tmp_path):
    check(tmp_path, layer(kind, *operands, **attributes).outputs()[:outputs], operands)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"keep_top_k": [7], "clip_after_nms": True},
        {"keep_top_k": [-1], "top_k": 5, "background_label_id": -1},
        {"code_type": "caffe.PriorBoxParameter.CORNER", "clip_before_nms": True},
        {"share_location": False, "variance_encoded_in_target": True},
        {"decrease_label_id": True},
        {"normalized": False, "input_height": 2, "input_width": 3},
        {"objectness_score": 0.3},
        {"confidence_threshold": 1.5},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_detection_output(changes, tmp_path):
    how = {"code_type": "caffe.PriorBoxParameter.CENTER_SIZE", "normalized": True}
    how |= {"keep_top_k": [90], "nms_threshold": 0.3, "confidence_threshold": 0.4} | changes
    random = np.random.default_rng(1)
    rows = [BOXES.ravel(), np.tile(f32(VARIANCE), 30)]
    if not how["normalized"]:
        rows = [np.pad(BOXES, ((0, 0), (1, 0))).ravel(), np.pad(rows[1], (0, 30))]
    priors = np.stack(rows[:1] if how.get("variance_encoded_in_target") else rows)[None]
    offsets = Fed(seeded(2, 120 if how.get("share_location", True) else 360) * 0.4)
    operands = [offsets, Fed(random.random((2, 90), np.float32)), priors]
    if "objectness_score" in how:
        operands += [Fed(random.random((2, 60), np.float32)), fed(2, 120, seed=1)]
    check(tmp_path, layer("DetectionOutput-8", *operands, **how).outputs(), operands)


def test_fake_quantize_with_a_level_at_zero_is_quantize_and_dequantize(tmp_path):
    node = layer("FakeQuantize-1", X, -1.28, 1.27, -1.28, 1.27, levels=256)
    assert check(tmp_path, node.outputs(), [X]) == ["QuantizeLinear", "DequantizeLinear"]


@pytest.mark.parametrize(("zero", "is_linear"), [(None, True), (3.0, True), (2.5, False)])
def test_integer_weights(zero, is_linear, tmp_path):
    weights = layer("Convert-1", (seeded(4, 1, 7) * 30).astype(np.int8), destination_type="f32")
    if zero:
        weights = layer("Subtract-1", weights, zero)
    node = layer("Add-1", X, layer("Multiply-1", weights, seeded(4, 1, 1)))
    assert ("DequantizeLinear" in check(tmp_path, node.outputs(), [X])) == is_linear


def test_fake_quantize_with_an_empty_range_is_a_threshold(tmp_path):
    """By the specification: OpenVINO's CPU device divides by zero here."""
    node = layer("FakeQuantize-1", X, 0.2, 0.2, -1.0, 1.0, levels=2)
    found = Engine(Model(save(tmp_path / "model.xml", node.outputs(), [X]))).run([X.array])
    np.testing.assert_array_equal(found[0], np.where(X.array > 0.2, 1, -1))


def test_antialiasing_that_openvino_itself_leaves_out_is_refused(tmp_path):
    how = {"mode": "linear", "antialias": True, "shape_calculation_mode": "sizes"}
    node = layer("Interpolate-11", X, [3, 4], [2, 3], **how)
    with pytest.raises(FoveaError, match="Interpolate with antialias"):
        Model(save(tmp_path / "model.xml", node.outputs(), [X]))


@pytest.mark.parametrize(
    ("shrink", "new", "index"),
    [([1, 0, 0], [0, 1, 0], np.s_[1, None, -1:]), ([0, 1, 0], [1, 0, 0], np.s_[None, 0, -1:])],
)
def test_strided_slice_that_drops_an_axis_and_adds_one(shrink, new, index, tmp_path):
    """By NumPy, whose meaning it has: OpenVINO's CPU device leaves some of this unwritten."""
    masks = {"begin_mask": [0, 0, 0], "end_mask": [0, 0, 1]}
    masks |= {"shrink_axis_mask": shrink, "new_axis_mask": new}
    node = layer("StridedSlice-1", X, [1, 0, -1], [2, 3, 5], [1, 1, 1], **masks)
    found = Engine(Model(save(tmp_path / "model.xml", node.outputs(), [X]))).run([X.array])
    np.testing.assert_array_equal(found[0], X.array[index], strict=True)
