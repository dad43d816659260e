"""The README's examples, as they stand there. Small real models take the place of large ones."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from capi import BUILD, ROOT
from PIL import Image

from .manual import FILES, save_files

README = (ROOT / "README.md").read_text()
COMMANDS = [
    shlex.split(line, comments=True) for line in re.findall(r"^    (fovea .*)", README, re.M)
]
COCO = "datasets/coco-val2017-subset"
REID = "models/ir-person-reid/FP32/person-reidentification-retail-0287"
MORE_FILES = {
    "mobilenet_v2.onnx": "models/onnx-mobilenetv2/mobilenet_v2_float.onnx",
    "classes.txt": "models/onnx-mobilenetv2/imagenet_classes.txt",
    "yolov4.cfg": "models/darknet-yolo-fastest/yolo-fastest-1.1.cfg",
    "yolov4.weights": "models/darknet-yolo-fastest/yolo-fastest-1.1.weights",
    "deeplabv3.tflite": "models/tflite-deeplab/deeplabv3_257_mv_gpu.tflite",
    "monodepth2.onnx": "models/onnx-depth-tcmonodepth/tcmonodepth_tcsmallnet_192x320.onnx",
    "yolov8n.onnx": "models/onnx-yolov5n-fp16/yolov5n.onnx",
    "model.tflite": "models/tflite-classifiers/mobilenet_v1_0.25_128_quant.tflite",
    "model.xml": f"{REID}.xml",
    "model.bin": f"{REID}.bin",
    "instances_val2017.json": f"{COCO}/instances_val2017_subset.json",
    "photo.jpg": FILES["street.jpg"],
}


def run(*words, folder):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snippet(language):
    [text] = re.findall(rf"```{language}\n(.*?)```", README, re.S)
    return text


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("readme")
    save_files(data, folder, frame_count=8)
    for name, path in MORE_FILES.items():
        shutil.copy(data / path, folder / name)
    (folder / "val2017").mkdir()
    shutil.copy(data / FILES["street.jpg"], folder / "val2017")
    convert = "convert", "model.xml", "-o", "model.onnx", "--size=128x256", "--fit=stretch"
    recipe = "--filter=bilinear", "--color=rgb", "--scale=1"
    run(BUILD / "fovea", *convert, *recipe, folder=folder)
    pixels = Image.open(folder / "photo.jpg").resize((128, 256), Image.BILINEAR)
    np.save(folder / "input.npy", np.float32(pixels).transpose(2, 0, 1)[None])
    return folder


def test_the_commands_are_found():
    assert len(COMMANDS) >= 12


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_command(folder, words):
    outputs = [folder / words[i + 1] for i, word in enumerate(words) if word in ("-o", "--draw")]
    for output in outputs:
        output.unlink(missing_ok=True)
    assert run(BUILD / "fovea", *words[1:], folder=folder) or outputs
    assert all(output.stat().st_size for output in outputs)


def test_python(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(snippet("python"), {})
    assert capsys.readouterr().out.count("person") == 3


def test_c(folder):
    head = "#include <fovea/fovea.h>\n#include <stdio.h>\nint main(void) {\n"
    (folder / "readme.c").write_text(head + snippet("c") + "}\n")
    linking = f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lfovea"
    run("cc", "-Wall", "-Werror", f"-I{ROOT}/include", "readme.c", *linking, folder=folder)
    assert run("./a.out", folder=folder).count("person") == 3
