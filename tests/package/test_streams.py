"""Many pictures through a predictor: lists, folders, iterators and videos."""

import gc
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from videos import frame_times, make_video

import fovea

from .scenes import assert_same, paint, predictor_for, save_pictures, stalling_camera, walk

FRAMES = [paint(walk(frame)) for frame in range(12)]
LOSSLESS = "-c:v", "ffv1", "-pix_fmt", "bgr0"


@pytest.fixture(scope="module", params=[(1, 1), (3, 4)], ids=["alone", "in batches"])
def detector(request):
    threads, batch_size = request.param
    return predictor_for("detect", threads=threads, batch_size=batch_size)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("video") / "walk.mkv", FRAMES, *LOSSLESS, rate=10)


@pytest.fixture
def paths(tmp_path):
    return save_pictures(tmp_path / "frames", FRAMES)


def assert_walks(found, frames=range(12)):
    found = list(found)
    assert [results.index for results in found] == list(frames)
    for results in found:
        assert_array_equal(results.boxes, list(walk(results.index).values()))
    return found


def test_a_list_of_every_form_gives_a_list(detector, paths):
    forms = str, lambda path: path.read_bytes(), Image.open, lambda path: np.array(Image.open(path))
    found = detector([forms[number % 4](path) for number, path in enumerate(paths)])
    assert isinstance(found, list)
    for results, frame in zip(assert_walks(found), FRAMES, strict=True):
        assert_same(results, detector(frame))
        assert_array_equal(results.picture, frame)
    assert [results.source for results in found[:5]] == [str(paths[0]), *[None] * 3, str(paths[4])]
    assert detector([]) == []


def test_arrays_of_pictures(detector):
    assert_walks(detector(np.stack(FRAMES)[..., ::-1], bgr=True))
    ragged = np.empty(2, object)
    ragged[:] = FRAMES[0], FRAMES[1].repeat(2, 0)
    assert [results.height for results in detector(ragged)] == [64, 128]


def test_a_long_list_goes_in_parts(detector, monkeypatch):
    monkeypatch.setattr("fovea._stream._BYTES_IN_PART", 4 * FRAMES[0].nbytes)
    assert_walks(detector(FRAMES))


def test_folders_patterns_and_list_files(detector, paths, tmp_path):
    (tmp_path / "list.txt").write_text("\n".join(map(str, paths)))
    for source in paths[0].parent, f"{tmp_path}/*/0*.png", tmp_path / "list.txt":
        found = detector(source)
        assert iter(found) is found
        assert [results.source for results in assert_walks(found)] == list(map(str, paths))
    assert_walks(detector.stream(paths[0]), [0])
    with pytest.raises(FileNotFoundError, match="matches no pictures"):
        detector(tmp_path / "*.jpg")


def test_an_iterator_is_asked_for_one_picture_at_a_time(detector):
    buffer = np.empty_like(FRAMES[0])

    def camera():
        for frame in FRAMES:
            buffer[:] = frame
            yield buffer

    assert_walks(detector(camera()))


@pytest.mark.parametrize("kind", [list, iter])
def test_bad_pictures_raise_in_their_turn_or_are_reported(detector, paths, kind):
    paths[5].write_bytes(paths[5].read_bytes()[:-40])
    pictures = [*paths[:2], b"", paths[3], FRAMES[4] / 2, paths[5], Image.open(paths[5]), paths[7]]
    stream = detector.stream(kind(pictures))
    assert_walks([next(stream), next(stream)], [0, 1])
    with pytest.raises(fovea.FormatError, match="empty"):
        next(stream)
    errors = {}
    assert_walks(detector.stream(kind(pictures), on_error=errors.__setitem__), [0, 1, 3, 7])
    kinds = [fovea.FormatError, fovea.ShapeError, fovea.FormatError, fovea.FormatError]
    assert (list(errors), list(map(type, errors.values()))) == ([2, 4, 5, 6], kinds)
    assert "picture 4: " in str(errors[4])
    assert all(str(paths[5]) in str(errors[index]) for index in (5, 6))


def test_a_videos_frames_have_times_and_pictures(detector, video):
    found = assert_walks(detector(video))
    assert_allclose([results.seconds for results in found], frame_times(video))
    assert_array_equal([results.picture for results in found], FRAMES)
    assert found[3].source == str(video)
    assert "walk.mkv frame 3 96x64: red" in repr(found[3])
    for source in video, FRAMES:
        assert all(one.picture is None for one in detector.stream(source, keep_pictures=False))


def test_a_video_is_read_by_hand_and_then_by_a_run(detector, video):
    with fovea.Video(video) as frames:
        assert (frames.width, frames.height, frames.frame_rate, frames.live) == (96, 64, 10, False)
        first = [next(frames), next(frames)]
        assert (frames.index, frames.seconds) == (1, pytest.approx(0.1))
        rest = detector(frames)
        with pytest.raises(ValueError, match="given to a run"):
            next(frames)
        assert_walks(rest, range(2, 12))
    assert_array_equal(first, FRAMES[:2])


def test_closing_a_video_ends_those_who_wait_for_it(detector, tmp_path):
    with stalling_camera(tmp_path, 2) as address:
        for reader in iter, detector.stream:
            camera = fovea.Video(f"tcp://{address}", timeout=3600)
            frames = reader(camera)
            next(frames)
            threading.Timer(0.1, camera.close).start()
            assert camera.live and len(list(frames)) < 200
            assert list(frames) == []
            del camera, frames


def test_a_broken_video_gives_its_frames_and_then_its_error(detector, video, tmp_path):
    (tmp_path / "cut.mkv").write_bytes(video.read_bytes()[:-400])
    errors = {}
    found = list(detector.stream(tmp_path / "cut.mkv", on_error=errors.__setitem__))
    assert 0 < len(assert_walks(found, range(len(found)))) < 12
    assert list(errors) == [len(found)]
    assert "cut.mkv" in str(errors[len(found)])
    with pytest.raises(FileNotFoundError, match=r"missing\.mp4"):
        detector(tmp_path / "missing.mp4")


def test_a_stream_keeps_what_it_needs_and_may_be_dropped_midway(paths, video):
    for source in paths * 20, video:
        predictor = predictor_for("detect", threads=3)
        stream = predictor.stream(source)
        del predictor
        gc.collect()
        assert_walks([next(stream), next(stream)], [0, 1])
        cycle = [stream]
        cycle.append(cycle)
        del stream, cycle
        gc.collect()
