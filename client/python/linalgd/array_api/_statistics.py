"""Reductions, scans and differences."""

import math

import numpy as np
from numpy.typing import DTypeLike

from linalgd import _dtypes, _ops, _rules
from linalgd._array import Array
from linalgd._dtypes import BOOL, Kinds
from linalgd._errors import bad_value
from linalgd.array_api._creation import full
from linalgd.array_api._elementwise import abs, not_equal
from linalgd.array_api._manipulation import broadcast_to, concat
from linalgd.array_api._operands import Axes, Operand, along, array, inexact, into

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def reduced_count(name: str, x: Array, axis: Axes) -> int:
    """How many elements go into each result."""
    if axis is None:
        return x.size
    return math.prod(x.shape[i] for i in _rules.axes(name, axis, x.shape))


def sum(
    x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    return array(x)._reduce("sum", axis, None, keepdims, dtype)


def prod(
    x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    return array(x)._reduce("prod", axis, None, keepdims, dtype)


def min(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return array(x)._reduce("min", axis, None, keepdims)


def max(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return array(x)._reduce("max", axis, None, keepdims)


def argmin(x: Operand, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return array(x)._reduce("argmin", axis, None, keepdims)


def argmax(x: Operand, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return array(x)._reduce("argmax", axis, None, keepdims)


def mean(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """NaN for no elements, which Array.mean refuses."""
    given = array(x)
    if reduced_count("mean", given, axis) == 0:
        return inexact(given).sum(axis, keepdims=keepdims) * math.nan
    return given.mean(axis, keepdims=keepdims)


def _deviations(name: str, x: Operand, axis: Axes, correction: float) -> tuple[Array, float]:
    """From the mean, in at least 32 bits; and the degrees of freedom, or NaN if there are none."""
    given = inexact(x)
    if _dtypes.is_in(given.dtype, Kinds.SMALL_FLOATS):
        given = given.astype(np.float32)
    freedom = reduced_count(name, given, axis) - float(correction)
    return given - mean(given, axis=axis, keepdims=True), freedom if freedom > 0 else math.nan


def _narrowed(result: Array, x: Array) -> Array:
    return result.astype(x.dtype) if _dtypes.is_in(x.dtype, Kinds.SMALL_FLOATS) else result


def var(
    x: Operand, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    given = array(x)
    deviations, freedom = _deviations("var", given, axis, correction)
    squares = abs(deviations) if deviations.dtype.kind == "c" else deviations
    squares *= squares
    return _narrowed(squares.sum(axis, keepdims=keepdims) / freedom, given)


def std(
    x: Operand, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Takes the norm of the deviations, so their squares neither overflow nor underflow."""
    given = array(x)
    deviations, freedom = _deviations("std", given, axis, correction)
    return _narrowed(deviations.norm(axis, keepdims=keepdims) / math.sqrt(freedom), given)


def count_nonzero(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return array(x).astype(BOOL, copy=False).sum(axis, keepdims=keepdims)


def any(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    truths = array(x).astype(BOOL, copy=False)
    if truths.size == 0:
        return sum(truths, axis=axis, dtype=BOOL, keepdims=keepdims)
    return truths.max(axis, keepdims=keepdims)


def all(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    truths = array(x).astype(BOOL, copy=False)
    if truths.size == 0:
        return prod(truths, axis=axis, dtype=BOOL, keepdims=keepdims)
    return truths.min(axis, keepdims=keepdims)


def _cumulative(
    kind: str, x: Operand, axis: int | None, dtype: DTypeLike | None, initial: int | None
) -> Array:
    given = array(x)
    if axis is None:
        if given.ndim > 1:
            raise bad_value(f"cumulative_{kind}: x of shape {list(given.shape)} needs an axis")
        given, axis = given.reshape(-1), 0
    wanted = None if dtype is None else _dtypes.resolve(dtype)
    result = Array(_ops.scan(kind, given._view, axis, wanted))
    if initial is None:
        return result
    shape = list(result.shape)
    shape[axis] = 1
    return concat(
        [full(shape, initial, dtype=result.dtype, device=result.device), result], axis=axis
    )


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Floats accumulate in float64."""
    return _cumulative("sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Floats accumulate in float64."""
    return _cumulative("prod", x, axis, dtype, 1 if include_initial else None)


def diff(
    x: Operand, /, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> Array:
    """Takes its options by position too, as in NumPy. scikit-learn relies on that."""
    result = array(x)
    axis = _rules.axis("diff", axis, result.shape)
    if _rules.integer("diff: n", n) < 0:
        raise bad_value(f"diff: n must not be negative, but is {n}")
    if prepend is not None or append is not None:
        edge = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
        parts = [
            into(result.device, part) for part in (prepend, result, append) if part is not None
        ]
        result = concat(
            [part if part.ndim else broadcast_to(part, edge) for part in parts], axis=axis
        )
    for _ in range(n):
        if result.shape[axis] == 0:
            break
        later, earlier = result[along(axis, slice(1, None))], result[along(axis, slice(-1))]
        result = not_equal(later, earlier) if result.dtype == BOOL else later - earlier
    return result
