"""A classifier whose answers can be worked out by hand, and pictures for it."""

import json
import resource

import numpy as np
import onnx
from oracle import make_model
from PIL import Image
from videos import ffmpeg

# Each class scores the mean of the three channels by one row.
WEIGHTS = {
    "red": (4, -2, -2),
    "green": (-2, 4, -2),
    "blue": (-2, -2, 4),
    "yellow": (2.5, 2.4, -4),
    "cyan": (-4, 2.5, 2.4),
    "magenta": (2.4, -4, 2.5),
    "white": (1, 1.1, 1.2),
}
PIXELS = {"red": (250, 20, 10), "green": (10, 240, 30), "blue": (25, 5, 230)}
RECIPE = ("--fit=stretch", "--color=rgb", "--scale=1/255", "--mean=0", "--std=1")


def save_classifier(path, shape="N, 3, 6, 8", weights=None):
    weights = np.float32(list(WEIGHTS.values()) if weights is None else weights)
    graph = f"""(float[{shape}] picture) => (float[{shape.split(",")[0]}, {len(weights)}] scores) {{
        pooled = GlobalAveragePool(picture)
        means = Flatten(pooled)
        scores = Gemm <transB = 1> (means, weights)
    }}"""
    onnx.save(make_model(graph, weights=weights), path)
    return path


def save_picture(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (13, 9), PIXELS[colour]).save(path, "PNG")
    return path


def save_video(path, colours):
    """Without loss, at 25 frames a second."""
    frames = b"".join(bytes(PIXELS[colour]) * 16 * 12 for colour in colours)
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "16x12", "-r", 25, "-i", "-"]
    ffmpeg(*source, "-c:v", "ffv1", "-pix_fmt", "bgr0", path, feed=frames)
    return path


def expected_scores(pixel):
    powers = np.exp(np.array(list(WEIGHTS.values())) @ (np.array(pixel) / 255))
    return powers / powers.sum()


def json_lines(done, status=0):
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_fails(done, status, *words):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    for word in words:
        assert str(word) in done.stderr


def with_room_for(size):
    """A `preexec_fn` after which no file can grow past this size, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
