import copy
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
from linalgd import _dtypes
from refusals import refused

FORMS = {
    "row-major": lambda a: a,
    "column-major": np.asfortranarray,
    "strided": lambda a: a[::-1, 1::2],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "big-endian column-major": lambda a: np.asfortranarray(a, a.dtype.newbyteorder(">")),
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(3, 4), (1201, 1003)])
def test_any_host_layout_round_trips(s, form, shape):
    host = FORMS[form](np.random.default_rng(0).random(shape))
    back = s.asarray(host).numpy()
    assert back.dtype == np.float64
    assert back.flags.writeable
    assert back.flags.aligned
    assert_array_equal(back, host)


@pytest.mark.parametrize("dtype", [*_dtypes.DTYPES, "V3", "V256", "i4,>f8"])
@pytest.mark.parametrize("count", [0, 5, 200_001])
def test_every_dtype_keeps_its_bits(s, dtype, count):
    dtype = _dtypes.resolve(dtype) if dtype in _dtypes.DTYPES else np.dtype(dtype)
    count = min(count, (3 << 20) // dtype.itemsize)
    bits = np.random.default_rng(0).bytes(count * dtype.itemsize)
    host = np.frombuffer(bits, dtype)
    remote = s.asarray(host[::-1])
    assert remote.dtype == host.dtype
    assert remote[::-1].copy().numpy().tobytes() == bits


def test_bfloat16_comes_from_ml_dtypes(s):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    host = np.arange(400_000).astype(ml_dtypes.bfloat16)
    x = s.asarray(host)
    x.scal(2)
    assert_array_equal((x + x).numpy(), host + host + (host + host))
    assert float(s.full(3, 1.5, "bfloat16").mean()) == 1.5


def test_a_large_upload_is_cast_on_the_way(s):
    host = np.arange(700_000).reshape(700, 1000)
    assert_array_equal(s.asarray(host, np.float32).numpy(), host.astype(np.float32), strict=True)


def test_a_large_write_to_a_view_changes_nothing_else(s):
    expected = np.zeros((1000, 900))
    x = s.zeros(expected.shape)
    value = np.random.default_rng(0).random((500, 450))
    x[::-2, 1::2] = expected[::-2, 1::2] = value
    assert_array_equal(x.numpy(), expected)
    assert_array_equal(x[::-2, 1::2].numpy(), value)


@pytest.mark.parametrize("count", [4, 400_000])
def test_the_source_may_change_once_the_call_returns(s, count):
    host = np.ones(count)
    x = s.asarray(host)
    host[:] = 2
    assert float(x.max()) == 1


def test_lists_numbers_and_the_array_protocol_are_taken(s):
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return np.arange(3, dtype=np.float32)

    assert_array_equal(np.asarray(s.asarray(Tensor())), np.arange(3, dtype="f4"), strict=True)
    assert_array_equal(np.asarray(s.asarray([[1, 2]])), np.array([[1, 2]]), strict=True)
    assert float(s.asarray(2.5)) == 2.5
    assert_array_equal((s.full(3, 1) + Tensor()).numpy(), [1, 2, 3])


@pytest.mark.parametrize(
    ("source", "dtype", "text"),
    [
        ([1j], float, "c128 does not cast to f64"),
        (["1"], float, "does not cast to f64"),
        (np.zeros(1, "M8[s]"), None, "not datetime64"),
        ({"a": 1}, None, "not object"),
        ([[1], [2, 3]], None, "this list is not an array"),
        (np.ma.masked_equal([1.0, 2.0], 2), None, "masked"),
        (np.zeros(2, "V257"), None, "1 to 256 bytes, not 257"),
        (np.zeros((1,) * 9), None, "at most 8 axes"),
        ([1], "nonsense", "nonsense"),
    ],
)
def test_what_is_no_array_of_numbers_is_refused(s, source, dtype, text):
    with refused("INVALID_ARGUMENT", text):
        s.asarray(source, dtype)


def test_fill_keeps_the_sign_of_zero_and_every_bit_of_an_integer(s):
    assert np.signbit(s.full(2, -0.0).numpy()).all()
    assert s.full((), 2**64 - 1, np.uint64).numpy() == 2**64 - 1
    assert s.full((), np.int64(-(2**63) + 1), np.int64).numpy() == -(2**63) + 1
    assert float(s.full((), 10**30)) == 1e30
    assert s.full(2, b"abc", "V3").numpy().tobytes() == b"abcabc"
    with refused("INVALID_ARGUMENT", "out of range for f64"):
        s.full(2, 10**400)
    with refused("INVALID_ARGUMENT", "must be a real number, not Array"):
        s.zeros(2).fill(s.zeros(()))


def test_scal_follows_ieee(s):
    x = s.asarray([np.nan, np.inf, -2])
    x.scal(0)
    assert_array_equal(x.numpy(), [np.nan, np.nan, 0])
    assert np.signbit(x.numpy()[2])


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", "i8"])
@pytest.mark.parametrize("other", [2.5, np.float32(2), np.float64(2), [1.0, 2.0], np.ones(2, "f2")])
def test_promotion_is_numpy_2s(s, dtype, other):
    host = np.array([1, 3], dtype)
    assert_array_equal((s.asarray(host) * other).numpy(), host * other, strict=True)
    assert_array_equal((other - s.asarray(host)).numpy(), other - host, strict=True)


def test_integers_become_floats_only_where_numpy_makes_them_so(s):
    x = s.asarray([1, 4])
    assert_array_equal((x / 2).numpy(), [0.5, 2.0], strict=True)
    assert_array_equal(np.sqrt(x).numpy(), [1.0, 2.0], strict=True)
    assert_array_equal((s.eye(2) * np.array([True, False])).numpy(), [[1, 0], [0, 0]])
    assert_array_equal((x + 1).numpy(), [2, 5], strict=True)
    with refused("INVALID_ARGUMENT", "out is i64, which cannot hold a result of f64"):
        x /= 2


def test_assignment_casts_and_broadcasts_as_numpy_does(s):
    expected = np.zeros((3, 2), np.int32)
    x = s.asarray(expected)
    for array in (expected, x):
        array[0] = 7.9
        array[1] = np.array([[[1.5, -2.5]]])
        array[2, 1] = True
    assert_array_equal(x.numpy(), expected)
    with refused("INVALID_ARGUMENT", "out of range for i32"):
        x[0] = 2**40


def test_an_in_place_operator_on_a_slice_writes_through(s):
    x = s.eye(3)
    x[1:, ::2] += 2
    x @= x
    assert_array_equal(x.numpy(), np.linalg.matrix_power([[1, 0, 0], [2, 1, 2], [2, 0, 3]], 2))


def test_out_takes_reductions_and_products_even_over_their_input(s):
    host = np.arange(9.0).reshape(3, 3)
    x = s.asarray(host)
    row = x[:1]
    assert x.sum(axis=0, keepdims=True, out=row) is row
    host[0] = host.sum(axis=0)
    assert np.matmul(x, x.T, out=x) is x
    assert_array_equal(x.numpy(), host @ host.T)
    with refused("INVALID_ARGUMENT", "output must have the result's shape [3], not [1, 3]"):
        x.sum(axis=0, out=row)


def test_one_element_converts_to_pythons_numbers(s):
    x = s.asarray([[2.75]])
    assert (x.item(), float(x), int(x), complex(x), bool(x)) == (2.75, 2.75, 2, 2.75, True)
    assert (f"{x:6.1f}", f"{s.asarray(255):x}", f"{x}") == ("   2.8", "ff", repr(x))
    assert s.asarray(np.uint64(2**64 - 1)).item() == 2**64 - 1
    assert complex(s.full((), 1 - 2j, "c8")) == 1 - 2j
    assert list(range(s.asarray(2))) == [0, 1]
    assert (round(x), round(x, 1)) == (3, 2.8)
    assert not s.asarray(-0.0)
    assert (2.75 in x, 3 in x, x.tolist()) == (True, False, [[2.75]])
    assert (x == None, x != "auto") == (False, True)  # noqa: E711


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        (TypeError, pickle.dumps),
        (TypeError, float),
        (TypeError, int),
        (TypeError, hash),
        (TypeError, lambda x: f"{x:.2f}"),
        (TypeError, lambda x: operator.index(x[0, 0])),
        (TypeError, lambda x: float(x[0, 0] * 1j)),
        (ValueError, bool),
        (ValueError, lambda x: x.item()),
    ],
)
def test_no_other_conversion_answers_blindly(s, kind, function):
    with pytest.raises(kind):
        function(s.eye(2))


@pytest.mark.parametrize("kind", [ValueError, IndexError])
@pytest.mark.parametrize("function", [np.sum, np.expand_dims])
def test_a_missing_axis_is_caught_as_numpys_is(s, kind, function):
    with pytest.raises(kind, match="axis 3"):
        function(s.eye(2), 3)


def test_dlpack_gives_a_copy_on_the_host(server, s):
    x = s.asarray([[1, 2j], [3, 4]])
    host = np.from_dlpack(x.T)
    x.fill(0)
    assert_array_equal(host, [[1, 3], [2j, 4]], strict=True)
    with pytest.raises(BufferError, match="only as a copy"):
        x.__dlpack__(copy=False)
    with linalgd.connect(server.address, implicit_downloads=False) as strict:
        with refused("INVALID_ARGUMENT", "implicit_downloads=False"):
            np.from_dlpack(strict.eye(2))
        assert strict.eye(2).__dlpack__(copy=True)


def test_a_write_that_would_be_lost_or_ambiguous_is_refused(s):
    z = s.asarray([1 + 2j, 3j])
    with refused("INVALID_ARGUMENT", "a copy of .real and so read-only"):
        z.real[0] = 5
    with refused("INVALID_ARGUMENT", "broadcast and so read-only"):
        np.broadcast_to(z, (3, 2))[1:] *= 2
    assert (z.real.tolist(), z.imag.tolist()) == ([1, 0], [2, 3])


def test_an_array_behaves_as_a_python_object(s):
    x = s.asarray(np.arange(6, dtype=np.float32).reshape(3, 2))
    assert repr(x.T) == f"linalgd.Array(shape=(2, 3), dtype=float32, device={s.device!r})"
    assert (len(x), x.ndim, x.size, x.nbytes, np.shape(x)) == (3, 2, 6, 24, (3, 2))
    assert [float(row.sum()) for row in x] == [1, 5, 9]
    assert s.asarray(x) is x
    copy.deepcopy(x).fill(0)
    assert np.asarray(x, np.int8)[2, 1] == 5
