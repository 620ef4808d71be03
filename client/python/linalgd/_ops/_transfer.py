"""The ops that make, move and write arrays, and what all ops share: operands and `out`."""

import functools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linalgd import _dtypes, _rules
from linalgd._dtypes import DType
from linalgd._errors import bad_type, bad_value
from linalgd._framing import field, key
from linalgd._host import host_array
from linalgd._pipeline import Pipeline, this_thread
from linalgd._rules import Shape
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op

Input: TypeAlias = View | NDArray[Any]

# Python's numbers, which take on the dtype of the arrays that they meet.
WEAK_TYPES = (int, float, complex)

# Up to this size an array travels inside an op or its reply.
MAX_INLINE_BYTES = 512 << 10
_AS_BYTES = types_pb2.Output(encoding=types_pb2.ENCODING_BYTES)
_TENSOR = key(types_pb2.Operand, "tensor")
_DATA = key(types_pb2.Tensor, "data")


def as_input(source: object, target: DType | None = None) -> Input:
    return source if isinstance(source, View) else host_array(source, target)


def _is_inline(shape: Shape, dtype: DType) -> bool:
    if this_thread.recording is not None:
        # The server would upload more than one element again at each call.
        return math.prod(shape) <= 1
    return math.prod(shape) * dtype.itemsize <= MAX_INLINE_BYTES


@functools.lru_cache(maxsize=1024)
def _tensor_fields(dtype: DType, shape: Shape) -> bytes:
    code, size = _dtypes.to_wire(dtype)
    return types_pb2.Tensor(dtype=code, opaque_size_bytes=size, shape=shape).SerializeToString()


def encode_inline(source: NDArray[Any], dtype: DType) -> bytes:
    """A serialized Operand that holds the elements."""
    data = field(_DATA, source.astype(dtype, copy=False).tobytes())
    return field(_TENSOR, _tensor_fields(dtype, source.shape) + data)


def _inline(source: NDArray[Any], dtype: DType) -> types_pb2.Operand:
    return types_pb2.Operand.FromString(encode_inline(source, dtype))


class Operand:
    """An input as `dtype`, cast or uploaded if need be. It can be named while this is held."""

    __slots__ = ("_view", "encoded")

    def __init__(self, pipeline: Pipeline, op: str, name: str, source: Input, dtype: DType) -> None:
        if isinstance(source, View):
            source.handle.check_session(op, name, pipeline)
            self._view = source if source.dtype == dtype else copy(source, dtype)
        else:
            _dtypes.check_cast(op, source.dtype, dtype)
            if _is_inline(_rules.check_shape(op, source.shape), dtype):
                self.encoded = encode_inline(source, dtype)
                return
            self._view = upload(pipeline, source, dtype)
        self.encoded = self._view.encoded

    @property
    def message(self) -> types_pb2.Operand:
        return types_pb2.Operand.FromString(self.encoded)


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
    if this_thread.recording is not None:
        pipeline.resolve()
        return this_thread.recording.constant(source, dtype)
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
    result = source.reshape(shape) or reshape(copy(source, source.dtype), shape)
    if this_thread.recording is not None:
        this_thread.recording.note_reshape(source, result)
    return result


def value_for(value: object, dtype: DType, shape: Shape) -> Input:
    """`value`, checked for being assigned to elements of that dtype and shape."""
    if type(value) in WEAK_TYPES and not _dtypes.is_opaque(dtype):
        value = _dtypes.python_number(value, dtype)
    source = as_input(value, dtype)
    _dtypes.check_cast("copy", source.dtype, dtype)
    # NumPy drops leading axes of length 1.
    spare = len(source.shape) - len(shape)
    if spare > 0 and set(source.shape[:spare]) == {1}:
        source = reshaped(source, source.shape[spare:])
    _rules.check_broadcasts_to("copy", source.shape, shape)
    return source


def assign(target: View, value: object) -> None:
    """`target[...] = value`."""
    output = types_pb2.Output(view=target.writable("copy"))
    source = value_for(value, target.dtype, target.shape)
    if isinstance(source, View):
        # `x[i] += y` ends by assigning x[i] to itself.
        if source.same_elements(target):
            return
        dtype = source.dtype
    else:
        dtype = target.dtype
        direct = source.shape == target.shape and this_thread.recording is None
        if direct and not _is_inline(source.shape, dtype):
            _write(target, source)
            return
    pipeline = target.handle.pipeline
    operand = Operand(pipeline, "copy", "source", source, dtype)
    pipeline.enqueue(Op(copy=ops_pb2.CopyOp(source=operand.message, output=output)))


def reshaped(source: Input, shape: Shape) -> Input:
    return reshape(source, shape) if isinstance(source, View) else source.reshape(shape)


def fill(target: View, value: types_pb2.Scalar) -> None:
    target.handle.pipeline.enqueue(Op(fill=ops_pb2.FillOp(x=target.writable("fill"), value=value)))


def check_out(op: str, pipeline: Pipeline, out: View, dtype: DType) -> None:
    """As in NumPy, a result casts to `out` within its kind of dtype or to a later kind."""
    out.handle.check_session(op, "out", pipeline)
    out.check_writable(op)
    if out.dtype == dtype:
        return
    if "buifc".find(_dtypes.letter(out.dtype)) < "buifc".find(_dtypes.letter(dtype)):
        raise bad_type(
            f"{op}: out is {_dtypes.name(out.dtype)}, "
            f"which cannot hold a result of {_dtypes.name(dtype)}"
        )


def deliver(op: str, result: View, out: View | None) -> View:
    """Copies `result` to `out`, if there is one."""
    if out is None:
        return result
    check_out(op, result.handle.pipeline, out, result.dtype)
    if out.shape != result.shape:
        raise bad_value(
            f"{op}: output must have the result's shape {list(result.shape)}, not {list(out.shape)}"
        )
    assign(out, result)
    return out
