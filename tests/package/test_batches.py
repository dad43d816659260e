"""A pipeline over many pictures."""

import gc
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise
from videos import make_video

import fovea

from .scenes import save_pictures

COUNT = 11


def numbered(number):
    return np.full((6, 8, 3), number, np.uint8)


def numbers_in(batches):
    return [np.rint(batch[:, 0, 0, 0] * 255).astype(int).tolist() for batch in batches]


@pytest.fixture
def paths(tmp_path):
    return save_pictures(tmp_path / "pictures", [numbered(number) for number in range(COUNT)])


@pytest.fixture(params=[0, 3])
def pipeline(request):
    return lambda *transform: fovea.ImagePipeline(
        *transform, batch_size=4, num_workers=request.param
    )


def test_batches_come_in_order_and_are_the_callers(pipeline, paths):
    mixed = [paths[0].read_bytes(), numbered(1), *paths[2:]]
    for source in paths, paths[0].parent, mixed, iter(paths):
        batches = pipeline()(source)
        assert (len(batches), iter(batches)) == (3, batches)
        kept = list(batches)
        assert (batches.indices, batches.paths) == ([8, 9, 10], list(map(str, paths[8:])))
        assert list(batches) == []
        del batches
        gc.collect()
        assert numbers_in(kept) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10]]
    assert kept[0].shape == (4, 3, 6, 8)
    assert np.shares_memory(np.from_dlpack(kept[0]), kept[0])
    assert kept[0].flags.c_contiguous and kept[0].flags.writeable


def test_one_picture_or_none(pipeline, paths):
    assert pipeline()(paths[3]).shape == (1, 3, 6, 8)
    assert numbers_in(pipeline().batches(paths[3])) == [[3]]
    assert (len(pipeline()([])), list(pipeline()([]))) == (0, [])


def test_folders_are_read_recursively_sorted_and_in_any_case(pipeline, tmp_path):
    for name, number in ("b/x.PNG", 2), ("a/deep/y.png", 1), ("c.Png", 3):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        fovea.write_image(tmp_path / name, numbered(number))
    (tmp_path / "notes.md").write_text("no picture")
    assert numbers_in(pipeline()(tmp_path)) == [[1, 2, 3]]


def test_a_video(pipeline, tmp_path):
    frames = [numbered(10 * number) for number in range(5)]
    batches = pipeline()(make_video(tmp_path / "a.mkv", frames, "-c:v", "ffv1", "-pix_fmt", "bgr0"))
    with pytest.raises(TypeError, match="cannot be counted"):
        len(batches)
    assert numbers_in(list(batches)) == [[0, 10, 20, 30], [40]]
    assert (batches.indices, batches.paths) == ([4], [None])


def test_a_bad_picture_stops_the_batches_or_is_left_out(pipeline, paths):
    paths[5].write_bytes(b"GIF89a")
    batches = pipeline()(paths)
    assert numbers_in([next(batches), next(batches)]) == [[0, 1, 2, 3], [4]]
    with pytest.raises(fovea.Error, match=r"005\.png"):
        next(batches)
    errors = {}
    batches = pipeline()([*paths, "missing.png"], on_error=errors.__setitem__)
    assert [batches.indices for _ in batches] == [[0, 1, 2, 3], [4, 6, 7, 8], [9, 10]]
    assert list(errors) == [5, COUNT]
    assert isinstance(errors[COUNT], FileNotFoundError)


def test_pictures_of_two_sizes_cannot_share_a_batch(pipeline):
    with pytest.raises(fovea.ShapeError, match="picture 1: comes out as"):
        list(pipeline()([numbered(0), numbered(1)[1:]]))


def test_functions_run_on_the_librarys_threads(paths):
    meeting, threads = threading.Barrier(2, timeout=60), set()

    def meet_once(batch):
        if len(threads) < 2:
            threads.add(threading.get_ident())
            meeting.wait()
        return batch * 2

    batches = fovea.ImagePipeline(meet_once, batch_size=6, num_workers=1)(paths)
    assert numbers_in(batches) == [[0, 2, 4, 6, 8, 10], [12, 14, 16, 18, 20]]
    assert len(threads) == 2


@pytest.mark.parametrize("on_error", [None, print])
def test_the_first_pictures_exception_reaches_the_caller(pipeline, paths, on_error):
    def refuse_late_ones(batch):
        if (number := numbers_in([batch])[0][0]) >= 5:
            raise LookupError(number)
        return batch

    batches = pipeline(refuse_late_ones)(paths, on_error=on_error)
    assert numbers_in([next(batches), next(batches)]) == [[0, 1, 2, 3], [4]]
    with pytest.raises(LookupError) as caught:
        next(batches)
    assert caught.value.args == (5,)
    assert caught.traceback[-1].name == "refuse_late_ones"
    assert all("005.png" in note for note in getattr(caught.value, "__notes__", []))
    with pytest.raises(LookupError, match="7"):
        pipeline(refuse_late_ones)(paths[7])


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(StopIteration, RuntimeError), (KeyboardInterrupt,) * 2, (fovea.CancelledError,) * 2],
)
def test_no_exception_passes_for_the_end(pipeline, paths, raised, seen):
    def fail(_):
        raise raised

    with pytest.raises(seen):
        list(pipeline(fail)(paths))


def test_a_function_may_hand_out_one_buffer(pipeline, paths):
    own = threading.local()

    def through_buffer(batch):
        buffer = vars(own).setdefault("buffer", np.empty_like(batch))
        buffer[:] = batch
        return buffer

    found = np.concatenate(list(pipeline(through_buffer)(paths)))
    assert_array_equal(numbers_in([found]), [range(COUNT)])


def test_closed_batches_are_over(pipeline, paths):
    with pipeline(np.negative)(paths * 50) as batches:
        next(batches)
    assert list(batches) == []


def test_a_video_that_breaks_is_reported_and_ends(tmp_path):
    frames = [noise(64, 48, seed) for seed in range(12)]
    whole = make_video(tmp_path / "whole.mp4", frames, "-movflags", "faststart").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    failures = []
    pipeline = fovea.ImagePipeline(batch_size=2)
    batches = list(pipeline(tmp_path / "cut.mp4", on_error=lambda *both: failures.append(both)))
    [(index, error)] = failures
    assert index == sum(map(len, batches)) < 12
    assert isinstance(error, fovea.FormatError)
