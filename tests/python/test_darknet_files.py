"""Finding and checking a Darknet network's files, and what they put into the recipe."""

import json
import struct

import numpy as np
import pytest
from capi import FORMAT, NOT_FOUND, UNSUPPORTED, FoveaError, Tensor, lib
from oracle import assert_agrees
from PIL import Image
from test_darknet import ModelWithOptions, cfg, conv, pixels, run, save

HEAD = "[yolo] classes=1 num=3 anchors=3,5,8,4,11,17"
DETECTOR = conv(4, "size=3 pad=1 batch_normalize=1") + "[maxpool] stride=8" + conv(18) + HEAD
CLASSIFIER = conv(3) + "[avgpool] [softmax] [cost]"
X = pixels(1, 3, 32, 64)


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path, cfg(DETECTOR), X)


def assert_runs(source, network):
    assert_agrees(run(source, X), list(network.outputs.values()))


def refusal(source, **options):
    with pytest.raises(FoveaError) as caught:
        ModelWithOptions(source, **options)
    return caught.value


@pytest.mark.parametrize(
    "header",
    [
        struct.pack("<4i", 0, 1, 0, 7),
        struct.pack("<3iq", 0, 2, 0, 7),
        struct.pack("<3iq", 0, 2, 5, 1 << 40),
    ],
)
@pytest.mark.parametrize("given", ["net.cfg", "net.weights"])
def test_either_file_finds_the_other_with_either_header(network, tmp_path, header, given):
    network.write(tmp_path / "net.weights", header)
    assert_runs(given, network)


def test_the_oldest_files_have_connected_layers_transposed(tmp_path):
    network = save(tmp_path, cfg("[connected] output=5"), X)
    network.parameters[0]["kernel"] = network.parameters[0]["kernel"].T.copy()
    network.write(tmp_path / "net.weights", struct.pack("<3fi", 0.001, 0.9, 0.0005, 7))
    assert_runs(tmp_path / "net.cfg", network)


def test_tkdnns_folder(network, tmp_path):
    (tmp_path / "net.weights").unlink()
    network.write_layers(tmp_path / "layers")
    assert_runs("net.cfg", network)
    assert_runs(ModelWithOptions("net.cfg", weights=b"layers"), network)
    assert_runs(ModelWithOptions("net.cfg", weights=b"."), network)
    for index, words in ((2, "c2.bin: 4 bytes left over after layer 2"), (0, "c0.bin: 4 bytes")):
        with (tmp_path / f"layers/c{index}.bin").open("ab") as file:
            file.write(bytes(4))
        assert words in refusal("net.cfg").message
    (tmp_path / "layers/c0.bin").unlink()
    assert "layers/c0.bin" in refusal("net.cfg").message


def test_both_files_in_memory(network):
    text, weights = (Tensor(np.fromfile(name, np.uint8)) for name in ("net.cfg", "net.weights"))
    assert_runs(ModelWithOptions(text, weights_memory=weights._as_parameter_), network)
    assert "needs its weights" in refusal(text).message
    assert "Give the cfg as the model" in refusal(weights).message


def test_a_file_alone_says_what_to_do(network, tmp_path):
    (tmp_path / "net.weights").rename("best.weights")
    assert refusal("net.cfg").status == NOT_FOUND
    assert "--weights" in refusal("net.cfg").message
    assert "no best.cfg is beside it. Give the cfg as the model" in refusal("best.weights").message
    assert "Give the cfg as the model" in refusal("best.weights", weights=b"net.cfg").message
    assert_runs(ModelWithOptions("net.cfg", weights=b"best.weights"), network)


def test_weights_of_another_cfg(network, tmp_path):
    whole = (tmp_path / "net.weights").read_bytes()
    (tmp_path / "net.weights").write_bytes(whole + bytes(1020))
    assert refusal("net.weights").message == (
        "net.weights: 1,020 bytes left over after layer 2 (convolutional, 18 filters). "
        "The cfg has classes=1; these weights may belong to another cfg."
    )
    (tmp_path / "net.weights").write_bytes(whole[:-7])
    assert "net.weights: 7 bytes missing from layer 2" in refusal("net.cfg").message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>\n[net]\n", "an HTML page"),
        (cfg(DETECTOR).encode(), "a model's own file"),
        (struct.pack("<4i", 0, 2, 0, 0), "no header"),
    ],
)
def test_weights_that_are_something_else(network, tmp_path, content, words):
    (tmp_path / "net.weights").write_bytes(content)
    assert words in refusal("net.cfg").message


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: "# [yolo] <- ü\n\n; more\n" + text.replace("\n", "\t # note\n\n"),
        lambda text: text.replace("=", " = ").replace(",", ",  ").replace(" 17", " 17,"),
        lambda text: text.replace("[net]", "[network]").replace("[convolutional]", "[conv]"),
        lambda text: text.replace("size=3", "size=3\nsize=5\nxnor=0\nstopbackward=1"),
        str.upper,
    ],
)
def test_cfgs_as_people_save_them(network, tmp_path, change):
    (tmp_path / "net.cfg").write_bytes(change(cfg(DETECTOR)).encode())
    assert_runs("net.cfg", network)


def test_all_that_is_not_implemented_is_listed_at_once(tmp_path):
    layers = conv(4, "xnor=1 fliters=2 activation=stair") + "[lstm] [lstm] [softmax] tree=a.tree"
    (tmp_path / "net.cfg").write_text(cfg(layers, net="inputs=9"))
    error = refusal(tmp_path / "net.cfg")
    assert error.status == UNSUPPORTED
    assert error.message.endswith(
        "inputs=9 in [net] (line 5), xnor=1 in [convolutional] (line 8), "
        "fliters=2 in [convolutional] (line 9), activation=stair in [convolutional] (line 10), "
        "[lstm] (line 11), tree=a.tree in [softmax] (line 14)"
    )


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        ("", "no layer follows [net]"),
        ("[maxpool", "line 5: expected [SECTION]"),
        ("[maxpool] size", "line 6: expected KEY=VALUE"),
        ("[maxpool] stride=0", "stride on line 6: expected a whole number from 1"),
        ("[maxpool] size=2x2", 'found "2x2"'),
        ("[maxpool] size=2 padding=4", "windows with nothing in them"),
        ("[upsample] scale=0,5", "scale on line 6"),
        ("[upsample] stride=99999", "an axis longer than"),
        (conv(4, "size=33"), "the input 3x32x64 is too small"),
        (conv(4, "groups=2"), "groups=2 must divide the 3 channels"),
        (conv(4) + conv(4, "share_index=0"), "share_index must name a convolution"),
        (conv(99999, "size=99 pad=1"), "the random weights take at least"),
        ("[route]", "layer 0, [route] on line 5: layers is missing"),
        ("[empty] [route] layers=-2", "expected earlier layers"),
        ("[empty] [route] layers=1", "expected earlier layers"),
        ("[empty] [route] layers=0 group_id=1", "group_id must be below"),
        ("[empty] [upsample] [route] layers=0,1", "layer 1 gives 3x64x128"),
        ("[empty] [upsample] [shortcut] from=0", "does not go with 3x64x128"),
        ("[empty] [shortcut] from=0 weights_type=all", "expected one of none, per_channel"),
        ("[empty]" + conv(2) + "[sam] from=0", "does not go with 2x32x64"),
        ("[reorg] stride=2", "does not divide the input 3x32x64"),
        ("[crop] crop_width=65", "smaller than the crop"),
        (conv(255) + HEAD, "classes=1 need filters=18 in the layer before, which has 255"),
        (conv(6) + HEAD + " mask=3", "mask asks for anchor 3"),
        (conv(18) + HEAD + " [maxpool]", "only a [route] can follow a head"),
        (conv(18) + HEAD + " [route] layers=-1", "not heads"),
        ("[region] coords=5", "only coords=4"),
    ],
)
def test_mistakes_in_a_cfg(tmp_path, layers, words):
    (tmp_path / "net.cfg").write_text(cfg(layers))
    error = refusal(tmp_path / "net.cfg", random_weights=True)
    assert error.message.startswith(str(tmp_path / "net.cfg"))
    assert words in error.message


def test_the_size_is_required(tmp_path):
    (tmp_path / "net.cfg").write_text("[net]\nwidth=8\n[maxpool]\n")
    error = refusal(tmp_path / "net.cfg", random_weights=True)
    assert error.status == FORMAT
    assert "[net] on line 1: height is missing" in error.message


def recipe_of(path):
    model = ModelWithOptions(path, random_weights=True)
    recipe = lib.fv_model_recipe(model)
    keys = ["size", "fit", "filter", "pad", "color", "scale", "mean", "std", "head", "scores"]
    values = {key: lib.fv_recipe_value(recipe, key) for key in keys}
    values["label"] = lib.fv_recipe_label(recipe, 0)
    return {key: value.decode() for key, value in values.items() if value}


@pytest.mark.parametrize(
    ("text", "particular"),
    [
        (cfg(DETECTOR), {"fit": "stretch"}),
        (cfg(DETECTOR, channels=1), {"fit": "stretch", "color": "gray"}),
        (cfg(DETECTOR, net="letter_box=1"), {"fit": "letterbox", "pad": "127.5"}),
        (
            cfg(CLASSIFIER),
            {
                "fit": "crop",
                "filter": "torch-bilinear-aligned",
                "head": "classify",
                "scores": "probabilities",
            },
        ),
    ],
)
def test_recipe(tmp_path, text, particular):
    (tmp_path / "net.cfg").write_text(text)
    common = {"size": "64x32", "color": "rgb", "scale": "1/255", "mean": "0", "std": "1"}
    common |= {"filter": "opencv-linear", "head": "darknet"}
    assert recipe_of(tmp_path / "net.cfg") == common | particular


@pytest.mark.parametrize(
    ("counts", "chosen"),
    [
        ({"obj": 1, "coco": 80}, "obj"),
        ({"obj": 1, "other": 1}, None),
        ({"obj": 1, "net": 1}, "net"),
        ({"coco": 80, "empty": 0, "below/obj": 1}, None),
    ],
)
def test_labels_only_where_there_is_no_doubt(network, tmp_path, counts, chosen):
    (tmp_path / "below").mkdir()
    for name, count in counts.items():
        (tmp_path / f"{name}.names").write_text(f"{name}\n" * count)
    assert recipe_of("net.cfg").get("label") == chosen


def test_classify_with_the_weights_flag(fovea, tmp_path):
    x = np.broadcast_to(np.float32([255, 51, 0])[:, None, None] / 255, X.shape).copy()
    (scores,) = save(tmp_path, cfg(CLASSIFIER), x).outputs.values()
    weights = (tmp_path / "net.weights").rename(tmp_path / "last")
    (tmp_path / "net.names").write_text("a\nb\nc\n")
    Image.new("RGB", (51, 37), (255, 51, 0)).save(tmp_path / "orange.png")
    arguments = tmp_path / "net.cfg", tmp_path / "orange.png", "--weights", weights, "--json"
    best = json.loads(fovea("classify", *arguments).stdout)["classes"][0]
    assert best["label"] == "abc"[scores.argmax()]
    assert best["score"] == pytest.approx(scores.max(), abs=1e-4)


def test_random_weights_are_announced_and_give_no_answers(network, fovea):
    for command in (["inspect"], ["bench", "--iterations", 1, "--size", "16x24"]):
        result = fovea(*command, "net.cfg", "--random-weights")
        assert result.returncode == 0, result.stderr
        assert "the weights are random" in result.stderr
    assert fovea("classify", "net.cfg", "a.png", "--random-weights").returncode == 2
    assert fovea("inspect", "net.cfg", "--random-weights", "--weights", "a").returncode == 2


def test_new_coordinates_without_a_sigmoid_get_a_warning(fovea, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg(DETECTOR + " new_coords=1"))
    assert (
        "activation=logistic" in fovea("inspect", tmp_path / "net.cfg", "--random-weights").stderr
    )


def test_a_size_that_does_not_fit_is_told_the_cfgs(fovea, tmp_path):
    (tmp_path / "net.cfg").write_text(
        cfg("[empty] [maxpool] stride=2 [upsample] [route] layers=0,2")
    )
    result = fovea("bench", tmp_path / "net.cfg", "--random-weights", "--size", "9x9")
    assert "'layer3'" in result.stderr
    assert "x3x32x64" in result.stderr
