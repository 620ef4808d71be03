"""The ops on arrays, with NumPy's rules for promotion, broadcasting and `out`.

An input is a view, or anything that NumPy takes for an array. An op names its views by handle, so
whoever builds one holds on to them until it is enqueued.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linalgd import _dtypes, _rules
from linalgd._dtypes import DType
from linalgd._errors import bad_type, bad_value
from linalgd._host import host_array
from linalgd._pipeline import Pipeline
from linalgd._rules import Shape, ShapeLike
from linalgd._tables import FUNCTIONS, REDUCTIONS
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op

Input: TypeAlias = View | NDArray[Any]

# Up to this size an array travels inside an op or its reply.
_MAX_INLINE_BYTES = 512 << 10
_AS_BYTES = types_pb2.Output(encoding=types_pb2.ENCODING_BYTES)


def as_input(source: object, target: DType | None = None) -> Input:
    return source if isinstance(source, View) else host_array(source, target)


def _is_inline(shape: Shape, dtype: DType) -> bool:
    return math.prod(shape) * dtype.itemsize <= _MAX_INLINE_BYTES


def _inline(source: NDArray[Any], dtype: DType) -> types_pb2.Operand:
    operand = types_pb2.Operand()
    tensor = operand.tensor
    tensor.dtype, tensor.opaque_size_bytes = _dtypes.to_wire(dtype)
    tensor.shape.extend(source.shape)
    tensor.data = source.astype(dtype, copy=False).tobytes()
    return operand


class Operand:
    """An input as `dtype`, cast or uploaded if need be. `message` is good while this is held."""

    __slots__ = ("_view", "message")

    def __init__(self, pipeline: Pipeline, op: str, name: str, source: Input, dtype: DType) -> None:
        if isinstance(source, View):
            source.handle.check_session(op, name, pipeline)
            self._view = source if source.dtype == dtype else copy(source, dtype)
        else:
            _dtypes.check_cast(op, source.dtype, dtype)
            if _is_inline(_rules.check_shape(op, source.shape), dtype):
                self.message = _inline(source, dtype)
                return
            self._view = upload(pipeline, source, dtype)
        self.message = self._view.operand


def zeros(pipeline: Pipeline, shape: Shape, dtype: DType) -> View:
    code, size = _dtypes.to_wire(dtype)
    _rules.check_shape("create_buffer", shape)
    op = Op(create_buffer=ops_pb2.CreateBufferOp(dtype=code, opaque_size_bytes=size, shape=shape))
    return View(pipeline.create(op, op.create_buffer), dtype, shape)


def upload(pipeline: Pipeline, source: NDArray[Any], dtype: DType) -> View:
    _dtypes.check_cast("asarray", source.dtype, dtype)
    if _is_inline(_rules.check_shape("asarray", source.shape), dtype):
        op = Op(copy=ops_pb2.CopyOp(source=_inline(source, dtype)))
        return View(pipeline.create(op, op.copy.output), dtype, source.shape)
    view = zeros(pipeline, source.shape, dtype)
    _write(view, source)
    return view


def _write(target: View, source: NDArray[Any]) -> None:
    if source.flags.f_contiguous and not source.flags.c_contiguous:
        # The device transposes far faster than the host.
        target, source = target.derive("transpose", np.transpose), source.T
    target.handle.pipeline.upload(target.writable("copy"), source, target.dtype)


def download(source: View) -> NDArray[Any]:
    pipeline = source.handle.pipeline
    if _is_inline(source.shape, source.dtype):
        result = pipeline.call(Op(copy=ops_pb2.CopyOp(source=source.operand, output=_AS_BYTES)))
        return np.ndarray(source.shape, source.dtype, bytearray(result.tensor.data))
    target = np.empty(source.shape, source.dtype)
    pipeline.download(source.operand.view, target)
    return target


def copy(source: View, dtype: DType) -> View:
    _dtypes.check_cast("copy", source.dtype, dtype)
    op = Op(copy=ops_pb2.CopyOp(source=source.operand))
    if dtype != source.dtype:
        op.copy.dtype = _dtypes.to_wire(dtype)[0]
    return View(source.handle.pipeline.create(op, op.copy.output), dtype, source.shape)


def reshape(source: View, shape: Shape) -> View:
    return source.reshape(shape) or reshape(copy(source, source.dtype), shape)


def assign(target: View, value: object) -> None:
    """`target[...] = value`."""
    output = types_pb2.Output(view=target.writable("copy"))
    if type(value) in (int, float) and not _dtypes.is_opaque(target.dtype):
        value = _python_number(value, target.dtype)
    source = as_input(value, target.dtype)
    _dtypes.check_cast("copy", source.dtype, target.dtype)
    # NumPy drops leading axes of length 1.
    spare = len(source.shape) - len(target.shape)
    if spare > 0 and set(source.shape[:spare]) == {1}:
        source = _reshaped(source, source.shape[spare:])
    _rules.check_broadcasts_to("copy", source.shape, target.shape)
    if isinstance(source, View):
        # `x[i] += y` ends by assigning x[i] to itself.
        if source.same_elements(target):
            return
        dtype = source.dtype
    else:
        dtype = target.dtype
        if source.shape == target.shape and not _is_inline(source.shape, dtype):
            _write(target, source)
            return
    pipeline = target.handle.pipeline
    operand = Operand(pipeline, "copy", "source", source, dtype)
    pipeline.enqueue(Op(copy=ops_pb2.CopyOp(source=operand.message, output=output)))


def _reshaped(source: Input, shape: Shape) -> Input:
    return reshape(source, shape) if isinstance(source, View) else source.reshape(shape)


def _python_number(value: object, dtype: DType) -> NDArray[Any]:
    try:
        return np.array(value, dtype)
    except (OverflowError, ValueError):
        raise bad_value(f"value {value} is out of range for {_dtypes.name(dtype)}") from None


def fill(target: View, value: types_pb2.Scalar) -> None:
    target.handle.pipeline.enqueue(Op(fill=ops_pb2.FillOp(x=target.writable("fill"), value=value)))


def scal(target: View, alpha: object) -> None:
    _rules.check_float("scal", "x", target.dtype)
    if type(alpha) is not float:
        alpha = float(_python_number(_dtypes.real_number("scal: alpha", alpha), np.dtype(float)))
    target.handle.pipeline.enqueue(Op(scal=ops_pb2.ScalOp(x=target.writable("scal"), alpha=alpha)))


@functools.cache
def _promote(ufunc: np.ufunc, types: tuple[DType | type, ...]) -> DType:
    try:
        dtype: DType = ufunc.resolve_dtypes((*types, None))[-1]
    except TypeError:
        names = " and ".join(t.__name__ if isinstance(t, type) else _dtypes.name(t) for t in types)
        raise bad_type(f"{ufunc.__name__} does not take {names}") from None
    return dtype.newbyteorder("=")


def _promoted(ufunc: np.ufunc, values: Sequence[object]) -> tuple[DType, list[Input]]:
    """The dtype that `ufunc` computes in, and its inputs. Python's numbers adapt to the arrays."""
    mixed: list[Any] = [x if type(x) in (int, float) else as_input(x) for x in values]
    types: Any = tuple([getattr(x, "dtype", type(x)) for x in mixed])
    dtype = _promote(ufunc, types)
    return dtype, [x if hasattr(x, "dtype") else _python_number(x, dtype) for x in mixed]


def _check_out(op: str, pipeline: Pipeline, out: View, dtype: DType) -> None:
    out.handle.check_session(op, "out", pipeline)
    out.writable(op)
    if not _dtypes.is_float(out.dtype):
        raise bad_type(
            f"{op}: out must hold floats like the result, which is {_dtypes.name(dtype)}, "
            f"not {_dtypes.name(out.dtype)}"
        )


def _copy_to_out(result: View, out: View | None) -> View:
    if out is None:
        return result
    assign(out, result)
    return out


def _check_out_shape(op: str, out: View, shape: Shape) -> None:
    if out.shape != shape:
        raise bad_value(
            f"{op}: output must have the result's shape {list(shape)}, not {list(out.shape)}"
        )


def elementwise(
    pipeline: Pipeline, ufunc: np.ufunc, values: Sequence[object], out: View | None = None
) -> View:
    dtype, inputs = _promoted(ufunc, values)
    _rules.check_float("map", "a", dtype)
    shape = _rules.broadcast("map", inputs[0].shape, inputs[-1].shape)
    if out is not None:
        _check_out("map", pipeline, out, dtype)
        _rules.check_broadcasts_to("map: output", shape, out.shape)
    # As in NumPy, a square is a product, which is exact and far cheaper.
    square = ufunc is np.power and type(values[1]) in (int, float) and values[1] == 2
    a = Operand(pipeline, "map", "a", inputs[0], dtype)
    op = Op(map=ops_pb2.MapOp(kind=FUNCTIONS[np.multiply if square else ufunc], a=a.message))
    if len(inputs) == 2:
        b = a if square else Operand(pipeline, "map", "b", inputs[1], dtype)
        op.map.b.CopyFrom(b.message)
    if out is None or out.dtype != dtype:
        return _copy_to_out(View(pipeline.create(op, op.map.output), dtype, shape), out)
    op.map.output.view.CopyFrom(out.operand.view)
    pipeline.enqueue(op)
    return out


def matmul(pipeline: Pipeline, values: Sequence[object], out: View | None = None) -> View:
    dtype, (left, right) = _promoted(np.matmul, [as_input(value) for value in values])
    _rules.check_linalg_dtype("matmul", "a", dtype)
    shape = _rules.matmul_shape(left.shape, right.shape)
    if out is not None:
        _check_out("matmul", pipeline, out, dtype)
        _check_out_shape("matmul", out, shape)
    a = Operand(pipeline, "matmul", "a", left, dtype)
    b = Operand(pipeline, "matmul", "b", right, dtype)
    op = Op(matmul=ops_pb2.MatmulOp(a=a.message, b=b.message))
    return _copy_to_out(View(pipeline.create(op, op.matmul.output), dtype, shape), out)


def reduce(kind: str, x: View, axis: ShapeLike | None, out: View | None, keepdims: bool) -> View:
    _rules.check_float(kind, "x", x.dtype)
    pipeline, full = x.handle.pipeline, x.shape
    axes = range(len(full)) if axis is None else sorted(_rules.axes(kind, axis, full))
    if 0 in full and not REDUCTIONS[kind].takes_empty and any(full[i] == 0 for i in axes):
        raise bad_value(
            f"{kind}: x needs at least one element to reduce, but has shape {list(full)}"
        )
    kept = () if axis is None else tuple(n for i, n in enumerate(full) if i not in axes)
    shape = tuple(1 if i in axes else n for i, n in enumerate(full)) if keepdims else kept
    if out is not None:
        _check_out(kind, pipeline, out, x.dtype)
        _check_out_shape(kind, out, shape)

    along = None
    if len(axes) == 1:
        along = axes[0]
    elif len(axes) < len(full):
        # The server reduces one axis or all, so several become one.
        order = [i for i in range(len(full)) if i not in axes] + list(axes)
        x = x.derive(kind, lambda layout: layout.transpose(order))
        x = reshape(x, (*kept, math.prod(full[i] for i in axes)))
        along = len(kept)
    if kind == "mean":
        # The one reduction that has an op of its own.
        op = Op(mean=ops_pb2.MeanOp(x=x.operand, axis=along))
        output = op.mean.output
    else:
        op = Op(reduce=ops_pb2.ReduceOp(kind=REDUCTIONS[kind].wire, x=x.operand, axis=along))
        output = op.reduce.output
    result = View(pipeline.create(op, output), x.dtype, kept)
    return _copy_to_out(reshape(result, shape) if shape != kept else result, out)
