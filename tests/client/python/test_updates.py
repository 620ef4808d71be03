"""Factors that are given, and Cholesky factors that are updated, downdated and extended."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
import ratios
from ratios import DTYPES, LIMIT, adjoint, gaussian, wide
from refusals import refused

# (n, k). Above 256 k, an update takes its vectors one by one.
SIZES = [(1, 1), (3, 5), (33, 2), (256, 1), (257, 1)]


def factor(shape, dtype, condition=10.0):
    """The Cholesky factor of matrices with that condition."""
    roots = np.geomspace(1, condition**-0.5, shape[-1])
    r = np.linalg.qr(ratios.with_values(roots, shape, np.promote_types(dtype, "f8")), "r")
    diagonal = np.diagonal(r, 0, -2, -1).real
    return (adjoint(r) * np.sign(diagonal)[..., None, :]).astype(dtype)


def square(x):
    return wide(x) @ adjoint(wide(x))


def lower_of(f):
    return f.extract("L").numpy()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", ["cholesky", "lower", "upper"])
@pytest.mark.parametrize("shape", [(3, 5, 5), (300, 300)])
def test_a_given_triangle_solves_and_its_other_half_is_not_read(s, shape, kind, dtype):
    lower = factor(shape, dtype)
    triangle = lower if kind == "cholesky" else lower * gaussian(shape[-1:], dtype)
    spoilt = triangle + np.triu(np.full(shape, np.nan, dtype), 1)
    if kind == "upper":
        triangle, spoilt = triangle.mT, spoilt.mT
    a = square(triangle) if kind == "cholesky" else wide(triangle)
    f, b = s.from_triangle(spoilt, kind), gaussian((*shape[:-1], 2), dtype, 1)
    assert (f.method, f.shape, f.dtype) == (kind, shape, dtype)
    assert_array_equal(f.extract("U" if kind == "upper" else "L").numpy(), triangle, strict=True)
    assert ratios.solve(a, f.solve(b).numpy(), b) < LIMIT
    assert ratios.solve(a.mT, f.solve(b, transpose=True).numpy(), b) < LIMIT
    assert ratios.solve(adjoint(a), f.solve(b, adjoint=True).numpy(), b) < LIMIT
    assert_allclose([part.numpy() for part in f.logdet()], np.linalg.slogdet(a), rtol=1e-4)
    quality = f.rcond().numpy() * np.linalg.cond(a, 1).real
    assert ((quality > 0.99) & (quality < 10)).all()


def test_a_bad_triangle_is_a_failed_matrix(s):
    diagonals = [[1, 2, 3], [1, 0, 0], [1, 2, -3], [1j, 2, 3], [0, 2, np.inf], [1e308] * 3]
    a = np.array([np.diag(diagonal) for diagonal in diagonals])
    assert_array_equal(s.from_triangle(a, "cholesky").info, [0, 2, 3, 1, -1, 0])
    f = s.from_triangle(a, "upper")
    assert_array_equal(f.info, [0, 2, 0, 0, -1, 0])
    sign, size = (part.numpy() for part in f.logdet(allow_failed=True))
    assert_allclose(sign, [1, 0, -1, 1j, np.nan, 1])
    assert size[1] == -np.inf
    with pytest.raises(linalgd.LinAlgError, match="matrix 1 is singular: element 2 of its diag"):
        f.solve(np.ones(3)).numpy()


@pytest.mark.parametrize(
    ("n", "k", "dtype"), [*((*size, dtype) for size in SIZES for dtype in DTYPES), (520, 2, "c8")]
)
def test_changes_meet_lapacks_ratio_at_any_condition_and_scale(s, n, k, dtype):
    info = np.finfo(dtype)
    worst = 0.1 / ratios.eps(np.empty(0, dtype))
    # The condition of A, the scale of L, and that of v beside it.
    cases = [(10, 1, 1), (worst, 1, 1), (worst, 1, 1e-3), (worst, 1, 1e6)]
    cases += [(worst, (info.tiny / info.eps) ** 0.5, 1), (worst, info.max**0.5 / 1e3, 1)]
    factors = {condition: factor((n, n), dtype, condition) for condition in (10, worst)}
    lower = np.stack([factors[c] * scale for c, scale, _ in cases]).astype(dtype)
    v = np.stack([gaussian((n, k), dtype) * scale * size for _, scale, size in cases]).astype(dtype)
    a, f = square(lower), s.from_triangle(lower, "cholesky")
    assert ratios.cholesky(lower_of(f.update(v)), a + square(v)) < LIMIT

    # With v = L p, the length of p says how near A - v v^H is to singular.
    p = gaussian((n, k), np.promote_types(dtype, "f8"), 2)
    p = p / np.linalg.norm(p, 2) * np.array([0.9, 0.5, 1e-3, 0.99, 0.5, 0.5])[:, None, None]
    v = (lower @ p).astype(dtype)
    smaller = wide(lower_of(f.downdate(v)))
    assert ratios.difference(square(smaller) + square(v), a, dtype) < LIMIT

    corner = (adjoint(p) @ p + np.eye(k)).astype(dtype)
    grown = np.block([[a, v], [adjoint(v), corner]])
    assert ratios.cholesky(lower_of(f.append(v, corner)), grown) < LIMIT
    assert_array_equal(lower_of(f), lower)


@pytest.mark.parametrize("n", [4, 300])
@pytest.mark.parametrize(("dtype", "small"), [("f4", 1e-15), ("f8", 1e-120)])
def test_an_update_far_larger_than_the_matrix_keeps_a_positive_diagonal(s, dtype, small, n):
    v = np.full(n, 1 / small, dtype)
    f = s.from_triangle(np.eye(n, dtype=dtype) * small, "cholesky").update(v)
    assert ratios.cholesky(lower_of(f), square(v[:, None])) < LIMIT


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("n", [5, 300])
def test_failures_are_reported_per_matrix_and_carry_over(s, n, dtype):
    a = np.stack([np.eye(n, dtype=dtype)] * 5)
    a[1, 1, 1] = -1
    v = np.full((5, n), 0.01, dtype)
    v[2, 3], v[3, 3], v[1, 0] = 1, np.nan, np.inf
    f = s.factorize(a, "cholesky")
    assert_array_equal(f.update(v, vectors=True).info, [0, 2, 0, -1, 0])
    assert_array_equal(f.append(v[..., None], [[1]]).info, [0, 2, n + 1, -1, 0])
    assert_array_equal(f.append(np.zeros(n), np.nan).info, [-1, 2, -1, -1, -1])
    g = f.downdate(v, vectors=True)
    assert_array_equal(g.info, [0, 2, 4, -1, 0])
    assert_array_equal(g.update(v[2]).append(v[0], 9).info, g.info)
    x = g.solve(np.ones(n), allow_failed=True).numpy()
    assert np.isnan(x[1:4]).all()
    assert_allclose(x[4], 1 / (1 - 1e-4 * n), rtol=4 * n * np.finfo(dtype).eps)
    with pytest.raises(linalgd.LinAlgError, match="3 of 5 matrices failed"):
        g.extract("L").numpy()


def test_a_growing_factorization_solves_as_a_fresh_one_does(s):
    a, b = square(gaussian((292, 600), "f8")).real, gaussian((292, 3), "f8")
    f = s.factorize(a[:286, :286], "cholesky")
    for n in range(286, 292):
        f = f.append(s.asarray(a[:n, n]), s.asarray(a[n, n]))
    assert ratios.solve(a, f.solve(b).numpy(), b) < LIMIT
    assert_allclose(lower_of(f), scipy.linalg.cholesky(a, lower=True), atol=1e-11)


@settings(max_examples=40)
@given(
    batch=st.sampled_from([(), (2,), (2, 3), (0,)]),
    shared=st.integers(0, 2),
    n=st.sampled_from([0, 1, 3, 5]),
    k=st.sampled_from([0, 1, 2]),
    dtype=st.sampled_from(["f8", "c16"]),
)
def test_operands_broadcast_and_may_be_empty_or_strided(s, batch, shared, n, k, dtype):
    a = square(gaussian((*batch, n, n), dtype)) + np.eye(n)
    a = a if dtype == "c16" else a.real
    v = 0.1 * gaussian((*batch[shared:], n, k), dtype, 1)
    remote, f = s.asarray(v.mT[..., ::-1])[..., ::-1].mT, s.factorize(a, "cholesky")
    assert_allclose(lower_of(f.update(remote)), np.linalg.cholesky(a + square(v)), atol=1e-12)
    assert_allclose(lower_of(f.downdate(remote)), np.linalg.cholesky(a - square(v)), atol=1e-12)
    columns, corner = np.broadcast_to(v, (*batch, n, k)), np.broadcast_to(np.eye(k), (*batch, k, k))
    expected = np.linalg.cholesky(np.block([[a, columns], [adjoint(columns), corner]]))
    assert_allclose(lower_of(f.append(remote, np.eye(k))), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda s, f: s.from_triangle(np.eye(2), "lu"), "'cholesky', 'lower' or 'upper', not 'lu'"),
        (lambda s, f: s.from_triangle(np.eye(2, 3), "lower"), "must be square for lower"),
        (lambda s, f: s.factorize(np.eye(2), "lu").update([1, 1]), "needs cholesky, not lu"),
        (lambda s, f: f.update([1, 1]), "update: v must have shape [..., 3], not [2]"),
        (lambda s, f: f.downdate(np.ones((2, 3, 1))), "shape [2] does not broadcast to []"),
        (lambda s, f: f.update(s.zeros(3, "f4")), "v must be f64 like the factorization"),
        (lambda s, f: f.update([1j, 0, 0]), "c128 does not cast to f64"),
        (lambda s, f: f.append(np.ones((3, 2)), 1), "corner must have shape [..., 2, 2]"),
        (lambda s, f: f.solve([1, 1, 1], transpose=True, adjoint=True), "not both"),
    ],
)
def test_a_refusal_names_its_cause(s, call, text):
    with refused("INVALID_ARGUMENT", text):
        call(s, s.factorize(np.eye(3), "cholesky"))
