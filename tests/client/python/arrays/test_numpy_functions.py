"""NumPy's functions give NumPy's results from remote arrays, or refuse. None downloads."""

import operator

import numpy as np
import pytest

import linalgd
from linalgd._numpy._functions import FUNCTIONS
from refusals import refused
from samples import assert_same, sample

RANDOM = np.random.default_rng(0)
HOSTS = {
    "a": RANDOM.standard_normal((4, 5)),
    "t": RANDOM.standard_normal((2, 3, 4)),
    "q": RANDOM.standard_normal((4, 4)),
    "v": RANDOM.standard_normal(5),
    "f": RANDOM.standard_normal((6, 3)).astype("f4"),
    "z": RANDOM.standard_normal((4, 4, 2)) @ [1, 1j],
    "k": sample("i4", (4, 5)),
    "i": np.array([2, 0, 3, 3, 1]),
    "n": np.array([[1, np.nan, 3], [np.nan] * 3, [np.inf, 2, -np.inf], [4, 6, 5]]),
}
METHODS = """linear lower higher nearest midpoint inverted_cdf interpolated_inverted_cdf hazen
    weibull median_unbiased normal_unbiased"""

# Each is evaluated with the host arrays and with remote ones.
EXPRESSIONS = """
np.shape(a); np.ndim(a); np.size(a, 1); np.result_type(f, 1.5, 'i1'); np.can_cast(f, 'f8')
np.iscomplexobj(z); np.isrealobj(z); np.astype(a, 'i2'); np.copy(a); a.flatten(); a.itemsize
np.zeros_like(k); np.ones_like(a, 'f4'); np.full_like(k, 2.5, shape=3); np.empty_like(a).shape
np.linspace(v[0], 3, 4); np.meshgrid(v, v[:2], v[:3]); np.meshgrid(v, v[:2], indexing='ij')
np.concatenate([a, k, np.ones((1, 5))]); np.concatenate((a, t), None); np.append(v, 3)
np.stack([v, v], -1); np.stack([k, k], dtype='f8'); np.vstack([a, v]); np.hstack([v, 1])
np.hstack([a, q]); np.column_stack([v, a.T]); np.atleast_1d(v[0]); np.atleast_2d(v)
np.broadcast_to(v, (2, 5)); np.broadcast_arrays(v, a[:, :1]); np.expand_dims(a, (0, -1))
np.reshape(a.T, (2, -1)); np.ravel(t.T); a[None].squeeze(); np.squeeze(a[:1], 0); np.flip(t, (0, 2))
np.transpose(t, (1, 2, 0)); np.matrix_transpose(t); np.moveaxis(t, 0, -1); np.swapaxes(t, 0, 1)
np.roll(t, 5); np.roll(t, (1, -6), (0, 2)); np.roll(t, 1, (1, 1)); np.unstack(t, axis=1)
np.tile(v, (2, 2)); np.tile(t, (2, 1)); np.tile(a, 0); np.repeat(a, 2); a.repeat(i, axis=1)
np.diag(v, -1); np.diag(a, 1); np.diagonal(t, 1, 1, 2); np.tril(t, 1); np.triu(k, -1); np.triu(v)
np.take(a, i); a.take([[1], [-1]], 1); np.take_along_axis(a, np.argsort(a, 0), 0)
np.where(a > 0, a, 0); np.where(k); np.where(k, 1, 2.5); np.nonzero(t > 0); np.argwhere(k)
np.flatnonzero(k); np.clip(k, -1.5, v); k.clip(None, 2**40); np.round(a, 2); np.around(k * 7, -1)
np.real(z); np.imag(z); np.imag(k); z.conj(); np.angle(z); np.nan_to_num(n, nan=7)
np.isclose(n, n + 1e-9); np.isclose(n, n, equal_nan=True); np.isclose(1, k); np.allclose(a, a + 1)
np.array_equal(n, n); np.array_equal(n, n, True); np.array_equal(a, v)
np.deg2rad(a); np.degrees(f); np.divmod(k, 4); np.fmax(n, 2); np.fmin(2, n); np.vecdot(z, z, axis=0)
np.add(k, k, dtype='f4'); np.add.outer(v, t); np.maximum.reduce(a); np.add.accumulate(k, 1)
np.logical_or.reduce(k, None); np.multiply.reduce(a, 1, keepdims=True); np.ones((3, 4)) @ a
np.ones(5) < a; k @ k.T; (k > 0) @ (k.T > 0); z @ q; np.sqrt(k * k, out=np.zeros_like(a))
np.sum(a, 0, 'f4'); np.prod(k, 1); np.mean(k); (k > 0).mean(0); np.mean(t, (0, 2), keepdims=True)
np.min(a, 0); np.max(k); np.amin(a); np.amax(a, 1); np.ptp(a, 1); np.argmax(a); np.argmin(a, 0)
np.all(k, 0); np.any(k > 5); np.count_nonzero(k, 1); np.std(a, 0, ddof=1); np.var(z); k.std()
np.sum(a, 0, out=np.zeros_like(v)); np.trace(t, 1); np.cumsum(a); np.cumprod(k, 0)
np.cumulative_sum(v, include_initial=True); np.cumulative_prod(a, axis=1)
np.diff(a, 2, 0, prepend=0)
np.nansum(n, 1); np.nanmean(n, 1); np.nanmin(n, 1); np.nanmax(n, 1); np.nanmax(k)
np.average(a); np.average(k, 1, i); np.average(a, weights=a * a); np.average(t, (2, 0), q[:, :2])
np.median(a); np.median(k, 1); np.median(t, (0, 2), keepdims=True); np.median(n, 1); np.median(f, 0)
np.quantile(f, 0.3); np.quantile(a, [[0, 1], [0.5, 0.9]], 0)
np.quantile(k, abs(v) / 9, 1, keepdims=True)
np.quantile(n[[0, 1, 3]], 0.25, 1); np.percentile(f, 95, 0); np.percentile(k, [5, 50])
np.cov(a); np.cov(f, rowvar=False); np.cov(v); np.cov(v, i, bias=True); np.cov(z, ddof=2)
np.cov(a, fweights=i); np.cov(a, fweights=i, aweights=v * v); np.corrcoef(a); np.corrcoef(v, i)
np.sort(a, 0); np.sort(k, None); np.sort(z); np.argsort(k, kind='stable'); np.isin(k, [1, 2.5, 300])
np.searchsorted(np.sort(v), a, 'right'); np.unique(k, return_counts=True); np.unique(n)
np.unique_all(k); np.unique_counts(k); np.unique_inverse(k); np.sort(np.unique_values(k))
np.dot(a, v); a.dot(2); np.dot(t, q); np.dot(t, t.mT); np.inner(t, q); np.outer(a, v); np.vdot(z, q)
np.tensordot(t, t, ([0, 2], [0, 2])); np.tensordot(v, v, 0); np.cross(f, f[0])
np.einsum('ij->', k); np.einsum('ii', q); np.einsum('ii->i', q); np.einsum('ji', a)
np.einsum('...i->...', t); np.einsum('i,i', v, v); np.einsum('i,j', v, i)
np.einsum('ij,ij->i', a, k)
np.einsum('bij,bkj->kbi', t, t); np.einsum('...ij,jk', t, a); np.einsum('ii,ij->j', z, a)
np.einsum('ij,ij->j', a[:1], a); np.einsum('...a,...a', t, q[:3]); np.einsum(',i', 2.0, v)
np.einsum('ij,jk,k->i', q, a, v, optimize=True); np.einsum('ij,kl->l', a[:0], a)
np.linalg.solve(q, a); np.linalg.solve(q, np.ones(4)); np.linalg.solve(z, t.mT); np.linalg.inv(z)
np.linalg.inv(k[:, :4]); np.linalg.det(t[..., :3]); np.linalg.slogdet(q); np.linalg.det(q * 0)
np.linalg.cholesky(a @ a.T); np.linalg.cholesky(np.triu(z @ z.conj().T), upper=True)
np.linalg.eigh(q, 'U')[0]; abs(np.linalg.eigh(q).eigenvectors); np.linalg.eigvalsh(z)
np.linalg.eigvalsh(z, UPLO='U'); np.linalg.svd(t, compute_uv=False); np.linalg.svdvals(z[:3])
abs(np.linalg.qr(a.T, 'r')); np.linalg.pinv(t); np.linalg.pinv(z[:, :3]); np.linalg.pinv(z, 0.5)
np.linalg.lstsq(a.T, v); np.linalg.lstsq(a, q); np.linalg.lstsq(z[:, :2], q)
np.linalg.lstsq(q, q[0], 0.5)
np.linalg.lstsq(np.outer(v, v[:3]), v); np.linalg.matrix_rank(a.T @ a)
np.linalg.matrix_rank(t, 1.0)
np.linalg.matrix_rank(np.outer(z[0], z[1])); np.linalg.cond(a); np.linalg.cond(q, 1)
np.linalg.matrix_power(k[:, :4], 5); np.linalg.matrix_power(q, -2); np.linalg.matrix_power(z, 0)
np.linalg.norm(t); np.linalg.norm(k, 1); np.linalg.norm(a, 2); np.linalg.norm(z, 'nuc')
np.linalg.norm(t, -np.inf, (2, 0), True); np.linalg.norm(a, 3, 1); np.linalg.norm(v, np.inf)
np.linalg.vector_norm(k, ord=0); np.linalg.matrix_norm(t, ord=-2); np.linalg.multi_dot([q, a, v])
np.linalg.cross(f, f[::-1]); np.linalg.diagonal(t); np.linalg.trace(t); np.linalg.outer(v, v)
np.linalg.matmul(q, a); np.linalg.matrix_transpose(t); np.linalg.tensordot(a, a)
np.linalg.vecdot(a, v)
np.linalg.tensorinv(q.reshape(4, 2, 2), 1); np.linalg.tensorsolve(q.reshape(2, 2, 4), q[:2, :2])
np.matvec(t, q[0]); np.vecmat(z, a); np.zeros_like(a, order='F'); np.arange(1, 4, like=a)
np.array([1, 2], like=a); np.asarray(k, 'f4', like=a); np.empty(2, like=a).shape
np.eye(2, 3, like=a)
divmod(7, i + 1); np.full(2, 7, like=a); np.ones((1, 2), 'i1', like=a); np.zeros(2, like=a)
"""
CASES = [case.strip() for line in EXPRESSIONS.strip().splitlines() for case in line.split(";")]
CASES += [f"np.quantile(a, [0, 0.1, 0.5, 0.625, 1], 1, method={m!r})" for m in METHODS.split()]


@pytest.fixture(scope="module")
def remotes(server):
    with linalgd.connect(server.address, implicit_downloads=False) as session:
        yield {name: session.asarray(host) for name, host in HOSTS.items()}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", CASES)
def test_an_expression_gives_numpys_result(remotes, case):
    expected, result = (eval(case, {"np": np, **arrays}) for arrays in (HOSTS, remotes))
    first = expected[0] if isinstance(expected, tuple) else expected
    if isinstance(first, np.ndarray | np.generic):
        assert_same(result, expected, 1000 if "linalg" in case else 32, 1.0)
    else:
        assert result == expected


def test_every_function_has_an_expression():
    for function in FUNCTIONS:
        prefix = "linalg." if "linalg" in function.__module__ else "."
        tested_elsewhere = function in (np.linalg.eig, np.linalg.eigvals)
        assert tested_elsewhere or f"{prefix}{function.__name__}(" in EXPRESSIONS, function


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (np.fft.fft, "fft"),
        (np.cbrt, "cbrt"),
        (np.subtract.reduce, "subtract.reduce"),
        (lambda x: np.add.at(x, 0, 1), "add.at"),
        (lambda x: np.add(x, x, where=False), "add with 'where'"),
        (lambda x: np.sum(x, where=x > 0), "sum with 'where'"),
        (lambda x: np.reshape(x, 4, order="F"), "reshape with 'order'"),
        (lambda x: np.ravel(x, "F"), "ravel with these positional arguments"),
        (lambda x: np.ravel(x.T, order="K"), "ravel with 'order'"),
        (lambda x: np.unique(x, axis=0), "unique with 'axis'"),
        (lambda x: np.quantile(x, 0.5, method="closest_observation"), "'closest_observation'"),
    ],
)
def test_what_cannot_run_says_so(s, function, text):
    with refused("INVALID_ARGUMENT", f"{text} does not run on the server") as caught:
        function(s.eye(2))
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: operator.iadd(np.ones((2, 2)), x), "out must be a remote array"),
        (lambda x: np.add(x, 1, dtype=int), "do not cast to int64"),
        (lambda x: np.quantile(x, 50), "from 0 to 1"),
        (lambda x: np.quantile(x, x[0] * np.nan), "from 0 to 1"),
        (lambda x: np.median(x[:0]), "at least one element"),
        (lambda x: np.einsum("i,ij", x, x), "'i' does not label an array of 2 axes"),
        (lambda x: np.einsum("ij,jk", x, np.ones((3, 2))), "'j' labels axes of 2 and 3"),
        (lambda x: np.einsum("ij->k", x), "must name labels of the inputs"),
        (lambda x: np.concatenate([x, x[:, :1]]), "may differ only in axis 0"),
        (lambda x: np.repeat(x, [1, -1], axis=0), "must not be negative"),
        (lambda x: np.linalg.solve(x, np.ones(3)), "b must have shape [2]"),
        (lambda x: np.linalg.inv(x[:1]), "needs a square matrix, not 1 x 2"),
    ],
)
def test_a_mistake_is_named(s, function, text):
    with refused("INVALID_ARGUMENT", text):
        function(s.eye(2))


def test_a_quantile_beside_an_infinity_is_not_nan(s):
    x = s.asarray([-np.inf, 1, 2, np.inf, np.inf])
    assert np.quantile(x, [0, 0.1, 0.25, 0.5, 0.6, 0.9]).tolist() == [
        -np.inf,
        -np.inf,
        1,
        2,
        np.inf,
        np.inf,
    ]


def test_lstsq_keeps_the_rank_of_a_million_rows_of_f32(s):
    a = s.rng(1).standard_normal((10**6, 2), np.float32) * np.float32([1, 0.01])
    x, _, rank, _ = np.linalg.lstsq(a, a.sum(axis=1))
    assert int(rank) == 2
    np.testing.assert_allclose(x.numpy(), [1, 1], rtol=1e-2)
