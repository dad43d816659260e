"""A small ctypes binding of the public API, for tests.

`lib.fv_anything(...)` calls any public function: its signature is read from the headers on first
use. Pointers are plain addresses, so `ctypes.byref(x)`, `None` and the classes below all pass.
"""

import ctypes
import functools
import os
import re
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FOVEA_BUILD", ROOT / "build")).resolve()

(OK, ARGUMENT, MEMORY, IO, FORMAT, UNSUPPORTED, SHAPE, NOT_FOUND, LIMIT, CANCELLED) = range(10)
DEVICE = 10

# Every operator test runs on each of these. Without a GPU, PoCL gives OpenCL.
GPU = os.environ.get("FOVEA_TEST_GPU", "opencl")
DEVICES = ("reference", "cpu", GPU)

DTYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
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
    "u4": ml_dtypes.uint4,
    "i4": ml_dtypes.int4,
}
_TYPE_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
_SCALARS = {
    "void": None,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": c_size_t,
    "int64_t": c_int64,
    "uint64_t": c_uint64,
}


class _Text:
    """Passes a str, a path, bytes or None as `const char *`."""

    @staticmethod
    def from_param(value):
        return c_char_p(None if value is None else os.fsencode(value))


def _ctype(declaration, text):
    if re.fullmatch(r"const char \*\w*", declaration):
        return text
    return c_void_p if "*" in declaration else _SCALARS.get(declaration.split()[0], c_int)


class _Library:
    @functools.cached_property
    def _shared(self):
        return ctypes.CDLL(str(BUILD / "libfovea.so"), mode=os.RTLD_LAZY)

    @functools.cached_property
    def _headers(self):
        text = " ".join(path.read_text() for path in (ROOT / "include/fovea").rglob("*.h"))
        return " ".join(text.split())

    def __getattr__(self, name):
        found = name.startswith("fv_") and re.search(
            rf"FV_API ([\w *]+?) ?\b{name}\(([^;]*)\);", self._headers
        )
        if not found:
            raise AttributeError(name)
        function = getattr(self._shared, name)
        function.restype = _ctype(found[1], c_char_p)
        parameters = [part.strip() for part in found[2].split(",")]
        function.argtypes = [_ctype(part, _Text) for part in parameters if part != "void"]
        setattr(self, name, function)
        return function


lib = _Library()


class FoveaError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status
        self.message = message


def check(status):
    if status != OK:
        raise FoveaError(status, lib.fv_last_error().decode(errors="replace"))


def create(function, *arguments):
    """Calls a function whose last parameter receives a pointer, and returns that."""
    handle = c_void_p()
    check(function(*arguments, ctypes.byref(handle)))
    return handle


def int64s(values):
    return (c_int64 * len(values))(*values)


class _Handle:
    """Owns a pointer, and stands for it in calls."""

    _as_parameter_ = None

    def _own(self, handle, free):
        self._as_parameter_, self._free = handle, free

    def __del__(self):
        if self._as_parameter_:
            self._free(self._as_parameter_)


class Tensor(_Handle):
    """A dense copy of an array."""

    def __init__(self, array):
        array = np.asarray(array)
        name = _TYPE_NAMES[array.dtype]
        shape = int64s(array.shape), array.ndim
        self._own(
            create(lib.fv_tensor_create, lib.fv_type_from_name(name), *shape), lib.fv_tensor_free
        )
        data = array.tobytes()
        if name in ("u4", "i4"):
            nibbles = np.frombuffer(data + bytes(array.size % 2), np.uint8) & 15
            data = (nibbles[0::2] | nibbles[1::2] << 4).tobytes()
        ctypes.memmove(lib.fv_tensor_data(self), data, len(data))


def to_numpy(tensor):
    """A copy of a Tensor, or of the tensor at an address."""
    dense = create(lib.fv_tensor_clone, tensor)
    name = lib.fv_type_name(lib.fv_tensor_type(dense)).decode()
    shape = ctypes.cast(lib.fv_tensor_dims(dense), POINTER(c_int64))[: lib.fv_tensor_rank(dense)]
    count = lib.fv_tensor_count(dense)
    data = ctypes.string_at(lib.fv_tensor_data(dense), lib.fv_tensor_byte_size(dense))
    lib.fv_tensor_free(dense)
    if name in ("u4", "i4"):
        pairs = np.frombuffer(data, np.uint8)
        data = np.stack([pairs & 15, pairs >> 4], axis=1).tobytes()[:count]
    return np.frombuffer(data, DTYPES[name]).reshape(shape).copy()


class _Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("dims", POINTER(c_int64)),
        ("dim_names", POINTER(c_char_p)),
    )


def _ports(owner, count, get):
    """Each has `name`, `type` and `dims`: numbers, names and None, or None for an unknown rank."""

    def describe(port):
        dims = None
        if port.rank != c_size_t(-1).value:
            names = [name and name.decode() for name in port.dim_names[: port.rank]]
            dims = [name if port.dims[i] < 0 else port.dims[i] for i, name in enumerate(names)]
        type_name = lib.fv_type_name(port.type).decode()
        return SimpleNamespace(name=port.name.decode(), type=type_name, dims=dims)

    return [describe(_Port.from_address(get(owner, i))) for i in range(count(owner))]


class Model(_Handle):
    """Read from a path, bytes, a Tensor of them or an onnx.ModelProto; without a source, empty."""

    def __init__(self, source=None):
        if hasattr(source, "SerializeToString"):
            source = source.SerializeToString()
        if isinstance(source, bytes):
            source = Tensor(np.frombuffer(source, np.uint8))
        if source is None:
            handle = create(lib.fv_model_create, "test")
        elif isinstance(source, Tensor):
            handle = create(lib.fv_model_read_memory, source, None)
        else:
            handle = create(lib.fv_model_read, source, None)
        self._own(handle, lib.fv_model_free)

    def inputs(self):
        return _ports(self, lib.fv_model_input_count, lib.fv_model_input)

    def outputs(self):
        return _ports(self, lib.fv_model_output_count, lib.fv_model_output)

    def operators(self):
        """Those of its nodes, in running order."""
        names, node = [], None
        while node := lib.fv_model_next_node(self, node):
            names.append(lib.fv_node_operator(node).decode())
        return names

    def set_input_shape(self, index, dims):
        check(lib.fv_model_set_input_shape(self, index, int64s(dims), len(dims)))


@functools.cache
def has_operator(name):
    try:
        create(lib.fv_model_add_node, Model(), name, None, None, 0, 1)
    except FoveaError as error:
        return error.status != UNSUPPORTED
    return True


class _EngineOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_char_p),
        ("thread_count", c_size_t),
        ("threads", c_void_p),
        ("skip_passes", c_char_p),
        ("cache", c_char_p),
        ("favor_memory", ctypes.c_bool),
        ("precision", ctypes.c_int),
    )


def engine_options(device="cpu", threads=0, skip_passes=None, precision="f32"):
    options = _EngineOptions()
    lib.fv_engine_options_init(ctypes.byref(options), ctypes.sizeof(options))
    options.device = device.encode()
    options.thread_count = threads
    options.skip_passes = skip_passes and skip_passes.encode()
    options.precision = ("f32", "f16").index(precision)
    return options


class Engine(_Handle):
    """Compiles a Model, or whatever Model reads."""

    def __init__(self, model, device="cpu", threads=0, skip_passes=None, precision="f32"):
        model = model if isinstance(model, Model) else Model(model)
        options = engine_options(device, threads, skip_passes, precision)
        self._own(create(lib.fv_engine_create, model, ctypes.byref(options)), lib.fv_engine_free)

    def run(self, inputs):
        return Request(self).run(inputs)


class _Layer(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("operation", c_char_p),
        ("kernel", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("dims", POINTER(c_int64)),
        ("multiply_adds", c_uint64),
        ("runs", c_uint64),
        ("seconds", ctypes.c_double),
        ("on_gpu", ctypes.c_bool),
    )


class _Summary(ctypes.Structure):
    _fields_ = (
        ("multiply_adds", c_uint64),
        ("copies", c_size_t),
        ("segments", c_size_t),
        ("arena_bytes", c_size_t),
        ("weight_bytes", c_size_t),
    )


def _record(structure):
    values = {name: getattr(structure, name) for name, _ in structure._fields_}
    texts = {name: value.decode() for name, value in values.items() if isinstance(value, bytes)}
    return SimpleNamespace(**values | texts)


class Request(_Handle):
    def __init__(self, engine):
        self._own(create(lib.fv_request_create, engine), lib.fv_request_free)
        self.engine = engine

    def run(self, inputs):
        """Takes arrays as a list or by name, and returns a list of the outputs' copies."""
        if isinstance(inputs, dict):
            for name, array in inputs.items():
                check(lib.fv_request_set_tensor(self, name, Tensor(array)))
        else:
            for index, array in enumerate(inputs):
                check(lib.fv_request_set_input(self, index, Tensor(array)))
        check(lib.fv_request_run(self))
        count = lib.fv_engine_output_count(self.engine)
        return [to_numpy(create(lib.fv_request_output, self, i)) for i in range(count)]

    def layers(self):
        """The fields of each fv_layer, as attributes."""
        count = lib.fv_request_layer_count(self)
        layers = [_record(_Layer.from_address(lib.fv_request_layer(self, i))) for i in range(count)]
        for layer in layers:
            layer.dims = layer.dims[: layer.rank]
            layer.type = lib.fv_type_name(layer.type).decode()
        return layers

    def summary(self):
        """The fields of fv_plan_summary, as attributes."""
        return _record(_Summary.from_address(lib.fv_request_summary(self)))
