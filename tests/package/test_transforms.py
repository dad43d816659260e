"""Each transform, against Pillow, OpenCV and NumPy."""

import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from PIL import Image

import fovea
from fovea.transforms import (
    CenterCrop,
    Compose,
    CvtColor,
    HorizontalFlip,
    Normalize,
    Pad,
    Resize,
    ResizedCrop,
    VerticalFlip,
)

PIXELS = noise(61, 46)
PICTURE = Image.fromarray(PIXELS)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def tensor(picture):
    return np.atleast_3d(picture).transpose(2, 0, 1)[None].astype("f") / 255


def run(*transforms, **options):
    return fovea.ImagePipeline(Compose(transforms), **options)(PIXELS)


def padded(mode, **options):
    return np.pad(PIXELS, [(3, 4), (1, 2), (0, 0)], mode, **options)


SWAPPED = Image.fromarray(PIXELS[..., ::-1])
CASES = [
    ([], PIXELS),
    ([Resize(20)], PICTURE.resize((26, 20), Image.BILINEAR)),
    ([Resize((20, 33))], PICTURE.resize((33, 20), Image.BILINEAR)),
    ([Resize([70, 33], "bicubic")], PICTURE.resize((33, 70), Image.BICUBIC)),
    ([Resize((20, 33), interpolation="nearest")], PICTURE.resize((33, 20), Image.NEAREST)),
    ([Resize((20, 33), "opencv-nearest")], cv2.resize(PIXELS, (33, 20), None, 0, 0, 0)),
    ([ResizedCrop(23)], PICTURE.resize((30, 23), Image.BILINEAR).crop((4, 0, 27, 23))),
    ([ResizedCrop((10, 40))], PICTURE.resize((40, 30), Image.BILINEAR).crop((0, 10, 40, 20))),
    ([CenterCrop((41, 54))], PIXELS[2:43, 4:58]),
    ([CenterCrop(40)], PIXELS[3:43, 10:50]),
    ([Pad(2)], np.pad(PIXELS, [(2, 2), (2, 2), (0, 0)])),
    ([Pad((1, 2, 0, 0))], np.pad(PIXELS, [(0, 0), (1, 2), (0, 0)])),
    ([Pad((1, 2, 3, 4), fill=1)], padded("constant", constant_values=255)),
    ([Pad((1, 2, 3, 4), padding_mode="reflect")], padded("reflect")),
    ([Pad((1, 2, 3, 4), padding_mode="replicate")], padded("edge")),
    ([Pad((1, 2, 3, 4), padding_mode="circular")], padded("wrap")),
    ([HorizontalFlip()], PIXELS[:, ::-1]),
    ([VerticalFlip()], PIXELS[::-1]),
    ([CvtColor("RGB2BGR")], SWAPPED),
    ([CvtColor("BGR2RGB")], SWAPPED),
    ([CvtColor("RGB2BGR"), CvtColor("RGB2BGR")], PIXELS),
    ([CvtColor("RGB2GRAY")], PICTURE.convert("L")),
    ([CvtColor("BGR2GRAY")], SWAPPED.convert("L")),
    ([CvtColor("RGB2BGR"), CvtColor("BGR2GRAY")], PICTURE.convert("L")),
    ([CvtColor("RGB2BGR"), CvtColor("RGB2GRAY")], SWAPPED.convert("L")),
    ([Compose([HorizontalFlip(), Compose([CenterCrop(40)])])], PIXELS[:, ::-1][3:43, 10:50]),
]


@pytest.mark.parametrize(("transforms", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_a_transform_has_its_originals_bits(transforms, expected):
    assert_array_equal(run(*transforms), tensor(expected), strict=True)


def test_normalising_is_in_the_channels_order_at_that_point():
    mean, std = np.reshape([MEAN, STD], (2, 3, 1, 1))
    assert_allclose(run(Normalize(MEAN, STD)), (tensor(PIXELS) - mean) / std, atol=1e-6)
    after_swap = run(CvtColor("RGB2BGR"), Normalize(mean, std), Normalize(1, [2, 3, 4]))
    expected = ((tensor(SWAPPED) - mean) / std - 1) / np.reshape([2, 3, 4], (3, 1, 1))
    assert_allclose(after_swap, expected, atol=1e-6)


def test_a_fill_is_in_the_values_that_the_picture_has_there():
    assert_allclose(run(Pad(1, (0.5, 0.25, 1)))[0, :, 0, 0], [0.5, 0.25, 1], atol=1e-6)
    assert_allclose(run(Normalize(MEAN, STD), Pad(1, -7))[0, :, 0, 0], -7)


def test_functions_get_and_give_tensors_in_their_place():
    def halve_in_place(batch):
        assert (batch.shape, batch.dtype) == ((1, 3, 40, 40), np.float32)
        batch /= 2
        return batch

    found = run(
        CenterCrop(40), halve_in_place, lambda x: x[0, :, ::2].astype(float), VerticalFlip()
    )
    assert_allclose(found, tensor(PIXELS[3:43:2, 10:50][::-1]) / 2, atol=1e-7)
    assert_array_equal(
        run(CvtColor("RGB2BGR"), lambda x: x[:, [1, 1, 0]]), tensor(PIXELS[..., [1, 1, 2]])
    )


def test_a_subclass_with_a_call_of_its_own_is_called():
    class Never(HorizontalFlip):
        def __call__(self, batch):
            return batch

    assert_array_equal(run(Never()), tensor(PIXELS))


def test_transforms_can_be_called_on_floats():
    batch = np.concatenate([tensor(PIXELS), 9 * tensor(SWAPPED)])
    found = Compose([CenterCrop(40), HorizontalFlip(), Normalize(1, 2)])(batch)
    assert_allclose(found, (batch[..., 3:43, 10:50][..., ::-1] - 1) / 2, atol=1e-6)
    grey = Image.fromarray(batch[1, 0]).resize((33, 20), Image.BILINEAR)
    assert_allclose(Resize((20, 33))(batch[1:, :1])[0, 0], grey, atol=1e-5)
    assert_array_equal(run(lambda x: VerticalFlip()(x)), tensor(PIXELS[::-1]))
    with pytest.raises(fovea.ShapeError, match=r"not uint8 \[46, 61, 3\]"):
        VerticalFlip()(PIXELS)


def test_types_and_layouts():
    assert_array_equal(run(dtype=np.uint8, layout="NHWC"), PIXELS[None], strict=True)
    assert_array_equal(run(lambda x: 1 - x, dtype="uint8", layout="NHWC")[0], 255 - PIXELS)
    assert_array_equal(run(dtype=np.float16), tensor(PIXELS).astype(np.float16), strict=True)


def test_a_pipelines_own_size_comes_first_and_it_pickles():
    stretched = pickle.loads(pickle.dumps(fovea.ImagePipeline(Pad(1), (20, 33), keep_ratio=False)))
    assert_array_equal(stretched(PIXELS), run(Resize((20, 33)), Pad(1)))
    assert_array_equal(fovea.ImagePipeline(size=23)(PIXELS), run(ResizedCrop(23)))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Resize(0), ValueError, "size must be at least 1"),
        (lambda: Resize((1, 2, 3)), ValueError, r"\(height, width\)"),
        (lambda: Resize(2.5), TypeError, "must be an integer"),
        (lambda: Resize(8, "cubic"), ValueError, "must be one of .*bicubic"),
        (lambda: CenterCrop(10**7), ValueError, "1,000,000"),
        (lambda: Pad(-1), ValueError, "padding must be at least 0"),
        (lambda: Pad((1, 2, 3)), ValueError, "one number or .left, right, top, bottom"),
        (lambda: Pad((1, 2)), ValueError, "one number or .left, right, top, bottom"),
        (lambda: Pad(1, 1, "reflect"), ValueError, "only a constant border has a fill"),
        (lambda: run(Pad(1, 114)), ValueError, "from 0 to 1 before Normalize, not 114"),
        (lambda: CvtColor("RGB2HSV"), ValueError, "RGB2BGR"),
        (lambda: Normalize(0, 0), ValueError, "no deviation 0"),
        (lambda: run(CvtColor("RGB2GRAY"), Normalize(MEAN, STD)), ValueError, "suit 1 channels"),
        (lambda: run(CvtColor("RGB2GRAY"), CvtColor("RGB2BGR")), ValueError, "is grey by then"),
        (lambda: Compose([HorizontalFlip]), TypeError, "found <class"),
        (lambda: run(Normalize(0, 1), dtype=np.uint8), ValueError, "uint8 cannot hold"),
        (lambda: run(dtype=np.float64), ValueError, "not float64"),
        (lambda: run(max_size=500), TypeError, "max_size"),
        (lambda: run(lambda x: x[:, :1]), fovea.ShapeError, r"returned \[1, 1, 46, 61\]"),
        (lambda: run(lambda x: None), fovea.ShapeError, "returned None"),
    ],
)
def test_wrong_arguments_are_refused(make, error, words):
    with pytest.raises(error, match=words):
        make()
