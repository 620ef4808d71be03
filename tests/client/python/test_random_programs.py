"""Random programs of views and operations, run step by step beside NumPy.

Each view is a pair: NumPy's and the remote one. Operands are drawn from the views so far and their
transposes and reversals, so inputs and outputs overlap often. After each step every buffer must
agree, and then NumPy's takes the server's bits, so that rounding does not pile up.
"""

import operator

import numpy as np
from hypothesis import given, note
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import linalgd
from linalgd._dtypes import DTYPES, Kinds
from linalgd._tables import REDUCTIONS

# Without bfloat16, which NumPy cannot promote with float16. test_tables.py covers it.
FLOATS = [np.dtype(n) for n, row in DTYPES.items() if row.kind in Kinds.FLOATS and n != "bfloat16"]
# The functions of two operands that round correctly, and so must give NumPy's bits.
EXACT = [np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum]
INEXACT = [np.power, np.negative, np.absolute, np.sqrt, np.exp, np.log, np.hypot, np.tanh]
POWERS = [np.square, lambda x: x**2, lambda x: x**3, lambda x: 1.5**x]
SUMMARIES = ["sum", "mean", "min", "max", "norm"]
OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv]
IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.itruediv]
NUMBERS = st.sampled_from([2, -3, 0.5, -0.0, 1.25, np.float32(1.5), np.float64(-2.5), np.int8(3)])


def eps(*arrays):
    return max(np.finfo(array.dtype).eps for array in arrays)


def numpy_reduction(name):
    return np.linalg.vector_norm if name == "norm" else getattr(np, name)


class Program:
    def __init__(self, session, draw):
        self.session = session
        self.draw = draw
        self.random = np.random.default_rng(draw(st.integers(0, 99)))
        self.buffers = []
        self.views = []

    def pick(self, choices):
        return choices[self.draw(st.integers(0, len(choices) - 1))]

    def values(self, shape, dtype=None):
        values = self.random.integers(-24, 25, shape) / 8
        return np.array(values, dtype or self.pick(FLOATS))

    def adopt(self, expected, remote, error=0.0):
        """Checks a new buffer, to within `error`, and lets later steps use it."""
        assert isinstance(remote, linalgd.Array)
        host = remote.numpy()
        self.compare(host, np.asarray(expected), error)
        self.buffers.append((host, remote))
        self.views.append((host, remote))

    def compare(self, actual, expected, error):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        assert np.all(equal | (abs(actual.astype(float) - expected) <= error)), (actual, expected)

    def check_buffers(self):
        for host, remote in self.buffers:
            actual = remote.numpy()
            self.compare(actual, host, 0.0)
            host[...] = actual

    def operand(self, shape):
        """Something that broadcasts to `shape`: a number, a host array, or best of all a view."""
        views = [(h.T, r.T) for h, r in self.views] + self.views
        views += [(h[::-1], r[::-1]) for h, r in views if h.ndim]
        views += [(h[:1], r[:1]) for h, r in views if h.ndim]
        fitting = [
            (h, r)
            for h, r in views
            if h.ndim <= len(shape)
            and all(n in (1, m) for n, m in zip(h.shape[::-1], shape[::-1], strict=False))
        ]
        kind = self.pick(["view", "view", "view", "host", "number"])
        if kind == "view" and fitting:
            return self.pick(fitting)
        value = self.draw(NUMBERS) if kind == "number" else self.values(shape[-2:])
        return value, value

    def create(self):
        shape = self.draw(
            npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
            | st.sampled_from([(3, 3), (4, 4), (2, 3, 3), (6,), (33, 33)])
        )
        host = self.values(shape)
        self.adopt(host, self.session.asarray(host))

    def view(self):
        host, remote = self.pick(self.views)
        key = self.draw(npst.basic_indices(host.shape, allow_newaxis=True, max_dims=host.ndim + 1))
        key = key if isinstance(key, tuple) else (key,)
        order = self.draw(st.permutations(range(host.ndim)))
        pairs = [(host[key if ... in key else (*key, ...)], remote[key])] * 3
        pairs.append((host.transpose(order), remote.transpose(order)))
        if host.ndim >= 2:
            place = (self.pick([0, 1, -2]), *order[:2])
            diagonal = host.diagonal(*place)
            diagonal.flags.writeable = True
            pairs += [(diagonal, remote.diagonal(*place)), (host.mT, remote.mT)]
        host, remote = self.pick(pairs)
        self.compare(remote.numpy(), host, 0.0)
        if host.ndim < 6:
            self.views.append((host, remote))

    def reshape(self):
        host, remote = self.pick(self.views)
        shapes = [(host.size,), host.shape[::-1], (1, host.size, 1)]
        shape = self.pick(shapes + [(n, -1) for n in (2, 3) if host.size and host.size % n == 0])
        reshaped = host.reshape(shape)
        if np.shares_memory(reshaped, host):
            self.views.append((reshaped, remote.reshape(shape)))
        else:
            self.adopt(reshaped, remote.reshape(shape))

    def fill(self):
        value = self.draw(NUMBERS)
        for array in self.pick(self.views):
            array.fill(value)

    def scal(self):
        host, remote = self.pick(self.views)
        alpha = self.pick([0.0, 1.0, -1.5, 0.25])
        host *= alpha
        remote.scal(alpha)

    def assign(self):
        host, remote = self.pick(self.views)
        host_value, value = self.operand(host.shape)
        host[...] = np.copy(host_value)
        remote[...] = value

    def cast(self):
        host, remote = self.pick(self.views)
        dtype = self.pick(FLOATS)
        self.adopt(host.astype(dtype), remote.astype(dtype))

    def binary(self):
        a = self.pick(self.views)
        a, b = self.draw(st.permutations([a, self.operand(a[0].shape)]))
        function = self.pick(EXACT + OPERATORS)
        self.adopt(function(a[0], b[0]), function(a[1], b[1]))

    def in_place(self):
        host, remote = self.pick(self.views)
        host_value, value = self.operand(host.shape)
        function = self.pick(IN_PLACE)
        function(host, host_value)
        assert function(remote, value) is remote

    def into(self):
        host, remote = self.pick(self.views)
        a, b = self.operand(host.shape), self.operand(host.shape)
        if np.result_type(a[0], b[0]).kind != "f":
            return
        function = self.pick(EXACT)
        function(a[0], b[0], out=host)
        assert function(a[1], b[1], out=remote) is remote

    def function(self):
        host, remote = self.pick(self.views)
        function = self.pick([*EXACT, *INEXACT, *POWERS])
        # Never 0.5, which as an exponent NumPy may replace by sqrt, with other special cases.
        others = [self.values(host.shape) + 1 / 16 for _ in range(getattr(function, "nin", 1) - 1)]
        expected = function(host, *others)
        error = 8 * eps(expected) * abs(expected.astype(float)) + np.finfo(expected.dtype).tiny
        self.adopt(expected, function(remote, *others), error)

    def reduce(self):
        host, remote = self.pick(self.views)
        if not np.all(abs(host) < 50):
            return
        options = {
            "axis": self.draw(st.none() | npst.valid_tuple_axes(host.ndim)),
            "keepdims": self.draw(st.booleans()),
        }
        if options["axis"] and len(options["axis"]) == 1:
            (options["axis"],) = options["axis"]
        name = self.pick([name for name in SUMMARIES if host.size or REDUCTIONS[name].takes_empty])
        wide = host.astype(float)
        expected = numpy_reduction(name)(wide, **options)
        error = 8 * eps(host) * np.sum(abs(wide), **options) + np.finfo(host.dtype).tiny
        self.adopt(expected.astype(host.dtype), getattr(remote, name)(**options), error)

    def matmul(self):
        host, remote = self.pick(self.views)
        if host.ndim == 0 or host.dtype == np.float16 or not np.all(abs(host) < 1e6):
            return
        other = self.values(self.pick([host.shape[-1:], (host.shape[-1], 2)]))
        pairs = [(other, other), (host.mT, remote.mT) if host.ndim > 1 else (host, remote)]
        host_b, b = self.pick(pairs)
        error = 2 * host.shape[-1] * eps(host) * (abs(host) @ abs(host_b)) + 1e-30
        self.adopt(host @ host_b, remote @ b, error)


STEPS = ["create", "reshape", "fill", "scal", "cast", "binary", "function", "reduce", "matmul"]
STEPS += 2 * ["view", "assign", "in_place", "into"]


@given(data=st.data())
def test_random_programs_agree_with_numpy(s, data):
    program = Program(s, data.draw)
    program.create()
    with np.errstate(all="ignore"):
        for step in data.draw(st.lists(st.sampled_from(STEPS), min_size=6, max_size=14)):
            note(step)
            getattr(program, step)()
            program.check_buffers()
