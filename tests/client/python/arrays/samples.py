"""Seeded host arrays of every dtype, and how a remote result is compared with NumPy's."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
from linalgd import _dtypes

ALL_DTYPES = [_dtypes.resolve(name) for name in _dtypes.DTYPES]
# NumPy itself computes with all but bfloat16.
NUMPY_DTYPES = [dtype for dtype in ALL_DTYPES if dtype.name != "bfloat16"]
SPECIAL_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, np.inf, -np.inf, np.nan]


def sample(dtype, shape, seed=0):
    """Small numbers with repeats, whose sums are exact."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "bu":
        return np.array(random.integers(0, 2 if dtype.kind == "b" else 7, shape), dtype)
    numbers = random.integers(-6, 7, shape)
    if dtype.kind == "c":
        numbers = numbers + 1j * random.integers(-2, 3, shape)
    return np.array(numbers if dtype.kind == "i" else numbers / 2, dtype)


def epsilon(dtype):
    return 2.0**-7 if dtype.name == "bfloat16" else float(np.finfo(dtype).eps)


def assert_same(remote, expected, ulps=0, floor=0.0):
    """Of an array or a tuple of them. `floor` is the size below which errors are absolute."""
    if isinstance(expected, tuple | list):
        for one, other in zip(remote, expected, strict=True):
            assert_same(one, other, ulps, floor)
        return
    assert isinstance(remote, linalgd.Array)
    actual, expected = remote.numpy(), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        assert_array_equal(actual, expected)
        return
    error = ulps * epsilon(expected.dtype)
    wide = complex if expected.dtype.kind == "c" else float
    assert_allclose(actual.astype(wide), expected.astype(wide), rtol=error, atol=error * floor)
