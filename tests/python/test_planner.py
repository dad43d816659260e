"""The passes and the planner: what is fused, what is copied, and that the answers stay right."""

import numpy as np
import pytest
from capi import SHAPE, Engine, FoveaError, Model, Request
from oracle import assert_agrees, make_model, run_onnxruntime, seeded


def plan(text, inputs, **weights):
    """Runs a graph twice, checks it against ONNX Runtime, and returns the request."""
    model = make_model(text, **weights)
    request = Request(Engine(model))
    for _ in range(2):
        assert_agrees(request.run(inputs), run_onnxruntime(model, inputs))
    return request


def operations(request):
    return [layer.operation for layer in request.layers()]


X = seeded(2, 5, 7, 6)
W = seeded(5, 5, 1, 1)
NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "root": 2**0.5, "two": 2, "three": 3, "six": 6}
NUMBERS = {name: np.float32(number) for name, number in NUMBERS.items()}
NORM = {name: seeded(5, seed=i) ** 2 + 0.1 for i, name in enumerate("sbmv")}


@pytest.mark.parametrize(
    ("tail", "fused"),
    [
        ("n = BatchNormalization(c, s, b, m, v) y = Relu(n)", "Conv+BatchNormalization+Relu"),
        ("a = Add(x, c) y = LeakyRelu(a)", "Conv+Add+LeakyRelu"),
        ("a = Elu(c) y = Add(a, x)", "Conv+Elu+Add"),
        ("l = Max(c, zero) y = Min(one, l)", "Conv+Clip"),
        ("l = Relu(c) y = Min(l, half)", "Conv+Clip"),
        ("l = Mul(half, c) y = Max(l, c)", "Conv+LeakyRelu"),
        ("y = PRelu(c, three)", "Conv+LeakyRelu"),
        ("g = Sigmoid(c) y = Mul(g, c)", "Conv+Swish"),
        ("p = Softplus(c) t = Tanh(p) y = Mul(c, t)", "Conv+Mish"),
        ("g = HardSigmoid <alpha = 0.16666667> (c) y = Mul(c, g)", "Conv+HardSwish"),
        (
            "a = Add(c, three) r = Clip(a, zero, six) p = Mul(r, c) y = Div(p, six)",
            "Conv+HardSwish",
        ),
        (
            "a = Add(c, three) r = Clip(a, zero, six) g = Div(r, six) y = Mul(c, g)",
            "Conv+HardSwish",
        ),
        ("d = Div(c, root) e = Erf(d) g = Add(e, one) h = Mul(half, c) y = Mul(h, g)", "Conv+Gelu"),
        ("a = Sub(c, k) d = Div(a, k) e = Mul(k, d) y = Add(k, e)", "Conv+Sub+Div+Mul+Add"),
    ],
)
def test_fusion(tail, fused):
    text = f"(float[2, 5, 7, 6] x) => (float[] y) {{ c = Conv(x, w) {tail} }}"
    request = plan(text, [X], w=W, k=seeded(5, 1, 1), **NORM, **NUMBERS)
    assert operations(request) == ["Copy", fused, "Copy"]


@pytest.mark.parametrize(
    "tail",
    [
        "y = Sub(k, c)",
        "y = Mul(c, row)",
        "r = Relu(c) y = BatchNormalization(r, s, b, m, v)",
        "r = Relu(c) y = Add(r, c)",
        "y = Add(c, c)",
        "l = Mul(two, c) y = Max(l, c)",
        "l = Max(c, one) y = Min(l, half)",
        "y = Max(c, row)",
        "a = Add(c, three) r = Clip(a, zero, six) p = Mul(r, c) y = Div(p, three)",
        "y = Div(c, zero)",
    ],
)
def test_what_must_not_be_fused(tail):
    text = f"(float[2, 5, 7, 6] x) => (float[] y) {{ c = Conv(x, w) {tail} }}"
    request = plan(text, [X], w=W, k=seeded(5, 1, 1), row=seeded(6), **NORM, **NUMBERS)
    assert len([name for name in operations(request) if name != "Copy"]) >= 2


def test_channels_last_model_needs_no_copy():
    text = """(float[2, 7, 6, 5] x) => (float[] y) {
        t = Transpose <perm = [0, 3, 1, 2]> (x)
        a = Conv(t, w)
        low, high = Split <axis = 1, num_outputs = 2> (a)
        b = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (low)
        c = Relu(high)
        d = Conv(t, w)
        inner = Concat <axis = 1> (b, c)
        outer = Concat <axis = 1> (d, inner)
        y = Transpose <perm = [0, 2, 3, 1]> (outer)
    }"""
    assert operations(plan(text, [seeded(2, 7, 6, 5)], w=W)) == ["Conv", "MaxPool", "Relu", "Conv"]


def test_transposes_around_each_convolution_do_not_stop_fusion():
    text = """(float[2, 7, 6, 5] x) => (float[] y) {
        padded = Pad(x, pads)
        t = Transpose <perm = [0, 3, 1, 2]> (padded)
        c = Conv(t, w)
        u = Transpose <perm = [0, 2, 3, 1]> (c)
        a = Add(u, b)
        r = Relu(a)
        t2 = Transpose <perm = [0, 3, 1, 2]> (r)
        p = Pad(t2, border)
        c2 = Conv(p, w3)
        u2 = Transpose <perm = [0, 2, 3, 1]> (c2)
        y = Add(u2, r)
    }"""
    weights = {"w": W, "w3": seeded(5, 5, 3, 3), "b": seeded(5)}
    request = plan(
        text, [seeded(2, 7, 6, 5)], pads=[0] * 8, border=[0, 0, 0, 2, 0, 0, 2, 0], **weights
    )
    assert operations(request) == ["Conv+Add+Relu", "Conv+Add"]


@pytest.mark.parametrize(
    ("axis", "expected"), [(3, ["Softmax"]), (2, ["ReduceMax", "Sub", "Exp", "ReduceSum", "Div"])]
)
def test_a_spelled_out_softmax_is_joined_if_its_axes_agree(axis, expected):
    text = """(float[2, 5, 7, 6] x) => (float[] y) {
        m = ReduceMax(x, last) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, axis) y = Div(e, s)
    }"""
    assert operations(plan(text, [X], last=[-1], axis=[axis])) == expected


def test_a_spelled_out_layer_normalisation_is_joined():
    text = """(float[2, 5, 7, 6] x) => (float[] y) {
        mean = ReduceMean(x, last)
        d = Sub(x, mean)
        square = Pow(d, two)
        variance = ReduceMean(square, last)
        wider = Add(variance, half)
        deviation = Sqrt(wider)
        n = Div(d, deviation)
        scaled = Mul(n, gain)
        y = Add(scaled, bias)
    }"""
    request = plan(text, [X], last=[-1], gain=seeded(6), bias=seeded(6, seed=1), **NUMBERS)
    assert operations(request) == ["LayerNormalization"]


@pytest.mark.parametrize(
    "mover",
    [
        *(
            f'Pad <mode = "{mode}"> (c, pads, three)'
            for mode in ("constant", "edge", "reflect", "wrap")
        ),
        "Gather <axis = 2> (c, minus)",
        'DepthToSpace <blocksize = 2, mode = "DCR"> (c)',
        'DepthToSpace <blocksize = 2, mode = "CRD"> (c)',
        "SpaceToDepth <blocksize = 2> (c)",
    ],
)
def test_operators_that_move_data_become_copies(mover):
    text = f"(float[2, 5, 4, 6] x) => (float[] y) {{ c = Conv(x, w) y = {mover} }}"
    weights = {"w": seeded(8, 5, 1, 1), "pads": [0, 0, 3, 0, 0, 1, 2, 5], "minus": -3}
    assert set(operations(plan(text, [seeded(2, 5, 4, 6)], **weights, **NUMBERS))) == {
        "Conv",
        "Copy",
    }


@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [
        ("bchw,bkc->bkhw", (2, 5, 7, 6), (2, 3, 5)),
        ("abc,cde->abde", (2, 7, 5), (5, 3, 4)),
        ("aecd,abcd->acbe", (2, 5, 3, 4), (2, 6, 3, 4)),
        ("abcd,dce->eba", (2, 7, 3, 4), (4, 3, 5)),
        ("i,j->ji", (3,), (4,)),
        ("ij,ji->", (3, 4), (4, 3)),
    ],
)
@pytest.mark.parametrize("has_weights", [False, True])
def test_einsum_is_a_product_of_matrices(equation, left, right, has_weights):
    ports = f"float{list(left)} x" + ("" if has_weights else f", float{list(right)} w")
    text = f'({ports}) => (float[] y) {{ y = Einsum <equation = "{equation}"> (x, w) }}'
    x, w = seeded(*left), seeded(*right, seed=1)
    request = plan(text, [x], w=w) if has_weights else plan(text, [x, w])
    assert "reference" not in [layer.kernel for layer in request.layers()]


def test_an_empty_auto_pad_is_none():
    plan('(float[2, 5, 7, 6] x) => (float[] y) { y = Conv <auto_pad = ""> (x, w) }', [X], w=W)


def test_a_dense_block_copies_nothing():
    text = """(float[2, 5, 7, 6] x) => (float[] y) {
        a = Conv(x, w)
        b = Relu(a)
        ab = Concat <axis = 1> (a, b)
        c = Conv(ab, w10)
        abc = Concat <axis = 1> (a, b, c)
        d = Tanh(abc)
        abcd = Concat <axis = 1> (a, b, c, d)
        y = GlobalMaxPool(abcd)
    }"""
    assert plan(text, [X], w=W, w10=seeded(3, 10, 1, 1)).summary().copies == 1


def test_a_channel_shuffle_stays_channels_last():
    text = """(float[2, 5, 7, 6] x) => (float[] y) {
        a = Conv(x, w)
        groups = Reshape(a, split)
        turned = Transpose <perm = [0, 2, 1, 3, 4]> (groups)
        mixed = Reshape(turned, joined)
        c = Conv(mixed, v)
        y = GlobalMaxPool(c)
    }"""
    shapes = {"split": [2, 2, 3, 7, 6], "joined": [2, 6, 7, 6]}
    request = plan(text, [X], w=seeded(6, 5, 1, 1), v=seeded(4, 6, 1, 1), **shapes)
    assert operations(request) == ["Copy", "Conv", "Copy", "Conv", "GlobalMaxPool"]


def test_detector_heads_write_straight_into_the_output():
    text = """(float[2, 5, 7, 6] x) => (float[] y) {
        fine = Conv(x, w)
        coarse = Conv <strides = [2, 2]> (x, w)
        a = Reshape(fine, flat)
        b = Reshape(coarse, flat)
        both = Concat <axis = 2> (a, b)
        y = Transpose <perm = [0, 2, 1]> (both)
    }"""
    assert operations(plan(text, [X], w=W, flat=[0, 0, -1])) == ["Copy", "Conv", "Conv"]


def test_outputs_may_repeat_or_be_inputs_or_constants():
    text = """(float[2, 5, 7, 6] x) => (float[] a, float[] b, float[] c, float[] d) {
        a = Relu(x) b = Identity(a) c = Identity(x) d = Neg(w)
    }"""
    assert operations(plan(text, [X], w=W)) == ["Relu", "Copy", "Copy"]


def test_shape_arithmetic_folds_at_each_size():
    text = """(float[N, 5, H, W] x) => (float[] y) {
        c = Conv(x, w)
        head = Shape <end = 2> (c)
        target = Concat <axis = 0> (head, rest)
        y = Reshape(c, target)
    }"""
    model = make_model(text, w=W, rest=[-1])
    request = Request(Engine(model))
    for shape in [(1, 5, 3, 4), (2, 5, 9, 2), (1, 5, 3, 4)]:
        x = seeded(*shape)
        assert_agrees(request.run([x]), run_onnxruntime(model, [x]))
        assert operations(request) == ["Copy", "Conv", "Copy"]


def test_shapes_may_come_from_data():
    text = """(float[12] x, int64[2] given) => (float[] a, float[] b) {
        a = Reshape(x, given)
        best = ArgMax(x)
        b = Slice(x, zero, best)
    }"""
    model = make_model(text, zero=[0])
    request = Request(Engine(model))
    for seed, shape in enumerate([(3, 4), (6, 2), (3, 4)]):
        inputs = [seeded(12, seed=seed), np.array(shape)]
        assert_agrees(request.run(inputs), run_onnxruntime(model, inputs))
    assert request.summary().segments == 2


def test_a_branch_runs_on_tuned_kernels_with_outer_weights():
    text = """(float[2, 5, 7, 6] x, bool flag) => (float[] y) {
        y = If(flag) <
            then_branch = yes () => (float[] a) { a = Conv(x, w) },
            else_branch = no () => (float[] b) { b = GlobalMaxPool(x) }
        >
    }"""
    plan(text, [X, np.array(False)], w=W)
    assert "gemm" in {layer.kernel for layer in plan(text, [X, np.array(True)], w=W).layers()}


def test_a_frozen_reshape_names_the_size_that_works():
    model = Model(make_model("(float[1, 2, 3] x) => (float[] y) { y = Reshape(x, s) }", s=[1, 6]))
    model.set_input_shape(0, [2, 2, 3])
    with pytest.raises(
        FoveaError, match=r"'y' \(Reshape\).*2x2x3.*\[1, 6\].*exported for 1x2x3"
    ) as error:
        Engine(model)
    assert error.value.status == SHAPE


def test_named_dimensions_reach_the_outputs():
    text = "(float[N, 5, H, W] x) => (float[] y) { y = Conv <strides = [1, 2]> (x, w) }"
    assert Model(make_model(text, w=W)).outputs()[0].dims == ["N", 5, "H", None]


def test_unknown_choices_are_refused(monkeypatch):
    model = make_model("(float[2] x) => (float[] y) { y = Relu(x) }")
    with pytest.raises(FoveaError, match=r"no pass 'fusion'.*fuse"):
        Engine(model, skip_passes="fold,fusion")
    with pytest.raises(FoveaError, match="no device 'tpu'"):
        Engine(model, device="tpu")
    monkeypatch.setenv("FOVEA_ISA", "mmx")
    with pytest.raises(FoveaError, match="FOVEA_ISA is 'mmx'"):
        Engine(model)


@pytest.mark.parametrize(
    ("indices", "is_view"),
    [([4, 2, 0], True), ([[1, 2], [-2, -1]], True), ([0, 1, 3], False), ([2, 2], False)],
)
def test_gather_of_evenly_spaced_indices_is_a_view(indices, is_view):
    text = "(float[2, 5, 7, 6] x) => (float[] y) { g = Gather <axis = 1> (x, at) y = Relu(g) }"
    assert ("Gather" not in operations(plan(text, [X], at=indices))) == is_view
