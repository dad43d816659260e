"""The commands with a GPU, without one, and with one that is too small."""

import json
import re

import onnx
import pytest
from capi import GPU
from colours import json_lines
from oracle import make_model, seeded
from test_detect_models import SUBSET

PICTURES = [f"{SUBSET}/images/{number:012}.jpg" for number in (139, 802, 25560)]


@pytest.fixture
def model(tmp_path):
    text = """(float[1, 3, H, W] x) => (float[] y) {
        a = Conv (x, w) b = LRN <size = 3> (a) y = GlobalMaxPool (b)
    }"""
    onnx.save(make_model(text, w=seeded(64, 3, 1, 1)), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.fixture
def pocl(fovea):
    """The name of PoCL's device, whose own switches some tests use."""
    for device in json_lines(fovea("devices", "--json")):
        if re.match("pthread|cpu-", device["description"]):
            return device["name"]
    pytest.skip("PoCL is not installed")


@pytest.mark.parametrize(
    ("name", "count", "flags"),
    [
        ("darknet-yolo-fastest/yolo-fastest-1.1.cfg", 3, ["--batch=2", "--confidence=0.01"]),
        ("onnx-yolox-nano/yolox_nano.onnx", 2, []),
        ("onnx-ultraface-ssd/version-RFB-320_without_postprocessing.onnx", 1, ["--confidence=0.2"]),
    ],
)
def test_detect_gives_the_cpus_boxes(fovea, data, name, count, flags):
    arguments = "detect", data / "models" / name, *PICTURES[:count], "--json", *flags
    expected = json_lines(fovea(*arguments, cwd=data))
    found = json_lines(fovea(*arguments, "--device", GPU, cwd=data))
    for line, wanted in zip(found, expected, strict=True):
        assert wanted["detections"]
        for one, other in zip(line["detections"], wanted["detections"], strict=True):
            assert one["index"] == other["index"]
            assert one["score"] == pytest.approx(other["score"], abs=1e-4)
            assert one["box"] == pytest.approx(other["box"], abs=0.01)


def test_bytes_go_up_and_candidates_come_back(fovea, data, pocl, tmp_path):
    """By PoCL's own record. The picture is 640x426, and the outputs have 1,500 rows of 85."""
    tracing = {"POCL_TRACING": "text", "POCL_TRACING_OPT": str(tmp_path / "trace")}
    model = data / "models/darknet-yolo-fastest/yolo-fastest-1.1.cfg"
    done = fovea("detect", model, data / PICTURES[0], "--json", "--device", pocl, env=tracing)
    assert json_lines(done)[0]["detections"]
    record = re.findall(r"(\w+)_buffer \| complete.*size=(\d+)", (tmp_path / "trace").read_text())
    written, read = ([int(size) for way, size in record if way == one] for one in ("write", "read"))
    assert 640 * 426 * 3 <= sum(written) < 640 * 426 * 3 * 1.1
    assert 0 < sum(read) < 50 * 86 * 4


def test_a_self_check_from_the_cpu_holds(fovea, data, tmp_path):
    model, checked = data / "models/darknet-yolo-fastest/yolo-fastest-1.1.cfg", tmp_path / "a.onnx"
    assert fovea("convert", model, "-o", checked, "--check", data / PICTURES[0]).returncode == 0
    done = fovea("doctor", checked, "--device", GPU)
    assert (done.returncode, done.stdout.count(" agrees ")) == (0, 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "name", "flags"),
    [
        ("onnx-yolox-nano", "yolox_nano.onnx", []),
        ("onnx-yolox-nano", "yolox_nano.onnx", ["--precision=f16"]),
        ("tflite-ssd-mobilenet", "ssd_mobilenet.tflite", []),
        ("ir-yolov8n-int8", "yolov8n.xml", []),
    ],
)
def test_f16_and_quantised_detectors_keep_their_accuracy(fovea, data, folder, name, flags):
    """The bound is the one that holds the CPU to other runtimes' figures."""
    truth = data / SUBSET / "instances_val2017_subset.json"
    words = "eval", "detect", data / "models" / folder / name, data / SUBSET / "images", "--json"
    [cpu] = json_lines(fovea(*words, "--truth", truth))
    [gpu] = json_lines(fovea(*words, "--truth", truth, "--device", GPU, *flags, timeout=3600))
    print(name, *flags, f"AP {gpu['ap']:.4f} ({cpu['ap']:.4f} on the CPU)")
    assert gpu["ap"] == pytest.approx(cpu["ap"], abs=0.003)


def test_inspect_shows_where_each_layer_runs(fovea, model):
    arguments = "inspect", model, "--shape=1x3x8x9", "--device", GPU
    report = json.loads(fovea(*arguments, "--json").stdout)
    assert report["device"].startswith(GPU)
    assert [one["operation"] for one in report["layers"] if one["device"] == "cpu"] == [
        "Copy",
        "LRN",
    ]
    text = fovea(*arguments).stdout
    assert re.search(r"^cpu +LRN ", text, re.MULTILINE)
    assert re.search(r"^gpu +Conv ", text, re.MULTILINE)
    assert re.search(r"^On the CPU +2 ", text, re.MULTILINE)


def test_compare_and_bench_see_each_layer(fovea, model):
    flags = "--shape=1x3x8x9", "--device", GPU
    assert "Layers compared: 3 of 3" in fovea("compare", model, *flags).stdout
    [report] = json_lines(fovea("bench", model, *flags, "--layers", "--iterations=2", "--json"))
    assert all(layer["runs"] for layer in report["layers"])


def test_each_listed_device_can_be_chosen(fovea, model):
    devices = json_lines(fovea("devices", "--json"))
    names = [device["name"] for device in devices]
    assert names[:2] == ["cpu", "reference"]
    assert [line.split()[0] for line in fovea("devices").stdout.splitlines()] == names
    for name in names[2:]:
        done = fovea("inspect", model, "--shape=1x3x8x9", "--json", "--device", name)
        assert json.loads(done.stdout)["device"].startswith(f"{name} (")

    best = fovea("inspect", model, "--shape=1x3x8x9", "--json", "--device=gpu")
    assert json.loads(best.stdout)["device"].startswith(f"{names[2]} (")
    assert ("no GPU was found" in best.stderr) == (not devices[2]["gpu"])
    missing = fovea("bench", model, "--shape=1x3x8x9", "--device=opencl:99")
    assert missing.returncode == 1
    assert "no device 'opencl:99'; there are: opencl:0 (" in missing.stderr
    assert fovea("bench", model, "--device=opencl:best").returncode == 2


@pytest.mark.parametrize("device", ["gpu", "opencl"])
def test_without_a_driver_nothing_else_is_used(fovea, model, tmp_path, device):
    (tmp_path / "vendors").mkdir()
    bare = {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "CUDA_VISIBLE_DEVICES": ""}
    done = fovea("bench", model, "--shape=1x3x8x9", "--device", device, env=bare)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"there is no device '{device}'" in done.stderr
    assert "no vendor's OpenCL driver is installed" in done.stderr
    listing = fovea("devices", env=bare)
    assert (listing.returncode, len(listing.stdout.splitlines())) == (0, 2)
    assert "no vendor's OpenCL driver is installed" in listing.stderr


def test_a_device_that_is_too_small(fovea, model, pocl):
    flags = "--shape=1x3x2000x2500", "--device", pocl
    done = fovea("inspect", model, *flags, env={"POCL_MEMORY_LIMIT": "1"})
    assert done.returncode == 1
    assert re.search(rf"model.onnx: {pocl} .* MB: the OpenCL device is out of memory", done.stderr)


def test_packed_weights_are_cached(fovea, model, tmp_path):
    flags = "--shape=1x3x8x9", "--device", GPU, "--cache", tmp_path / "cache"
    for _ in range(2):
        assert fovea("compare", model, *flags).returncode == 0
        assert len(list((tmp_path / "cache").iterdir())) == 1
