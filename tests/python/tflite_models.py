"""Writing small TFLite models with LiteRT's schema classes, and running them in LiteRT."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from capi import DEVICES, Engine, Model, Request
from oracle import assert_agrees


@dataclass
class Tensor:
    """An input of the model that is fed `array`, or else a constant.

    As an operator's output it needs only a type for `array`. Plain arrays stand for constants.
    """

    array: object
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    fed: bool = False


def fed(array, *quantization):
    return Tensor(array, *quantization, fed=True)


def record(kind, **fields):
    """One of the schema's tables."""
    table = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class Graph:
    """A subgraph. Operators take the tensor indices that earlier ones gave, or Tensors."""

    def __init__(self, model=None):
        self.model = model or record(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[record("Buffer")]
        )
        self.graph = record("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        self.feeds = []

    def buffer(self, content):
        self.model.buffers.append(record("Buffer", data=np.frombuffer(content, np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, given):
        if given is None or type(given) is int:
            return -1 if given is None else given
        if isinstance(given, list):
            given = np.int32(given)
        given = given if isinstance(given, Tensor) else Tensor(given)
        index = len(self.graph.tensors)
        has_data = not isinstance(given.array, type)
        array = np.asarray(given.array) if has_data else np.zeros((), given.array)
        kind = getattr(schema.TensorType, array.dtype.name.upper())
        tensor = record("Tensor", name=f"t{index}", type=kind, shape=list(array.shape))
        if given.scale is not None:
            scales = np.atleast_1d(given.scale)
            tensor.quantization = record(
                "QuantizationParameters",
                scale=scales.tolist(),
                zeroPoint=np.broadcast_to(given.zero_point, scales.shape).tolist(),
                quantizedDimension=given.axis,
            )
        if given.fed:
            self.graph.inputs.append(index)
            self.feeds.append(array)
        elif has_data:
            tensor.buffer = self.buffer(array.tobytes())
        self.graph.tensors.append(tensor)
        return index

    def add(self, name, inputs, outputs=(np.float32,), options=None, custom=None):
        """Appends an operator, whose outputs become the graph's."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        self.model.operatorCodes.append(
            record(
                "OperatorCode",
                builtinCode=code,
                version=2 if name == "BROADCAST_TO" else 1,  # it has no version 1
                deprecatedBuiltinCode=min(code, 127),
                customCode=name if code == schema.BuiltinOperator.CUSTOM else None,
            )
        )
        operator = record(
            "Operator",
            opcodeIndex=len(self.model.operatorCodes) - 1,
            inputs=[self.tensor(one) for one in inputs],
            outputs=[self.tensor(one) for one in outputs],
            customOptions=custom and list(custom),
        )
        kind = type(options).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, kind):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        elif options:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            operator.builtinOptions2 = options
        self.graph.operators.append(operator)
        self.graph.outputs = list(operator.outputs)
        return operator.outputs

    def pack(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def single(*operator, **settings):
    graph = Graph()
    graph.add(*operator, **settings)
    return graph


def run_litert(content, inputs, resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    interpreter = Interpreter(
        model_content=content, num_threads=1, experimental_op_resolver_type=resolver
    )
    ports = interpreter.get_input_details()
    for port, array in zip(ports, inputs, strict=True):
        interpreter.resize_tensor_input(port["index"], array.shape, strict=True)
    interpreter.allocate_tensors()
    for port, array in zip(ports, inputs, strict=True):
        interpreter.set_tensor(port["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def runs(content, inputs):
    """Fovea's outputs, twice from each device."""
    model = Model(content)
    for device in DEVICES:
        request = Request(Engine(model, device, threads=1))
        yield request.run(inputs)
        yield request.run(inputs)


def assert_runs_as_litert(graph, steps=0, **options):
    """Quantised outputs may be `steps` apart, as LiteRT rounds in fixed point."""
    content = graph.pack()
    expected = run_litert(content, graph.feeds, **options)
    for found in runs(content, graph.feeds):
        for one, other in zip(found, expected, strict=True):
            if steps:
                assert (one.dtype, one.shape) == (other.dtype, other.shape)
                assert np.abs(one.astype(int) - other).max() <= steps
            else:
                assert_agrees(one, other)
