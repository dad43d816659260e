"""The package as a user gets it: from a wheel and from git, in a new environment elsewhere.

Both compile the library, and the second takes the latest commit, not the working tree.
"""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CLASSIFY = """
import sys, fovea
assert fovea.__file__.startswith(sys.prefix), fovea.__file__
results = fovea.Predictor(sys.argv[1], recipe="imagenet")(sys.argv[2])
results.plot()  # by a module
print(results.classes[0])
"""


def run(*command, cwd, check=True, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def build_wheel(folder, **options):
    return run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder, **options)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build_wheel(folder)
    (path,) = folder.glob("*.whl")
    return path


def test_the_wheel_serves_every_python_and_holds_every_module(wheel):
    assert wheel.name.startswith("fovea_engine-") and "-cp310-abi3-" in wheel.name
    names = set(zipfile.ZipFile(wheel).namelist())
    modules = ("camera", "download", "draw", "ffmpeg", "gpu", "window")
    assert {f"fovea/_lib/fovea-{name}.so" for name in modules} | {"fovea/py.typed"} <= names


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_classifies_a_photo(source, request, data, tmp_path):
    model = data / "models/onnx-mobilenetv2/mobilenet_v2_float.onnx"
    name, truth = (data / "datasets/imagenet-200/labels.txt").read_text().split()[:2]
    photo = data / "datasets/imagenet-200/images" / name
    run(sys.executable, "-m", "venv", "elsewhere", cwd=tmp_path)
    programs = tmp_path / "elsewhere/bin"
    wanted = request.getfixturevalue("wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(programs / "pip", "install", wanted, cwd=tmp_path)

    by_package = run(programs / "python", "-c", CLASSIFY, model, photo, cwd=tmp_path).stdout
    arguments = ["classify", model, photo, "--recipe", "imagenet", "--json"]
    by_command = json.loads(run(programs / "fovea", *arguments, cwd=tmp_path).stdout)
    assert int(by_package) == by_command["classes"][0]["index"] == int(truth)
    assert run(programs / "fovea", "juggle", cwd=tmp_path, check=False).returncode == 2


def test_missing_libraries_are_named_with_their_packages(tmp_path):
    done = build_wheel(tmp_path, check=False, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert done.returncode
    assert "apt-get install libjpeg-dev libpng-dev libexif-dev" in done.stdout + done.stderr
