"""Complex factorizations and general eigenvalues, by LAPACK's ratios and beside NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
import linalgd.array_api as xp
import ratios
from ratios import DTYPES, LIMIT, adjoint, gaussian, wide
from refusals import refused

COMPLEX = ["c8", "c16"]
METHODS = ["lu", "cholesky", "qr", "eigh", "svd"]
# On both sides of each switch between routines.
ORDERS = [1, 2, 5, 16, 32, 33, 65, 129]


def hard_matrices(method, m, n, dtype):
    """LAPACK's kinds, in one batch."""
    info, k = np.finfo(dtype), min(m, n)
    hermitian, worst = method in ("cholesky", "eigh"), 0.1 / ratios.eps(np.empty(0, dtype))
    spectra = [np.linspace(1, 0.5, k), np.geomspace(1, worst**-0.5, k), np.ones(k)]
    if method != "cholesky":
        spectra += [np.geomspace(1, 1 / worst, k), np.arange(k) == 0, np.zeros(k)]
    if method == "eigh":
        spectra += [(-1.0) ** np.arange(k)]
    kinds = [ratios.with_values(each, (m, n), dtype, hermitian=hermitian) for each in spectra]
    small = 4 * info.tiny / info.eps
    return np.stack([*kinds, np.eye(m, n), kinds[0] * small, kinds[0] / small]).astype(dtype)


def factor_ratio(f, a):
    def parts(*names):
        return [f.extract(name).numpy() for name in names]

    if f.method == "cholesky":
        return ratios.cholesky(*parts("L"), a)
    if f.method == "lu":
        lower, upper, rows = parts("L", "U", "P")
        pivoted = np.take_along_axis(a, rows[..., None], -2)
        return ratios.difference(wide(lower) @ wide(upper), pivoted, a.dtype)
    if f.method == "qr":
        q, r = parts("Q", "R")
        assert (np.tril(r, -1) == 0).all()
        return max(ratios.difference(wide(q) @ wide(r), a, a.dtype), ratios.orthogonality(q))
    if f.method == "eigh":
        values, left = parts("W", "V")
        right, ascending = adjoint(left), values
    else:
        left, values, right = parts("U", "S", "VH")
        ascending = values[..., ::-1]
    assert values.dtype == a.real.dtype
    assert (np.diff(ascending) >= 0).all()
    product = wide(left) * values[..., None, :] @ wide(right)
    losses = ratios.orthogonality(left), ratios.orthogonality(adjoint(right))
    return max(ratios.difference(product, a, a.dtype), *losses)


def regular(method, shape, dtype):
    values = np.linspace(1, 0.1, min(shape[-2:]))
    return ratios.with_values(values, shape, dtype, hermitian=method in ("cholesky", "eigh"))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("method", METHODS)
def test_factors_meet_lapacks_ratios(s, method, dtype):
    shapes = [(n, n) for n in ORDERS]
    if method in ("qr", "svd"):
        shapes += [(7, 3), (3, 7), (150, 70), (70, 150)]
    for shape in shapes:
        a = hard_matrices(method, *shape, dtype)
        # A GPU has other routines for a batch than for one matrix.
        for given in (a, a[1]):
            assert factor_ratio(s.factorize(given, method), given) < LIMIT, shape


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(3, 5, 5), (2, 33, 33), (129, 129)])
def test_solves_with_the_matrix_its_transpose_and_its_adjoint(s, shape, method, dtype):
    a, b = regular(method, shape, dtype), gaussian((*shape[:-1], 3), dtype, 2)
    f = s.factorize(s.asarray(a.mT).mT, method)
    forms = {"": lambda x: x, "transpose": lambda x: x.mT, "adjoint": adjoint}
    triangles = {"lu": "LU", "cholesky": "L", "qr": "R"}.get(method, "")
    for option, form in forms.items():
        options = {option: True} if option else {}
        assert ratios.solve(form(a), f.solve(b, **options).numpy(), b) < LIMIT, option
        for part in triangles:
            x = f.solve(b, factor=part, **options).numpy()
            assert ratios.solve(form(f.extract(part).numpy()), x, b) < LIMIT, (option, part)

    rcond = f.rcond().numpy()
    assert rcond.dtype == a.real.dtype
    matrix = f.extract("R").numpy() if method == "qr" else a
    quality = rcond * np.linalg.cond(wide(matrix), 1 if triangles else 2).real
    assert ((quality > 0.999) & (quality < (10 if triangles and shape[-1] > 32 else 1.001))).all()


@pytest.mark.parametrize(("method", "shape"), [("qr", (90, 70)), ("svd", (9, 4)), ("svd", (4, 9))])
def test_least_squares_agree_with_numpy(s, method, shape):
    a = regular(method, shape, "c16")
    if method == "svd":
        a[:, 0], a[0] = 1j * a[:, 1], 0
    f, b, c = s.factorize(a, method), gaussian(shape[:1], "c16"), gaussian(shape[1:], "c16")
    assert_allclose(f.solve(b).numpy(), np.linalg.lstsq(a, b)[0], atol=1e-11)
    assert_allclose(f.solve(c, transpose=True).numpy(), np.linalg.lstsq(a.T, c)[0], atol=1e-11)
    assert_allclose(f.solve(c, adjoint=True).numpy(), np.linalg.lstsq(adjoint(a), c)[0], atol=1e-11)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("method", ["lu", "cholesky"])
def test_logdet_has_a_complex_sign_and_a_real_logarithm(s, method, dtype):
    for n in (0, 1, 5, 33):
        a = regular(method, (20, n, n), dtype) * np.finfo(dtype).max ** 0.75
        sign, size = (part.numpy() for part in s.factorize(a, method).logdet())
        expected = np.linalg.slogdet(wide(a))
        assert (sign.dtype, size.dtype) == (a.dtype, a.real.dtype)
        assert_allclose(sign, expected.sign, atol=1000 * ratios.eps(a))
        assert_allclose(size, expected.logabsdet, rtol=10 * ratios.eps(a))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("method", [*METHODS, "eig"])
@pytest.mark.parametrize("n", [5, 33])
def test_a_part_that_is_not_finite_fails_its_matrix_alone(s, n, method, dtype):
    a = regular(method, (5, n, n), dtype)
    a[1, -1, 0], a[3, 2, 1] = complex(0, np.nan), complex(np.inf, 0)
    f = s.factorize(a, method)
    assert_array_equal(f.info, [0, -1, 0, -1, 0])
    part = {"lu": "U", "cholesky": "L", "qr": "Q", "svd": "VH"}.get(method, "V")
    found = f.extract(part, allow_failed=True).numpy()
    assert np.isnan(found[1::2]).all()
    assert np.isfinite(found[::2]).all()


@pytest.mark.parametrize("n", [5, 33])
def test_a_failed_step_is_named(s, n):
    a = np.stack([np.eye(n) * (1 + 0j)] * 4)
    a[1, 2, 2] = 0
    for method in ("cholesky", "qr", "lu"):
        f = s.factorize(a, method)
        assert_array_equal(f.info, [0, 3, 0, 0])
    assert_array_equal([part.numpy()[:2] for part in f.logdet()], [[1, 0], [0, -np.inf]])
    assert_allclose(f.rcond().numpy(), [1, 0, 1, 1])


@pytest.mark.parametrize("method", ["cholesky", "eigh"])
@pytest.mark.parametrize("n", [5, 33])
def test_a_hermitian_method_reads_the_lower_triangle_and_a_real_diagonal(s, n, method):
    a = regular(method, (n, n), "c16")
    spoilt = a + np.triu(np.full((n, n), np.nan), 1)
    spoilt.imag[range(n), range(n)] = np.resize([np.nan, 5], n)
    assert factor_ratio(s.factorize(spoilt, method), a) < LIMIT


def test_the_eigenvectors_of_a_hermitian_matrix_are_not_conjugated(s):
    w, v = (part.numpy() for part in xp.linalg.eigh(s.asarray([[2, 1j], [-1j, 2]])))
    assert_allclose(w, [1.0, 3.0], rtol=1e-14, strict=True)
    assert_allclose(v / v[0], [[1, 1], [1j, -1j]], rtol=1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [1, 2, 7, 40])
def test_eig_meets_lapacks_ratio(s, n, dtype):
    g, small = gaussian((n, n), dtype), np.finfo(dtype).tiny / np.finfo(dtype).eps
    kinds = [g, g - g.T, g + g.T, np.triu(g), np.roll(np.eye(n), 1, 0), g * small, g / small]
    a = np.stack([*kinds, np.eye(n, k=1), 0 * g]).astype(dtype)
    w, v = (part.numpy() for part in xp.linalg.eig(s.asarray(a)))
    assert w.dtype == v.dtype == np.promote_types(dtype, "c8")
    residuals = ratios.norm(wide(a) @ wide(v) - wide(v) * w[:, None])
    assert (residuals <= LIMIT * n * ratios.eps(a) * ratios.norm(wide(a))).all()
    assert_allclose(np.linalg.norm(v, axis=-2), 1, rtol=LIMIT * n * ratios.eps(a))
    # Each of NumPy's values is found, also without the vectors.
    expected = np.linalg.eigvals(wide(g))[:, None]
    for found in (w[0], np.linalg.eigvals(s.asarray(g)).numpy()):
        assert np.abs(expected - found).min(-1).max() < 1e4 * ratios.eps(a)


def test_eig_refuses_what_it_cannot_do(s):
    with refused("INVALID_ARGUMENT", "needs lu, cholesky, qr, eigh or svd, not eig"):
        s.factorize(np.eye(2), "eig").solve([1, 1])
    with pytest.raises(linalgd.LinAlgError, match="NaN"):
        np.linalg.eigvals(s.asarray([[np.inf, 1], [1, 1]]))
    with refused("RESOURCE_EXHAUSTED", "the limit of eig is 65536"):
        xp.linalg.eig(s.zeros((65537, 1, 1)))


@pytest.mark.parametrize(
    "expression",
    [
        "la.det(a)",
        "la.inv(a)",
        "la.pinv(tall)",
        "la.pinv(tall.T)",
        "la.lstsq(tall, a[0])[1]",
        "la.matrix_rank(tall @ tall.T)",
        "la.cholesky(h, upper=True)",
        "la.eigh(a, 'U')[1] * la.eigh(a, 'U')[0] @ la.eigh(a, 'U')[1].conj().T",
        "(q := la.qr(tall, 'complete').Q).conj().T @ q",
        "(u := la.svd(tall).U).conj().T @ u",
        "(v := la.svd(tall.T).Vh).conj().T @ v",
        "la.cond(a)",
    ],
)
def test_numpys_functions_take_complex_matrices(s, expression):
    a = gaussian((5, 5), "c16")
    hosts = {"a": a, "tall": gaussian((5, 2), "c16"), "h": a @ adjoint(a)}
    found = eval(expression, {"la": np.linalg, **{k: s.asarray(x) for k, x in hosts.items()}})
    assert_allclose(found.numpy(), eval(expression, {"la": np.linalg, **hosts}), atol=1e-12)
