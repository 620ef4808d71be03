"""The elementwise functions. Operands may be Python's numbers and host arrays too."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from linalgd import _dtypes
from linalgd._array import Array
from linalgd.array_api._operands import Operand, apply, array

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "erf",
    "exp",
    "expit",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "lgamma",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
]

_Function = TypeVar("_Function", bound=Callable[..., Array])


def _named(function: _Function, name: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The {name} of each element, computed on the server."
    return function


def _unary(name: str, row: str = "") -> Callable[[Operand], Array]:
    return _named(lambda x, /: apply(row or name, x), name)


def _binary(name: str, row: str = "") -> Callable[[Operand, Operand], Array]:
    return _named(lambda x1, x2, /: apply(row or name, x1, x2), name)


def _rounding(name: str) -> Callable[[Operand], Array]:
    """Integers stay integers, where some of NumPy's ufuncs make floats of them."""

    def function(x: Operand, /) -> Array:
        given = array(x)
        return given.copy() if given.dtype.kind in "biu" else apply(name, given)

    return _named(function, name)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert", "bitwise_not")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
expm1 = _unary("expm1")
imag = _unary("imag")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
logical_not = _unary("logical_not")
negative = _unary("negative", "negate")
positive = _unary("positive")
real = _unary("real")
reciprocal = _unary("reciprocal")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")

ceil = _rounding("ceil")
floor = _rounding("floor")
round = _rounding("round")
trunc = _rounding("trunc")

add = _binary("add")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift", "left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift", "right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow", "power")
remainder = _binary("remainder")
subtract = _binary("subtract")

# Beyond the standard.
erf = _unary("erf")
expit = _unary("expit")
lgamma = _unary("lgamma")


def select(condition: Operand, x1: Operand, x2: Operand, /) -> Array:
    """`where` of three operands."""
    return apply("where", condition, x1, x2)


def clamped(x: Array, low: Operand, high: Operand) -> Array:
    """NumPy's clip, which promotes."""
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    result = x if low is None else maximum(x, low)
    result = result if high is None else minimum(result, high)
    return x.copy() if result is x else result


def clip(x: Operand, /, min: Operand = None, max: Operand = None) -> Array:
    """Keeps the dtype of `x`, unless that holds integers and a bound is a float."""
    given = array(x)
    result = clamped(given, min, max)
    if _dtypes.letter(result.dtype) == "f" and _dtypes.letter(given.dtype) != "f":
        return result
    return result.astype(given.dtype, copy=False)
