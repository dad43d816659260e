"""Reading ONNX files: weights, names, bodies, functions, and files that are damaged."""

import ctypes
import itertools

import numpy as np
import onnx
import pytest
from capi import (
    DTYPES,
    FORMAT,
    LIMIT,
    NOT_FOUND,
    UNSUPPORTED,
    Engine,
    FoveaError,
    Model,
    Tensor,
    lib,
)
from onnx import TensorProto, helper, numpy_helper
from oracle import assert_agrees, assert_runs_as_onnxruntime, make_model, run_onnxruntime, seeded

X = seeded(3, 5)
W = seeded(3, 5, seed=1)
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def simple(nodes="y = Add (x, w)", functions="", opset=21):
    return make_model(f"(float[3, 5] x) => (float[] y) {{ {nodes} }} {functions}", opset, w=W)


def assert_refused(source, status, *words):
    with pytest.raises(FoveaError) as caught:
        Model(source)
    assert caught.value.status == status, caught.value.message
    for word in words:
        assert word in caught.value.message


def holding(*tensors, sparse=()):
    """A model whose one output is the weight w."""
    output = helper.make_empty_tensor_value_info("w")
    graph = helper.make_graph([], "test", [], [output], tensors, sparse_initializer=sparse)
    return helper.make_model(graph)


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("name", DTYPES)
def test_weights_of_each_type_in_raw_and_typed_fields(name, raw):
    signed = name[0] in "fi" or name == "bf16"
    array = (np.arange(15).reshape(3, 5) - 7 * signed).astype(DTYPES[name])
    if name in ("i32", "i64", "u32", "u64"):
        array[0, :2] = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
    tensor = numpy_helper.from_array(array, "w")
    if not raw:
        tensor = helper.make_tensor("w", tensor.data_type, array.shape, array.ravel())
    assert tensor.HasField("raw_data") == raw
    assert_agrees(Engine(holding(tensor)).run([]), [array], tolerance=0)


@pytest.mark.parametrize("raw", [True, False])
def test_weights_are_used_in_place(raw):
    tensor = helper.make_tensor("w", TensorProto.FLOAT, W.shape, W.tobytes() if raw else W, raw)
    proto = holding(tensor)
    # The engine copies a weight that is not aligned.
    while (content := proto.SerializeToString()).index(W.tobytes()) % W.itemsize:
        proto.producer_name += "x"
    memory = Tensor(np.frombuffer(content, np.uint8))
    model = Model(memory)
    place = lib.fv_tensor_data(memory) + content.index(W.tobytes())
    ctypes.memset(place, 0, W.nbytes)
    assert not Engine(model).run([])[0].any()


@pytest.mark.parametrize("indices", [[1, 14], [[0, 1], [2, 4]]])
def test_sparse_weights(indices):
    values = numpy_helper.from_array(np.float32([2, -3]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [3, 5])
    expected = np.zeros((3, 5), np.float32)
    expected[0, 1], expected[2, 4] = 2, -3
    assert_agrees(Engine(holding(sparse=[sparse])).run([]), [expected], tolerance=0)

    constant = holding()
    constant.graph.node.append(helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    assert_agrees(Engine(constant).run([]), [expected], tolerance=0)

    sparse.dims[:] = [2, 5]
    assert_refused(holding(sparse=[sparse]), FORMAT, "weight 'w'", "outside 2x5")
    sparse.dims[:] = [1 << 20, 1 << 19]
    assert_refused(holding(sparse=[sparse]), LIMIT, "the sparse weights fill at least")


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("value_int = -3", np.int64(-3)),
        ("value_ints = [4, -1]", np.int64([4, -1])),
        ("value_float = 0.5", np.float32(0.5)),
        ("value_floats = [0.5]", np.float32([0.5])),
        ("value = int32[1, 2] {5, 6}", np.int32([[5, 6]])),
    ],
)
def test_constant_in_each_form(attribute, expected):
    model = holding()
    model.graph.node.append(onnx.parser.parse_node(f"w = Constant <{attribute}> ()"))
    assert_agrees(Engine(model).run([]), [np.asarray(expected)], tolerance=0)


def test_weights_of_the_wrong_size():
    tensor = numpy_helper.from_array(W, "w")
    tensor.dims[0] = 4
    assert_refused(holding(tensor), FORMAT, "weight 'w'", "takes 80 bytes, but the file has 60")
    listed = TensorProto(name="w", data_type=TensorProto.INT64, dims=[1 << 39], int64_data=[1, 2])
    assert_refused(holding(listed), FORMAT, "values, but the file has 2")


def test_ports_and_weights_that_are_listed_as_inputs():
    text = "(float[batch, ?, 5] x, float[3, 5] w) => (float[batch, 3, 5] y) { y = Add (x, w) }"
    proto = make_model(text, w=W)
    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = -1
    model = Model(proto)
    assert [vars(port) for port in model.inputs()] == [
        {"name": "x", "type": "f32", "dims": ["batch", None, 5]}
    ]
    assert model.outputs()[0].dims == ["batch", 3, 5]
    assert lib.fv_model_format(model) == b"ONNX opset 21"
    assert_agrees(Engine(model).run([X[None]]), [X[None] + W])


def test_empty_names_mean_absent():
    text = """(float[1, 1, 3, 5] x) => (float[] y) {
        c = Clip (x, "", top) p, "" = MaxPool <kernel_shape = [2, 2]> (c) y = Clip (p, "", "") }"""
    assert_runs_as_onnxruntime(make_model(text, top=np.float32(0.5)), [X[None, None]])


def test_a_long_chain_in_reverse_order():
    model = simple()
    names = ["x", *map(str, range(50_000)), "y"]
    links = [helper.make_node("Relu", [a], [b]) for a, b in itertools.pairwise(names)]
    model.graph.ClearField("node")
    model.graph.node.extend(reversed(links))
    read = Model(model)
    assert lib.fv_node_name(lib.fv_model_next_node(read, None)) == b"0"
    assert len(read.operators()) == len(links)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("a = Relu (y) y = Relu (a)", "cycle"),
        ("y = Add (x, nothing)", "node 'y' (Add): no input, weight or node gives the value 'noth"),
        ("z = Relu (x)", "the output 'y'"),
        ("y = Relu (x) y = Relu (w)", "'y' is defined twice"),
    ],
)
def test_broken_links(nodes, words):
    assert_refused(simple(nodes), FORMAT, words)


def test_all_that_is_unsupported_is_listed_once():
    model = simple(
        """a = Mystery (x) b = Mystery (a) c = Relu <slope = 2> (b) d = com.vendor.Plugin (c)
        e = Cast <to = 17> (d)
        y = Repeat <body = g () => (float[] z) { z = Hidden (e) }> (x)"""
    )
    listed = ["Mystery, the attribute 'slope' of Relu, com.vendor.Plugin", "8-bit floats"]
    assert_refused(model, UNSUPPORTED, *listed, "Hidden", "Repeat")


def test_an_unused_domain_is_ignored():
    model = simple()
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 99))
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    assert_agrees(Engine(model).run([X]), [X + W])


@pytest.mark.parametrize("outer", [True, False])
@pytest.mark.parametrize("inner", [True, False])
def test_bodies_capture_through_two_levels_and_out_of_order(outer, inner):
    text = """(float[3, 5] x, bool outer, bool inner) => (float[] y) {
        a = Relu (x)
        b = Add (x, x)
        y = If <
            then_branch = one () => (float[] t) {
                c = Add (a, w)
                t = If <then_branch = two () => (float[] u) { u = Add (c, b) },
                        else_branch = three () => (float[] v) { v = Mul (x, w) }> (inner) },
            else_branch = four () => (float[] e) { c = Mul (b, b) e = Add (c, w) }> (outer) }"""
    model = make_model(text, w=W)
    inputs = [X, np.array(outer), np.array(inner)]
    expected = run_onnxruntime(model, inputs)
    model.graph.node.reverse()
    assert_agrees(Engine(model).run(inputs), expected)


def test_functions_with_attributes_defaults_and_absent_inputs():
    functions = f"""
        {FUNCTION} Leak <slope: float = 0.3> (a, top) => (b) {{
            t = LeakyRelu <alpha: float = @slope> (a) b = Clip (t, "", top) }}
        {FUNCTION} Twice <slope> (a) => (b, c) {{
            b = local.Leak <slope: float = @slope> (a) c = local.Leak (b) }}"""
    nodes = """top = Constant <value_float = 0.5> ()
        p, q = local.Twice <slope = 0.7> (x) r = local.Leak (q, top) y = Add (p, r)"""
    model = simple(nodes, functions)
    assert_runs_as_onnxruntime(model, [X])


def test_overloads_and_a_body_inside_a_function():
    functions = f"""
        {FUNCTION} F (a) => (b) {{ b = Relu (a) }}
        {FUNCTION} F (a) => (b) {{
            yes = Constant <value = bool {{1}}> ()
            b = If <then_branch = one () => (float[] t) {{ t = Mul (a, a) }},
                    else_branch = two () => (float[] e) {{ e = Relu (a) }}> (yes) }}"""
    model = simple("p = local.F (x) q = local.F (x) y = Add (p, q)", functions)
    model.functions[1].overload = model.graph.node[1].overload = "square"
    assert_agrees(Engine(model).run([X]), [np.maximum(X, 0) + X * X])


def test_functions_that_never_end_or_explode():
    recursive = f"{FUNCTION} F (a) => (b) {{ b = local.F (a) }}"
    assert_refused(simple("y = local.F (x)", recursive), LIMIT, "nested more than 32 deep")
    doubling = "".join(
        f"{FUNCTION} F{i} (a) => (c) {{ b = local.F{i + 1} (a) c = local.F{i + 1} (b) }}"
        for i in range(30)
    )
    assert_refused(simple("y = local.F0 (x)", doubling), LIMIT, "nodes, over the limit of 200,000")


def test_bodies_nested_too_deep():
    model = simple()
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type="GRAPH").g
    assert_refused(model, LIMIT, "nested")


def test_the_recipe_comes_from_the_metadata():
    model = simple()
    helper.set_model_props(model, {"a": "b", "fovea.recipe": '{"version": 1, "labels": ["cat"]}'})
    read = Model(model)
    assert lib.fv_recipe_label(lib.fv_model_recipe(read), 0) == b"cat"
    helper.set_model_props(model, {"fovea.recipe": "{"})
    assert_refused(model, FORMAT, "fovea.recipe")


def save_external(path, location, **entries):
    """Saves the model alone; the test puts the weights where it wants them."""
    model = simple()
    weight = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(weight, location, **entries)
    weight.ClearField("raw_data")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data_is_found_beside_the_model(tmp_path, monkeypatch):
    path = save_external(tmp_path / "model.onnx", "parts/w..bin", offset=3, length=W.nbytes)
    assert_refused(path, NOT_FOUND, "weight 'w'", "w..bin")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/w..bin").write_bytes(b"odd" + W.tobytes()[:-1])
    assert_refused(path, FORMAT, "too short: it has 62 bytes, and at least 63")
    (tmp_path / "parts/w..bin").write_bytes(b"odd" + W.tobytes())
    assert_agrees(Engine(path).run([X]), [X + W])
    monkeypatch.chdir(tmp_path)
    assert_agrees(Engine("model.onnx").run([X]), [X + W])
    assert_refused(path.read_bytes(), UNSUPPORTED, "must be read from its path")


def test_external_data_is_never_outside_the_folder(tmp_path):
    outside = tmp_path / "model-2" / "w.bin"
    outside.parent.mkdir()
    outside.write_bytes(W.tobytes())
    path = tmp_path / "model" / "model.onnx"
    for location in ("../model-2/w.bin", "a/../../model-2/w.bin", str(outside)):
        assert_refused(save_external(path, location), FORMAT, "must be in the model's folder")
    (path.parent / "file").symlink_to(outside)
    (path.parent / "folder").symlink_to(outside.parent)
    for location in ("file", "folder/w.bin"):
        assert_refused(save_external(path, location), FORMAT, "leads outside the model's folder")


def test_external_data_in_a_hugging_face_cache(tmp_path):
    save_external(tmp_path / "blobs/a1", "model.onnx_data")
    (tmp_path / "blobs/b2").write_bytes(W.tobytes())
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/a1")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/b2")
    assert_agrees(Engine(snapshot / "model.onnx").run([X]), [X + W])


def small_network():
    text = """(float[N, 2, 4, 5] x, bool c) => (float[] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, w) b = local.F <top = 6.0> (a) s = Softmax (b)
        y = If <then_branch = one () => (float[] t) { t = Add (s, a) },
                else_branch = two () => (float[] e) { e = Reshape (s, shape) }> (c) }
        <domain: "local", opset_import: ["" : 9]>
        F <top> (p) => (q) { q = Clip <max: float = @top> (p) }"""
    model = make_model(text, 9, w=seeded(1, 2, 3, 3), shape=np.int64([-1]))
    return model.SerializeToString()


def test_a_truncated_file_is_called_that():
    content = simple().SerializeToString()
    end_of_opset = content.rindex(helper.make_opsetid("local", 1).SerializeToString()) - 2
    for size in range(3, end_of_opset):
        assert_refused(content[:size], FORMAT, "truncated")


def test_any_changed_byte_gives_a_model_or_a_message():
    content = small_network()
    Model(content)
    messages = []
    for place in range(len(content)):
        for change in (1, 4, 0x80, 0xFF):
            damaged = bytearray(content)
            damaged[place] ^= change
            try:
                Model(bytes(damaged))
            except FoveaError as error:
                messages.append(error.message)
    assert len(messages) > len(content)
    assert all(message.startswith("model in memory: ") for message in messages)
