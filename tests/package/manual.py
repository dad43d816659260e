"""The snippets of docs/python.md, and the files that they speak of."""

import re
import shutil

import numpy as np
from capi import ROOT
from PIL import Image
from videos import make_video

FILES = {
    "yolox_nano.onnx": "models/onnx-yolox-nano/yolox_nano.onnx",
    "osnet.onnx": "models/onnx-reid/osnet_x0_25_msmt17.onnx",
    "street.jpg": "datasets/coco-val2017-subset/images/000000252219.jpg",
}


def save_files(data, folder, frame_count=4):
    for name, path in FILES.items():
        (folder / name).symlink_to(data / path)
    (folder / "photos").mkdir()
    frames = sorted((data / "datasets/mot/TUD-Campus/img1").iterdir())[:frame_count]
    for frame in frames:
        shutil.copy(frame, folder / "photos")
    make_video(folder / "street.mp4", [np.array(Image.open(frame)) for frame in frames])


def run_snippets(data, folder, framework=None):
    """Runs them as one program, leaving out those for other frameworks, and gives its names."""
    save_files(data, folder)
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        if set(re.findall(r"^import (torch|ray)$", snippet, re.M)) <= {framework}:
            exec(snippet, names)
    return names
