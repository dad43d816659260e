"""Times in PyTorch the network that `time_yolo --export FOLDER` wrote, and prints Fovea's ratios.

As there, a run goes from f32 in the host's memory to f32 there, and its outputs are checked first.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn import functional

LEAST_RUNS = 3
SECONDS_OF_RUNS = 1.0

# Each takes a layer's attributes and its inputs.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Conv": lambda a, x, w, b: functional.conv2d(x, w, b, int(a["strides"]), int(a["pads"])),
    "Mish": lambda a, x: functional.mish(x, inplace=True),
    "LeakyRelu": lambda a, x: functional.leaky_relu(x, a["alpha"], inplace=True),
    "Add": lambda a, x, y: x + y,
    "Concat": lambda a, *parts: torch.cat(parts, 1),
    "MaxPool": lambda a, x: functional.max_pool2d(
        x, int(a["kernel_shape"]), int(a["strides"]), int(a["pads"])
    ),
    "Resize": lambda a, x, scales: functional.interpolate(x, scale_factor=scales[2:]),
}


class Layer(NamedTuple):
    number: int
    operator: str
    inputs: list[int]
    attributes: dict[str, float]


class Cell(NamedTuple):
    precision: str
    size: int
    batch: int
    tolerance: float


def read_tensor(path: Path) -> Any:
    return torch.from_file(str(path), size=path.stat().st_size // 4, dtype=torch.float32)


def read_layers(folder: Path) -> Iterable[Layer]:
    for line in (folder / "layers.txt").read_text().splitlines():
        number, operator, *words = line.split()
        pairs = [word.split("=") for word in words if "=" in word]
        inputs = [int(word) for word in words if "=" not in word]
        yield Layer(int(number), operator, inputs, {name: float(text) for name, text in pairs})


class Network:
    """The layers in eager mode: FP32 in PyTorch's usual layout, FP16 channels-last."""

    def __init__(self, folder: Path, device: str, precision: str) -> None:
        halves = precision == "FP16"
        self.device = device
        self.type = torch.float16 if halves else torch.float32
        self.layout = torch.channels_last if halves else torch.contiguous_format
        layers = list(read_layers(folder))
        self.input = next(layer.number for layer in layers if layer.operator == "Input")
        self.outputs = [layer.number for layer in layers if layer.operator == "Output"]
        self.steps = [layer for layer in layers if layer.operator in OPERATORS]
        scales = {layer.inputs[1] for layer in self.steps if layer.operator == "Resize"}
        self.constants = {}
        for layer in layers:
            if layer.operator == "Constant":
                data = read_tensor(folder / f"{layer.number}.f32").reshape(layer.inputs)
                is_scale = layer.number in scales
                self.constants[layer.number] = data.tolist() if is_scale else self.place(data)

    def place(self, tensor: Any) -> Any:
        placed = tensor.to(self.device).to(self.type)
        return placed.contiguous(memory_format=self.layout) if placed.dim() == 4 else placed

    def __call__(self, pictures: Any) -> list[Any]:
        values = {**self.constants, self.input: self.place(pictures)}
        for number, operator, inputs, attributes in self.steps:
            values[number] = OPERATORS[operator](attributes, *(values[i] for i in inputs))
        return [values[number].float().contiguous().cpu() for number in self.outputs]


def measure(network: Network, folder: Path, cell: Cell) -> float:
    """Frames a second, or NaN if the outputs are not those of Fovea's CPU device."""
    samples = sorted(folder.glob(f"sample-{cell.size}-*.f32"))
    pictures = read_tensor(samples[0]).reshape(-1, 3, cell.size, cell.size)[: cell.batch].clone()
    for found, path in zip(network(pictures), samples[1:], strict=True):
        expected = read_tensor(path)[: found.numel()]
        error = float((found.flatten() - expected).abs().max() / expected.abs().max())
        if not error <= cell.tolerance:
            print(f"FAILED PyTorch's {cell.precision} at {cell.size}: off by {error:.2g}")
            return math.nan
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < SECONDS_OF_RUNS:
        start = time.perf_counter()
        network(pictures)
        times.append(time.perf_counter() - start)
    return cell.batch / statistics.median(times)


def read_figures(folder: Path) -> dict[str, dict[Cell, float]]:
    """Fovea's frames a second, by its opt-ins."""
    figures: dict[str, dict[Cell, float]] = {}
    for line in (folder / "figures.txt").read_text().splitlines():
        precision, size, batch, tolerance, frames, *opt_ins = line.split()
        cell = Cell(precision, int(size), int(batch), float(tolerance))
        figures.setdefault(f" with {opt_ins[0]}" if opt_ins else "", {})[cell] = float(frames)
    return figures


def print_table(title: str, cells: list[Cell], figures: dict[Cell, float]) -> None:
    texts = {
        cell[:3]: "FAILED" if math.isnan(figure) else f"{figure:.2f}"
        for cell, figure in figures.items()
    }
    found = {(cell.precision, cell.batch) for cell in cells}
    columns = sorted(found, key=lambda column: (column[0] != "FP32", column[1]))
    print(f"\n{title}\n| Network    |", *(f"{name}, B={batch} |" for name, batch in columns))
    print("|---" * (len(columns) + 1) + "|")
    for size in sorted({cell.size for cell in cells}):
        row = (texts.get((name, size, batch), "left out") for name, batch in columns)
        print(f"| YOLOv4 {size} |", *(f"{text:>9} |" for text in row))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=math.inf, help="begins no figure later")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    on_gpu = arguments.device.startswith("cuda")
    if on_gpu and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} is left out: it has no CUDA device")
        return 0
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # it would round FP32's products as FP16 does

    fovea = read_figures(arguments.folder)
    cells = sorted({c for own in fovea.values() for c in own}, key=lambda c: (c.batch, c.size))
    names = {cell.precision for cell in cells}
    networks = {name: Network(arguments.folder, arguments.device, name) for name in names}
    frames = {
        cell: measure(networks[cell.precision], arguments.folder, cell)
        for cell in cells
        if time.monotonic() < deadline
    }
    device = torch.cuda.get_device_name(arguments.device) if on_gpu else arguments.device
    title = f"PyTorch {torch.__version__} on {device}, in frames a second"
    print_table(title, cells, frames)
    for opt_ins, own in fovea.items():
        ratios = {cell: own[cell] / frames[cell] for cell in own if cell in frames}
        print_table(f"Fovea{opt_ins}, in times PyTorch's frames", cells, ratios)
    return int(any(map(math.isnan, frames.values())))


if __name__ == "__main__":
    sys.exit(main())
