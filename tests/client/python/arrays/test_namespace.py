"""What linalgd.array_api does beyond NumPy's functions: devices, creation and `linalg`."""

import concurrent.futures
import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linalgd
import linalgd.array_api as xp
from refusals import refused
from samples import NUMPY_DTYPES, assert_same
from servers import run_python


def test_the_namespace_has_the_functions_and_parameters_of_array_api_strict():
    strict = pytest.importorskip("array_api_strict")
    for ours, theirs in ((xp, strict), (xp.linalg, strict.linalg)):
        for name in theirs.__all__:
            function = getattr(theirs, name)
            if inspect.isfunction(function) and "strict" not in name:
                wanted = inspect.signature(function).parameters.values()
                named = {p.name for p in wanted if p.kind != p.POSITIONAL_ONLY and p.name[0] != "_"}
                assert named <= set(inspect.signature(getattr(ours, name)).parameters), name


def test_the_default_device_is_the_innermost_with(server, s):
    assert xp.ones(1).device is s
    with linalgd.connect(server.address) as inner:
        assert xp.ones(1).device is inner
        assert xp.ones(1, device=s).device is xp.ones_like(s.eye(1)).device is s
        assert xp.asarray([s.eye(1)]).device is xp.add(np.ones(1), s.eye(1)).device is s
        assert xp.asarray(s.eye(2), device=inner).sum().device is inner
        with refused("NOT_FOUND", "belongs to another session"):
            xp.concat([s.eye(1), inner.eye(1)])
    assert xp.__array_namespace_info__().default_device() is s
    assert s.eye(1).__array_namespace__() is xp
    with refused("INVALID_ARGUMENT", "device must be a linalgd.Session"):
        xp.ones(1, device="cuda")


def test_a_thread_has_its_own_with_or_else_the_main_threads(server, s):
    def enter():
        return linalgd.connect(server.address).__enter__()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(xp.ones, 1).result().device is s
        own = pool.submit(enter).result()
        assert pool.submit(xp.ones, 1).result().device is own
        assert xp.ones(1).device is s
        own.close()


def test_without_a_with_one_session_comes_from_the_environment(server):
    program = """if True:
        import sys, linalgd
        assert "linalgd.array_api" not in sys.modules
        import linalgd.array_api as xp
        x = xp.ones(3)
        print(float(xp.sum(x + xp.arange(3))))
        x.device.close()
        print(xp.ones(2).tolist())
    """
    assert run_python("-c", program, LINALGD_ADDRESS=server.address) == "6.0\n[1.0, 1.0]\n"


def test_an_array_has_a_device_after_its_session_is_dropped(server):
    x = linalgd.connect(server.address).eye(2)
    with x.device as device:
        assert float((x + xp.ones(2, device=device)).sum()) == 6
        assert x.device is device


@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_creation_agrees_with_numpy(s, dtype):
    assert_same(xp.ones((2, 1), dtype=dtype), np.ones((2, 1), dtype))
    assert_same(xp.full(2, 3, dtype=dtype), np.full(2, 3, dtype))
    assert_same(xp.eye(2, 4, k=1, dtype=dtype), np.eye(2, 4, 1, dtype))
    assert_same(xp.from_dlpack(np.eye(2, dtype=dtype)), np.eye(2, dtype=dtype))


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("arange", (70_001,), {}),
        ("arange", (5, 0), {}),
        ("arange", (5, -7, -3), {"dtype": "i1"}),
        ("arange", (0.5, 2, 0.1), {}),
        ("arange", (2**62 + 1, 2**62 + 4), {}),
        ("linspace", (0, 1, 7), {}),
        ("linspace", (1j, 2, 4), {"endpoint": False}),
        ("linspace", (-5, 5, 4), {"dtype": "i4"}),
        ("linspace", (2, 3, 1), {}),
        ("asarray", ([2**63 + 1, 1],), {"dtype": "u8"}),
        ("asarray", (10**30,), {"dtype": "f8"}),
        ("full", (2, True), {}),
    ],
)
def test_ranges_and_values_agree_with_numpy(s, name, arguments, options):
    expected = getattr(np, name)(*arguments, **options)
    assert_same(getattr(xp, name)(*arguments, **options), expected, 8)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda: xp.asarray([1, 300], dtype=xp.uint8), "out of range for u8"),
        (lambda: xp.arange(300, dtype=xp.uint8), "out of range for u8"),
        (lambda: xp.arange(0, 1, 0), "no count"),
        (lambda: xp.linspace(0, 1, -1), "negative"),
        (lambda: xp.asarray([1.0], copy=False), "copy is False"),
        (lambda: xp.reshape(xp.eye(2).T, (4,), copy=False), "copy is False"),
        (lambda: xp.astype(xp.asarray(1j), xp.float64), "take its real part or its abs"),
    ],
)
def test_what_cannot_be_made_is_refused(s, mistake, text):
    with refused("INVALID_ARGUMENT", text):
        mistake()


@pytest.mark.parametrize("shape", [(3, 3), (2, 6, 3), (2, 5), (0, 2), (2, 0)])
@pytest.mark.parametrize("scale", [0, 1])
@pytest.mark.parametrize("full", [False, True])
def test_qr_and_svd_have_numpys_shapes_and_orthonormal_vectors(s, shape, scale, full):
    host = scale * np.random.default_rng(0).standard_normal(shape)
    a, k, mode = s.asarray(host), min(shape[-2:]), "complete" if full else "reduced"
    q, r = (part.numpy() for part in xp.linalg.qr(a, mode=mode))
    u, values, vh = (part.numpy() for part in xp.linalg.svd(a, full_matrices=full))
    expected = (*np.linalg.qr(host, mode), *np.linalg.svd(host, full))
    assert [x.shape for x in (q, r, u, values, vh)] == [x.shape for x in expected]
    assert_allclose(q @ np.triu(r), host, atol=1e-13)
    assert_allclose(u[..., :k] * values[..., None, :] @ vh[..., :k, :], host, atol=1e-13)
    for vectors in (q, u, vh.mT):
        assert_allclose(vectors.mT @ vectors - np.eye(vectors.shape[-1]), 0, atol=1e-13)


@pytest.mark.parametrize(
    ("function", "value"),
    [
        *((f, 1) for f in (xp.linalg.inv, np.linalg.cholesky, lambda a: np.linalg.solve(a, a))),
        (np.linalg.inv, 1j),
        *((f, np.nan) for f in (xp.linalg.eigh, xp.linalg.eigvalsh, xp.linalg.qr)),
        *((f, np.inf) for f in (xp.linalg.svd, xp.linalg.svdvals, np.linalg.pinv)),
    ],
)
def test_a_matrix_that_fails_raises_at_the_call_and_the_session_goes_on(s, function, value):
    batch = xp.stack([xp.eye(2), xp.full((2, 2), value), xp.eye(2)])
    with pytest.raises(np.linalg.LinAlgError):
        function(batch)
    assert float(s.eye(2).sum()) == 2
