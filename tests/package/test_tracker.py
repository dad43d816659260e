"""Trackers, on arrays, results and whole sources, and their saved state."""

import json
import pickle

import numpy as np
import pytest
from center_tracks import blob_camera, blob_network, paint_blobs
from numpy.testing import assert_allclose, assert_array_equal
from videos import make_video

import fovea

from .scenes import assert_same, paint, predictor_for, save_pictures, walk

FRAMES = [paint(walk(frame)) for frame in range(12)]


@pytest.fixture(scope="module")
def detector():
    return predictor_for("detect", confidence=0.1)


def boxes_at(frame):
    return list(walk(frame).values())


def assert_follows(found):
    assert [tracks.index for tracks in found] == list(range(12))
    for tracks in found:
        assert (tracks.ids.tolist(), tracks.labels.tolist()) == ([1, 2], ["red", "green"])
        assert_allclose(tracks.boxes, boxes_at(tracks.index), atol=1)
        assert_array_equal(tracks.detections.boxes[tracks.matches], boxes_at(tracks.index))


def test_plain_arrays_give_steady_ids():
    tracker = fovea.Tracker()
    for frame in range(12):
        order = [1, 0] if frame % 2 else [0, 1]
        tracks = tracker.update(np.array(boxes_at(frame))[order], classes=np.array([4.0, 9])[order])
        assert (tracks.ids.tolist(), tracks.matches.tolist()) == ([1, 2], order)
    assert_allclose(tracks.velocities, [[2, 0], [-2, 0]], atol=0.2)
    assert (tracks.classes.tolist(), tracks.ages.tolist()) == ([4, 9], [11, 11])
    assert (tracks[1].id, tracks[tracks.ids == 2].classes.tolist()) == (2, [9])
    assert repr(tracks) == "<Tracks track: #1 4, #2 9>"
    assert tracker.update().matches.tolist() == [-1, -1]
    assert tracker.update([], scores=[], features=[]).boxes.shape == (0, 4)
    assert repr(tracker) == "<Tracker auto: 14 frames>"


def test_parameters_take_effect():
    tracker = fovea.Tracker("bytetrack", max_age=2, min_hits=1)
    assert (tracker.kind, tracker.parameters["max_age"]) == ("bytetrack", 2)
    for gap, expected in (0, 1), (2, 1), (4, 2):
        for _ in range(gap):
            tracker.update()
        assert tracker.update(boxes_at(0)[:1]).ids.tolist() == [expected]
    tracker.set(min_area=1000)
    assert len(tracker.update(boxes_at(0)[:1])) == 0


def test_a_video_a_folder_and_results_are_followed_alike(detector, tmp_path):
    video = make_video(tmp_path / "walk.mkv", FRAMES, "-c:v", "ffv1", "-pix_fmt", "bgr0")
    save_pictures(tmp_path / "frames", FRAMES, "{}.png")
    tracker = fovea.Tracker()
    expected = [tracker.update(results) for results in detector(FRAMES)]
    assert_follows(expected)
    for source in video, tmp_path / "frames", tmp_path / "frames/*.png", iter(FRAMES):
        found = list(fovea.Tracker().follow(detector, source))
        assert_follows(found)
        assert_same(found[-1], expected[-1])
        assert_array_equal(found[-1].plot(), expected[-1].plot())


def test_an_overlay_gives_tracks_their_trails(detector):
    overlay = fovea.Overlay()
    for tracks in fovea.Tracker().follow(detector, FRAMES):
        drawn = overlay.draw(tracks)
    behind = np.s_[28, 19:24]
    assert drawn[behind].any(axis=1).all() and not tracks.plot()[behind].any()


@pytest.mark.parametrize("looks", ["features", "reid", None])
def test_looks_find_an_object_again(looks, tmp_path):
    """Deep SORT matches a track that was missed by its looks alone."""
    reid = predictor_for("embed") if looks == "reid" else None
    tracker = fovea.Tracker("deepsort", reid=reid, min_hits=1, coast=0)
    given = {"features": [[1, 0]]} if looks == "features" else {"picture": FRAMES[0]}
    for boxes in [boxes_at(0)[:1]] * 3 + [[]] * 3 + [boxes_at(0)[:1]]:
        tracks = tracker.update(boxes, **given if boxes else {})
    assert tracks.ids.tolist() == [1 if looks else 2]


def test_reid_takes_the_pictures_of_results(detector, tmp_path):
    tracker = fovea.Tracker("deepsort", reid=predictor_for("embed"), min_hits=1)
    assert_follows(list(tracker.follow(detector, save_pictures(tmp_path, FRAMES))))
    tracker.update(detector(tmp_path / "011.png"))
    tracker.save(tmp_path / "state.json")
    assert json.loads((tmp_path / "state.json").read_text())["embeddings"] == 26
    with pytest.raises(ValueError, match="needs the frame's picture"):
        tracker.update(boxes_at(12))


def test_saved_and_pickled_trackers_go_on_alike(detector, tmp_path):
    reid = predictor_for("embed")
    tracker = fovea.Tracker(reid=reid, max_age=7)
    list(tracker.follow(detector, FRAMES[:6]))
    tracker.save(tmp_path / "state.json")
    others = (
        fovea.Tracker.load(tmp_path / "state.json", reid=reid),
        pickle.loads(pickle.dumps(tracker)),
    )
    expected = list(tracker.follow(detector, FRAMES[6:]))[-1]
    for other in others:
        assert_same(list(other.follow(detector, FRAMES[6:]))[-1], expected)
        assert other.__getstate__()["state"] == tracker.__getstate__()["state"]
    assert_same(pickle.loads(pickle.dumps(expected)), expected)
    (tmp_path / "state.json").write_text("{}")
    with pytest.raises(fovea.FormatError, match=r"state\.json"):
        fovea.Tracker.load(tmp_path / "state.json")


def test_centertrack_is_fed_the_previous_frame_and_hands_on_3d_boxes():
    network = fovea.Predictor(blob_network(solid=True).SerializeToString(), camera=blob_camera())
    leaps = [(20 + 200 * (frame % 2), 20, 44 + 200 * (frame % 2), 60) for frame in range(4)]
    frames = [paint_blobs({0: box}) for box in leaps]
    found = list(fovea.Tracker("centertrack").follow(pickle.loads(pickle.dumps(network)), frames))
    assert [tracks.ids.tolist() for tracks in found] == [[1]] * 4
    assert_allclose([tracks.boxes[0] for tracks in found], leaps, atol=0.1)
    last = found[-1]
    assert_allclose(last.detections.displacements, [[-200, 0]], atol=0.1)
    assert_allclose(last.boxes3d["center"][:, 2], [300 / 40], atol=0.01)
    assert_allclose(last.boxes3d[["height", "width", "length"]].tolist(), [(1.5, 1.7, 4.2)], 1e-6)
    for results in last, last.detections:
        solid = results.plot()
        results.boxes3d = None
        assert (solid != results.plot()).any()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: fovea.Tracker("sort"), "no tracker 'sort'"),
        (lambda _: fovea.Tracker(gate=1), "auto has no parameter 'gate'"),
        (lambda _: fovea.Tracker(max_age=-1), "max-age must be"),
        (lambda _: fovea.Tracker(reid="osnet.onnx"), "reid must be a Predictor"),
        (lambda _: fovea.Tracker("bytetrack", reid=predictor_for("embed")), "no use for reid"),
        (lambda _: fovea.Tracker("bytetrack").update([], features=[]), "no use for features"),
        (lambda t: t.update([[0, 0, 1, 1, 0.9]]), r"boxes must be \[count, 4\], not \[1, 5\]"),
        (lambda t: t.update(boxes_at(0), scores=[1]), r"scores must be \[2\]"),
        (lambda t: t.update(boxes_at(0), classes=[0, -1]), "whole numbers from 0"),
        (lambda t: t.update(boxes_at(0), classes=[0, 0.5]), "whole numbers from 0"),
        (lambda t: t.update(boxes_at(0), labels=["one"]), "labels must be a list of 2"),
        (lambda t: t.update(boxes_at(0), features=[1, 2]), r"features must be \[2, length\]"),
        (lambda t: t.update(boxes_at(0), bgr=True), "given as the picture"),
        (lambda t: t.update([[0, 0, np.nan, 1]]), "detection 0"),
        (lambda t: t.update(predictor_for("depth")(FRAMES[0])), "needs a detector's results"),
        (lambda t: t.update(predictor_for("detect")(FRAMES[0]), scores=[1, 1]), "their own scores"),
        (lambda t: t.follow(predictor_for("depth"), FRAMES), "needs a detector"),
    ],
)
def test_wrong_calls_are_refused_and_count_no_frame(call, words):
    tracker = fovea.Tracker()
    with pytest.raises(ValueError, match=words):
        call(tracker)
    assert tracker.frame_count == 0
