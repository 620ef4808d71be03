"""Reductions and scans."""

import functools
import math

from linalgd import _dtypes, _rules
from linalgd._dtypes import DType, Kinds
from linalgd._errors import bad_value
from linalgd._framing import field, key
from linalgd._ops._map import elementwise
from linalgd._ops._transfer import copy, reshape
from linalgd._rules import Shape, ShapeLike
from linalgd._tables import REDUCTIONS
from linalgd._view import View
from linalgd.v1 import ops_pb2
from linalgd.v1.ops_pb2 import Op


def _as(x: View, dtype: DType | None) -> View:
    return x if dtype is None or x.dtype == dtype else copy(x, dtype)


@functools.lru_cache(maxsize=1024)
def _shapes(kind: str, full: Shape, given: Shape | None, keepdims: bool) -> tuple[Shape, ...]:
    """The sorted axes, the shape without them, and the shape of the result."""
    axes = range(len(full)) if given is None else sorted(_rules.axes(kind, given, full))
    if not REDUCTIONS[kind].takes_empty and any(full[i] == 0 for i in axes):
        raise bad_value(
            f"{kind}: x needs at least one element to reduce, but has shape {list(full)}"
        )
    kept = tuple(n for i, n in enumerate(full) if i not in axes)
    shape = tuple(1 if i in axes else n for i, n in enumerate(full)) if keepdims else kept
    return tuple(axes), kept, shape


def reduce(
    kind: str, x: View, axis: ShapeLike | None, keepdims: bool, dtype: DType | None = None
) -> View:
    """With `dtype`, the elements are cast to it, and so is the result."""
    full = x.shape
    given = None if axis is None else _rules.integers(f"{kind}: axis", axis)
    axes, kept, shape = _shapes(kind, full, given, bool(keepdims))
    x = _as(x, dtype)
    if full and not axes:
        # To the server, no axes means all.
        count = math.prod(full)
        result = _reduce(kind, reshape(x, (count, 1)), (1,), (count,))
    else:
        result = _reduce(kind, x, axes, kept)
    return _as(result if result.shape == shape else reshape(result, shape), dtype)


@functools.lru_cache(maxsize=1024)
def _fields(kind: str, axes: Shape | None) -> tuple[bytes, bytes, bytes, bytes]:
    """The keys of the op, its operand and its output, and its other fields. None means all axes."""
    along = axes[0] if axes and len(axes) == 1 else None
    several = axes if along is None else None
    message: ops_pb2.MeanOp | ops_pb2.ReduceOp
    if kind == "mean" and several is None:
        # The one reduction that has an op of its own.
        name, message = "mean", ops_pb2.MeanOp(axis=along)
    else:
        name, wire = "reduce", REDUCTIONS[kind].wire
        message = ops_pb2.ReduceOp(kind=wire, axis=along, axes=several)
    return key(Op, name), key(message, "x"), key(message, "output"), message.SerializeToString()


def _reduce(kind: str, x: View, axes: Shape, kept: Shape) -> View:
    row, pipeline = REDUCTIONS[kind], x.handle.pipeline
    if row.takes == Kinds.INEXACT and x.dtype.kind in "biu":
        if kind == "mean" and x.dtype == _dtypes.BOOL:
            # A count is exact, and spares a copy of eight times the size.
            count = math.prod(x.shape[i] for i in axes)
            return elementwise(pipeline, "divide", [_reduce("sum", x, axes, kept), count])
        x = copy(x, _dtypes.FLOAT)
    dtype = _rules.result_dtype(kind, "x", x.dtype, row.takes, row.gives)
    op, operand, output, fields = _fields(kind, axes if kept or len(axes) == 1 else None)
    result = View(pipeline.compute(op, fields + field(operand, x.encoded), output), dtype, kept)
    # Version 0.1.0 of the server ignores `axes`. A layout makes it refuse what it then computes.
    return reshape(result, kept) if kept and len(axes) > 1 else result


def scan(kind: str, x: View, axis: int, dtype: DType | None = None) -> View:
    """The running "sum" or "prod". `dtype` is as for `reduce`."""
    name, row = f"cumulative_{kind}", REDUCTIONS[kind]
    along = _rules.axis(name, axis, x.shape)
    x = _as(x, dtype)
    result = _rules.result_dtype(name, "x", x.dtype, row.takes, row.gives)
    op = Op(scan=ops_pb2.ScanOp(kind=row.wire, x=x.operand, axis=along))
    return _as(View(x.handle.pipeline.create(op, op.scan.output), result, x.shape), dtype)
