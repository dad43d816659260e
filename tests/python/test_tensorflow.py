"""TensorFlow's frozen graphs. tests/tensorflow checks far more, against TensorFlow itself."""

import json

import numpy as np
import openvino
import pytest
from capi import DEVICES, FORMAT, LIMIT, UNSUPPORTED, Engine, FoveaError, Model
from graphdef import constant, field, function, node, placeholder, reference
from oracle import assert_agrees, seeded
from PIL import Image

X = seeded(3, 5, 4, 2)
INPUT = placeholder("x", [-1, 5, 4, 2])


def run(*nodes):
    return Engine(b"".join([INPUT, *nodes])).run([X])


def refusal(*nodes):
    with pytest.raises(FoveaError) as caught:
        Model(b"".join([INPUT, *nodes]))
    return caught.value


@pytest.fixture
def mobilenet(data):
    return data / "models/tf-mobilenet-v1/mobilenet_v1_0.25_224_frozen.pb"


def test_mobilenet_gives_tensorflows_answers(data, mobilenet):
    expected = json.loads(mobilenet.with_name("expected.json").read_text())["models"]
    engine = Engine(mobilenet)
    for name, classes in expected[mobilenet.name]["pictures"].items():
        picture = Image.open(data / name).convert("RGB")
        left, top = picture.width // 16, picture.height // 16
        picture = picture.crop((left, top, picture.width - left, picture.height - top))
        pixels = np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR), np.float32)
        [[scores]] = engine.run([(pixels[None] - 127.5) / 127.5])
        assert scores.argmax() == classes[0]["index"]
        for one in classes:
            assert scores[one["index"]] == pytest.approx(one["score"], abs=1e-4)


def test_mobilenet_agrees_with_openvino(mobilenet):
    pixels = seeded(1, 224, 224, 3)
    peer = openvino.Core().compile_model(mobilenet, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    for device in DEVICES:
        assert_agrees(Engine(mobilenet, device).run([pixels]), [peer(pixels)[0]])


def test_ports_of_nodes_in_any_order():
    nodes = [
        node("y", "Relu", "negated:0", "^check"),
        node("summary", "HistogramSummary", "tag", "negated"),
        node("check", "Assert", "x"),
        node("negated", "Neg", "x"),
        constant("tag", 0),
        placeholder("labels", [-1]),
        INPUT,
    ]
    model = Model(b"".join(nodes))
    ports = [(port.name, port.dims) for port in model.inputs() + model.outputs()]
    assert ports == [("x", ["batch", 5, 4, 2]), ("y", ["batch", 5, 4, 2])]
    assert_agrees(Engine(model).run([X]), [np.maximum(-X, 0)])


def test_an_output_that_a_summary_watches():
    found = run(node("y", "Neg", "x"), constant("tag", 0), node("s", "ImageSummary", "tag", "y"))
    assert_agrees(found, [-X])


def test_flatten_and_concat_keep_the_sources_order():
    weights = seeded(1, 1, 2, 3)
    found = run(
        constant("weights", weights),
        node("conv", "Conv2D", "x", "weights", strides=[1, 1, 1, 1], padding="SAME"),
        constant("dims", [-1, 60]),
        node("flat", "Reshape", "conv", "dims"),
        node("negated", "Neg", "flat"),
        constant("axis", 1),
        node("y", "ConcatV2", "flat", "negated", "axis", N=2),
    )
    flat = (X @ weights[0, 0]).reshape(3, 60)
    assert_agrees(found, [np.concatenate([flat, -flat], 1)])


@pytest.mark.parametrize("channels", [1, 3])
def test_open_channels_are_not_taken_for_groups(channels):
    graph = [
        placeholder("x", [-1] * 4),
        constant("w", np.ones((1, 1, channels, 6), np.float32)),
        node("y", "Conv2D", "x", "w", strides=[1] * 4, padding="SAME"),
    ]
    [found] = Engine(b"".join(graph)).run([np.ones((1, 2, 2, channels), np.float32)])
    np.testing.assert_array_equal(found, np.full((1, 2, 2, 6), channels))


def test_a_short_list_goes_on_with_its_last_element():
    listed = constant("c", X[0, 0], elements=field(5, 1.0) + field(5, 2.0))
    expected = X * np.float32([1, *[2] * 7]).reshape(4, 2)
    assert_agrees(run(listed, node("y", "Mul", "x", "c")), [expected])


BRANCHES = [
    node("switch", "Switch", "x", "training"),
    node("pivot", "Identity", "switch:1"),
    node("dropped", "RandomUniform", "switch:1"),
    node("kept", "Neg", "switch"),
    node("y", "Merge", "dropped", "kept", N=2),
]


@pytest.mark.parametrize(
    "flag",
    [
        placeholder("training", [], "bool"),
        constant("default", True, dtype="bool")
        + node("training", "PlaceholderWithDefault", "default", dtype=np.dtype(bool)),
    ],
    ids=["plain", "with default"],
)
def test_a_training_flag_is_false(flag, fovea, tmp_path):
    assert_agrees(run(flag, *BRANCHES), [-X])
    (tmp_path / "model.pb").write_bytes(b"".join([INPUT, flag, *BRANCHES]))
    assert (
        "'training' is taken for a training flag" in fovea("inspect", tmp_path / "model.pb").stderr
    )


COUNTING = [
    constant("zero", 0),
    constant("one", 1),
    node("dims", "Shape", "x"),
    node("count", "GatherV2", "dims", "zero", "zero"),
]


def map_by_switches(*body):
    """The body makes "result" of "item"."""
    variables = []
    for name, initial, following in [("i", "zero", "step"), ("flow", "list:1", "write")]:
        variables += [
            node(f"{name}/enter", "Enter", initial),
            node(f"{name}/merge", "Merge", f"{name}/enter", f"{name}/next"),
            node(name, "Switch", f"{name}/merge", "going"),
            node(f"{name}/next", "NextIteration", following),
            node(f"{name}/exit", "Exit", name),
        ]
    return [
        *COUNTING,
        *variables,
        *body,
        node("all", "Range", "zero", "count", "one"),
        node("items", "TensorArrayV3", "count"),
        node("filled", "TensorArrayScatterV3", "items", "all", "x", "items:1"),
        node("list", "TensorArrayV3", "count"),
        node("less", "Less", "i/merge", "count"),
        node("going", "LoopCond", "less"),
        node("step", "Add", "i:1", "one"),
        node("item", "TensorArrayReadV3", "items", "i:1", "filled"),
        node("write", "TensorArrayWriteV3", "list", "i:1", "result", "flow:1"),
        node("y", "TensorArrayGatherV3", "list", "all", "flow/exit"),
    ]


def map_by_functions(step="one"):
    def inner(*arguments):
        return node(*arguments, parent_field=3)

    arguments = ["i", "list", "items", "count", "step"]
    return [
        *COUNTING,
        node("list", "TensorListReserve", "dims", "count"),
        node("items", "TensorListFromTensor", "x", "dims"),
        node(
            "loop",
            "StatelessWhile",
            *["zero", "list", "items", "count", step],
            cond=reference("cond"),
            body=reference("body"),
        ),
        node("y", "TensorListStack", "loop:1", "dims"),
        function("cond", arguments, ["less:z:0"], inner("less", "Less", "i", "count")),
        function(
            "body",
            arguments,
            ["next:z:0", "write:output_handle:0", *arguments[2:]],
            inner("next", "AddV2", "i", "step"),
            inner("item", "TensorListGetItem", "items", "i", "count"),
            inner("result", "Neg", "item:item:0"),
            inner("write", "TensorListSetItem", "list", "i", "result:y:0"),
        ),
    ]


SUMMING = node("result", "Sum", "item", "zero")


def test_a_map_over_the_whole_batch():
    flipping = map_by_switches(node("result", "ReverseV2", "item", "one"))
    assert_agrees(run(*flipping), [X[:, :, ::-1]])
    assert "Loop" not in Model(b"".join([INPUT, *flipping])).operators()
    assert_agrees(run(*map_by_functions()), [-X])


def test_a_map_item_by_item():
    assert_agrees(run(*map_by_switches(SUMMING)), [X.sum(1)])


def test_another_loop_is_refused_by_name():
    error = refusal(*map_by_functions(step="zero"))
    assert error.status == UNSUPPORTED
    assert "the loop at 'loop'" in error.message


def test_all_that_is_lacking_is_listed_at_once():
    error = refusal(
        node("a", "Lgamma", "x"),
        node("b", "Relu", "a", colour="red"),
        node("c", "Relu", "x", colour="red"),
        node("d", "MaxPool", "x", ksize=[1, 1, 1, 2], strides=[1, 1, 1, 1], padding="SAME"),
    )
    assert error.status == UNSUPPORTED
    assert error.message.endswith(
        "Lgamma, Relu (the attribute 'colour'), MaxPool (ksize across the batch or the channels)"
    )


CALL = {"f": reference("f")}
ENDLESS = function(
    "f", ["a"], ["b:output:0"], node("b", "PartitionedCall", "a", parent_field=3, **CALL)
)


@pytest.mark.parametrize(
    ("nodes", "status", "words"),
    [
        ([node("y", "Add", "x", "w")], FORMAT, "'w' is used but missing"),
        ([node("y", "Add", "x", "y")], FORMAT, "'y' depends on itself"),
        ([node("y", "Add", "x")], FORMAT, "node 'y' (Add): expected 2 inputs, found 1"),
        ([INPUT], FORMAT, "two nodes are named 'x'"),
        ([], FORMAT, "no outputs"),
        ([node("y", "Neg", "x")[:-1]], FORMAT, "truncated"),
        ([constant("c", [1, 2], elements=field(4, b"1234"))], FORMAT, "expected 8 bytes"),
        ([node("y", "PartitionedCall", "x", **CALL), ENDLESS], LIMIT, "calls nest"),
        ([node("w", "VariableV2"), node("y", "Conv2D", "x", "w")], UNSUPPORTED, "Freeze it"),
    ],
)
def test_bad_graphs(nodes, status, words):
    error = refusal(*nodes)
    assert words in error.message
    assert error.status == status


@pytest.mark.parametrize("start", ["", "\ufeff\r\n", "# a comment\n"])
def test_a_graph_as_text_gets_advice(start):
    with pytest.raises(FoveaError, match=r"as text\. Freeze it"):
        Model(f'{start}node {{\n  name: "x"\n  op: "Placeholder"\n}}\n'.encode())


def test_a_saved_model_gets_advice(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(field(1, 1) + field(2, field(2, INPUT)))
    for path in (tmp_path, tmp_path / "saved_model.pb"):
        with pytest.raises(FoveaError, match=r"SavedModel\. Freeze it"):
            Model(path)


@pytest.mark.parametrize("nodes", [map_by_switches(SUMMING), map_by_functions()], ids=["1", "2"])
def test_damage_is_read_or_refused(nodes):
    whole = b"".join([INPUT, *nodes])
    refused = 0
    for place in range(len(whole)):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[: place + 1], changed):
            try:
                Model(damaged)
            except FoveaError:
                refused += 1
    assert refused > len(whole)
