"""Running Fovea on the fake card. The loader reads its path once, so each use is a new process."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

from capi import BUILD

FAKE = BUILD / "tests/libfake_cuda.so"


class Card:
    """`settings` are the FAKE_CUDA_ variables of fake/fake.h, in lower case."""

    def __init__(self, folder, opt_ins="", libraries=None, **settings):
        self.log = folder / "calls"
        path = BUILD / "tests/fake-cuda" if libraries is None else link(folder / "lib", libraries)
        self.environment = {
            **os.environ,
            **{f"FAKE_CUDA_{name.upper()}": str(value) for name, value in settings.items()},
            "FAKE_CUDA_LOG": str(self.log),
            "FOVEA_CUDA": opt_ins,
            "LD_LIBRARY_PATH": str(path),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }

    def run(self, program, *arguments, **options):
        command = [program, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, timeout=600, check=False, **options
        )

    def fovea(self, *arguments):
        return self.run(BUILD / "fovea", *arguments, text=True)

    def call(self, function, *arguments):
        """Gives what a function of a test's module returns."""
        done = self.run(sys.executable, __file__, input=pickle.dumps((function, arguments)))
        assert done.returncode == 0, done.stderr.decode()
        return pickle.loads(done.stdout)

    def calls(self):
        """How often the last process called each of NVIDIA's functions."""
        return Counter(self.log.read_text().split())


def link(folder: Path, names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).symlink_to(FAKE)
    return folder


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), sys.stdout.buffer)
