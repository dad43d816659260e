"""The predictor and the classify head, on small graphs whose answers NumPy gives."""

import json

import numpy as np
import pytest
from capi import ARGUMENT, FORMAT, SHAPE, UNSUPPORTED, Model
from oracle import make_model
from pictures import CLASSIFY, DETECT, Picture, Predictor, encode, noise, notes, refused
from PIL import Image

WEIGHTS = np.random.default_rng(0).normal(size=(3, 7)).astype(np.float32)
PLAIN = {"fit": "stretch", "scale": "1/255"}


def network(batch, *, reshape=(-1, 3), tail="y = Identity (z)", weights=WEIGHTS, also=""):
    """Scores are the mean colour times the weights, and then what `tail` makes of them."""
    text = f"""(float[{batch}, 3, 5, 9] x) => ({also} float[] y) {{
        pooled = GlobalAveragePool (x)
        mean = Reshape (pooled, shape)
        z = MatMul (mean, weights)
        {tail}
    }}"""
    return Model(make_model(text, shape=np.array(reshape, np.int64), weights=weights))


def fixed_scores(scores):
    """Gives these scores for a white picture."""
    weights = np.zeros((3, len(scores)), np.float32)
    weights[0] = scores
    return network(1, weights=weights)


def white():
    return Picture(np.full((5, 9, 3), 255, np.uint8))


def softmax(logits):
    powers = np.exp(logits - np.max(logits))
    return powers / powers.sum()


def assert_answers(found, scores):
    best = np.argsort(-scores, kind="stable")[:5]
    assert [(index, label) for index, label, _ in found] == [(i, str(i)) for i in best]
    assert [score for *_, score in found] == pytest.approx(scores[best], rel=1e-5)


def logits_of(pixels):
    return pixels.mean(axis=(0, 1)) / 255 @ WEIGHTS


@pytest.mark.parametrize(
    ("batch", "options", "loops"),
    [
        ("n", {}, False),
        (1, {}, False),
        (3, {}, False),
        (1, {"reshape": (1, 3)}, True),
        ("n", {"tail": "top = ReduceMax (z) y = Sub (z, top)"}, True),
        ("n", {"reshape": (1, -1)}, True),
        (1, {"tail": "y = Flatten <axis = 0> (z)"}, True),
    ],
)
def test_any_number_of_pictures_for_any_exported_batch(batch, options, loops):
    with notes() as said:
        predictor = Predictor(network(batch, **options), max_batch=6, **PLAIN)
    assert any("one at a time" in note for note in said) == loops
    arrays = [noise(9, 5, seed) // np.uint8([1 + seed % 3, 1, 1 + seed]) for seed in range(13)]
    alone = [predictor.run(Picture(pixels)) for pixels in arrays]
    for found, pixels in zip(alone, arrays, strict=True):
        assert_answers(found, softmax(logits_of(pixels)))
    for count in 13, 0, 5, 2, 11, 6:
        assert predictor.run_batch([Picture(pixels) for pixels in arrays[:count]]) == alone[:count]


def test_another_size_reshapes_a_copy_of_the_model():
    model, pixels = network(1), noise(20, 11)
    found = Predictor(model, size="20x11", **PLAIN).run(Picture(pixels))
    assert_answers(found, softmax(logits_of(pixels)))
    assert model.inputs()[0].dims == [1, 3, 5, 9]


@pytest.mark.parametrize(
    ("shape", "first", "expected"),
    [
        ("3, 5, 9", "p = Identity (x)", ["1/255", "0.485,0.456,0.406"]),
        ("5, 9, 3", "p = Transpose <perm = [0, 3, 1, 2]> (x)", ["1", "127.5"]),
        ("3, 5, 9", "p = Div (x, full)", ["1", "0"]),
        ("3, 5, 9", "a = Sub (x, half) p = Div (a, half)", ["1/255", "0"]),
        ("3, 5, 9", "a = Mul (x, half) p = Add (a, half)", ["1/255", "0.485,0.456,0.406"]),
    ],
)
def test_a_classifiers_values_are_guessed_from_its_layout_and_first_steps(shape, first, expected):
    text = f"""(float[1, {shape}] x) => (float[] y) {{
        {first}
        pooled = GlobalAveragePool (p)
        mean = Flatten (pooled)
        y = MatMul (mean, weights)
    }}"""
    numbers = {"weights": WEIGHTS, "full": np.float32(255), "half": np.float32(0.5)}
    predictor = Predictor(Model(make_model(text, **numbers)))
    assert [predictor.setting(key)[0] for key in ("scale", "mean")] == expected


def test_guesses_are_said_in_one_note():
    with notes() as said:
        predictor = Predictor(network(1), filter="bicubic")
    [note] = said
    for key in "size", "fit", "color", "scale", "mean", "std", "layout", "head":
        value, origin = predictor.setting(key)
        assert origin == "guess"
        assert f" {key}={value}" in note
    assert predictor.setting("size")[0] == "9x5"
    assert predictor.setting("filter") == ("bicubic", "--filter")
    assert "filter" not in note


@pytest.mark.parametrize(
    ("tail", "setting"),
    [
        ("y = Identity (z)", ("logits", "the graph")),
        ("p = Softmax (z) y = Flatten (p)", ("probabilities", "the graph")),
        ("e = Exp (z) sum = ReduceSum (e) y = Div (e, sum)", ("probabilities", "guess")),
        ("y = Max (z, z)", ("logits", "guess")),
    ],
)
def test_softmax_is_applied_exactly_once(tail, setting):
    predictor, pixels = Predictor(network(1, tail=tail), **PLAIN), noise(9, 5)
    assert predictor.setting("scores") == setting
    assert_answers(predictor.run(Picture(pixels)), softmax(logits_of(pixels)))


def test_a_long_ranking_keeps_ties_in_order():
    scores = np.random.default_rng(0).integers(0, 40, 300).astype(np.float32)
    found = Predictor(fixed_scores(scores), scale="1/255", max_results=200).run(white())
    assert [index for index, *_ in found] == list(np.argsort(-scores, kind="stable")[:200])


def test_ranking():
    def ranking(values, **options):
        return [
            each[0] for each in Predictor(fixed_scores(values), **PLAIN, **options).run(white())
        ]

    assert ranking([1, 2, 1, 2, 0, 2, 1]) == [1, 3, 5, 0, 2]
    assert ranking([1, 2, 3], max_results=2) == [2, 1]
    assert ranking([-900, 900, -800], max_results=10) == [1, 2, 0]
    assert ranking([0, -np.inf, 1]) == [2, 0, 1]
    assert ranking([0.1, 0.005, 0.895], scores="probabilities", confidence=0.01) == [2, 0]
    for bad in np.nan, np.inf:
        with refused(FORMAT, "class 1 is not a finite number"):
            ranking([0, bad, 1])


@pytest.mark.parametrize(("classes", "first"), [(1000, ["background"]), (1001, [])])
def test_background_entry(tmp_path, classes, first):
    path = tmp_path / "labels.txt"
    path.write_text("\n".join(first + [f"thing {i}" for i in range(1000)]))
    with notes() as said:
        predictor = Predictor(fixed_scores(np.arange(classes)), labels=path, **PLAIN)
    assert predictor.run(white())[0][:2] == (classes - 1, "thing 999")
    assert "background" in said[0]
    with refused(SHAPE, r"7 classes but there are 1,00\d labels"):
        Predictor(network(1), labels=path)


def test_labels_choose_among_outputs(tmp_path):
    model = network(1, also="float[] mean,")
    with refused(SHAPE, "cannot tell which of the outputs 'mean' .* 'y'"):
        Predictor(model)
    path = tmp_path / "labels.txt"
    path.write_text("\n".join("0123456"))
    pixels = noise(9, 5)
    found = Predictor(model, labels=path, **PLAIN).run(Picture(pixels))
    assert_answers(found, softmax(logits_of(pixels)))


def test_models_and_options_that_do_not_suit():
    port = "float[1, 3, 5, 9]"
    with refused(UNSUPPORTED, "the model has 2: 'x', 'info'"):
        Predictor(
            Model(make_model(f"({port} x, float info) => ({port} y) {{ y = Add (x, info) }}")),
            head="classify",
        )
    dense = Model(make_model(f"({port} x) => ({port} y) {{ y = Relu (x) }}"))
    with refused(UNSUPPORTED, r"no head can classify from the outputs 'y' f32 \[1, 3, 5, 9\]"):
        Predictor(dense, task=CLASSIFY)
    with refused(ARGUMENT, "head classify .* is made to classify, not to detect"):
        Predictor(network(1), task=DETECT, head="classify")
    with refused(SHAPE, "a score for each"):
        Predictor(dense, head="classify")
    with refused(SHAPE, "two or more"):
        Predictor(fixed_scores([1]))
    with refused(ARGUMENT, "classify has no use for iou 0.5"):
        Predictor(network(1), iou=0.5)
    with refused(ARGUMENT, "batch must be from 1"):
        Predictor(network(1), max_batch=0)


def test_files_are_turned_as_the_recipe_says(tmp_path):
    corner = np.zeros((5, 9, 3), np.uint8)
    corner[0, 0, 0] = 255
    exif = Image.Exif()
    exif[0x0112] = 3
    path = tmp_path / "turned.png"
    path.write_bytes(encode(Image.fromarray(corner), "PNG", exif=exif))
    model = Model(make_model("(float[1, 3, 5, 9] x) => (float[] y) { y = Flatten (x) }"))
    assert Predictor(model, **PLAIN).run(path)[0][0] == 44
    assert Predictor(model, exif="ignore", **PLAIN).run(path)[0][0] == 0


@pytest.mark.parametrize(
    ("preset", "name"),
    [
        ("imagenet", "short_side_256_crop_224"),
        (None, "short_side_256_crop_224"),
        ("pyarmnn", "stretch_256_crop_224"),
    ],
)
def test_mobilenet_top_five(data, preset, name):
    folder, file = data / "models/onnx-mobilenetv2", "mobilenet_v2_float.onnx"
    expected = json.loads((folder / "expected.json").read_text())["models"][file]["recipes"][name]
    labels = data / "datasets/imagenet-200/synsets.txt"
    predictor = Predictor(folder / file, recipe=preset, labels=labels)
    assert expected["pictures"]
    for path, classes in expected["pictures"].items():
        found = predictor.run(data / path)
        assert [each[:2] for each in found] == [(each["index"], each["label"]) for each in classes]
        # The file has four decimals.
        scores = [each["score"] for each in classes]
        assert [each[2] for each in found] == pytest.approx(scores, abs=1e-4)
