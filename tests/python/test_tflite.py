"""Whole TFLite files: real models against LiteRT, ports, metadata, and files that are refused."""

import io
import json
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
from capi import Engine, FoveaError, Model, lib
from colours import json_lines
from oracle import FP32, assert_agrees, seeded
from PIL import Image
from tflite_models import Graph, Tensor, fed, record, run_litert, single

PEOPLE = "datasets/coco-val2017-subset/images/000000252219.jpg"
CAT = "datasets/coco-val2017-subset/images/000000025560.jpg"
MOBILENET = "models/tflite-classifiers/mobilenet_v1_0.25_128_quant.tflite"
SSD = "models/tflite-ssd-mobilenet/ssd_mobilenet.tflite"


def pixels(path, size, margin=0):
    picture = Image.open(path).convert("RGB")
    x, y = (int(margin * side) for side in picture.size)
    picture = picture.crop((x, y, picture.width - x, picture.height - y))
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR))[None]


def recorded(path):
    return json.loads((path.parent / "expected.json").read_text())["models"][path.name]


def both(path, array):
    return Engine(str(path)).run([array]), run_litert(path.read_bytes(), [array])


@pytest.mark.parametrize(
    ("name", "size", "prepare"),
    [
        ("tflite-deeplab/deeplabv3_257_mv_gpu.tflite", 257, lambda x: x / 127.5 - 1),
        (
            "onnx-yolox-nano/yolox_nano_float16_quantize.tflite",
            416,
            lambda x: x[..., ::-1].transpose(0, 3, 1, 2),
        ),
    ],
)
def test_float_model(data, name, size, prepare):
    """FP16 weights are widened in both runtimes, so FP32's tolerance holds for them too."""
    array = np.ascontiguousarray(prepare(pixels(data / PEOPLE, size)), np.float32)
    assert_agrees(*both(data / "models" / name, array), FP32)


def test_quantised_classifier(data):
    for picture, answers in recorded(data / MOBILENET)["pictures"].items():
        (found,), (expected,) = both(data / MOBILENET, pixels(data / picture, 128, 1 / 16))
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        best = [answer["index"] for answer in answers[:2]]
        assert list(np.argsort(found[0])[:-3:-1]) == list(np.argsort(expected[0])[:-3:-1]) == best
        # As far as expected.json says that LiteRT's own kernels are from each other.
        assert np.abs(found.astype(int) - expected).max() <= 8


@pytest.mark.parametrize("picture", [PEOPLE, CAT])
def test_quantised_detector(data, picture):
    found, expected = both(data / SSD, pixels(data / picture, 300))
    assert [array.shape for array in found] == [array.shape for array in expected]
    assert found[3] == expected[3]
    boxes, classes, scores = (array[0] for array in found[:3])
    for box, index, score in zip(*(array[0, :3] for array in expected[:3]), strict=True):
        match = np.abs(boxes[:3] - box).max(axis=1).argmin()
        assert classes[match] == index
        assert np.abs(boxes[match] - box).max() < 0.02
        assert abs(scores[match] - score) < 0.03
    answers = recorded(data / SSD)["pictures"][picture][:3]
    assert list(classes[:3]) == [answer["class"] for answer in answers]


def test_detector_ports(data):
    ports = [(port.name, port.type, port.dims) for port in Model(str(data / SSD)).outputs()]
    assert ports == [
        ("detection_boxes", "f32", [1, 10, 4]),
        ("detection_classes", "f32", [1, 10]),
        ("detection_scores", "f32", [1, 10]),
        ("num_detections", "f32", [1]),
    ]


def test_eval_classify(fovea, data):
    model, pictures = data / MOBILENET, data / "datasets/imagenet-200"
    flags = ["--truth", pictures / "labels.txt", "--labels", model.parent / "imagenet_labels.txt"]
    (found,) = json_lines(fovea("eval", "classify", model, pictures, *flags, "--json"))
    expected = recorded(model)["variations"]["short side 146 + centre crop 128"]
    for figure in ("top1", "top5"):
        assert found[figure] == pytest.approx(expected[figure], abs=0.011)  # two pictures


def test_open_dimensions():
    graph = single("RELU", [fed(seeded(1, 1, 1, 3))])
    graph.graph.tensors[0].shapeSignature = [-1, -1, -1, 3]
    model = Model(graph.pack())
    assert model.inputs()[0].dims == model.outputs()[0].dims == ["batch", None, None, 3]
    engine = Engine(model)
    for array in (seeded(2, 5, 7, 3), seeded(1, 4, 3, 3), seeded(2, 5, 7, 3)):
        assert_agrees(engine.run([array]), run_litert(graph.pack(), [array]))


def adder():
    return single("ADD", [fed(seeded(2, 3)), seeded(3)], options=record("AddOptions"))


def test_buffer_past_the_flatbuffer():
    graph = adder()
    expected = run_litert(graph.pack(), graph.feeds)
    graph.model.buffers[1] = record("Buffer", offset=1024, size=12)
    content = graph.pack().ljust(1024, b"\0") + seeded(3).tobytes()
    assert_agrees(Engine(content).run(graph.feeds), expected)
    with pytest.raises(FoveaError, match="truncated or damaged"):
        Model(content[:-1])


def metadata(mean, std, label_file):
    """A ModelMetadata of TFLite's metadata_schema.fbs, which LiteRT has no classes for."""
    builder = flatbuffers.Builder()

    def table(fields):
        builder.StartObject(max(fields) + 1)
        for slot, value in fields.items():
            if isinstance(value, bytes):
                builder.PrependUint8Slot(slot, value[0], 0)
            else:
                builder.PrependUOffsetTRelativeSlot(slot, value, 0)
        return builder.EndObject()

    def listed(fields):
        item = table(fields)
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    numbers = table(
        {i: builder.CreateNumpyVector(np.float32(x)) for i, x in enumerate((mean, std))}
    )
    inputs = listed({4: listed({0: b"\1", 1: numbers})})
    outputs = listed({6: listed({0: builder.CreateString(label_file), 2: b"\2"})})
    builder.Finish(table({3: listed({2: inputs, 3: outputs})}), b"M001")
    return bytes(builder.Output())


def colour_classifier(picture, scores, labels="red\r\ngreen\r\nblue\r\n\r\n"):
    """Its logits are the means of the channels, and it has metadata."""
    graph = Graph()
    (means,) = graph.add("MEAN", [picture, [1, 2]], [scores], record("ReducerOptions"))
    graph.add("RESHAPE", [means, [-1, 3]], [scores])
    buffer = graph.buffer(metadata([100, 110, 120], [50], "names.txt"))
    graph.model.metadata = [record("Metadata", name="TFLITE_METADATA", buffer=buffer)]
    content = io.BytesIO(graph.pack())
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("other.txt", "a\nb\n")
        archive.writestr("names.txt", labels)
    return content.getvalue()


@pytest.mark.parametrize(
    ("picture", "scores", "logits"),
    [
        (fed(seeded(1, 4, 4, 3)), np.float32, [-1, 0.8, 0.2]),
        (
            fed(np.zeros((1, 4, 4, 3), np.uint8), 0.02, 100),
            Tensor(np.uint8, 0.1, 30),
            [-1, 1, 0.6],
        ),
    ],
)
def test_classify_by_metadata(fovea, tmp_path, picture, scores, logits):
    (tmp_path / "m.tflite").write_bytes(colour_classifier(picture, scores))
    Image.new("RGB", (9, 7), (50, 150, 130)).save(tmp_path / "a.png")
    (line,) = json_lines(fovea("classify", "m.tflite", "a.png", "--json", cwd=tmp_path))
    assert [answer["label"] for answer in line["classes"]] == ["green", "blue", "red"]
    chances = np.sort(np.exp(logits) / np.exp(logits).sum())[::-1]
    assert [answer["score"] for answer in line["classes"]] == pytest.approx(chances, abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "logits"),
    [([], [-1, 1, 0.6]), (["--mean=100,0,100", "--std=25"], [-2, 3.1, 1.2])],  # 6 saturates
)
def test_classify_with_a_signed_input(fovea, tmp_path, flags, logits):
    picture = fed(np.zeros((1, 4, 4, 3), np.int8), 0.02, -28)
    (tmp_path / "m.tflite").write_bytes(colour_classifier(picture, Tensor(np.int8, 0.1, 30)))
    Image.new("RGB", (9, 7), (50, 150, 130)).save(tmp_path / "a.png")
    (line,) = json_lines(fovea("classify", "m.tflite", "a.png", "--json", *flags, cwd=tmp_path))
    chances = np.sort(np.exp(logits) / np.exp(logits).sum())[::-1]
    assert [answer["score"] for answer in line["classes"]] == pytest.approx(chances, abs=1e-4)


def test_ultralytics_notes_that_are_only_appended(fovea, tmp_path):
    graph = Graph()
    graph.add("MEAN", [fed(seeded(1, 4, 4, 3)), [1, 2]], [np.float32], record("ReducerOptions"))
    (tmp_path / "m.tflite").write_bytes(graph.pack())
    notes = {"task": "classify", "stride": 1, "names": {0: "comb", 1: "leaf", 2: "sky"}}
    with zipfile.ZipFile(tmp_path / "m.tflite", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps(notes, indent=2))
    Image.new("RGB", (9, 7), (50, 150, 130)).save(tmp_path / "a.png")
    (line,) = json_lines(fovea("classify", "m.tflite", "a.png", "--json", cwd=tmp_path))
    assert [answer["label"] for answer in line["classes"]] == ["leaf", "sky", "comb"]


def test_ultralytics_notes_in_place_of_labels(fovea, tmp_path):
    notes = {"task": "classify", "stride": 1, "names": {2: "sky", 0: "hen's comb", 1: "leaf"}}
    content = colour_classifier(fed(seeded(1, 4, 4, 3)), np.float32, str(notes))
    (tmp_path / "m.tflite").write_bytes(content)
    Image.new("RGB", (9, 7), (50, 150, 130)).save(tmp_path / "a.png")
    (line,) = json_lines(fovea("classify", "m.tflite", "a.png", "--json", cwd=tmp_path))
    assert [answer["label"] for answer in line["classes"]] == ["leaf", "sky", "hen's comb"]
    chances = np.exp(np.array([150, 130, 50]) / 255)
    assert [answer["score"] for answer in line["classes"]] == pytest.approx(
        chances / chances.sum(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("metadata.yaml", "\ufeffstride: 32\r\nnames:\r\n  0: a\r\n  1: b c\r\n", ["a", "b c"]),
        ("m.yaml", "stride: 32\nnames: [a, b]", ["a", "b"]),
        ("m.yaml", "names: [of, a, data, set]", []),
        ("metadata.yaml", "", []),
    ],
)
def test_ultralytics_notes_beside_the_model(tmp_path, name, text, labels):
    (tmp_path / "m.tflite").write_bytes(adder().pack())
    (tmp_path / name).write_bytes(text.encode())
    model = Model(str(tmp_path / "m.tflite"))
    recipe = lib.fv_model_recipe(model)
    found = [lib.fv_recipe_label(recipe, i) for i in range(len(labels) + 1)]
    assert found == [label.encode() for label in labels] + [None]


def test_all_that_is_lacking_is_listed():
    graph = Graph()
    for name in ("LSTM", "RELU", "edgetpu-custom-op", "LSTM", "FlexErf", "STABLEHLO_SORT"):
        graph.add(name, [seeded(3)])
    words = "not implement: LSTM, edgetpu-custom-op, FlexErf, builtin operator 199$"
    with pytest.raises(FoveaError, match=words):
        Model(graph.pack())


def blockwise():
    return record("QuantizationParameters", detailsType=2, details=record("BlockwiseQuantization"))


@pytest.mark.parametrize(
    ("part", "field", "value", "words"),
    [
        ("model", "version", 4, "expected version 3 of TFLite, found 4"),
        ("operator", "inputs", [0, 7], r"operator 0 \(ADD\): there is no tensor 7 among 3"),
        ("operator", "inputs", [0, -1], "input 1 is missing"),
        ("operator", "inputs", [0, 2], "'t2': it has no data, and no earlier operator gives it"),
        ("operator", "opcodeIndex", 1, "truncated or damaged"),
        ("options", "fusedActivationFunction", 5, "fused activation 5 is not implemented"),
        ("weights", "shape", [4], "'t1': expected 16 bytes for f32 4, found 12"),
        ("weights", "shape", [1] * 9, "it has 9 axes, and the limit is 8"),
        ("weights", "type", 5, "the type STRING is not implemented"),
        ("weights", "quantization", blockwise(), "quantisation by blocks"),
        ("weights", "sparsity", record("SparsityParameters"), "its sparse indices do not fit"),
    ],
)
def test_refusal(part, field, value, words):
    graph = adder()
    (operator,) = graph.graph.operators
    parts = {
        "model": graph.model,
        "operator": operator,
        "options": operator.builtinOptions,
        "weights": graph.graph.tensors[1],
    }
    setattr(parts[part], field, value)
    with pytest.raises(FoveaError, match=words):
        Model(graph.pack())


def test_truncated_file():
    content = adder().pack()
    for size in range(8, len(content) - 4):
        with pytest.raises(FoveaError, match="truncated or damaged"):
            Model(content[:size])


def test_mutated_file_is_read_or_refused():
    content = colour_classifier(fed(seeded(1, 4, 4, 3)), np.float32)
    messages = set()
    for offset in range(0, len(content) - 4, 2):
        for number in (-1, 9, 2**31 - 1):
            try:
                Model(content[:offset] + struct.pack("<i", number) + content[offset + 4 :])
            except FoveaError as error:
                messages.add(str(error))
    assert messages
    assert all(message.startswith("model in memory: ") for message in messages)
