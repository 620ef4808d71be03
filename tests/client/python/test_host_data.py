"""What users have on the host, and what moving it costs in memory."""

import collections
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import linalgd
from linalgd.v1 import ops_pb2, service_pb2
from refusals import refused
from servers import DEVICE, Server

MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


class GivesMasked:
    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "source",
    [
        [MASKED, MASKED],
        ([[1.0, 2.0]], [MASKED]),
        [[[np.ones(2), MASKED]]],
        collections.deque([MASKED]),
        [1.0, np.ma.masked],
        GivesMasked(),
    ],
)
def test_masked_elements_are_refused_at_any_depth(s, source):
    x = s.eye(2)
    for use in (s.asarray, x.__add__, s.factorize(x, "lu").solve, lambda y: x.__setitem__(..., y)):
        with refused("INVALID_ARGUMENT", "masked"):
            use(source)


def test_a_masked_scalar_is_refused_and_an_empty_mask_is_not(s):
    with refused("INVALID_ARGUMENT", "masked"):
        s.full(2, np.ma.masked)
    assert_array_equal(s.asarray([np.ma.array([1.0, 2.0], mask=False)]).numpy(), [[1, 2]])


def test_a_list_that_holds_itself_is_refused(s):
    endless = [1.0]
    endless.append(endless)
    with refused("INVALID_ARGUMENT", "not an array"):
        s.asarray(endless)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("float64", "bool", np.float64),
        ("float32", "bool", np.float32),
        ("int32", "bool", np.int32),
        ("Float64", "Float64", np.float64),
        ("Float32", "boolean", np.float32),
        ("Int64", "uint8", np.int64),
    ],
)
def test_a_frame_takes_the_common_dtype_of_its_columns(s, first, second, expected):
    frame = pd.DataFrame({"a": [2, 3], "b": [1, 0]}).astype({"a": first, "b": second})
    assert_array_equal(s.asarray(frame).numpy(), np.array([[2, 1], [3, 0]], expected), strict=True)
    assert_array_equal(s.asarray(frame, float).numpy(), [[2.0, 1], [3, 0]], strict=True)


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "boolean", "float64"])
def test_a_missing_value_becomes_nan_or_is_refused(s, dtype):
    column = pd.Series([1, None], dtype=dtype)
    frame = pd.DataFrame({"a": column, "b": [True, False]})
    assert_array_equal(s.asarray(frame).numpy(), [[1, 1], [np.nan, 0]])
    assert_array_equal(s.asarray(column).numpy(), [1, np.nan])
    for source in (frame, column, column.array, [column, column]):
        with refused("INVALID_ARGUMENT", "missing values"):
            s.asarray(source, np.int64)
        with refused("INVALID_ARGUMENT", "missing values"):
            s.zeros((2, 2), np.int32)[...] = source


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_refused_by_that_name(s, kind):
    for use in (s.asarray, lambda a: s.factorize(a, "lu"), s.eye(2).__matmul__):
        with refused("INVALID_ARGUMENT", "sparse matrix"):
            use(kind(np.eye(2)))


def test_transposed_transfers_need_no_second_copy():
    a = np.arange(3000.0 * 4000).reshape(3000, 4000).T
    limit = f"{(a.nbytes >> 20) + 4}MiB"
    with (
        Server("--memory-limit", limit, device=DEVICE) as tight,
        linalgd.connect(tight.address) as s,
    ):
        tracemalloc.start()
        try:
            k = s.asarray(a)
            back = k.T.numpy()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < back.nbytes + (64 << 20)
    assert_array_equal(back, a.T)


@pytest.mark.parametrize("dtype", ["u1", "f8", "V3", "V251"])
def test_large_views_with_gaps_move_whole(s, dtype):
    random = np.random.default_rng(0)
    size = np.dtype(dtype).itemsize
    shape = (7, 11, 13, 24_000 // size)
    expected = random.integers(0, 256, (*shape, size), np.uint8).view(dtype)[..., 0]
    x = s.asarray(expected)
    for _ in range(3):
        key = tuple(slice(None, None, random.choice([-2, -1, 1])) for _ in shape)
        order = random.permutation(4)
        remote, local = x[key].transpose(*order), expected[key].transpose(order)
        assert remote.numpy().tobytes() == local.tobytes()
        local[...] = random.integers(0, 256, (*local.shape, size), np.uint8).view(dtype)[..., 0]
        remote[...] = local.copy()
        assert x.numpy().tobytes() == expected.tobytes()


def test_implicit_downloads_can_be_forbidden(server):
    for s in (
        linalgd.connect(server.address, implicit_downloads=False),
        linalgd.local(device="cpu", implicit_downloads=False),
    ):
        with s:
            x = s.eye(2)
            for download in (np.asarray, lambda x: np.array([x, x]), pd.DataFrame(np.eye(2)).dot):
                with refused("INVALID_ARGUMENT", "implicit_downloads=False"):
                    download(x)
            assert_array_equal((np.ones(2) + x).numpy(), [[2, 1], [1, 2]])
            assert float(x.sum()) == 2


def test_chunks_may_cut_the_elements_of_a_view_with_gaps(s, server):
    x = s.zeros((5, 7))
    s.synchronize()
    expected = np.random.default_rng(0).random((7, 5))
    data, session = expected.tobytes(), s._pipeline.connection.session.session_id

    def run(**op):
        request = service_pb2.RunRequest(session_id=session, ops=[ops_pb2.Op(**op)])
        return server.call("Run", request).results[0]

    number = run(begin_write={"destination": x.T._view.operand.view}).transfer_id
    chunks = (
        service_pb2.WriteRequest(
            session_id=session, transfer_id=number, offset_bytes=start, data=data[start:][:13]
        )
        for start in reversed(range(0, len(data), 13))
    )
    server.call("Write", chunks)
    run(end_transfer={})
    assert_array_equal(x.numpy(), expected.T)
