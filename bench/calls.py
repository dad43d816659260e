"""The contestants that use the Python package, and their models."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.task import Array, Task

sys.path.insert(0, str(Path(os.environ["FOVEA_BUILD"], "python")))

import fovea
from fovea import ops

Call = Callable[[fovea.CompiledModel, fovea.InferRequest, Array], Array]
FORMS: dict[str, Call] = {
    "compiled(x)[0]": lambda compiled, _, x: compiled(x)[0],
    "request.infer(x)[0]": lambda _, request, x: request.infer(x)[0],
    'request.infer({"x": x})["y"]': lambda _, request, x: request.infer({"x": x})["y"],
    "request.infer([x], share_inputs=True)[0]": lambda _, request, x: request.infer([x], True)[0],
}


def save(kind: str, path: str) -> Task:
    """Writes a model. For an input of ones, its outputs are all 1."""
    shapes = {"small": [1, 8], "large": [1, 3, 224, 224], "network": [1, 64, 56, 56]}
    x = ops.parameter(shapes[kind], name="x")
    y = ops.relu(x) if kind == "small" else x
    for _ in range(4 if kind == "network" else 0):
        y = ops.convolution(
            y, np.full((64, 64, 3, 3), 1 / 576, np.float32), [1, 1], [0, 0], [0, 0], [1, 1]
        )
    y = y if kind == "small" else ops.reduce_mean(y, [2, 3])
    y.output(0).set_names({"y"})
    fovea.save_model(fovea.Model(y, [x]), path, compress_to_fp16=False)
    return Task(lambda _: [])


def _load(path: str) -> tuple[fovea.CompiledModel, Array]:
    compiled = fovea.compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return compiled, np.ones(compiled.input().shape, np.float32)


def call(path: str, form: str) -> Task:
    (compiled, x), once = _load(path), FORMS[form]
    request = compiled.create_infer_request()
    return Task(lambda _: [once(compiled, request, x)])


def side_by_side(path: str, threads: int, count: int) -> Task:
    """`count` inferences in all."""
    (compiled, x), pool = _load(path), ThreadPoolExecutor(threads)
    requests = [compiled.create_infer_request() for _ in range(threads)]

    def work(request: fovea.InferRequest) -> Array:
        return [request.infer(x, share_inputs=True)[0] for _ in range(count // threads)][-1]

    return Task(lambda _: list(pool.map(work, requests)))
