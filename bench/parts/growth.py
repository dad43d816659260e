"""How the time and the memory of loading grow, from a large model to one of ten times its size."""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import large_models
from bench.checks import Failure
from bench.figures import FOVEA, Result
from bench.tables import number, print_head, print_notes, print_row
from bench.workshop import Workshop

Writer = Callable[[Path, int], Path]

LEAST, USUAL, LARGE = 2, 1000, 10_000  # layers
MOST_GROWTH = 15  # linear is 10, and quadratic 100; caches make the larger a little slower
MODELS: dict[str, Writer] = {
    "ONNX": large_models.onnx_chain,
    "ONNX, branches concatenated": large_models.onnx_concatenation,
    "ONNX, branches summed": large_models.onnx_sum,
    "ONNX, an output for each layer": large_models.onnx_outputs,
    "ONNX, shapes and views": large_models.onnx_views,
    "OpenVINO IR": large_models.openvino,
    "Darknet": large_models.darknet,
    "TensorFlow": large_models.tensorflow,
    "TFLite": large_models.tflite,
    "Checkpoint": large_models.checkpoint,
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def load(fovea: Path, model: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a process that loads a model and runs it briefly."""
    shape = ["--shape=1x3x16x16"] if model.is_dir() else []
    command = [str(fovea), "bench", str(model), "--json", "--threads=1", "--seconds=1e-6", *shape]
    before = cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.strip())
    return cpu_seconds() - before, json.loads(done.stdout)["peak_rss_mb"]


def measure(shop: Workshop, title: str, write: Writer) -> Result:
    result = Result(title)
    for count in (LEAST, USUAL, LARGE):
        with tempfile.TemporaryDirectory(dir=shop.folder("growth")) as folder:
            turn = partial(load, shop.build / "fovea", write(Path(folder), count))
            try:
                samples = [turn() for _ in range(shop.referee.rounds)]
            except Failure as failure:
                return Result(title, failures={FOVEA: str(failure)})
        result.times[str(count)] = [seconds for seconds, _ in samples]
        result.megabytes[str(count)] = [megabytes for _, megabytes in samples]
    return result


def cells(samples: dict[str, list[float]], unit: float) -> list[str]:
    """What the smallest model takes is the process's own, and is left out."""
    if not samples:
        return ["-"] * 3
    least, usual, large = (statistics.median(samples[str(n)]) * unit for n in (LEAST, USUAL, LARGE))
    ratio = (large - least) / (usual - least)
    verdict = "" if ratio <= MOST_GROWTH else " **missed**"
    return [number(usual - least, 0), number(large - least, 0), number(ratio) + verdict]


def growth(shop: Workshop) -> list[Result]:
    columns = [
        column
        for unit in ("CPU ms", "MB")
        for column in (f"{USUAL:,} layers, {unit}", f"{LARGE:,}", "Ratio")
    ]
    print_head(f"Growth of loading (target: at most {MOST_GROWTH} times)", ["Model", *columns])
    results = []
    for title, write in MODELS.items():
        results.append(result := measure(shop, title, write))
        print_row(title, *cells(result.times, 1000), *cells(result.megabytes, 1))
    print_notes(results)
    return results
