"""Functions that make arrays. Without a `device`, see `_devices.default`."""

import cmath
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from linalgd import _devices, _dtypes, _ops, _rules
from linalgd._array import Array, unwrap
from linalgd._errors import bad_value
from linalgd._host import host_array
from linalgd._rules import ShapeLike
from linalgd._session import Session
from linalgd.array_api import _operands
from linalgd.array_api._elementwise import select
from linalgd.array_api._operands import Operand, array, find_session, into

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def iota(session: Session, count: int) -> Array:
    """The int64 numbers below `count`."""
    one = session.asarray(np.int64(1))._view
    numbers = Array(_ops.scan("sum", one.broadcast_to(_rules.check_shape("arange", (count,))), 0))
    numbers -= 1
    return numbers


def _session(device: Session | None, like: object) -> Session:
    return _devices.resolve(find_session(like) if device is None else device)


def _is_host_list(obj: object, target: _dtypes.DType) -> bool:
    """Whether it is a list of real numbers."""
    if not isinstance(obj, list | tuple) or find_session(obj) is not None:
        return False
    return host_array(obj, target).dtype.kind in "iuf"


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
    copy: bool | None = None,
) -> Array:
    """Uploads `obj`. Remote arrays, also in a list, need no upload unless `device` differs."""
    session = _session(device, obj)
    wanted = None if dtype is None else _dtypes.resolve(dtype)
    if isinstance(obj, Array):
        if type(obj) is Array and obj.device is session and (wanted is None or wanted == obj.dtype):
            return obj.copy() if copy else obj
    elif wanted is not None and wanted.kind in "iu" and _is_host_list(obj, wanted):
        # Straight to the dtype, since on the way large integers might wrap or become floats.
        obj = _dtypes.python_number(obj, wanted)
    if copy is False:
        raise bad_value("asarray: copy is False, but an upload, a move or a cast is a copy")
    return into(session, obj.to_device(session) if isinstance(obj, Array) else obj, wanted)


def from_dlpack(x: Any, /, *, device: Session | None = None, copy: bool | None = None) -> Array:
    """Uploads an array that lies on the host."""
    if not isinstance(x, Array):
        if copy is False:
            raise BufferError("from_dlpack: copy is False, but an upload is a copy")
        x = x if isinstance(x, np.ndarray) else np.from_dlpack(x)
    return asarray(x, device=device, copy=copy)


def zeros(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    return _devices.resolve(device).zeros(shape, _dtypes.FLOAT if dtype is None else dtype)


def empty(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    """Zeros, since the server never shows what its memory held."""
    return zeros(shape, dtype=dtype, device=device)


def ones(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    return _devices.resolve(device).full(shape, 1, _dtypes.FLOAT if dtype is None else dtype)


def full(
    shape: ShapeLike,
    fill_value: Operand,
    *,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
) -> Array:
    if dtype is None:
        dtype = _ops.as_input(unwrap(fill_value)).dtype
    result = _session(device, fill_value).zeros(shape, dtype)
    result[...] = fill_value
    return result


def _like(x: Operand, dtype: DTypeLike | None, device: Session | None) -> dict[str, Any]:
    given = _ops.as_input(unwrap(x))
    wanted = given.dtype if dtype is None else dtype
    return {"shape": given.shape, "dtype": wanted, "device": _session(device, x)}


def zeros_like(
    x: Operand, /, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    return zeros(**_like(x, dtype, device))


def empty_like(
    x: Operand, /, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    return empty(**_like(x, dtype, device))


def ones_like(
    x: Operand, /, *, dtype: DTypeLike | None = None, device: Session | None = None
) -> Array:
    return ones(**_like(x, dtype, device))


def full_like(
    x: Operand,
    /,
    fill_value: Operand,
    *,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
) -> Array:
    return full(fill_value=fill_value, **_like(x, dtype, device))


def _clamped_offset(k: int, rows: int, columns: int) -> int:
    return max(-rows, min(_rules.integer("k", k), columns))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
) -> Array:
    result = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device)
    result.diagonal(_clamped_offset(k, *result.shape)).fill(1)
    return result


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Array | np.ndarray | np.generic) else value


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
) -> Array:
    """Floats are `start + i * step` in float64, rounded to `dtype`."""
    session = _session(device, (start, stop, step))
    ends = (0, start) if stop is None else (start, stop)
    first, end, stride = given = [
        _dtypes.real_number("arange: each argument", _number(x)) for x in (*ends, step)
    ]
    if stride == 0 or not all(map(math.isfinite, (first, end, (end - first) / stride))):
        raise bad_value(f"arange: there is no count from {first} to {end} in steps of {stride}")
    whole = all(isinstance(x, int) for x in given)
    steps = -((first - end) // stride) if whole else math.ceil((end - first) / stride)
    count = max(int(steps), int(first < end if stride > 0 else first > end))
    wanted = _dtypes.resolve((np.int64 if whole else np.float64) if dtype is None else dtype)
    numbers = iota(session, count)
    if wanted.kind in "iu" and isinstance(first, int) and isinstance(stride, int):
        _dtypes.python_number([first, first + (count - 1) * stride] if count else [], wanted)
        # Sums and products wrap, so these are right in any dtype that holds the ends.
        first, stride = ((x + 2**63) % 2**64 - 2**63 for x in (first, stride))
    else:
        numbers, first, stride = numbers.astype(np.float64), float(first), float(stride)
    if stride != 1 and count > 1:
        numbers *= stride
    if first != 0:
        numbers += first
    return numbers.astype(wanted, copy=False)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Session | None = None,
    endpoint: bool = True,
) -> Array:
    session, count = _session(device, (start, stop)), _rules.integer("linspace: num", num)
    first, last = _number(start) * 1.0, _number(stop) * 1.0
    steps = max(count - 1 if endpoint else count, 1)
    numbers = iota(session, count)
    if cmath.isfinite(last - first):
        result: Array = numbers * ((last - first) / steps) + first
    else:
        result = (numbers * ((last / 2 - first / 2) / steps) + first / 2) * 2
    if endpoint and count > 1:
        result[-1] = last
    if dtype is None:
        return result
    wanted = _dtypes.resolve(dtype)
    return (result // 1 if wanted.kind in "iu" else result).astype(wanted, copy=False)


def meshgrid(*arrays: Operand, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise bad_value(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = _operands.arrays(*arrays) if arrays else []
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = tuple(vectors[axis].size for axis in axes)
    lines = [
        x.reshape([x.size if i == axis else 1 for i in range(len(axes))])
        for x, axis in zip(vectors, axes, strict=True)
    ]
    return tuple(Array(line._view.broadcast_to(shape)).copy() for line in lines)


def _on_or_below(name: str, x: Array, k: int) -> Array:
    _rules.check_matrices(name, x.shape)
    rows, columns = x.shape[-2:]
    ends = iota(x.device, rows)[:, None] + _clamped_offset(k, rows, columns)
    return ends >= iota(x.device, columns)


def tril(x: Operand, /, *, k: int = 0) -> Array:
    given = array(x)
    return select(_on_or_below("tril", given, k), given, False)


def triu(x: Operand, /, *, k: int = 0) -> Array:
    given = array(x)
    return select(_on_or_below("triu", given, k - 1), False, given)
