"""LAPACK's measures of accuracy for real and complex batches, in 1-norms. Each is below LIMIT."""

import numpy as np

LIMIT = 30
DTYPES = ["f4", "f8", "c8", "c16"]


def eps(x):
    return float(np.finfo(x.dtype).eps) / 2


def wide(x):
    return np.asarray(x, np.complex128)


def adjoint(x):
    return x.conj().mT


def norm(x):
    return np.abs(x).sum(-2).max(-1)


def gaussian(shape, dtype, seed=0):
    parts = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def with_values(values, shape, dtype, *, hermitian=False, seed=0):
    """Random matrices that have those singular values, or with `hermitian` eigenvalues."""
    *batch, m, n = shape
    double = np.promote_types(dtype, "f8")
    left = np.linalg.qr(gaussian((*batch, m, min(m, n)), double, seed)).Q
    right = (
        left if hermitian else np.linalg.qr(gaussian((*batch, n, min(m, n)), double, seed + 1)).Q
    )
    a = (left * values) @ adjoint(right)
    return ((a + adjoint(a)) / 2 if hermitian else a).astype(dtype)


def difference(found, expected, dtype):
    """|found - expected| / (max(m, n) |expected| eps), of the worst matrix."""
    size = np.maximum(norm(wide(expected)), np.finfo(dtype).tiny)
    error = norm(wide(found) - wide(expected)) / size
    return np.max(error) / max(expected.shape[-2:]) / eps(np.empty(0, dtype))


def orthogonality(q):
    loss = norm(adjoint(wide(q)) @ wide(q) - np.eye(q.shape[-1]))
    return np.max(loss) / q.shape[-2] / eps(q)


def cholesky(lower, a):
    diagonal = np.diagonal(lower, 0, -2, -1)
    assert (np.triu(lower, 1) == 0).all()
    assert (diagonal.real > 0).all()
    assert (diagonal.imag == 0).all()
    return difference(wide(lower) @ adjoint(wide(lower)), a, lower.dtype)


def solve(a, x, b):
    """|b - A x| / (|A| |x| eps), of the worst column."""
    residuals = np.abs(wide(b) - wide(a) @ wide(x)).sum(-2)
    return np.max(residuals / norm(wide(a))[..., None] / np.abs(wide(x)).sum(-2)) / eps(x)
