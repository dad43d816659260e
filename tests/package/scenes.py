"""Small models for every task, and pictures whose right answers are known."""

import subprocess
import sys
import textwrap

import numpy as np
import onnx
from oracle import make_model, seeded
from PIL import Image
from streams import sending, serving, stall
from videos import make_video

import fovea

WIDTH, HEIGHT = 96, 64
COLORS = ["red", "green", "blue"]
INPUT = f"float[N, 3, {HEIGHT}, {WIDTH}] x"
PLAIN = {
    "fit": "stretch",
    "filter": "nearest",
    "color": "rgb",
    "scale": 1 / 255,
    "mean": 0,
    "std": 1,
}


def classifier():
    return make_model(
        f"""({INPUT}) => (float[N, 7] y) {{
            maps = Conv <strides = [2, 2]> (x, kernels)
            active = Relu (maps)
            pooled = GlobalAveragePool (active)
            features = Flatten (pooled)
            y = Gemm (features, weights, biases)
        }}""",
        kernels=seeded(12, 3, 3, 3),
        weights=seeded(12, 7),
        biases=seeded(7),
    )


def detector():
    """Finds the box around the bright pixels of each channel, and scores it by the brightest."""
    axes = {"across": (2, WIDTH), "down": (3, HEIGHT)}
    lines = [
        f"""{name}_seen = ReduceMax <axes = [{axis}], keepdims = 0> (mask)
            {name}_ends = Mul ({name}_seen, {name}_rising)
            {name}_end = ReduceMax <axes = [2]> ({name}_ends)
            {name}_rests = Mul ({name}_seen, {name}_falling)
            {name}_rest = ReduceMax <axes = [2]> ({name}_rests)
            {name}_start = Sub ({name}_length, {name}_rest)"""
        for name, (axis, _) in axes.items()
    ]
    arrays = {"half": np.float32(0.5), "indices": np.arange(3, dtype="f").reshape(1, 3, 1)}
    for name, (_, length) in axes.items():
        arrays[f"{name}_rising"] = np.arange(1, length + 1, dtype="f")
        arrays[f"{name}_falling"] = np.arange(length, 0, -1, dtype="f")
        arrays[f"{name}_length"] = np.float32(length)
    text = f"""({INPUT}) => (float[N, 3, 6] y) {{
        bright = Greater (x, half)
        mask = Cast <to = 1> (bright)
        {" ".join(lines)}
        shown = Mul (x, mask)
        rows = ReduceMax <axes = [3], keepdims = 0> (shown)
        score = ReduceMax <axes = [2]> (rows)
        none = Sub (score, score)
        class = Add (none, indices)
        y = Concat <axis = 2> (across_start, down_start, across_end, down_end, score, class)
    }}"""
    return make_model(text, opset=17, **arrays)


def mixer(weights):
    """Each pixel's channels through a matrix."""
    weights = np.array(weights, "f")
    output = f"float[N, {len(weights)}, {HEIGHT}, {WIDTH}] y"
    return make_model(f"({INPUT}) => ({output}) {{ y = Conv (x, w) }}", w=weights[..., None, None])


NEARNESS = [1, 2, 4]
TASKS = {
    "classify": (classifier, PLAIN | {"labels": list("abcdefg")}),
    "detect": (detector, PLAIN | {"head": "detections", "boxes": "xyxy", "labels": COLORS}),
    "segment": (lambda: mixer(np.eye(3)), PLAIN | {"head": "segment", "labels": COLORS}),
    "depth": (lambda: mixer([NEARNESS]), PLAIN | {"head": "depth", "depth": "inverse"}),
    "embed": (classifier, PLAIN | {"task": "embed"}),
}


def predictor_for(task, /, **options):
    model, recipe = TASKS[task]
    return fovea.Predictor(model().SerializeToString(), **recipe | options)


def save_model(task, path):
    onnx.save(TASKS[task][0](), path)
    return path


def paint(boxes):
    """`boxes` maps channels to corners. Red is the brightest, and blue the dimmest."""
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for channel, (x0, y0, x1, y1) in boxes.items():
        pixels[y0:y1, x0:x1, channel] = 250 - 20 * channel
    return pixels


BOXES = {0: (5, 9, 30, 41), 2: (50, 20, 91, 33)}


def walk(frame):
    """The boxes of two objects that move steadily."""
    return {0: (4 + 2 * frame, 4, 28 + 2 * frame, 28), 1: (66 - 2 * frame, 36, 90 - 2 * frame, 60)}


def save_pictures(folder, pictures, name="{:03}.png"):
    folder.mkdir(exist_ok=True)
    paths = [folder / name.format(number) for number in range(len(pictures))]
    for path, pixels in zip(paths, pictures, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


def stalling_camera(folder, viewers):
    """Serves a few seconds of frames to each in turn, and then nothing. Gives HOST:PORT."""
    clip = make_video(folder / "camera.ts", [paint(BOXES)] * 200, "-c:v", "mpeg2video")
    return serving(*[sending(clip.read_bytes(), stall)] * viewers)


def assert_same(found, expected):
    """Results agree to the bit in all that they say of the picture."""
    assert type(found) is type(expected)
    origin = {"source", "index", "seconds", "timing", "detections"}
    assert vars(found).keys() == vars(expected).keys()
    for name, value in vars(expected).items():
        if name not in origin and not name.startswith("_"):
            np.testing.assert_equal(getattr(found, name), value, err_msg=name)


def run_script(script, *arguments):
    """In a process of its own, since a fault would hang it or end it. Gives what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
