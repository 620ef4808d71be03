"""NumPy's functions, by name, each with those of NumPy's arguments that the server can serve."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import linalgd.array_api as xp
from linalgd._array import Array
from linalgd._errors import Error, bad_value
from linalgd._number import is_weak
from linalgd._numpy import _linalg, _statistics
from linalgd._numpy._einsum import einsum
from linalgd._numpy._options import delivered, not_remote, without_neutral
from linalgd.array_api import _sorting
from linalgd.array_api._elementwise import clamped, select
from linalgd.array_api._operands import Operand, array, arrays, inexact, into, session_for

_Function = Callable[..., Any]


def _flat_or(a: Operand, axis: int | None) -> tuple[Array, int]:
    return (array(a).reshape(-1), 0) if axis is None else (array(a), axis)


def _reduction(function: _Function) -> _Function:
    return lambda a, axis=None, *, keepdims=False: function(a, axis=axis, keepdims=keepdims)


def _typed_reduction(kind: str) -> _Function:
    return lambda a, axis=None, dtype=None, *, keepdims=False: array(a)._reduce(
        kind, axis, None, keepdims, dtype
    )


def _spread(function: _Function) -> _Function:
    def spread(
        a: Operand,
        axis: Any = None,
        dtype: Any = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
        correction: float | None = None,
    ) -> Any:
        x = array(a) if dtype is None else array(a).astype(dtype, copy=False)
        return function(
            x, axis=axis, correction=ddof if correction is None else correction, keepdims=keepdims
        )

    return spread


def _scan(function: _Function) -> _Function:
    def scan(a: Operand, axis: int | None = None, dtype: Any = None) -> Any:
        x, along = _flat_or(a, axis)
        return function(x, axis=along, dtype=dtype)

    return scan


def _ordering(function: _Function) -> _Function:
    def ordering(a: Operand, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
        x, along = _flat_or(a, axis)
        return function(x, axis=along)

    return ordering


def _full_like(
    a: Operand, fill_value: Operand, dtype: Any = None, *, shape: Any = None, device: Any = None
) -> Array:
    x = array(a)
    return xp.full(
        x.shape if shape is None else shape,
        fill_value,
        dtype=x.dtype if dtype is None else dtype,
        device=device or x.device,
    )


def _filled_like(value: int) -> _Function:
    return lambda a, dtype=None, *, shape=None, device=None: _full_like(
        a, value, dtype, shape=shape, device=device
    )


def _at_least(rank: int, x: Operand) -> Array:
    given = array(x)
    return given.reshape((1,) * (rank - given.ndim) + given.shape)


def _joining(function: _Function) -> _Function:
    def join(members: Sequence[Operand], axis: int | None = 0, *, dtype: Any = None) -> Any:
        if dtype is not None:
            members = [x.astype(dtype, copy=False) for x in arrays(*members)]
        return function(members, axis=axis)

    return join


def _hstack(tup: Sequence[Operand]) -> Array:
    members = [_at_least(1, x) for x in arrays(*tup)]
    return xp.concat(members, axis=0 if members[0].ndim == 1 else 1)


def _append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    return xp.concat([arr, values], axis=axis)


def _dot(a: Operand, b: Operand) -> Array:
    x, y = arrays(a, b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    return x @ y if y.ndim <= 2 else xp.tensordot(x, y, axes=([-1], [-2]))


def _inner(a: Operand, b: Operand) -> Array:
    x, y = arrays(a, b)
    return x * y if x.ndim == 0 or y.ndim == 0 else xp.tensordot(x, y, axes=([-1], [-1]))


def _diag(v: Operand, k: int = 0) -> Array:
    x = array(v)
    if x.ndim == 2:
        return x.diagonal(k).copy()
    if x.ndim != 1:
        raise bad_value(f"diag needs a vector or a matrix, not shape {list(x.shape)}")
    result = x.device.zeros((x.size + abs(k),) * 2, x.dtype)
    result.diagonal(k)[...] = x
    return result


def _triangle(function: _Function) -> _Function:
    return lambda m, k=0: function(xp.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, k=k)


def _clip(
    a: Operand,
    a_min: Operand = None,
    a_max: Operand = None,
    *,
    min: Operand = None,
    max: Operand = None,
) -> Array:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    return clamped(into(session_for(a, low, high), a), low, high)


def _round(a: Operand, decimals: int = 0) -> Array:
    x = array(a)
    if decimals == 0 or (decimals > 0 and x.dtype.kind in "biu"):
        return xp.round(x)
    scale = 10.0 ** abs(decimals)
    rounded = xp.round(x * scale) / scale if decimals > 0 else xp.round(x / scale) * scale
    return rounded.astype(x.dtype, copy=False)


def _unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    if axis is not None and array(ar).ndim != 1:
        raise not_remote("unique with 'axis'")
    wanted = (True, return_index, return_inverse, return_counts)
    if not any(wanted[1:]):
        return _sorting.distinct(ar, equal_nan=equal_nan)
    found = _sorting.unique(ar, equal_nan=equal_nan)
    return tuple(part for part, flag in zip(found, wanted, strict=True) if flag)


def _isclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    session = session_for(a, b)
    x, y = (v if is_weak(v) else inexact(into(session, v)) for v in (a, b))
    size = abs(y)
    close = ((abs(x - y) <= atol + rtol * size) & (size < math.inf)) | (x == y)
    result: Array = close | ((x != x) & (y != y)) if equal_nan else close
    return result


def _array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> bool:
    x, y = arrays(a1, a2)
    if x.shape != y.shape:
        return False
    return bool(xp.all((x == y) | (xp.isnan(x) & xp.isnan(y)) if equal_nan else x == y))


def _nan_to_num(x: Operand, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    given = array(x)
    if given.dtype.kind in "biu":
        return given.copy()
    if given.dtype.kind == "c":
        raise not_remote("nan_to_num of complex numbers")
    largest = xp.finfo(given).max
    result = select(xp.isnan(given), nan, given)
    result[given == math.inf] = largest if posinf is None else posinf
    result[given == -math.inf] = -largest if neginf is None else neginf
    return result


def _take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    x, along = _flat_or(into(session_for(arr, indices), arr), axis)
    return xp.take_along_axis(x, indices, axis=along)


def _swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    return Array(a._view.derive("swapaxes", lambda layout: layout.swapaxes(axis1, axis2)))


# Those whose arguments are the standard's.
_STANDARD = """
    astype broadcast_arrays broadcast_to cumulative_prod cumulative_sum diff expand_dims imag
    matrix_transpose meshgrid nonzero real result_type unique_all unique_counts unique_inverse
    unique_values unstack where
""".split()  # noqa: SIM905
_STATISTICS = "average corrcoef cov median nanmax nanmean nanmin nansum percentile quantile".split()  # noqa: SIM905

_FUNCTIONS: dict[str, _Function] = {
    **{name: getattr(xp, name) for name in _STANDARD},
    **{name: getattr(_statistics, name) for name in _STATISTICS},
    # What an array is.
    "can_cast": lambda from_, to, casting="safe": np.can_cast(from_.dtype, to, casting),
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
    "ndim": lambda a: a.ndim,
    "shape": lambda a: a.shape,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
    # Making and rearranging.
    "append": _append,
    "atleast_1d": lambda x: _at_least(1, x),
    "atleast_2d": lambda x: _at_least(2, x),
    "column_stack": lambda tup: xp.concat(
        [x if x.ndim > 1 else x.reshape(x.size, 1) for x in arrays(*tup)], axis=1
    ),
    "concatenate": _joining(xp.concat),
    "copy": lambda a: a.copy(),
    "diag": _diag,
    "diagonal": lambda a, offset=0, axis1=0, axis2=1: a.diagonal(offset, axis1, axis2),
    "empty_like": _filled_like(0),
    "flip": lambda m, axis=None: xp.flip(m, axis=axis),
    "full_like": _full_like,
    "hstack": _hstack,
    "linspace": lambda start, stop, num=50, endpoint=True, *, dtype=None: xp.linspace(
        start, stop, num, endpoint=endpoint, dtype=dtype
    ),
    "moveaxis": lambda a, source, destination: xp.moveaxis(a, source, destination),
    "ones_like": _filled_like(1),
    "ravel": lambda a: a.reshape(-1),
    "repeat": lambda a, repeats, axis=None: xp.repeat(a, repeats, axis=axis),
    "reshape": lambda a, shape, *, copy=None: xp.reshape(a, shape, copy=copy),
    "roll": lambda a, shift, axis=None: xp.roll(a, shift, axis=axis),
    "squeeze": lambda a, axis=None: xp.squeeze(a, axis),
    "stack": _joining(xp.stack),
    "swapaxes": _swapaxes,
    "take": lambda a, indices, axis=None: xp.take(a, indices, axis=axis),
    "take_along_axis": _take_along_axis,
    "tile": lambda A, reps: xp.tile(A, reps),  # noqa: N803
    "transpose": lambda a, axes=None: a.transpose(axes),
    "tril": _triangle(xp.tril),
    "triu": _triangle(xp.triu),
    "vstack": lambda tup: xp.concat([_at_least(2, x) for x in arrays(*tup)]),
    "zeros_like": _filled_like(0),
    # Elementwise.
    "allclose": lambda a, b, rtol=1e-5, atol=1e-8, equal_nan=False: bool(
        xp.all(_isclose(a, b, rtol, atol, equal_nan))
    ),
    "angle": lambda z: xp.atan2(z.imag, z.real),
    "around": _round,
    "array_equal": _array_equal,
    "clip": _clip,
    "isclose": _isclose,
    "nan_to_num": _nan_to_num,
    "round": _round,
    # Reductions and scans.
    "all": _reduction(xp.all),
    "amax": _reduction(xp.max),
    "amin": _reduction(xp.min),
    "any": _reduction(xp.any),
    "argmax": _reduction(xp.argmax),
    "argmin": _reduction(xp.argmin),
    "count_nonzero": _reduction(xp.count_nonzero),
    "cumprod": _scan(xp.cumulative_prod),
    "cumsum": _scan(xp.cumulative_sum),
    "max": _reduction(xp.max),
    "mean": _typed_reduction("mean"),
    "min": _reduction(xp.min),
    "prod": _typed_reduction("prod"),
    "ptp": _reduction(lambda a, **options: xp.max(a, **options) - xp.min(a, **options)),
    "std": _spread(xp.std),
    "sum": _typed_reduction("sum"),
    "trace": lambda a, offset=0, axis1=0, axis2=1, dtype=None: a.diagonal(offset, axis1, axis2).sum(
        -1, dtype
    ),
    "var": _spread(xp.var),
    # Sorting and searching.
    "argsort": _ordering(xp.argsort),
    "argwhere": lambda a: xp.stack(xp.nonzero(a), axis=1),
    "flatnonzero": lambda a: xp.nonzero(a.reshape(-1))[0],
    "isin": lambda element, test_elements, assume_unique=False, invert=False: xp.isin(
        *arrays(element, test_elements), invert=invert
    ),
    "searchsorted": lambda a, v, side="left", sorter=None: xp.searchsorted(
        *arrays(a, v), side=side, sorter=sorter
    ),
    "sort": _ordering(xp.sort),
    "unique": _unique,
    # Products.
    "cross": lambda a, b, *, axis=-1: xp.linalg.cross(a, b, axis=axis),
    "dot": _dot,
    "einsum": einsum,
    "inner": _inner,
    "outer": lambda a, b: xp.linalg.outer(a, b),
    "tensordot": lambda a, b, axes=2: xp.tensordot(a, b, axes=axes),
    "vdot": lambda a, b: xp.vecdot(*(x.reshape(-1) for x in arrays(a, b))),
}

# NumPy 2.0 lacks a few of the names.
FUNCTIONS: dict[object, _Function] = {
    getattr(module, name): function
    for module, table in ((np, _FUNCTIONS), (np.linalg, _linalg.FUNCTIONS))
    for name, function in table.items()
    if hasattr(module, name)
}


# Those that NumPy hands over only when they are called with `like=`.
_CREATING: dict[object, _Function] = {
    np.arange: xp.arange,
    np.array: lambda obj, dtype=None, *, device, copy=True: xp.asarray(
        obj, dtype=dtype, device=device, copy=copy
    ),
    np.asarray: lambda a, dtype=None, *, device, copy=None: xp.asarray(
        a, dtype=dtype, device=device, copy=copy
    ),
    np.empty: lambda shape, dtype=None, *, device: xp.empty(shape, dtype=dtype, device=device),
    np.eye: lambda N, M=None, k=0, dtype=None, *, device: xp.eye(  # noqa: N803
        N, M, k=k, dtype=dtype, device=device
    ),
    np.full: lambda shape, fill_value, dtype=None, *, device: xp.full(
        shape, fill_value, dtype=dtype, device=device
    ),
    np.ones: lambda shape, dtype=None, *, device: xp.ones(shape, dtype=dtype, device=device),
    np.zeros: lambda shape, dtype=None, *, device: xp.zeros(shape, dtype=dtype, device=device),
}


def call_function(
    x: Array, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`x` is one of the remote arrays among the arguments, or `like`."""
    name, remote = function.__name__, FUNCTIONS.get(function)
    if remote is None:
        if function not in _CREATING:
            raise not_remote(name)
        remote, options = _CREATING[function], {**options, "device": x.device}
    try:
        if not options:
            return remote(*arguments)
        if name in ("ravel", "reshape") and options.get("order") not in ("C", None):
            raise not_remote(f"{name} with 'order'")
        options = without_neutral(options)
        out = options.pop("out", None)
        return delivered(name, remote(*arguments, **options), out)
    except Error:
        raise
    except TypeError as error:
        # Binding is slow, so it only serves to explain a failure.
        signature = inspect.signature(remote)
        unknown = [option for option in options if option not in signature.parameters]
        if unknown:
            raise not_remote(f"{name} with '{unknown[0]}'") from error
        try:
            signature.bind(*arguments, **options)
        except TypeError:
            raise not_remote(f"{name} with these positional arguments") from None
        raise
