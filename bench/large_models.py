"""Writes models of any number of small layers, in each format and of several awkward forms.

Each function takes an empty folder and the number of layers, and gives the model's path.
"""

import json
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.task import Array

CHANNELS = 4  # also the maps' width and height
MAP = [1, CHANNELS, CHANNELS, CHANNELS]
FILTERS = np.eye(CHANNELS, dtype=np.float32).reshape(CHANNELS, CHANNELS, 1, 1)


def saved(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


def onnx_file(folder: Path, nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> Path:
    """The input is v0, and each name that begins with w is a constant of its own."""
    names = sorted({name for node in nodes for name in node.input if name.startswith("w")})
    graph = helper.make_graph(
        nodes,
        "large",
        [helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, MAP)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(FILTERS, name) for name in names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    return saved(folder / "model.onnx", model.SerializeToString())


def onnx_layer(source: str, index: int) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Conv", [source, f"w{index}"], [f"c{index}"]),
        helper.make_node("Relu", [f"c{index}"], [f"v{index + 1}"]),
    ]


def onnx_chain(folder: Path, count: int) -> Path:
    nodes = [node for i in range(count) for node in onnx_layer(f"v{i}", i)]
    return onnx_file(folder, nodes, [f"v{count}"])


def onnx_fan(folder: Path, count: int, joint: str, **attributes: int) -> Path:
    nodes = [node for i in range(count) for node in onnx_layer("v0", i)]
    branches = [f"v{i + 1}" for i in range(count)]
    nodes.append(helper.make_node(joint, branches, ["y"], None, None, None, None, **attributes))
    return onnx_file(folder, nodes, ["y"])


def onnx_concatenation(folder: Path, count: int) -> Path:
    return onnx_fan(folder, count, "Concat", axis=1)


def onnx_sum(folder: Path, count: int) -> Path:
    return onnx_fan(folder, count, "Sum")


def onnx_outputs(folder: Path, count: int) -> Path:
    nodes = [node for i in range(count) for node in onnx_layer(f"v{i}", i)]
    return onnx_file(folder, nodes, (f"v{i + 1}" for i in range(count)))


def onnx_views(folder: Path, count: int) -> Path:
    nodes = []
    for i in range(count):
        nodes += [
            helper.make_node("Shape", [f"v{i}"], [f"s{i}"]),
            helper.make_node("Transpose", [f"v{i}"], [f"t{i}"], perm=[0, 2, 3, 1]),
            helper.make_node("Sigmoid", [f"t{i}"], [f"a{i}"]),
            helper.make_node("Reshape", [f"a{i}", f"s{i}"], [f"v{i + 1}"]),
        ]
    return onnx_file(folder, nodes, [f"v{count}"])


def openvino(folder: Path, count: int) -> Path:
    def ports(first: int, *shapes: Sequence[int]) -> str:
        sizes = ("".join(f"<dim>{size}</dim>" for size in shape) for shape in shapes)
        return "".join(
            f'<port id="{i}" precision="FP32">{dims}</port>' for i, dims in enumerate(sizes, first)
        )

    layers: list[str] = []
    edges: list[str] = []

    def add(kind: str, data: str, *sources: tuple[int, int]) -> tuple[int, int]:
        number = len(layers)
        inputs = ports(0, *[MAP, FILTERS.shape][: len(sources)])
        output = ports(len(sources), FILTERS.shape if kind == "Const" else MAP)
        layers.append(
            f'<layer id="{number}" name="n{number}" type="{kind}" version="opset1"><data {data}/>'
            f"<input>{inputs}</input><output>{output * (kind != 'Result')}</output></layer>"
        )
        for slot, (layer, port) in enumerate(sources):
            edges.append(
                f'<edge from-layer="{layer}" from-port="{port}" '
                f'to-layer="{number}" to-port="{slot}"/>'
            )
        return number, len(sources)

    def typed(shape: Sequence[int]) -> str:
        return f'element_type="f32" shape="{",".join(map(str, shape))}"'

    window = 'strides="1,1" dilations="1,1" pads_begin="0,0" pads_end="0,0"'
    value = add("Parameter", typed(MAP))
    for i in range(count):
        place = f'offset="{i * FILTERS.nbytes}" size="{FILTERS.nbytes}"'
        filters = add("Const", f"{typed(FILTERS.shape)} {place}")
        value = add("ReLU", "", add("Convolution", window, value, filters))
    add("Result", "", value)
    saved(folder / "model.bin", FILTERS.tobytes() * count)
    body = f"<layers>{''.join(layers)}</layers><edges>{''.join(edges)}</edges>"
    return saved(folder / "model.xml", f'<net name="large" version="11">{body}</net>'.encode())


def darknet(folder: Path, count: int) -> Path:
    layer = f"[convolutional]\nfilters={CHANNELS}\nsize=1\nactivation=leaky\n"
    cfg = f"[net]\nwidth={CHANNELS}\nheight={CHANNELS}\nchannels={CHANNELS}\n{layer * count}"
    weights = (bytes(4 * CHANNELS) + FILTERS.tobytes()) * count
    saved(folder / "model.weights", struct.pack("<iiiq", 0, 2, 0, 0) + weights)
    return saved(folder / "model.cfg", cfg.encode())


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protobuf's wire format, for field numbers below 16 and values below 2^14."""
    encoded = b""
    for number, value in fields:
        content = b"" if isinstance(value, int) else value
        content = content.encode() if isinstance(content, str) else content
        size = value if isinstance(value, int) else len(content)
        tag = number << 3 | (0 if isinstance(value, int) else 2)
        encoded += bytes([tag, *([size] if size < 128 else [size & 127 | 128, size >> 7])])
        encoded += content
    return encoded


def tensorflow(folder: Path, count: int) -> Path:
    def node(name: str, operation: str, *inputs: str, **attributes: bytes) -> bytes:
        entries = ((5, message((1, key), (2, value))) for key, value in attributes.items())
        return message((1, message((1, name), (2, operation), *((3, i) for i in inputs), *entries)))

    def shape(dims: Iterable[int]) -> bytes:
        return message(*((2, message((1, size))) for size in dims))

    f32 = message((6, 1))
    filters = message((8, message((1, 1), (2, shape(FILTERS.T.shape)), (4, FILTERS.tobytes()))))
    window = {"strides": message((1, message(*[(3, 1)] * 4))), "padding": message((2, "SAME"))}
    nodes = [node("v0", "Placeholder", dtype=f32, shape=message((7, shape(MAP))))]
    for i in range(count):
        nodes += [
            node(f"w{i}", "Const", dtype=f32, value=filters),
            node(f"c{i}", "Conv2D", f"v{i}", f"w{i}", **window),
            node(f"v{i + 1}", "Relu", f"c{i}"),
        ]
    return saved(folder / "model.pb", b"".join(nodes))


def tflite(folder: Path, count: int) -> Path:
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], numbers: dict[int, int] | None = None) -> int:
        """Fields by their places in TFLite's schema. A number of one byte reads as its low byte."""
        builder.StartObject(5)
        for place, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(place, offset, 0)
        for place, number in (numbers or {}).items():
            builder.PrependInt32Slot(place, number, 0)
        return int(builder.EndObject())

    def tables(offsets: Sequence[int]) -> int:
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    def ints(*numbers: int) -> int:
        return int(builder.CreateNumpyVector(np.array(numbers, np.int32)))

    conv_2d, conv_2d_options, relu = 3, 1, 1
    options = table({}, {1: 1, 2: 1, 3: relu})
    tensors, buffers, operators = [table({0: ints(*MAP)})], [table({})], []
    for i in range(count):
        buffers.append(table({0: builder.CreateByteVector(FILTERS.tobytes())}))
        tensors += [table({0: ints(CHANNELS, 1, 1, CHANNELS)}, {2: i + 1}), table({0: ints(*MAP)})]
        ends = {1: ints(2 * i, 2 * i + 1), 2: ints(2 * i + 2)}
        operators.append(table(ends | {4: options}, {3: conv_2d_options}))
    graph = table({0: tables(tensors), 1: ints(0), 2: ints(2 * count), 3: tables(operators)})
    codes = tables([table({}, {0: conv_2d, 3: conv_2d})])
    builder.Finish(table({1: codes, 2: tables([graph]), 4: tables(buffers)}, {0: 3}), b"TFL3")
    return saved(folder / "model.tflite", bytes(builder.Output()))


def checkpoint(folder: Path, count: int) -> Path:
    """A ResNet with torchvision's names, all of whose blocks are in its first stage."""
    tensors: dict[str, Array] = {}

    def add(convolution: str, norm: str, inputs: int, size: int) -> None:
        tensors[f"{convolution}.weight"] = np.zeros((CHANNELS, inputs, size, size), np.float32)
        for part in ("weight", "bias", "running_mean", "running_var"):
            tensors[f"{norm}.{part}"] = np.ones(CHANNELS, np.float32)

    add("conv1", "bn1", 3, 7)
    for i in range(count):
        block = f"layer1.{i // 2}"
        add(f"{block}.conv{i % 2 + 1}", f"{block}.bn{i % 2 + 1}", CHANNELS, 3)
    entries, end = {}, 0
    for name, array in tensors.items():
        span = [end, end := end + array.nbytes]
        entries[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": span}
    header = json.dumps(entries).encode()
    content = b"".join(array.tobytes() for array in tensors.values())
    saved(folder / "model.safetensors", struct.pack("<Q", len(header)) + header + content)
    return folder
