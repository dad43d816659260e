"""Darknet networks against OpenCV's reader, and against NumPy for what that lacks."""

import ctypes
import re
import shutil

import cv2
import numpy as np
import pytest
from capi import DEVICES, Engine, Model, Request, Tensor, create, lib
from darknet import ACTIVATIONS, HEADER, Network
from oracle import FP32, SEEDED, assert_agrees
from PIL import Image

cv2.setNumThreads(1)

CFGS = """csresnext50-panet-spp darknet darknet19 darknet53 enet-coco resnet50 tiny yolov2
    yolov2-tiny yolov2-tiny-voc yolov2-voc yolov3 yolov3-spp yolov3-tiny yolov3-tiny-prn yolov4
    yolov4-csp yolov4-csp-swish yolov4-tiny yolov4x-mish yolov7 yolov7-tiny"""
# OpenCV has no shortcut between maps of different sizes.
NOT_FOR_OPENCV = {"resnet50"}


class Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("progress", ctypes.c_void_p),
        ("user", ctypes.c_void_p),
        ("weights", ctypes.c_char_p),
        ("weights_memory", ctypes.c_void_p),
        ("random_weights", ctypes.c_bool),
    )


class ModelWithOptions(Model):
    def __init__(self, source, **fields):
        options = Options(ctypes.sizeof(Options), **fields)
        read = lib.fv_model_read_memory if isinstance(source, Tensor) else lib.fv_model_read
        self._own(create(read, source, ctypes.byref(options)), lib.fv_model_free)


def pixels(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def cfg(layers, width=64, height=32, channels=3, net=""):
    """Spaces stand for line ends."""
    text = f"[net] width={width} height={height} channels={channels} {net} {layers}"
    return "\n".join(text.split()) + "\n"


def conv(filters, keys="activation=leaky"):
    return f" [convolutional] filters={filters} {keys} "


def save(folder, text, x):
    network = Network(text, x)
    (folder / "net.cfg").write_text(text)
    network.write(folder / "net.weights")
    return network


def run(source, x, device="cpu"):
    model = source if isinstance(source, Model) else Model(source)
    model.set_input_shape(0, x.shape)
    request = Request(Engine(model, device, threads=1))
    first, second = request.run([x]), request.run([x])
    assert_agrees(second, first, 0)
    return first


def even_out_epsilon(weights, network):
    """OpenCV's is 1e-6 and Darknet's 1e-5, so each variance in the file gets the difference."""
    numbers = np.memmap(weights, np.float32, offset=len(HEADER))
    for parts in network.parameters.values():
        for part, array in parts.items():
            if part == "variance":
                numbers[: array.size] += 9e-6
            numbers = numbers[array.size :]


def run_opencv(text, weights, x):
    """With the threshold and the suppression that OpenCV builds into [yolo] switched off."""
    text = re.sub(r"(?m)^thresh *=.*$", "", text)
    text = re.sub(r"(?m)^\[(yolo|region)\]", r"\g<0>\nthresh=0\nnms_threshold=0", text)
    for key, length in zip(("height", "width"), x.shape[2:], strict=True):
        text = re.sub(rf"(?m)^{key} *=.*$", f"{key}={length}", text)
    path = weights.with_name("opencv.cfg")
    path.write_text(text)
    network = cv2.dnn.readNetFromDarknet(str(path), str(weights))
    network.enableWinograd(False)
    network.setInput(x)
    names = sorted(network.getUnconnectedOutLayersNames(), key=network.getLayerId)
    return list(network.forward(names))


def assert_outputs_agree(found, expected, tolerance):
    """A head's centres, sizes, objectness and scores are each judged by their own magnitude."""
    for one, other in zip(found, expected, strict=True):
        ends = [2, 4, 5] if one.ndim == 3 else []
        other = other[None] if other.ndim == 2 and one.ndim == 3 else other
        assert_agrees(np.split(one, ends, -1), np.split(other, ends, -1), tolerance)


def assert_cfg_agrees(folder, text, x, with_opencv):
    network = save(folder, text, x)
    assert [port.name for port in Model(folder / "net.cfg").outputs()] == list(network.outputs)
    found = run(folder / "net.cfg", x)
    assert_outputs_agree(found, network.outputs.values(), SEEDED)
    if with_opencv:
        even_out_epsilon(folder / "net.weights", network)
        expected = run_opencv(text, folder / "net.weights", x)
        if "[region]" in text:  # OpenCV always zeroes the scores of the boxes that it suppresses
            kept = expected[0][:, 5:] > 0
            assert kept.any(0).all()
            found[0][0, :, 5:] *= kept
        assert_outputs_agree(found, expected, SEEDED)
    (folder / "net.weights").unlink()


@pytest.mark.parametrize("name", CFGS.split())
def test_public_cfgs(data, tmp_path, name):
    text = (data / "models/darknet-cfgs" / f"{name}.cfg").read_text()
    assert_cfg_agrees(tmp_path, text, pixels(1, 3, 64, 96), name not in NOT_FOR_OPENCV)


@pytest.mark.parametrize("name", ["yolo-fastest-1.1", "yolo-fastest-1.1-xl"])
def test_trained_models(data, tmp_path, name):
    path = data / "models/darknet-yolo-fastest" / f"{name}.cfg"
    picture = Image.open(data / "datasets/coco-val2017-subset/images/000000252219.jpg")
    x = np.float32(picture.resize((320, 320))).transpose(2, 0, 1)[None].copy() / 255
    found = run(path, x)
    assert max(output[..., 5].max() for output in found) > 0.9  # a person

    shutil.copyfile(path.with_name(f"{name}.weights"), tmp_path / "net.weights")
    even_out_epsilon(tmp_path / "net.weights", Network(path.read_text(), pixels(1, 3, 32, 32)))
    assert_outputs_agree(found, run_opencv(path.read_text(), tmp_path / "net.weights", x), FP32)


ANCHORS = "classes=3 num=4 anchors=3,5,8,4,11,17,30,9"
TWO_MAPS = conv(8) + conv(8, "activation=tanh")
LAYERS = {
    "defaults": "[convolutional] [maxpool] [upsample]",
    "dilation": conv(4, "size=3 pad=1 dilation=2 stride_x=2 cbn=1"),
    "padding": conv(6, "size=4 padding=1 stride=3 stride_y=2 groups=3"),
    "blurred convolution": conv(4, "size=3 pad=1 stride=2 antialiasing=1"),
    "blurred pool": "[maxpool] size=2 stride=2 antialiasing=2",
    "shared weights": conv(3, "size=3 batch_normalize=1")
    + conv(3, "size=3 dilation=2 share_index=0"),
    "pool with padding": "[maxpool] size=3 stride_x=2 stride_y=3 padding=1",
    "pool over channels": conv(12) + "[maxpool] maxpool_depth=1 out_channels=4",
    "local average": "[local_avgpool] size=3 stride=2",
    "batchnorm": "[batchnorm] [activation] activation=mish [empty] [activation]",
    "connected": "[maxpool] stride=8 [avgpool] [connected] output=9 batch_normalize=1 "
    "activation=leaky [dropout] [connected] output=6 [softmax] groups=2 temperature=3 [cost]",
    "spatial softmax": conv(5) + "[softmax] spatial=1",
    "crop": "[crop] crop_width=21 crop_height=15 flip=1 [connected] output=4",
    "plain crop": "[crop] crop_width=20 crop_height=16 noadjust=1",
    "upsample": "[upsample] stride=3 scale=0.5",
    "reorg": conv(8) + "[reorg] stride=2",
    "reorg3d": conv(3) + "[reorg3d] stride=2",
    "reorg in reverse": conv(18) + "[reorg] stride=3 reverse=1",
    "reorg3d in reverse": conv(32) + "[reorg3d] stride=2 reverse=1",
    "route with groups": conv(4) + conv(6) + "[route] layers=-1,0 groups=2 group_id=1",
    "shortcut from fewer": conv(3) + conv(8) + "[shortcut] from=0 activation=leaky",
    "shortcut from more": conv(8) + conv(3) + "[shortcut] from=-2",
    "shortcut from larger": conv(4) + conv(8, "stride=2") + "[shortcut] from=0",
    "weighted shortcut": TWO_MAPS + conv(8) + "[shortcut] from=0,1 weights_type=per_feature",
    "shortcut by relu": TWO_MAPS
    + "[shortcut] from=0 weights_type=per_channel weights_normalization=relu",
    "shortcut by softmax": conv(3)
    + TWO_MAPS
    + "[shortcut] from=0,1 weights_type=per_channel weights_normalization=softmax",
    "scale channels": conv(8) + "[avgpool]" + conv(8, "") + "[scale_channels] from=0",
    "scale pixels": conv(8) + conv(1, "") + "[scale_channels] from=0 scale_wh=1 activation=relu",
    "sam": TWO_MAPS + "[sam] from=-2",
    "two heads": conv(16, "stride=8 activation=linear") + f"[yolo] {ANCHORS} mask=3,1 scale_x_y=1.2"
    " [route] layers=0 [upsample] stride=2"
    + conv(32, "activation=linear")
    + f"[yolo] {ANCHORS} scale_x_y=1.05",
    "new coordinates": conv(8, "stride=8 activation=logistic")
    + f"[yolo] {ANCHORS} mask=2 new_coords=1 scale_x_y=2",
    **{
        f"gaussian {point}": conv(24, "stride=8 activation=linear")
        + f"[Gaussian_yolo] {ANCHORS} mask=0,2 scale_x_y=1.1 yolo_point={point}"
        for point in ("center", "left_top", "right_bottom")
    },
    "region": conv(32, "stride=8 activation=linear") + f"[region] {ANCHORS} softmax=1",
    "plain region": conv(32, "stride=8 activation=linear") + f"[region] {ANCHORS}",
    "detection": "[avgpool] [connected] output=117 "
    "[detection] classes=3 num=2 side=3 coords=4 sqrt=1",
    **{
        name: conv(4, "activation=linear") + f"[upsample] scale=3 [activation] activation={name}"
        for name in ACTIVATIONS
    },
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("shape", [(1, 3, 32, 64), (2, 3, 42, 26)], ids=["own", "resized"])
def test_layers(tmp_path, name, shape):
    x = pixels(*shape)
    network = save(tmp_path, cfg(LAYERS[name]), x)
    for device in DEVICES:
        assert_outputs_agree(run(tmp_path / "net.cfg", x, device), network.outputs.values(), FP32)


@pytest.mark.parametrize("name", ["reorg", "shortcut from fewer", "two heads", "new coordinates"])
def test_layers_as_opencv(tmp_path, name):
    text, x = cfg(LAYERS[name]), pixels(2, 3, 32, 64)
    text = text.replace("[convolutional]", "[convolutional]\nsize=1")
    text = text.replace("scale_x_y=1.05", "scale_x_y=1.05\nmask=0,1,2,3")
    save(tmp_path, text, x)
    expected = run_opencv(text, tmp_path / "net.weights", x)
    assert_outputs_agree(run(tmp_path / "net.cfg", x), expected, FP32)


def run_with_numbers(folder, layers, x, numbers=()):
    x = np.float32(x)[None]
    (folder / "net.cfg").write_text(cfg(layers, *x.shape[:0:-1]))
    (folder / "net.weights").write_bytes(HEADER + np.float32(numbers).tobytes())
    return run(folder / "net.cfg", x)[0][0]


def test_padding_never_wins_a_pool(tmp_path):
    found = run_with_numbers(tmp_path, "[maxpool] size=2 stride=1", [[[-1, -5, -3], [-4, -2, -6]]])
    assert found.tolist() == [[[-1, -2, -3], [-2, -2, -6]]]


def test_groups_are_taken_from_each_source(tmp_path):
    layers = "[empty] [upsample] stride=1 scale=10 [route] layers=0,1 groups=2 group_id=1"
    found = run_with_numbers(tmp_path, layers, np.reshape([1, 2, 3, 4], (4, 1, 1)))
    assert found.ravel().tolist() == [3, 4, 30, 40]


def test_the_two_reorgs_differ(tmp_path):
    x = np.arange(16).reshape(4, 2, 2)
    old = run_with_numbers(tmp_path, "[reorg] stride=2", x).ravel().tolist()
    new = run_with_numbers(tmp_path, "[reorg3d] stride=2", x).ravel().tolist()
    assert old == [0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15]
    assert new == [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]


def test_a_variance_of_zero_leaves_alexeyabs_epsilon(tmp_path):
    layers = conv(1, "batch_normalize=1 activation=linear")
    found = run_with_numbers(tmp_path, layers, [[[1]]], [0, 1, 0, 0, 1])
    assert found.item() == pytest.approx(1e-5**-0.5)


@pytest.mark.parametrize(
    "keys", ["activation=linear [yolo]", "activation=logistic [yolo] new_coords=1"]
)
def test_one_sigmoid_and_each_axis_by_its_own_size(tmp_path, keys):
    layers = conv(6, f"stride=32 {keys} classes=1 anchors=16,4")
    found = run_with_numbers(tmp_path, layers, np.zeros((1, 32, 64)), [0] * 12)
    expected = [[x, 0.5, 16 / 64, 4 / 32, 0.5, 0.25] for x in (0.25, 0.75)]
    assert_agrees(found, np.float32(expected))
    assert Model(tmp_path / "net.cfg").operators().count("Sigmoid") == 1


def test_one_engine_takes_any_size(tmp_path):
    text = cfg(conv(8) + "[reorg] stride=2" + LAYERS["two heads"])
    save(tmp_path, text, pixels(1, 3, 32, 64))
    model = Model(tmp_path / "net.cfg")
    model.set_input_shape(0, [-1, 3, -1, -1])
    request = Request(Engine(model))
    for x in (pixels(1, 3, 32, 64), pixels(3, 3, 48, 16), pixels(1, 3, 32, 64)):
        assert_agrees(request.run([x]), run(tmp_path / "net.cfg", x))


@pytest.mark.parametrize("name", ["darknet53", "enet-coco", "yolov4-csp-swish", "yolov7-tiny"])
def test_random_weights_keep_a_sane_range(data, tmp_path, name):
    text = (data / "models/darknet-cfgs" / f"{name}.cfg").read_text()
    last_conv = text.rindex("[convolutional]")
    (tmp_path / "net.cfg").write_text(text[:last_conv])
    model = ModelWithOptions(tmp_path / "net.cfg", random_weights=True)
    *_, features = run(model, pixels(1, 3, 64, 96))
    assert 0.05 < features.std() < 5


def test_random_weights_are_seeded_and_last_through_many_shortcuts(tmp_path):
    block = conv(16, "size=3 pad=1 batch_normalize=1 activation=mish") + "[shortcut] from=-2"
    (tmp_path / "net.cfg").write_text(cfg(conv(16) + block * 100))
    x = pixels(1, 3, 8, 12)
    first, second = (
        run(ModelWithOptions(tmp_path / "net.cfg", random_weights=True), x)[0] for _ in range(2)
    )
    assert (first == second).all()
    assert 1 < first.std() < 100  # a sum of 101 maps
