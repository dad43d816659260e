"""Making small ONNX models, and judging Fovea's answers by ONNX Runtime's."""

import os

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from capi import DEVICES, Engine, Request

# The largest difference that is allowed, as a share of the largest expected value.
FP32 = 1e-4
FP16 = 1e-2
SEEDED = 2e-3  # deep networks with seeded weights amplify rounding


def make_model(text, opset=21, **weights):
    """Parses a graph in ONNX's text syntax, and adds arrays as its initializers.

    make_model("(float[1, 3, H, W] x) => (float[] y) { y = Conv <strides = [2, 2]> (x, w) }", w=w)

    `float[]` is of any rank, and `float` a scalar. Functions of the domain "local" may follow.
    """
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    model = onnx.parser.parse_model(f"{header} test {text}")
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def seeded(*shape, seed=0, dtype=np.float32):
    """Normally distributed values, the same in each run."""
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def run_onnxruntime(model, inputs):
    """Runs a path or an onnx.ModelProto, unoptimised, on arrays given as a list or by name."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else os.fspath(model)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    if not isinstance(inputs, dict):
        inputs = dict(zip((port.name for port in session.get_inputs()), inputs, strict=True))
    return session.run(None, {name: np.asarray(array) for name, array in inputs.items()})


def assert_agrees(found, expected, tolerance=FP32):
    """Compares arrays, or lists of them. Types, shapes, integers and infinities are exact."""
    if isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_agrees(one, other, tolerance)
        return
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), (
        f"found {found.dtype} {found.shape}, expected {expected.dtype} {expected.shape}"
    )
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(found, expected)
        return
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * largest)


def assert_runs_as_onnxruntime(model, inputs, tolerance=FP32):
    """Runs a model twice on each device."""
    expected = run_onnxruntime(model, inputs)
    for device in DEVICES:
        request = Request(Engine(model, device))
        for _ in range(2):
            assert_agrees(request.run(inputs), expected, tolerance)
