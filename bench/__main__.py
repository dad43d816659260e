"""Times Fovea beside other runtimes, and prints the paired ratios as Markdown tables."""

import argparse
import dataclasses
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench import chart
from bench.figures import FOVEA, GENERAL, MOBILE
from bench.networks import NETWORKS, Network
from bench.parts import (
    detection,
    folder,
    formats,
    growth,
    latency,
    package,
    pictures,
    precisions,
    scoring,
    startup,
    tracking,
)
from bench.turns import Referee
from bench.workshop import Workshop

PARTS = {
    "networks": latency.headline,
    "families": latency.families,
    "int8": precisions.int8,
    "yolov4": precisions.yolov4,
    "formats": formats.formats,
    "startup": startup.startup,
    "growth": growth.growth,
    "pictures": pictures.pictures,
    "folder": folder.folder,
    "detection": detection.detection,
    "scoring": scoring.scoring,
    "tracking": tracking.tracking,
    "python": package.python,
}
PEERS = {peer.lower().replace(" ", ""): peer for peer in GENERAL + MOBILE}
PACKAGES = [*PEERS, "pnnx", "pillow", "opencv-python-headless", "pycocotools", "numpy", "scipy"]


def network(word: str) -> Network:
    if word in NETWORKS:
        return NETWORKS[word]
    if not Path(word).is_file():
        raise argparse.ArgumentTypeError(f"{word} is neither a file nor in {', '.join(NETWORKS)}")
    return Network(word, Path(word).name, target=None, file=str(Path(word).resolve()))


def count(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(word)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("networks", nargs="*", type=network, help=f"ONNX files, or of {', '.join(NETWORKS)}")
    add("--parts", nargs="+", choices=PARTS, help="all; with networks named, the first two")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--threads", nargs="+", type=count, default=[1, 2])
    add("--rounds", type=count, default=9)
    add("--seconds", type=float, default=0.1, help="of a turn, which has at least two runs")
    add("--many", type=count, default=20_000, help="pictures in the largest folder")
    add("--build", type=Path, default=Path("build"), help="Fovea's; work goes into its bench/")
    add("--torch-python", help="a Python with torchvision and onnx; BUILD/bench-torch's")
    add("--json", type=Path, help="for every sample; BUILD/bench/results.json")
    add("--chart", type=Path, help="BUILD/bench/speed.svg")
    options = parser.parse_args()
    if not (options.build / "libfovea.so").exists():
        parser.error(f"there is no {options.build / 'libfovea.so'}; run make")
    python = options.torch_python or str(options.build / "bench-torch/bin/python")
    if not (found := shutil.which(python)):
        parser.error(f"there is no {python}; run make bench, or give --torch-python")
    options.torch_python = str(Path(found).absolute())
    return options


def set_up(options: argparse.Namespace) -> Workshop:
    build, data = options.build.resolve(), os.environ.get("FOVEA_TEST_DATA")
    os.environ["FOVEA_BUILD"] = str(build)
    log = build / "bench/workers.log"
    log.parent.mkdir(exist_ok=True)
    log.write_text("")
    return Workshop(
        Referee(options.rounds, options.seconds, log),
        build,
        Path(data).resolve() if data else None,
        options.torch_python,
        sorted(set(options.threads)),
        [peer for word, peer in PEERS.items() if word in options.peers],
        options.networks,
        options.many,
    )


def describe(shop: Workshop) -> dict[str, Any]:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{found[1] if found else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"
    if "FOVEA_ISA" in os.environ:
        machine += f", FOVEA_ISA={os.environ['FOVEA_ISA']}"
    ours = subprocess.check_output([shop.build / "fovea", "--version"], text=True).strip()
    versions = [ours, *(f"{name} {version(name)}" for name in PACKAGES)]
    rules = {"threads": shop.threads, "rounds": shop.referee.rounds}
    return {"machine": machine, "versions": versions, **rules, "parts": {}}


def main() -> int:
    """Fails if Fovea could not run or gave a wrong answer. A missed target is only shown."""
    options = parse()
    shop = set_up(options)
    saved, failed = describe(shop), False
    path = options.json or shop.build / "bench/results.json"
    print(f"# Benchmarks\n\n{saved['machine']}; {', '.join(saved['versions'])}.")
    print(f"Ratios are medians of {options.rounds} paired rounds, with quartiles in brackets.")
    for name in options.parts or (["networks", "families"] if options.networks else PARTS):
        results = PARTS[name](shop)
        failed |= any(who.startswith(FOVEA) for result in results for who in result.failures)
        saved["parts"][name] = [dataclasses.asdict(result) for result in results]
        path.write_text(json.dumps(saved, indent=1) + "\n")
    print(f"\nWrote {path}", file=sys.stderr)
    if saved["parts"].get("networks"):
        path = options.chart or shop.build / "bench/speed.svg"
        path.write_text(chart.draw(saved))
        print(f"Wrote {path}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
