"""The installed copy, used from outside the tree as its users will."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from capi import BUILD, ROOT
from detectors import picture
from oracle import make_model

STRICT = "-Wall", "-Wextra", "-Wpedantic", "-Werror"
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(fovea 0.1 REQUIRED COMPONENTS static)
add_executable(shared classify.c)
target_link_libraries(shared fovea::fovea)
add_executable(static classify.c)
target_link_libraries(static fovea::static)
"""


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the installation, so that no path can have been built in."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first", "--strip")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libfovea.so"))


@pytest.fixture
def folder(tmp_path):
    """Has the example, and a classifier of a picture's strongest colour."""
    shutil.copy(ROOT / "examples/classify.c", tmp_path)
    text = "(float[1, 3, 8, 8] x) => (float[1, 3] y) { m = GlobalAveragePool (x) y = Flatten (m) }"
    onnx.save(make_model(text), tmp_path / "colours.onnx")
    picture(tmp_path).rename(tmp_path / "orange.png")
    return tmp_path


def assert_classifies(program, folder, **options):
    assert run(program, "colours.onnx", "orange.png", cwd=folder, **options).startswith("0 ")


def needed_by(program):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", program))


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_each_header_compiles_alone(prefix, compiler):
    headers = sorted((prefix / "include/fovea").rglob("*.h"))
    assert len(headers) == len(list((ROOT / "include/fovea").rglob("*.h")))
    run(*compiler.split(), *STRICT, "-fsyntax-only", "-I", prefix / "include", *headers)


def test_pkg_config(library, folder):
    found = os.environ | {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "fovea", env=found).split()
    run("c++", "-x", "c++", *STRICT, "classify.c", "-o", "shared", *flags, cwd=folder)
    assert "libfovea.so.0" in needed_by(folder / "shared")
    assert_classifies("./shared", folder, env=os.environ | {"LD_LIBRARY_PATH": str(library.parent)})

    flags = run("pkg-config", "--cflags", "--libs", "--static", "fovea", env=found)
    flags = flags.replace("-lfovea", "-l:libfovea.a").split()
    run("cc", "-std=c99", *STRICT, "classify.c", "-o", "static", *flags, cwd=folder)
    assert_classifies("./static", folder)


def test_cmake_package(prefix, folder):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-S", folder, "-B", folder / "out", f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja")
    run("cmake", "--build", folder / "out")
    for name in "shared", "static":
        assert ("libfovea.so.0" in needed_by(folder / "out" / name)) == (name == "shared")
        assert_classifies(folder / "out" / name, folder)


def test_the_command_finds_its_library_and_modules(prefix, library, folder):
    command = prefix / "bin/fovea"
    assert str(prefix) in run("ldd", command)
    run(command, "prepare", "orange.png", "--recipe=imagenet", "--preview=seen.png", cwd=folder)
    assert "opencl:0" in run(command, "devices")
    installed = {path.name for path in library.parent.glob("fovea-*.so")}
    assert installed == {path.name for path in BUILD.glob("fovea-*.so")}


def test_the_library_is_small_and_needs_no_media_library(library):
    assert library.stat().st_size < 3_000_000
    assert not [name for name in needed_by(library) if re.search("av|cairo|SDL|curl|CL|cuda", name)]


def declared(headers):
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^FV_API [^;(]*?\b(fv_\w+)\(", text, re.MULTILINE))


def test_exported_symbols(prefix, library):
    """A name may join the list. It may never leave it."""
    exported = set(run("nm", "-D", "--defined-only", "--format=just-symbols", library).split())
    headers = set((prefix / "include/fovea").rglob("*.h"))
    assert exported == declared(headers)
    stable = declared(one for one in headers if "tools" not in str(one.relative_to(prefix)))
    assert sorted(stable) == (ROOT / "packaging/symbols.txt").read_text().split()


def test_the_manual_page_has_every_command(prefix):
    page = (prefix / "share/man/man1/fovea.1").read_text()
    commands = re.findall(r"^  (\w+(?: \w+)?)  ", run(prefix / "bin/fovea", "--help"), re.MULTILINE)
    assert len(commands) > 15
    listed = page[page.index(".SH COMMANDS") : page.index(".SH OPTIONS")]
    assert [name for name in commands if not re.search(rf'^\.B.*[ "]{name}\b', listed, re.M)] == []


@pytest.mark.slow
def test_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("fovea_*.deb")
    assert "libjansson" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert run(Path(tmp_path, "root/usr/bin/fovea"), "--version").startswith("fovea ")
