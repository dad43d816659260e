"""fovea convert: its flags and refusals, and every model in the test data.

Of the Darknet cfgs without weights a few are converted, or all if FOVEA_TEST_ALL is set.
"""

import itertools
import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from capi import DTYPES, Engine, Model, check, lib
from oracle import FP16, FP32, SEEDED, assert_agrees, make_model, run_onnxruntime, seeded
from PIL import Image
from test_darknet import ModelWithOptions
from writing import load_checked, operators

MODELS = Path(os.environ.get("FOVEA_TEST_DATA", "")) / "models"
PICTURE = "datasets/coco-val2017-subset/images/000000025560.jpg"
SUFFIXES = {".onnx", ".xml", ".pb", ".tflite", ".cfg", ".safetensors"}


def find_models():
    paths = sorted(path for path in MODELS.rglob("*") if path.suffix in SUFFIXES)
    bare = [path for path in paths if lacks_weights(path)]
    left_out = set() if os.environ.get("FOVEA_TEST_ALL") else set(bare) - set(smallest(bare))
    return [path for path in paths if path not in left_out]


def lacks_weights(path):
    return path.suffix == ".cfg" and not path.with_suffix(".weights").exists()


def smallest(paths):
    return [path for path in paths if "tiny" in path.name][-2:]


def recipe_of(model):
    recipe = lib.fv_model_recipe(model)
    keys = itertools.takewhile(bool, map(lib.fv_recipe_key, itertools.count()))
    values = {key.decode(): lib.fv_recipe_value(recipe, key) for key in keys}
    labels = [lib.fv_recipe_label(recipe, i) for i in range(lib.fv_recipe_label_count(recipe))]
    return {key: value.decode() for key, value in values.items() if value}, labels


def dims(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


@pytest.fixture
def convert(fovea, tmp_path):
    """Converts to out.onnx, and returns the report, the checked file and standard error."""

    def run(source, *flags):
        done = fovea("convert", source, "-o", tmp_path / "out.onnx", "--json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), load_checked(tmp_path / "out.onnx"), done.stderr

    return run


def save_classifier(path, shape, pool="p = GlobalAveragePool (x)"):
    text = f"(float[{shape}] x) => (float[] y) {{ {pool} f = Flatten (p) y = Gemm (f, w) }}"
    onnx.save(make_model(text, w=seeded(3, 4)), path)
    return path


@pytest.fixture
def source(tmp_path):
    return save_classifier(tmp_path / "in.onnx", "batch, 3, 32, 32")


def test_report(fovea, convert, source, tmp_path):
    report, _, messages = convert(source)
    out = tmp_path / "out.onnx"
    assert messages == ""
    assert report == {
        "model": str(source),
        "output": str(out),
        "opset": 13,
        "opset_reason": None,
        "nodes": 3,
        "bytes": out.stat().st_size,
        "custom_operators": [],
        "check": None,
    }
    onnx.save(make_model("(int8[3] x) => (int8[] y) { y = Relu (x) }"), source)
    assert "Opset          14, for Relu of i8\n" in fovea("convert", source, "-o", out).stdout


def test_says_when_only_fovea_will_run_it(convert, source):
    model = make_model("(float[1, 3, 2] x) => (float[] y) { y = fovea.FusedScale (x) }")
    onnx.save(model, source)
    report, _, messages = convert(source)
    assert report["custom_operators"] == ["fovea.FusedScale"]
    assert "only Fovea will run" in messages


def test_flags_and_labels_are_stored_and_survive_another_conversion(convert, source, tmp_path):
    labels = ["cat", 'say "cheese"', "żółw", "007"]
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    _, written, _ = convert(source, "--labels", tmp_path / "labels.txt", "--color", "bgr")
    assert [(entry.key, json.loads(entry.value)) for entry in written.metadata_props] == [
        ("fovea.recipe", {"version": 1, "color": "bgr", "labels": labels})
    ]
    (tmp_path / "out.onnx").replace(source)
    _, written, _ = convert(source, "--fit", "stretch")
    assert recipe_of(Model(written)) == (
        {"color": "bgr", "fit": "stretch", "labels": "4"},
        [label.encode() for label in labels],
    )


def test_a_preset_is_stored_as_it_suits_the_model(fovea, convert, source, tmp_path):
    _, written, _ = convert(source, "--recipe", "imagenet")
    assert dims(written.graph.input[0]) == ["batch", 3, 32, 32]

    def used(*arguments):
        recipe = json.loads(fovea("inspect", *arguments, "--json").stdout)["recipe"]
        return {key: setting["value"] for key, setting in recipe.items()}

    assert used(tmp_path / "out.onnx") == used(source, "--recipe", "imagenet")


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ("batch, 3, 32, 32", ["--size", "48x24"], ["batch", 3, 24, 48]),
        ("batch, 3, H, W", ["--size", "48x24"], ["batch", 3, "H", "W"]),
        ("batch, 3, H, W", ["--batch", "4"], [4, 3, "H", "W"]),
        ("batch, 3, H, W", ["--shape", "2x3x8x9"], [2, 3, 8, 9]),
    ],
)
def test_shapes(convert, tmp_path, shape, flags, expected):
    _, written, _ = convert(save_classifier(tmp_path / "in.onnx", shape), *flags)
    assert dims(written.graph.input[0]) == expected
    assert dims(written.graph.output[0]) == [expected[0], 4]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--precision", "int8"], 2, "fovea quantize"),
        (["--check"], 2, "needs a value"),
        (["--size", "64x64"], 1, "node 'y'"),
    ],
)
def test_a_refusal_leaves_the_old_file(fovea, tmp_path, flags, status, message):
    pool = "p = MaxPool <kernel_shape = [32, 32]> (x)"
    source = save_classifier(tmp_path / "in.onnx", "N, 3, 32, 32", pool)
    (tmp_path / "out.onnx").write_text("old")
    done = fovea("convert", source, "-o", tmp_path / "out.onnx", *flags)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert (tmp_path / "out.onnx").read_text() == "old"


@pytest.mark.parametrize("name", ["in.onnx", "link.onnx", "in.data", "missing/out.onnx"])
def test_never_writes_over_the_model_or_its_weights(fovea, source, tmp_path, name):
    onnx.save(
        onnx.load(source), source, save_as_external_data=True, location="in.data", size_threshold=0
    )
    (tmp_path / "link.onnx").symlink_to(source)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = fovea("convert", source, "-o", tmp_path / name)
    assert done.returncode == (2 if name == "in.data" else 1)
    assert name in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def make_input(path, port, picture):
    """The picture, with the levels that expected.json gives for the model, or else from 0 to 1."""
    folder = MODELS / path.relative_to(MODELS).parts[0]
    notes = folder / "expected.json"
    models = json.loads(notes.read_text()).get("models", {}) if notes.exists() else {}
    recipe = models.get(str(path.relative_to(folder)), {}).get("recipe", {})
    shape = [d if isinstance(d, int) else 224 if axis else 1 for axis, d in enumerate(port.dims)]
    planar = shape[1] <= 4
    height, width = shape[2:] if planar else shape[1:3]
    pixels = np.asarray(Image.open(picture).convert("RGB").resize((width, height)))[None]
    if port.type[0] == "f":
        pixels = (pixels - np.array(recipe.get("mean", 0))) / recipe.get("std", 255)
    pixels = pixels.transpose(0, 3, 1, 2) if planar else pixels
    return np.broadcast_to(pixels, shape).astype(DTYPES[port.type], order="C")


def assert_same_top_answers(found, expected, model):
    """For quantised models, in which one rounding that falls the other way moves all after it."""
    for one, other in zip(found, expected, strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        if "NonMaxSuppression" in operators(model):
            one, other = (one[:, 0], other[:, 0]) if one.ndim > 1 else (one[:0], other[:0])
            np.testing.assert_allclose(one, other, atol=0.03)
        elif one.size in (1000, 1001):
            assert one.argmax() == other.argmax()
        else:
            assert np.corrcoef(one.ravel(), other.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("path", find_models(), ids=lambda path: str(path.relative_to(MODELS)))
def test_real_model(convert, data, tmp_path, path):
    seeded_weights = lacks_weights(path)
    original = ModelWithOptions(path, random_weights=seeded_weights)
    if seeded_weights:
        original.set_input_shape(0, [-1, 3, 64, 96])
        check(lib.fv_recipe_set(lib.fv_model_recipe(original), "size", "96x64", None))
    report, written, _ = convert(path, *["--random-weights", "--size", "96x64"] * seeded_weights)
    again = Model(tmp_path / "out.onnx")
    assert recipe_of(again) == recipe_of(original)
    assert again.inputs() == original.inputs()
    assert [port.name for port in again.outputs()] == [port.name for port in original.outputs()]
    assert report["opset"] == 13
    assert path.suffix != ".cfg" or not report["custom_operators"]

    inputs = [make_input(path, port, data / PICTURE) for port in original.inputs()]
    expected = Engine(original, threads=1).run(inputs)
    halves = any(port.type == "f16" for port in original.inputs())
    tolerance = SEEDED if seeded_weights else FP16 if halves else FP32
    runs = [Engine(again, threads=1).run(inputs)]
    if not report["custom_operators"]:
        runs.append(run_onnxruntime(written, inputs))
    if path.suffix == ".onnx" and "QuantizeLinear" in operators(written):
        assert_agrees(runs[-1], run_onnxruntime(path, inputs))
    for found in runs:
        if "QuantizeLinear" in operators(written):
            assert_same_top_answers(found, expected, written)
        else:
            assert_agrees(found, expected, tolerance)
