"""What ONNX's node tests leave out of the image operators."""

import itertools

import numpy as np
import pytest
from capi import DEVICES, Engine, FoveaError
from onnx.reference import ReferenceEvaluator
from oracle import assert_agrees, assert_runs_as_onnxruntime, run_onnxruntime, seeded
from test_operators import HIGHEST, case, floats, ints, name_of

TRANSFORMATIONS = [
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
    *("align_corners", "asymmetric"),
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def check(node):
    assert_runs_as_onnxruntime(*node, 1e-5)


def assert_gives(node, expected):
    for device in DEVICES:
        assert_agrees(Engine(node.model, device).run(node.inputs)[0], expected, 1e-5)


def evaluate(node):
    """By ONNX's own evaluator, for what ONNX Runtime lacks."""
    return ReferenceEvaluator(node.model).run(None, {"x0": node.inputs[0]})[0]


def resize(picture, target, transformation="half_pixel", roi=None, **attributes):
    """`target` is sizes or scales, by its type."""
    scales, sizes = (target, None) if target.dtype == np.float32 else (None, target)
    attributes["coordinate_transformation_mode"] = transformation
    return case("Resize", picture, roi, scales, sizes, **attributes)


def boxes(count, extent, seed=0):
    """Corners of boxes up to 12 across."""
    random = np.random.default_rng(seed)
    corners = random.uniform(0, extent, (count, 2))
    return np.hstack([corners, corners + random.uniform(0, 12, (count, 2))]).astype(np.float32)


@pytest.mark.parametrize(
    ("transformation", "row"),
    [
        ("half_pixel", [0, 0.25, 0.75, 1]),
        ("asymmetric", [0, 0.5, 1, 1]),
        ("align_corners", [0, 1 / 3, 2 / 3, 1]),
    ],
)
def test_resize_of_a_row(transformation, row):
    node = resize(floats([[[0, 1]]]), ints(1, 1, 1, 4), transformation, mode="linear")
    assert_gives(node, floats([[row]]))


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_breaks_ties_as_onnxruntime(transformation, rounding):
    targets = [ints(1, 1, size, 41 - size) for size in range(1, 41)]
    targets += [floats(1, 1, scale, 1 / scale) for scale in (0.3, 0.5, 0.7, 1.05, 1.5, 2, 3)]
    for target in targets:
        check(resize((1, 1, 10, 14), target, transformation, nearest_mode=rounding))


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_interpolation(transformation, mode):
    targets = ints(2, 3, 20, 5), ints(2, 3, 1, 13), floats(1, 1, 0.7, 2.3), floats(1, 1, 0.25, 0.4)
    for target, exclude, antialias in itertools.product(targets, [0, 1], [0, 1]):
        if exclude and mode == "linear" and not antialias:
            continue
        options = {"mode": mode, "exclude_outside": exclude, "antialias": antialias}
        check(resize((2, 3, 10, 13), target, transformation, cubic_coeff_a=-0.5, **options))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_of_a_region(mode):
    options = {"mode": mode, "extrapolation_value": 9.0, "axes": [3, 2]}
    for roi in floats(0.1, -0.2, 0.8, 1.3), floats(0.9, 0.2, 0.1, 0.7):
        for sizes in ints(5, 8), ints(1, 3), ints(9, 7):
            node = resize((2, 2, 7, 9), sizes, "tf_crop_and_resize", roi, **options)
            assert_gives(node, evaluate(node))


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_resize_keeps_the_aspect(policy):
    for sizes in ints(5, 5), ints(20, 9), ints(7, 30):
        options = {"keep_aspect_ratio_policy": policy, "axes": [2, 3], "mode": "linear"}
        check(resize((1, 2, 7, 11), sizes, **options))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_resize_of_any_axes_and_types(mode):
    checkered = (np.indices((5, 6, 3)).sum(0) // 2 % 2 * 255).astype(np.uint8)
    for picture, sizes in (seeded(3, 4, 5), ints(5, 2, 9)), (checkered, ints(7, 11, 3)):
        node = resize(picture, sizes, mode=mode)
        assert_gives(node, evaluate(node))


def test_nearest_copies_wide_integers_exactly():
    node = resize(ints(HIGHEST, HIGHEST - 1), floats(2))
    assert_gives(node, node.inputs[0].repeat(2))


@pytest.mark.parametrize("opset", [10, 11, 13, 18])
def test_resize_defaults_of_each_opset(opset):
    roi = [] if opset == 10 else [floats()]
    for mode, scales in itertools.product(["nearest", "linear"], [(1.5, 3), (0.6, 0.5), (2, 0.4)]):
        check(case("Resize", (1, 2, 7, 10), *roi, floats(1, 1, *scales), opset=opset, mode=mode))


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_transposed_convolution(rank, groups):
    operands = (2, 6, *(5, 4, 3)[:rank]), (6, 2, *(3, 2, 4)[:rank]), (2 * groups,)
    for stride, dilation in itertools.product([1, 2, 4], [1, 2]):
        window = {
            "strides": [stride, 2, 1][:rank],
            "dilations": [dilation, 3, 1][:rank],
            "pads": [1, 0, 2, 2, 0, 1][: 2 * rank],
            "output_padding": [stride - 1, 1, 0][:rank],
        }
        check(case("ConvTranspose", *operands, group=groups, **window))


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER", "NOTSET", "VALID"])
def test_transposed_padding(mode):
    operands = (1, 2, 5, 4), (2, 3, 3, 4)
    for stride, dilation, extra in itertools.product([2, 3], [1, 2], [0, 1]):
        window = {"strides": [stride, 2], "dilations": [dilation, 3], "output_padding": [extra, 0]}
        check(case("ConvTranspose", *operands, auto_pad=mode, **window))
        for shape in [9, 8], [10, 11], [1, 3, 8, 15]:
            check(case("ConvTranspose", *operands, auto_pad=mode, output_shape=shape, **window))


def test_transposed_same_padding_with_a_kernel_below_the_stride():
    """The specification asks for input times stride; ONNX Runtime stops at the last tap."""
    operands = floats([[1, 2]]), floats([[10]]), floats(1)
    node = case("ConvTranspose", *operands, strides=[3], auto_pad="SAME_UPPER")
    assert_gives(node, floats([[11, 1, 1, 21, 1, 1]]))


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_top_k_puts_the_first_of_equals_first(largest, dtype):
    values = (seeded(3, 40, 5) * 2).round().astype(dtype)
    for axis, k in (0, 3), (1, 1), (1, 17), (1, 40), (-1, 2):
        check(case("TopK", values, ints(k), outputs=2, axis=axis, largest=largest))


def test_top_k_of_many():
    check(case("TopK", (200_000,), ints(100_000), outputs=2))


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression(centred):
    corners = boxes(600, 40).round().reshape(2, 300, 4)  # so that ties and empty boxes occur
    corners[:, ::3] = corners[:, ::3, [2, 1, 0, 3]]
    scores = seeded(2, 3, 300).round(1)
    for limit, overlap in itertools.product([0, 7, HIGHEST], [0, 0.25, 0.5, 1]):
        for threshold in [], [floats(0.5)], [floats(99)]:
            options = ints(limit), floats(overlap), *threshold
            check(case("NonMaxSuppression", corners, scores, *options, center_point_box=centred))


def test_suppression_of_many():
    """Each of 100,000 separate boxes has a slightly shifted twin, and the better one stays."""
    corners = np.indices((250, 400)).reshape(2, -1).T.astype(np.float32) * 10
    first = np.hstack([corners, corners + 8])
    scores = np.random.default_rng(0).permutation(200_000).astype(np.float32)
    kept = np.arange(100_000) + 100_000 * scores.reshape(2, -1).argmax(0)
    expected = np.zeros((100_000, 3), np.int64)
    expected[:, 2] = kept[np.argsort(-scores[kept])]
    operands = np.vstack([first, first + 1])[None], scores[None, None], ints(HIGHEST), floats(0.5)
    assert_gives(case("NonMaxSuppression", *operands), expected)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align", [0, 1])
def test_grid_sample_far_outside(mode, padding, align):
    options = {"mode": mode, "padding_mode": padding, "align_corners": align}
    check(case("GridSample", (2, 3, 5, 7), seeded(2, 9, 8, 2) * 2, **options))
    if mode != "cubic":
        check(case("GridSample", (2, 2, 3, 5, 4), seeded(2, 4, 3, 5, 3) * 2, **options))


def test_grid_sample_at_no_number():
    grid = floats([[[np.nan, 0], [np.inf, 0], [0, -np.inf], [1e30, 0]]])
    assert_gives(case("GridSample", (1, 1, 3, 3), grid), np.zeros((1, 1, 1, 4), np.float32))


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("transformation", ["half_pixel", "output_half_pixel"])
def test_roi_align_over_the_edges(mode, transformation):
    regions = np.vstack([boxes(30, 30) - 6, floats([4, 4, 4, 4], [-9, -9, 60, 60])])
    options = {"mode": mode, "coordinate_transformation_mode": transformation}
    options |= {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    for ratio in 0, 1, 3:
        operands = (2, 3, 9, 11), regions, np.arange(32) % 2
        check(case("RoiAlign", *operands, sampling_ratio=ratio, opset=21, **options))


def test_max_roi_pool():
    regions = np.hstack([np.arange(40, dtype=np.float32)[:, None] % 2, boxes(40, 30).round() - 6])
    for size, scale in ([2, 3], 0.5), ([7, 7], 1.0):
        options = {"pooled_shape": size, "spatial_scale": scale}
        check(case("MaxRoiPool", (2, 3, 9, 11), regions, opset=21, **options))


@pytest.mark.parametrize(("groups", "offset_groups"), [(1, 1), (2, 3), (6, 2)])
def test_deformed_convolution(groups, offset_groups):
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 2]}
    offsets = seeded(2, 12 * offset_groups, 4, 6) * 2
    operands = (2, 6, 7, 6), (12, 6 // groups, 3, 2), offsets, (12,), (2, 6 * offset_groups, 4, 6)
    for count in 3, 5:
        options = {"group": groups, "offset_group": offset_groups, **window}
        check(case("DeformConv", *operands[:count], **options))


@pytest.mark.parametrize(
    "node",
    [
        case("AffineGrid", (2, 2, 3), ints(2, 3, 4, 5), align_corners=1),
        case("AffineGrid", (2, 3, 4), ints(2, 3, 4, 1, 5)),
        case("CenterCropPad", (5, 4, 7), ints(4, 7), axes=[-1, 1]),
        case("Col2Im", (2, 12, 15), ints(5, 6), ints(2, 3), strides=[2, 1], pads=[1, 0, 0, 1]),
        case("DepthToSpace", (2, 18, 3, 5), blocksize=3),
        case("DepthToSpace", (2, 18, 3, 5), blocksize=3, mode="CRD"),
        case("GroupNormalization", (2, 6, 3, 5), (6,), (6,), num_groups=3),
        case("InstanceNormalization", (2, 3, 7), (3,), (3,), epsilon=0.1),
        case("LpNormalization", (2, 3, 5), axis=1, p=1),
        case("LpNormalization", floats([0, 0], [3, 4])),
        case("MeanVarianceNormalization", (2, 3, 4, 5), axes=[1, 3]),
        case("RMSNormalization", (2, 3, 5), (3, 5), axis=1, opset=23),
        case("SpaceToDepth", (2, 2, 6, 9), blocksize=3),
    ],
    ids=name_of,
)
def test_odd_shapes(node):
    assert_gives(node, run_onnxruntime(*node)[0])


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        (case("AffineGrid", (0, 2, 3), ints(0, 3, 4, 5)), (0, 4, 5, 2)),
        (case("CenterCropPad", (0, 4), ints(2, 3)), (2, 3)),
        (case("Col2Im", (0, 4, 4), ints(3, 3), ints(2, 2)), (0, 1, 3, 3)),
        (case("ConvTranspose", (0, 2, 3, 3), (2, 4, 2, 2), strides=[2, 2]), (0, 4, 6, 6)),
        (case("DeformConv", (0, 1, 3, 3), (2, 1, 2, 2), (0, 8, 2, 2)), (0, 2, 2, 2)),
        (case("DepthToSpace", (0, 4, 3, 3), blocksize=2), (0, 1, 6, 6)),
        (case("GridSample", (1, 2, 3, 3), (1, 0, 4, 2)), (1, 2, 0, 4)),
        (case("GridSample", (1, 2, 0, 3), (1, 1, 4, 2), padding_mode="border"), (1, 2, 1, 4)),
        (case("GroupNormalization", (0, 4, 3), (4,), (4,), num_groups=2), (0, 4, 3)),
        (case("InstanceNormalization", (0, 4, 3), (4,), (4,)), (0, 4, 3)),
        (case("LpNormalization", (0, 4)), (0, 4)),
        (case("MaxRoiPool", (1, 2, 3, 3), (0, 5), pooled_shape=[2, 2]), (0, 2, 2, 2)),
        (case("MaxUnpool", (0, 1, 2), ints().reshape(0, 1, 2), kernel_shape=[2]), (0, 1, 3)),
        (case("MeanVarianceNormalization", (0, 2, 3, 3)), (0, 2, 3, 3)),
        (case("NonMaxSuppression", (1, 0, 4), (1, 3, 0), ints(5)), (0, 3)),
        (case("RMSNormalization", (0, 4), (4,), opset=23), (0, 4)),
        (case("RoiAlign", (1, 2, 3, 3), (0, 4), ints()), (0, 2, 1, 1)),
        (case("SpaceToDepth", (0, 1, 4, 4), blocksize=2), (0, 4, 2, 2)),
        (case("TopK", (0, 4), ints(2), outputs=2), (0, 2)),
        (case("TopK", (0,), ints(0), outputs=2), (0,)),
        (resize((0, 2, 3, 3), floats(1, 1, 2, 2), mode="linear"), (0, 2, 6, 6)),
        (resize((0, 2, 3, 3), ints(0, 2, 5, 4)), (0, 2, 5, 4)),
    ],
    ids=name_of,
)
def test_empty_tensors(node, shape):
    for device in DEVICES:
        found = Engine(node.model, device).run(node.inputs)[0]
        assert found.shape == shape
        assert not found.any()


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (case("AffineGrid", (1, 2, 3), ints(2, 3, 4, 5)), "expected shape 2x2x3, found 1x2x3"),
        (case("CenterCropPad", (2, 3), ints(2, -1)), "negative"),
        (case("Col2Im", (1, 4, 5), ints(3, 3), ints(2, 2)), "expected shape 1x4x4, found 1x4x5"),
        (case("ConvTranspose", (1, 2, 3), (3, 1, 2)), "expect 3 channels"),
        (case("ConvTranspose", (1, 2, 3), (2, 1, 2), group=3), "must divide"),
        (case("ConvTranspose", (1, 2, 3), (2, 1, 2), pads=[2, 2]), "leaves nothing"),
        (case("DeformConv", (1, 1, 3, 3), (2, 1, 2, 2), (1, 4, 2, 2)), "expected shape 1x8x2x2"),
        (case("DepthToSpace", (1, 6, 2, 2), blocksize=2), "channels divisible by 4"),
        (case("GridSample", (1, 1, 3, 3), (1, 2, 2, 3)), "expected shape 1x2x2x2"),
        (case("GroupNormalization", (1, 4, 3), (4,), (4,), num_groups=3), "must divide"),
        (case("LpNormalization", (3,), p=3), "p: expected 1 to 2"),
        (case("MaxRoiPool", (1, 1, 3, 3), floats([1, 0, 0, 1, 1]), pooled_shape=[1, 1]), "item 1"),
        (case("MaxUnpool", (1, 1, 1), ints([[2]]), kernel_shape=[2]), "index 2 is out of range"),
        (case("NonMaxSuppression", (1, 3, 4), (1, 2, 5)), "expected shape 1x5x4"),
        (case("NonMaxSuppression", (1, 3, 4), (1, 2, 3), ints(1), floats(2)), "iou_threshold"),
        (case("Resize", (2, 2), None, floats(1, 2), ints(2, 4)), "scales or sizes, found both"),
        (case("RoiAlign", (1, 1, 3, 3), (1, 4), ints(-1)), "item -1"),
        (case("RoiAlign", (1, 1, 3, 3), floats([0, 0, 1e30, 1]), ints(0)), "past the limit"),
        (case("SpaceToDepth", (1, 1, 4, 3), blocksize=2), "width divisible by 2"),
        (case("TopK", (2, 3), ints(4), outputs=2), "k: expected 0 to 3"),
        (resize((0, 2), ints(1, 2)), "cannot resize the empty 0x2"),
        (resize((2, 2), floats(1, 0)), "more than 0"),
        (resize((2, 2), floats(1, np.inf)), "too large"),
        (resize((2, 2), floats(1, 2), mode="area"), "area"),
    ],
    ids=name_of,
)
def test_refusals(node, words):
    with pytest.raises(FoveaError, match=words):
        Engine(node.model).run(node.inputs)
