"""Ufuncs, and their `reduce`, `accumulate` and `outer`."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import linalgd.array_api as xp
from linalgd import _dtypes, _ops
from linalgd._array import Array, out_view, unwrap
from linalgd._errors import bad_type
from linalgd._number import is_weak
from linalgd._numpy._options import delivered, not_remote, without_neutral
from linalgd.array_api._elementwise import select
from linalgd.array_api._operands import arrays, inexact, into
from linalgd.array_api._products import conjugated

# Those of scipy.special that the server has, with its names for them.
_SPECIAL = {"erf": "erf", "expit": "expit", "gammaln": "lgamma"}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "deg2rad": lambda x: inexact(x) * (math.pi / 180),
    "radians": lambda x: inexact(x) * (math.pi / 180),
    "degrees": lambda x: inexact(x) * (180 / math.pi),
    "rad2deg": lambda x: inexact(x) * (180 / math.pi),
    "divmod": lambda a, b: (xp.floor_divide(a, b), xp.remainder(a, b)),
    "fmax": lambda a, b: select(xp.greater(b, a) | (a != a), b, a),
    "fmin": lambda a, b: select(xp.less(b, a) | (a != a), b, a),
    "matmul": xp.matmul,
    "matvec": lambda a, b: xp.matmul(a, arrays(a, b)[1][..., None])[..., 0],
    "vecdot": xp.vecdot,
    "vecmat": lambda a, b: xp.matmul(conjugated(arrays(a, b)[0])[..., None, :], b)[..., 0, :],
}
_REDUCE: dict[np.ufunc, Callable[..., Array]] = {
    np.add: xp.sum,
    np.multiply: xp.prod,
    np.minimum: xp.min,
    np.maximum: xp.max,
    np.logical_and: xp.all,
    np.logical_or: xp.any,
}
_ACCUMULATE: dict[np.ufunc, Callable[..., Array]] = {
    np.add: xp.cumulative_sum,
    np.multiply: xp.cumulative_prod,
}


def _refuse_others(name: str, options: dict[str, Any], *known: str) -> None:
    for option in options:
        if option not in known:
            raise not_remote(f"{name} with '{option}'")


def _elementwise(
    x: Array, ufunc: np.ufunc, inputs: tuple[Any, ...], out: object, options: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    _refuse_others(name, options, "dtype")
    dtype = options.get("dtype")
    if ufunc in _ops.UFUNCS:
        row = _ops.UFUNCS[ufunc]
        # To NumPy, `dtype` is that of the result, which not every function computes in.
        if dtype is not None and ("d->d" not in ufunc.types and "dd->d" not in ufunc.types):
            raise not_remote(f"{name} with 'dtype'")
    else:
        row = _SPECIAL[name]
        if dtype is None and x.dtype.kind != "V":
            dtype = ufunc.resolve_dtypes((x.dtype, None))[0]
    wanted = None if dtype is None else _dtypes.resolve(dtype)
    values = [unwrap(value) for value in inputs]
    if wanted is not None and not np.can_cast(_ops.promoted(name, values), wanted, "same_kind"):
        raise bad_type(f"{name}: its operands do not cast to {wanted} by themselves; use astype")
    result = _ops.elementwise(x._view.handle.pipeline, row, values, out_view(name, out), wanted)
    return Array(result) if out is None else out


def call_ufunc(
    x: Array, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`x` is one of the remote arrays among the arguments."""
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    out, *others = options.pop("out", (None,))
    options = without_neutral(options)
    if options.get("dtype") is None:
        options.pop("dtype", None)
    if others:
        raise not_remote(f"{name} with 'out'")
    special = name in _SPECIAL and ufunc is getattr(
        sys.modules.get("scipy.special._ufuncs"), name, None
    )
    if method == "__call__" and (ufunc in _ops.UFUNCS or special):
        return _elementwise(x, ufunc, inputs, out, options)
    if method == "outer" and ufunc in _ops.UFUNCS:
        a, b = (into(x.device, value) for value in inputs)
        return _elementwise(x, ufunc, (a[(..., *[None] * b.ndim)], b), out, options)
    if name in _COMPOSED and ufunc is getattr(np, name):
        _refuse_others(name, options, *(["axis"] if name == "vecdot" else []))
        given = [value if is_weak(value) else into(x.device, value) for value in inputs]
        return delivered(name, _COMPOSED[name](*given, **options), out)
    table = {"reduce": _REDUCE, "accumulate": _ACCUMULATE}.get(method, {})
    if ufunc not in table:
        raise not_remote(name)
    _refuse_others(name, options, "axis", "keepdims", *(["dtype"] if ufunc in _ACCUMULATE else []))
    return delivered(name, table[ufunc](into(x.device, inputs[0]), **{"axis": 0, **options}), out)
