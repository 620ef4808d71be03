"""Writes and views have the effect that they would have without compile."""

import numpy as np
from calls import assert_same, counted
from hypothesis import given
from hypothesis import strategies as st

import linalgd
import linalgd.array_api as xp
from refusals import refused

X = np.arange(12.0).reshape(3, 4)


def add_twice(x, y):
    x += y
    x += y
    return x


def test_a_written_argument_changes_and_is_returned_itself(s):
    f, x, host = counted(add_twice), s.asarray(X), X.copy()
    for whole in (x, host):
        part = whole[::-1, 1:3]
        assert f(part, 1.0) is part
        assert_same(whole, X + np.array([0, 2, 2, 0]))
    assert len(f.runs) == 1


def test_what_is_read_only_is_not_written(s):
    f = linalgd.compile(add_twice)
    s.publish("read-only", X)
    for x in (xp.broadcast_to(s.zeros(4), X.shape), np.broadcast_to(X, X.shape)):
        with refused("INVALID_ARGUMENT", "read-only"):
            f(x, 1.0)
    with refused("FAILED_PRECONDITION", "read-only"):
        f(s.attach("read-only"), 1.0)
    with refused("INVALID_ARGUMENT", "read-only"):
        linalgd.compile(lambda x: xp.broadcast_to(x + 1, (2, 3, 4)))(X).fill(0)


def test_arguments_may_alias_each_other_and_what_is_held(s):
    def run(x, prepare):
        prepare(add_twice)(x[1:], x[:-1])
        prepare(lambda y: add_twice(x, y))(x[::-1])
        prepare(lambda y: add_twice(y, x))(x[::-1])
        prepare(lambda y: add_twice(x, y))(x + 1)
        return x

    assert_same(run(s.asarray(X), linalgd.compile), run(X.copy(), lambda f: f))
    host, expected = X.copy(), X.copy()
    linalgd.compile(add_twice)(host[1:], host[:-1])
    add_twice(expected[1:], expected[:-1])
    assert_same(host, expected)


def test_only_arguments_that_may_overlap_make_it_run_as_plain_python(server):
    f = counted(lambda x, y, host: add_twice(x, y * host.norm() * xp.ones(4)))
    # Without a `with`, xp.ones still finds the session.
    s = linalgd.connect(server.address)
    x = s.asarray(X)
    for other, runs in [(1, 1), (2, 1), (0, 2), (1, 2)]:
        f(x[0], x[other], np.ones(1))
        assert len(f.runs) == runs
    assert_same(x[0], 3 * (X[0] + 2 * X[1] + 2 * X[2]) + 2 * X[1])
    s.close()


def test_results_share_memory(s):
    held = s.zeros(2)

    @linalgd.compile
    def f(x):
        y = x + 1
        return y, y.T[1], x[1:, ::-2], held[1:]

    x = s.asarray(X.T).T
    y, column, part, tail = f(x)
    for view in (column, part, tail):
        view.fill(-1)
    assert_same(y, np.where([0, 1, 0, 0], -1, X + 1))
    assert_same(x, np.where(np.outer([0, 1, 1], [0, 1, 0, 1]), -1, X))
    assert held.tolist() == [0, -1]
    assert_same(f(X)[2], X[1:, ::-2])


def test_a_reshape_is_a_view_where_the_arguments_layout_allows(s):
    def f(x):
        x.reshape(-1)[1] = -1
        x.T.reshape(-1)[2] = -2

    for order in (lambda x: x, lambda x: x.T):
        x, expected = s.asarray(X), X.copy()
        linalgd.compile(f)(order(x))
        f(order(expected))
        assert_same(x, expected)


N = 4
# Each makes N x N from N x N.
VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[:, ::-1],
    lambda x: x[::-1].T,
]
# Each makes something that broadcasts to N x N.
PARTS = [*VIEWS, lambda x: x[1], lambda x: x[:, 2:3], lambda x: x.diagonal(), lambda x: x[3, 0]]


def shift(a, b, t):
    a[1:, :3] += b[:-1, 1:]


def assign(a, b, t):
    a[::2] = b[1::2]


def mask(a, b, t):
    a[b > 0] = t


def scatter(a, b, t):
    a[[2, 0, 2]] = b[:3]


def solve(a, b, t):
    dominant = np.tanh(a) + 2 * N * xp.eye(N, dtype=a.dtype)
    return a.device.factorize(dominant, "lu").solve(b.astype(a.dtype), allow_failed=True)


# Sums of these are exact in any order, as a fused reduction may use another.
def whole(x):
    return np.round(np.clip(x, -8, 8))


# The second operand is N x N.
WRITES = [shift, assign, mask, scatter, lambda a, b, t: a.scal(t), lambda a, b, t: a[1].fill(t)]
SQUARE = [*WRITES, solve, lambda a, b, t: whole(a) @ whole(b), lambda a, b, t: np.sort(a, 0) - b]
BROADCASTING = [
    lambda a, b, t: a + b,
    lambda a, b, t: a * b - t,
    lambda a, b, t: a / (abs(b) + 1),
    lambda a, b, t: np.sqrt(abs(a)) * np.exp(-b * b),
    lambda a, b, t: np.where(a > b, a, t),
    lambda a, b, t: a.astype(np.float32),
    lambda a, b, t: a.reshape(-1)[::-1].reshape(N, N),
    lambda a, b, t: a - whole(a * b).sum(0),
    lambda a, b, t: a * (a + b).max(1, keepdims=True),
    lambda a, b, t: a + whole(b).sum(),
    lambda a, b, t: a.__isub__(b),
    lambda a, b, t: a.__setitem__(..., b),
    lambda a, b, t: np.multiply(a.T, b, out=a),
]
PLACES = st.integers(0, 15)
STEPS = st.one_of(
    st.tuples(
        st.sampled_from(steps), PLACES, st.sampled_from(VIEWS), PLACES, st.sampled_from(parts)
    )
    for steps, parts in ((SQUARE, VIEWS), (BROADCASTING, PARTS))
)


@given(
    steps=st.lists(STEPS, min_size=3, max_size=12),
    returned=st.lists(st.tuples(PLACES, st.sampled_from(PARTS)), min_size=1, max_size=3),
    # The third buffer is also taken from around the function. Aliases are rare, since most of them
    # make it run as plain Python.
    second=st.sampled_from([1] * 10 + [0, 2]),
    layouts=st.tuples(st.sampled_from(VIEWS), st.sampled_from(VIEWS)),
    seed=st.integers(0, 99),
)
def test_random_programs_give_the_same_bits_compiled_and_not(
    s, steps, returned, second, layouts, seed
):
    def run(prepare):
        buffers = [s.asarray(x) for x in np.random.default_rng(seed).normal(size=(3, N, N))]

        @prepare
        def program(x, y, t):
            arrays = [x, y, buffers[2]]
            for step, i, view, j, part in steps:
                a, b = arrays[i % len(arrays)], arrays[j % len(arrays)]
                if (result := step(view(a), part(b), t)) is not None:
                    arrays = [*arrays[:3], *arrays[3:][-3:], result]
            return [part(arrays[-1 - place % len(arrays)]) for place, part in returned]

        seen = []
        for t in (0.3, -1.25):
            results = program(layouts[0](buffers[0]), layouts[1](buffers[second]), t)
            # Shows which of them share memory.
            for result in results:
                result += 1
            seen += [x.copy() for x in (*results, *buffers)]
        return seen

    for actual, expected in zip(run(linalgd.compile), run(lambda f: f), strict=True):
        assert_same(actual, expected)
