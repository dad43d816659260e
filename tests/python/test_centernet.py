"""The CenterNet heads recover known objects from maps that are encoded as for training."""

import ctypes
import itertools
from ctypes import POINTER, c_char_p, c_float, c_size_t, c_void_p
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from capi import ARGUMENT, GPU, SHAPE, UNSUPPORTED, Model, check, create, lib
from centers import KITTI, Maps, affine_fit, corners, decode, logit, numbers, project, wrap
from pictures import Picture, Predictor, noise, notes, refused

SIZE = 128, 128
# In 320x200 each side of the letterbox is whole, so it has the geometry of the authors' fit.
WIDE, TALL = (320, 200), (200, 320)
BOXES = [(2, 0.9, (30, 20, 121, 77)), (0, 0.7, (101.5, 90, 190, 181.25)), (4, 0.4, (0, 0, 9, 13))]

STREET, STREET_SIZE = (1240, 403), (320, 96)
STREET_FIT = affine_fit(STREET, STREET_SIZE, STREET[0])
CAR = ([-3.5, 0.9, 17.25], [1.5, 1.7, 4.2], 0.4)
FOR_KITTI = {"hm": 3, "dep": 1, "rot": 8, "dim": 3, "wh": 2, "reg": 2}


class Box3d(ctypes.Structure):
    _fields_ = (
        ("center", c_float * 3),
        ("dimensions", c_float * 3),
        ("yaw", c_float),
        ("corners", c_float * 2 * 8),
    )


class Detection(ctypes.Structure):
    _fields_ = (
        ("index", c_size_t),
        ("label", c_char_p),
        ("score", c_float),
        ("box", c_float * 4),
        ("box3d", POINTER(Box3d)),
        ("displacement", POINTER(c_float * 2)),
    )


def take(results):
    found = []
    for i in range(lib.fv_results_count(results)):
        each = Detection.from_address(lib.fv_results_detection(results, i))
        solid = Box3d.from_buffer_copy(each.box3d.contents) if each.box3d else None
        found.append(
            SimpleNamespace(index=each.index, score=each.score, box=list(each.box), solid=solid)
        )
        found[-1].displacement = list(each.displacement.contents) if each.displacement else None
    lib.fv_results_free(results)
    return found


def detect(model, picture=WIDE, **keys):
    predictor = model if isinstance(model, Predictor) else Predictor(Model(model), **keys)
    return take(create(lib.fv_predictor_run, predictor, Picture(noise(*picture))))


def planted(picture=WIDE, boxes=BOXES, **channels):
    channels = channels or {"hm": 5, "wh": 2, "reg": 2}
    maps = Maps(SIZE, affine_fit(picture, SIZE, max(picture)), **channels)
    for each in boxes:
        maps.add_box(*each)
    return maps


def assert_boxes(found, expected=BOXES, pixels=1e-3, score=1e-6):
    assert [each.index for each in found] == [index for index, _, _ in expected]
    np.testing.assert_allclose([each.score for each in found], [e[1] for e in expected], atol=score)
    np.testing.assert_allclose([each.box for each in found], [e[2] for e in expected], atol=pixels)


def renamed(maps, names):
    """`names` maps each output's name, in order, to that of the map that it gives."""
    nodes = " ".join(f'"{new}" = Identity ({old})' for new, old in names.items() if new != old)
    return maps.model([f'"{name}"' for name in names], nodes)


def anonymous(maps, order):
    return renamed(maps, {str(508 + i): name for i, name in enumerate(order)})


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("picture", [WIDE, TALL])
def test_boxes_come_back(picture, device):
    predictor = Predictor(Model(planted(picture).model()), device=device)
    for _ in range(2):
        assert_boxes(detect(predictor, picture))
    assert predictor.setting("head") == ("centernet", "guess")
    assert predictor.setting("mean")[0] == "0.408,0.447,0.47"
    assert predictor.setting("nms")[0] == "none"


def test_a_letterbox_is_within_a_pixel_of_the_affine_fit():
    assert_boxes(detect(planted((333, 207)).model(), (333, 207)), pixels=333 / 128)


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_random_maps_decode_as_in_numpy(device):
    maps = Maps((160, 100), affine_fit(WIDE, (160, 100), 320), hm=37, wh=2, reg=2)
    random = np.random.default_rng(1)
    for name, low, high in ("hm", -9, 3), ("wh", 1, 30), ("reg", 0, 1):
        maps[name][:] = random.uniform(low, high, maps[name].shape)
    expected = [(each.index, each.score, each.box) for each in decode(maps, maps.fit, WIDE, 0)]
    assert len(expected) == 100
    assert_boxes(detect(maps.model(), confidence=0, device=device), expected)
    assert_boxes(detect(maps.model(), max_results=7, device=device), expected[:7])


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_peaks_at_borders_on_plateaus_and_beside_other_classes(device):
    maps = Maps((40, 24), None, hm=2, wh=2)
    peaks = [(0, 0, 0), (0, 9, 0), (0, 0, 1), (0, 4, 3), (0, 5, 3), (0, 9, 5), (1, 0, 0), (1, 4, 3)]
    for index, x, y in peaks:
        maps["hm"][index, y, x] = 1
    maps["hm"][0, 0, 9] = maps["hm"][1, 0, 0] = 2  # next in memory to others, but not beside them
    maps["hm"][0, 2, 3] = 0.9  # diagonal to a higher one
    maps["wh"][:] = 0.5
    found = detect(maps.model(), (40, 24), device=device)
    cells = [(each.index, (each.box[0] - 1) / 4, (each.box[1] - 1) / 4) for each in found]
    assert cells == [peaks[i] for i in (1, 6, 0, 2, 3, 4, 5, 7)]


@pytest.mark.parametrize("order", list(itertools.permutations(["hm", "wh", "reg"])))
@pytest.mark.parametrize("classes", [2, 5])
def test_outputs_without_names_in_any_order(order, classes):
    boxes = [(index % classes, score, box) for index, score, box in BOXES]
    model = anonymous(planted(boxes=boxes, hm=classes, wh=2, reg=2), order)
    with notes() as said:
        assert_boxes(detect(model, head="centernet"), boxes)
    names = ",".join(str(508 + order.index(name)) for name in ("hm", "wh", "reg"))
    assert f"outputs={names}" in said[-1]


@pytest.mark.parametrize(
    "names",
    [
        {"offset_pred": "reg", "wh_pred": "wh", "center_heatmap_pred": "hm"},
        {"/REG/reg.2/Conv_output_0": "reg", "output_hm": "hm", "size:0": "wh"},
        {"hm0": "wh", "wh0": "reg", "hm1": "hm", "wh1": "wh", "reg1": "reg"},
        {"hm": "hm", "wh": "wh", "reg": "reg", "hm_hp": "wh", "hp_offset": "wh", "tracking": "wh"},
    ],
)
def test_names_tell_the_roles(names):
    predictor = Predictor(Model(renamed(planted(), names)))
    assert_boxes(detect(predictor))
    assert predictor.setting("outputs") == (None, None)


def test_an_offset_with_an_unknown_name():
    names = {"hm": "hm", "ids": "hm", "wh": "wh", "shift": "reg"}
    predictor = Predictor(Model(renamed(planted(), names)))
    assert_boxes(detect(predictor))
    assert predictor.setting("outputs") == ("hm,wh,shift", "guess")


def test_the_key_outputs_overrules_names():
    model = renamed(planted(), {"a": "hm", "size": "reg", "offset": "wh", "b": "hm"})
    for outputs in "a, offset, size", '["b", "offset", "size"]':
        assert_boxes(detect(model, head="centernet", outputs=outputs))
    for outputs in "a", "a,b", "a,offset,c", "a,offset,,,,,,size":
        with refused(SHAPE, "must name the heat map"):
            detect(model, head="centernet", outputs=outputs)


def test_channels_last():
    nodes = " ".join(
        f"y{i} = Transpose <perm = [0, 2, 3, 1]> ({n})" for i, n in enumerate(planted())
    )
    assert_boxes(detect(planted().model(["y0", "y1", "y2"], nodes)))


def test_a_size_for_each_class():
    maps = planted()
    sizes = np.ones((5, *maps["wh"].shape), np.float32)
    for index, _, box in BOXES:
        sizes[index] = planted(boxes=[(index, 0.5, box)])["wh"]
    maps["wh"] = sizes.reshape(10, 32, 32)
    assert_boxes(detect(maps.model()))


@pytest.mark.parametrize(
    ("nodes", "origin"),
    [("heat = Sigmoid (hm)", "the graph"), ("p = Sigmoid (hm) heat = Max (p, p)", "guess")],
)
def test_heat_that_is_already_a_probability(nodes, origin):
    predictor = Predictor(Model(planted().model(["heat", "wh", "reg"], nodes)))
    assert_boxes(detect(predictor))
    assert predictor.setting("scores") == ("probabilities", origin)


def test_half_precision_and_quantised_outputs():
    nodes = " ".join(f"{name}16 = Cast <to = 10> ({name})" for name in planted())
    model = planted().model(["hm16", "wh16", "reg16"], nodes, "float16")
    assert_boxes(detect(model), pixels=0.05, score=1e-3)
    nodes = "step = Constant <value_float = 0.08> () zero = Constant <value = uint8 {128}> () "
    nodes += " ".join(f"{name}8 = QuantizeLinear ({name}, step, zero)" for name in planted())
    model = planted().model(["hm8", "wh8", "reg8"], nodes, "uint8")
    assert_boxes(detect(model), pixels=0.6, score=0.01)


@pytest.mark.parametrize("last", ["Identity", "Transpose <perm = [0, 2, 3, 1]>"])
def test_one_output_whose_parts_the_graph_shows(last):
    maps = planted()
    nodes = """a = Conv (reg, two) b = Conv (hm, five) c = Conv (wh, two) d = Sigmoid (b)
               all = Concat <axis = 1> (a, d, c)"""
    model = maps.model(["y"], f"{nodes} y = {last} (all)")
    for name, count in ("two", 2), ("five", 5):
        same = np.eye(count, dtype=np.float32).reshape(count, count, 1, 1)
        model.graph.initializer.append(onnx.numpy_helper.from_array(same, name))
    predictor = Predictor(Model(model))
    assert_boxes(detect(predictor))
    assert predictor.setting("outputs") == ("reg,hm,wh", "guess")
    assert_boxes(detect(model, outputs="reg,hm,wh"))


def test_one_output_that_does_not_show_its_parts():
    def joined(order):
        return planted().model(["y"], f"y = Concat <axis = 1> ({order})")

    assert_boxes(detect(joined("hm, wh, reg"), head="centernet"))
    assert_boxes(detect(joined("hm, reg, wh"), head="centernet"))
    assert_boxes(detect(joined("wh, reg, hm"), head="centernet", outputs="wh,reg,hm"))
    for outputs in "y", "hm,wh,wh", "wh,reg", "hm,wh,rot":
        with refused(SHAPE, "order of the channels"):
            detect(joined("hm, wh"), head="centernet", outputs=outputs)


def test_threshold_classes_and_suppression():
    twin = (2, 0.8, (50, 20, 141, 77))
    model = planted(boxes=[*BOXES, twin, (1, 0.001, (200, 100, 240, 150))]).model()
    assert_boxes(detect(model), [BOXES[0], twin, *BOXES[1:]])
    assert_boxes(detect(model, nms="greedy"))
    assert_boxes(detect(model, iou=0.5, classes="0,2"), BOXES[:2])
    assert [each.index for each in detect(model, confidence=0.0009)] == [2, 2, 0, 4, 1]
    assert detect(model, confidence=1) == []


def test_numbers_that_are_not_finite_are_passed_over():
    maps = planted()
    for x, values in enumerate([{"wh": np.nan}, {"wh": -3}, {"reg": np.inf}, {"hm": np.nan}]):
        maps["hm"][1, 20, 20 + 2 * x] = 5
        maps.put((20 + 2 * x, 20), **values)
    assert_boxes(detect(maps.model()))


def test_batches():
    predictor = Predictor(Model(planted().model()), max_batch=3)
    pictures = [Picture(noise(320 * n, 200 * n)) for n in (1, 2, 3)]
    handles, results = (c_void_p * 3)(*(p._as_parameter_ for p in pictures)), (c_void_p * 3)()
    check(lib.fv_predictor_run_batch(predictor, handles, 3, results))
    for n, each in enumerate(results, 1):
        assert_boxes(take(each), [(i, score, np.multiply(box, n)) for i, score, box in BOXES])


def test_tiles():
    found = detect(planted(boxes=BOXES[:1]).model(), (640, 200), tile="320x200", overlap=0)
    for box in (30, 20, 121, 77), (350, 20, 441, 77):
        assert any(np.allclose(each.box, box, atol=1e-3) for each in found)


def test_other_networks_are_refused():
    faces = anonymous(planted(boxes=[], hm=1, wh=2, reg=2, marks=10), ["hm", "wh", "reg", "marks"])
    with refused(UNSUPPORTED, "no head can"):
        Predictor(Model(faces), task=2)
    with refused(SHAPE, "expected CenterNet's heat map"):
        detect(faces, head="centernet")
    with refused(SHAPE, "expected CenterNet's heat map"):
        detect(planted(boxes=[], hm=0, wh=2).model(), head="centernet")
    with refused(SHAPE, "needs depths"):
        detect(planted().model(), head="centernet3d", camera=numbers(KITTI))


def street(solids, camera=KITTI, box=None, **channels):
    maps = Maps(STREET_SIZE, STREET_FIT, **(channels or FOR_KITTI))
    for i, solid in enumerate(solids):
        maps.add_solid(i % 3, 0.9 - 0.01 * i, solid, camera, box)
    return maps


def detect_solids(model, camera=KITTI, picture=STREET, **keys):
    return detect(model, picture, camera=numbers(camera), **keys)


def assert_solids(found, solids, camera=KITTI):
    """The decoder's 1e-6 makes depths short by a millionth of their square: 2 mm at 40 m."""
    assert len(found) == len(solids)
    for each, (center, dimensions, yaw) in zip(found, solids, strict=True):
        np.testing.assert_allclose(each.solid.center, center, atol=2e-3)
        np.testing.assert_allclose(each.solid.dimensions, dimensions, atol=1e-6)
        assert abs(each.solid.yaw) <= np.float32(np.pi)
        assert abs(wrap(each.solid.yaw - yaw)) < 1e-5
        expected = project(camera, corners(center, dimensions, yaw))
        np.testing.assert_allclose(each.solid.corners, expected, rtol=1e-4, atol=0.02)


@pytest.mark.parametrize(
    "camera", [KITTI, np.array([[810, 4, 655, 0], [0, 770, 195, 0], [0, 0, 1, 0]])]
)
def test_solids_come_back_at_every_angle(camera):
    yaws = np.linspace(-np.pi, np.pi, 25)
    solids = []
    for i, yaw in enumerate(yaws):
        z = 8 + 1.3 * i
        center = [(i % 13 - 6) * 0.11 * z, (i // 13 - 0.4) * 0.2 * z, z]
        solids.append((center, [1.4 + i / 50, 1.7, 4.3 - i / 10], yaw))
    found = detect_solids(street(solids, camera).model(), camera)
    assert_solids(found, solids, camera)
    assert [each.index for each in found] == [i % 3 for i in range(25)]


def test_a_label_of_kitti():
    """The pedestrian in its first picture, whose 2D box is not made from the 3D one."""
    box = 712.40, 143.00, 810.73, 307.92
    maps = Maps(STREET_SIZE, STREET_FIT, **FOR_KITTI)
    residual = -0.20 + np.pi / 2
    rotation = [0, 1, np.sin(residual), np.cos(residual), 0, 0, 0, 1]
    maps.put(maps.add_box(0, 0.9, box), dep=logit(1 / 9.41), rot=rotation, dim=[1.89, 0.48, 1.2])
    [found] = detect_solids(maps.model())
    np.testing.assert_allclose(found.box, box, atol=1e-3)
    np.testing.assert_allclose(found.solid.center, [1.84, 1.47 - 1.89 / 2, 8.41], atol=0.03)
    assert found.solid.yaw == pytest.approx(0.01, abs=0.015)
    ends = np.array(found.solid.corners)
    np.testing.assert_allclose([*ends.min(axis=0), *ends.max(axis=0)], box, atol=9)


def test_the_bin_is_chosen_by_the_second_logits_alone():
    maps = street([CAR])
    first = maps["rot"][1] > maps["rot"][5]
    maps["rot"][0], maps["rot"][4] = np.where(first, 50, -50), np.where(first, -50, 50)
    maps["rot"][2:4] *= np.where(first, 1, -1)
    assert_solids(detect_solids(maps.model()), [CAR])


def test_corners_behind_the_camera():
    bus = ([1.6, 0.3, 3], [3, 2.5, 12], -1.5)
    [found] = detect_solids(street([bus]).model())
    assert_solids([found], [bus])
    assert np.isnan(found.solid.corners).all(axis=1).tolist() == [False, False, True, True] * 2


def test_without_sizes_the_box_is_the_outline_of_the_solid():
    bus = ([2.2, 0.3, 3], [3, 2.5, 12], -np.pi / 2)
    model = street([CAR, bus], hm=3, dep=1, rot=8, dim=3, reg=2).model()
    found = detect_solids(model)
    assert_solids(found, [CAR, bus])
    seen = project(KITTI, corners(*CAR))
    np.testing.assert_allclose(found[0].box, [*seen.min(axis=0), *seen.max(axis=0)], atol=0.02)
    left = np.nanmin(project(KITTI, corners(*bus))[:, 0])
    np.testing.assert_allclose(found[1].box, [left, 0, *STREET], atol=0.02)
    with refused(SHAPE, "needs the boxes' sizes"):
        detect(model, head="centernet")


def test_the_amodal_offset_of_nuscenes():
    cut_off, box = ([-9, 0.9, 9], [1.5, 1.7, 4.2], 0.2), (0, 170, 80, 330)
    channels = {"hm": 10, "reg": 2, "wh": 2, "dep": 1, "rot": 8, "dim": 3, "amodel_offset": 2}
    maps = street([cut_off], box=box, **channels, nuscenes_att=8, velocity=3)
    assert project(KITTI, cut_off[0])[0, 0] < 0
    for model in maps.model(), anonymous(maps, channels):
        predictor = Predictor(Model(model), camera=numbers(KITTI))
        [found] = detect(predictor, STREET)
        assert_solids([found], [cut_off])
        np.testing.assert_allclose(found.box, box, atol=1e-3)
        assert predictor.setting("mean")[0] == "0.408,0.447,0.47"


@pytest.mark.parametrize("order", [list(FOR_KITTI), sorted(FOR_KITTI)])
def test_solids_from_outputs_without_names(order):
    assert_solids(detect_solids(anonymous(street([CAR]), order)), [CAR])


def test_solids_from_one_output():
    model = street([CAR]).model(["y"], f"y = Concat <axis = 1> ({', '.join(FOR_KITTI)})")
    assert_solids(detect_solids(model, head="centernet3d"), [CAR])


@pytest.mark.parametrize(
    "nodes",
    [
        "depth = Sigmoid (dep)",
        "n = Neg (dep) depth = Exp (n)",
        "i = Constant <value_float = 1.> () s = Sigmoid (dep) r = Div (i, s) depth = Sub (r, i)",
    ],
)
def test_depth_that_the_graph_decodes(nodes):
    model = street([CAR]).model(["hm", "depth", "rot", "dim", "wh", "reg"], nodes)
    assert_solids(detect_solids(model), [CAR])


@pytest.mark.parametrize("name", ["dep", "rot", "dim"])
def test_a_solid_that_is_not_finite_is_passed_over(name):
    other = ([4, 1, 20], [1.5, 1.7, 4.2], -2)
    maps = street([other, CAR])
    maps[name][:, :, 40:] = np.nan
    assert_solids(detect_solids(maps.model()), [CAR])


def test_a_calibration_for_another_size():
    model, double = street([CAR]).model(), numbers(KITTI * [[2], [2], [1]])
    assert_solids(detect(model, STREET, camera=f"{double}@2480x806"), [CAR])
    with refused(SHAPE, "calibrated on 2480x1000 pixels, and 1240x403"):
        detect(model, STREET, camera=f"{double}@2480x1000")


def test_a_camera_is_needed_for_solids_only():
    box = 400, 180, 520, 260
    model = street([CAR], box=box).model()
    with refused(ARGUMENT, "3D boxes need a camera"):
        detect(model, STREET)
    found = detect(model, STREET, head="centernet")
    assert_boxes(found, [(0, 0.9, box)])
    assert found[0].solid is None
    with refused(ARGUMENT, "no use for camera"):
        detect_solids(planted().model())
    with refused(ARGUMENT, "no use for tile"):
        detect_solids(model, tile=256)


def test_a_converted_model_keeps_its_camera(fovea, tmp_path):
    model = anonymous(street([CAR]), sorted(FOR_KITTI))
    onnx.save(model, tmp_path / "a.onnx")
    (tmp_path / "calib.txt").write_text(f"P2: {numbers(KITTI)}")
    flags = "-o", tmp_path / "b.onnx", "--camera", tmp_path / "calib.txt"
    done = fovea("convert", tmp_path / "a.onnx", *flags)
    assert done.returncode == 0, done.stderr
    (tmp_path / "calib.txt").unlink()
    assert_solids(detect(Predictor(tmp_path / "b.onnx"), STREET), [CAR])
    assert len(detect(Predictor(tmp_path / "b.onnx", head="centernet"), STREET)) == 1
