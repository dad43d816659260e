"""Fovea and OpenVINO under the same names, for tests that run on both."""

from types import SimpleNamespace

import openvino
import openvino.helpers
import openvino.opset13
import openvino.properties.hint
import openvino.utils.types

import fovea

CLASSES = [
    "AsyncInferQueue",
    "Core",
    "Dimension",
    "Layout",
    "Model",
    "PartialShape",
    "ProfilingInfo",
    "Shape",
    "Tensor",
    "Type",
    "get_batch",
    "properties",
    "set_batch",
]


def _runtime(package, **others):
    def compile_model(model, config=None):
        # OpenVINO computes in bf16 where the CPU has it.
        exact = {"INFERENCE_PRECISION_HINT": "f32"}
        return package.Core().compile_model(model, "CPU", exact | (config or {}))

    shared = {name: getattr(package, name) for name in CLASSES}
    return SimpleNamespace(is_fovea=package is fovea, compile=compile_model, **shared, **others)


FOVEA = _runtime(
    fovea,
    ops=fovea.ops,
    pack_data=fovea.pack_data,
    unpack_data=fovea.unpack_data,
    get_dtype=fovea.get_dtype,
)
OPENVINO = _runtime(
    openvino,
    ops=openvino.opset13,
    pack_data=openvino.helpers.pack_data,
    unpack_data=openvino.helpers.unpack_data,
    get_dtype=openvino.utils.types.get_dtype,
)
