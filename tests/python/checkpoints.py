"""Small seeded checkpoints in each library's naming, each with an ONNX graph of the same network.

The networks are written from their definitions in transformers, timm and torchvision.
"""

import json
import os

import numpy as np
import onnx
from capi import lib
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

CLASSES = 5


class Network:
    """Collects tensors and nodes. A feature map is a pair of a value's name and its channels."""

    def __init__(self, dtype=np.float32, channels=3):
        self.tensors, self.nodes, self.constants = {}, [], []
        self.random = np.random.default_rng(1)
        self.dtype = dtype
        self.input = ("x", channels)

    def node(self, operator, *inputs, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def tensor(self, name, values):
        self.tensors[name] = values.astype(self.dtype)
        return self.constant(self.tensors[name].astype(np.float32))

    def weighted(self, name, shape, bias):
        deviation = np.sqrt(2 / np.prod(shape[1:]))
        inputs = [self.tensor(f"{name}.weight", self.random.normal(0, deviation, shape))]
        if bias:
            inputs.append(self.tensor(f"{name}.bias", self.random.normal(0, 0.3, shape[0])))
        return inputs

    def convolve(self, x, name, filters, size=1, stride=1, groups=1, bias=False):
        inputs = self.weighted(name, (filters, x[1] // groups, size, size), bias)
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
        return self.node("Conv", x[0], *inputs, **window), filters

    def unit(self, x, convolution, norm, *arguments, activation=None, **options):
        value, channels = self.convolve(x, convolution, *arguments, **options)
        ranges = {"weight": 0.5, "bias": -0.5, "running_mean": -0.5, "running_var": 0.5}
        inputs = [
            self.tensor(f"{norm}.{part}", self.random.uniform(low, low + 1, channels))
            for part, low in ranges.items()
        ]
        self.tensors[f"{norm}.num_batches_tracked"] = np.array(7)
        return self.activate(
            (self.node("BatchNormalization", value, *inputs), channels), activation
        )

    def activate(self, x, operator):
        if operator == "Relu6":
            bounds = [self.constant(np.array(bound, np.float32)) for bound in (0, 6)]
            return self.node("Clip", x[0], *bounds), x[1]
        if operator == "Silu":
            return self.join("Mul", x, self.activate(x, "Sigmoid"))
        return (self.node(operator, x[0]), x[1]) if operator else x

    def join(self, operator, a, b):
        return self.node(operator, a[0], b[0]), a[1]

    def max_pool(self, x, stride=2):
        window = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [1] * 4}
        return self.node("MaxPool", x[0], **window), x[1]

    def average_pool(self, x, ceil_mode=0):
        window = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": ceil_mode}
        return self.node("AveragePool", x[0], **window), x[1]

    def blur_pool(self, x):
        edges = self.constant(np.array([0, 0, 1, 1] * 2))
        taps = np.tile(np.outer([1, 2, 1], [1, 2, 1]) / 16, (x[1], 1, 1, 1)).astype(np.float32)
        padded = self.node("Pad", x[0], edges, mode="reflect")
        return self.node("Conv", padded, self.constant(taps), strides=[2, 2], group=x[1]), x[1]

    def finish(self, x, classifier):
        value = self.node("Flatten", self.node("GlobalAveragePool", x[0]))
        if classifier:
            self.node("Gemm", value, *self.weighted(classifier, (CLASSES, x[1]), True), transB=1)
        return self

    def onnx(self):
        x, y = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)]
            for name in ("x", self.nodes[-1].output[0])
        )
        graph = helper.make_graph(self.nodes, "checkpoint", x, y, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

    def save(self, folder, config=None, processor=None):
        folder.mkdir(exist_ok=True)
        save_file(self.tensors, folder / "model.safetensors", metadata={"format": "pt"})
        for name, content in (("config.json", config), ("preprocessor_config.json", processor)):
            if content is not None:
                (folder / name).write_text(json.dumps(content, indent=2))
        return folder


def transformers_resnet(
    bottleneck=True, activation="Relu", first_stride=1, stride_early=False, bare=False, **options
):
    net = Network(**options)
    root = "" if bare else "resnet."

    def unit(x, name, *arguments, **more):
        names = f"{root}{name}.convolution", f"{root}{name}.normalization"
        return net.unit(x, *names, *arguments, **more)

    x = net.max_pool(unit(net.input, "embedder.embedder", 8, 7, 2, activation=activation))
    for stage, (width, depth) in enumerate([(8, 2), (16, 1), (24, 2)]):
        for index in range(depth):
            block = f"encoder.stages.{stage}.layers.{index}"
            stride = 1 if index else 2 if stage else first_stride
            if bottleneck:
                early, late = (stride, 1) if stride_early else (1, stride)
                y = unit(x, f"{block}.layer.0", width // 4, 1, early, activation="Relu")
                y = unit(y, f"{block}.layer.1", width // 4, 3, late, activation="Relu")
                y = unit(y, f"{block}.layer.2", width)
            else:
                y = unit(x, f"{block}.layer.0", width, 3, stride, activation="Relu")
                y = unit(y, f"{block}.layer.1", width, 3)
            if stride > 1 or x[1] != width:
                x = unit(x, f"{block}.shortcut", width, 1, stride)
            x = net.activate(net.join("Add", y, x), activation)
    return net.finish(x, None if bare else "classifier.1")


def timm_resnet(
    bottleneck=True, groups=1, deep=False, excite=False, smooth=None, activation="Relu", **options
):
    """`deep` is the D variant. `smooth` names a method of Network that replaces the strides."""
    net = Network(**options)

    def unit(x, convolution, norm, filters, size, stride=1, **more):
        late = smooth and stride > 1
        stride = 1 if late else stride
        x = net.unit(x, convolution, norm, filters, size, stride, activation=activation, **more)
        return getattr(net, smooth)(x) if late else x

    if deep:
        x = net.unit(net.input, "conv1.0", "conv1.1", 3, 3, 2, activation=activation)
        x = unit(unit(x, "conv1.3", "conv1.4", 4, 3), "conv1.6", "bn1", 8, 3)
    else:
        x = net.unit(net.input, "conv1", "bn1", 8, 7, 2, activation=activation)
    if smooth == "blur_pool":
        x = net.max_pool(x, stride=1)
    x = getattr(net, smooth or "max_pool")(x)

    for stage, (width, depth) in enumerate([(12, 1), (16, 2), (16, 1), (24, 1)], 1):
        for index in range(depth):
            block = f"layer{stage}.{index}."
            stride = 2 if stage > 1 and index == 0 else 1
            if bottleneck:
                y = unit(x, block + "conv1", block + "bn1", 8, 1)
                y = unit(y, block + "conv2", block + "bn2", 8, 3, stride, groups=groups)
                y = net.unit(y, block + "conv3", block + "bn3", width)
            else:
                y = unit(x, block + "conv1", block + "bn1", width, 3, stride)
                y = net.unit(y, block + "conv2", block + "bn2", width, 3)
            if excite:
                gate = net.activate(y, "GlobalAveragePool")
                gate = net.activate(net.convolve(gate, block + "se.fc1", 4, bias=True), "Relu")
                gate = net.convolve(gate, block + "se.fc2", width, bias=True)
                y = net.join("Mul", y, net.activate(gate, "Sigmoid"))
            if index == 0 and deep:
                x = net.average_pool(x, ceil_mode=1) if stride > 1 else x
                x = net.unit(x, block + "downsample.1", block + "downsample.2", width)
            elif index == 0:
                x = net.unit(x, block + "downsample.0", block + "downsample.1", width, 1, stride)
            x = net.activate(net.join("Add", y, x), activation)
    return net.finish(x, "fc")


def mobilenet(timm, depths=(1, 2, 3, 4, 3, 3, 1), size=3):
    """Some stages are as wide as the one before, as happens at small width multipliers."""
    net = Network()
    stem = ("conv_stem", "bn1") if timm else ("features.0.0", "features.0.1")
    x = net.unit(net.input, *stem, 4, 3, 2, activation="Relu6")
    position = 0
    stages = zip((4, 4, 6, 8, 8, 10, 12), depths, (1, 2, 2, 2, 1, 2, 1), strict=True)
    for stage, (width, depth, first_stride) in enumerate(stages):
        for index in range(depth):
            position += 1
            if timm:
                block = f"blocks.{stage}.{index}."
                parts = (
                    "conv_pw bn1 conv_dw bn2 conv_pwl bn3" if stage else "conv_dw bn1 conv_pw bn2"
                )
            else:
                block = f"features.{position}.conv."
                parts = "0.0 0.1 1.0 1.1 2 3" if stage else "0.0 0.1 1 2"
            names = [block + part for part in parts.split()]
            stride = 1 if index else first_stride
            y = net.unit(x, *names[:2], 3 * x[1], activation="Relu6") if stage else x
            y = net.unit(y, *names[-4:-2], y[1], size, stride, y[1], activation="Relu6")
            y = net.unit(y, *names[-2:], width)
            x = net.join("Add", y, x) if stride == 1 and x[1] == width else y
    head = ("conv_head", "bn2") if timm else ("features.18.0", "features.18.1")
    x = net.unit(x, *head, 20, activation="Relu6")
    return net.finish(x, "classifier" if timm else "classifier.1")


def recipe_of(model):
    """The keys that are set, with "labels" as a list."""
    recipe, values, index = lib.fv_model_recipe(model), {}, 0
    while key := lib.fv_recipe_key(index):
        if value := lib.fv_recipe_value(recipe, key):
            values[os.fsdecode(key)] = os.fsdecode(value)
        index += 1
    if count := lib.fv_recipe_label_count(recipe):
        values["labels"] = [lib.fv_recipe_label(recipe, i).decode() for i in range(count)]
    return values
