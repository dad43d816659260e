"""Quantised operators, and the files that ONNX Runtime's quantiser writes."""

import json

import numpy as np
import onnx
import pytest
from capi import DEVICES, Engine, FoveaError, Request
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from oracle import assert_agrees, assert_runs_as_onnxruntime, make_model, run_onnxruntime, seeded

NETWORK = """(float[N, 3, 13, 18] x) => (float[N, 7] y, float[N, 16, 6, 9] map) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)
    b = LeakyRelu <alpha = 0.2> (a)
    c = Conv <group = 8, pads = [1, 1, 1, 1]> (b, w2)
    d = Sigmoid (c)
    e = Mul (c, d)
    f = Add (e, b)
    g = Concat <axis = 1> (f, b)
    h = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [0, 1, 0, 0]> (g)
    map = Softmax <axis = 1> (h)
    i = GlobalAveragePool (h)
    j = Flatten (i)
    k = Gemm <transB = 1> (j, w3, b3)
    y = MatMul (k, w4)
}"""
WEIGHTS = {
    "w1": seeded(8, 3, 3, 3) / 5,
    "b1": seeded(8),
    "w2": seeded(8, 1, 3, 3) / 3,
    "w3": seeded(5, 16) / 4,
    "b3": seeded(5),
    "w4": seeded(5, 7),
}
PICTURES = seeded(2, 3, 13, 18)
MICROSOFT = {"QGemm"} | {
    f"QLinear{name}"
    for name in "Add AveragePool Concat GlobalAveragePool LeakyRelu Mul Sigmoid Softmax".split()  # noqa: SIM905
}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": PICTURES}]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantise(path, opset=21, **options):
    onnx.save(make_model(NETWORK, opset, **WEIGHTS), path)
    quantization.quantize_static(path, path, Calibration(), **options)
    return onnx.load(path)


def levels(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape, dtype)


def kernels(model, inputs, **options):
    """The kernels of the layers that multiply."""
    request = Request(Engine(model, **options))
    request.run(inputs)
    return {layer.kernel for layer in request.layers() if layer.multiply_adds}


def assert_within_a_level(model, inputs):
    """Sums that round otherwise may take a near tie to the next level, and no further."""
    expected = run_onnxruntime(model, inputs)
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in model.graph.initializer}
    producers = {node.output[0]: node for node in model.graph.node}
    steps = [constants[producers[port.name].input[1]] for port in model.graph.output]
    for device in DEVICES:
        request = Request(Engine(model, device))
        for _ in range(2):
            for found, wanted, step in zip(request.run(inputs), expected, steps, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=0, atol=1.01 * step)


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize("kind", [QuantType.QUInt8, QuantType.QInt8])
@pytest.mark.parametrize(("per_channel", "opset"), [(False, 11), (True, 21)])
def test_static_quantisation(tmp_path, form, kind, per_channel, opset):
    options = {"activation_type": kind, "weight_type": kind, "per_channel": per_channel}
    model = quantise(tmp_path / "model.onnx", opset, quant_format=form, **options)
    if form == QuantFormat.QOperator:
        assert {node.op_type for node in model.graph.node} >= MICROSOFT
    assert_within_a_level(model, [PICTURES])
    assert kernels(model, [PICTURES]) == {"int8 gemm", "int8 depthwise"}
    assert "int8 gemm" not in kernels(model, [PICTURES], skip_passes="integers")
    assert "reference" in kernels(model, [PICTURES], skip_passes="dequantise")


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize("kind", [QuantType.QUInt8, QuantType.QInt8])
def test_activations_stay_8_bit_between_layers(tmp_path, form, kind):
    request = Request(
        Engine(quantise(tmp_path / "m.onnx", quant_format=form, activation_type=kind))
    )
    request.run([PICTURES])
    layers = [layer for layer in request.layers() if layer.operation != "Copy"]
    names = [layer.operation.split("+")[0] for layer in layers]
    trunk = layers[names.index("Conv") : names.index("AveragePool") + 1]
    assert len(trunk) > 4
    assert {(layer.type, layer.kernel.split()[0]) for layer in trunk} == {("u8", "int8")}


def test_microsofts_own_quantize_and_dequantize(tmp_path):
    options = {"weight_type": QuantType.QInt16, "extra_options": {"UseQDQContribOps": True}}
    model = quantise(tmp_path / "model.onnx", 17, activation_type=QuantType.QUInt8, **options)
    assert "com.microsoft" in {node.domain for node in model.graph.node}
    assert_within_a_level(model, [PICTURES])


def test_dynamic_quantisation(tmp_path):
    path = tmp_path / "model.onnx"
    text = """(float[2, 3, 13, 18] x) => (float[2, 8, 11, 16] y, float[2, 3, 13, 7] z) {
        y = Conv (x, w, b)
        z = MatMul (x, m)
    }"""
    onnx.save(make_model(text, w=WEIGHTS["w1"], b=WEIGHTS["b1"], m=seeded(18, 7)), path)
    quantization.quantize_dynamic(path, path, weight_type=QuantType.QUInt8, per_channel=True)
    assert {"ConvInteger", "MatMulInteger"} <= {node.op_type for node in onnx.load(path).graph.node}
    assert_runs_as_onnxruntime(path, [PICTURES])
    assert "reference" not in kernels(path, [PICTURES])


def microsoft_model(text, **weights):
    model = make_model(text, **weights)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


def test_qgemm_with_a_float_result():
    text = """(uint8[6, 4] a) => (float[4, 5] y) {
        y = com.microsoft.QGemm <alpha = 0.5, transA = 1> (a, s, z, b, scales, zeros, c)
    }"""
    scales = np.abs(seeded(5)) / 50
    bias = levels(5, dtype=np.int16).astype(np.int32)
    constants = {"s": np.float32(0.1), "z": np.uint8(9), "scales": scales, "zeros": levels(5)}
    model = microsoft_model(text, b=levels(6, 5), c=bias, **constants)
    assert_runs_as_onnxruntime(model, [levels(6, 4, seed=1)])


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("QLinearGlobalAveragePool <channels_last = 1> (x, s, z, s, z)", "channels_last"),
        ("QLinearAdd (x, s, z)", "missing"),
        ("QLinearConcat <axis = 0> (s, z, x)", "missing"),
        ("QLinearSigmoid (x, s, z, s, z, z)", "at most 5 inputs"),
    ],
)
def test_bad_microsoft_nodes_are_refused(node, words):
    text = f"(uint8[1, 2, 3, 4] x) => (uint8[] y) {{ y = com.microsoft.{node} }}"
    with pytest.raises(FoveaError, match=words):
        Engine(microsoft_model(text, s=np.float32(1), z=np.uint8(0)))


@pytest.mark.parametrize("device", DEVICES)
def test_sums_are_exact(device):
    """This one is odd and past 2**24, so neither f32 nor 16-bit pairs can hold it."""
    x, w = np.full((1, 4097, 1, 1), 255, np.uint8), np.full((1, 4097, 1, 1), 127, np.int8)
    text = """(uint8[] x, uint8[] row) => (int32[] y, int32[] z) {
        y = ConvInteger (x, w)
        z = MatMulInteger (row, column)
    }"""
    engine = Engine(make_model(text, w=w, column=w.reshape(-1, 1)), device)
    assert [found.item() for found in engine.run([x, x.reshape(1, -1)])] == [4097 * 255 * 127] * 2


@pytest.mark.parametrize("weight", [127, -128])
@pytest.mark.parametrize(("groups", "window"), [(1, 1), (1, 3), (64, 3)])
def test_fast_sums_do_not_saturate_on_any_instruction_set(monkeypatch, groups, window, weight):
    """Two products of 255 and 127 overflow the 16 bits in which AVX2 would add them."""
    text = f"""(uint8[1, 64, 18, 18] x) => (float[] y) {{
        a = DequantizeLinear (x, one)
        b = DequantizeLinear (w, one)
        y = Conv <group = {groups}> (a, b)
    }}"""
    w = np.full((64, 64 // groups, window, window), weight, np.int8)
    model, x = make_model(text, w=w, one=np.float32(1)), np.full((1, 64, 18, 18), 255, np.uint8)
    monkeypatch.setenv("FOVEA_ISA", "none")
    with pytest.raises(FoveaError, match="this CPU has: ") as refusal:
        Engine(model)
    for name in str(refusal.value).split("this CPU has: ")[1].split(", "):
        monkeypatch.setenv("FOVEA_ISA", name)
        assert np.unique(Engine(model).run([x])[0]).tolist() == [255 * weight * w[0].size], name
        assert all(kernel.startswith("int8") for kernel in kernels(model, [x]))


def test_zero_points_by_row_and_column():
    a, b, rows, columns = levels(2, 3, 4), levels(4, 5, seed=1), levels(2, 3, 1), levels(5)
    text = "(uint8[] a) => (int32[] y) { y = MatMulInteger (a, b, rows, columns) }"
    found = Engine(make_model(text, b=b, rows=rows, columns=columns)).run([a])[0]
    assert_agrees(found, (a.astype(np.int32) - rows) @ (b.astype(np.int32) - columns))


def test_qlinearconv_gives_onnxruntimes_levels():
    text = """(uint8[] x) => (uint8[] y) {
        y = QLinearConv <group = 2, strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]>
            (x, s, z, w, scales, zeros, t, z, bias)
    }"""
    constants = {"s": np.float32(0.02), "t": np.float32(0.3), "z": np.uint8(121)}
    filters = {"scales": np.abs(seeded(6)) / 50, "zeros": np.full(6, 130, np.uint8)}
    bias = levels(6, dtype=np.int16).astype(np.int32)
    model = make_model(text, w=levels(6, 2, 3, 2), bias=bias, **constants, **filters)
    inputs = [levels(2, 4, 9, 11, seed=1)]
    assert_agrees(Engine(model, "reference").run(inputs), run_onnxruntime(model, inputs))


def test_ties_go_to_even_before_the_zero_point_is_added():
    text = "(float[] x) => (int8[] y) { y = QuantizeLinear (x, s, z) }"
    x = np.float32([1, 3, 5, -1, -3, 1e30, -np.inf])
    found = Engine(make_model(text, s=np.float32(2), z=np.int8(1))).run([x])[0]
    assert found.tolist() == [1, 3, 3, 1, -1, 127, -128]


def test_a_last_block_may_be_short():
    text = """(float[2, 7, 3] x) => (float[] y) {
        q = QuantizeLinear <axis = -2, block_size = 3> (x, s, z)
        y = DequantizeLinear <axis = -2, block_size = 3> (q, s, z)
    }"""
    model = make_model(text, s=np.abs(seeded(2, 3, 3)) / 20, z=levels(2, 3, 3))
    assert_runs_as_onnxruntime(model, [seeded(2, 7, 3)])


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("DequantizeLinear (x, scales)", "expected shape 2, found 3"),
        ("DequantizeLinear <block_size = 2> (x, scales)", "expected shape 2x1"),
        ("DequantizeLinear <axis = 5> (x, scales)", "axis"),
        ("MatMulInteger (x, x, zeros)", "one for each row"),
        ("QLinearMatMul (x, s, z, x, scales, z, s, z)", "one for each column"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(node, words):
    constants = {"scales": seeded(3), "zeros": levels(3), "s": np.float32(1), "z": np.uint8(0)}
    model = make_model(f"(uint8[2, 2] x) => (float[] y) {{ y = {node} }}", **constants)
    with pytest.raises(FoveaError, match=words):
        Engine(model)


def test_trained_mobilenet(fovea, data):
    """Runtimes differ by up to 5.8 in a logit here, so only the classes are compared."""
    folder = data / "models/onnx-mobilenetv2"
    path = folder / "mobilenet_v2_uint8.onnx"
    expected = json.loads((folder / "expected.json").read_text())["models"][path.name]
    for picture, classes in expected["pictures"].items():
        done = fovea("classify", path, data / picture, "--recipe=imagenet", "--json")
        found = [one["index"] for one in json.loads(done.stdout)["classes"]]
        assert found[0] == classes[0]["index"]
        assert set(found[:3]) <= {one["index"] for one in classes}


def test_trained_mobilenet_scores_within_the_spread_of_other_runtimes(fovea, data):
    path = data / "models/onnx-mobilenetv2/mobilenet_v2_uint8.onnx"
    expected = json.loads(path.with_name("expected.json").read_text())["models"][path.name]
    pictures = data / expected["dataset"]["path"]
    flags = ["--truth", pictures / "labels.txt", "--recipe=imagenet", "--exif=ignore", "--json"]
    found = json.loads(fovea("eval", "classify", path, pictures, *flags).stdout)
    runtimes = [expected["dataset"], *expected["other_runtimes"].values()]
    for figure in ("top1", "top5"):
        others = [one[figure] for one in runtimes]
        assert found[figure] == pytest.approx(others[0], abs=np.ptp(others) + 1e-9)


@pytest.mark.parametrize(
    "name",
    [
        "onnx-mobilenetv2/mobilenet_v2_uint8.onnx",
        "ir-person-reid/FP16-INT8/person-reidentification-retail-0287.xml",
        "ir-yolov8n-int8/yolov8n.xml",
        "tflite-classifiers/mobilenet_v1_0.25_128_quant.tflite",
        "tflite-ssd-mobilenet/ssd_mobilenet.tflite",
    ],
)
def test_quantised_files_of_each_format_run_on_integers(fovea, data, name):
    layers = json.loads(fovea("inspect", data / "models" / name, "--json").stdout)["layers"]
    work = [(layer["multiply_adds"], layer["kernel"].startswith("int8")) for layer in layers]
    assert sum(count for count, is_integer in work if is_integer) > 0.95 * sum(c for c, _ in work)
