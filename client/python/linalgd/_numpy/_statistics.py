"""NumPy's statistics that the array API standard lacks, with NumPy's arguments."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import linalgd.array_api as xp
from linalgd import _dtypes, _ops, _rules
from linalgd._array import Array
from linalgd._errors import bad_value
from linalgd._numpy._options import not_remote
from linalgd._rules import Shape
from linalgd.array_api._elementwise import select
from linalgd.array_api._operands import Axes, Operand, array, arrays, inexact, into, session_for
from linalgd.array_api._products import conjugated

# The methods of `quantile` that interpolate, as Hyndman and Fan's alpha and beta.
_INTERPOLATING = {
    "linear": (1, 1),
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
# Those that pick an element, by its place among n.
_PICKING: dict[str, Any] = {
    "lower": lambda q, n: xp.floor(q * (n - 1)),
    "higher": lambda q, n: xp.ceil(q * (n - 1)),
    "nearest": lambda q, n: xp.round(q * (n - 1)),
    "inverted_cdf": lambda q, n: xp.maximum(xp.ceil(q * n - 1), 0),
}


def _ascending(name: str, x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """The reduced axes as one sorted axis in front, and the shape of a result."""
    _rules.check_takes(name, "a", x.dtype, _dtypes.Kinds.ORDERED)
    axes = tuple(range(x.ndim)) if axis is None else _rules.axes(name, axis, x.shape)
    count = math.prod(x.shape[i] for i in axes)
    if count == 0:
        raise bad_value(f"{name}: a needs at least one element, but has shape {list(x.shape)}")
    kept = tuple(n for i, n in enumerate(x.shape) if i not in axes)
    rows = xp.moveaxis(x, axes, tuple(range(-len(axes), 0))).reshape(*kept, count)
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape)) if keepdims else kept
    return xp.moveaxis(xp.sort(rows), -1, 0), shape


def _with_nans(result: Array, ascending: Array) -> Array:
    last = ascending[-1]
    return result if last.dtype.kind in "biu" else select(xp.isnan(last), last, result)


def median(
    a: Operand, axis: Axes = None, *, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    ascending, shape = _ascending("median", array(a), axis, keepdims)
    count = len(ascending)
    return _with_nans(ascending[(count - 1) // 2 : count // 2 + 1].mean(0), ascending).reshape(
        shape
    )


def _interpolated(ascending: Array, places: Array, dtype: _dtypes.DType) -> Array:
    places = xp.clip(places, 0, len(ascending) - 1)
    below, above = (
        ascending[rounded(places).astype(np.int64)].astype(dtype, copy=False)
        for rounded in (xp.floor, xp.ceil)
    )
    weights = (places % 1).astype(dtype)[(..., *[None] * (ascending.ndim - 1))]
    step = above - below
    near = select(weights < 0.5, below + step * weights, above - step * (1 - weights))
    # Where the step is not finite, this gives the infinite end or a finite value between the two.
    far = select(weights > 0, below * (1 - weights) + above * weights, below)
    return select(xp.isfinite(step), near, far)


def quantile(
    a: Operand,
    q: Operand,
    axis: Axes = None,
    *,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    if method not in (*_INTERPOLATING, *_PICKING, "midpoint"):
        raise not_remote(f"quantile with method={method!r}")
    given = q if isinstance(q, Array) else _ops.as_input(q)
    if not np.all(np.greater_equal(given, 0) & np.less_equal(given, 1)):  # type: ignore[arg-type]
        raise bad_value("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    x = into(session_for(a, q), a)
    levels = into(x.device, given, _dtypes.FLOAT)
    ascending, shape = _ascending("quantile", x, axis, keepdims)
    count = len(ascending)
    if method in _PICKING:
        result = ascending[_PICKING[method](levels, count).astype(np.int64)]
    else:
        alpha, beta = _INTERPOLATING.get(method, (1, 1))
        places = levels * (count + 1 - alpha - beta) + (alpha - 1)
        if method == "midpoint":
            places = (xp.floor(places) + xp.ceil(places)) / 2
        dtype = xp.result_type(x, 0.5, q if type(q) in _ops.WEAK_TYPES else given.dtype)
        result = _interpolated(ascending, places, dtype)
    return _with_nans(result, ascending).reshape(levels.shape + shape)


def percentile(a: Operand, q: Operand, axis: Axes = None, **options: Any) -> Array:
    levels = q / 100 if type(q) in _ops.WEAK_TYPES else np.divide(q, 100)
    return quantile(a, levels, axis, **options)


def average(
    a: Operand, axis: Axes = None, weights: Operand = None, *, keepdims: bool = False
) -> Array:
    if weights is None:
        return xp.mean(a, axis=axis, keepdims=keepdims)
    x, w = arrays(a, weights)
    if w.shape != x.shape:
        axes = () if axis is None else _rules.axes("average", axis, x.shape)
        if axis is None or w.shape != tuple(x.shape[i] for i in axes):
            raise bad_value(
                f"average: weights of shape {list(w.shape)} fit neither "
                f"shape {list(x.shape)} nor its axis {axis}"
            )
        w = xp.moveaxis(w[(..., *[None] * (x.ndim - w.ndim))], tuple(range(w.ndim)), axes)
    w = w.astype(xp.result_type(x, w, _dtypes.FLOAT if x.dtype.kind in "biu" else x), copy=False)
    total = w.sum(axis, keepdims=keepdims)
    if not xp.all(total):
        raise ZeroDivisionError("average: the weights sum to zero")
    return (x * w).sum(axis, keepdims=keepdims) / total


def cov(
    m: Operand,
    y: Operand = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand = None,
    aweights: Operand = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    rows = []
    for x in arrays(m) if y is None else arrays(m, y):
        if x.ndim > 2:
            raise bad_value(f"cov needs a vector or a matrix, not shape {list(x.shape)}")
        rows.append(x.reshape(1, x.size) if x.ndim < 2 else x if rowvar else x.T)
    data = rows[0] if y is None else xp.concat(rows)
    data = data.astype(xp.result_type(data, _dtypes.FLOAT) if dtype is None else dtype, copy=False)
    ddof = int(not bias) if ddof is None else ddof
    real = _dtypes.real_part(data.dtype)
    often, trust = (None if w is None else into(data.device, w, real) for w in (fweights, aweights))
    for w in (often, trust):
        if w is not None and (w.shape != data.shape[1:] or xp.any(w < 0)):
            raise bad_value(f"cov: weights must be {data.shape[1]} numbers that are not negative")
    weights = often if trust is None else trust if often is None else often * trust
    centred = data - average(data, 1, weights, keepdims=True)
    if weights is None:
        return xp.squeeze(centred @ conjugated(centred).T / max(data.shape[1] - ddof, 0), None)
    total = weights.sum()
    freedom = total - (ddof if trust is None else ddof * (weights @ trust) / total)
    return xp.squeeze(centred @ conjugated(centred * weights).T / xp.maximum(freedom, 0), None)


def corrcoef(
    x: Operand, y: Operand = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    spreads = xp.sqrt(c.diagonal().real)
    c = c / spreads[:, None] / spreads
    return c if c.dtype.kind == "c" else xp.clip(c, -1, 1)


def nansum(
    a: Operand, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    return select(xp.isnan(a), False, a).sum(axis, dtype, keepdims=keepdims)


def nanmean(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    x = inexact(a)
    count = xp.count_nonzero(~xp.isnan(x), axis=axis, keepdims=keepdims)
    return (nansum(x, axis, keepdims=keepdims) / count).astype(x.dtype, copy=False)


def _nan_extreme(kind: str, x: Array, axis: Axes, keepdims: bool) -> Array:
    if x.dtype.kind in "biu":
        return x._reduce(kind, axis, None, keepdims)
    nans = xp.isnan(x)
    filled = select(nans, math.inf if kind == "min" else -math.inf, x)
    extreme = filled._reduce(kind, axis, None, keepdims)
    return select(xp.all(nans, axis=axis, keepdims=keepdims), math.nan, extreme)


def nanmin(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _nan_extreme("min", array(a), axis, keepdims)


def nanmax(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _nan_extreme("max", array(a), axis, keepdims)
