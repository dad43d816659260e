"""The loop over sources that the commands share: patterns, limits, threads, memory and video."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from capi import BUILD
from colours import (
    PIXELS,
    RECIPE,
    assert_fails,
    json_lines,
    save_classifier,
    save_picture,
    save_video,
)
from oracle import make_model
from PIL import Image


@pytest.fixture
def classify(fovea, tmp_path):
    model = save_classifier(tmp_path / "colours.onnx")
    return lambda *words: fovea("classify", model, *RECIPE, "--json", *words, cwd=tmp_path)


def sources(done, status=0):
    return [line["source"] for line in json_lines(done, status)]


def test_a_pattern_is_expanded_unless_it_names_a_file(classify, tmp_path):
    for name in ("a/1.png", "a/b/2.png", "a/[1].png", "3.png"):
        save_picture(tmp_path / name, "red")
    assert sources(classify("a/?.png", "a/[1].png")) == ["a/1.png", "a/[1].png"]
    assert sources(classify("**/[23].png")) == ["./3.png", "./a/b/2.png"]
    assert_fails(classify("a/*.jpg"), 1, "a/*.jpg", "no pictures")


@pytest.mark.parametrize("flags", [["--threads=1"], ["--threads=3", "--batch=2"]])
def test_stop_on_error_keeps_what_came_before(classify, tmp_path, flags):
    for name in "abde":
        save_picture(tmp_path / f"all/{name}.png", "red")
    for name in "cf":
        (tmp_path / f"all/{name}.png").write_text("")
    done = classify("all", "all/a.png", "--stop-on-error", *flags)
    assert sources(done, 1) == ["all/a.png", "all/b.png"]
    assert re.findall(r"all/.\.png", done.stderr) == ["all/c.png"]
    assert_fails(classify("all/a.png", "*.jpg", "--stop-on-error"), 1, "*.jpg")


def test_pictures_obey_frames_and_refuse_what_only_a_video_has(classify, tmp_path):
    for name in "abc":
        save_picture(tmp_path / f"all/{name}.png", "red")
    assert sources(classify("all", "--frames=2")) == ["all/a.png", "all/b.png"]
    for flag in ("--live=never", "--tolerate-damage", "--timeout=1", "--camera-size=8x8"):
        assert_fails(classify("all", flag), 2, flag.partition("=")[0], "no source is one")
    video = save_video(tmp_path / "v.mkv", ["red"])
    assert len(sources(classify("all", video, "--live=never"))) == 4


def test_the_habits_of_other_programs_are_put_right(classify):
    assert_fails(classify("0"), 1, "/dev/video0")
    assert_fails(classify("a.png", "--conf=0.5"), 2, "no option --conf;", "--confidence")


def test_limits_refuse_only_what_is_past_them(classify, tmp_path):
    size = save_picture(tmp_path / "a.png", "red").stat().st_size
    assert sources(classify("a.png", "--max-pixels=117", f"--max-file-mb={size}e-6")) == ["a.png"]
    assert_fails(classify("a.png", "--max-pixels=116"), 1, "a.png", "116")
    assert_fails(classify("a.png", f"--max-file-mb={size - 1}e-6"), 1, "a.png", size - 1)
    assert_fails(classify(save_video(tmp_path / "v.mkv", ["red"]), "--max-pixels=100"), 1, "v.mkv")


def test_threads_and_batches_do_not_change_a_bit(fovea, tmp_path):
    random = np.random.default_rng(0)
    graph = """(float[N, 3, 32, 32] picture) => (float[N, 24] scores) {
        wide = Conv(picture, first)
        active = Relu(wide)
        maps = Conv(active, second)
        pooled = GlobalAveragePool(maps)
        scores = Flatten(pooled)
    }"""
    first, second = (random.normal(0, 0.1, (24, n, 3, 3)).astype(np.float32) for n in (3, 24))
    onnx.save(make_model(graph, first=first, second=second), tmp_path / "m.onnx")
    for index in range(23):
        shape = (*random.integers(20, 200, 2), 3)
        Image.fromarray(random.integers(0, 256, shape, np.uint8)).save(tmp_path / f"{index}.jpg")

    def run(*flags):
        return json_lines(fovea("classify", "m.onnx", ".", "--json", *flags, cwd=tmp_path))

    expected = run("--threads=1")
    assert len({json.dumps(line["classes"]) for line in expected}) == 23
    for threads, batch in ((2, 1), (5, 1), (3, 4), (32, 7)):
        assert run(f"--threads={threads}", f"--batch={batch}") == expected


def status_at_line(count, *words, cwd):
    """What /proc says of the command once it has printed this many lines, while it is still
    held up by the rest."""
    command = [BUILD / "fovea", "classify", "colours.onnx", *RECIPE, "--json", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=cwd, pipesize=4096) as process:
        for _ in range(count):
            assert process.stdout.readline()
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        process.stdout.read()
    assert process.returncode == 0
    return dict(line.split()[:2] for line in lines if len(line.split()) > 1)


def test_memory_is_flat_and_no_thread_is_added(tmp_path):
    save_classifier(tmp_path / "colours.onnx", "N, 3, 32, 32")
    picture = save_picture(tmp_path / "a.png", "red")
    peaks = []
    for count in (200, 20000):
        folder = tmp_path / str(count)
        folder.mkdir()
        for index in range(count):
            os.link(picture, folder / f"{index}.png")
        status = status_at_line(count - 100, folder.name, "--threads=3", cwd=tmp_path)
        assert status["Threads:"] == "3"
        peaks.append(int(status["VmHWM:"]) * 1024)
    # The names themselves are held.
    assert peaks[1] - peaks[0] < 20000 * 100


@pytest.mark.parametrize("flags", [["--threads=1"], ["--threads=3", "--batch=2"]])
def test_a_video_gives_a_line_for_each_frame(classify, tmp_path, flags):
    colours = ["red", "green", "green", "blue", "red", "blue", "green"]
    save_video(tmp_path / "v.mkv", colours)
    save_picture(tmp_path / "a.png", "blue")
    first, *frames, last = json_lines(classify("a.png", "v.mkv", "a.png", *flags))
    assert first == last
    assert first.keys() == {"source", "classes"}
    assert [(one["source"], one["frame"], one["classes"][0]["index"]) for one in frames] == [
        ("v.mkv", index, list(PIXELS).index(colour)) for index, colour in enumerate(colours)
    ]
    assert [one["seconds"] for one in frames] == pytest.approx(np.arange(7) / 25)
    assert json_lines(classify("v.mkv", "v.mkv", "--frames=3", *flags)) == frames[:3] * 2


def test_a_bad_video_is_reported_and_the_others_go_on(classify, fovea, tmp_path):
    whole = save_video(tmp_path / "v.mkv", ["red"] * 200).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    save_picture(tmp_path / "a.png", "blue")
    done = classify("absent.mp4", "cut.mkv", "a.png")
    *frames, last = sources(done, 1)
    assert (set(frames), last) == ({"cut.mkv"}, "a.png")
    assert "absent.mp4" in done.stderr
    assert done.stderr.count("cut.mkv") == 1
    assert_fails(classify("v.mkv", "--camera-size=wide"), 2, "WxH")
    assert_fails(
        fovea("eval", "classify", "m.onnx", "v.mkv", "--truth=t", cwd=tmp_path), 2, "video"
    )


def test_an_interrupt_ends_a_live_video_with_its_summary(tmp_path):
    save_video(tmp_path / "v.mkv", ["red"] * 1500)
    model = save_classifier(tmp_path / "colours.onnx")
    command = [BUILD / "fovea", "classify", model, "v.mkv", "--live=always", "--top=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        assert re.fullmatch(r"v.mkv  frame \d+  \d+\.\d{3} s\n", process.stdout.readline())
        process.send_signal(signal.SIGINT)
        lines, errors = process.stdout.readlines(), process.stderr.read()
    assert process.returncode == -signal.SIGINT
    assert len(lines) % 2 == 1
    assert re.search(r"\d+ frames? dropped to keep up, 0 reconnections\n.* ms a frame", errors)
