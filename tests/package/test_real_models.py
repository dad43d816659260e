"""Trained models and real sequences, against the answers that other programs gave."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from trackers import assert_same_tracks, load_rows

import fovea

from .scenes import assert_same

PHOTO = "datasets/coco-val2017-subset/images/000000025560.jpg"


def expected_of(model):
    return json.loads((model.parent / "expected.json").read_text())["models"][model.name]


def test_mobilenet_classifies_as_onnx_runtime(data):
    model = data / "models/onnx-mobilenetv2/mobilenet_v2_float.onnx"
    classifier = fovea.Predictor(
        model, recipe="imagenet", labels=model.parent / "imagenet_classes.txt"
    )
    for picture, classes in expected_of(model)["recipes"]["short_side_256_crop_224"][
        "pictures"
    ].items():
        results = classifier(data / picture)
        assert results.classes.tolist() == [one["index"] for one in classes]
        assert_allclose(results.scores, [one["score"] for one in classes], atol=1e-4)
        assert results.labels[0].startswith(classes[0]["label"].replace("_", " "))


def test_yolox_detects_as_onnx_runtime(data):
    model = data / "models/onnx-yolox-nano/yolox_nano.onnx"
    pictures = expected_of(model)["pictures"]
    found = fovea.Predictor(model, recipe="yolox")([data / picture for picture in pictures])
    for results, objects in zip(found, pictures.values(), strict=True):
        assert results.classes.tolist() == [one["class"] for one in objects]
        assert_allclose(results.scores, [one["score"] for one in objects], atol=1e-4)
        # The reference undoes the intended scale, and Fovea that of the truncated size.
        sides = np.array([results.width, results.height] * 2)
        scaled = sides * 416 / sides.max()
        boxes = [one["box"] for one in objects] * scaled / np.floor(scaled)
        assert_allclose(results.boxes, boxes, atol=0.06)


def test_a_darknet_model_from_bytes(data):
    model = data / "models/darknet-yolo-fastest/yolo-fastest-1.1.cfg"
    weights = model.with_suffix(".weights")
    found = fovea.Predictor(model.read_bytes(), weights=weights.read_bytes())(data / PHOTO)
    [expected] = expected_of(weights)["pictures"][PHOTO]
    assert found.classes.tolist() == [expected["class"]]
    assert_allclose(found.boxes, [expected["box"]], atol=0.06)


def test_osnet_embeds_boxes_as_onnx_runtime(data):
    model = data / "models/onnx-reid/osnet_x0_25_msmt17.onnx"
    crops = json.loads((model.parent / "expected.json").read_text())["crops"]
    embedder = fovea.Predictor(model, recipe="osnet")
    for name, crop in crops.items():
        [features] = embedder(data / crop["picture"], boxes=[crop["box"]]).embeddings
        assert_allclose(features[:8], expected_of(model)["embeddings"][name]["first8"], atol=2e-4)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("darknet-yolo-fastest/yolo-fastest-1.1.cfg", {"confidence": 0.1}),
        ("ir-yolov8n-int8/yolov8n.xml", {"classes": ["cat", "cup"]}),
        ("ir-person-reid/FP16/person-reidentification-retail-0288.xml", {}),
        ("onnx-depth-tcmonodepth/tcmonodepth_tcsmallnet_192x320.onnx", {"precision": "f16"}),
        ("tf-mobilenet-v1/mobilenet_v1_0.25_224_frozen.pb", {"task": "embed"}),
        ("tflite-classifiers/mobilenet_v1_0.25_128_quant.tflite", {"recipe": "imagenet"}),
        ("tflite-deeplab/deeplabv3_257_mv_gpu.tflite", {"recipe": "deeplab", "labels": "voc"}),
        ("tflite-ssd-mobilenet/ssd_mobilenet.tflite", {"labels": "coco91"}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_every_format_keeps_its_bits_through_a_pickle(data, model, options):
    original = fovea.Predictor(data / "models" / model, **options)
    assert_same(pickle.loads(pickle.dumps(original))(data / PHOTO), original(data / PHOTO))


@pytest.mark.parametrize(("kind", "original"), [("deepsort", "deep_sort"), ("bytetrack",) * 2])
def test_trackers_give_the_originals_boxes(data, kind, original):
    sequence = data / "datasets/mot/TUD-Campus"
    has_looks = kind == "deepsort"
    rows = (
        np.load(sequence / "det/features.npy")
        if has_looks
        else load_rows(sequence / "det/det_frcnn.txt")
    )
    tracker, found = fovea.Tracker(kind), []
    for frame in range(1, 72):
        now = rows[rows[:, 0] == frame]
        boxes = np.hstack([now[:, 2:4], now[:, 2:4] + now[:, 4:6]])
        tracks = tracker.update(
            boxes, scores=now[:, 6], features=now[:, 10:] if has_looks else None
        )
        for track in tracks:
            x0, y0, x1, y1 = track.box
            found.append([frame, track.id, x0, y0, x1 - x0, y1 - y0])
        tracker = pickle.loads(pickle.dumps(tracker)) if frame % 20 == 0 else tracker
    assert_same_tracks(np.array(found), load_rows(sequence / f"reference/{original}.txt"), 0.01)
