"""fv_model_write on small graphs: opsets, spellings, folding, names, ports and bodies."""

import numpy as np
import onnx
import pytest
from capi import LIMIT, Engine, FoveaError, Model, Tensor, check, create, int64s, lib
from oracle import assert_agrees, make_model, run_onnxruntime, seeded
from writing import operators, write

X = seeded(2, 4, 5, 7)
PICTURES = "(float[N, 4, H, W] x) => (float[] y)"


def ints(*values):
    return np.array(values, np.int64)


def dims(port):
    return [dim.dim_param or dim.dim_value or None for dim in port.type.tensor_type.shape.dim]


@pytest.fixture
def round_trip(tmp_path):
    """Writes a model; ONNX Runtime and Fovea must then give what ONNX Runtime gave before."""

    def run(model, *inputs):
        written = write(model, tmp_path / "written.onnx")
        expected = run_onnxruntime(model, inputs)
        assert_agrees(run_onnxruntime(written.proto, inputs), expected)
        assert_agrees(Engine(written.proto).run(inputs), expected)
        return written

    return run


WEIGHTS = {
    "channels": seeded(4),
    "row": seeded(7),
    "plane": seeded(5, 7),
    "axes": ints(-1, 2),
    "pads": ints(1, 0, 2, 3),
    "sizes": ints(9, 4),
    "scales": np.float32([2, 1.5]),
    "region": np.float32([0.1, 0.2, 0.9, 0.7]),
    "flat": ints(-1, 7),
    "boxes": np.float32([[0, 1, 4, 3]]),
    "items": ints(1),
    "grid": seeded(2, 3, 3, 2) / 2,
    "step": np.float32(0.1),
    "cells": ints([[[0, 1]]]),
    "updates": seeded(1, 1, 1, 2),
}
CROP = 'coordinate_transformation_mode = "tf_crop_and_resize", mode = "linear"'


def picture_model(nodes):
    used = {name: array for name, array in WEIGHTS.items() if name in nodes.split("(", 1)[1]}
    opset = 21 if "RoiAlign" in nodes else 24  # ONNX Runtime has no later RoiAlign
    return make_model(f"{PICTURES} {{ {nodes} }}", opset, **used)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = HardSwish (x)",
        "y = Mish (x)",
        "y = Swish <alpha = 1.5> (x)",
        "y = Gelu (x)",
        'y = Gelu <approximate = "tanh"> (x)',
        "s = Shape <start = 1, end = -1> (x) y = CastLike (s, x)",
        "y = LayerNormalization (x, row, row)",
        "y = LayerNormalization <axis = 2, epsilon = 0.1> (x, plane)",
        "a, b, y = LayerNormalization (x, row)",
        "y = RMSNormalization (x, row)",
        "y = GroupNormalization <num_groups = 2> (x, channels, channels)",
        "y = ReduceMean <keepdims = 0> (x, axes)",
        "y = ReduceL2 (x)",
        "a, b, y = Split <axis = -1, num_outputs = 3> (x)",
        "a, y = Split <axis = 1, num_outputs = 2> (x)",
        "y = Pad (x, pads, , axes)",
        'y = Resize <axes = [3, 2], mode = "linear", antialias = 0> (x, , , sizes)',
        "y = Resize <axes = [2, 3]> (x, , scales)",
        f"y = Resize <axes = [2, 3], {CROP}> (x, region, , sizes)",
        "y = Reshape <allowzero = 1> (x, flat)",
        "y = AveragePool <kernel_shape = [2, 2], dilations = [1, 1]> (x)",
        "y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x)",
        'y = RoiAlign <coordinate_transformation_mode = "output_half_pixel"> (x, boxes, items)',
        "q = QuantizeLinear <output_dtype = 3, saturate = 1> (x, step) y = Cast <to = 1> (q)",
    ],
)
def test_what_opset_13_can_say_comes_out_at_13(round_trip, nodes):
    written = round_trip(picture_model(nodes), X)
    assert (written.opset, written.reason) == (13, None)


@pytest.mark.parametrize(
    ("nodes", "opset", "reason"),
    [
        ("s = Shape (x) y = Reshape <allowzero = 1> (x, s)", 14, "Reshape with allowzero"),
        (
            "a = Abs (x) b = Cast <to = 2> (a) c = Add (b, b) y = Cast <to = 1> (c)",
            14,
            "Add of u8",
        ),
        ("y = GridSample (x, grid)", 16, "GridSample"),
        ('y = GridSample <mode = "cubic"> (x, grid)', 16, "GridSample"),
        ("y = RoiAlign (x, boxes, items)", 16, "RoiAlign with half_pixel"),
        (
            'y = ScatterElements <reduction = "max"> (x, cells, updates)',
            18,
            "ScatterElements with max",
        ),
        ('y = Pad <mode = "wrap"> (x, pads, , axes)', 19, "Pad with wrap"),
        (
            "y = MaxPool <kernel_shape = [1, 1], strides = [5, 5], ceil_mode = 1> (x)",
            22,
            "MaxPool with a window that starts in the padding",
        ),
    ],
)
def test_a_later_opset_has_its_reason(round_trip, nodes, opset, reason):
    written = round_trip(picture_model(nodes), X)
    assert (written.opset, written.reason) == (opset, reason)


def test_only_what_the_opset_lacks_is_spelt_out(round_trip):
    model = picture_model("a = GridSample (x, grid) b = HardSwish (a) y = Mish (b)")
    expected = ["GridSample", "HardSwish", "Softplus", "Tanh", "Mul"]
    assert operators(round_trip(model, X).proto) == expected


def test_automatic_padding_with_dilation_is_stated(tmp_path):
    def convolution(padding):
        text = f"{PICTURES} {{ y = Conv <dilations = [2, 3], {padding}> (x, w) }}"
        return make_model(text, w=seeded(3, 4, 3, 2))

    written = write(convolution('auto_pad = "SAME_UPPER"'), tmp_path / "written.onnx")
    expected = run_onnxruntime(convolution("pads = [2, 1, 2, 2]"), [X])
    assert_agrees(run_onnxruntime(written.proto, [X]), expected)


def test_constants_and_fixed_shapes_fold_and_transposes_cancel(round_trip):
    model = make_model(
        """(float[2, 4, 5, 7] x) => (float[] y) {
            a = Transpose <perm = [0, 2, 3, 1]> (x)
            b = Relu (a)
            c = Transpose <perm = [0, 3, 1, 2]> (b)
            size = Size (x)
            big = Greater (size, zero)
            y = If (big) <
                then_branch = yes () => (float[] t) { w = Exp (row) t = Mul (c, w) },
                else_branch = no () => (float[] e) { e = Neg (c) }
            >
        }""",
        row=seeded(7),
        zero=np.int64(0),
    )
    assert operators(round_trip(model, X).proto) == ["Relu", "Mul"]


def test_a_size_that_a_slice_only_caps_stays_open(round_trip):
    text = """(float[1, n, 4] x) => (float[1, m, 4] y, int64[3] size) {
        y = Slice (x, start, end, axis)
        size = Shape (y)
    }"""
    model = make_model(text, start=ints(0), end=ints(50), axis=ints(1))
    assert dims(round_trip(model, seeded(1, 7, 4)).proto.graph.output[0]) == [1, "m", 4]


def test_nothing_is_folded_by_a_stale_declaration(tmp_path):
    text = "(float[n, 4] x) => (float[1, 4] y, int64[2] size) { y = Relu (x) size = Shape (y) }"
    written = write(make_model(text), tmp_path / "written.onnx")
    assert list(Engine(written.proto).run([seeded(3, 4)])[1]) == [3, 4]


def test_small_weights_stay_small(round_trip):
    model = make_model(
        """(float[N, 64] x) => (float[] y) {
            wide = Cast <to = 1> (half)
            turned = Transpose (wide)
            whole = DequantizeLinear (bytes, step)
            a = MatMul (x, turned)
            y = MatMul (a, whole)
        }""",
        half=seeded(96, 64, dtype=np.float16),
        bytes=(seeded(96, 32) * 20).astype(np.int8),
        step=np.float32(0.1),
    )
    written = round_trip(model, seeded(3, 64)).proto
    assert operators(written) == ["Cast", "DequantizeLinear", "MatMul", "MatMul"]
    stored = sum(len(tensor.raw_data) for tensor in written.graph.initializer)
    assert stored == 96 * 64 * 2 + 96 * 32 + 4


def test_ports_keep_their_names_and_open_dimensions(round_trip):
    model = make_model(
        """(float[batch, 4, ?, 7] x, float[2] unused) => (float[] y, float[] x, float[] row) {
            y = Swish (x)
        }""",
        24,
        row=seeded(7),
    )
    graph = round_trip(model, X, seeded(2)).proto.graph
    assert [port.name for port in graph.input] == ["x", "unused"]
    assert [port.name for port in graph.output] == ["y", "x", "row"]
    assert dims(graph.input[0]) == dims(graph.output[0]) == ["batch", 4, None, 7]


def test_bodies_read_outer_values_and_their_ports_have_types(round_trip):
    model = make_model(
        """(float[N, 7] x, bool flag) => (float[] y, float[] all) {
            a = Abs (x)
            y, all = Loop (three, , x) <body = each (int64 i, bool go, float[] s) =>
                                                    (bool on, float[] next, float[] item) {
                on = Identity (go)
                next = If (flag) <
                    then_branch = yes () => (float[] t) { m = Mish (s) t = Add (m, a) },
                    else_branch = no () => (float[] e) { m = Neg (a) e = Mul (m, row) }
                >
                item = ReduceMax (next, axes)
            }>
        }""",
        three=np.int64(3),
        row=seeded(7),
        axes=ints(1),
    )
    for flag in (True, False):
        written = round_trip(model, seeded(2, 7), np.array(flag))
    assert (written.opset, written.nodes) == (13, 11)
    assert [len(dims(port)) for port in written.proto.graph.output] == [2, 3]


class Builder:
    def __init__(self):
        self.model = Model()

    def input(self, name, *shape):
        f32 = lib.fv_type_from_name("f32")
        return create(lib.fv_model_add_input, self.model, name, f32, int64s(shape), len(shape))

    def constant(self, name, array):
        return create(lib.fv_model_add_constant, self.model, name, Tensor(array))

    def node(self, operator, *inputs):
        values = (type(inputs[0]) * len(inputs))(*inputs)
        node = create(lib.fv_model_add_node, self.model, operator, "x", values, len(inputs), 1)
        return type(node)(lib.fv_node_output(node, 0))

    def output(self, name, value):
        check(lib.fv_model_add_output(self.model, name, value))


def test_a_built_model_gets_unique_names_and_onnxs_types(tmp_path):
    built = Builder()
    x = built.input("x", -1, 6)
    flat = built.node("Reshape", x, built.constant("x", np.int32([-1, 3])))
    y = built.node("Add", built.node("Neg", flat), built.constant("y", np.float32([1, 2, 3])))
    built.output("y", y)
    built.output("again", y)
    built.output("copy", x)
    written = write(built.model, tmp_path / "built.onnx").proto
    assert [port.name for port in written.graph.output] == ["y", "again", "copy"]
    given = seeded(2, 6)
    expected = np.float32([1, 2, 3]) - given.reshape(-1, 3)
    assert_agrees(run_onnxruntime(written, [given]), [expected, expected, given])


def test_an_operator_of_foveas_has_its_domain(tmp_path):
    built = Builder()
    weights = built.constant("w", seeded(6, 3))
    built.output("y", built.node("fovea.FusedDense", built.input("x", -1, 6), weights))
    written = write(built.model, tmp_path / "built.onnx")
    assert written.custom == ["fovea.FusedDense"]
    assert written.proto.opset_import[1] == onnx.helper.make_opsetid("fovea", 1)
    assert_agrees(Engine(written.proto).run([seeded(2, 6)]), [seeded(2, 6) @ seeded(6, 3)])


def test_over_2_gib_is_refused(tmp_path):
    with (tmp_path / "weights").open("wb") as sparse:
        sparse.truncate(2**31)
    model = make_model("(float[1] x) => (float[] y) { y = Add (x, w) }")
    weights = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[2**29])
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights")
    (tmp_path / "large.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(FoveaError, match=r"large.onnx: it would take 2,147,48.* 2 GiB") as caught:
        write(tmp_path / "large.onnx", tmp_path / "out.onnx")
    assert caught.value.status == LIMIT
    assert sorted(path.name for path in tmp_path.iterdir()) == ["large.onnx", "weights"]
