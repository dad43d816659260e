"""A small file that asks for too much is refused at once: under a cap on memory and on CPU time."""

import resource

import numpy as np
import pytest
import tflite_models
from capi import ARGUMENT, LIMIT, UNSUPPORTED, Engine, FoveaError, Request, check, lib
from graphdef import field, node, placeholder, shape
from oracle import make_model

TENSOR_BYTES, MEMORY_BYTES, NODES, FOLDING_STEPS, LOOP_TRIPS = range(5)
MOST_MEMORY, MOST_CPU_SECONDS = 1 << 30, 20

X = "(float[1] x) => (float[] y)"
STEP = "(int64 i, bool go, float[1] a) => (bool on, float[1] b)"


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def graph(nodes, ports=X, **constants):
    return make_model(f"{ports} {{ {nodes} }}", **constants).SerializeToString()


def chain(count):
    return graph(
        " ".join(f"v{i + 1} = Neg (v{i})" for i in range(count)), "(float[1] v0) => (float[] v1)"
    )


def loop(trips, inner="b = Identity (a)", source="x", result="y"):
    return f"""{result} = Loop ({trips}, , {source})
               <body = step {STEP} {{ on = Identity (go) {inner} }}>"""


def nested_loops():
    inner = "b = Loop (n, , a) <body = inner (int64 j, bool g, float[1] c) => (bool h, float[1] d)"
    return graph(loop("n", inner + " { h = Identity (g) d = Identity (c) }>"), n=1000)


def held_at_once(count, source, dims):
    """Each tensor is allowed, and one node reads them all."""
    nodes = " ".join(f"v{i} = Expand ({source}, dims) w{i} = Neg (v{i})" for i in range(count))
    names = ", ".join(f"w{i}" for i in range(count))
    return graph(f"{nodes} y = Sum ({names}, x)", dims=dims, one=np.float32(1))


def folded(operation, dims, **constants):
    nodes = f"c = ConstantOfShape (dims) d = {operation} y = Add (x, d)"
    return graph(nodes, dims=dims, **constants)


def listed_constant():
    tensor = field(1, 1) + field(2, shape([100_000, 100_000])) + field(5, 1.0)
    made = node("c", "Const", dtype=np.dtype("float32"), value=field(8, tensor))
    return placeholder("x", [1]) + made + node("y", "AddV2", "x", "c")


def negations(count):
    nodes = (node(f"v{i + 1}", "Neg", f"v{i}") for i in range(count))
    return placeholder("v0", [1]) + b"".join(nodes)


def broadcast():
    inputs = [tflite_models.fed(np.zeros(1, np.float32)), [100_000, 100_000]]
    return tflite_models.single("BROADCAST_TO", inputs).pack()


HUGE = [100_000, 100_000]
TENSOR = "takes 40,000,000,000 bytes, over the limit of 4,000,000,000"
CFG = b"[net]\nwidth=8\nheight=8\nchannels=1000\n[convolutional]\nfilters=1000000\nsize=3\n"
LOW_MEMORY, FEW_TRIPS = "--max-memory-mb=20", "--max-loop-trips=1e5"
TOO_MUCH = {
    "ConstantOfShape": (lambda: folded("Neg (c)", HUGE), TENSOR, "--max-tensor-mb"),
    "Range": (
        lambda: graph("r = Range (a, b, a) y = Add (x, r)", a=np.float32(1), b=np.float32(1e11)),
        "(Range): f32",
        "--max-tensor-mb",
    ),
    "Expand": (lambda: graph("y = Expand (x, dims)", dims=HUGE), TENSOR, "--max-tensor-mb"),
    "input": (
        lambda: graph("y = Neg (x)", "(float[100000, 100000] x) => (float[] y)"),
        TENSOR,
        "--max-tensor-mb",
    ),
    "TFLite": (broadcast, TENSOR, "--max-tensor-mb"),
    "TensorFlow": (listed_constant, "lists take at least 40,000,000,000", "--max-tensor-mb"),
    "Darknet": (lambda: CFG, "random weights take", "--max-tensor-mb", "--random-weights"),
    "arena": (lambda: held_at_once(20, "x", [500_000_000]), "of 16,000,000,000", "--max-memory-mb"),
    "constants": (
        lambda: held_at_once(200, "one", [250_000]),
        "over the limit of 20,000,000",
        "--max-memory-mb",
        LOW_MEMORY,
    ),
    "product": (
        lambda: folded("MatMul (c, c)", [2000, 2000]),
        "(MatMul): computing the constants",
        "--max-folding-steps",
    ),
    "pool": (
        lambda: folded("MaxPool <kernel_shape = [500, 500]> (c)", [1, 1, 1000, 1000]),
        "(MaxPool): computing the constants",
        "--max-folding-steps",
    ),
    "LRN": (
        lambda: folded("LRN <size = 100000> (c)", [1, 100_000]),
        "(LRN): computing the constants",
        "--max-folding-steps",
    ),
    "ONNX nodes": (lambda: chain(101), "101 nodes", "--max-nodes", "--max-nodes=100"),
    "other nodes": (lambda: negations(101), "101 nodes", "--max-nodes", "--max-nodes=100"),
    "endless loop": (lambda: graph(loop("n"), n=2**62), "1,000,001 trips", "--max-loop-trips"),
    "nested loops": (nested_loops, "100,001 trips", "--max-loop-trips", FEW_TRIPS),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_the_refusal_is_quick_and_says_what_to_raise(fovea, tmp_path, name):
    make, words, flag, *options = TOO_MUCH[name]
    path = tmp_path / "small.model"
    path.write_bytes(make())
    done = fovea("bench", path, "--threads=1", "--seconds=0.01", *options, preexec_fn=cap)
    assert done.returncode == 1, done.stderr
    for part in (str(path), words, f"raise it with {flag}"):
        assert part in done.stderr


@pytest.fixture
def limits():
    """Sets limits, and puts them back."""
    before = [lib.fv_limit_get(limit) for limit in range(LOOP_TRIPS + 1)]
    yield lambda limit, value: check(lib.fv_limit_set(limit, value))
    for limit, value in enumerate(before):
        check(lib.fv_limit_set(limit, value))


@pytest.mark.parametrize(
    ("limit", "needed", "model"),
    [
        (TENSOR_BYTES, 400, graph("y = Expand (x, dims)", dims=[100])),
        (NODES, 7, chain(7)),
        (FOLDING_STEPS, 301, folded("Neg (c)", [100])),
        (LOOP_TRIPS, 9, graph(loop("n"), n=9)),
    ],
    ids=["tensor", "nodes", "folding", "trips"],
)
def test_a_limit_allows_just_so_much_in_each_call(limits, limit, needed, model):
    limits(limit, needed)
    request = Request(Engine(model))
    for _ in range(3):
        request.run([np.ones(1, np.float32)])
    limits(limit, needed - 1)
    with pytest.raises(FoveaError, match=f"over the limit of {needed - 1} ") as caught:
        Engine(model).run([np.ones(1, np.float32)])
    assert caught.value.status == LIMIT


def test_memory_that_is_freed_counts_no_more(limits):
    nodes = " ".join(f"v{i + 1} = Neg (v{i})" for i in range(20))
    model = graph(f"v0 = Expand (one, n) {nodes} y = Add (x, v20)", n=[25_000], one=np.float32(1))
    limits(MEMORY_BYTES, 700_000)
    assert Engine(model).run([np.ones(1, np.float32)])[0].tolist() == [2] * 25_000
    limits(MEMORY_BYTES, 150_000)
    with pytest.raises(FoveaError, match="FV_LIMIT_MEMORY_BYTES") as caught:
        Engine(model)
    assert caught.value.status == LIMIT


def test_limits_that_cannot_be_set():
    assert lib.fv_limit_set(NODES, 0) == ARGUMENT
    assert lib.fv_limit_set(LOOP_TRIPS + 1, 1) == UNSUPPORTED
    assert (lib.fv_limit_get(NODES), lib.fv_limit_get(LOOP_TRIPS + 1)) == (200_000, 0)
