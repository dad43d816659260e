"""What all detectors share: thresholds, suppression, the way back to the picture, and tiles."""

import json

import numpy as np
import onnx
import pytest
from colours import json_lines
from detectors import HEIGHT, WIDTH, cells, centred, close_to, detect, listed, picture, plant
from oracle import make_model
from PIL import Image

CELLS = len(cells())


def scene(path, boxes, scores, **options):
    table = np.zeros((CELLS, 4 + len(scores[0])), "f")
    table[: len(boxes)] = np.hstack([[centred(box) for box in boxes], scores])
    return plant(path, {"y": table.T}, **options)


def overlap(a, b, beta):
    low, high = np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])
    common = np.prod(np.maximum(high - low, 0))
    iou = common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)
    if beta is None:
        return iou
    diagonal = np.maximum(a[2:], b[2:]) - np.minimum(a[:2], b[:2])
    return iou - (np.sum((centred(a)[:2] - centred(b)[:2]) ** 2) / np.sum(diagonal**2)) ** beta


def choose(
    boxes,
    scores,
    confidence=0.25,
    iou=0.45,
    beta=None,
    agnostic=False,
    multi=False,
    classes=None,
    most=300,
):
    """The textbook's suppression, on unclipped boxes."""
    pairs = np.argwhere(scores > -1) if multi else enumerate(scores.argmax(1))
    pairs = [
        (row, k)
        for row, k in pairs
        if scores[row, k] > confidence and (not classes or k in classes)
    ]
    kept = []
    for row, k in sorted(pairs, key=lambda pair: -scores[pair]):
        if not any(
            (agnostic or k == j) and overlap(boxes[i], boxes[row], beta) > iou for i, j in kept
        ):
            kept.append((row, k))
    return [
        (k, scores[row, k], np.clip(boxes[row], 0, [WIDTH, HEIGHT] * 2)) for row, k in kept[:most]
    ]


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ([], {}),
        (["--iou=0.2", "--confidence=0"], {"iou": 0.2, "confidence": 0}),
        (["--agnostic"], {"agnostic": True}),
        (["--multi-label"], {"multi": True}),
        (["--nms=diou"], {"beta": 0.6}),
        (["--nms=diou", "--nms-beta=1", "--iou=0.3"], {"beta": 1, "iou": 0.3}),
        (
            ["--nms=none", "--multi-label", "--confidence=0"],
            {"iou": 1, "multi": True, "confidence": 0},
        ),
        (["--classes=Traffic_Light, 3", "--agnostic"], {"classes": [1, 3], "agnostic": True}),
        (["--max-detections=7"], {"most": 7}),
    ],
)
def test_suppression_in_a_crowd_with_many_ties(fovea, tmp_path, flags, settings):
    random = np.random.default_rng(0)
    middles, halves = random.uniform(0, [WIDTH, HEIGHT], (100, 2)), random.uniform(15, 40, (100, 2))
    boxes, scores = (
        np.hstack([middles - halves, middles + halves]),
        random.integers(0, 17, (100, 4)) / 16,
    )
    model = scene(
        tmp_path / "m.onnx", boxes, scores, names="['car', 'traffic light', 'bus', 'van']"
    )
    assert detect(fovea, model, *flags)[0] == [close_to(choose(boxes, scores, **settings))]


def test_a_low_score_is_kept_at_a_lower_threshold(fovea, tmp_path):
    boxes = [[1, 2, 30, 40], [50, 2, 90, 40]]
    model = scene(tmp_path / "m.onnx", boxes, [[0.1, 0], [0, 1e-6]])
    assert detect(fovea, model)[0] == [[]]
    assert detect(fovea, model, "--confidence=0.01")[0] == [close_to([(0, 0.1, boxes[0])])]
    assert len(detect(fovea, model, "--confidence=0")[0][0]) == 2


def test_no_number_of_better_candidates_hides_a_box(fovea, tmp_path):
    table = np.tile(np.array([20, 20, 10, 10, 0.9], "f"), (50_000, 1))
    table[-1] = 100, 50, 10, 10, 0.002
    model = plant(tmp_path / "m.onnx", {"y": table.T})
    expected = [(0, 0.9, [15, 15, 25, 25]), (0, 0.002, [95, 45, 105, 55])]
    assert detect(fovea, model, "--confidence=0.001")[0] == [close_to(expected)]


def test_the_class_filter(fovea, tmp_path):
    box = [1, 2, 30, 40]
    model = scene(
        tmp_path / "m.onnx", [box] * 3, np.diag([0.9, 0.8, 0.7]), names="['a, b', '0', 'c']"
    )
    (tmp_path / "r.json").write_text(json.dumps({"classes": ["a, b", 2]}))
    assert [one[0] for one in detect(fovea, model, "--recipe", tmp_path / "r.json")[0][0]] == [0, 2]
    assert [one[0] for one in detect(fovea, model, "--classes=0")[0][0]] == [1]
    for flag, words in [
        ("--classes=cow", "no class has the label 'cow'"),
        ("--classes=3", "there is no class 3"),
        ("--classes=[]", "empty"),
        ("--nms-beta=1", "no meaning with nms greedy"),
        ("--nms=none --iou=0.3", "no meaning with nms none"),
    ]:
        done = fovea("detect", model, picture(tmp_path), *flag.split())
        assert done.returncode and words in done.stderr


@pytest.mark.parametrize(
    ("name", "classes", "first", "last"),
    [
        ("coco", 80, "person", "toothbrush"),
        ("coco91", 90, "person", "toothbrush"),
        ("VOC", 20, "aeroplane", "tvmonitor"),
        ("cityscapes", 19, "road", "bicycle"),
    ],
)
def test_built_in_labels(fovea, tmp_path, name, classes, first, last):
    model = scene(tmp_path / "m.onnx", [[1, 2, 30, 40]] * 2, np.eye(classes)[[0, -1]])
    (line,) = json_lines(fovea("detect", model, picture(tmp_path), f"--labels={name}", "--json"))
    assert [one["label"] for one in line["detections"]] == [first, last]
    assert (f"labels={name}" in detect(fovea, model)[1]) == name.startswith("coco")


def save_finder(path, width, height):
    """A real detector: for each colour channel, the box around its bright pixels."""
    lines = []
    for name, axis in (("x", "rows"), ("y", "columns")):
        lines += [
            f"{name}_peak = ReduceMax <keepdims = 0> (picture, {axis})",
            f"{name}_lit = Greater ({name}_peak, half)",
            f"{name}_starts = Where ({name}_lit, {name}_places, far)",
            f"{name}0 = ReduceMin ({name}_starts, rows)",
            f"{name}_lasts = Where ({name}_lit, {name}_places, near)",
            f"{name}_last = ReduceMax ({name}_lasts, rows)",
            f"{name}1 = Add ({name}_last, one)",
        ]
    numbers = {
        "half": 0.5,
        "far": 1e4,
        "near": -1,
        "one": 1,
        "indices": [[0], [1], [2]],
        "x_places": range(width),
        "y_places": range(height),
    }
    model = make_model(
        f"""(float[N, 3, {height}, {width}] picture) => (float[N, 3, 6] y) {{
            {" ".join(lines)}
            score = ReduceMax (x_peak, rows)
            zero = Sub (score, score)
            index = Add (zero, indices)
            y = Concat <axis = 2> (x0, y0, x1, y1, score, index)
        }}""",
        rows=np.array([2]),
        columns=np.array([3]),
        **{name: np.array(value, "f") for name, value in numbers.items()},
    )
    onnx.save(model, path)
    return path


def find(fovea, model, size, boxes, *flags):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for channel, (x0, y0, x1, y1) in enumerate(boxes):
        pixels[y0:y1, x0:x1, channel] = 255
    Image.fromarray(pixels).save(model.parent / "scene.ppm")
    flags = ["--head=detections", "--boxes=xyxy", "--box-units=pixels", "--json", *flags]
    (line,) = json_lines(fovea("detect", model, model.parent / "scene.ppm", *flags))
    return sorted((index, box) for index, _, box in listed(line))


@pytest.mark.parametrize(
    ("fit", "top", "height"), [("letterbox", 373, 533), ("letterbox-top-left", 0, 532)]
)
def test_boxes_go_back_through_the_recorded_mapping(fovea, tmp_path, fit, top, height):
    """1571 rows become 532.7. That ratio, or half of the odd border, would be a pixel off."""
    box = [128, top + 1, 1152, top + height - 1]
    model = plant(
        tmp_path / "m.onnx",
        {"y": np.array([[*box, 0.9, 0]])},
        options={"shape": "1, 3, 1280, 1280"},
    )
    Image.new("RGB", (3775, 1571)).save(tmp_path / "wide.jpg")
    (line,) = json_lines(fovea("detect", model, tmp_path / "wide.jpg", f"--fit={fit}", "--json"))
    assert listed(line) == close_to(
        [(0, 0.9, [377.5, 1571 / height, 3397.5, 1571 - 1571 / height])], zoom=1
    )


@pytest.mark.parametrize("fit", ["letterbox", "letterbox-top-left", "stretch", "crop"])
def test_a_box_comes_back_where_its_pixels_are(fovea, tmp_path, fit):
    model, box = save_finder(tmp_path / "m.onnx", 200, 150), [120, 31, 250, 140]
    assert find(fovea, model, (377, 157), [box], f"--fit={fit}") == [(0, pytest.approx(box, abs=1))]


@pytest.mark.parametrize("overlap_share", [0, 0.2, 0.6])
def test_tiles_give_each_object_once_and_whole(fovea, tmp_path, overlap_share):
    model, random = save_finder(tmp_path / "m.onnx", 128, 96), np.random.default_rng(1)
    size = np.array([384, 288])
    for _ in range(12):
        sides = np.array([random.integers(9, most, 2) for most in (24, 90, 280)])
        corners = random.integers(0, size - sides + 1)
        boxes = np.hstack([corners, corners + sides]).tolist()
        found = find(
            fovea, model, size, boxes, "--tile=128x96", f"--overlap={overlap_share}", "--batch=4"
        )
        assert found == [(i, pytest.approx(box, abs=2)) for i, box in enumerate(boxes)]


def test_fragments_are_stitched_where_the_whole_picture_shows_nothing(fovea, tmp_path):
    """Shrinking without antialiasing skips these thin lines, which cross several tiles."""
    boxes = [[20, 101, 490, 102], [301, 10, 302, 370], [41, 41, 42, 42]]
    arguments = (
        fovea,
        save_finder(tmp_path / "m.onnx", 128, 96),
        (512, 384),
        boxes,
        "--filter=nearest",
    )
    assert find(*arguments) == []
    assert find(*arguments, "--tile=128x96") == list(enumerate(boxes))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("nms_kind=greedynms\nbeta_nms=0.6", ["greedy", "0.45", None]),
        ("nms_kind=diounms\nbeta_nms=0.8\nnms_threshold=0.3", ["diou", "0.3", "0.8"]),
    ],
)
def test_a_darknet_cfg_sets_the_suppression(fovea, tmp_path, lines, expected):
    (tmp_path / "a.cfg").write_text(
        "[net]\nwidth=64\nheight=32\nchannels=3\nletter_box=1\n"
        "[convolutional]\nfilters=7\nsize=1\nstride=32\nactivation=linear\n"
        f"[yolo]\nclasses=2\nnum=1\nanchors=12,8\n{lines}\n"
    )
    biases = np.array([0, 0, 0, 0, 20, -20, 0], "f")
    header = np.array([0, 2, 0, 0, 0], "i4")
    (tmp_path / "a.weights").write_bytes(header.tobytes() + biases.tobytes() + bytes(4 * 21))
    (line,) = json_lines(
        fovea("detect", tmp_path / "a.cfg", picture(tmp_path, (128, 32)), "--json")
    )
    assert listed(line) == close_to([(1, 0.5, [20, 8, 44, 24]), (1, 0.5, [84, 8, 108, 24])], zoom=1)
    (report,) = json_lines(fovea("inspect", tmp_path / "a.cfg", "--json"))
    assert [
        report["recipe"].get(key, {}).get("value") for key in ("nms", "iou", "nms-beta")
    ] == expected
