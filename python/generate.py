"""Writes the C source of `fovea._native`, from what the preprocessor makes of the headers.

Usage: generate.py COMPILER OUTPUT.c
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cffi

HERE = Path(__file__).resolve().parent
LINE_MARKER = re.compile(r'# \d+ "(.*)"')
# An include guard has no value, FV_API is no number, and the version is asked of the library.
NUMBER = re.compile(r'#define (FV_(?!API\b)\w+) [^"\s]')


def declarations(compiler: str) -> Iterator[str]:
    """The lines that our own headers contribute, in the subset of C that cffi reads."""
    command = [compiler, "-E", "-dD", "-std=c11", "-D__attribute__(x)=", "-I../include", "host.h"]
    text = subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout
    is_ours = False
    for line in text.splitlines():
        if marker := LINE_MARKER.match(line):
            is_ours = marker[1] == "host.h" or marker[1].startswith("../include/")
        elif is_ours and (number := NUMBER.match(line)):
            yield f"#define {number[1]} ..."
        elif is_ours and not line.startswith("#"):
            yield line


def main(compiler: str, output: str) -> None:
    builder = cffi.FFI()
    builder.cdef("\n".join(declarations(compiler)))
    builder.set_source("fovea._native", '#include "host.h"', compiler_verbose=False)
    # cffi leaves an equal file untouched, and the build would then find it stale for good.
    Path(output).unlink(missing_ok=True)
    builder.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
