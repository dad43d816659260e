"""Kernels that are built on others, at sizes that node cases do not reach, by ONNX Runtime."""

import itertools

import numpy as np
import pytest
from capi import GPU, Engine, Request
from oracle import assert_agrees, make_model, run_onnxruntime, seeded


def assert_tuned_and_right(node, inputs, opset=21, **weights):
    ports = ", ".join(f"float{list(array.shape)} {name}" for name, array in inputs.items())
    model = make_model(f"({ports}) => (float[] y) {{ y = {node} }}", opset=opset, **weights)
    request = Request(Engine(model, threads=3))
    found = request.run(inputs)
    assert "reference" not in {layer.kernel for layer in request.layers()}
    expected = run_onnxruntime(model, inputs)
    assert_agrees(found, expected)
    assert Engine(model, threads=1).run(inputs)[0].tobytes() == found[0].tobytes()
    request = Request(Engine(model, GPU))
    assert_agrees(request.run(inputs), expected)
    assert all(layer.on_gpu for layer in request.layers())


@pytest.mark.parametrize("groups", [1, 2, 36])
@pytest.mark.parametrize(
    ("kernel", "stride", "pad", "extra"),
    [
        (2, 2, 0, 0),
        (4, 2, 1, 0),
        (3, 2, 1, 1),
        (3, 1, 1, 0),
        (6, 2, 2, 0),
        (5, 3, 4, 2),
        (8, 4, 2, 0),
    ],
)
def test_transposed_convolution(kernel, stride, pad, extra, groups):
    options = (
        f"strides = {[stride] * 2}, pads = {[pad, pad, pad, 0]}, output_padding = [0, {extra}]"
    )
    node = f"ConvTranspose <{options}, group = {groups}> (x, w, b)"
    weights = seeded(36, 36 // groups, kernel, kernel)
    assert_tuned_and_right(node, {"x": seeded(2, 36, 11, 14)}, w=weights, b=seeded(36))


@pytest.mark.parametrize(("groups", "offset_groups", "stride"), [(1, 1, 1), (2, 4, 2)])
def test_deformable_convolution(groups, offset_groups, stride):
    height, width = (47 - 1) // stride + 1, (30 - 1) // stride + 1
    inputs = {
        "x": seeded(2, 44, 47, 30),
        "offsets": seeded(2, offset_groups * 18, height, width) * 3,
        "mask": seeded(2, offset_groups * 9, height, width),
    }
    options = f"group = {groups}, offset_group = {offset_groups}, strides = {[stride] * 2}"
    node = f"DeformConv <{options}, pads = [1, 1, 1, 1]> (x, w, offsets, b, mask)"
    assert_tuned_and_right(node, inputs, w=seeded(10, 44 // groups, 3, 3), b=seeded(10))


@pytest.mark.parametrize(
    ("mode", "coordinates"),
    list(itertools.product(["nearest", "linear", "cubic"], ["half_pixel", "align_corners"])),
)
def test_resize(mode, coordinates):
    node = f'Resize <mode = "{mode}", coordinate_transformation_mode = "{coordinates}"> (x, , , to)'
    assert_tuned_and_right(node, {"x": seeded(2, 19, 7, 12)}, to=[2, 19, 16, 5])


@pytest.mark.parametrize(("kernel", "dilation"), [(3, 2), (5, 2), (3, 3), (3, 7)])
@pytest.mark.parametrize("pads", [[2, 2, 2, 2], [0, 0, 1, 5], [3, 7, 0, 0]])
def test_dilated_depthwise_convolution(kernel, dilation, pads):
    node = f"Conv <group = 21, dilations = {[dilation] * 2}, pads = {pads}> (x, w)"
    assert_tuned_and_right(node, {"x": seeded(2, 21, 17, 44)}, w=seeded(21, 1, kernel, kernel))


@pytest.mark.parametrize("shape", [(2, 6, 9, 7), (1, 84, 5, 11), (3, 18, 41)])
@pytest.mark.parametrize("name", ["InstanceNormalization", "GroupNormalization <num_groups = 3>"])
def test_normalisation_of_maps(name, shape):
    vectors = {"scale": seeded(shape[1]), "bias": seeded(shape[1])}
    assert_tuned_and_right(f"{name} (x, scale, bias)", {"x": seeded(*shape) + 5}, **vectors)


@pytest.mark.parametrize(
    ("options", "tokens"),
    [("scale = 0.3", (3, 49, 20)), ("q_num_heads = 4, kv_num_heads = 4", (49, 40))],
)
@pytest.mark.parametrize("mask", ["", ", bias"])
def test_attention(options, tokens, mask):
    inputs = {name: np.roll(seeded(2, *tokens), at) for at, name in enumerate("qkv")}
    node = f"Attention <{options}> (q, k, v{mask})"
    assert_tuned_and_right(node, inputs, opset=23, bias=seeded(49, 49))


@pytest.mark.parametrize("zero", [np.uint8(7), np.int8(-3)])
def test_conversions_equal_onnxruntime(zero):
    text = """(float[3, 5, 70] x) => (float[] y, float[] z) {
        part = Slice(x, begin, end, axis, step)
        levels = QuantizeLinear(part, scale, zero)
        y = DequantizeLinear(levels, scale, zero)
        z = Cast <to = 1> (levels)
    }"""
    x = np.round(seeded(3, 5, 70) * 200) / 8  # with many ties, and some past the range
    for step in 1, 2:
        model = make_model(
            text, scale=np.float32(0.25), zero=zero, begin=[1], end=[70], axis=[2], step=[step]
        )
        request = Request(Engine(model))
        assert_agrees(request.run([x]), run_onnxruntime(model, [x]), tolerance=0)
        assert {layer.kernel for layer in request.layers()} == {"convert"}


def test_exp_overflows_and_underflows():
    x = np.float32([-200, -80, 0, 88.5, 89, 1e30, np.nan])
    (found,) = Engine(make_model("(float[7] x) => (float[] y) { y = Exp(x) }")).run([x])
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found, np.exp(x), rtol=2e-6)
