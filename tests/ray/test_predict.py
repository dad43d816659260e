"""Predictors on a Ray cluster, against the same in this process."""

import os
import signal

import numpy as np
import pytest
import ray
from center_tracks import blob_camera, blob_network, paint_blobs
from numpy.testing import assert_array_equal
from package import scenes
from package.manual import run_snippets
from package.scenes import paint, predictor_for, save_pictures, walk
from pictures import encode, noise
from PIL import Image

import fovea
import fovea.ray

FRAMES = [paint(walk(frame)).repeat(1 + frame % 2, 0) for frame in range(12)] + [paint({})]


def assert_row(row, results):
    assert row["error"] is None
    names = {"width", "height", "classes", "labels", "scores", "boxes", "class_map", "depth"}
    for name in names & vars(results).keys():
        assert_array_equal(
            np.reshape(row[name], np.shape(getattr(results, name))), getattr(results, name)
        )
    if results.task == "embed":
        assert_array_equal(row["embedding"], results.embeddings[0])


def in_order(dataset):
    return sorted(dataset.take_all(), key=lambda row: row["id"])


def test_the_cluster_is_on_loopback():
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]


@pytest.mark.parametrize("task", scenes.TASKS)
def test_each_task_equals_one_process_and_bad_pictures_become_rows(task, tmp_path):
    files = [encode(Image.fromarray(frame), "PNG") for frame in FRAMES]
    # A whole block of errors comes first, from which no column's type could be guessed.
    pictures = [b"", None, files[0][:60], b"<html>", *files[:6], b"GIF89a", *files[6:]]
    rows = [{"id": number, "bytes": picture} for number, picture in enumerate(pictures)]
    predictor = predictor_for(task)
    dataset = ray.data.from_items(rows, override_num_blocks=5)
    done = fovea.ray.predict(dataset, predictor, actors=2, rows_at_once=4).materialize()
    done.write_parquet(tmp_path)
    for found in in_order(done), in_order(ray.data.read_parquet(tmp_path)):
        assert [row["id"] for row in found if row["error"]] == [0, 1, 2, 3, 10]
        assert (found[1]["error"], found[1]["width"]) == ("the row has no picture", None)
        assert "empty" in found[0]["error"] and "bytes" not in found[0]
        for row, frame in zip([row for row in found if not row["error"]], FRAMES, strict=True):
            assert_row(row, predictor(frame))


@pytest.mark.parametrize("frames", [FRAMES, FRAMES[:4:2]], ids=["ragged", "of one size"])
def test_rays_own_readers_and_paths(tmp_path, frames):
    paths = list(map(str, save_pictures(tmp_path / "frames", frames)))
    detector = predictor_for("detect")
    datasets = {
        "bytes": ray.data.read_binary_files(paths, include_paths=True),
        "image": ray.data.read_images(paths, include_paths=True),
        "path": ray.data.from_items([{"path": path} for path in [*paths, "/missing.png"]]),
    }
    for column, dataset in datasets.items():
        rows = fovea.ray.predict(dataset, detector, column=column, actors=1).take_all()
        by_path = {row["path"]: row for row in rows}
        for path in paths:
            assert_row(by_path[path], detector(path))
    assert "/missing.png" in by_path["/missing.png"]["error"]


def test_opencvs_arrays_and_3d_boxes():
    network = fovea.Predictor(blob_network(solid=True).SerializeToString(), camera=blob_camera())
    frame = paint_blobs({0: (20, 20, 44, 60)})
    dataset = ray.data.from_numpy(frame[None, ..., ::-1].copy())
    [row] = fovea.ray.predict(
        dataset, network, column="data", bgr=True, keep_column=True
    ).take_all()
    assert_row(row, network(frame))
    assert_array_equal(row["boxes3d"][0]["corners"], network(frame).boxes3d["corners"][0])
    assert_array_equal(row["data"], frame[..., ::-1])


@pytest.fixture
def watched_actors(monkeypatch, tmp_path):
    """Has actors add their process and threads to each row. The first to answer row 100 is killed
    before it can hand that on."""
    killed = tmp_path / "killed"

    class Watched(fovea.ray._Actor):
        def __call__(self, table):
            table = super().__call__(table)
            if 100 in table["id"].to_pylist() and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            table = table.append_column("process", [[os.getpid()] * len(table)])
            return table.append_column(
                "threads", [[self._predictor._choices["threads"]] * len(table)]
            )

    monkeypatch.setattr(fovea.ray, "_Actor", Watched)
    return killed


@pytest.mark.usefixtures("watched_actors")
def test_an_actor_needs_no_files_and_has_a_thread_for_each_cpu(tmp_path):
    (tmp_path / "names.txt").write_text("\n".join("tuvwxyz"))
    model = scenes.save_model("classify", tmp_path / "net.onnx")
    classifier = fovea.Predictor(model, labels=tmp_path / "names.txt", threads=2)
    model.unlink()
    (tmp_path / "names.txt").unlink()
    dataset = ray.data.from_items([{"id": 0, "bytes": encode(Image.fromarray(FRAMES[0]), "PNG")}])
    for cpus, threads in (0.5, 1), (3, 3):
        [row] = fovea.ray.predict(dataset, classifier, num_cpus=cpus, actors=1).take_all()
        assert_row(row, classifier(FRAMES[0]))
        assert row["threads"] == threads


@pytest.mark.parametrize("actors", [1, 2])
def test_results_are_the_same_when_an_actor_is_killed_midway(watched_actors, actors):
    classifier = predictor_for("classify")
    files = [encode(Image.fromarray(noise(80, 60, seed)), "JPEG") for seed in range(200)]
    rows = [{"id": number, "bytes": file} for number, file in enumerate(files)]
    dataset = ray.data.from_items(rows, override_num_blocks=10)
    found = in_order(fovea.ray.predict(dataset, classifier, actors=actors, rows_at_once=8))
    assert watched_actors.exists() and len({row["process"] for row in found}) > 1
    for row, results in zip(found, classifier(files), strict=True):
        assert_row(row, results)


def test_yolox_on_photographs(data):
    detector = fovea.Predictor(data / "models/onnx-yolox-nano/yolox_nano.onnx", recipe="yolox")
    paths = sorted(map(str, (data / "datasets/coco-val2017-subset/images").iterdir()))[:40]
    dataset = ray.data.read_binary_files(paths, include_paths=True)
    rows = fovea.ray.predict(dataset, detector, actors=(1, 2), num_cpus=2).take_all()
    for row, results in zip(
        sorted(rows, key=lambda row: row["path"]), detector(paths), strict=True
    ):
        assert_row(row, results)


def test_the_manuals_snippet(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_snippets(data, tmp_path, "ray")
    rows = ray.data.read_parquet(tmp_path / "found").take_all()
    assert ["person" in row["labels"] for row in rows] == [True] * 4


@pytest.mark.parametrize(
    ("row", "words"),
    [({"image": b""}, "no column 'bytes' among"), ({"bytes": b"", "width": 1}, "'width' already")],
)
def test_wrong_columns_are_refused(row, words):
    with pytest.raises(Exception, match=words):
        fovea.ray.predict(ray.data.from_items([row]), predictor_for("detect")).take_all()
