"""Fixtures that the tests share."""

import os
import shutil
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


@pytest.fixture(scope="session")
def _small_files(tmp_path_factory):
    # Its imports are slow, and few tests need them.
    from small_files import save_all

    return save_all(tmp_path_factory.mktemp("small"))


@pytest.fixture
def small_files(_small_files, tmp_path):
    """The test's own folder with a small file of each kind that Fovea reads."""
    return shutil.copytree(_small_files, tmp_path / "files")
