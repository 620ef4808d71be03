"""Every public member of Array, and the NumPy functions that run on the server."""

import copy
import operator

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises

import linalgd

HOST = np.arange(1.0, 7.0).reshape(2, 3)


def same(remote, expected):
    assert isinstance(remote, linalgd.Array)
    assert_allclose(remote.numpy(), np.asarray(expected), rtol=1e-13, strict=True)


def creation(s):
    same(s.zeros(shape=(2, 3), dtype=np.int8), np.zeros((2, 3), np.int8))
    same(s.zeros(2), [0.0, 0.0])
    same(s.full(shape=2, value=3, dtype="f4"), np.full(2, 3, "f4"))
    same(s.full(2, 3), [3.0, 3.0])
    same(s.eye(n=2, dtype=np.uint8), np.eye(2, dtype=np.uint8))
    same(s.eye(2), np.eye(2))
    same(s.asarray(source=[1, 2], dtype=np.float32), np.array([1, 2], "f4"))
    for dtype in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"):
        same(s.asarray(HOST.astype(dtype)), HOST.astype(dtype))
    assert s.full(2, 1.5, "bfloat16").numpy().dtype == ml_dtypes.bfloat16
    assert s.full(2, b"abc", "V3").numpy().tobytes() == b"abcabc"
    assert s.full((), 2**64 - 1, np.uint64).numpy() == 2**64 - 1
    # Large enough for chunks, over several connections.
    large = np.arange(1_200_000.0)
    assert_array_equal(s.asarray(large).numpy(), large)


def attributes(s):
    x = s.asarray(HOST)
    assert (x.shape, x.dtype, x.ndim, x.size, x.nbytes) == ((2, 3), np.float64, 2, 6, 48)
    assert (len(x), x.generation, s.asarray(x) is x) == (2, None, True)
    assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, axis=1)) == ((2, 3), 2, 6, 3)
    assert [float(row[0]) for row in x] == [1, 4]
    assert repr(x).startswith("linalgd.Array(shape=(2, 3), dtype=float64")
    assert_array_equal(np.asarray(x, dtype=np.int8), HOST.astype(np.int8), strict=True)


def views_and_writes(s):
    x, expected = s.asarray(HOST), HOST.copy()
    for view in (
        lambda a: a[::-1, None, 1:],
        lambda a: a[..., -1],
        lambda a: a.T,
        lambda a: a.mT,
        lambda a: a.transpose(1, 0),
        lambda a: a.reshape(3, -1),
        lambda a: a.T.reshape((6,)),
        lambda a: a.diagonal(offset=1, axis1=0, axis2=1),
        lambda a: np.transpose(a, axes=(1, 0)),
        lambda a: np.reshape(a, (3, 2)),
        np.matrix_transpose,
        np.diagonal,
    ):
        same(view(x), view(HOST))
    for array in (x, expected):
        array[0].fill(9)
        array[1, 1:] = [7, 8]
        array[:, 0] = array[:, 2]
    same(x, expected)
    element = x[0, 0]
    x.fill(value=2)
    x.scal(alpha=1.5)
    assert float(element) == 3
    for duplicate in (x.copy(), np.copy(x), copy.copy(x), copy.deepcopy(x), x.astype("f8"), +x):
        same(duplicate, np.full((2, 3), 3.0))
        duplicate.fill(0)
    assert x.astype(dtype=np.float64, copy=False) is x
    same(s.asarray([np.nan, 300.0, -1.9]).astype(np.int8), np.array([0, 127, -1], np.int8))


def arithmetic(s):
    x = s.asarray(HOST)
    for function in (
        *(operator.add, operator.sub, operator.mul, operator.truediv, operator.pow),
        *(np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.power),
    ):
        same(function(x, x[0]), function(HOST, HOST[0]))
        same(function(2, x), function(2, HOST))
    for function in (operator.neg, abs, np.negative, np.abs, np.sqrt, np.square, np.exp, np.log):
        same(function(x), function(HOST))
    square = HOST[:, :2]
    for function in (
        *(operator.iadd, operator.isub, operator.imul, operator.itruediv),
        *(operator.ipow, operator.imatmul),
    ):
        target = s.asarray(square)
        assert function(target, square) is target
        same(target, function(square.copy(), square))
    same(x @ x.T, HOST @ HOST.T)
    same([1.0, 2.0] @ x, [1.0, 2.0] @ HOST)
    same(x.astype("f4") * 2.5, HOST.astype("f4") * 2.5)
    out = s.zeros((2, 2))
    assert np.matmul(x, x.T, out=out) is out
    assert np.add(out, 1, out=out) is out
    same(out, HOST @ HOST.T + 1)


def reductions(s):
    x = s.asarray(HOST)
    functions = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max}
    for name, function in {**functions, "norm": np.linalg.norm}.items():
        same(getattr(x, name)(), function(HOST))
        same(getattr(x, name)((0, 1)), function(HOST))
        same(function(x, axis=0), function(HOST, axis=0))
        out = s.zeros((2, 1))
        assert getattr(x, name)(axis=-1, out=out, keepdims=True) is out
        same(out, function(HOST, axis=-1, keepdims=True))
    for function in (np.amin, np.amax, np.add.reduce, np.minimum.reduce, np.maximum.reduce):
        same(function(x), function(HOST))
    same(np.linalg.norm(x, ord="fro"), np.linalg.norm(HOST))


def refusals(s):
    """Each is both a linalgd.Error and what NumPy would raise."""
    for kind, mistake in (
        (ValueError, lambda: s.zeros(2) + s.zeros(3)),
        (ValueError, lambda: s.zeros(0).mean()),
        (ValueError, lambda: s.full(1, 300, np.uint8)),
        (TypeError, lambda: float(s.zeros(2))),
        (IndexError, lambda: s.zeros(2)[2]),
    ):
        assert_raises(kind, mistake)
        assert_raises(linalgd.Error, mistake)


with linalgd.local(device="cpu", server_flags=["--memory-limit", "256MiB"]) as session:
    for part in (creation, attributes, views_and_writes, arithmetic, reductions, refusals):
        part(session)
    session.synchronize()
