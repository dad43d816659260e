"""What all commands share: help, options, exit status, interrupts and the progress bar."""

import contextlib
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from capi import BUILD, ROOT, lib
from colours import RECIPE, assert_fails, json_lines, save_classifier, save_picture

COMMANDS = ["classify", "detect", "segment", "depth", "embed", "prepare", "run", "inspect", "bench"]
COMMANDS += ["eval classify", "eval detect", "eval segment", "eval track"]
COMMANDS += ["track", "compare", "doctor", "convert", "quantize"]


@pytest.fixture
def model(tmp_path):
    return save_classifier(tmp_path / "colours.onnx")


@pytest.fixture
def red(tmp_path):
    return save_picture(tmp_path / "red.png", "red")


def test_version_is_the_headers(fovea):
    name, version = fovea("--version").stdout.split()
    assert name == "fovea"
    assert f'FV_VERSION "{version}"' in (ROOT / "include/fovea/status.h").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_the_manual_has_each_option(fovea, command):
    assert f"\n  {command} " in fovea("--help").stdout
    done = fovea(*command.split(), "--help")
    assert fovea("help", *command.split()).stdout == done.stdout
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Example:\n  fovea {command} " in done.stdout
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [word for word in done.stdout.split() if word[:2] == "--" and word not in manual] == []


def test_every_recipe_key_has_a_flag(fovea):
    flags = fovea("inspect", "--help").stdout.split()
    count = 0
    while key := lib.fv_recipe_key(count):
        assert f"--{key.decode()}" in flags
        count += 1
    assert count > 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage"),
        ("clasify m p", "clasify"),
        ("eval", "fovea eval classify"),
        ("eval nothing m p", "fovea eval classify"),
        ("eval classify m p", "--truth"),
        ("classify m", "too few"),
        ("classify m p --thread 2", "--thread"),
        ("classify m p --seconds=2", "--seconds"),
        ("classify m p --threads", "needs a value"),
        ("classify m p --labels --json", "needs a value"),
        ("classify m p --threads 0", '"0"'),
        ("classify m p --batch 2.5", '"2.5"'),
        ("classify m p --top=-1", '"-1"'),
        ("classify m p --top 99999999999999999999", "whole number"),
        ("classify m p --json=yes", "no value"),
        ("classify m p --device tpu", "reference"),
        ("classify m p --size big", "big"),
        ("classify m p --fit squash", "letterbox"),
        ("inspect m other", "other"),
        ("run m --input x.npy", "--output"),
        ("run m -o out --mean 0", "--mean"),
        ("bench m --seconds nan", "nan"),
        ("bench m --precision f64", "f32|f16"),
        ("classify m p --precision int8", "fovea quantize"),
        ("bench m --requests 100000", "limit"),
    ],
)
def test_wrong_usage(fovea, line, words):
    assert_fails(fovea(*line.split()), 2, words)


def test_options_stand_anywhere_in_either_form(fovea, model, red):
    plain = json_lines(fovea("classify", model, red, "--json", "--top", 2, "--mean", "-0.5"))
    assert json_lines(fovea("classify", "--mean=-0.5", model, "--top=2", "--json", red)) == plain
    red.rename(red.with_name("--top"))
    done = fovea("classify", "--json", model, "--", "--top", cwd=red.parent)
    assert json_lines(done)[0]["source"] == "--top"


@pytest.mark.parametrize("command", ["inspect", "bench", "classify"])
def test_a_bad_model_is_named(fovea, tmp_path, red, command):
    rest = [red] if command == "classify" else []
    assert_fails(fovea(command, tmp_path / "absent.onnx", *rest), 1, "absent.onnx")
    (tmp_path / "page.onnx").write_text("<!DOCTYPE html><html></html>")
    assert_fails(fovea(command, tmp_path / "page.onnx", *rest), 1, "page.onnx", "HTML")


def test_engine_flags_reach_the_engine(fovea, model):
    [report] = json_lines(fovea("inspect", model, "--json", "--device", "reference"))
    assert report["device"].startswith("reference")
    done = fovea("bench", model, "--skip-passes", "nonsense")
    assert done.returncode != 0
    assert "nonsense" in done.stderr
    done = fovea("bench", model, "--device", "cuda:99")
    assert done.returncode != 0
    assert "no device 'cuda:99'" in done.stderr


def test_a_failed_write_is_a_failure(fovea, model, red):
    for arguments in (["--help"], ["inspect", model], ["classify", model, red, "--json"]):
        with Path("/dev/full").open("w") as full:
            done = fovea(*arguments, capture_output=False, stdout=full, stderr=subprocess.PIPE)
        assert done.returncode == 1
        assert "standard output" in done.stderr


def start(*arguments, **streams):
    return subprocess.Popen([BUILD / "fovea", *arguments], **streams)


def test_ctrl_c_leaves_whole_lines(model, red, tmp_path):
    (tmp_path / "many.txt").write_text("red.png\n" * 100_000)
    arguments = ["classify", model, tmp_path / "many.txt", "--json", *RECIPE]
    with start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        lines = process.stdout.readlines()
        assert b"cancel" not in process.stderr.read()
    assert process.returncode == -signal.SIGINT
    assert len(lines) < 50_000
    assert set(lines) <= {first}


def test_a_terminal_gets_a_bar_that_ctrl_c_takes_away(model):
    screen, terminal = pty.openpty()
    with start("bench", model, "--seconds=100", stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while more := os.read(screen, 1000):
                shown += more
        assert process.stdout.read() == b""
    os.close(screen)
    assert process.returncode == -signal.SIGINT
    assert b"measuring [" in shown
    assert shown.endswith(b"\r\x1b[K")
