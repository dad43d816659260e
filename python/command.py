#!python
"""The `fovea` command of a wheel: becomes the program that lies inside the package."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    # Finding the package is far quicker than importing it, and NumPy with it.
    package = importlib.util.find_spec("fovea")
    if package is None or not package.submodule_search_locations:
        sys.exit(f"fovea: {sys.executable} has no package fovea; install fovea-engine again")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(f"{package.submodule_search_locations[0]}/_lib/fovea", ["fovea", *sys.argv[1:]])


if __name__ == "__main__":
    main()
