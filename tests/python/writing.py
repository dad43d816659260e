"""Writing models through the public API, and checking the files."""

import ctypes
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_uint64
from types import SimpleNamespace

import onnx
from capi import Model, create, lib


class _Report(ctypes.Structure):
    _fields_ = (
        ("opset", c_int64),
        ("opset_reason", c_char_p),
        ("node_count", c_size_t),
        ("file_bytes", c_uint64),
        ("custom_operators", POINTER(c_char_p)),
        ("custom_operator_count", c_size_t),
    )


def write(source, path):
    """Writes a Model, or whatever Model reads, and returns the report with the file as `proto`."""
    model = source if isinstance(source, Model) else Model(source)
    handle = create(lib.fv_model_write, model, path, None)
    report = _Report.from_address(handle.value)
    result = SimpleNamespace(
        opset=report.opset,
        reason=report.opset_reason and report.opset_reason.decode(),
        nodes=report.node_count,
        custom=[name.decode() for name in report.custom_operators[: report.custom_operator_count]],
        proto=load_checked(path),
    )
    assert report.file_bytes == path.stat().st_size
    assert result.proto.opset_import[0].version == report.opset
    lib.fv_model_write_report_free(handle)
    return result


def load_checked(path):
    """Loads a file that passes ONNX's full check, and has the IR version of its opset."""
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import[:1])
    return model


def operators(model):
    return [node.op_type for node in model.graph.node]
