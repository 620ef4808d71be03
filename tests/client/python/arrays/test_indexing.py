"""Masks and index arrays, to read and to write, against NumPy."""

import numpy as np
import pytest

import linalgd
import linalgd.array_api as xp
from refusals import refused
from samples import ALL_DTYPES, assert_same, sample


def random_key(random, shape):
    common = tuple(random.integers(0, 4, random.integers(0, 3)))
    parts, axis = [], 0
    while axis < len(shape) and len(parts) < 4 and random.random() < 0.9:
        n, kind = shape[axis], random.choice(["int", "slice", "array", "mask", "none", "...", "?"])
        used = {"none": 0, "?": 0}.get(kind, 1)
        if kind == "int":
            parts.append(int(random.integers(-n, n)))
        elif kind == "slice":
            parts.append(slice(random.choice([None, 1]), None, random.choice([1, -1, 2])))
        elif kind == "array":
            parts.append(np.array(random.integers(-n, n, common[random.integers(2) :]), "i4"))
        elif kind == "mask":
            used = random.integers(1, len(shape) - axis + 1)
            parts.append(random.random(shape[axis : axis + used]) < 0.5)
        elif kind == "...":
            if any(part is ... for part in parts):
                continue
            used = len(shape) - axis - 1
            parts.append(...)
        else:
            parts.append(None if kind == "none" else bool(random.random() < 0.8))
        axis += used
    return tuple(parts)


@pytest.mark.parametrize("seed", range(8))
def test_random_keys_read_and_write_as_in_numpy(s, seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        shape = tuple(random.integers(1, 5, random.integers(1, 5)).tolist())
        host = random.random(shape[::-1])
        host, x = host.T, s.asarray(host).T
        key = random_key(random, shape)
        remote_key = tuple(
            s.asarray(part) if isinstance(part, np.ndarray) and random.random() < 0.7 else part
            for part in key
        )
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(linalgd.Error):
                x[remote_key]
            continue
        if expected.ndim > 8:
            continue
        assert_same(x[remote_key], expected)
        value = random.random(expected.shape[random.integers(expected.ndim + 1) :])
        x[remote_key] = s.asarray(value) if random.random() < 0.5 else value
        host[key] = value
        assert_same(x, host)


@pytest.mark.parametrize("dtype", [*ALL_DTYPES, np.dtype("V3")], ids=str)
def test_every_dtype_is_selected_and_written(s, dtype):
    host = np.frombuffer(bytes(range(36)), dtype) if dtype == "V3" else sample(dtype, 12)
    host, mask = host.reshape(4, 3).copy(), sample(bool, (4, 3))
    x = s.asarray(host)
    for key in (mask, mask[:, 0], ([3, 0, 3], [1, 1, -1]), []):
        assert x[key].numpy().tobytes() == host[key].tobytes()
        for array in (x, host):
            array[key] = array[key][::-1]
            array[key] = array[2, 2]
        assert x.numpy().tobytes() == host.tobytes()


def test_a_write_reads_all_its_values_first_and_the_last_of_repeats_wins(s):
    x = s.asarray([0, 1, 2, 3])
    x[s.asarray([1, 2, 3, 0])] = x
    assert x.tolist() == [3, 0, 1, 2]
    x[x] = s.asarray([2, 2, 0, 1])
    assert x.tolist() == [2, 0, 1, 2]
    x[s.zeros(5000, int)] = xp.arange(5000)
    assert x.tolist() == [4999, 0, 1, 2]
    x[x > 0] += 1
    assert x.tolist() == [5000, 0, 2, 3]


def test_a_negative_index_counts_from_the_end_and_one_beyond_is_out_of_range(s):
    x = s.asarray([10, 20, 30])
    assert xp.take(x, s.asarray([-1])).tolist() == [30]
    for index in ([3], [-4], np.array([2**64 - 1], np.uint64)):
        with refused("OUT_OF_RANGE", "does not exist"):
            xp.take(x, index)
        with refused("OUT_OF_RANGE", "take") as caught:
            xp.take(x, s.asarray(index)).numpy()
        assert isinstance(caught.value, IndexError)
    x[s.asarray([0, 3])] = 0
    with refused("OUT_OF_RANGE", "put"):
        s.synchronize()
    assert x.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    "key", [1.5, "a", [0.5], (0, 0, 0), 2, 10**30, [True], ([0], [0], [0]), ([0, 1], [0, 1, 0])]
)
def test_a_key_that_numpy_refuses_is_refused(s, key):
    for use in (lambda x: x[key], lambda x: x.__setitem__(key, 1)):
        with pytest.raises(IndexError) as caught:
            use(s.eye(2))
        assert isinstance(caught.value, linalgd.Error)


def test_an_index_or_a_value_of_another_session_is_refused(server, s):
    x = s.eye(2)
    with linalgd.connect(server.address) as other:
        for use in (
            lambda: x[other.zeros(1, int)],
            lambda: x[other.eye(2) > 0],
            lambda: x.__setitem__(x > 0, other.zeros(())),
            lambda: x.__setitem__([0], other.zeros(2)),
        ):
            with refused("NOT_FOUND", "belongs to another session"):
                use()
