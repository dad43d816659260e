"""Making small IR models, and judging Fovea's answers by OpenVINO's."""

import importlib
import sys

import numpy as np
from capi import DEVICES, Engine, Model, Request
from oracle import FP32, assert_agrees

# Where its telemetry package cannot be imported, OpenVINO takes a stub that sends nothing.
sys.modules["openvino_telemetry"] = None
ov = importlib.import_module("openvino")
NodeFactory = importlib.import_module("openvino.utils.node_factory").NodeFactory

CORE = ov.Core()
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}


class Fed:
    """An array that is an input of the model, where a bare one is a constant."""

    def __init__(self, array, shape=None):
        self.array = np.asarray(array)
        self.node = ov.opset1.parameter(shape or self.array.shape, self.array.dtype)


def as_output(operand):
    if isinstance(operand, Fed):
        operand = operand.node
    if isinstance(operand, ov.Node):
        return operand.output(0)
    if isinstance(operand, ov.Output):
        return operand
    array = np.asarray(operand)
    if array.dtype == np.float64:
        array = array.astype(np.float32)
    return ov.op.Constant(array).output(0)


def layer(kind, *operands, **attributes):
    """layer("Gather-8", x, [0, 2], 1, batch_dims=0) is a Gather of opset 8."""
    name, opset = kind.split("-")
    return NodeFactory(f"opset{opset}").create(name, list(map(as_output, operands)), attributes)


def save(path, outputs, inputs, compress=False):
    ov.save_model(ov.Model(outputs, [fed.node for fed in inputs]), path, compress_to_fp16=compress)
    return path


def run_openvino(path, inputs, **settings):
    compiled = CORE.compile_model(CORE.read_model(path), "CPU", SETTINGS | settings)
    results = compiled(inputs)
    return [results[index] for index in range(len(compiled.outputs))]


def assert_runs_as_openvino(path, inputs, tolerance=FP32, devices=DEVICES):
    """Runs a model twice on each device."""
    expected = run_openvino(path, inputs)
    for device in devices:
        request = Request(Engine(Model(path), device, threads=1))
        for _ in range(2):
            assert_agrees(request.run(inputs), expected, tolerance)
