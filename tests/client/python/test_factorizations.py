import pickle

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
from linalgd._tables import METHODS
from refusals import refused


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def positive_definite(*shape):
    a = normal(*shape)
    return a @ a.mT + shape[-1] * np.eye(shape[-1])


@pytest.mark.parametrize(
    "method", [name for name, row in METHODS.items() if row.solves and not row.triangular]
)
@pytest.mark.parametrize("shape", [(300, 300), (7, 5, 5)])
def test_solves_agree_with_numpy(s, method, shape):
    a = positive_definite(*shape)
    f = s.factorize(a, method)
    assert (f.method, f.shape, f.dtype) == (method, shape, np.float64)
    assert_array_equal(f.info, np.zeros(shape[:-2], np.int32), strict=True)
    for b in (normal(shape[-1]), normal(*shape[:-1], 250)):
        assert_allclose(f.solve(b).numpy(), np.linalg.solve(a, b), atol=1e-12, strict=True)
    b = normal(*shape[:-1])
    x = f.solve(s.asarray(b), vectors=True).numpy()
    assert_allclose(x, np.linalg.solve(a, b[..., None])[..., 0], atol=1e-12, strict=True)


def test_lu_has_its_parts_its_transpose_and_its_determinant(s):
    a, b = normal(6, 6), normal(6)
    f = s.factorize(a, "lu")
    lower, upper, rows = (f.extract(part).numpy() for part in "LUP")
    assert_allclose(lower @ upper, a[rows], atol=1e-13)
    assert_allclose(f.solve(b, transpose=True).numpy(), np.linalg.solve(a.T, b))
    assert_allclose(f.solve(b, factor="U").numpy(), scipy.linalg.solve_triangular(upper, b))
    assert_allclose([float(part) for part in f.logdet()], np.linalg.slogdet(a))
    assert 0.99 < float(f.rcond()) * np.linalg.cond(a, 1) < 10


def test_qr_gives_least_squares(s):
    a, b = normal(50, 4), normal(50)
    assert_allclose(s.factorize(a, "qr").solve(b).numpy(), scipy.linalg.lstsq(a, b)[0])


def test_host_operands_are_cast(s):
    assert_allclose(s.factorize([[2, 1], [1, 3]], "lu").solve([3, 5]).numpy(), [0.8, 1.4])
    f = s.factorize(np.eye(2, dtype=">f4"), "cholesky")
    assert_array_equal(f.solve([1.0, 2.0]).numpy(), np.array([1, 2], "f4"), strict=True)
    with refused("INVALID_ARGUMENT", "c128 does not cast to f32"):
        f.solve([1j, 2])
    with refused(
        "INVALID_ARGUMENT",
        "method must be 'lu', 'cholesky', 'qr', 'eigh', 'svd' or 'eig', not 'ldl'",
    ):
        s.factorize(np.eye(2), "ldl")


def test_a_failed_matrix_is_data_until_it_is_used(s):
    f = s.factorize(np.stack([np.eye(2), np.ones((2, 2))]), "cholesky")
    assert_array_equal(f.info, [0, 2])
    x = f.solve([1.0, 2.0])
    with pytest.raises(scipy.linalg.LinAlgError) as caught:
        x.numpy()
    error = pickle.loads(pickle.dumps(caught.value))
    assert type(error) is linalgd.LinAlgError
    assert (error.code.name, str(error)) == ("FAILED_PRECONDITION", str(caught.value))
    assert_array_equal(f.solve([1.0, 2.0], allow_failed=True).numpy(), [[1, 2], [np.nan, np.nan]])


@pytest.mark.parametrize("ops_between", [1, 20_000])
def test_work_after_a_failure_is_skipped_and_the_session_goes_on(s, ops_between):
    kept = s.full(2, 1.0)
    x = s.factorize(np.zeros((2, 2)), "lu").solve(kept)
    for _ in range(ops_between):
        kept.scal(2)
    with refused("FAILED_PRECONDITION", "solve"):
        kept.numpy()
    assert_array_equal(kept.numpy(), [1, 1])
    with refused("NOT_FOUND", "the op that was to create it did not run"):
        x.numpy()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_eigh_agrees_with_scipy_and_reads_the_lower_triangle(s, dtype):
    a = np.random.default_rng(5).standard_normal((3, 9, 9)).astype(dtype)
    whole = np.tril(a) + np.tril(a, -1).mT
    tolerance = 200 * np.finfo(dtype).eps
    f = s.factorize(a, "eigh")
    w, v = f.extract("W").numpy(), f.extract("V").numpy()
    expected = [scipy.linalg.eigvalsh(matrix, lower=True) for matrix in a]
    assert_allclose(w, expected, rtol=0, atol=tolerance)
    assert_allclose(v * w[:, None] @ v.mT, whole, rtol=0, atol=tolerance)
    assert_allclose(v.mT @ v - np.eye(9), 0, atol=tolerance)
    alone = s.factorize(a, "eigh", values_only=True).extract("W")
    assert_allclose(alone.numpy(), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("shape", [(9, 5), (5, 9), (6, 6)])
def test_svd_agrees_with_scipy(s, shape):
    a = np.random.default_rng(6).standard_normal(shape)
    f = s.factorize(a, "svd")
    u, values, vh = (f.extract(part).numpy() for part in ("U", "S", "VH"))
    expected = scipy.linalg.svd(a, full_matrices=False)
    assert_allclose(values, expected[1], rtol=1e-12)
    # Each pair of vectors is fixed only up to its sign.
    assert_allclose(abs(u), abs(expected[0]), atol=1e-11)
    assert_allclose(u * values @ vh, a, atol=1e-12)
    alone = s.factorize(a, "svd", values_only=True)
    assert_allclose(alone.extract("S").numpy(), expected[1], rtol=1e-12)
    with pytest.raises(linalgd.Error, match="values only"):
        alone.solve(np.ones(shape[0])).numpy()


@pytest.mark.parametrize(("method", "shape"), [("svd", (9, 5)), ("svd", (5, 9)), ("eigh", (7, 7))])
def test_a_spectral_solve_has_least_norm_at_any_rank(s, method, shape):
    random = np.random.default_rng(7)
    left = random.standard_normal((shape[0], 3))
    a = left @ (left.T if method == "eigh" else random.standard_normal((3, shape[1])))
    b = random.standard_normal((shape[0], 2))
    expected = scipy.linalg.lstsq(a, b, cond=1e-10)[0]
    assert_allclose(s.factorize(a, method).solve(b).numpy(), expected, atol=1e-10)


def test_the_manuals_recipes_for_a_triangle_of_ones_own_and_for_scipys_p(s):
    random = np.random.default_rng(8)
    a, b = random.standard_normal((6, 6)), random.standard_normal(6)
    upper, lower = np.triu(a), np.tril(a)
    x = s.factorize(upper, "lu").solve(b, factor="U")
    assert_allclose(x.numpy(), scipy.linalg.solve_triangular(upper, b), rtol=1e-10)
    x = s.factorize(lower.T, "lu").solve(b, factor="U", transpose=True)
    assert_allclose(x.numpy(), scipy.linalg.solve_triangular(lower, b, lower=True), rtol=1e-10)
    p = s.factorize(a, "lu").extract("P").numpy()
    assert_array_equal(np.argsort(p), scipy.linalg.lu(a, p_indices=True)[0])
