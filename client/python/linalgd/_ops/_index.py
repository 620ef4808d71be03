"""NumPy's indexing. Integers and slices give views, and masks and index arrays go to the server."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from linalgd import _dtypes, _rules
from linalgd._dtypes import BOOL, INDEX
from linalgd._errors import BadIndexError, Error
from linalgd._ops._map import elementwise
from linalgd._ops._reduce import reduce
from linalgd._ops._transfer import (
    WEAK_TYPES,
    Input,
    Operand,
    as_input,
    assign,
    download,
    reshape,
    reshaped,
    upload,
    value_for,
)
from linalgd._pipeline import Pipeline
from linalgd._rules import Shape
from linalgd._view import View
from linalgd.v1 import ops_pb2
from linalgd.v1.ops_pb2 import Op

_BASIC_TYPES = frozenset([int, slice, type(None), type(...)])


def _bad_index(message: str) -> Error:
    return BadIndexError(grpc.StatusCode.INVALID_ARGUMENT, message)


class _HostMask(View):
    """An uploaded mask, whose count is known."""

    __slots__ = ("count",)

    def __init__(self, pipeline: Pipeline, mask: NDArray[Any]) -> None:
        super().__init__(upload(pipeline, mask, BOOL).handle, BOOL, mask.shape)
        self.count = int(np.count_nonzero(mask))


def _compress(mask: View, x: View | None) -> View:
    """Waits for the count of a remote mask, since the shape depends on it."""
    count = (
        mask.count
        if isinstance(mask, _HostMask)
        else int(download(reduce("sum", mask, None, False)))
    )
    elements = None if x is None else x.operand
    op = Op(compress=ops_pb2.CompressOp(mask=mask.operand, x=elements, count=count))
    dtype = INDEX if x is None else x.dtype
    return View(mask.handle.pipeline.create(op, op.compress.output), dtype, (count,))


def places(mask: View) -> list[View]:
    """For each axis, the indices of the true elements. A mask without axes counts as a vector."""
    pipeline, rest = mask.handle.pipeline, _compress(mask, None)
    indices = []
    for extent in mask.shape[:0:-1]:
        indices.append(elementwise(pipeline, "remainder", [rest, extent]))
        rest = elementwise(pipeline, "floor_divide", [rest, extent])
    return [rest, *indices[::-1]]


def _common_shape(indices: Sequence[Input]) -> Shape:
    try:
        return np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError:
        shapes = " and ".join(str(list(index.shape)) for index in indices)
        raise _bad_index(f"index arrays of shapes {shapes} do not broadcast") from None


def _index_operands(op: str, x: View, indices: Sequence[Input]) -> list[Operand]:
    """Indices on the host are checked at once, and the others by the server."""
    operands = []
    for index, extent in zip(indices, x.shape, strict=False):
        if not isinstance(index, View) and 0 not in _common_shape(indices):
            for end in (int(index.min()), int(index.max())):
                if not -extent <= end < extent:
                    message = f"{op}: index {end} does not exist in an axis of {extent}"
                    raise BadIndexError(grpc.StatusCode.OUT_OF_RANGE, message)
        dtype = index.dtype.newbyteorder("=")
        operands.append(Operand(x.handle.pipeline, op, "an index", index, dtype))
    return operands


def take(x: View, indices: Sequence[Input]) -> View:
    """Indexes the first axes with arrays of integers."""
    shape = _rules.check_shape("take", _common_shape(indices) + x.shape[len(indices) :])
    held = _index_operands("take", x, indices)
    op = Op(take=ops_pb2.TakeOp(x=x.operand, indices=[index.message for index in held]))
    return View(x.handle.pipeline.create(op, op.take.output), x.dtype, shape)


def _parsed(pipeline: Pipeline, part: Any) -> Any:
    """A basic index, an array of integers, or a view of booleans."""
    if type(part) in _BASIC_TYPES:
        return part
    if isinstance(part, View):
        part.handle.check_session("index", "an index", pipeline)
        array: Input = part
    elif isinstance(part, numbers.Integral) and not isinstance(part, bool):
        return operator.index(part)
    else:
        array = as_input(part)
        if isinstance(part, list | tuple) and 0 in array.shape:
            array = np.zeros(array.shape, INDEX)
    if array.dtype.kind not in "biu":
        given = _dtypes.name(array.dtype) if array.shape or array is part else type(part).__name__
        raise _bad_index(
            f"an index takes integers, slices, None, ..., masks and index arrays, not {given}"
        )
    if array.dtype == BOOL and not isinstance(array, View):
        return _HostMask(pipeline, array)
    return array


def _is_mask(part: object) -> bool:
    return isinstance(part, View) and part.dtype == BOOL


def _axes_used(part: Any) -> int:
    return 0 if part is None or part is ... else len(part.shape) if _is_mask(part) else 1


def _check_mask(mask: View, extents: Shape) -> None:
    if any(n not in (extent, 0) for n, extent in zip(mask.shape, extents, strict=True)):
        raise _bad_index(f"a mask of shape {list(mask.shape)} does not fit axes of {list(extents)}")


class _Selection:
    """A key with arrays in it, as a view whose first axes they index."""

    def __init__(self, x: View, parts: list[Any]) -> None:
        spare = len(x.shape) - sum(map(_axes_used, parts))
        if spare < 0 or sum(part is ... for part in parts) > 1:
            raise _bad_index(f"too many indices for shape {list(x.shape)}")
        self.indices: list[Input] = []
        basic: list[object] = []
        indexed: list[int] = []
        # For the parts that are arrays or integers: their places in the key and in the view.
        advanced: list[tuple[int, int]] = []
        source = rank = 0
        for place, part in enumerate(parts):
            used = spare if part is ... else _axes_used(part)
            if type(part) in _BASIC_TYPES:
                basic.append(part)
                made = 0 if type(part) is int else 1 if part is None else used
            else:
                if _is_mask(part):
                    _check_mask(part, x.shape[source : source + used])
                self.indices += places(part) if _is_mask(part) else [part]
                basic += [slice(None)] * used if used else [None]
                made = max(used, 1)
                indexed += range(rank, rank + made)
            if type(part) is int or type(part) not in _BASIC_TYPES:
                advanced.append((place, rank))
            source, rank = source + used, rank + made
        view = x.index(tuple(basic))
        self.view = view.transpose(
            indexed + [i for i in range(len(view.shape)) if i not in indexed]
        )

        # The arrays' axes stand where the arrays stood, or first if anything separates those.
        adjacent = advanced[-1][0] - advanced[0][0] < len(advanced)
        before = advanced[0][1] if adjacent else 0
        common = _common_shape(self.indices)
        taken = _rules.check_shape("index", common + self.view.shape[len(indexed) :])
        others = list(range(len(common), len(taken)))
        # Transposes what Take gives into the result.
        self.order = [*others[:before], *range(len(common)), *others[before:]]
        self.shape = tuple(taken[i] for i in self.order)


def get_item(x: View, parts: tuple[object, ...]) -> View:
    if _BASIC_TYPES.issuperset(map(type, parts)):
        return x.index(parts)
    parsed = [_parsed(x.handle.pipeline, part) for part in parts]
    if _BASIC_TYPES.issuperset(map(type, parsed)):
        return x.index(tuple(parsed))
    first = parsed[0]
    if len(parts) == 1 and _is_mask(first) and first.shape == x.shape and _dtypes.find_row(x.dtype):
        return _compress(first, x)
    selection = _Selection(x, parsed)
    return take(selection.view, selection.indices).transpose(selection.order)


def _set_where(x: View, mask: View, value: object) -> bool:
    """Writes without waiting for a count, if all that `mask` selects gets the same value."""
    rest = x.shape[len(mask.shape) :]
    if mask.shape + rest != x.shape or not _dtypes.find_row(x.dtype):
        return False
    extents = () if type(value) in WEAK_TYPES else as_input(value).shape
    if math.prod(extents[: max(len(extents) - len(rest), 0)]) != 1:
        return False
    condition = reshape(mask, mask.shape + (1,) * len(rest))
    source = value_for(value, x.dtype, rest)
    pipeline = x.handle.pipeline
    operand = Operand(pipeline, "put", "values", source, x.dtype)
    fields = ops_pb2.MapOp(
        kind=ops_pb2.MAP_KIND_WHERE, a=condition.operand, b=operand.message, c=x.operand
    )
    fields.output.view.CopyFrom(x.operand.view)
    pipeline.enqueue(Op(map=fields))
    return True


def set_item(x: View, parts: tuple[object, ...], value: object) -> None:
    pipeline = x.handle.pipeline
    parsed = [_parsed(pipeline, part) for part in parts]
    if _BASIC_TYPES.issuperset(map(type, parsed)):
        assign(x.index(tuple(parsed)), value)
        return
    x.check_writable("put")
    if len(parts) == 1 and _is_mask(parsed[0]) and _set_where(x, parsed[0], value):
        return
    selection = _Selection(x, parsed)
    source = value_for(value, x.dtype, selection.shape)
    source = reshaped(source, (1,) * (len(selection.shape) - len(source.shape)) + source.shape)
    source = source.transpose([selection.order.index(i) for i in range(len(selection.order))])
    held = _index_operands("put", selection.view, selection.indices)
    values = Operand(pipeline, "put", "values", source, x.dtype)
    indices = [index.message for index in held]
    target = selection.view.operand.view
    pipeline.enqueue(Op(put=ops_pb2.PutOp(x=target, indices=indices, values=values.message)))
