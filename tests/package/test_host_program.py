"""The package inside somebody's program: its threads, signals, forks, memory and exit."""

import ctypes
import gc
import logging
import os
import pickle
import subprocess
import sys
import textwrap
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import openvino
import pytest
from numpy.testing import assert_array_equal

import fovea
from fovea import ops
from fovea._arrays import borrow
from fovea._errors import check
from fovea._native import ffi, lib

from .test_arrays import VIEWS

# It counts its trips, so with enough of them only a cancellation ends it.
COUNTER = """<ir_version: 8, opset_import: ["" : 13]>
counter (int64 trips) => (int64 count) <int64 zero = {0}, bool yes = {1}> {
    count = Loop(trips, yes, zero) <body = step (int64 trip, bool on, int64 old)
        => (bool more, int64 new) <int64 one = {1}> { more = Identity(on)  new = Add(old, one) }>
}"""
ENDLESS = 2**62
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import fovea
from fovea import ops

fovea.set_limit("loop_trips", None)
counter = fovea.compile_model(sys.argv[1]).create_infer_request()
x = ops.parameter([1, 16, 64, 64])
filters = np.ones((16, 16, 3, 3), np.float32)
model = fovea.Model(ops.convolution(x, filters, [1, 1], [0, 0], [0, 0], [1, 1]), [x])
ones = np.ones((1, 16, 64, 64), np.float32)

def request_with(threads):
    compiled = fovea.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": threads})
    return compiled.create_infer_request()

def is_busy():
    try:
        counter.results
    except fovea.Error:
        return True

def once_busy(action):
    def watch():
        while not is_busy():
            time.sleep(0.01)
        time.sleep(0.05)
        action()

    threading.Thread(target=watch, daemon=True).start()

def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)

def other_threads(field):
    tasks = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    statuses = (open(f"/proc/self/task/{task}/status").read() for task in sorted(tasks))
    return [status.split(f"\\n{field}:")[1].split()[0] for status in statuses]
"""


@pytest.fixture(scope="module")
def counter_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "counter.onnx"
    onnx.save(onnx.parser.parse_model(COUNTER), path)
    return path


@pytest.fixture
def _endless_loops():
    usual = fovea.get_limit("loop_trips")
    fovea.set_limit("loop_trips", None)
    yield
    fovea.set_limit("loop_trips", usual)


@pytest.mark.usefixtures("_endless_loops")
def test_a_limit_can_be_changed():
    x = ops.parameter([-1], np.float32)
    compiled = fovea.compile_model(fovea.Model([ops.relu(x)], [x]))
    assert (fovea.get_limit("loop_trips"), fovea.get_limit("nodes")) == (None, 200_000)
    usual = fovea.get_limit("tensor_bytes")
    fovea.set_limit("tensor_bytes", 1000)
    try:
        with pytest.raises(fovea.LimitError, match="FV_LIMIT_TENSOR_BYTES"):
            compiled(np.zeros(251, np.float32))
    finally:
        fovea.set_limit("tensor_bytes", usual)
    assert compiled(np.ones(251, np.float32))[0].sum() == 251
    with pytest.raises(fovea.ArgumentError, match="tensor_bytes"):
        fovea.set_limit("pixels", 5)


@pytest.fixture
def counter(counter_file, _endless_loops):
    request = fovea.compile_model(counter_file).create_infer_request()
    yield request
    request.cancel()


@pytest.fixture
def program(counter_file):
    """Runs a program that must end well and say nothing but what it prints."""

    def run(text):
        command = [
            sys.executable,
            "-W",
            "error::RuntimeWarning",
            "-c",
            PRELUDE + textwrap.dedent(text),
            counter_file,
        ]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run


def negation(shape="..."):
    x = ops.parameter(shape)
    return fovea.compile_model(fovea.Model(ops.negative(x), [x]))


# Threads


def test_the_affinity_mask_limits_the_threads(program):
    text = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        before = len(other_threads("State"))
        compiled = fovea.compile_model(model)
        compiled(ones)
        print(compiled.get_property("INFERENCE_NUM_THREADS"), len(other_threads("State")) - before)
    """
    assert program(text) == ["1", "0"]


def test_threads_are_not_pinned_and_sleep_between_frames(program):
    text = """
        request = request_with(threads=3)
        request.start_async(ones)
        request.wait()
        masks = {frozenset(os.sched_getaffinity(int(id))) for id in os.listdir("/proc/self/task")}
        # A thread that spun or polled would be running, or would have been switched in meanwhile.
        def look():
            return [other_threads(field) for field in ("State", "voluntary_ctxt_switches")]
        earlier = None
        while (now := look()) != earlier or set(now[0]) != {"S"}:
            earlier = now
            time.sleep(0.2)
        print(len(masks), len(now[0]) >= 3)
    """
    assert program(text) == ["1", "True"]


def test_python_goes_on_during_a_run_and_can_cancel_it(counter):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(counter.infer, ENDLESS)
        while not run.done():
            counter.cancel()
            time.sleep(0.01)
    assert isinstance(run.exception(), fovea.CancelledError)
    assert counter.infer(5)["count"] == 5


def test_a_busy_request_refuses_all_but_waiting_and_cancelling(counter):
    called = []
    counter.set_callback(called.append, "done")
    counter.start_async(ENDLESS)
    assert not counter.wait_for(20)
    for call in (
        counter.infer,
        counter.start_async,
        counter.get_output_tensor,
        counter.get_profiling_info,
    ):
        with pytest.raises(RuntimeError, match="busy"):
            call()
    counter.cancel()
    with pytest.raises(fovea.CancelledError):
        counter.wait()
    counter.start_async(3)
    counter.wait()
    assert (counter.results[0], called) == (3, ["done"])


def test_a_cancellation_is_never_too_early(counter):
    for _ in range(200):
        counter.start_async(ENDLESS)
        counter.cancel()
        with pytest.raises(fovea.CancelledError):
            counter.wait_for(20_000)


def test_a_callback_may_wait_for_its_request_and_start_it_again(counter):
    counts, ended = [], threading.Event()

    def again(_):
        counter.wait()
        counts.append(int(counter.results[0]))
        counter.start_async(counts[-1] + 1) if counts[-1] < 3 else ended.set()

    counter.set_callback(again)
    counter.start_async(1)
    assert ended.wait(60)
    assert counts == [1, 2, 3]


def test_threads_call_one_compiled_model():
    compiled = negation()
    arrays = [np.full(1000 * (number % 50), number, np.float32) for number in range(400)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compiled, arrays))
    for array, result in zip(arrays, results, strict=True):
        assert_array_equal(result[0], -array, strict=True)


def test_a_queue_goes_on_after_a_failure():
    queue, seen = fovea.AsyncInferQueue(negation([1]), 1), []
    queue.set_callback(lambda request, divisor: seen.append(6 // divisor))
    with pytest.raises(fovea.ShapeError):
        queue.start_async(np.ones(2), 1)
    queue.start_async(np.ones(1), 0)
    with pytest.raises(ZeroDivisionError):
        queue.wait_all()
    queue.start_async(np.ones(1), 2)
    queue.wait_all()
    assert seen == [3]


# Signals, forks and exits


@pytest.mark.parametrize(
    "call",
    ["counter.infer(2**62)", "counter.start_async(2**62); counter.wait()"],
    ids=["infer", "wait"],
)
def test_ctrl_c_ends_a_run(program, call):
    text = f"""
        once_busy(press_ctrl_c)
        try:
            {call}
        except KeyboardInterrupt as interrupt:
            print("interrupted", interrupt.__context__)
        while is_busy():
            time.sleep(0.01)
        print(counter.infer(4)[0], signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    assert program(text) == ["interrupted", "None", "4", "True"]


def test_a_programs_own_handler_does_not_lose_the_run(program):
    text = """
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
        def press_then_cancel():
            press_ctrl_c()
            time.sleep(0.1)
            print("running", is_busy())
            counter.cancel()
        once_busy(press_then_cancel)
        try:
            counter.infer(2**62)
        except fovea.CancelledError:
            print("cancelled")
    """
    assert program(text) == ["running", "True", "handled", "cancelled"]


def test_a_forked_child_runs_and_frees(program):
    text = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        request = request_with(threads=2)
        def run():
            request.start_async(ones)
            request.wait()
            print(request.results[0].mean(), request.infer(2 * ones)[0].mean(), flush=True)
        run()
        counter.start_async(2**62)
        if not os.fork():
            run()
            del request, model
            try:
                counter.wait()
            except fovea.CancelledError:
                print("left", flush=True)
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), is_busy())
        counter.cancel()
        run()
    """
    sums = ["144.0", "288.0"]
    assert program(text) == [*sums, *sums, "left", "7", "True", *sums]


def test_a_program_ends_with_everything_alive_and_a_thread_at_work(program):
    text = """
        compiled = fovea.compile_model(model)
        cycle = [compiled, compiled(ones), fovea.Tensor(ones, shared_memory=True).data]
        cycle.append(cycle)
        def work():
            while True:
                compiled(ones.copy())
        threading.Thread(target=work, daemon=True).start()
        request = compiled.create_infer_request()
        request.set_callback(print, "called")
        request.start_async(ones)
    """
    assert program(text) == ["called"]


# Memory


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_is_as_its_contiguous_copy(name, share):
    array = VIEWS[name](np.arange(60, dtype=np.float32).reshape(4, 5, 3))
    request = negation().create_infer_request()
    assert_array_equal(request.infer(array, share_inputs=share)[0], -array, strict=True)
    assert np.shares_memory(request.get_input_tensor().data, array) == share


@pytest.mark.parametrize("size", [3, 100_000])
def test_results_outlast_later_calls_and_their_model(size):
    compiled = negation([size])
    results = [compiled(np.full(size, number))[0] for number in range(3)]
    del compiled
    gc.collect()
    assert_array_equal(results, np.full((size, 3), [0, -1, -2]).T)
    assert all(result.flags.writeable for result in results)


def test_a_request_keeps_what_it_was_lent_until_the_next_input():
    request, array = negation().create_infer_request(), np.ones(3, np.float32)
    alive = weakref.ref(array)
    request.infer(array, share_inputs=True)
    del array
    assert request.infer()[0].tolist() == [-1, -1, -1]
    assert alive() is not None
    request.infer(np.zeros(3))
    assert alive() is None


def test_a_thread_of_the_library_leaves_an_owner_for_python_to_free():
    array = np.ones(3)
    alive, tensor = weakref.ref(array), lib.fv_tensor_retain(borrow(array))
    del array
    system, thread = ctypes.CDLL(None), ctypes.c_ulong()
    start = (ctypes.c_void_p(int(ffi.cast("uintptr_t", p))) for p in (lib.fv_tensor_free, tensor))
    assert system.pthread_create(ctypes.byref(thread), None, *start) == 0
    assert system.pthread_join(thread, None) == 0
    assert alive() is not None
    check(lib.FV_OK)
    assert alive() is None


@pytest.mark.parametrize("take", [lambda tensor: tensor.data, np.asarray, np.from_dlpack])
def test_an_array_keeps_its_memory_when_the_tensor_moves_or_goes(take):
    tensor = fovea.Tensor(np.arange(50_000))
    array = take(tensor)
    assert np.shares_memory(array, tensor.data)
    tensor.shape = [500_000]
    tensor.data[:] = -1
    del tensor
    assert_array_equal(array, np.arange(50_000))


class Exporter:
    """Another library's array, which has only one of the protocols."""

    def __init__(self, array, *members):
        self.array = array
        for name in members:
            setattr(self, name, getattr(array, name))


@pytest.mark.parametrize("members", [["__dlpack__", "__dlpack_device__"], ["__array_interface__"]])
def test_other_libraries_arrays_come_in_without_a_copy(members):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert np.shares_memory(fovea.Tensor(Exporter(array, *members), shared_memory=True), array)
    turned = fovea.Tensor.from_dlpack(Exporter(array.T, *members))
    assert np.shares_memory(turned, array)
    assert_array_equal(np.from_dlpack(turned), array.T)
    assert_array_equal(negation()(Exporter(array, *members))[0], -array)


@pytest.mark.parametrize("type", [fovea.Type.bf16, fovea.Type.u4])
def test_bits_are_not_passed_off_as_numbers(type):
    with pytest.raises(TypeError, match="NumPy has no"):
        np.asarray(fovea.Tensor(type, [2]))
    with pytest.raises(BufferError, match="NumPy has no"):
        np.from_dlpack(fovea.Tensor(type, [2]))


def test_bf16_is_rounded_as_by_ml_dtypes_and_taken_from_it():
    values = np.random.default_rng(0).integers(0, 2**32, 10_000, np.uint32)
    values[:100] = values[:100] & 0xFFFF0000 | 0x8000  # ties
    with np.errstate(invalid="ignore"):
        expected = values.view(np.float32).astype(ml_dtypes.bfloat16)
    found = ops.constant(values.view(np.float32), fovea.Type.bf16).data.view(ml_dtypes.bfloat16)
    assert_array_equal(found.astype(np.float32), expected.astype(np.float32))
    assert fovea.Tensor(expected).element_type is fovea.Type.bf16


def test_a_packed_input_takes_values_or_bytes():
    x = ops.parameter([4], fovea.Type.i4)
    compiled = fovea.compile_model(fovea.Model(ops.convert(x, "i32"), [x]))
    for given in (np.array([1, -2, 7, -8]), np.array([0xE1, 0x87], np.uint8)):
        assert compiled(given)[0].tolist() == [1, -2, 7, -8]
    with pytest.raises(fovea.ShapeError, match="2 packed bytes"):
        compiled(np.zeros(3, np.uint8))


def test_values_go_to_other_processes():
    results = negation()(np.ones(2))
    values = fovea.Tensor(fovea.Type.u4, [3]), fovea.Type.f16, fovea.PartialShape("?,1..4"), results
    tensor, type, shape, copied = pickle.loads(pickle.dumps(values))
    assert (tensor.element_type, tensor.shape, type, shape) == (fovea.Type.u4, [3], *values[1:3])
    assert copied[next(iter(results)).any_name].tolist() == [-1, -1]


# Files, errors and notes


@pytest.fixture
def padded_ir(tmp_path):
    """Its weights file is longer than it needs, which the library warns of."""
    x = openvino.opset13.parameter([2])
    openvino.serialize(
        openvino.Model(openvino.opset13.add(x, np.ones(2, np.float32)), [x]),
        tmp_path / "m.xml",
        tmp_path / "m.bin",
    )
    (tmp_path / "m.bin").write_bytes((tmp_path / "m.bin").read_bytes() + bytes(8))
    return tmp_path / "m.xml"


def test_the_librarys_warnings_point_at_the_caller(padded_ir):
    with pytest.warns(fovea.FoveaWarning, match=r"m\.bin has 16 bytes") as caught:
        fovea.Core().read_model(padded_ir)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(), pytest.raises(fovea.FoveaWarning):
        warnings.simplefilter("error")
        fovea.Core().read_model(padded_ir)


def test_the_librarys_notes_are_logged(caplog):
    with caplog.at_level(logging.INFO, "fovea"):
        lib.host_log(ffi.NULL, lib.FV_LOG_NOTE, b"100% first")
        lib.host_log(ffi.NULL, lib.FV_LOG_NOTE, b"second")
        check(lib.FV_OK)
    assert caplog.messages == ["100% first", "second"]


def test_errors_are_of_pythons_kinds_and_name_the_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.onnx"):
        fovea.compile_model(tmp_path / "absent.onnx")
    with pytest.raises(ValueError, match="null character"):
        fovea.compile_model("a\0b")
    with pytest.raises(ValueError, match=r"has the shape \[2\], but was given \[3\]"):
        negation([2])(np.ones(3))
    with pytest.raises(TypeError, match=r"Tensor\(\): missing a required argument: 'shape'"):
        fovea.Tensor(fovea.Type.f32)
    with pytest.raises(NotImplementedError, match="'ENABLE_MMAP' cannot be set"):
        fovea.Core().set_property({"ENABLE_MMAP": False})
    with pytest.raises(ValueError, match="ENABLE_CPU_PINNING takes one of NO"):
        fovea.Core().set_property("CPU", {"ENABLE_CPU_PINNING": True})
    with pytest.warns(fovea.FoveaWarning, match="NumPy's uint64"):
        assert fovea.Type("u8") is fovea.Type.u64
