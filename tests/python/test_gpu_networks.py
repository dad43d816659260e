"""Whole networks on the GPU, which is PoCL where there is none."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from capi import DEVICE, GPU, Engine, FoveaError, Model, Request
from networks import resnet
from oracle import FP16, FP32, SEEDED, assert_agrees, make_model, run_onnxruntime, seeded
from test_darknet import ModelWithOptions

BLOCK = """(float[N, 16, H, W] x) => (float[] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, first) b = Relu (a)
    c = %s
    y = Conv (c, second)
}"""


def block(middle="Identity (b)"):
    return make_model(BLOCK % middle, first=seeded(40, 16, 3, 3), second=seeded(120, 40, 1, 1))


def run_wholly_on_the_gpu(model, x, **options):
    request = Request(Engine(model, GPU, **options))
    found = request.run([x])
    layers = request.layers()
    assert all(layer.on_gpu for layer in layers)
    assert sum(layer.kernel == "transfer" for layer in layers) == 1 + len(found)
    return found


def pixels(shape, greatest=1):
    return np.random.default_rng(0).random(shape, np.float32) * greatest


@pytest.mark.parametrize(
    ("path", "shape", "greatest"),
    [
        ("onnx-mobilenetv2/mobilenet_v2_float.onnx", (1, 3, 224, 224), 1),
        ("onnx-yolox-nano/yolox_nano.onnx", (1, 3, 416, 416), 255),
        ("tflite-deeplab/deeplabv3_257_mv_gpu.tflite", (1, 257, 257, 3), 1),
    ],
)
def test_trained_networks_agree_with_the_reference(data, path, shape, greatest):
    model, x = Model(data / "models" / path), pixels(shape, greatest)
    assert_agrees(run_wholly_on_the_gpu(model, x), Engine(model, "reference").run([x]), FP32)


@pytest.mark.parametrize("side", [96, pytest.param(416, marks=pytest.mark.slow)])
def test_yolov4_tiny_agrees_with_the_reference(data, side):
    model = ModelWithOptions(data / "models/darknet-cfgs/yolov4-tiny.cfg", random_weights=True)
    x = pixels((1, 3, side, side))
    model.set_input_shape(0, x.shape)
    assert_agrees(run_wholly_on_the_gpu(model, x), Engine(model, "reference").run([x]), SEEDED)


@pytest.mark.parametrize(
    "shape", [(2, 3, 48, 64), pytest.param((1, 3, 224, 224), marks=pytest.mark.slow)]
)
def test_resnet_50_agrees_with_the_reference(shape):
    model, x = Model(resnet([3, 4, 6, 3], bottleneck=True, batch="N")), seeded(*shape)
    model.set_input_shape(0, shape)
    expected = Engine(model, "reference").run([x])
    assert_agrees(run_wholly_on_the_gpu(model, x), expected, SEEDED)
    assert_agrees(run_wholly_on_the_gpu(model, x, precision="f16"), expected, FP16)


def test_an_operator_without_a_kernel_runs_on_the_cpu():
    model, x = block("LRN <size = 3> (b)"), seeded(2, 16, 9, 13)
    request = Request(Engine(model, GPU))
    assert_agrees(request.run([x]), run_onnxruntime(model, [x]))
    layers = [layer for layer in request.layers() if layer.operation != "Copy"]
    assert [(layer.operation, layer.on_gpu) for layer in layers] == [
        ("Upload", True),
        ("Conv+Relu", True),
        ("Download", True),
        ("LRN", False),
        ("Upload", True),
        ("Conv", True),
        ("Download", True),
    ]


def test_f16_halves_weights_and_feature_maps_but_not_the_last_layer():
    model, x = block(), seeded(1, 16, 9, 13)
    whole, halved = (Request(Engine(model, GPU, precision=each)) for each in ("f32", "f16"))
    for request in whole, halved:
        assert_agrees(request.run([x]), run_onnxruntime(model, [x]), FP16)
    assert [layer.type for layer in halved.layers() if layer.multiply_adds] == ["f16", "f32"]
    assert halved.summary().weight_bytes < 0.55 * whole.summary().weight_bytes


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_f16_takes_weights_that_f16_cannot_hold(factor):
    text = "(float[1, 70, 5, 3] x) => (float[] y) { y = Conv (x, w) }"
    model, x = make_model(text, w=seeded(66, 70, 1, 1) * np.float32(factor)), seeded(1, 70, 5, 3)
    assert_agrees(Engine(model, GPU, precision="f16").run([x]), run_onnxruntime(model, [x]), FP16)


def test_requests_on_threads_meet_changing_shapes():
    model = block()
    engine = Engine(model, GPU)
    inputs = [seeded(1, 16, 5, 7), seeded(3, 16, 21, 12), seeded(0, 16, 5, 7), seeded(1, 16, 5, 7)]
    expected = [Engine(model, "reference").run([x]) for x in inputs]

    def run_all(_):
        request = Request(engine)
        return [request.run([x]) for x in inputs * 3]

    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(run_all, range(4)):
            assert_agrees(found, expected * 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_and_can_free_what_it_has():
    x = seeded(1, 16, 5, 7)
    request = Request(Engine(block(), GPU))
    before = request.run([x])
    if not (child := os.fork()):
        status = 1
        try:
            request.run([x])
        except FoveaError as error:
            status = int(error.status != DEVICE or "after a fork" not in error.message)
        finally:
            del request
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert_agrees(request.run([x]), before, tolerance=0)
