"""The C API and host.h, as cffi gives them. generate.py derives both from the headers."""

from typing import Any

ffi: Any
lib: Any
