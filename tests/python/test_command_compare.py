"""fovea compare, on models with planted faults."""

import json

import numpy as np
import onnx
import pytest
from oracle import make_model, run_onnxruntime, seeded
from PIL import Image

LAYERS = """
    {0}0c = Conv <pads = [1, 1, 1, 1]> ({1}, w0)
    {0}0 = Relu ({0}0c)
    {0}1c = Conv <pads = [1, 1, 1, 1]> ({0}0, w1)
    {0}1 = Relu ({0}1c)
    {0}2c = Conv <pads = [1, 1, 1, 1]> ({0}1, w2)
    {0}2 = Add ({0}2c, {0}0)
    {0}3 = Conv ({0}2, w3)
"""
NCHW = f"(float[N, 3, 8, 11] x) => (float[N, 5, 8, 11] layer3) {{ {LAYERS.format('layer', 'x')} }}"
NHWC = f"""(float[N, 8, 11, 3] picture) => (float[N, 8, 11, 5] result) {{
    planes = Transpose <perm = [0, 3, 1, 2]> (picture)
    {LAYERS.format("block", "planes")}
    result = Transpose <perm = [0, 2, 3, 1]> (block3)
}}"""
SHAPES = [(8, 3, 3, 3), (8, 8, 3, 3), (8, 8, 3, 3), (5, 8, 1, 1)]
WEIGHTS = {f"w{i}": seeded(*shape, seed=i) / 4 for i, shape in enumerate(SHAPES)}
X = seeded(1, 3, 8, 11)


def network(text=NCHW, fault=None, by=0.05):
    weights = {name: array.copy() for name, array in WEIGHTS.items()}
    if fault is not None:
        weights[f"w{fault}"][2] += by
    return make_model(text, **weights)


def layer_values(model):
    """What ONNX Runtime computes for each layer."""
    names = [f"layer{i}" for i in (3, 0, 1, 2)]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[1:])
    return dict(zip(names, run_onnxruntime(model, [X]), strict=True))


@pytest.fixture
def compare(fovea, tmp_path):
    """Saves the models among the arguments, and runs the command in their folder."""

    def run(*arguments):
        words = list(arguments)
        for i, model in enumerate(arguments):
            if isinstance(model, onnx.ModelProto):
                words[i] = f"model{i}.onnx"
                onnx.save(model, tmp_path / words[i])
        return fovea("compare", *words, cwd=tmp_path)

    np.save(tmp_path / "x.npy", X)
    return run


def report(done, status):
    assert done.returncode == status, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert found["agrees"] == (status == 0)
    return found


def test_fast_against_reference_shows_the_fused_layers(compare, fovea, tmp_path):
    found = report(compare(network(), "--json", "--batch=2"), 0)
    plan = json.loads(fovea("inspect", tmp_path / "model0.onnx", "--json").stdout)["layers"]
    assert [(one["operation"], one["kernel"]) for one in found["layers"]] == [
        (one["operation"], one["kernel"]) for one in plan if one["operation"] != "Copy"
    ]
    assert [one["name"] for one in found["layers"]] == [f"layer{i}" for i in range(4)]
    assert (found["tolerance"], found["first_divergence"]) == (1e-4, None)
    assert found["other"]["device"] == "reference"
    assert min(found["model"]["ms"], found["other"]["ms"]) > 0
    assert report(compare(network(), "--json", "--tolerance=1e-12"), 1)["first_divergence"]
    report(compare(network(), "--json", "--tolerance=1e-12", "--other-device=cpu"), 0)


@pytest.mark.parametrize("fault", [None, 0, 1, 2, 3])
@pytest.mark.parametrize("text", [NCHW, NHWC], ids=["by name", "by shape"])
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_planted_fault_is_found(compare, text, fault, device):
    done = compare(network(), network(text, fault), "--json", "--other-device", device)
    found = report(done, int(fault is not None))
    assert found["first_divergence"] == (None if fault is None else f"layer{fault}")
    assert len(found["layers"]) == 4


def test_a_gross_fault_is_found_without_names(compare):
    found = report(compare(network(NHWC), network(fault=1, by=np.nan), "--json"), 1)
    assert found["first_divergence"] == "block1"
    assert found["outputs"][0]["absolute"] is None


def test_the_errors_are_numpys(compare):
    found = report(compare(network(), network(fault=1), "--json", "--input", "x.npy"), 1)
    ours, theirs = (layer_values(network(fault=fault)) for fault in (None, 1))
    for row in found["layers"][1:] + found["outputs"]:
        a, b = (values[row["name"]].astype(np.float64).ravel() for values in (ours, theirs))
        gap, cosine = np.abs(a - b).max(), a @ b / np.linalg.norm(a) / np.linalg.norm(b)
        assert [row["absolute"], row["relative"], row["cosine"]] == pytest.approx(
            [gap, gap / np.abs(b).max(), 1 - cosine], rel=1e-3
        )


def test_the_text_report(compare):
    done = compare(network(), network(fault=2))
    assert done.returncode == 1
    assert "First layer that diverges: layer2 (Conv+Add, " in done.stdout
    assert sum(line.startswith("!") for line in done.stdout.splitlines()) == 3
    assert done.stdout.count(" ms\n") == 2


def test_every_picture_is_compared(compare, tmp_path):
    """Black hides the fault."""
    for name, colour in (("a.png", "black"), ("b.png", "orange")):
        Image.new("RGB", (11, 8), colour).save(tmp_path / name)
    words = (network(), network(NHWC, 0), "--json", "--mean=0", "--std=1", "--input", "a.png")
    report(compare(*words), 0)
    report(compare(*words, "b.png"), 1)


def test_f16_has_its_own_tolerance(compare):
    weights = {name: array.astype(np.float16) for name, array in WEIGHTS.items()}
    half = make_model(NCHW.replace("float", "float16"), **weights)
    assert report(compare(network(), half, "--json"), 0)["tolerance"] == 1e-2
    report(compare(half, "--json"), 0)
    report(compare(network(), half, "--json", "--tolerance=1e-5"), 1)


def test_quantised_models_are_judged_by_their_top_answers(compare, tmp_path):
    plain = make_model("(float[1, 4] x) => (float[1, 4] y) { y = Identity (x) }")
    text = """(float[1, 4] x) => (float[1, 4] y) {
        a = Add (x, shift)
        q = QuantizeLinear (a, s)
        y = DequantizeLinear (q, s)
    }"""
    np.save(tmp_path / "scores.npy", np.float32([[1.2, 7.1, 6.9, 0.4]]))
    for shift, status in ((0, 0), (1, 1)):
        rounded = make_model(text, s=np.float32(1), shift=np.float32([0, 0, shift, 0]))
        found = report(compare(rounded, plain, "--json", "--input", "scores.npy"), status)
        assert found["tolerance"] is None


def test_a_quantised_embedder_is_judged_by_the_angle(compare, tmp_path):
    text = """(float[1, 3, 16, 8] x) => (float[1, 128] y) {
        map = Conv (x, w, b)
        pooled = GlobalAveragePool (map)
        flat = Flatten (pooled)
        q = QuantizeLinear (flat, s)
        y = DequantizeLinear (q, s)
    }"""

    def embedder(*first):
        vector = np.float32([*first] + [1] * 126)
        weights = np.zeros((128, 3, 1, 1), np.float32)
        return make_model(text, w=weights, b=vector, s=np.float32(0.25))

    report(compare(embedder(2, 1.5), embedder(1.5, 2), "--json"), 0)
    report(compare(embedder(2, 1), embedder(20, 1), "--json"), 1)


@pytest.mark.parametrize("fault", [None, 1])
@pytest.mark.parametrize("folder", ["tk", "tk/debug/"])
def test_tkdnns_folder(compare, tmp_path, folder, fault):
    for name in ("debug", "layers"):
        (tmp_path / "tk" / name).mkdir(parents=True)
    X.tofile(tmp_path / "tk/layers/input.bin")
    for name, value in layer_values(network()).items():
        value.tofile(tmp_path / f"tk/debug/{name}_out.bin")
    found = report(compare(network(fault=fault), folder, "--json"), int(fault is not None))
    assert found["first_divergence"] == (fault and "layer1")
    assert (len(found["layers"]), len(found["outputs"]), found["other"]["ms"]) == (4, 1, None)

    (tmp_path / "tk/debug/layer2_out.bin").write_bytes(b"1234")
    done = compare(network(), folder)
    assert (done.returncode, "layer2_out.bin" in done.stderr) == (1, True)


def test_a_folder_of_npy_files(compare, tmp_path):
    folder = tmp_path / "values"
    folder.mkdir()
    values = layer_values(network())
    model = network()
    model.graph.node[3].output[0] = model.graph.node[4].input[0] = "/body/relu:0"
    np.save(folder / "unknown.npy", X)
    assert "no file for input x" in compare(model, folder).stderr
    np.save(folder / "x.npy", X)
    assert "no file is named after" in compare(model, folder).stderr
    np.save(folder / "output_0.npy", values["layer3"])
    np.save(folder / "body_relu_0.npy", values["layer1"].transpose(0, 2, 3, 1))
    assert len(report(compare(model, folder, "--json"), 0)["layers"]) == 1
    np.save(folder / "body_relu_0.npy", values["layer1"] * 1.01)
    assert report(compare(model, folder, "--json"), 1)["first_divergence"] == "/body/relu:0"
    np.save(folder / "body_relu_0.npy", X)
    assert "1x8x8x11, found 1x3x8x11" in compare(model, folder).stderr


def test_an_output_without_a_counterpart_differs(compare):
    other = make_model("(float[1, 3, 8, 11] x) => (float[] y) { y = Relu (x) }")
    assert report(compare(network(), other, "--json"), 1)["outputs"][0]["other_name"] is None


@pytest.mark.parametrize(
    ("ports", "words"),
    [
        ("float[1, 3, 9, 9] x", "cannot take"),
        ("uint8[1, 3, 8, 11] x", "cannot take"),
        ("float[1] x, float[1] z", "number of inputs"),
    ],
)
def test_models_with_other_inputs_are_refused(compare, ports, words):
    done = compare(network(), make_model(f"({ports}) => (float[] y) {{ y = Cast <to = 1> (x) }}"))
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
    assert "model1.onnx" in done.stderr
