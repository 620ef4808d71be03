"""Sorting, searching and sets. A function whose shape depends on the elements waits for it."""

from typing import Any, NamedTuple

from linalgd import _ops
from linalgd._array import Array
from linalgd._dtypes import BOOL, INDEX
from linalgd._errors import bad_value
from linalgd.array_api._elementwise import isnan, minimum, not_equal, select
from linalgd.array_api._manipulation import concat, take, take_along_axis
from linalgd.array_api._operands import Operand, array, promoted
from linalgd.array_api._statistics import cumulative_sum, diff

__all__ = [
    "argsort",
    "isin",
    "nonzero",
    "searchsorted",
    "sort",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "where",
]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def argsort(
    x: Operand, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Array:
    """Always stable. NaN is the largest, and complex numbers go by their real parts first."""
    given = array(x)
    if given.dtype.kind != "c":
        return Array(_ops.sort(given._view, axis, descending=bool(descending), indices=True))
    first = argsort(given.imag, axis=axis, descending=descending)
    then = argsort(take_along_axis(given.real, first, axis=axis), axis=axis, descending=descending)
    return take_along_axis(first, then, axis=axis)


def sort(x: Operand, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """In the order of `argsort`."""
    given = array(x)
    if given.dtype.kind == "c":
        return take_along_axis(given, argsort(given, axis=axis, descending=descending), axis=axis)
    return Array(_ops.sort(given._view, axis, descending=bool(descending), indices=False))


def searchsorted(
    x1: Operand, x2: Operand, /, *, side: str = "left", sorter: Operand = None
) -> Array:
    if side not in ("left", "right"):
        raise bad_value(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    ascending, values = promoted("searchsorted", x1, x2)
    if sorter is not None:
        ascending = take(ascending, sorter, axis=0)
    return Array(_ops.search(ascending._view, values._view, right=side == "right"))


def nonzero(x: Operand, /) -> tuple[Array, ...]:
    given = array(x)
    if given.ndim == 0:
        raise bad_value("nonzero needs an array with at least one axis")
    return tuple(map(Array, _ops.places(given.astype(BOOL, copy=False)._view)))


def where(condition: Operand, x1: Operand = None, x2: Operand = None, /) -> Any:
    """A Python integer that the other operand's dtype cannot hold is refused.

    A condition alone gives `nonzero`, as in NumPy. scikit-learn relies on that.
    """
    if (x1 is None) != (x2 is None):
        raise bad_value("where takes both choices, or neither")
    return nonzero(condition) if x1 is None else select(condition, x1, x2)


def _firsts(ascending: Array, equal_nan: bool) -> Array:
    """Whether each element differs from the one before."""
    firsts = ascending.device.full(ascending.size, True, BOOL)
    firsts[1:] = not_equal(ascending[1:], ascending[:-1])
    if equal_nan and ascending.dtype.kind not in "biu":
        nans = isnan(ascending)
        firsts &= ~nans | (cumulative_sum(nans) == 1)
    return firsts


def _counts(starts: Array, total: int) -> Array:
    return diff(starts, append=total)


def unique(x: Operand, *, equal_nan: bool) -> UniqueAllResult:
    """With `equal_nan`, all NaNs are one value, as in NumPy's `unique`."""
    given = array(x)
    flat = given.reshape(-1)
    order = argsort(flat)
    firsts = _firsts(flat[order], equal_nan)
    (starts,) = nonzero(firsts)
    inverse = given.device.zeros(given.size, INDEX)
    inverse[order] = cumulative_sum(firsts) - 1
    indices = order[starts]
    counts = _counts(starts, given.size)
    return UniqueAllResult(flat[indices], indices, inverse.reshape(given.shape), counts)


def distinct(x: Operand, *, equal_nan: bool) -> Array:
    ascending = sort(array(x).reshape(-1))
    return ascending[_firsts(ascending, equal_nan)]


def unique_all(x: Operand, /) -> UniqueAllResult:
    """The values of all `unique_*` ascend."""
    return unique(x, equal_nan=False)


def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_counts(x: Operand, /) -> UniqueCountsResult:
    ascending = sort(array(x).reshape(-1))
    (starts,) = nonzero(_firsts(ascending, False))
    return UniqueCountsResult(ascending[starts], _counts(starts, ascending.size))


def unique_values(x: Operand, /) -> Array:
    return distinct(x, equal_nan=False)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    elements, members = promoted("isin", x1, x2)
    if members.size == 0:
        return elements.device.full(elements.shape, bool(invert), BOOL)
    if elements.dtype.kind == "c":
        # The server searches real numbers, so each complex one is replaced by its rank.
        ranks = unique_all(concat([elements, members], axis=None)).inverse_indices
        elements, members = ranks[: elements.size].reshape(elements.shape), ranks[elements.size :]
    ascending = sort(members.reshape(-1))
    nearest = ascending[minimum(searchsorted(ascending, elements), ascending.size - 1)]
    missing = not_equal(nearest, elements)
    return missing if invert else ~missing
