"""The Python package beside PyTorch and torchvision."""

import gc

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from package.manual import run_snippets
from package.scenes import BOXES, paint, predictor_for
from pictures import noise
from PIL import Image
from torch.nn import functional
from torchvision import transforms as theirs

import fovea
from fovea import transforms as ours

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / f"{number}.jpg" for number in range(7)]
    for number, path in enumerate(paths):
        Image.fromarray(noise(90 + 11 * number, 140 - 9 * number, number)).save(path)
    return paths


def test_batches_go_over_without_a_copy_and_have_torchvisions_bits(paths):
    steps = ours.Compose([ours.Resize(64), ours.CenterCrop(56), ours.Normalize(MEAN, STD)])
    tensors = []
    for batch in fovea.ImagePipeline(steps, batch_size=3)(paths):
        tensors.append(torch.from_dlpack(batch))
        assert tensors[-1].data_ptr() == batch.ctypes.data
    del batch
    gc.collect()
    crop = theirs.Compose([theirs.Resize(64), theirs.CenterCrop(56), theirs.ToTensor()])
    expected = [theirs.Normalize(MEAN, STD)(crop(Image.open(path))) for path in paths]
    assert torch.equal(torch.cat(tensors), torch.stack(expected))


def test_a_function_may_use_pytorch(paths):
    def blur(batch):
        return functional.avg_pool2d(torch.from_dlpack(batch), 2)

    found = next(fovea.ImagePipeline(blur, (40, 30), 7, num_workers=2)(paths))
    assert_array_equal(found, blur(next(fovea.ImagePipeline(None, (40, 30), 7)(paths))))


def test_aligned_filters_and_borders_are_pytorchs(paths):
    whole = torch.from_dlpack(fovea.ImagePipeline()(paths[0]))
    for mode in "bilinear", "bicubic":
        expected = functional.interpolate(whole, (50, 70), mode=mode, align_corners=True)
        found = fovea.ImagePipeline(ours.Resize((50, 70), f"torch-{mode}-aligned"))(paths[0])
        assert_allclose(found, expected.clip(0, 1), atol=1 / 255)
    for mode in "constant", "reflect", "replicate", "circular":
        found = ours.Pad((1, 2, 3, 4), padding_mode=mode)(whole)
        assert_array_equal(found, functional.pad(whole, (1, 2, 3, 4), mode))


def test_a_predictor_takes_tensors():
    planes = torch.from_numpy(paint(BOXES).transpose(2, 0, 1).copy())
    detector = predictor_for("detect")
    for results in detector(planes.permute(1, 2, 0)), *detector(planes[None].permute(0, 2, 3, 1)):
        assert_array_equal(torch.from_dlpack(results.boxes), list(BOXES.values()))


def test_the_manuals_snippet(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_snippets(data, tmp_path, "torch")["tensor"].shape == (4, 3, 224, 224)
