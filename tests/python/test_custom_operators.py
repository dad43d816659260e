"""Custom operators in ONNX files, with Python functions as their callbacks."""

import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from capi import (
    ARGUMENT,
    DEVICES,
    DTYPES,
    LIMIT,
    OK,
    SHAPE,
    UNSUPPORTED,
    Engine,
    FoveaError,
    Model,
    Request,
    check,
    has_operator,
    int64s,
    lib,
    to_numpy,
)
from oracle import assert_agrees, make_model, run_onnxruntime, seeded

INT, FLOAT, STRING, INTS, FLOATS, STRINGS, TENSOR, GRAPH = range(8)
Callback = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
KEPT = []  # operators stay registered, so their callbacks must stay alive
NUMBERS = itertools.count()


class Spec(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("required", ctypes.c_bool))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("min_inputs", c_size_t),
        ("max_inputs", c_size_t),
        ("min_outputs", c_size_t),
        ("max_outputs", c_size_t),
        ("attributes", POINTER(Spec)),
        ("attribute_count", c_size_t),
        ("shape_inputs", ctypes.c_uint32),
        ("user", c_void_p),
    )


class Array(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("rank", c_size_t),
        ("dims", POINTER(c_int64)),
        ("count", c_size_t),
        ("data", c_void_p),
    )

    def numpy(self):
        dtype = np.dtype(DTYPES[lib.fv_type_name(self.type).decode()])
        memory = (ctypes.c_char * (self.count * dtype.itemsize)).from_address(self.data)
        return np.frombuffer(memory, dtype).reshape(self.dims[: self.rank])


def input_of(operation, index=0):
    return Array.from_address(lib.fv_operation_input(operation, index))


def output_of(operation, index=0):
    return Array.from_address(lib.fv_operation_output(operation, index)).numpy()


def like_input(_, operation):
    x = input_of(operation)
    return lib.fv_operation_set_output(operation, 0, x.type, x.dims, x.rank)


def negate(_, operation):
    output_of(operation)[...] = -input_of(operation).numpy()
    return OK


def register(shape_rule=like_input, function=negate, name=None, attributes=(), **fields):
    name = name or f"local.Custom{next(NUMBERS)}"
    options = Options()
    lib.fv_operator_options_init(byref(options), ctypes.sizeof(options))
    options.attributes = (Spec * len(attributes))(*attributes)
    options.attribute_count = len(attributes)
    for field, value in fields.items():
        setattr(options, field, value)
    callbacks = Callback(shape_rule), Callback(function)
    KEPT.append(callbacks)
    check(lib.fv_operator_register(name, *callbacks, byref(options)))
    return name


def one_node(node):
    return make_model(f"(float[N] x) => (float[] y) {{ y = {node} }}")


@pytest.mark.parametrize("device", DEVICES)
def test_it_gets_dense_operands_between_convolutions(device):
    text = """(float[N, 8, 6, 5] x) => (float[] y) {{
        a = Conv (x, w)  b = {0} (a)  v = {0} (w)  y = Conv (b, v) }}"""
    weights = seeded(8, 8, 1, 1)
    request = Request(Engine(make_model(text.format(register()), w=weights), device))
    for x in seeded(1, 8, 6, 5), seeded(3, 8, 6, 5):
        expected = run_onnxruntime(make_model(text.format("Neg"), w=weights), [x])
        assert_agrees(request.run([x]), expected)


def test_16_bit_operands_keep_their_type():
    def shape_rule(user, operation):
        is_f16 = input_of(operation).type == lib.fv_type_from_name("f16")
        return like_input(user, operation) if is_f16 else SHAPE

    text = f"(float16[9] x) => (float16[] y) {{ a = Abs (x)  y = {register(shape_rule)} (a) }}"
    x = seeded(9, dtype=np.float16)
    assert_agrees(Engine(make_model(text)).run([x]), [-abs(x)])


def test_the_shape_rule_describes_the_outputs():
    model = Model(one_node(f"{register()} (x)"))
    assert model.outputs()[0].dims == ["N"]


def test_attributes_and_user_data_arrive():
    seen = {}

    def read_list(function, operation, name, item):
        count = c_size_t()
        return ctypes.cast(function(operation, name, byref(count)), POINTER(item))[: count.value]

    def function(user, operation):
        seen.update(
            user=user,
            i=lib.fv_operation_int(operation, "i", 0),
            f=lib.fv_operation_float(operation, "f", 0),
            s=lib.fv_operation_string(operation, "s", None),
            ii=read_list(lib.fv_operation_ints, operation, "ii", c_int64),
            ff=read_list(lib.fv_operation_floats, operation, "ff", c_float),
            ss=read_list(lib.fv_operation_strings, operation, "ss", c_char_p),
            t=to_numpy(lib.fv_operation_tensor(operation, "t")).tolist(),
            unset=lib.fv_operation_int(operation, "unset", 9),
            other_kind=read_list(lib.fv_operation_ints, operation, "ff", c_int64),
        )
        return negate(user, operation)

    kinds = {"i": INT, "f": FLOAT, "s": STRING, "ii": INTS, "ff": FLOATS, "ss": STRINGS}
    specs = [(name.encode(), kind) for name, kind in (kinds | {"t": TENSOR, "unset": INT}).items()]
    name = register(function=function, attributes=specs, user=1234)
    attributes = (
        'i = 3, f = 0.5, s = "a", ii = [1, 2], ff = [1.5], ss = ["b", "c"], t = int32[2] {7, 8}'
    )
    Engine(one_node(f"{name} <{attributes}> (x)")).run([seeded(2)])
    assert seen == {
        "user": 1234, "i": 3, "f": 0.5, "s": b"a", "ii": [1, 2], "ff": [1.5], "ss": [b"b", b"c"],
        "t": [7, 8], "unset": 9, "other_kind": [],
    }  # fmt: skip


def test_a_size_from_an_input_with_scratch_and_optional_operands():
    def shape_rule(_, operation):
        x, count = input_of(operation), input_of(operation, 2).numpy()
        if x.data or lib.fv_operation_input(operation, 1) or lib.fv_operation_output(operation, 0):
            return ARGUMENT
        return (
            lib.fv_operation_set_scratch_size(operation, 4 * x.count)
            or lib.fv_operation_set_output(operation, 0, x.type, int64s(count), 1)
            or lib.fv_operation_set_output(operation, 1, x.type, None, 0)
        )

    def smallest(_, operation):
        x, y = input_of(operation).numpy(), output_of(operation)
        scratch = ctypes.cast(lib.fv_operation_scratch(operation), POINTER(c_float))
        ordered = np.ctypeslib.as_array(scratch, x.shape)
        ordered[...] = np.sort(x)
        y[...] = ordered[: y.size]
        counts = lib.fv_operation_input_count(operation), lib.fv_operation_output_count(operation)
        return OK if counts == (3, 1) else ARGUMENT

    name = register(shape_rule, smallest, max_inputs=3, max_outputs=2, shape_inputs=1 << 2)
    model = make_model(f"(float[N] x, int64[1] k) => (float[] y) {{ y = {name} (x, , k) }}")
    request, x = Request(Engine(model)), seeded(500)
    for count in 3, 0, 70:
        assert_agrees(request.run([x, np.array([count])]), [np.sort(x)[:count]])


def set_output(index, type_name, *dims):
    arguments = index, lib.fv_type_from_name(type_name), int64s(dims), len(dims)
    return lambda _, operation: lib.fv_operation_set_output(operation, *arguments)


@pytest.mark.parametrize(
    ("role", "callback", "status", "words"),
    [
        ("function", lambda _, op: lib.fv_operation_fail(op, LIMIT, "100%s"), LIMIT, "): 100%s"),
        ("function", lambda *_: SHAPE, SHAPE, "function failed without a message"),
        ("function", like_input, ARGUMENT, "only a shape rule"),
        ("shape_rule", lambda *_: OK, SHAPE, "did not set output 0"),
        ("shape_rule", set_output(0, "f32", -2), SHAPE, "output 0"),
        ("shape_rule", set_output(0, "none", 2), ARGUMENT, "not an element type"),
        ("shape_rule", set_output(1, "f32", 2), ARGUMENT, "output 1"),
        ("shape_rule", lambda _, op: lib.fv_operation_set_scratch_size(op, 2**63), LIMIT, "TiB"),
    ],
)
def test_a_failure_reaches_the_caller_with_the_node(role, callback, status, words):
    name = register(**{role: callback})
    with pytest.raises(FoveaError, match=f"node 'y' \\({name}\\)") as caught:
        Engine(one_node(f"{name} (x)")).run([seeded(2)])
    assert caught.value.status == status
    assert words in caught.value.message


@pytest.mark.parametrize(
    ("use", "words"),
    [
        ("(x)", "'size' is missing"),
        ("<size = 1.5> (x)", "size"),
        ("<size = 1, other = 1> (x)", "'other'"),
        ("<size = 1> (x, x)", "at most 1"),
    ],
)
def test_nodes_are_checked_against_the_declaration(use, words):
    name = register(attributes=[(b"size", INT, True)])
    with pytest.raises(FoveaError, match=words):
        Model(one_node(f"{name} {use}"))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"name": "Relu"}, ARGUMENT, "DOMAIN.TYPE"),
        ({"name": "local."}, ARGUMENT, "DOMAIN.TYPE"),
        ({"name": "fovea.FusedConv"}, ARGUMENT, "reserved"),
        ({"name": "ai.onnx.Relu"}, ARGUMENT, "reserved"),
        ({"function": 0}, ARGUMENT, "a function"),
        ({"min_inputs": 2}, ARGUMENT, "2 to 1"),
        ({"max_outputs": 33}, ARGUMENT, "32 outputs"),
        ({"attributes": [(None, INT)]}, ARGUMENT, "no name"),
        ({"attributes": [(b"a", INT), (b"a", INT)]}, ARGUMENT, "twice"),
        ({"attributes": [(b"body", GRAPH)]}, UNSUPPORTED, "'body'"),
    ],
)
def test_a_bad_registration_is_refused(options, status, words):
    with pytest.raises(FoveaError, match=words) as caught:
        register(**options)
    assert caught.value.status == status


def test_of_racing_threads_one_gets_each_name():
    names = [f"org.example.Raced{i}" for i in range(100)]

    def claim(name):
        try:
            return register(name=name)
        except FoveaError as error:
            return "" if "registered already" in error.message else error.message

    with ThreadPoolExecutor(4) as pool:
        claimed = pool.map(claim, [name for name in names for _ in range(4)])
    assert list(filter(None, claimed)) == names
    assert all(map(has_operator, names))
