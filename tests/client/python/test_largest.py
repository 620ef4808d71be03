"""Each limit of an op, run just below its bound. Only a large GPU does that in a test's time."""

import numpy as np
import pytest

import linalgd
from linalgd import array_api as xp
from servers import DEVICE

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs LINALGD_TEST_DEVICE=cuda")

ORDER = 46_340
F32 = np.float32


@pytest.fixture
def rng(server, s):
    if server.status().devices[0].memory_limit_bytes < 64 << 30:
        pytest.skip("needs 64 GiB")
    return s.rng(1)


def norm(x):
    return float(xp.linalg.vector_norm(x))


def check_solve(s, rng, a, method):
    """The backward error, which the condition does not enter, for sides in the range of `a`."""
    b = a @ rng.standard_normal(a.shape[1], F32)
    x = s.factorize(a, method).solve(b)
    assert norm(a @ x - b) < 300 * np.finfo(F32).eps * norm(a) * norm(x)


@pytest.mark.parametrize(
    "shape",
    [
        (40_000, 40_000),
        (ORDER, ORDER),
        (4_000_000, 300),
        (2**31 // 300, 300),
        (2**31 // 5000, 5000),
        (2**31 // 33, 33),
        (2**31 - 1, 1),
    ],
    ids=str,
)
def test_qr_solves(s, rng, shape):
    check_solve(s, rng, rng.standard_normal(shape, F32), "qr")


@pytest.mark.parametrize("method", ["lu", "cholesky"])
def test_the_largest_order_solves(s, rng, method):
    a = rng.standard_normal((ORDER, ORDER), F32)
    a = a + a.T
    a.diagonal().fill(8 * ORDER**0.5)
    check_solve(s, rng, a, method)


def test_a_product_of_2e14_flops(s, rng):
    a, x = rng.standard_normal((ORDER, ORDER), F32), rng.standard_normal(ORDER, F32)
    expected = a @ (a @ x)
    assert norm((a @ a) @ x - expected) < 1e-4 * norm(expected)
    with pytest.raises(linalgd.Error, match="flops"):
        (xp.broadcast_to(a, (2, ORDER, ORDER))[:, :, :24_000] @ a[:24_000]).numpy()


def test_products_along_the_longest_axis(s, rng):
    x = s.zeros(2**31 - 1, F32)
    x[0], x[2**30], x[-1] = 1, 2, 3
    assert float(x @ x) == 14
    two = s.full((1, 1), 2, F32)
    for doubled in (lambda: (x[:, None] @ two)[:, 0], lambda: (two @ x[None])[0]):
        assert float(doubled() @ x) == 28


def test_a_reduction_of_2_to_the_37_elements(s, rng):
    row = s.asarray(np.arange(2**20, dtype=np.float64))
    assert float(xp.mean(xp.broadcast_to(row, (2**17, 2**20)))) == (2**20 - 1) / 2


def test_a_sort_of_2_to_the_31_elements(s, rng):
    x = rng.integers(0, 1000, 2**31, dtype=np.int32)
    ordered = xp.sort(x)
    assert bool(xp.all(ordered[1:] >= ordered[:-1]))
    assert int(xp.sum(ordered)) == int(xp.sum(x))


def test_the_eigenvalues_of_order_16384(s, rng):
    a = rng.standard_normal((16_384, 16_384), F32)
    a = a + a.T
    assert norm(xp.linalg.eigvalsh(a)) == pytest.approx(norm(a), rel=1e-4)
