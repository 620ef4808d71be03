"""Functions that rearrange and join arrays. Those that give views in NumPy do so here."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from linalgd import _ops, _rules
from linalgd._array import Array
from linalgd._dtypes import INDEX, Kinds
from linalgd._errors import bad_value
from linalgd._rules import Shape, ShapeLike
from linalgd.array_api import _operands
from linalgd.array_api._creation import iota
from linalgd.array_api._operands import Axes, Operand, along, array, into

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "take",
    "take_along_axis",
    "tile",
    "unstack",
]


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    given = [_rules.integers("broadcast_shapes: a shape", shape) for shape in shapes]
    return functools.reduce(functools.partial(_rules.broadcast, "broadcast_shapes"), given, ())


def broadcast_to(x: Operand, /, shape: ShapeLike) -> Array:
    """A view, which is read-only if it repeats elements."""
    return Array(array(x)._view.broadcast_to(_rules.integers("broadcast_to: shape", shape)))


def broadcast_arrays(*arrays: Operand) -> tuple[Array, ...]:
    given = _operands.arrays(*arrays) if arrays else []
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


def _rearranged(function: Any, x: Operand, *arguments: Any) -> Array:
    """The view that NumPy's `function` gives."""
    return Array(array(x)._view.derive(function.__name__, lambda a: function(a, *arguments)))


def expand_dims(x: Operand, /, axis: int | tuple[int, ...] = 0) -> Array:
    return _rearranged(np.expand_dims, x, axis)


def squeeze(x: Operand, /, axis: Axes) -> Array:
    return _rearranged(np.squeeze, x, axis)


def moveaxis(
    x: Operand, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    return _rearranged(np.moveaxis, x, source, destination)


def permute_dims(x: Operand, /, axes: Sequence[int] | None) -> Array:
    return array(x).transpose(axes)


def matrix_transpose(x: Operand, /) -> Array:
    return array(x).mT


def flip(x: Operand, /, *, axis: Axes = None) -> Array:
    given = array(x)
    axes = range(given.ndim) if axis is None else _rules.axes("flip", axis, given.shape)
    return given[tuple(slice(None, None, -1 if i in axes else 1) for i in range(given.ndim))]


def reshape(x: Operand, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    given = array(x).copy() if copy else array(x)
    if copy is not False:
        return given.reshape(shape)
    view = given._view.reshape(_rules.integers("reshape: shape", shape))
    if view is None:
        raise bad_value(f"reshape: copy is False, but no view of this array has shape {shape}")
    return Array(view)


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def _members(name: str, arrays: Sequence[Operand]) -> list[Array]:
    if len(arrays) == 0:
        raise bad_value(f"{name} needs at least one array")
    return _operands.arrays(*arrays)


def concat(arrays: Sequence[Operand], /, *, axis: int | None = 0) -> Array:
    members = _members("concat", arrays)
    if axis is None:
        members, axis = [x.reshape(-1) for x in members], 0
    first = members[0]
    axis = _rules.axis("concat", axis, first.shape)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for x in members:
        if (x.ndim, x.shape[:axis], x.shape[axis + 1 :]) != (first.ndim, before, after):
            raise bad_value(
                f"concat: shapes {list(first.shape)} and {list(x.shape)} "
                f"may differ only in axis {axis}"
            )
    dtype = _ops.promoted("concat", list(dict.fromkeys(x.dtype for x in members)))
    result = first.device.zeros((*before, sum(x.shape[axis] for x in members), *after), dtype)
    start = 0
    for x in members:
        result[along(axis, slice(start, start + x.shape[axis]))] = x
        start += x.shape[axis]
    return result


def stack(arrays: Sequence[Operand], /, *, axis: int = 0) -> Array:
    members = _members("stack", arrays)
    for x in members:
        if x.shape != members[0].shape:
            raise bad_value(f"stack: shapes {list(members[0].shape)} and {list(x.shape)} differ")
    return concat([expand_dims(x, axis) for x in members], axis=axis)


def roll(x: Operand, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Array:
    given = array(x)
    shifts = _rules.integers("roll: shift", shift)
    if axis is None:
        return roll(given.reshape(-1), sum(shifts), axis=0).reshape(given.shape)
    axes = [_rules.axis("roll", one, given.shape) for one in _rules.integers("roll: axis", axis)]
    (count,) = _rules.broadcast("roll: shift and axis", (len(shifts),), (len(axes),))
    result = given
    for i in range(count):
        one = axes[i % len(axes)]
        cut = -shifts[i % len(shifts)] % max(given.shape[one], 1)
        halves = [result[along(one, slice(cut, None))], result[along(one, slice(cut))]]
        result = concat(halves, axis=one)
    return given.copy() if result is given else result


def _repeated(x: Array, split: int, axis: int, count: int) -> Array:
    """Repeats each block of the axes from `split` on, which makes `axis` longer."""
    outer, inner = math.prod(x.shape[:split]), math.prod(x.shape[split:])
    shape = [n * count if i == axis else n for i, n in enumerate(x.shape)]
    return broadcast_to(x.reshape(outer, 1, inner), (outer, count, inner)).copy().reshape(shape)


def tile(x: Operand, repetitions: ShapeLike, /) -> Array:
    counts = _rules.check_shape("tile", _rules.integers("tile: repetitions", repetitions))
    given = array(x)
    result = start = given.reshape((1,) * (len(counts) - given.ndim) + given.shape)
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        if count != 1:
            result = _repeated(result, axis, axis, count)
    return start.copy() if result is start else result


def repeat(x: Operand, repeats: Operand, /, *, axis: int | None = None) -> Array:
    """An array of `repeats` waits for their sum."""
    if axis is None:
        x, axis = array(x).reshape(-1), 0
    given = into(_operands.session_for(x, repeats), x)
    axis = _rules.axis("repeat", axis, given.shape)
    if isinstance(repeats, int | np.integer):
        if repeats < 0:
            raise bad_value("repeat: repeats must not be negative")
        return _repeated(given, axis + 1, axis, int(repeats))
    counts = into(given.device, repeats)
    _rules.check_takes("repeat", "repeats", counts.dtype, Kinds.BITS)
    counts = broadcast_to(counts.astype(INDEX, copy=False), given.shape[axis : axis + 1])
    if counts.size == 0:
        return given.copy()
    ends = _ops.scan("sum", counts._view, 0)
    least, total = stack([counts.min(), Array(ends)[-1]]).tolist()
    if least < 0:
        raise bad_value("repeat: repeats must not be negative")
    sources = _ops.search(ends, iota(given.device, total)._view, right=True)
    return given[along(axis, Array(sources))]


def _indices(name: str, x: Operand, indices: Operand) -> tuple[Array, Any]:
    """Indices on the host stay there, so that one out of range is refused at once."""
    given = into(_operands.session_for(x, indices), x)
    if not isinstance(indices, Array):
        indices = _ops.as_input(indices)
        if 0 in indices.shape:
            indices = np.zeros(indices.shape, INDEX)
    _rules.check_takes(name, "indices", indices.dtype, Kinds.INTEGERS)
    return given, indices


def take(x: Operand, indices: Operand, /, *, axis: int | None = None) -> Array:
    """Without an axis, of the flattened array."""
    given, chosen = _indices("take", x, indices)
    if axis is None:
        given, axis = given.reshape(-1), 0
    return given[along(_rules.axis("take", axis, given.shape), chosen)]


def take_along_axis(x: Operand, indices: Operand, /, *, axis: int = -1) -> Array:
    given, chosen = _indices("take_along_axis", x, indices)
    axis = _rules.axis("take_along_axis", axis, given.shape)
    if chosen.ndim != given.ndim:
        raise bad_value(
            f"take_along_axis: indices must have {given.ndim} axes like x, not {chosen.ndim}"
        )
    key = [
        chosen if i == axis else iota(given.device, n)[(..., *[None] * (given.ndim - 1 - i))]
        for i, n in enumerate(given.shape)
    ]
    return given[tuple(key)]
