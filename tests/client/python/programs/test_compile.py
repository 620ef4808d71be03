"""What a compiled function takes and gives, and when it is recorded."""

import collections
import numbers
import pickle

import numpy as np
import pytest
from calls import assert_same, counted

import linalgd
import linalgd.array_api as xp
from refusals import refused

X = np.arange(1.0, 7.0).reshape(2, 3)
SPD = np.array([[4.0, 1.0], [1.0, 3.0]])


def test_it_is_recorded_once_for_each_signature(s):
    f = counted(lambda x, y: x * y + 1)
    for x in (X, X + 1, X[::-1], X.astype(np.float32), X.T, X.T + 1):
        assert_same(f(s.asarray(x), s.asarray(x)[::-1]), x * x[::-1] + 1)
    assert len(f.runs) == 3


def test_all_but_arrays_and_floats_is_part_of_the_signature(s):
    f = counted(lambda x, option: (x + 1, repr(option)))
    options = [1, 2, True, "a", "b", None, np.int64(1), np.float32, (1, 2), [1, 2]]
    for option in options * 2:
        assert f(s.zeros(2), option=option)[1] == repr(option)
    assert len(f.runs) == len(options)
    with refused("INVALID_ARGUMENT", "not set"):
        f(s.zeros(2), {1})


def test_the_recording_used_longest_ago_is_dropped(s):
    f, x = counted(lambda x, n: x + n), s.zeros(1)
    for n in [*range(64), 0, 64, 0]:
        assert float(f(x, n)) == n
    assert len(f.runs) == 65
    assert float(f(x, 1)) == 1
    assert len(f.runs) == 66


def written(x, write):
    y = x.copy()
    write(y)
    return y


def rebound(x, t):
    before = t
    t += 1
    return x * t - before


USES_OF_A_FLOAT = [
    lambda x, t: x * t,
    lambda x, t: t / x,
    lambda x, t: x * (-t / 3 + 2 * t - 1 / t + abs(t) % 0.3 + t // 0.25 + t * True),
    lambda x, t: x + t**2,
    lambda x, t: x * np.sqrt(abs(t)),
    lambda x, t: x * (np.float32(3) * t),
    lambda x, t: x * (t * 1j),
    lambda x, t: x > t,
    lambda x, t: np.where(x > 2, t, x),
    lambda x, t: xp.maximum(x, t),
    lambda x, t: np.clip(x, t, 4.0),
    lambda x, t: np.fmax(x, t),
    lambda x, t: x + xp.asarray(t),
    lambda x, t: x + xp.asarray([t, 2 * t, 1.0]),
    lambda x, t: x.astype(xp.result_type(x, t)),
    lambda x, t: xp.full(2, t),
    lambda x, t: x.device.full(2, t, np.float32),
    lambda x, t: written(x * 1.0, lambda y: y.fill(t)),
    lambda x, t: written(x * 1.0, lambda y: y.scal(t)),
    lambda x, t: written(x, lambda y: y.__setitem__(y > 2, abs(t))),
    lambda x, t: written(x * 1.0, lambda y: y.__iadd__(t)),
    lambda x, t: x + isinstance(t, numbers.Real),
    rebound,
]


@pytest.mark.parametrize("use", USES_OF_A_FLOAT)
def test_a_float_acts_as_without_compile_and_is_not_recorded_again(s, use):
    for dtype in (np.float16, np.float32, np.float64, np.int8):
        f, x = counted(use), s.asarray(X, dtype)
        for t in (0.1, -2.7, 1 + 2**-11 + 2**-30):
            assert_same(f(x, t), use(x, t))
        assert len(f.runs) == 1


@pytest.mark.parametrize("t", [np.float64(0.1), np.float32(0.1), 0.5 + 2j])
def test_other_numbers_promote_as_without_compile(s, t):
    f, x = counted(rebound), s.asarray(X, np.float32)
    for value in (t, t * 2):
        assert_same(f(x, value), rebound(x, value))
    assert len(f.runs) == 1


def test_containers_keep_their_form(s):
    pair = collections.namedtuple("Pair", "a b")
    f = linalgd.compile(lambda p, d: {"sum": pair(p.a + p.b, None), "rest": [d["k"][0] * 2, 7]})
    result = f(pair(s.asarray(X), 1.5), d={"k": [X]})
    assert_same(result["sum"].a, X + 1.5)
    assert_same(result["rest"][0], X * 2)
    assert (result["sum"].b, result["rest"][1]) == (None, 7)
    assert linalgd.compile(lambda: None)() is None
    with refused("INVALID_ARGUMENT", "changes a list or a dict"):
        linalgd.compile(lambda d: d.update(k=d["k"] + 1))({"k": s.zeros(1)})
    with refused("INVALID_ARGUMENT", "not Factorization"):
        linalgd.compile(lambda a: s.factorize(a, "lu"))(SPD)


def test_host_arrays_share_the_recording_of_remote_ones(s):
    f = counted(lambda *arrays: sum(x.sum() for x in arrays))
    # Together they are more than a message holds.
    hosts = [np.full(60_000, float(i)) for i in range(10)]
    assert float(f(*hosts)) == float(f(*map(s.asarray, hosts))) == 45 * 60_000
    assert len(f.runs) == 1
    assert_same(linalgd.compile(lambda x: x + 0)(X.astype(">f8").T), X.T)


@pytest.mark.parametrize("size", [1, 5, 100_000])
def test_constants_are_fixed_and_new_at_each_call(s, size):
    host = np.arange(size, dtype=float)

    @linalgd.compile
    def f(x):
        changed, assigned = xp.asarray(host), xp.zeros(size)
        changed += x
        assigned[...] = host
        return changed, x * host + xp.asarray(host)[::-1], assigned, xp.asarray(host), host

    x, c = s.full(size, 2.0), host.copy()
    for _ in range(2):
        for result, expected in zip(f(x), (c + 2, 2 * c + c[::-1], c, c, c), strict=True):
            np.testing.assert_array_equal(result, expected)
            result.fill(-1)
        host += 1


def test_indices_and_masks_from_the_host_can_be_recorded(s):
    def f(x):
        y = x.copy()
        y[X > 4] = np.array([8.0, 9.0])
        return y[[1, 0]][:, np.array([True, False, True])] + np.sort(x[X > 4])

    assert_same(linalgd.compile(f)(s.asarray(X)), f(X))


def test_what_it_takes_from_around_it_is_held_and_seen_anew(s):
    around = {"weights": s.asarray(X), "factor": s.factorize(SPD, "cholesky")}
    weights = around["weights"]
    f = linalgd.compile(lambda x: around.pop("factor").solve(around.pop("weights") * x))
    np.testing.assert_allclose(f(2.0), np.linalg.solve(SPD, 2 * X))
    weights += 1
    del weights
    np.testing.assert_allclose(f(2.0), np.linalg.solve(SPD, 2 * X + 2))


def test_factorizations_are_arguments(s):
    f = counted(lambda factor, b: (factor.solve(b), factor))
    for a, method in [(SPD, "lu"), (2 * SPD, "lu"), (SPD, "eigh")]:
        factor = s.factorize(a, method)
        x, returned = f(factor, X)
        np.testing.assert_allclose(x, np.linalg.solve(a, X))
        assert returned is factor
    assert len(f.runs) == 2
    values = linalgd.compile(lambda factor: factor.extract("W"))
    for only in (False, True):
        w = values(s.factorize(SPD, "eigh", values_only=only))
        np.testing.assert_allclose(w, np.linalg.eigvalsh(SPD))


def test_a_cholesky_can_be_changed(s):
    def f(factor, v):
        changed = factor.update(v).downdate(v / 2).append(v[:, None], np.array([[9.0]]))
        return changed.solve(np.ones(3))

    arguments = s.factorize(SPD, "cholesky"), s.asarray([1.0, 2.0])
    assert_same(linalgd.compile(f)(*arguments), f(*arguments))


LINALG = [
    lambda a: np.linalg.solve(a, a[0]),
    lambda a: np.linalg.lstsq(np.vstack([a, a * a]), np.ones(4))[0],
    lambda a: np.linalg.eigh(a).eigenvectors,
    lambda a: np.linalg.svd(a).S,
    lambda a: np.linalg.qr(a).R,
    *(np.linalg.inv, np.linalg.cholesky, np.linalg.pinv, np.linalg.det, xp.linalg.eigvalsh),
]


@pytest.mark.parametrize("function", LINALG)
def test_linalg_can_be_recorded(s, function):
    a = s.asarray(SPD)
    np.testing.assert_allclose(linalgd.compile(function)(a), function(a), rtol=1e-14)


def test_a_failed_matrix_raises_where_it_would_without_compile(s):
    at_once = linalgd.compile(lambda a: np.linalg.cholesky(a) + 1)
    later = linalgd.compile(lambda a: s.factorize(a, "cholesky").solve(a))
    for _ in range(2):
        with pytest.raises(np.linalg.LinAlgError):
            at_once(-SPD)
        queued = later(-SPD)
        with pytest.raises(linalgd.LinAlgError, match=r"queued at .*test_compile\.py"):
            queued.numpy()
        np.testing.assert_allclose(at_once(SPD), np.linalg.cholesky(SPD) + 1)


def test_compiled_functions_call_each_other(s):
    inner = counted(lambda x, t: x.norm() * t)
    outer = counted(lambda x, t: inner(x, t / 2) + inner(np.array([3.0, 4.0]), 1.0))
    x = s.asarray([6.0, 8.0])
    assert [float(outer(x, 1.0)), float(outer(x, 2.0)), float(inner(x, 1.0))] == [10, 15, 10]
    assert (len(outer.runs), len(inner.runs)) == (1, 3)


def test_methods_can_be_compiled(s):
    class Model:
        def __init__(self, weights):
            self.weights = s.asarray(weights)

        @linalgd.compile
        def predict(self, x):
            """Scales."""
            return self.weights * x

    assert (Model.predict.__name__, Model.predict.__doc__) == ("predict", "Scales.")
    for weights in (X, X + 1):
        assert_same(Model(weights).predict(2.0), 2 * weights)
        assert_same(Model(weights).predict.record(1.0)(3.0), 3 * weights)


@linalgd.compile
def twice(x):
    return 2 * x


def test_it_is_pickled_by_name(s):
    assert float(twice(1.0)) == 2
    assert pickle.loads(pickle.dumps(twice)) is twice


def test_random_numbers_are_those_of_the_plain_function(s):
    def draw(rng, other, scale):
        rng.random(3)
        first = rng.normal(1.0, scale, 5) + other.random(5) + s.rng(3).random(5)
        return first + rng.integers(100, size=5) + rng.permutation(5)

    f, ours, theirs = counted(draw), (s.rng(1), s.rng(2)), (s.rng(1), s.rng(2))
    for scale in (1.0, 1.0, 2.0):
        assert_same(f(*ours, scale), draw(*theirs, scale))
        assert_same(ours[0].random(2), theirs[0].random(2))
    assert len(f.runs) == 1
    unseeded = linalgd.compile(lambda: s.rng().random())
    assert float(unseeded()) != float(unseeded())
