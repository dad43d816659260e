"""Loop, Scan and If beyond ONNX's node cases."""

import subprocess

import numpy as np
import onnx
import pytest
from capi import BUILD, DEVICES, Engine, FoveaError, Request
from oracle import assert_agrees, assert_runs_as_onnxruntime, make_model, run_onnxruntime, seeded

GROWING = """(float[2, 3] x, int64 trips, bool start, int64 last)
    => (float[] grown, float[] rows, int64[] steps) {
    grown, rows, steps = Loop (trips, start, x) <body = body (int64 i, bool on, float[N, 3] all)
        => (bool more, float[M, 3] longer, float[2, 3] row, int64 step) {
        more = Less (i, last)
        factor = Cast <to = 1> (i)
        row = Mul (x, factor)
        longer = Concat <axis = 0> (all, row)
        step = Identity (i)
    }> }"""

NESTED = """(float[3] x) => (float[] y, float[] all) <int64 trips = {40}, int64 two = {2}> {
    y, all = Loop (trips, , x) <body = outer (int64 i, bool on, float[3] a)
        => (bool more, float[3] b, float[2, 3] inner) {
        more = Identity (on)
        b, inner = Loop (two, , a) <body = nested (int64 j, bool go, float[3] c)
            => (bool again, float[3] d, float[3] e) {
            again = Identity (go)
            d = Add (c, x)
            e = Neg (d)
        }>
    }> }"""


@pytest.mark.parametrize("device", DEVICES)
def test_one_request_for_any_number_of_trips(device):
    model = make_model(GROWING)
    request = Request(Engine(model, device))
    runs = [(0, True, 9), (5, True, 9), (50, True, 20), (5, False, 9), (-1, True, 9), (1, True, 9)]
    for run in runs:
        inputs = [seeded(2, 3), *map(np.array, run)]
        assert_agrees(request.run(inputs), run_onnxruntime(model, inputs))


def test_nested_loops():
    assert_runs_as_onnxruntime(make_model(NESTED), [seeded(3)])


def test_later_runs_allocate_nothing(tmp_path):
    program = BUILD / "tests/count_allocations"
    if not program.exists():
        pytest.skip("a sanitizer has replaced malloc")
    onnx.save(make_model(NESTED), tmp_path / "loop.onnx")
    np.save(tmp_path / "x.npy", seeded(3))
    output = subprocess.check_output([program, tmp_path / "loop.onnx", tmp_path / "x.npy"])
    assert output.split()[1] == b"0"


def counting(trips, condition):
    return make_model(f"""(int64 n) => (int64[] y) <bool yes = {{1}}, int64 three = {{3}}> {{
        y = Loop ({trips}, {condition}) <body = body (int64 i, bool on) => (bool more, int64 i) {{
            more = Less (i, three)
        }}> }}""")


@pytest.mark.parametrize(
    ("trips", "condition", "count"), [("n", '""', 100_000), ('""', "yes", 4), ("n", "yes", 4)]
)
def test_the_bodys_condition_counts_only_if_the_loop_has_one(trips, condition, count):
    found = Engine(counting(trips, condition)).run([np.array(100_000)])
    assert_agrees(found, [np.arange(count)])


def test_slices_of_a_changing_shape_are_refused():
    model = make_model("""(int64 n) => (int64[] y) <int64 zero = {0}, int64 one = {1}> {
        y = Loop (n, "") <body = body (int64 i, bool on) => (bool on, int64[N] part) {
            part = Range (zero, i, one)
        }> }""")
    with pytest.raises(FoveaError, match="output 0 changed from i64 0 to i64 1"):
        Engine(model).run([np.array(3)])


@pytest.mark.parametrize("node", ['Loop (x, "")', "Scan <num_scan_inputs = 1> (x)"])
def test_a_body_that_does_not_suit_its_node_is_refused(node):
    model = make_model(f"(int64[1] x) => (int64[] y) {{ y = {node} }}")
    body = onnx.parser.parse_graph("body (int64 a, int64 b, int64 c) => (int64 a) {}")
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("body", body))
    with pytest.raises(FoveaError, match="a body of 3 inputs"):
        Engine(model).run([np.array([3])])


SCAN = """(float[2] start, float[2, N] a, float[M, 2] b)
    => (float[] end, float[] sums, float[] raw) {
    end, sums, raw = Scan (start, a, b) <num_scan_inputs = 2,
        scan_input_axes = [-1, 0], scan_input_directions = [0, 1],
        scan_output_axes = [1, 0], scan_output_directions = [1, 0],
        body = body (float[2] state, float[2] p, float[2] q)
        => (float[2] next, float[2] sum, float[2] product) {
        product = Mul (p, q)
        sum = Add (state, product)
        next = Sub (sum, start)
    }> }"""


def test_scan_along_any_axis_in_any_direction():
    assert_runs_as_onnxruntime(make_model(SCAN), [seeded(2), seeded(2, 5), seeded(5, 2)])


def test_scan_of_nothing():
    found = Engine(make_model(SCAN)).run([seeded(2), seeded(2, 0), seeded(0, 2)])
    assert_agrees(found, [seeded(2), seeded(2, 0), seeded(0, 2)])


def test_scan_of_unequal_lengths_is_refused():
    with pytest.raises(FoveaError, match="expected 5 slices, found 4"):
        Engine(make_model(SCAN)).run([seeded(2), seeded(2, 5), seeded(4, 2)])


def test_scan_of_opset_8_has_a_batch():
    text = """(float[3, 2] start, float[3, 4, 2] x, float[2] k) => (float[] end, float[] sums) {
        end, sums = Scan ("", start, x) <num_scan_inputs = 1, directions = [1],
            body = body (float[2] state, float[2] p) => (float[2] next, float[2] sum) {
            sum = Add (state, p)
            next = Mul (sum, k)
        }> }"""
    assert_runs_as_onnxruntime(make_model(text, 8), [seeded(3, 2), seeded(3, 4, 2), seeded(2)])


@pytest.mark.parametrize(
    ("branch", "words"),
    [
        ("() => (float[] p, float[] r) { p = Neg (x) r = Abs (x) }", "found 0 and 2"),
        ("(float[] i) => (float[] p) { p = Neg (i) }", "found 1 and 1"),
    ],
)
def test_a_branch_that_does_not_suit_its_node(branch, words):
    text = f"""(float[2] x) => (float[] y) {{ y = If (c) <then_branch = a {branch},
        else_branch = b () => (float[] q) {{ q = Neg (x) }}> }}"""
    with pytest.raises(FoveaError, match=f"then_branch: expected 0 inputs and 1 outputs, {words}"):
        Engine(make_model(text, c=True)).run([seeded(2)])
