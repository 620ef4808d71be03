"""One object of every kind that a store can hold, and the check that each has come back whole.

tests/compatibility/store_v1 holds these, so their values must never change.
"""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linalgd

DTYPES = [*"?bhilBHILefdFD", ml_dtypes.bfloat16, "V3"]
SHAPES = {
    "lu": (3, 3),
    "cholesky": (3, 3),
    "qr": (4, 3),
    "eigh": (3, 3),
    "svd": (2, 3),
    "eig": (3, 3),
    "lower": (3, 3),
    "upper": (3, 3),
}
FAILING = np.array([[[4.0, 2], [2, 2]], [[1, 2], [2, 1]], [[np.nan, 0], [0, 1]]])
MODEL = np.array([[4.0, 1], [1, 3]])


def array_of(dtype):
    if dtype == "V3":
        return np.frombuffer(bytes(range(18)), "V3").reshape(2, 3)
    return np.arange(6).reshape(2, 3).astype(dtype)


def matrices(method, dtype):
    m, n = SHAPES[method]
    steps = np.arange(2 * m * n).reshape(2, m, n)
    a = (steps**3 % 11 - 5 + (1j * (steps**2 % 7 - 3) if dtype in "FD" else 0)).astype(dtype)
    if method in ("cholesky", "eigh"):
        return a @ a.conj().mT + np.eye(n, dtype=dtype)
    if method in ("lower", "upper"):
        return (np.tril if method == "lower" else np.triu)(a + 9 * np.eye(n, dtype=dtype))
    return a


def publish_all(s):
    arrays = {np.dtype(dtype).name: array_of(dtype) for dtype in DTYPES}
    s.publish("arrays", {**arrays, "scalar": 2.5, "empty": np.zeros((0, 3))})
    s.publish(
        "factorizations",
        {f"{m} {dtype}": s.factorize(matrices(m, dtype), m) for m in SHAPES for dtype in "dF"},
    )
    s.publish(
        "odd ones",
        {
            "failed": s.factorize(FAILING, "cholesky"),
            "values": s.factorize(MODEL, "eigh", values_only=True),
            "cut": s.factorize(np.diag([1.0, 0.01]), "svd", tolerance=0.1),
            "none": s.factorize(np.zeros((0, 2, 2)), "lu"),
        },
    )
    model, shift = s.factorize(MODEL, "cholesky"), s.asarray([1.0, 2.0])
    predict = linalgd.compile(lambda b, scale: model.solve(b + shift) * scale)
    s.publish("../größe\n", {"predict": predict.record(np.zeros(2), 1.0), "model": model})


def check_factorization(f, a):
    close = {"atol": 3000 * np.finfo(a.dtype).eps}
    assert (f.shape, f.dtype) == (a.shape, a.dtype)
    assert not f.info.any()
    if f.method == "eig":
        w, v = f.extract("W").numpy(), f.extract("V").numpy()
        assert_allclose(a @ v, v * w[..., None, :], **close)
        assert_allclose(np.linalg.norm(v, axis=-2), 1, **close)
    else:
        b = np.ones((*a.shape[:-1], 1), a.dtype)
        assert_allclose(f.solve(b).numpy(), np.linalg.pinv(a) @ b, **close)


def check_all(s):
    assert list(s.list_published()) == ["../größe\n", "arrays", "factorizations", "odd ones"]
    arrays = s.attach("arrays")
    for dtype in DTYPES:
        found, expected = arrays[np.dtype(dtype).name].numpy(), array_of(dtype)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert found.tobytes() == expected.tobytes()
    assert (arrays["scalar"].numpy(), arrays["empty"].shape) == (2.5, (0, 3))

    factorizations = s.attach("factorizations")
    for method in SHAPES:
        for dtype in "dF":
            assert factorizations[f"{method} {dtype}"].method == method
            check_factorization(factorizations[f"{method} {dtype}"], matrices(method, dtype))

    odd = s.attach("odd ones")
    assert_array_equal(odd["failed"].info, [0, 2, -1])
    with pytest.raises(linalgd.LinAlgError):
        odd["failed"].solve(np.ones(2)).numpy()
    x = odd["failed"].solve(np.ones(2), allow_failed=True).numpy()
    assert_allclose(x, [[0, 0.5], [np.nan] * 2, [np.nan] * 2], atol=1e-15)
    assert_allclose(odd["values"].extract("W").numpy(), np.linalg.eigvalsh(MODEL))
    assert_allclose(odd["cut"].solve(np.ones(2)).numpy(), [1, 0], atol=1e-15)
    assert odd["none"].solve(np.ones(2)).shape == (0, 2)

    members = s.attach("../größe\n")
    expected = np.linalg.solve(MODEL, [4.0, 6.0])
    assert_allclose(members["predict"]([3.0, 4.0], 2.0).numpy(), 2 * expected)
    assert_allclose(members["model"].solve([4.0, 6.0]).numpy(), expected)
