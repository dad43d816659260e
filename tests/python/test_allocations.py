"""Failing each allocation in turn. tests/allocations does that; here are the files for it."""

import json
import os
import subprocess

import pytest
from capi import BUILD

RECIPES = {
    "classify": {"head": "classify", "fit": "crop", "labels": list("abcdefg")},
    "detect": {"head": "yolov8", "classes": ["b", "d"], "labels": list("abcd")},
    "segment": {"head": "segment", "fit": "letterbox", "filter": "opencv-area"},
    "depth": {"head": "depth", "filter": "bicubic"},
    "embed": {"head": "embed", "filter": "opencv-linear"},
    "camera": {"camera": "camera.yaml"},
    "loader": {"size": "8x6", "fit": "letterbox"},
}

SCENARIOS = [
    "network layers.onnx cpu x.npy",
    "network layers.onnx reference x.npy",
    "network layers.onnx opencl x.npy",
    "network integers.onnx cpu x.npy",
    "network branches.onnx cpu row.npy longer_row.npy",
    "read yolo.cfg",
    "network classifier.cfg cpu x.npy",
    "network ir/model.xml cpu x.npy",
    "network model.pb cpu x_nhwc.npy",
    "network model.tflite cpu x_nhwc.npy",
    "network checkpoint cpu x.npy",
    "cache features.onnx cache x.npy",
    "predict colours.onnx classify.json turned.jpg noise.png",
    "predict boxes.onnx detect.json turned.jpg noise.png",
    "predict maps.onnx segment.json turned.jpg noise.png",
    "predict depth.onnx depth.json turned.jpg noise.png",
    "predict features.onnx embed.json turned.jpg noise.png",
    "write classifier.cfg out.onnx",
    "write branches.onnx out.onnx",
    "loader loader.json pictures list.txt pictures/*.png",
    "recipe recipe.json out.json",
    "recipe camera.json out.json",
    "picture turned.jpg out.png",
    "picture turned.png out.jpg",
    "track auto detections.txt state.json out.txt",
    "track deepsort detections.txt state.json out.txt",
    "track bytetrack detections.txt state.json out.txt",
    "score truth.json results.json out.json out.csv out.svg",
]


@pytest.fixture
def folder(small_files):
    for name, recipe in RECIPES.items():
        (small_files / f"{name}.json").write_text(json.dumps(recipe))
    return small_files


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_allocation_may_fail(folder, scenario, record_property):
    # The program counts leaks itself, and a driver's are not ours.
    options = {"ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16"}
    done = subprocess.run(
        [BUILD / "tests/fail_allocations", *scenario.split()],
        cwd=folder,
        env=os.environ | options,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    allocations, optional = map(int, done.stdout.split())
    record_property("allocations", allocations)
    assert optional < allocations / 2
    assert not list(folder.rglob("*.part"))
