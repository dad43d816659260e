"""Every program through the real NVRTC, judged by the assembler's own report."""

import re
import subprocess
from pathlib import Path

import pytest
from capi import BUILD

PROGRAMS = Path(__file__).parents[3] / "src/backend/gpu/kernels/programs.h"

# The C library's sine and cosine keep an array on the stack, for huge arguments.
MAY_USE_THE_STACK = {"FUNCTIONS"}

FIGURES = {
    "registers": r"Used (\d+) registers",
    "stack": r"(\d+) bytes stack frame",
    "spilled": r"(\d+) bytes spill stores",
}


def read_report(report):
    figures = {name: max(map(int, re.findall(words, report))) for name, words in FIGURES.items()}
    return figures | {"shared": sum(map(int, re.findall(r"(\d+) bytes smem", report)))}


@pytest.mark.parametrize("architecture", [75, 87, 90])
def test_programs_compile_without_spills(architecture):
    command = [BUILD / "tests/compile_kernels", str(architecture)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    reports = dict(part.split("\n", 1) for part in done.stdout.split("== ")[1:])
    assert list(reports) == re.findall(r"^ +X\((\w+),", PROGRAMS.read_text(), re.MULTILINE)

    for name, report in reports.items():
        figures = read_report(report)
        print(f"sm_{architecture} {name:12}", *(f"{n:6} {what}" for what, n in figures.items()))
        assert f"for 'sm_{architecture}'" in report
        assert "warning" not in report
        assert figures["spilled"] == 0
        assert figures["stack"] == 0 or name in MAY_USE_THE_STACK
