"""ONNX's own node cases, through the public API. A case runs once all its operators are there."""

import fcntl
import functools
import pickle
import re
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from capi import BUILD, DEVICES, DTYPES, Engine, FoveaError, Request, has_operator
from onnx.backend.test.case.node import collect_testcases

TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in DTYPES.values()}
RANDOM = {"Bernoulli", "Multinomial"} | {
    f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")
}
# What the importer makes of the operators that are not in the graph under their own name.
IMPORTED_AS = {"Constant": "Identity", "Scatter": "ScatterElements", "Upsample": "Resize"}
LEAST_SHARE = 0.75
# These graphs take the logarithm of a sum that has been rounded to 1, and expect the unrounded
# answer. So they fail where they are computed as written, as in ONNX's own evaluator and on the
# reference device, and do not count as passed. The CPU device joins them into LogSoftmax.
FAILS_AS_WRITTEN = r"logsoftmax_small_log_probability_.*_expanded(_ver18)?"


def graphs(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield from graphs(attribute.g)


def nodes(model):
    return [node for graph in graphs(model.graph) for node in graph.node]


def has_other_types(model):
    """Strings, sequences, optionals, floats of 8 bits or fewer, or 2-bit integers."""
    ports = [port.type for port in [*model.graph.input, *model.graph.output]]
    attributes = [attribute for node in nodes(model) for attribute in node.attribute]
    types = {port.tensor_type.elem_type for port in ports}
    types |= {tensor.data_type for tensor in model.graph.initializer}
    types |= {attribute.t.data_type for attribute in attributes if attribute.HasField("t")}
    types |= {attribute.i for attribute in attributes if attribute.name == "to"}
    return not types <= TYPES


def is_training_or_random(case):
    return "training" in case.name or any(
        node.op_type in RANDOM
        or "training" in node.domain
        or any(attribute.name == "training_mode" and attribute.i for attribute in node.attribute)
        for node in nodes(case.model)
    )


def describe(case):
    def arrays(values):
        is_proto = [isinstance(value, onnx.TensorProto) for value in values]
        return [
            onnx.numpy_helper.to_array(value) if proto else np.asarray(value)
            for value, proto in zip(values, is_proto, strict=True)
        ]

    left_out = has_other_types(case.model) or is_training_or_random(case)
    return SimpleNamespace(
        name=case.name.removeprefix("test_"),
        left_out=left_out,
        operators={f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes(case.model)},
        model=case.model.SerializeToString(),
        data=[] if left_out else [(arrays(ins), arrays(outs)) for ins, outs in case.data_sets],
        rtol=case.rtol,
        atol=case.atol,
    )


def load_cases():
    """Making the cases is slow, so they are kept until ONNX or this file changes."""
    cache = BUILD / f"onnx-{onnx.__version__}-node-cases.pickle"
    with cache.with_suffix(".lock").open("w") as lock:  # pytest's workers all come here at once
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cache.exists() or cache.stat().st_mtime < Path(__file__).stat().st_mtime:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                cases = [describe(case) for case in collect_testcases()]
            cache.with_suffix(".part").write_bytes(pickle.dumps(cases))
            cache.with_suffix(".part").replace(cache)
    return pickle.loads(cache.read_bytes())


def is_registered(operator):
    return has_operator(IMPORTED_AS.get(operator, operator))


ALL_CASES = load_cases()
CASES = [c for c in ALL_CASES if not c.left_out and all(map(is_registered, c.operators))]


@functools.cache
def failure_of(index, device):
    """Runs a case twice, and gives what went wrong, or None."""
    case = CASES[index]
    try:
        request = Request(Engine(case.model, device, threads=1))
        for inputs, outputs in case.data * 2:
            for found, expected in zip(request.run(inputs), outputs, strict=True):
                assert_close(found, expected, case)
    except (AssertionError, FoveaError) as error:
        return error
    return None


def assert_close(found, expected, case):
    """As ONNX's own runner compares them."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(found, expected)
        return
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    np.testing.assert_allclose(
        found.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=case.atol
    )


def as_parameter(index, device):
    name = CASES[index].name
    fails = device == "reference" and re.fullmatch(FAILS_AS_WRITTEN, name)
    marks = (
        [pytest.mark.xfail(reason="rounded as written", raises=AssertionError, strict=True)]
        if fails
        else []
    )
    return pytest.param(index, device, id=f"{name}-{device}", marks=marks)


@pytest.mark.parametrize(
    ("index", "device"), [as_parameter(i, device) for i in range(len(CASES)) for device in DEVICES]
)
def test_node(index, device):
    if failure := failure_of(index, device):
        raise failure


def test_three_quarters_of_all_cases_pass():
    """It takes the results of the tests above, and runs any case that they did not."""
    count = sum(not any(failure_of(i, device) for device in DEVICES) for i in range(len(CASES)))
    share = count / len(ALL_CASES)
    print(
        f"ONNX node cases: {count} of {len(ALL_CASES)} pass ({share:.1%});"
        f" {sum(case.left_out for case in ALL_CASES)} are left out"
    )
    assert share >= LEAST_SHARE
