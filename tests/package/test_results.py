"""What results do beyond holding arrays: rows, drawings, files and pickles."""

import io
import os
import pickle
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from capi import BUILD
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from PIL import Image
from videos import assert_quarters, frame_times, make_video, quarters

import fovea

from . import scenes
from .scenes import BOXES, HEIGHT, WIDTH, assert_same, paint, predictor_for, save_pictures, walk

SCENE = paint(BOXES).repeat(4, 0).repeat(4, 1)


@pytest.fixture(scope="module")
def found():
    return predictor_for("detect")(SCENE)


def test_rows_are_iterated_and_selected(found):
    blue = fovea.Answer(class_index=2, label="blue", score=found.scores[1], box=(200, 80, 364, 132))
    assert (len(found), found[-1], list(found)[1]) == (2, blue, blue)
    for rows in found.labels == "blue", [1], slice(1, None):
        assert list(found[rows]) == [blue]
    assert len(found) == 2 and not found[:0] and predictor_for("depth")(SCENE)
    with pytest.raises(IndexError):
        found[2]
    with pytest.raises(TypeError, match="are a map"):
        predictor_for("segment")(SCENE)[:1]
    with pytest.raises(TypeError, match=r"use \.embeddings"):
        list(predictor_for("embed")(SCENE))
    with pytest.raises(AttributeError, match=r"results of detect have no depth, but .*boxes"):
        _ = found.depth


def test_the_text_of_each_task(found):
    assert repr(found) == "<Results detect 384x256: red 0.98, blue 0.82>"
    assert repr(found[:0]) == "<Results detect 384x256: nothing>"
    assert repr(predictor_for("segment")(paint(BOXES))).endswith("96x64: red 91%, blue 9%>")
    assert repr(predictor_for("depth")(SCENE)).endswith(": inverse, from 0 to 3.29>")
    assert repr(predictor_for("embed")(SCENE)).endswith(": 1 of length 12>")
    assert repr(predictor_for("classify", max_results=7)(SCENE)).endswith(", and 2 more>")


def test_a_plot_marks_the_boxes_that_are_left(found):
    before = SCENE.copy()
    marked = (found[1:].plot() != SCENE).any(axis=2)
    assert marked[80:132, 200].all() and marked[131, 200:364].all()
    assert not marked[:, :150].any()
    assert_array_equal(SCENE, before)
    assert_array_equal(found.plot(bgr=True), found.plot()[..., ::-1])
    assert_array_equal(found.plot(SCENE[..., ::-1].copy(), bgr=True), found.plot(bgr=True))


@pytest.mark.parametrize("task", ["detect", "segment", "depth"])
def test_drawings_are_the_commands_also_after_a_pickle(task, tmp_path):
    [picture] = save_pictures(tmp_path, [SCENE])
    recipe = scenes.TASKS[task][1]
    (tmp_path / "names.txt").write_text("\n".join(scenes.COLORS))
    keys = recipe | ({"labels": tmp_path / "names.txt"} if "labels" in recipe else {})
    flags = [str(word) for key, value in keys.items() for word in (f"--{key}", value)]
    model = scenes.save_model(task, tmp_path / "net.onnx")
    flags += ["-o" if task == "detect" else "--draw", tmp_path / "theirs.png"]
    subprocess.run([BUILD / "fovea", task, model, picture, *flags], check=True, capture_output=True)
    original = predictor_for(task)(picture)
    results = pickle.loads(pickle.dumps(original))
    assert_same(results, original)
    results.save(tmp_path / "ours.png")
    for drawing in tmp_path / "ours.png", io.BytesIO(results._repr_png_()):
        assert_array_equal(Image.open(drawing), Image.open(tmp_path / "theirs.png"))


def test_results_without_a_picture_need_one(found, tmp_path, monkeypatch):
    detector = predictor_for("detect")
    [bare] = detector.stream([SCENE], keep_pictures=False)
    assert bare._repr_png_() is None
    with pytest.raises(ValueError, match="no picture"):
        bare.plot()
    assert_array_equal(bare.plot(SCENE), found.plot())

    [path] = save_pictures(tmp_path, [SCENE])
    monkeypatch.chdir(tmp_path)
    results = detector(path.name)
    os.chdir("/")
    assert_array_equal(results.plot(), found.plot())
    save_pictures(tmp_path, [SCENE[1:]])
    with pytest.raises(fovea.ShapeError, match="no longer of 384x256"):
        results.plot()


def test_an_overlay_joins_results_and_forgets_a_failed_frame(found):
    overlay, regions = fovea.Overlay(), predictor_for("segment")(SCENE)
    with pytest.raises(ValueError, match="embeddings cannot be drawn"):
        overlay.draw(found, predictor_for("embed")(SCENE))
    assert_array_equal(overlay.draw(picture=SCENE), SCENE)
    both = overlay.draw(found, regions)
    assert (both != found.plot()).any() and (both != regions.plot()).any()
    edited = found[:]
    edited.scores = edited.scores[:1]
    with pytest.raises(fovea.ShapeError, match=r"scores must be \[2\], not \[1\]"):
        edited.plot()


@pytest.mark.parametrize(("count", "mode"), [(3, "P"), (300, "I;16")])
def test_a_class_map_is_saved_as_numbers(tmp_path, count, mode):
    pixels = noise(WIDTH, HEIGHT)
    model = scenes.mixer(np.eye(count, 3, 3 - count)).SerializeToString()
    fovea.Predictor(model, head="segment", **scenes.PLAIN)(pixels).save_class_map(
        tmp_path / "m.png"
    )
    saved = Image.open(tmp_path / "m.png")
    assert saved.mode == mode
    assert_array_equal(saved, pixels.argmax(axis=2).astype(int) + count - 3)


def test_pictures_are_read_and_written(tmp_path):
    pixels = noise(31, 17)
    fovea.write_image(tmp_path / "a.png", pixels[..., ::-1], bgr=True)
    assert_array_equal(Image.open(tmp_path / "a.png"), pixels)
    sizes = []
    for quality in 20, 95:
        fovea.write_image(tmp_path / "a.jpg", pixels, quality=quality)
        assert_array_equal(fovea.read_image(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg"))
        sizes.append((tmp_path / "a.jpg").stat().st_size)
    assert sizes[0] < sizes[1]
    with pytest.raises(fovea.UnsupportedError, match=r"a\.gif"):
        fovea.write_image(tmp_path / "a.gif", pixels)


def frames_of(path):
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield frame[..., ::-1]


def test_an_annotated_video_keeps_its_times(tmp_path):
    pictures = [paint(walk(frame)).repeat(2, 0).repeat(2, 1) for frame in range(5)]
    source = make_video(tmp_path / "in.mkv", pictures, "-c:v", "ffv1", rate=8)
    found = list(predictor_for("detect")(source))
    with fovea.VideoWriter(tmp_path / "out.mp4", quality=100) as writer:
        for results in found:
            writer.write(results)
        assert not (tmp_path / "out.mp4").exists()
    assert_allclose(frame_times(tmp_path / "out.mp4"), np.arange(5) / 8, atol=1e-3)
    for frame, results in zip(frames_of(tmp_path / "out.mp4"), found, strict=True):
        drawn, plain = (
            np.abs(frame - one.astype(int)).mean() for one in (results.plot(), results.picture)
        )
        assert drawn < plain / 2
    with pytest.raises(ValueError, match=r"out\.mp4 is closed"):
        writer.write(pictures[0])


def test_pictures_follow_each_other_at_the_frame_rate(tmp_path):
    writer = fovea.VideoWriter(tmp_path / "out.mp4", frame_rate=4)
    writer.write(quarters(64, 48))
    writer.write(quarters(64, 48)[..., ::-1], bgr=True)
    writer.write(Image.fromarray(quarters(64, 48)), seconds=2)
    with pytest.raises(ValueError, match="after the last"):
        writer.write(quarters(64, 48), seconds=1)
    del writer
    assert_allclose(frame_times(tmp_path / "out.mp4"), [0, 0.25, 2], atol=1e-3)
    for frame in fovea.Video(tmp_path / "out.mp4"):
        assert_quarters(frame, within=5)
    with pytest.raises(OSError, match="nowhere"):
        fovea.VideoWriter(Path(tmp_path, "nowhere", "out.mp4"))
