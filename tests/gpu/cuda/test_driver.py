"""Finding NVIDIA's libraries, and what the user is told when something is missing or fails."""

import contextlib
import ctypes
import json
import shutil

import onnx
import pytest
from capi import BUILD
from fake_card import Card, link
from oracle import make_model, seeded

EVERYTHING = "graphs,libraries"
JETPACK_5 = ["libcuda.so.1", "libnvrtc.so.11.2", "libcublasLt.so.11", "libcudnn.so.8"]


def skip_where_installed(library):
    with contextlib.suppress(OSError):
        ctypes.CDLL(library)
        pytest.skip(f"{library} is installed")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    text = """(float[1, 4, 6, 6] x) => (float[] y) {
        a = Conv (x, w) b = Relu (a) c = Flatten (b) y = Gemm (c, matrix)
    }"""
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    onnx.save(make_model(text, w=seeded(8, 4, 3, 3), matrix=seeded(128, 5)), path)
    return path


def compare(card, model, device="cuda"):
    return card.fovea("compare", model, "--device", device)


def assert_succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr


def assert_fails(done, words):
    assert done.returncode == 1, done.stderr
    assert words in done.stderr


def test_cards_are_listed_best_first_and_each_runs(tmp_path, model):
    card = Card(tmp_path, devices=2, memory=1 << 20)
    listed = [json.loads(line) for line in card.fovea("devices", "--json").stdout.splitlines()]
    cards = [(one["name"], one["description"]) for one in listed if "cuda" in one["name"]]
    assert cards == [("cuda:1", "Fake card 1"), ("cuda:0", "Fake card 0")]
    assert "Fake card 1" in card.fovea("inspect", model, "--device", "gpu").stdout
    assert_succeeds(card.fovea("compare", model, "--device=cuda:0", "--other-device=cuda:1"))


@pytest.mark.parametrize(
    ("settings", "fetch"),
    [
        ({"architecture": 87}, "nvrtcGetCUBIN"),
        ({"architecture": 87, "nvrtc": 13020}, "nvrtcGetCUBIN"),
        ({"architecture": 120}, "nvrtcGetPTX"),
        ({"driver": 14000}, "nvrtcGetCUBIN"),
    ],
)
def test_code_suits_the_card(tmp_path, model, settings, fetch):
    card = Card(tmp_path, **settings)
    assert_succeeds(compare(card, model))
    assert card.calls()[fetch] == card.calls()["cuModuleLoadData"] > 0


def test_cuda_11_4_will_do(tmp_path, model):
    card = Card(tmp_path, "graphs", JETPACK_5, driver=11040, nvrtc=11040)
    assert_succeeds(compare(card, model))


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CONDA_PREFIX"])
def test_nvrtc_is_found_outside_the_loaders_path(tmp_path, model, variable):
    card = Card(tmp_path, "", JETPACK_5[:1], driver=11040, nvrtc=11040)
    card.environment[variable] = str(link(tmp_path / "toolkit/lib64", JETPACK_5[1:]).parent)
    assert_succeeds(compare(card, model))


def test_nvrtc_is_found_beside_the_wheel(tmp_path, model):
    card = Card(tmp_path, "", JETPACK_5[:1], driver=11040, nvrtc=11040)
    link(tmp_path / "nvidia/cuda_nvrtc/lib", JETPACK_5[1:2])
    folder = tmp_path / "fovea/_lib"
    folder.mkdir(parents=True)
    for name in ("libfovea.so.0", "fovea-gpu.so"):
        shutil.copy(BUILD / name, folder)
    card.environment["LD_LIBRARY_PATH"] += f":{folder}"
    assert_succeeds(compare(card, model))


def test_no_driver(tmp_path, model):
    skip_where_installed("libcuda.so.1")
    assert_fails(
        compare(Card(tmp_path, libraries=[]), model), "driver is not installed (libcuda.so.1"
    )


@pytest.mark.parametrize(
    ("present", "words"),
    [(1, "NVRTC (libnvrtc) of CUDA 11 or older"), (2, "asks for libraries: cuBLASLt")],
)
def test_a_library_is_missing(tmp_path, model, present, words):
    skip_where_installed(JETPACK_5[present])
    card = Card(tmp_path, "libraries", JETPACK_5[:present], driver=11040, nvrtc=11040)
    assert_fails(compare(card, model), words)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"devices": 0}, "NVIDIA's driver found no device"),
        ({"driver": 11020}, "too old: it is for CUDA 11.2, and 11.4 or later is needed"),
        ({"architecture": 61}, "no longer compiles for this card, whose compute capability is 6.1"),
        ({"architecture": 120, "nvrtc": 13020}, "too old for the code of this NVRTC"),
        ({"memory": 2000}, "the CUDA device is out of memory"),
        ({"fail": "cuInit:1:34"}, "the toolkit's stub"),
        ({"fail": "cuInit:1:803"}, "after an update, reboot"),
        ({"fail": "cuLaunchKernel:2:719"}, "cuLaunchKernel failed with CUDA's error 719: a fault"),
        ({"fail": "nvrtcCompileProgram:1:6"}, "NVRTC_ERROR_COMPILATION see the host compiler's"),
        ({"fail": "cudnnCreate:1:4004"}, "cuDNN is out of memory"),
        ({"fail": "cudnnConvolutionForward:1:5000"}, "CUDNN_STATUS_EXECUTION_FAILED"),
        ({"fail": "cublasLtCreate:1:3"}, "cuBLASLt is out of memory"),
    ],
)
def test_messages(tmp_path, model, settings, words):
    assert_fails(compare(Card(tmp_path, EVERYTHING, **settings), model), words)


@pytest.mark.parametrize(
    ("refusal", "unused"),
    [
        ("cudnnGetConvolutionForwardAlgorithm_v7:0:3000", "cudnnConvolutionForward"),
        ("cudnnGetConvolutionForwardWorkspaceSize:0:9", "cudnnConvolutionForward"),
        ("cublasLtMatmulAlgoGetHeuristic:0:15", "cublasLtMatmul"),
    ],
)
def test_a_layer_that_a_library_refuses_runs_on_our_kernel(tmp_path, model, refusal, unused):
    card = Card(tmp_path, "libraries", fail=refusal)
    assert_succeeds(compare(card, model))
    assert card.calls()[refusal.split(":")[0]]
    assert not card.calls()[unused]


def test_any_call_may_fail_without_harm(tmp_path, model):
    """The fake ends a process that leaks, or that leaves a context current. Calls that only undo
    something have no one to tell of a failure."""
    undoing = ("Destroy", "Free", "PopCurrent", "CaptureMode", "SetStream", "GetProgramLog")
    arguments = "bench", model, "--device", "cuda", "--seconds", 0.001
    card = Card(tmp_path, EVERYTHING)
    assert_succeeds(card.fovea(*arguments))
    calls = card.calls()
    assert calls["cuGraphLaunch"]
    for name, count in calls.items():
        for number in range(1, min(count, 3) + 1):
            if not any(word in name for word in undoing):
                done = Card(tmp_path, EVERYTHING, fail=f"{name}:{number}:999").fovea(*arguments)
                assert done.returncode == 1, (name, number, done.stderr)
