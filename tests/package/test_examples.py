"""The programs in examples/ and the snippets of the manual, on models that are made here."""

import json
import subprocess
import sys

import numpy as np
import pytest
from capi import ROOT
from numpy.testing import assert_allclose
from oracle import run_onnxruntime
from PIL import Image
from videos import frame_times, make_video

from . import scenes
from .manual import run_snippets
from .scenes import BOXES, paint, save_model, save_pictures, walk

FRAMES = [paint(walk(frame)) for frame in range(6)]


@pytest.fixture
def run(tmp_path):
    def run_example(name, *arguments, task=None):
        if task:
            (tmp_path / "recipe.json").write_text(json.dumps(scenes.TASKS[task][1]))
            arguments = save_model(task, tmp_path / "net.onnx"), *arguments, "--recipe=recipe.json"
        command = [sys.executable, ROOT / "examples" / name, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run_example


def test_classify(run, tmp_path):
    [path] = save_pictures(tmp_path, FRAMES[:1])
    batch = FRAMES[0].transpose(2, 0, 1)[None] / np.float32(255)
    [[logits]] = run_onnxruntime(scenes.classifier(), [batch])
    source, *classes = run("classify.py", path, task="classify")
    assert source == str(path)
    assert [line.split()[1] for line in classes] == ["abcdefg"[i] for i in np.argsort(-logits)[:5]]


def test_detect(run, tmp_path):
    [path] = save_pictures(tmp_path, [paint(BOXES)])
    lines = run("detect.py", path, "drawn.png", task="detect")
    assert lines == ["0.98  [5, 9, 30, 41]  red", "0.82  [50, 20, 91, 33]  blue"]
    assert (np.array(Image.open(tmp_path / "drawn.png")) != paint(BOXES)).any()


def test_track(run, tmp_path):
    video = make_video(tmp_path / "walk.mkv", FRAMES, "-c:v", "ffv1", "-pix_fmt", "bgr0", rate=5)
    reid = "--reid", save_model("embed", tmp_path / "reid.onnx")
    assert run("track.py", video, "out.mp4", *reid, task="detect") == ["1  red", "1  green"]
    assert_allclose(frame_times(tmp_path / "out.mp4"), np.arange(6) / 5, atol=1e-3)


def test_load(run, tmp_path):
    paths = save_pictures(tmp_path / "photos", FRAMES)
    (tmp_path / "photos/broken.jpg").touch()
    crops = [
        Image.open(path).resize((384, 256), Image.BILINEAR).crop((80, 16, 304, 240))
        for path in paths
    ]
    values = np.reshape(crops, (-1, 3)) / 255
    count, mean, deviation = (
        np.array(line.split()[1:], float) for line in run("load.py", "photos")
    )
    assert count == [6]
    assert_allclose([mean, deviation], [values.mean(axis=0), values.std(axis=0)], atol=1e-4)


def test_the_manuals_snippets(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_snippets(data, tmp_path)
    assert names["found"].labels.tolist() == ["person"] * 3
    assert (names["features"].shape, names["one"].shape) == ((3, 512), (1, 3, 224, 224))
    assert len(frame_times(tmp_path / "tracked.mp4")) == 4
