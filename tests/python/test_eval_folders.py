"""`fovea eval detect` on VOC's and Darknet's folders, against their rules spelled out in Python."""

from functools import partial

import numpy as np
import pytest
from colours import assert_fails
from PIL import Image
from scoring import (
    HEIGHT,
    WIDTH,
    annotations,
    assert_as_pycocotools,
    detect_lines,
    random_case,
    report_of,
    results,
    save,
    score,
)

NAMES = ["cat", "dog", "sheep", "train"]
BOX, FAR = (16, 32, 64, 32), (160, 64, 32, 32)
LINE = "0 0.1875 0.375 0.25 0.25"  # BOX


@pytest.fixture
def run(fovea, tmp_path):
    return partial(score, fovea, tmp_path)


def save_voc(folder, objects, pictures=(1,)):
    """Crowds become difficult objects. Each has a part, whose box is not the object's."""
    corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    for picture in pictures:
        text = "".join(
            f"<object><part><name>head</name>{corners.format(1, 1, 2, 2)}</part>\n"
            f"<name>{NAMES[index]}</name><difficult>{dict(*more).get('iscrowd', 0)}</difficult>"
            f"{corners.format(x, y, x + w, y + h)}</object>\n"
            for where, index, (x, y, w, h), *more in objects
            if where == picture
        )
        save(folder / f"{picture}.xml", f"<annotation>\n{text}</annotation>")


def save_darknet(folder, objects, pictures):
    for picture in pictures:
        text = "".join(
            f"{index} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
            for where, index, (x, y, w, h), *_ in objects
            if where == picture
        )
        save(folder / f"{picture}.txt", text)


def overlap(one, other, edge):
    (low, size), (other_low, other_size) = np.reshape([one, other], (2, 2, 2))
    sides = np.minimum(low + size, other_low + other_size) - np.maximum(low, other_low) + edge
    shared = sides.clip(0).prod()
    return shared / ((size + edge).prod() + (other_size + edge).prod() - shared)


def average_precision(objects, found, protocol, iou, points):
    """Of one class, as VOC defines it. Darknet adds no pixel, and wants more than `iou`."""
    hits, taken = [], set()
    for picture, _, box, _ in sorted(found, key=lambda one: (-one[3], f"{one[0]}.")):
        own = [index for index, one in enumerate(objects) if one[0] == picture]
        overlaps = [overlap(box, objects[index][2], protocol == "voc") for index in own]
        best = max(overlaps, default=0)
        index = own[overlaps.index(best)] if own else None
        if best < iou or (best == iou and protocol == "darknet"):
            hits.append(False)
        elif not objects[index][3]["iscrowd"]:
            hits.append(index not in taken)
            taken.add(index)
    recall = np.cumsum(hits) / sum(not one[3]["iscrowd"] for one in objects)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    levels = recall[hits] if points == "all" else np.arange(points) / (points - 1)
    best = [precision[recall >= level].max(initial=0) for level in levels]
    return np.dot(best, np.diff(levels, prepend=0)) if points == "all" else np.mean(best)


@pytest.mark.parametrize("protocol", ["voc", "darknet"])
@pytest.mark.parametrize(("points", "iou"), [(11, 0.5), (101, 0.75), ("all", 0.5), ("all", 0.3)])
def test_random_cases(run, tmp_path, protocol, points, iou):
    crowds = 0.2 if protocol == "voc" else 0
    objects, found, pictures = random_case(int(iou * 100), categories=range(4), crowds=crowds)
    {"voc": save_voc, "darknet": save_darknet}[protocol](tmp_path / "truth", objects, pictures)
    lines = detect_lines(found, pictures, NAMES)
    report = report_of(run("truth", lines, "--points", points, "--match-iou", iou))
    assert report["protocol"] == protocol and "ar1" not in report
    rows = {row["name"]: row for row in report["classes"]}
    for key, level in {"map": iou, "ap50": 0.5, "ap75": 0.75}.items():
        own = [
            [[one for one in rows if one[1] == k] for rows in (objects, found)] for k in range(3)
        ]
        expected = [average_precision(*pair, protocol, level, points) for pair in own]
        assert [rows[name][key] for name in NAMES[:3]] == pytest.approx(expected)
        assert (report[key], rows["train"][key]) == pytest.approx((np.mean(expected), -1))


@pytest.mark.parametrize(
    ("protocol", "height", "matches"),
    [("voc", 4, 1), ("voc", 3.9, 0), ("coco", 4, 0), ("coco", 4.5, 1), ("darknet", 4.5, 0)],
)
def test_an_overlap_of_just_a_half(run, tmp_path, protocol, height, matches):
    """Pixels 1 to 5 are half of pixels 1 to 10, but 4 is less than half of 9."""
    save_voc(tmp_path / "truth", [(1, 0, (1, 1, 9, 9))])
    lines = detect_lines([(1, 0, (1, 1, 9, height), 0.9)], labels=NAMES)
    assert report_of(run("truth", lines, "--protocol", protocol))["map"] == matches


@pytest.mark.parametrize(
    ("points", "expected"), [(None, (1 + 2 / 3) / 3), (11, (4 + 3 * 2 / 3) / 11)]
)
def test_right_wrong_right_of_three(run, tmp_path, points, expected):
    """The second is a duplicate, and what lies on the difficult object is neither."""
    hard = (1, 0, (0, 100, 9, 9), {"iscrowd": 1})
    save_voc(tmp_path / "truth", [(1, 0, BOX), (1, 0, FAR), (1, 0, (100, 0, 9, 9)), hard])
    found = [(1, 0, box, 1 - n / 10) for n, box in enumerate([hard[2], BOX, BOX, hard[2], FAR])]
    flags = ["--points", points] if points else []
    report = report_of(run("truth", detect_lines(found, labels=NAMES), *flags))
    assert [report[name] for name in ("map", "tp", "fp", "fn")] == pytest.approx(
        [expected, 2, 1, 1]
    )


@pytest.mark.parametrize(("labels", "truth"), [("labels", "set"), ("images", "set/images")])
def test_coco_results_take_sizes_from_darknets_pictures(run, tmp_path, labels, truth):
    objects, found, pictures = random_case(7, categories=range(4), crowds=0)
    objects, pictures = [one[:3] for one in objects], sorted(pictures)
    names = {one: f"frame_{one:03}" for one in pictures}
    renamed = [(names[picture], *rest) for picture, *rest in objects]
    save_darknet(tmp_path / "set" / labels, renamed, names.values())
    save(tmp_path / "set/valid.txt", "images/frame_001.png\n")
    assert_fails(run(truth, results(found)), 1, "how large its picture is")
    (tmp_path / "set/images").mkdir(exist_ok=True)
    for name in names.values():
        Image.new("L", (WIDTH, HEIGHT)).save(tmp_path / f"set/images/{name}.png")
    report = report_of(run(truth, results(found), "--protocol=coco"))
    document = annotations(objects, dict(enumerate(NAMES)), pictures)
    assert_as_pycocotools(report, document, results(found))


def test_a_picture_without_a_label_file_shows_nothing(run, tmp_path):
    save(tmp_path / "set/labels/1.txt", LINE)
    done = run("set/labels", detect_lines([(2, 0, BOX, 0.9), (1, 0, BOX, 0.8)], [1, 2]))
    assert (report_of(done)["map"], report_of(done)["count"]) == (0.5, 2)
    assert "no label file" in done.stderr


def test_pictures_of_one_name_go_by_their_folders(run, tmp_path):
    save(tmp_path / "set/a/labels/1.txt", LINE)
    save(tmp_path / "set/b/labels/1.txt", "")
    lines = detect_lines([("a/images/1", 0, BOX, 0.9)], ["b/images/1", "a/images/1"])
    assert report_of(run("set", lines))["map"] == 1
    assert_fails(run("set", detect_lines([])), 1, "set/a/labels/1.txt or set/b/labels/1.txt")


def test_a_picture_does_not_get_the_labels_of_its_namesake_in_another_folder(run, tmp_path):
    save(tmp_path / "set/labels/train/1.txt", LINE)
    save(tmp_path / "set/labels/val/2.txt", LINE)
    lines = detect_lines([("val/2", 0, BOX, 0.9)], ["val/1", "val/2"])
    assert report_of(run("set/labels", lines))["map"] == 1


def test_classes_txt_names_the_classes(run, tmp_path):
    save(tmp_path / "labels/1.txt", LINE)
    save(tmp_path / "labels/classes.txt", "dog\ncat\n")
    report = report_of(run("labels", detect_lines([(1, 1, BOX, 0.9)], labels=NAMES)))
    assert [(row["name"], row["map"]) for row in report["classes"]] == [("dog", 1), ("cat", -1)]


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff\r\n{LINE} \r\n\r\n",
        "class,x,y,w,h\n,,,,\n" + LINE.replace(" ", ","),
        "# mine\n0.0\t1.875e-1\t.375\t0.25\t0.25",
    ],
)
def test_labels_as_users_save_them(run, tmp_path, text):
    save(tmp_path / "labels/1.txt", text)
    assert report_of(run("labels", detect_lines([(1, 0, BOX, 0.9)])))["ap"] == 1


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("1.txt", f"{LINE}\n0 48 48 64 32", "line 2: a box is in fractions"),
        ("1.txt", f"{LINE} 0.9", "line 1: expected five numbers"),
        ("1.txt", LINE.replace(".", ","), "line 1: expected five numbers"),
        ("1.txt", f"cat{LINE[1:]}", "line 1: expected five numbers"),
        ("1.txt", f"-1{LINE[1:]}", "line 1: a class is a whole number"),
        (
            "1.xml",
            "<annotation>\n<object><name>a</name></object></annotation>",
            "line 2: an object",
        ),
        ("1.xml", "<annotation><object>", "truncated"),
        ("1.xml", "<annotations/>", "expected VOC's"),
        ("1.json", "{}", "name the JSON file"),
    ],
)
def test_bad_files_are_refused(run, tmp_path, name, text, words):
    save(tmp_path / "truth" / name, text)
    assert_fails(run("truth", "[]"), 1, "truth", words)
