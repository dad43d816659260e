"""`fovea detect`: what it prints, writes and shows, with a model whose answers are planted."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from capi import BUILD
from centers import Maps, affine_fit, corners, numbers, project
from colours import assert_fails, json_lines
from PIL import Image
from videos import ffmpeg, frame_times, make_video, probe

SIZE, PICTURE, GROUND = (128, 96), (320, 240), (90, 60, 40)
BOXES = [(0, 0.9, (40, 50, 140, 200)), (1, 0.6, (180, 120, 300, 220))]
CAMERA = np.array([[200, 0, 160, 0], [0, 200, 120, 0], [0, 0, 1, 0.0]])
LABELS = ['<b>"Fußgänger"', "=car"]


def new_maps(**channels):
    return Maps(SIZE, affine_fit(PICTURE, SIZE, PICTURE[0]), hm=2, wh=2, reg=2, **channels)


def save_picture(path, size=PICTURE):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", size, GROUND).save(path, "PNG")


def save_video(path, count, rate=25):
    make_video(path, [np.full((240, 320, 3), GROUND, np.uint8)] * count, rate=rate)


@pytest.fixture
def words(tmp_path):
    maps = new_maps()
    for found in BOXES:
        maps.add_box(*found)
    onnx.save(maps.model(), tmp_path / "m.onnx")
    (tmp_path / "labels.txt").write_text("\n".join(LABELS), encoding="utf-8")
    save_picture(tmp_path / "a.png")
    return ["detect", "m.onnx", "--labels=labels.txt"]


@pytest.fixture
def detect(fovea, words, tmp_path):
    return lambda *more, **options: fovea(*words, *more, cwd=tmp_path, **options)


def assert_boxes_drawn(pixels):
    """Each box's left side has a colour of its own, and the middles are as they were."""
    pixels = np.asarray(pixels, int)
    sides = [pixels[170, x0 - 1 : x0 + 1] for _, _, (x0, *_) in BOXES]
    assert all(np.abs(side - GROUND).sum(axis=1).max() > 80 for side in sides)
    assert np.abs(sides[0] - sides[1]).sum(axis=1).max() > 40
    np.testing.assert_allclose(pixels[170, [90, 240]], [GROUND] * 2, atol=6)


def frames_of(path):
    raw = ffmpeg("-i", path, "-vsync", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, 240, 320, 3)


def test_text_and_json_say_the_same(detect):
    [line] = json_lines(detect("a.png", "--json"))
    found = line.pop("detections")
    assert line == {"source": "a.png", "frame": 0, "width": 320, "height": 240}
    for entry, (index, score, box) in zip(found, BOXES, strict=True):
        assert entry == {
            "box": pytest.approx(box, abs=0.01),
            "index": index,
            "label": LABELS[index],
            "score": pytest.approx(score, abs=1e-4),
        }
    assert [" ".join(row.split()) for row in detect("a.png").stdout.splitlines()] == [
        "a.png 2 objects",
        f"0.9000 40 50 140 200 {LABELS[0]}",
        f"0.6000 180 120 300 220 {LABELS[1]}",
    ]
    assert detect("a.png", "--confidence=0.95").stdout == "a.png  0 objects\n"


def test_a_solid_is_in_the_json_with_null_behind_the_camera(detect, tmp_path):
    solid = np.array([0.3, 0.2, 1.5]), np.array([1.5, 1.6, 4.0]), 1.4
    maps = new_maps(dep=1, rot=8, dim=3)
    maps.add_solid(1, 0.8, solid, CAMERA)
    onnx.save(maps.model(), tmp_path / "m.onnx")
    flags = ["a.png", f"--camera={numbers(CAMERA)}"]
    [line] = json_lines(detect(*flags, "--json", "-o", "out.png"))
    box = line["detections"][0]["box3d"]
    assert any(corner == [None, None] for corner in box["corners"])
    expected = project(CAMERA, corners(*solid))
    np.testing.assert_allclose(np.array(box.pop("corners"), float), expected, atol=0.05)
    assert box.pop("center") == pytest.approx(solid[0], abs=1e-3)
    assert box == pytest.approx({"height": 1.5, "width": 1.6, "length": 4, "yaw": 1.4}, abs=1e-3)
    assert "at 0.3 0.2 1.5 m, 4.0 long, 1.6 wide, 1.5 high, yaw 1.40" in detect(*flags).stdout


@pytest.mark.parametrize(("name", "kind"), [("new/b.PNG", "PNG"), ("b.jpeg", "JPEG")])
def test_a_picture_is_drawn_into_a_file(detect, tmp_path, name, kind):
    assert detect("a.png", "-o", name).returncode == 0
    with Image.open(tmp_path / name) as drawn:
        assert (drawn.format, drawn.size) == (kind, PICTURE)
        assert_boxes_drawn(drawn)


def test_a_video_keeps_its_timing(detect, tmp_path):
    save_video(tmp_path / "even.mp4", 5)
    uneven = ["-vf", "setpts=N*N/25/TB", "-vsync", "vfr", "-c:v", "ffv1"]
    ffmpeg("-i", tmp_path / "even.mp4", *uneven, tmp_path / "v.mkv")
    lines = json_lines(detect("v.mkv", "-o", "out.mp4", "--json", "--batch=2"))
    assert [line["frame"] for line in lines] == list(range(5))
    np.testing.assert_allclose(frame_times(tmp_path / "out.mp4"), np.arange(5) ** 2 / 25, atol=1e-3)
    for frame in frames_of(tmp_path / "out.mp4"):
        assert_boxes_drawn(frame)


def test_pictures_become_frames_and_a_bad_one_is_skipped(detect, tmp_path):
    save_picture(tmp_path / "in/1.png")
    (tmp_path / "in/2.png").write_text("nothing")
    save_picture(tmp_path / "in/3.png", (160, 120))
    done = detect("in", "a.png", "-o", "out.mp4", "--json")
    assert len(json_lines(done, status=1)) == 3
    assert done.stderr.count("stretched to the first one's, 320x240") == 1
    np.testing.assert_allclose(frame_times(tmp_path / "out.mp4"), np.arange(3) / 30, atol=1e-3)
    for frame in frames_of(tmp_path / "out.mp4"):
        assert_boxes_drawn(frame)


def test_a_folder_gets_a_file_for_each_source(detect, tmp_path):
    save_picture(tmp_path / "in/a.png")
    save_video(tmp_path / "v.mp4", 2)
    save_video(tmp_path / "w.mp4", 3)
    assert detect("a.png", "v.mp4", "w.mp4", "in", "-o", "run.one/").returncode == 0
    out = tmp_path / "run.one"
    assert sorted(path.name for path in out.iterdir()) == ["a-2.jpg", "a.jpg", "v.mp4", "w.mp4"]
    assert [len(frames_of(out / name)) for name in ("v.mp4", "w.mp4")] == [2, 3]
    assert_boxes_drawn(Image.open(out / "a-2.jpg"))


@pytest.mark.parametrize(
    ("more", "status", "cause"),
    [
        ("a.png -o a.png", 1, "input"),
        ("v.mp4 -o .", 1, "input"),
        ("a.png a.png -o b.png", 2, "folder"),
        ("a.png v.mp4 -o b.mp4", 2, "folder"),
        ("v.mp4 -o b.png", 2, ".mp4"),
        ("v.mp4 -o b.avi", 2, "b.avi"),
        ("a.png -o a.png/b.png", 1, "a.png"),
    ],
)
def test_an_output_that_cannot_be_is_refused_before_the_model_is_read(
    detect, tmp_path, more, status, cause
):
    (tmp_path / "m.onnx").unlink()
    (tmp_path / "v.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert_fails(detect(*more.split()), status, cause)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_modules_are_needed_only_for_drawing(words, tmp_path):
    home = tmp_path / "bare"
    home.mkdir()
    for name in "fovea", "libfovea.so.0":
        shutil.copy(BUILD / name, home)

    def run(*more):
        command = [home / "fovea", *words, "a.png", *more]
        env = os.environ | {"LD_LIBRARY_PATH": str(home)}
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )

    assert run().returncode == 0
    assert_fails(run("-o", "b.png"), 1, "the draw module cannot be loaded")
    assert_fails(run("-o", "b.png"), 1, "Install what Debian calls libcairo2-dev")
    assert_fails(run("--show"), 1, "the window module cannot be loaded")


def test_show_needs_a_display(detect, monkeypatch, tmp_path):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR":
        monkeypatch.delenv(name, raising=False)
    if Path("/dev/dri").exists():
        pytest.skip("SDL can show on this machine's console")
    done = detect("a.png", "--show", "-o", "out")
    assert_fails(done, 1, "no display")
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_show_plays_a_video_to_its_end(detect, tmp_path):
    save_video(tmp_path / "v.mp4", 4)
    done = detect("v.mp4", "--show", "--json", env={"SDL_VIDEODRIVER": "dummy"})
    assert len(json_lines(done)) == 4


@pytest.fixture
def start(words, tmp_path):
    """Starts a run with a window, and ends it if the test has not."""
    started = []

    def run(*more, **env):
        command = [BUILD / "fovea", *words, "--show", "--json", *more]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, stdout=subprocess.PIPE)
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def test_an_interrupt_ends_the_wait_at_a_picture(start, tmp_path):
    process = start("a.png", "a.png", "-o", "out.mp4", SDL_VIDEODRIVER="dummy")
    assert process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert not process.stdout.read()
    assert len(frames_of(tmp_path / "out.mp4")) == 1


@pytest.fixture
def display():
    """The name of an X server of the test's own."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def xdotool(display, *arguments):
    env = os.environ | {"DISPLAY": display}
    subprocess.run(["xdotool", *arguments], env=env, check=True, timeout=60, capture_output=True)


def press(display, title, *keys):
    """Waits for a window of that title first."""
    xdotool(display, "search", "--sync", "--onlyvisible", "--name", title, "windowfocus", "--sync")
    xdotool(display, "key", *keys)


@pytest.mark.slow
def test_keys_pause_step_and_quit_a_video(start, display, tmp_path):
    save_video(tmp_path / "v.mp4", 9, rate="1/600")
    process = start("v.mp4", "-o", "out.mp4", DISPLAY=display)
    press(display, "^v.mp4", "space")
    press(display, "paused", "space")
    press(display, "^v.mp4", "n", "Right", "x", "n")
    press(display, "paused", "q")
    assert process.wait(60) == 0
    # Three steps, and the frame that was ready to follow.
    assert len(process.stdout.readlines()) == 5
    assert len(probe(tmp_path / "out.mp4", "frame=best_effort_timestamp_time")) == 5


@pytest.mark.slow
def test_keys_go_through_pictures(start, display, tmp_path):
    for name in "bcd":
        save_picture(tmp_path / f"{name}.png")
    process = start("a.png", "b.png", "c.png", "d.png", DISPLAY=display)
    press(display, "a.png", "space")
    press(display, "b.png", "Right")
    press(display, "c.png", "Escape")
    assert process.wait(60) == 0
    assert len(process.stdout.readlines()) == 3
