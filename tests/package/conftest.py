"""What holds for every test of the package."""

import pytest

from fovea._native import ffi, lib


@pytest.fixture(autouse=True, scope="module")
def _own_notes():
    """A process has one log callback, which tests/python may have replaced, or left notes with."""
    lib.fv_log_set_callback(lib.host_log, ffi.NULL)
    while lib.host_next_note(ffi.new("fv_log_level *")):
        pass
