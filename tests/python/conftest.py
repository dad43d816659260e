"""Fixtures that the tests share."""

import os
import subprocess

import pytest
from capi import BUILD


@pytest.fixture(scope="session")
def fovea():
    """Runs the built command. `env` adds to the environment; other options go to subprocess.run."""

    def run(*arguments, env=None, **options):
        command = [BUILD / "fovea", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 300} | options
        return subprocess.run(command, env=os.environ | (env or {}), check=False, **options)

    return run
