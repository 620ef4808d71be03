"""Every row of the function table, in every dtype, against NumPy and array-api-strict."""

import inspect
import itertools
import math
import operator

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_array_equal

import linalgd.array_api as xp
from linalgd import _dtypes, _ops
from linalgd._tables import FUNCTIONS
from linalgd.array_api import _elementwise
from refusals import refused
from samples import ALL_DTYPES, NUMPY_DTYPES, SPECIAL_FLOATS, assert_same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The namespace's name, where it is not the server's.
NAMES = {
    "power": "pow",
    "negate": "negative",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "bitwise_not": "bitwise_invert",
}
# The reference for each row that has no ufunc, or one that makes floats of integers.
REFERENCES = {
    **dict.fromkeys(["floor", "ceil", "trunc", "round"]),
    "where": np.where,
    "real": np.real,
    "imag": np.imag,
    "erf": scipy.special.erf,
    "lgamma": lambda x: np.where(np.isinf(x), np.inf, scipy.special.gammaln(x)),
    "expit": scipy.special.expit,
}
# Those that need no libm, and so give NumPy's numbers on every device.
EXACT = """add subtract multiply divide minimum maximum negate abs sqrt floor_divide remainder
    copysign nextafter where sign floor ceil trunc round real imag conj""".split()  # noqa: SIM905


def values(dtype, seed):
    """The edges of the dtype, then random numbers."""
    random = np.random.default_rng(seed)
    if dtype.kind == "b":
        return np.array([False, True]), random.random(64) < 0.5
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = np.array([least, most, 0, 1, 2, 7, 64, *([-1, -7] if least else [])], dtype)
        return edges, random.integers(least, most, 64, dtype, endpoint=True)
    numbers = random.standard_normal(64) * 10 ** random.uniform(-2, 0.5, 64)
    if dtype.kind == "c":
        return np.array([0.5, 2j, -2.5 + 1j], dtype), (numbers + 1j * numbers[::-1]).astype(dtype)
    return np.array(SPECIAL_FLOATS).astype(dtype), numbers.astype(dtype)


def operands(name, dtype, arity):
    """Every combination of the edges, and random numbers."""
    edges, numbers = zip(*(values(dtype, seed) for seed in range(arity)), strict=True)
    hosts = [np.append(*pair) for pair in zip(np.meshgrid(*edges), numbers, strict=True)]
    if name == "where":
        hosts[0] = sample(bool, hosts[0].shape)
    if name == "power" and dtype.kind == "i":
        hosts[1] &= np.iinfo(dtype).max
    return hosts


def reference(name, hosts):
    dtype = hosts[-1].dtype
    function = REFERENCES.get(name) or FUNCTIONS[name].ufunc
    if name in REFERENCES and REFERENCES[name] is None and dtype.kind in "biu":
        return hosts[0]
    if _dtypes.letter(dtype) != "f" or name == "nextafter":
        return function(*hosts)
    result = function(*(x if x.dtype == bool else x.astype(float) for x in hosts))
    if name == "floor_divide":
        # Here the standard differs from NumPy.
        a, b = (x.astype(float) for x in hosts)
        result = np.where(np.isinf(a) | np.isinf(b), np.floor(a / b), result)
    return result if result.dtype == bool else result.astype(dtype)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_gives_numpys_values_in_every_dtype_that_it_takes(s, name):
    row = FUNCTIONS[name]
    arity = 3 if name == "where" else row.ufunc.nin if row.ufunc else 1
    for dtype in (dtype for dtype in ALL_DTYPES if _dtypes.is_in(dtype, row.takes)):
        hosts = operands(name, dtype, arity)
        result = getattr(xp, NAMES.get(name, name))(*map(s.asarray, hosts))
        expected = reference(name, hosts)
        ulps = 32 if dtype.kind == "c" else 0 if name in EXACT else 2 if dtype.itemsize == 2 else 16
        # These pass through 0, where no error is small beside the result.
        floor = 1.0 if name in ("lgamma", "logaddexp") or dtype.kind == "c" else 1e-4
        assert_same(result, expected, ulps, floor)
        if _dtypes.letter(expected.dtype) == "f" and name not in ("minimum", "maximum", "sign"):
            zeros = (expected == 0) & (result.numpy() == 0)
            assert_array_equal(np.signbit(result.numpy()[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("name", sorted(set(_elementwise.__all__) - {"erf", "expit", "lgamma"}))
def test_a_function_agrees_with_array_api_strict_wherever_that_answers(s, name):
    strict = pytest.importorskip("array_api_strict")
    function = getattr(strict, name)
    arity = len(inspect.signature(function).parameters)
    answers = 0
    for dtype in xp.__array_namespace_info__().dtypes().values():
        hosts = [sample(dtype, shape, seed) for seed, shape in enumerate([(3, 5), 5, ()][:arity])]
        hosts[1:] = [np.array(abs(x), dtype) for x in hosts[1:]]
        if name == "clip":
            hosts[2] = np.array(7, dtype)
        try:
            expected = np.from_dlpack(function(*map(strict.asarray, hosts)))
        except TypeError:
            continue
        answers += 1
        assert_same(getattr(xp, name)(*map(s.asarray, hosts)), expected, 32, 1.0)
    assert answers > 0


@pytest.mark.parametrize("ufunc", _ops.UFUNCS, ids=lambda ufunc: ufunc.__name__)
@pytest.mark.parametrize("dtype", ["?", "u1", "f8"])
def test_a_ufunc_has_numpys_dtype_or_numpys_refusal(s, ufunc, dtype):
    hosts = [sample(dtype, 6, seed) for seed in range(ufunc.nin)]
    remotes = map(s.asarray, hosts)
    try:
        expected = ufunc(*hosts)
    except TypeError:
        with refused("INVALID_ARGUMENT", "does not take"):
            ufunc(*remotes)
        return
    if ufunc is np.reciprocal and dtype != "f8":
        with refused("INVALID_ARGUMENT", "must be f16"):
            ufunc(*remotes)
    elif ufunc is np.nextafter and dtype != "f8":
        with refused("INVALID_ARGUMENT", "must be f32 or f64"):
            ufunc(*remotes)
    else:
        assert_same(ufunc(*remotes), expected, 16, 1.0)


@pytest.mark.parametrize("first", NUMPY_DTYPES, ids=str)
def test_mixed_dtypes_and_pythons_numbers_promote_as_in_numpy(s, first):
    a = sample(first, (2, 1))
    for b in (*(sample(second, 3, 1) for second in NUMPY_DTYPES), True, 3, 1.5, 2j):
        remote = s.asarray(b) if isinstance(b, np.ndarray) else b
        assert_same(s.asarray(a) * remote, a * b)


@pytest.mark.parametrize("name", "add sub mul floordiv mod pow and_ or_ xor lshift rshift".split())  # noqa: SIM905
def test_an_operator_works_forward_reflected_and_in_place(s, name):
    a, b = sample("u2", (2, 3)), sample("u2", 3, 1) + 1
    plain, in_place = getattr(operator, name), getattr(operator, "i" + name.strip("_"))
    x = s.asarray(a)
    assert_same(plain(x, s.asarray(b)), plain(a, b))
    assert_same(plain(5, x + 1), plain(5, a + 1))
    assert in_place(x, b) is x
    assert_same(x, plain(a, b))


@pytest.mark.parametrize("compare", [np.equal, np.not_equal, np.less, np.greater_equal])
def test_integers_compare_by_value_where_no_dtype_holds_both(s, compare):
    signed = np.array([-1, 0, 2**53 + 1, 2**63 - 1])[:, None]
    unsigned = np.array([0, 2**53, 2**53 + 1, 2**63, 2**64 - 1], np.uint64)
    pairs = [(signed, unsigned), (unsigned, -1), (sample("u1", 3), 300), (signed, -(10**30))]
    for pair in pairs:
        for a, b in itertools.permutations(pair):
            remotes = (x if isinstance(x, int) else s.asarray(x) for x in (a, b))
            assert_same(compare(*remotes), compare(np.array(a, object), np.array(b, object)))


def test_scipys_ufuncs_run_remotely(s):
    host = np.array([0.25, 1.5, 4], np.float32)
    for function in (scipy.special.erf, scipy.special.gammaln, scipy.special.expit):
        assert_same(function(s.asarray(host)), function(host), 16)


def test_complex_division_and_abs_do_not_overflow_on_the_way(s):
    a, b, tiny = (s.asarray(np.complex64(z)) for z in (3e30 + 4e30j, 1e30 + 2e30j, 3e-30 + 4e-30j))
    assert_same(a / b, np.complex64(2.2 - 0.4j), 2)
    assert_same(abs(a), np.float32(5e30), 2)
    assert_same(abs(tiny), np.float32(5e-30), 2)


def test_a_root_heeds_the_sign_of_zero_and_a_whole_power_is_exact(s):
    assert complex(np.sqrt(s.asarray(complex(-9, -0.0)))) == -3j
    z = s.asarray(complex(-3, 0))
    assert complex(z**2) == complex(z ** s.asarray(2 + 0j)) == 9


def test_integer_division_never_traps(s):
    least = np.iinfo(np.int32).min
    quotient, rest = divmod(s.asarray([least, 7, -7], "i4"), s.asarray([-1, 0, 2], "i4"))
    assert (quotient.tolist(), rest.tolist()) == ([least, 0, -4], [0, 0, 1])


@pytest.mark.parametrize("function", [lambda x, n: np.where(False, x, n), np.add, xp.maximum])
def test_an_integer_that_the_dtype_cannot_hold_is_refused(s, function):
    with refused("INVALID_ARGUMENT", "value 300 is out of range for u8"):
        function(s.zeros(2, np.uint8), 300)


def test_a_negative_power_of_integers_is_refused(s):
    with refused("INVALID_ARGUMENT", "no negative power"):
        s.asarray([2]) ** -1


def test_each_step_rounds_to_its_dtype(s):
    x = s.full((), 400, np.float16)
    assert float(x * x / x) == math.inf
