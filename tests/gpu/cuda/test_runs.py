"""Networks on the fake card, which runs the CUDA spelling of the kernels, against the reference."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from capi import BUILD, Engine, Request
from fake_card import Card
from oracle import FP16, FP32, assert_agrees, make_model, seeded

OPT_INS = ["", "graphs", "libraries", "graphs,libraries"]
TOLERANCES = {"f32": FP32, "f16": FP16}


def weights(*shape, seed=0):
    return seeded(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5)


def network():
    """Its layers read and write slices of a concatenation, and one overwrites its residual. The
    LRN runs on the CPU, and so parts two recordings."""
    text = """(float[N, 3, H, W] x) => (float[] y, float[] mixed) {
        stem = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, first, bias) a = Relu (stem)
        inner = Conv <pads = [2, 1, 2, 1], dilations = [2, 1]> (a, second) b = Mish (inner)
        both = Concat <axis = 1> (a, b)
        outer = Conv <pads = [1, 1, 1, 1]> (b, third) skip = Sigmoid (b) c = Add (outer, skip)
        d = Conv <pads = [1, 1, 1, 1], group = 24> (c, depthwise)
        all = Concat <axis = 1> (both, d) uneven = Conv <pads = [0, 0, 1, 1]> (all, fourth)
        e = LRN <size = 3> (uneven) f = Abs (e)
        pooled = GlobalAveragePool (f) flat = Flatten (pooled)
        scores = Gemm <transB = 1> (flat, matrix, offsets) y = Softmax (scores)
        turned = Transpose <perm = [0, 1, 3, 2]> (f) mixed = MatMul (f, turned)
    }"""
    return make_model(
        text,
        first=weights(24, 3, 3, 3),
        bias=seeded(24),
        second=weights(24, 24, 3, 3),
        third=weights(24, 24, 3, 3, seed=1),
        depthwise=weights(24, 1, 3, 3),
        fourth=weights(32, 72, 2, 2),
        matrix=weights(130, 32),
        offsets=seeded(130),
    )


def run_each(model, inputs, device="cuda", precision="f32"):
    """Gives each run's outputs, and the kernels of the last one's layers that multiply."""
    request = Request(Engine(model, device, precision=precision))
    outputs = [request.run(one) for one in inputs]
    return outputs, [layer.kernel.split()[0] for layer in request.layers() if layer.multiply_adds]


def check(card, model, inputs, precision="f32"):
    found, kernels = card.call(run_each, model, inputs, "cuda", precision)
    assert_agrees(found, run_each(model, inputs, "reference")[0], TOLERANCES[precision])
    return kernels


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("opt_ins", OPT_INS)
def test_a_network_agrees_with_the_reference(tmp_path, opt_ins, precision):
    """The larger size moves the arena, which the first size's recordings point into."""
    shapes = [(1, 3, 8, 10)] * 3 + [(2, 3, 9, 12)] * 3 + [(1, 3, 8, 10)] * 3
    inputs = [[seeded(*shape, seed=seed)] for seed, shape in enumerate(shapes)]
    card = Card(tmp_path, opt_ins)
    kernels = check(card, network(), inputs, precision)

    # In f16 the first layer has too few weights to halve, and so mixes types.
    first = "cudnn" if precision == "f32" else "gemm"
    theirs = [first, "cudnn", "cudnn", "depthwise", "gemm", "cublaslt", "cublaslt"]
    ours = ["depthwise" if kernel == "depthwise" else "gemm" for kernel in theirs]
    assert kernels == (theirs if "libraries" in opt_ins else ours)
    calls = card.calls()
    assert (calls["cuGraphLaunch"] >= 2 * 6) == ("graphs" in opt_ins)
    assert bool(calls["cuMemAllocHost_v2"]) == ("graphs" in opt_ins)


def test_uploads_in_a_row_do_not_overwrite_each_other(tmp_path):
    model = make_model("(float[99] a, float[99] b) => (float[] y) { y = Sub (a, b) }")
    inputs = [[seeded(99, seed=seed), seeded(99, seed=seed + 9)] for seed in range(5)]
    card = Card(tmp_path, "graphs")
    check(card, model, inputs)
    assert card.calls()["cuMemAllocHost_v2"] < len(inputs)


def test_sums_in_f16_do_not_overflow_before_they_are_scaled(tmp_path):
    """Each sum is near 200 x 576, past f16's 65504, if the weights are scaled to reach 1."""
    text = "(float[1, 64, 4, 4] x) => (float[] y) { a = Conv (x, w) y = Conv (a, last) }"
    model = make_model(
        text, w=np.full((16, 64, 3, 3), 0.0019, np.float32), last=weights(2, 16, 1, 1)
    )
    kernels = check(Card(tmp_path, "libraries"), model, [[seeded(1, 64, 4, 4) + 200]], "f16")
    assert kernels[0] == "cudnn"


def test_operands_that_begin_off_the_alignment(tmp_path):
    """Each is dense, but lies after one item of an odd size."""
    text = """(float[2, 3, 1, 1] x, float[2, 3, 3] m) => (float[] y, float[] z) {
        a = Relu (x) head, tail = Split <num_outputs = 2> (a) b = Conv (tail, w)
        c = Concat <axis = 0> (head, b) y = Sigmoid (c)
        n = Relu (m) left, right = Split <num_outputs = 2> (n) z = MatMul (right, left)
    }"""
    model = make_model(text, w=weights(3, 3, 1, 1))
    inputs = [[seeded(2, 3, 1, 1) + 1, seeded(2, 3, 3)]]
    assert check(Card(tmp_path, "libraries"), model, inputs) == ["cudnn", "cublaslt"]


def run_on_threads(model, inputs):
    engine = Engine(model, "cuda")

    def run(one):
        request = Request(engine)
        return [request.run(one) for _ in range(3)][-1]

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(run, inputs))


def test_threads_record_while_others_allocate_and_free(tmp_path):
    inputs = [[seeded(1, 3, 4, 4 + number % 3, seed=number)] for number in range(24)]
    card = Card(tmp_path, "graphs,libraries")
    found = card.call(run_on_threads, network(), inputs)
    assert_agrees(found, run_each(network(), inputs, "reference")[0], FP32)
    assert card.calls()["cudnnCreate"] <= 2 * 4


def test_a_sample_of_the_conformance_cases(tmp_path):
    done = Card(tmp_path).run(BUILD / "check_gpu", "--device", "cuda", "--every", 12, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "left out, as" not in done.stdout
