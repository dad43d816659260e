"""What holds for every folder of tests."""

import os
import signal
import sys
from pathlib import Path

import pytest

# Before any test imports ONNX Runtime, which would send usage reports.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The package that `make python` builds, for the tests and for the programs that they start.
PACKAGE = Path(os.environ.get("FOVEA_BUILD", Path(__file__).parents[1] / "build")) / "python"
sys.path.insert(0, str(PACKAGE))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGE), os.getenv("PYTHONPATH")]))


@pytest.fixture(scope="session", autouse=True)
def _interruptible_commands():
    """A shell has its background jobs ignore Ctrl-C, and the commands that we start would inherit
    that. A handler is not inherited: it leaves them the default action."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real models, pictures and data sets."""
    folder = os.environ.get("FOVEA_TEST_DATA")
    if not folder:
        pytest.skip("FOVEA_TEST_DATA is not set")
    return Path(folder)
