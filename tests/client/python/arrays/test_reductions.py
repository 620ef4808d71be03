"""Reductions, scans, sorting and sets, in every dtype, against NumPy."""

import itertools

import numpy as np
import pytest

import linalgd.array_api as xp
from refusals import refused
from samples import ALL_DTYPES, NUMPY_DTYPES, SPECIAL_FLOATS, assert_same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
every_dtype = pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
ORDERING = ["min", "max", "argmin", "argmax"]


@every_dtype
@pytest.mark.parametrize(
    "name", [*ORDERING, "sum", "prod", "mean", "var", "std", "all", "any", "count_nonzero"]
)
def test_a_reduction_agrees_over_any_axes(s, name, dtype):
    host = sample(dtype, (3, 2, 2) if name == "prod" else (5, 4, 3))
    x, host = s.asarray(host).mT[::-1], host.mT[::-1]
    if name in ORDERING and dtype.kind == "c":
        with refused("INVALID_ARGUMENT", "not c"):
            getattr(xp, name)(x)
        return
    several = [] if name.startswith("arg") else [(), (0, 2), (-1, 1), (0, 1, 2)]
    for axis, keepdims in itertools.product([None, 0, 1, -1, *several], [False, True]):
        expected = getattr(np, name)(host, axis=axis, keepdims=keepdims)
        assert_same(getattr(xp, name)(x, axis=axis, keepdims=keepdims), expected, 8, 1.0)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "all", "any", "count_nonzero"]
)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_reduction_of_nothing_follows_the_standard(s, name, axis):
    expected = getattr(np, name)(np.zeros((0, 3)), axis=axis)
    assert_same(getattr(xp, name)(s.zeros((0, 3)), axis=axis), expected)


def test_the_method_and_numpys_mean_still_refuse_nothing(s):
    for mean in (np.mean, lambda x: x.mean()):
        with refused("INVALID_ARGUMENT", "at least one element"):
            mean(s.zeros(0))


@pytest.mark.parametrize("name", ORDERING)
def test_nan_is_the_extreme(s, name):
    host = np.array([[1, np.nan, -np.inf, np.nan], [2, 2, 1, 1]])
    assert_same(getattr(xp, name)(s.asarray(host), axis=1), getattr(np, name)(host, axis=1))


def test_a_dtype_casts_the_elements_and_the_result(s):
    host = np.array([100.9, 100.9, 100.9])
    for name, dtype in itertools.product(["sum", "prod", "cumsum"], ["i1", "f4", "c16"]):
        expected = getattr(np, name)(host, dtype=dtype)
        assert_same(getattr(np, name)(s.asarray(host), dtype=dtype), expected, 4)


def test_std_does_not_overflow_where_its_square_does(s):
    assert_same(xp.std(s.asarray([1e20, 3e20], np.float32)), np.float32(1e20), 2)
    assert_same(np.std(s.asarray([1e-200, 3e-200])), 1e-200, 2)
    assert np.isnan(float(xp.var(s.asarray([1.0]), correction=1)))


@every_dtype
def test_scans_and_differences_agree(s, dtype):
    host = sample(dtype, (3, 5))
    x = s.asarray(host)
    for axis in (0, -1):
        assert_same(xp.cumulative_sum(x, axis=axis), np.cumsum(host, axis))
        assert_same(xp.cumulative_prod(x, axis=axis), np.cumprod(host, axis), 4)
        assert_same(xp.diff(x, axis=axis, n=2, append=x), np.diff(host, 2, axis, append=host))
    expected = np.cumsum(np.append(np.zeros(1, dtype), host[0]))
    assert_same(xp.cumulative_sum(x[0], include_initial=True), expected)


def test_a_long_scan_agrees(s):
    host = sample("i4", (3, 70_001))
    assert_same(np.cumsum(s.asarray(host), 1), np.cumsum(host, 1))


def test_a_cumulative_sum_stays_infinite_and_counts_on_in_f16(s):
    assert np.cumsum(s.asarray([1e308, 1e308, 1])).tolist() == [1e308, np.inf, np.inf]
    assert_same(np.cumsum(s.full(3000, 1, np.float16))[-1], np.float16(3000))


def with_specials(dtype, shape):
    host = sample(dtype, shape)
    if dtype.kind not in "biuc":
        host.flat[: 2 * len(SPECIAL_FLOATS)] = SPECIAL_FLOATS * 2
    return host


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_a_sort_is_stable_in_both_directions(s, dtype):
    host = with_specials(dtype, (7, 300))
    x, keys = s.asarray(host), host.astype(float) if dtype.name == "bfloat16" else host
    for axis in (0, 1):
        up = np.argsort(keys, axis, stable=True)
        down = np.flip(
            host.shape[axis] - 1 - np.argsort(np.flip(keys, axis), axis, stable=True), axis
        )
        for descending, order in ((False, up), (True, down)):
            assert_same(xp.argsort(x, axis=axis, descending=descending), order)
            expected = np.take_along_axis(host, order, axis)
            assert_same(xp.sort(x, axis=axis, descending=descending), expected)


def test_zeros_are_equal_and_every_nan_is_last(s):
    x = s.asarray([2, -np.nan, 0, -np.inf, -0.0, np.nan])
    assert xp.argsort(x).tolist() == [3, 2, 4, 0, 1, 5]


@every_dtype
def test_searches_and_sets_agree(s, dtype):
    host, few = with_specials(dtype, (6, 9)), sample(dtype, 3, 1)
    x = s.asarray(host)
    assert_same(xp.nonzero(x), np.nonzero(host))
    assert_same(xp.isin(x, s.asarray(few)), np.isin(host, few))
    assert_same(xp.isin(x, x[:0], invert=True), np.ones(host.shape, bool))
    flags = {"return_index": True, "return_inverse": True, "return_counts": True}
    assert_same(np.unique(x, **flags), np.unique(host, **flags))
    assert_same(np.unique(x), np.unique(host))
    values, first, inverse, counts = np.unique(host, equal_nan=False, **flags)
    assert_same(xp.unique_all(x), (values, first, inverse, counts))
    assert_same(xp.unique_counts(x), (values, counts))
    assert_same(xp.unique_inverse(x), (values, inverse))
    assert_same(xp.unique_values(x), values)
    assert_same(xp.unique_all(x[0, :0]), np.unique(host[0, :0], **flags))
    if dtype.kind != "c":
        for side in ("left", "right"):
            found = xp.searchsorted(x[0], x, side=side, sorter=xp.argsort(x[0]))
            assert_same(found, np.searchsorted(np.sort(host[0]), host, side))
