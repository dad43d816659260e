"""The recipe's `camera`, from numbers and from the files that OpenCV, ROS and KITTI write."""

import json

import cv2
import numpy as np
import pytest
from capi import ARGUMENT, FORMAT, LIMIT, NOT_FOUND, check, lib
from pictures import Recipe, notes, refused

INTRINSICS = np.array([[812.25, 0.5, 633.125], [0, 809.5, 351.75], [0, 0, 1]])
PINHOLE = "812.25,0.5,633.125,0,0,809.5,351.75,0,0,0,1,0"
SHIFTED = "700.5,0,600.25,45.75,0,701.5,180.5,-0.375,0,0,1,0.005"
NINE = "812.25 0.5 633.125 0 809.5 351.75 0 0 1"


def kitti_row(name, shift=0):
    numbers = np.array(SHIFTED.split(","), float) + np.eye(12)[3] * shift
    return f"{name}: " + " ".join(f"{number:.12e}" for number in numbers)


KITTI_OBJECT = "\n".join(
    [*(kitti_row(f"P{i}", 100 * (i - 2)) for i in range(4)), "R0_rect: 1 0 0 0 1 0 0 0 1", ""]
)
KITTI_RAW = "calib_time: 09-Jan-2012 13:57:47\ncorner_dist: 9.950000e-02\n" + "".join(
    f"S_0{i}: 1.392000e+03 5.120000e+02\nK_0{i}: {NINE}\nD_0{i}: -0.37 0.2 0 0 -0.07\n"
    f"S_rect_0{i}: {1240 + i:e} 3.750000e+02\n{kitti_row(f'P_rect_0{i}', 100 * (i - 2))}\n"
    for i in range(4)
)
ROS = """image_width: 1280
image_height: 720
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [812.25, 0.5, 633.125, 0, 809.5, 351.75, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [800, 0, 640, 0, 0, 800, 360, 0, 0, 0, 1, 0]}
"""


def camera(recipe):
    return lib.fv_recipe_value(recipe, "camera").decode()


def saved(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NINE, PINHOLE),
        (SHIFTED, SHIFTED),
        (str(INTRINSICS), PINHOLE),
        (str(INTRINSICS.tolist()), PINHOLE),
        ("812.25, .5, 633.125; 0, 809.5, 351.75; 0, 0, 1 @ 1280X720", PINHOLE + "@1280x720"),
    ],
)
def test_numbers(text, expected):
    assert camera(Recipe(camera=text)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("700,700,600,180", "9 or 12 numbers .* found 4"),
        ("700,O,600,0,700,180,0,0,1", "camera: expected a number, found 'O"),
        ("700,0,600,0,nan,180,0,0,1", "found 'nan"),
        ("700,0,600,0,1e60,180,0,0,1", "number 5 is too large"),
        ("0,0,600,0,700,180,0,0,1", "positive fx"),
        ("700,0,600,0,700,180,0.1,0,0.9", "rows that begin"),
        (str(INTRINSICS.T), "transposed"),
        *((f"{NINE}@{size}", "a size such as") for size in ["", "640", "640x", "0x5", "6x4x3"]),
    ],
)
def test_wrong_numbers(text, words):
    with refused(ARGUMENT, words):
        Recipe(camera=text)


@pytest.mark.parametrize("extension", ["yml", "xml", "json"])
@pytest.mark.parametrize(("name", "bend"), [("camera_matrix", 0), ("cameraMatrix", -0.2), ("K", 0)])
def test_files_of_opencv(tmp_path, extension, name, bend):
    path = tmp_path / f"camera.{extension}"
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    file.write("calibration_time", "Mon 3 May 10:00:00")
    file.write("image_width", 1280)
    file.write("image_height", 720)
    file.write("board_width", 9)
    file.writeComment("flags: +fix_aspectRatio")
    file.write("rotation", np.eye(3))
    file.write(name, INTRINSICS)
    file.write("distortion_coefficients", np.array([[0], [bend], [0], [0], [0]], np.float32))
    file.write("error", float("nan"))
    file.write("image_points", np.arange(600, dtype=np.float32).reshape(6, 50, 2))
    file.release()
    windows = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    for each in path, saved(tmp_path, "camera.params", windows):
        with notes() as said:
            assert camera(Recipe(camera=each)) == PINHOLE + "@1280x720"
        assert ["distortion is not applied" in note for note in said] == [True] * bool(bend)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("000001.txt", KITTI_OBJECT, SHIFTED),
        ("000001.txt", "\ufeffFront\r\n\r\n" + KITTI_OBJECT.lower().replace("\n", "\r\n"), SHIFTED),
        ("000001.csv", KITTI_OBJECT.replace(":", "").replace(" ", ";"), SHIFTED),
        ("calib_cam_to_cam.txt", KITTI_RAW, SHIFTED + "@1242x375"),
        ("ros.yaml", ROS, PINHOLE + "@1280x720"),
        (
            "sensor.json",
            json.dumps({"camera_intrinsic": INTRINSICS.tolist()}, indent="\t"),
            PINHOLE,
        ),
        ("bare.json", json.dumps(INTRINSICS.tolist()), PINHOLE),
        ("k.txt", "# fx s cx\n812.25 .5 633.125 # x\n0 809.5 351.75\n\n0 0 1", PINHOLE),
        ("k.txt", f"Camera 2 of 2021\n{INTRINSICS}", PINHOLE),
        ("k.txt", f"K = {INTRINSICS}\np2 = 0", PINHOLE),
    ],
    ids=lambda value: value[:12],
)
def test_other_files(tmp_path, name, text, expected):
    with notes() as said:
        assert camera(Recipe(camera=saved(tmp_path, name, text))) == expected
    assert not said


def test_the_only_matrix_is_taken_and_named(tmp_path):
    with notes() as said:
        assert camera(Recipe(camera=saved(tmp_path, "a.txt", f"front: {NINE}"))) == PINHOLE
    assert "took front for the camera" in said[0]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.txt", "", "found no camera"),
        ("a.txt", "1 2 3\n4 5 6", "line 1: .* found 6"),
        ("a.csv", "\n7,0,6\n0,n/a,1\n0,0,1", "line 2: expected a number, found 'n/a'"),
        ("a.txt", KITTI_OBJECT.replace(".", ","), "line 3, P2: .* decimals need a point"),
        ("a.txt", KITTI_OBJECT.replace("e+02", "e+O2"), "line 3, P2: expected a number"),
        ("a.txt", KITTI_OBJECT.encode("utf-16"), "not UTF-8"),
        ("a.txt", KITTI_OBJECT + kitti_row("P2", 1), "line 3, P2: line 6 has another"),
        ("a.yml", f"M1: [{NINE}]\nM2: [{NINE}]", "which of M1, M2"),
        ("a.yml", f"P1: [{SHIFTED}]\nP2: [{SHIFTED}]", "which of P1, P2"),
        ("a.yml", ROS.replace("809.5", ".Nan"), "line 4, camera_matrix: .* found '.Nan'"),
        ("a.yml", ROS.replace("720", "-720"), "line 1: expected the pictures' size"),
        ("a.yml", ROS[:120], "line 8: not valid YAML"),
        ("a.xml", "<opencv_storage>\n<K>", "line 2: the XML is truncated or damaged"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "1">]><a>&b;</a>', "line 1: XML that declares entities"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_wrong_files(tmp_path, name, text, words):
    with refused(FORMAT, f"{name}: .*{words}"):
        Recipe(camera=saved(tmp_path, name, text))


def test_limits(tmp_path):
    with refused(NOT_FOUND, "2011 09 26/calib.txt"):
        Recipe(camera="2011 09 26/calib.txt")
    with refused(LIMIT, "4 MiB"):
        Recipe(camera=saved(tmp_path, "a.txt", " " * (5 << 20)))
    with refused(LIMIT, "nested"):
        Recipe(camera=saved(tmp_path, "a.json", "[" * 100 + "]" * 100))


def test_a_written_recipe_needs_no_calibration_file(tmp_path):
    calibration = saved(tmp_path, "calib.txt", KITTI_RAW)
    recipe = Recipe(saved(tmp_path, "first.json", '{"camera": "calib.txt"}'))
    check(lib.fv_recipe_write(recipe, tmp_path / "second.json"))
    calibration.unlink()
    assert camera(Recipe(tmp_path / "second.json")) == SHIFTED + "@1242x375"
    listed = saved(tmp_path, "third.json", json.dumps({"camera": INTRINSICS.tolist()}))
    assert camera(Recipe(listed)) == PINHOLE
