"""Models from files and to files, and what the properties do to them."""

import numpy as np
import onnxruntime
import pytest

import fovea
from fovea import ops

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(size=(64, 64, 3, 3)).astype(np.float32)
PICTURE = RANDOM.normal(size=(1, 64, 8, 8)).astype(np.float32)


def convolution():
    x = ops.parameter(PICTURE.shape, name="picture")
    y = ops.convolution(x, WEIGHTS, [1, 1], [1, 1], [1, 1], [1, 1])
    y.output(0).set_names({"features"})
    return fovea.Model(ops.result(y), [x])


def by_onnxruntime(path, array):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: array})[0]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
@pytest.mark.parametrize("halves", [False, True])
def test_a_saved_model_runs_in_onnx_runtime(tmp_path, device, halves):
    path = tmp_path / "saved.onnx"
    fovea.save_model(convolution(), path, compress_to_fp16=halves)
    assert round(WEIGHTS.nbytes / path.stat().st_size) == 1 + halves
    found = fovea.compile_model(path, device)({"picture": PICTURE})["features"]
    assert_close(found, by_onnxruntime(path, PICTURE))


def test_saving_says_what_it_cannot_do(tmp_path):
    with pytest.warns(fovea.FoveaWarning, match="is ONNX, not IR"):
        fovea.save_model(convolution(), tmp_path / "saved.xml")
    model = fovea.Core().read_model(tmp_path / "saved.xml")
    model.input().set_names({"other"})
    with pytest.raises(fovea.UnsupportedError, match="'picture' has been renamed"):
        fovea.save_model(model, tmp_path / "again.onnx")
    with pytest.raises(FileNotFoundError, match="absent"):
        fovea.save_model(convolution(), tmp_path / "absent/saved.onnx")


def test_a_model_that_was_read_is_edited_only_at_its_ports(tmp_path):
    fovea.save_model(convolution(), tmp_path / "saved.onnx", False)
    model = fovea.Core().read_model(tmp_path / "saved.onnx")
    assert [op.get_type_name() for op in model.get_ops()] == ["Parameter", "Conv", "Result"]
    with pytest.raises(fovea.ShapeError, match="Conv"):
        model.reshape([1, 3, 8, 8])
    assert model.input().shape == model.output().shape == PICTURE.shape
    with pytest.raises(KeyError, match="no value 'absent'"):
        model.add_outputs("absent")
    for value in (model.output(), model.get_result().input_value(0)):
        with pytest.raises(fovea.UnsupportedError, match="was read"):
            fovea.Model(ops.relu(value), model.get_parameters())
    model.get_parameters()[0].set_element_type(fovea.Type.u8)
    with pytest.raises(fovea.UnsupportedError, match="input types"):
        fovea.compile_model(model)


def test_the_cache_folder_is_used(tmp_path):
    core = fovea.Core()
    core.set_property({"CACHE_DIR": tmp_path})
    first, second = (core.compile_model(convolution())(PICTURE)[0] for _ in range(2))
    assert any(path.is_file() for path in tmp_path.rglob("*"))
    np.testing.assert_array_equal(first, second)


def test_half_precision_rounds_the_weights():
    x = ops.parameter([1, 64])
    model = fovea.Model(ops.matmul(x, WEIGHTS[:, :, 0, 0], False, False), [x])
    found = fovea.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": fovea.Type.f16})(
        np.eye(1, 64)
    )
    np.testing.assert_array_equal(found[0][0], WEIGHTS[0, :, 0, 0].astype(np.float16))


@pytest.mark.parametrize(
    ("config", "requests"),
    [
        ({}, 1),
        ({"PERFORMANCE_HINT": "THROUGHPUT"}, 4),
        ({"PERFORMANCE_HINT": "THROUGHPUT", "PERFORMANCE_HINT_NUM_REQUESTS": "3"}, 3),
        ({"NUM_STREAMS": "AUTO"}, 4),
        ({"NUM_STREAMS": 2}, 2),
    ],
)
def test_hints_size_the_queue(config, requests):
    compiled = fovea.compile_model(convolution(), "CPU", {"INFERENCE_NUM_THREADS": 4} | config)
    assert len(fovea.AsyncInferQueue(compiled)) == requests


def test_the_latest_setting_of_a_property_wins():
    core = fovea.Core()
    core.set_property("CPU", {"NUM_STREAMS": 2, "PERF_COUNT": True})
    core.set_property(fovea.properties.num_streams(3))
    assert [core.get_property(device, "PERF_COUNT") for device in ("CPU", "REFERENCE")] == [1, 0]
    assert core.compile_model(convolution()).get_property("NUM_STREAMS") == 3
    assert fovea.Core().get_property("CPU", "NUM_STREAMS") == 0


def test_each_listed_device_computes_and_no_other_is_found():
    core = fovea.Core()
    expected = core.compile_model(convolution(), "REFERENCE")(PICTURE)[0]
    for device in core.available_devices:
        assert core.get_property(device, "FULL_DEVICE_NAME")
        assert_close(core.compile_model(convolution(), device)(PICTURE)[0], expected)
    for device in ("GPU.99", "NPU"):
        with pytest.raises(fovea.NotFoundError, match="there is no device"):
            core.set_property(device, {"PERF_COUNT": True})


def test_a_real_model_in_a_batch_agrees_with_onnx_runtime(data):
    path = data / "models/onnx-mobilenetv2/mobilenet_v2_float.onnx"
    batch = RANDOM.random((2, 3, 224, 224), np.float32)
    model = fovea.Core().read_model(path.read_bytes())
    model.reshape(batch.shape)
    assert model.output().shape == [2, 1000]
    assert_close(fovea.compile_model(model)(batch)[0], by_onnxruntime(path, batch))
