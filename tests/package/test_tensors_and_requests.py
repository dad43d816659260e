"""Programs written for OpenVINO. Each runs on OpenVINO itself, and on Fovea.

Those at the end are the deliberate differences, which docs/python-openvino.md lists.
"""

import contextlib
import copy
import datetime
import gc
import threading

import numpy as np
import onnx
import openvino
import pytest
from numpy.testing import assert_array_equal

from .runtimes import FOVEA, OPENVINO

DTYPES = {
    "f16": np.float16,
    "bf16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "boolean": np.bool_,
}
X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)


@pytest.fixture(params=[FOVEA, OPENVINO], ids=["fovea", "openvino"])
def ov(request):
    return request.param


def difference(ov, shape=(2, 3)):
    """c = a - b"""
    a, b = (ov.ops.parameter(list(shape), np.float32, name=name) for name in "ab")
    c = ov.ops.subtract(a, b, name="minus")
    c.output(0).set_names({"c"})
    return ov.Model([c], [a, b], "difference")


def absolute(ov, shape=(2, 3), dtype=np.float32):
    x = ov.ops.parameter(list(shape), dtype, name="x")
    return ov.Model(ov.ops.abs(x), [x])


def request_for(ov, model, config=None):
    return ov.compile(model, config).create_infer_request()


def onnx_bytes():
    """y = relu(x), through a value named "twice", for any batch."""
    text = """<ir_version: 8, opset_import: ["" : 13]>
        small (float[batch, 3] x) => (float[batch, 3] y) <float half = {0.5}>
        { twice = Add(x, x)  positive = Relu(twice)  y = Mul(positive, half) }"""
    return onnx.parser.parse_model(text).SerializeToString()


# Types, shapes and layouts


@pytest.mark.parametrize("name", DTYPES)
def test_types(ov, name):
    type, dtype = getattr(ov.Type, name), np.dtype(DTYPES[name])
    assert (type.get_type_name(), type.bitwidth, type.size) == (
        name,
        dtype.itemsize * 8,
        dtype.itemsize,
    )
    assert (type.is_real(), type.is_signed()) == (dtype.kind == "f", dtype.kind != "u")
    assert type.to_dtype() == dtype
    assert ov.get_dtype(type) == (np.uint16 if name == "bf16" else dtype)
    assert (ov.Type(dtype) == type) == (name != "bf16")


@pytest.mark.parametrize(
    ("name", "values", "packed"),
    [
        ("u1", [1, 0, 0, 1, 1, 1, 0, 1, 1], [0b10011101, 0b10000000]),
        ("u4", [1, 15, 7], [0xF1, 0x07]),
        ("i4", [-1, 2, -8, 7, -3], [0x2F, 0x78, 0x0D]),
    ],
)
def test_packed_types(ov, name, values, packed):
    type = getattr(ov.Type, name)
    tensor = ov.Tensor(type, [1, len(values)])
    assert (tensor.size, tensor.byte_size) == (len(values), len(packed))
    assert ov.pack_data(np.array(values), type).tolist() == packed
    tensor.data[:] = ov.pack_data(np.array(values), type)
    assert ov.unpack_data(tensor.data, type, tensor.shape).tolist() == [values]
    with pytest.raises(RuntimeError):
        ov.pack_data(np.array([-20]), type)
    with pytest.raises(RuntimeError):
        tensor.get_strides()
    with pytest.raises(RuntimeError):
        ov.Tensor(tensor, [0, 0], [1, 2])
    with pytest.raises(TypeError):
        ov.get_dtype(type)


def test_shapes(ov):
    shape = ov.Shape([1, 3, 5])
    assert shape == [1, 3, 5] == list(shape)
    assert shape == (1, 3, 5)
    assert shape != ov.Shape("[1,3]") == shape[:2]
    assert (str(shape), shape[-1], np.zeros(shape).shape) == ("[1,3,5]", 5, (1, 3, 5))
    shape[0] = 4
    assert shape.to_string() == "[4,3,5]"
    with pytest.raises(TypeError):
        ov.Shape([-1])


def test_partial_shapes(ov):
    shape = ov.PartialShape([2, -1, (1, 8), "4..", ov.Dimension(3)])
    assert str(shape) == "[2,?,1..8,4..,3]"
    assert shape == ov.PartialShape(str(shape))
    assert (shape.is_dynamic, shape.rank.get_length(), shape[0].get_length()) == (True, 5, 2)
    assert (shape[2].min_length, shape[2].max_length, shape[3].max_length) == (1, 8, -1)
    assert shape.get_min_shape() == [2, 0, 1, 4, 3]
    assert shape.compatible(ov.PartialShape([2, 9, 8, 4, 3]))
    assert not shape.compatible(ov.PartialShape([2, 9, 9, 4, 3]))
    assert ov.PartialShape.dynamic().relaxes(shape)
    assert shape.refines(ov.PartialShape.dynamic(5))
    assert ov.PartialShape([2, 3]).to_shape() == ov.Shape([2, 3]) == ov.PartialShape([2, 3])
    for call in (shape.to_shape, shape[1].get_length, lambda: ov.Dimension("x")):
        with pytest.raises(RuntimeError):
            call()
    with pytest.raises(TypeError):
        ov.PartialShape([1.5])


def test_layouts(ov):
    layout = ov.Layout("N...c")
    assert (layout.has_name("N"), layout.has_name("batch"), layout.has_name("H")) == (1, 1, 0)
    assert (layout.get_index_by_name("N"), layout.get_index_by_name("C")) == (0, -1)
    assert str(ov.Layout("[batch,?,time]")) == "[N,?,TIME]"
    assert ov.Layout("nchw") == ov.Layout("[N,C,H,W]") != layout
    assert ov.Layout().empty
    for call in (lambda: layout.get_index_by_name("H"), lambda: ov.Layout("NN")):
        with pytest.raises(RuntimeError):
            call()


# Tensors


@pytest.mark.parametrize("name", DTYPES)
def test_a_tensor_from_a_type_and_a_shape(ov, name):
    type, dtype = getattr(ov.Type, name), DTYPES[name]
    types = [type] if name == "bf16" else [type, dtype, np.dtype(dtype), np.dtype(dtype).name]
    for given in types:
        for shape in (ov.Shape([2, 3]), [2, 3], (2, 3), np.array([2, 3])):
            for tensor in (ov.Tensor(given, shape), ov.Tensor(type=given, shape=shape)):
                assert (tensor.element_type, tensor.shape, tensor.size) == (type, [2, 3], 6)
                assert (tensor.data.dtype, tensor.byte_size) == (dtype, 6 * type.size)
    tensor.data[:] = 1
    assert_array_equal(tensor.data, np.ones((2, 3), dtype), strict=True)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("array", [X, np.array(7), np.zeros((0, 2))], ids=["2d", "0d", "empty"])
def test_a_tensor_from_an_array(ov, array, shared):
    tensor = ov.Tensor(array=array, shared_memory=shared)
    assert_array_equal(tensor.data, array, strict=True)
    assert np.shares_memory(tensor.data, array) == (shared and array.size > 0)


def test_a_view_is_copied_in_order_and_cannot_be_shared(ov):
    tensor = ov.Tensor(X.T)
    assert_array_equal(tensor.data, X.T)
    assert tuple(tensor.strides) == (8, 4)
    with pytest.raises(RuntimeError):
        ov.Tensor(X.T, shared_memory=True)


def test_a_tensor_reinterprets_an_array(ov):
    array = np.arange(8, dtype=np.uint8)
    words = ov.Tensor(array, [2, 2], ov.Type.u16)
    assert_array_equal(words.data, array.view(np.uint16).reshape(2, 2), strict=True)
    assert np.shares_memory(words.data, array)
    assert ov.Tensor(array, ov.Shape([2, 4])).element_type == ov.Type.u8
    assert_array_equal(ov.Tensor(array, [16], ov.Type.u4).data, array)
    assert ov.Tensor(array[2:3], [4]).data.tolist() == [2, 3, 4, 5]


def test_a_region_shares_memory(ov):
    whole = ov.Tensor(X)
    region = ov.Tensor(whole, [0, 1], [2, 3])
    assert (region.shape, tuple(region.strides), region.is_continuous()) == ([2, 2], (12, 4), False)
    region.data[:] = 0
    assert whole.data.tolist() == [[1, 0, 0], [-4, 0, 0]]
    for begin, end in (([0, 0], [2, 4]), ([0], [1])):
        with pytest.raises(RuntimeError):
            ov.Tensor(whole, begin, end)


def test_only_a_tensors_own_memory_grows(ov):
    own, shared = ov.Tensor(X), ov.Tensor(X.copy(), shared_memory=True)
    own.shape = [4, 50]
    assert own.data.shape == (4, 50)
    shared.shape = [1, 2]
    assert shared.data.tolist() == [[1, -2]]
    shared.set_shape(ov.Shape([2, 3]))
    assert_array_equal(shared.data, X)
    with pytest.raises(RuntimeError):
        shared.shape = [7]


def test_tensors_are_copied(ov):
    source, target = ov.Tensor(X), ov.Tensor(ov.Type.f32, [1])
    source.copy_to(target)
    assert_array_equal(target.data, X)
    target.copy_from(X.T * 2)
    assert_array_equal(target.data, X.T * 2)
    assert np.shares_memory(copy.copy(source).data, source.data)
    assert not np.shares_memory(copy.deepcopy(source).data, source.data)
    with pytest.raises(RuntimeError):
        source.copy_to(ov.Tensor(ov.Type.i32, [2, 3]))


def test_a_tensor_for_a_port(ov):
    tensor = ov.Tensor(ov.compile(absolute(ov, dtype=np.int32)).input())
    assert (tensor.element_type, tensor.shape) == (ov.Type.i32, [2, 3])


# Models


def test_nodes_and_ports_describe_themselves(ov):
    model = difference(ov)
    node = model.get_result().input(0).get_source_output().get_node()
    assert (node.get_type_name(), node.get_friendly_name()) == ("Subtract", "minus")
    assert (node.get_output_element_type(0), node.get_output_shape(0)) == (ov.Type.f32, [2, 3])
    assert [op.get_type_name() for op in model.get_ordered_ops()][-2:] == ["Subtract", "Result"]
    assert model.get_friendly_name() == "difference"
    for described in (model, ov.compile(model)):
        assert [port.any_name for port in described.inputs] == ["a", "b"]
        port = described.output()
        assert (port.get_names(), port.shape, port.element_type) == ({"c"}, [2, 3], ov.Type.f32)
        assert described.input("b") == described.input(1) != described.input(0)
        assert described.input(0).get_node().friendly_name == "a"
        with pytest.raises(RuntimeError):
            described.input()
        with pytest.raises(RuntimeError):
            described.output("d")
    with pytest.raises(IndexError):
        model.input(2)


def test_a_graph_that_does_not_fit_together_is_refused(ov):
    a, b = ov.ops.parameter([2, 3]), ov.ops.parameter([2, 3])
    for other in (ov.ops.parameter([4]), ov.ops.parameter([3], np.int32)):
        with pytest.raises(RuntimeError):
            ov.ops.add(a, other)
    with pytest.raises(RuntimeError):
        ov.ops.add(a, ov.ops.parameter([3]), auto_broadcast="NONE")
    with pytest.raises(RuntimeError):
        ov.ops.split(a, 1, 2)
    with pytest.raises(RuntimeError):
        ov.Model(a + b, [a])


def test_evaluate_fills_the_given_tensors(ov):
    model, out = difference(ov), ov.Tensor("float32", [2, 3])
    assert model.evaluate([out], [ov.Tensor(X), ov.Tensor(3 * X)])
    assert_array_equal(out.data, -2 * X)
    for inputs in ([ov.Tensor(X), ov.Tensor(X.T)], [ov.Tensor(X)]):
        with pytest.raises(RuntimeError):
            model.evaluate([out], inputs)


def test_a_built_model_is_reshaped(ov):
    model = difference(ov)
    before, clone = ov.compile(model), model.clone()
    model.reshape({"a": [4, 3], 1: ov.PartialShape([4, 3])})
    assert model.output().shape == [4, 3]
    assert before.output().shape == clone.output().shape == [2, 3]
    with pytest.raises(RuntimeError):
        model.reshape({model.input(0): [5, 3]})
    assert model.input(0).shape == model.output().shape == [4, 3]
    model.reshape({0: "?,3", 1: [1, 3]})
    assert (str(model.output().partial_shape), model.is_dynamic()) == ("[?,3]", True)
    assert_array_equal(ov.compile(model)([X, X[:1]])[0], X - X[:1])


def test_the_batch_follows_the_layout(ov):
    model = absolute(ov)
    with pytest.raises(RuntimeError):
        ov.get_batch(model)
    model.get_parameters()[0].set_layout(ov.Layout("CN"))
    ov.set_batch(model, 7)
    assert (ov.get_batch(model), model.output().shape) == (7, [2, 7])


def test_a_model_is_read_reshaped_and_tapped(ov, tmp_path):
    (tmp_path / "small.onnx").write_bytes(onnx_bytes())
    for source in (tmp_path / "small.onnx", str(tmp_path / "small.onnx"), onnx_bytes()):
        model = ov.Core().read_model(model=source)
        assert str(model.input("x").partial_shape) == "[?,3]"
        clone = model.clone()
        model.reshape([2, 3])
        model.add_outputs("twice")
        assert [(port.any_name, port.shape) for port in model.outputs] == [
            ("y", [2, 3]),
            ("twice", [2, 3]),
        ]
        assert (len(clone.outputs), clone.is_dynamic()) == (1, True)
        model.input().get_tensor().set_names({"picture"})
        results = ov.compile(model)({"picture": X})
        assert_array_equal(results.to_tuple(), [np.maximum(X, 0), 2 * X])
    compiled = ov.Core().compile_model(model=tmp_path / "small.onnx", device_name="CPU")
    assert_array_equal(compiled(X[:1])["y"], [[1, 0, 3]])


def test_ir_is_read_from_paths_and_bytes(ov, tmp_path):
    x = OPENVINO.ops.parameter([2, 3], name="x")
    xml, weights = tmp_path / "net.xml", tmp_path / "other.bin"
    openvino.serialize(OPENVINO.Model(OPENVINO.ops.add(x, X), [x]), xml, weights)
    content = np.fromfile(weights, np.uint8)
    for pair in (
        (xml, weights),
        (xml.read_bytes(), content.tobytes()),
        (xml.read_bytes(), ov.Tensor(content)),
    ):
        model = ov.Core().read_model(model=pair[0], weights=pair[1])
        assert_array_equal(ov.compile(model)(X)[0], 2 * X)


def test_what_cannot_be_read_or_compiled(ov, tmp_path):
    core, model = ov.Core(), absolute(ov)
    assert "CPU" in core.available_devices
    for call in (
        lambda: core.read_model(tmp_path / "absent.onnx"),
        lambda: core.read_model(b"not a model"),
        lambda: core.compile_model(model, "ABACUS"),
        lambda: core.compile_model(model, "CPU", {"COLOUR": "red"}),
        lambda: core.compile_model(model, "CPU", {"PERF_COUNT": "perhaps"}),
        lambda: core.get_property("CPU", "COLOUR"),
        lambda: core.compile_model(model, "CPU").set_property({"PERF_COUNT": True}),
    ):
        with pytest.raises(RuntimeError):
            call()
    with pytest.raises(TypeError):
        core.read_model(3)


def test_properties(ov):
    core, names = ov.Core(), ov.properties
    core.set_property("CPU", {names.inference_num_threads: 1})
    assert core.get_property("CPU", "INFERENCE_NUM_THREADS") == 1
    config = dict([names.hint.performance_mode(names.hint.PerformanceMode.THROUGHPUT)])
    compiled = core.compile_model(difference(ov), "CPU", config)
    assert compiled.get_property(names.inference_num_threads) == 1
    assert compiled.get_property(names.optimal_number_of_infer_requests) == 1
    assert compiled.get_property("PERFORMANCE_HINT") == "THROUGHPUT"
    assert compiled.get_property("NETWORK_NAME") == "difference"


# Requests


@pytest.mark.parametrize("share", [False, True])
def test_the_ways_to_give_inputs(ov, share):
    compiled = ov.compile(difference(ov))
    request, ones = compiled.create_infer_request(), np.ones((2, 3), np.float32)
    for scale, form in enumerate(
        (
            lambda a: [a, ones],
            lambda a: (ov.Tensor(a), ones),
            lambda a: {"a": a, 1: ones},
            lambda a: {compiled.input(0): a, "b": ov.Tensor(ones)},
            lambda a: {0: ov.Tensor(ones), "b": ones, "a": ov.Tensor(a)},
            lambda a: {"a": ones * 9, 0: a},
            lambda a: [a.astype(np.int64), ones.astype(np.float64)],
            lambda a: [np.asfortranarray(a), ones],
            lambda a: [a],
        )
    ):
        assert_array_equal(
            request.infer(form(scale * X), share_inputs=share)[0], scale * X - 1, strict=True
        )
    assert_array_equal(request.infer()[0], scale * X - 1)


def test_wrong_inputs_are_refused(ov):
    request = request_for(ov, difference(ov))
    for inputs in ({"d": X}, {2: X}, [X, X, X], X, [X.T], [ov.Tensor(X.astype(np.int32))]):
        with pytest.raises(RuntimeError):
            request.infer(inputs)
    for inputs in ({1.0: X}, {0: None}, object()):
        with pytest.raises(TypeError):
            request.infer(inputs)
    assert_array_equal(request.infer([X, -X])[0], 2 * X)


def test_results_are_found_by_port_name_and_index(ov):
    compiled = ov.compile(difference(ov))
    for results in (compiled([X, -X]), compiled.infer_new_request({"a": X, "b": -X})):
        assert list(results) == compiled.outputs
        for key in (compiled.output(), "c", 0, -1):
            assert key in results
            assert_array_equal(results[key], 2 * X)
        assert (results.names(), results.get("d"), 1 in results) == (({"c"},), None, False)
        assert type(results.to_dict()) is dict
        for key in ("d", 1, compiled.input(0)):
            with pytest.raises(KeyError):
                results[key]
        with pytest.raises(TypeError):
            results[0.0]


def test_memory_is_shared_only_when_asked(ov):
    request, array = request_for(ov, absolute(ov)), X.copy()
    for share in (False, True):
        output = request.infer(array, share_inputs=share, share_outputs=share)[0]
        assert np.shares_memory(request.get_input_tensor().data, array) == share
        assert np.shares_memory(request.get_output_tensor().data, output) == share
    assert not np.shares_memory(request.results[0], output)


@pytest.mark.parametrize("name", DTYPES)
def test_each_type_goes_through_a_model(ov, name):
    type = getattr(ov.Type, name)
    parameters = [ov.ops.parameter([2], type) for _ in range(2)]
    first, second = ov.Tensor(type, [2]), np.array([1, 0], DTYPES[name])
    first.data[:] = [0, 2]
    request = request_for(ov, ov.Model(ov.ops.concat(parameters, 0), parameters))
    expected = np.concatenate([first.data, second])
    assert_array_equal(request.infer([first, second])[0], expected, strict=True)
    assert request.get_output_tensor().element_type == type


def test_the_ways_to_bind_tensors(ov):
    request = request_for(ov, difference(ov))
    request.set_input_tensor(1, ov.Tensor(X))
    a, c = request.model_inputs[0], request.model_outputs[0]
    for bind in (
        lambda x, y: (request.set_tensor("a", x), request.set_tensor("c", y)),
        lambda x, y: (request.set_tensor(a, x), request.set_tensor(c, y)),
        lambda x, y: request.set_tensors({"a": x, c: y}),
        lambda x, y: (request.set_input_tensor(0, x), request.set_output_tensor(y)),
        lambda x, y: (request.set_input_tensors({0: x}), request.set_output_tensor(0, y)),
        lambda x, y: (request.set_tensors({0: x}), request.set_output_tensors({0: y})),
    ):
        given, taken = np.zeros_like(X), np.zeros_like(X)
        bind(ov.Tensor(given, shared_memory=True), ov.Tensor(taken, shared_memory=True))
        given[:] = 4 * X
        request.infer()
        assert_array_equal(taken, 3 * X)
        for tensor in (request.get_tensor("a"), request.get_tensor(a), request.input_tensors[0]):
            assert np.shares_memory(tensor.data, given)
        for tensor in (
            request.get_tensor(c),
            request.get_output_tensor(0),
            *request.output_tensors,
        ):
            assert np.shares_memory(tensor.data, taken)


def test_wrong_bindings_are_refused(ov):
    request, tensor = request_for(ov, difference(ov)), ov.Tensor(X)
    for call in (
        lambda: request.get_tensor("d"),
        lambda: request.get_input_tensor(),
        lambda: request.get_output_tensor(1),
        lambda: request.set_tensor("d", tensor),
        lambda: request.set_input_tensor(tensor),
        lambda: request.set_input_tensor(0, ov.Tensor(X.T)),
        lambda: request.set_output_tensor(ov.Tensor(X.T)),
        lambda: request.set_input_tensors(0, []),
    ):
        with pytest.raises(RuntimeError):
            call()
    for call in (lambda: request.get_tensor(0), lambda: request.set_tensor("a", X)):
        with pytest.raises(TypeError):
            call()


def test_a_batch_in_separate_buffers(ov):
    x = ov.ops.parameter([3, 2], np.float32)
    x.get_output_tensor(0).set_names({"x"})
    x.set_layout(ov.Layout("N..."))
    result = ov.ops.result(ov.ops.add(x, ov.ops.constant([1], np.float32)))
    result.get_output_tensor(0).set_names({"y"})
    request = request_for(ov, ov.Model([result], [x]))
    buffer = np.zeros(12, np.float32)
    items = [ov.Tensor(buffer[start : start + 1], [1, 2]) for start in (0, 4, 8)]
    output = request.get_tensor("y").data
    for step, bind in enumerate(
        (
            lambda: request.set_input_tensors(items),
            lambda: request.set_input_tensors(0, items),
            lambda: request.set_tensors("x", items),
        )
    ):
        bind()
        buffer[:] = np.arange(12) * step
        request.infer()
        assert_array_equal(output, buffer.reshape(3, 4)[:, :2] + 1)
    with pytest.raises(RuntimeError):
        request.get_tensor("x")
    with pytest.raises(RuntimeError):
        request.set_input_tensors(items[:2])


def test_open_shapes_change_from_run_to_run(ov):
    request = request_for(ov, absolute(ov, [(1, 5), -1]))
    output = request.get_output_tensor()
    for array in (X, X.T, X[:1, :1], np.tile(X, (2, 40))):
        assert_array_equal(request.infer(array)[0], abs(array))
        assert_array_equal(output.data, abs(array))
    request.get_input_tensor().shape = [1, 2]
    request.get_input_tensor().data[:] = -3
    assert request.infer()[0].tolist() == [[3, 3]]
    for share in (False, True):
        with pytest.raises(RuntimeError):
            request.infer(np.zeros((6, 1), np.float32), share_inputs=share)


def test_results_and_tensors_outlive_what_made_them(ov):
    request = request_for(ov, absolute(ov))
    first, tensor = request.infer(X)[0], request.get_output_tensor()
    request.infer(2 * X)
    del request
    gc.collect()
    assert_array_equal([first, tensor.data], [abs(X), abs(2 * X)])


def test_profiling(ov):
    core = ov.Core()
    core.set_property("CPU", {"PERF_COUNT": "YES"})
    request = core.compile_model(difference(ov, [500, 500]), "CPU").create_infer_request()
    request.infer()
    assert request.latency > 0
    (step,) = (step for step in request.profiling_info if step.node_name == "minus")
    assert step.status == ov.ProfilingInfo.Status.EXECUTED
    assert isinstance(step.real_time, datetime.timedelta)
    assert isinstance(step.cpu_time, datetime.timedelta)
    assert step.node_type
    assert step.exec_type


def test_a_run_in_the_background(ov):
    request, seen = request_for(ov, absolute(ov)), []
    assert not request.wait_for(0)
    request.set_callback(lambda word: seen.append((word, request.results[0].sum())), "first")
    for scale, userdata in ((1, None), (2, "second")):
        request.start_async(scale * X, userdata)
        request.wait()
    assert request.wait_for(0)
    assert seen == [("first", 21), ("second", 42)]
    request.set_callback(lambda _: 1 / 0, None)
    request.start_async()
    with pytest.raises(RuntimeError):
        request.wait()


def test_a_queue_runs_everything_once(ov):
    queue, sums = ov.AsyncInferQueue(ov.compile(absolute(ov)), 3), {}
    queue.set_callback(
        lambda done, scale: sums.update({scale: done.get_output_tensor().data.sum()})
    )
    for scale in range(20):
        idle = queue.get_idle_request_id()
        queue.start_async({0: scale * X}, scale)
        assert queue.userdata[idle] == scale
    queue.wait_all()
    assert sums == {scale: 21 * scale for scale in range(20)}
    assert len(queue) == len(list(queue)) == 3


def test_a_queue_is_not_ready_until_its_callback_returns(ov):
    queue, gate = ov.AsyncInferQueue(ov.compile(absolute(ov)), 1), threading.Event()
    queue.set_callback(lambda *_: gate.wait())
    assert queue.is_ready()
    queue.start_async()
    was_ready = queue.is_ready()
    gate.set()
    queue.wait_all()
    assert (was_ready, queue.is_ready()) == (False, True)


def test_a_queue_raises_what_its_callback_raised(ov):
    queue = ov.AsyncInferQueue(ov.compile(absolute(ov)), 1)
    queue.set_callback(lambda request, _: request + 1)
    with pytest.raises(TypeError):
        queue.start_async()
        queue.wait_all()


# Deliberate differences


def only_fovea_allows(ov, error):
    return contextlib.nullcontext() if ov.is_fovea else pytest.raises(error)


def test_an_unknown_name_is_a_key_error_too(ov):
    with pytest.raises(RuntimeError) as raised:
        request_for(ov, absolute(ov)).infer({"y": X})
    assert isinstance(raised.value, KeyError) == ov.is_fovea


def test_a_tensor_stays_within_its_owner(ov):
    """OpenVINO does not check, so it is not asked to."""
    array = np.zeros(8, np.uint8)
    assert ov.Tensor(array[4:5], [4]).size == 4
    if ov.is_fovea:
        for beyond in (
            array[5:6],
            array[:3].copy(),
            np.frombuffer(memoryview(bytes(8))[:3], np.uint8),
        ):
            with pytest.raises(RuntimeError, match="does not fit"):
                ov.Tensor(beyond, [4])
        with pytest.raises(RuntimeError):
            ov.Tensor(array[:2], [2]).shape = [3]


def test_tensors_from_scalars_short_names_and_read_only_arrays(ov):
    with only_fovea_allows(ov, TypeError):
        assert ov.Tensor(np.float32(3)).data == 3
    with only_fovea_allows(ov, TypeError):
        assert ov.Tensor("f32", [1]).element_type == ov.Type.f32
    with only_fovea_allows(ov, ValueError):
        tensor = ov.Tensor(np.frombuffer(b"ab", np.uint8), shared_memory=True)
        assert not tensor.data.flags.writeable


def test_a_region_with_gaps_keeps_its_shape(ov):
    region = ov.Tensor(ov.Tensor(X), [0, 1], [2, 3])
    with pytest.raises(RuntimeError) if ov.is_fovea else contextlib.nullcontext():
        region.shape = [1, 2]


def test_python_numbers_take_the_type_beside_them(ov):
    x = ov.ops.parameter([2, 3], np.float32)
    with only_fovea_allows(ov, RuntimeError):
        assert_array_equal(ov.compile(ov.Model(1 - x * 0.5, [x]))(X)[0], 1 - X * 0.5)
    with only_fovea_allows(ov, RuntimeError):
        assert_array_equal(ov.compile(absolute(ov))({0: X.astype(int).tolist()})[0], abs(X))


def test_a_models_own_ports_are_keys(ov):
    model = absolute(ov)
    with only_fovea_allows(ov, TypeError):
        assert_array_equal(ov.compile(model)({model.input(): X})[model.output()], abs(X))


def test_a_batch_needs_no_layout(ov):
    request = request_for(ov, absolute(ov))
    with only_fovea_allows(ov, RuntimeError):
        request.set_input_tensors([ov.Tensor(X[1:]), ov.Tensor(X[:1])])
        assert_array_equal(request.infer()[0], abs(X[::-1]))


def test_what_infer_was_given_is_never_written(ov):
    request, lent = request_for(ov, absolute(ov)), X.copy()
    request.infer(lent, share_inputs=True)
    request.infer(2 * X)
    assert_array_equal(lent, X if ov.is_fovea else 2 * X)


def test_evaluate_does_not_reshape_a_fixed_output(ov):
    with pytest.raises(RuntimeError) if ov.is_fovea else contextlib.nullcontext():
        absolute(ov).evaluate([ov.Tensor(ov.Type.f32, [1])], [ov.Tensor(X)])


def test_bounds_do_not_reach_the_outputs(ov):
    shape = absolute(ov, [(1, 5)]).output().partial_shape
    assert str(shape) == ("[?]" if ov.is_fovea else "[1..5]")


def test_an_input_may_have_any_rank(ov):
    x = ov.ops.parameter(ov.PartialShape.dynamic(), np.float32)
    model = ov.Model(ov.ops.relu(x), [x])
    assert model.output().element_type == ov.Type.f32
    with only_fovea_allows(ov, RuntimeError):
        assert_array_equal(ov.compile(model)(X)[0], np.maximum(X, 0))


def test_numbers_are_rounded_to_bf16_not_cut(ov):
    values = np.array([-1, 1 + 2**-7, 1 + 3 * 2**-9], np.float32)
    result = ov.compile(absolute(ov, [3], ov.Type.bf16))(values)[0]
    assert result.view(np.uint16).tolist() == [0x3F80, 0x3F81, 0x3F81 if ov.is_fovea else 0x3F80]
