"""What the Python package adds to a call, and what two of its threads gain.

It needs no peer, so it also runs alone: python -m bench.parts.package BUILD
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.checks import Failure
from bench.figures import FOVEA, Result
from bench.tables import number, print_head, print_notes, print_row, spread, verdict
from bench.task import Array
from bench.turns import Entry, Job, Referee

if TYPE_CHECKING:
    from bench.workshop import Workshop

MOST_MICROSECONDS, LEAST_GAIN = 20, 1.8
IN_A_RUN = 40  # inferences, which the threads divide among them
SHARING = ["compiled(x)[0]", "request.infer([x], share_inputs=True)[0]"]
COPYING = ["request.infer(x)[0]", 'request.infer({"x": x})["y"]']


def all_ones(outputs: list[Array]) -> str:
    if not outputs or not all(np.allclose(output, 1, rtol=1e-3) for output in outputs):
        raise Failure("gives a wrong answer")
    return ""


def seconds_in_c(build: Path, model: Path, requests: int, seconds: float) -> float:
    """Of one inference: the median latency, or for several requests the share of their time."""
    options = ["--threads", requests, "--requests", requests, "--seconds", seconds, "--json"]
    command = map(str, [build / "fovea", "bench", model, *options])
    report = json.loads(subprocess.run(list(command), capture_output=True, check=True).stdout)
    return float(report["latency_ms"]["median"] / 1e3 if requests == 1 else 1 / report["fps"])


def race(
    build: Path,
    referee: Referee,
    kind: str,
    count: int,
    jobs: Mapping[str, tuple[str, dict[str, object]]],
    in_c: Mapping[str, int],
) -> Result:
    """`jobs` make `count` inferences in a run. `in_c` has the numbers of requests to try in C."""
    model, result = build / f"bench/call-{kind}.onnx", Result(kind)
    referee.expect(Job("bench.calls:save", {"kind": kind, "path": model}))
    entries = [
        Entry(name, Job(f"bench.calls:{function}", {"path": model} | more), all_ones)
        for name, (function, more) in jobs.items()
    ]
    with referee.line_up(entries, 1, result) as workers:

        def turn(name: str, _: int) -> float:
            if name in in_c:
                return seconds_in_c(build, model, in_c[name], referee.seconds)
            return float(workers[name].ask("turn", 0, referee.seconds)) / count

        referee.take_turns([*in_c, *workers], turn, referee.rounds, result)
    return result


def calls(build: Path, referee: Referee) -> list[Result]:
    print_head("A call from Python", ["Model", "Call", "C, µs", "More from Python, µs", "Target"])
    results = []
    for kind, forms in (("small", SHARING + COPYING), ("large", SHARING)):
        names = {f"{FOVEA}, {form}": form for form in forms}
        jobs: dict[str, tuple[str, dict[str, object]]] = {
            name: ("call", {"form": form}) for name, form in names.items()
        }
        results.append(result := race(build, referee, kind, 1, jobs, {"C": 1}))
        in_c = np.array(result.times["C"]) * 1e6
        for name in (name for name in names if name in result.times):
            more = statistics.median(np.array(result.times[name]) * 1e6 - in_c)
            outcome = (
                f"under {MOST_MICROSECONDS} {'met' if more < MOST_MICROSECONDS else '**missed**'}"
            )
            print_row(
                kind, f"`{names[name]}`", number(statistics.median(in_c)), number(more), outcome
            )
    print_notes(results)
    return results


def threads(build: Path, referee: Referee) -> Result:
    print_head("Two threads with a request each", ["From", "One, ms", "Gain from two", "Target"])
    jobs: dict[str, tuple[str, dict[str, object]]] = {
        f"{FOVEA} {count}": ("side_by_side", {"threads": count, "count": IN_A_RUN})
        for count in (1, 2)
    }
    result = race(build, referee, "network", IN_A_RUN, jobs, {"C 1": 1, "C 2": 2})
    for title, name, target in (("Python", FOVEA, LEAST_GAIN), ("C", "C", None)):
        gain = result.ratio(f"{name} 2", [f"{name} 1"])
        print_row(
            title, number(result.milliseconds(f"{name} 1"), 2), spread(gain), verdict(gain, target)
        )
    print_notes([result])
    return result


def python(shop: "Workshop") -> list[Result]:
    return [*calls(shop.build, shop.referee), threads(shop.build, shop.referee)]


def main(folder: str) -> int:
    build = Path(folder).resolve()
    os.environ["FOVEA_BUILD"] = str(build)
    (build / "bench").mkdir(exist_ok=True)
    referee = Referee(rounds=9, seconds=0.1, log=build / "bench/workers.log")
    return any(result.failures for result in [*calls(build, referee), threads(build, referee)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
