"""The layer between arrays and the library's tensors."""

import weakref

import numpy as np
import pytest

import fovea
from fovea._arrays import borrow, view

VIEWS = {
    "dense": lambda a: a,
    "transposed": lambda a: a.transpose(2, 0, 1),
    "cropped": lambda a: a[1:3, 2:],
    "reversed": lambda a: a[::-1, :, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "scalar": lambda a: a[1, 1, 1, ...],
}


@pytest.mark.parametrize("name", VIEWS)
def test_any_strides_go_there_and_back_without_a_copy(name):
    array = VIEWS[name](np.arange(60, dtype=np.float32).reshape(4, 5, 3))
    back = view(borrow(array))
    np.testing.assert_array_equal(back, array, strict=True)
    assert np.shares_memory(back, array)
    assert back.flags.writeable == array.flags.writeable


def test_what_c_cannot_read_in_place_is_copied():
    swapped = np.arange(4, dtype=">i4")
    misaligned = np.frombuffer(b"\0" + np.arange(4, dtype=np.int32).tobytes(), np.int32, offset=1)
    for array in (swapped, misaligned):
        assert view(borrow(array)).tolist() == [0, 1, 2, 3]


def test_the_owner_lives_exactly_as_long_as_it_is_needed():
    array = np.ones(3)
    alive = weakref.ref(array)
    back = view(borrow(array))
    del array
    assert alive() is not None
    del back
    assert alive() is None


def test_other_elements_are_refused():
    with pytest.raises(fovea.UnsupportedError, match="complex64"):
        borrow(np.ones(2, np.complex64))
