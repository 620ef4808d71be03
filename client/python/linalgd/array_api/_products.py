"""Products of vectors, matrices and tensors."""

import math
from collections.abc import Sequence

from linalgd import _rules
from linalgd._array import Array
from linalgd._errors import bad_value
from linalgd.array_api._manipulation import moveaxis, stack
from linalgd.array_api._operands import Operand, arrays, promoted

__all__ = [
    "matmul",
    "tensordot",
    "vecdot",
]


def conjugated(x: Array) -> Array:
    """Without a copy of real numbers."""
    return x.conj() if x.dtype.kind == "c" else x


def matmul(x1: Operand, x2: Operand, /) -> Array:
    a, b = arrays(x1, x2)
    return a @ b


def tensordot(x1: Operand, x2: Operand, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    a, b = arrays(x1, x2)
    if not isinstance(axes, Sequence):
        if _rules.integer("tensordot: axes", axes) < 0:
            raise bad_value(f"tensordot: axes must not be negative, but is {axes}")
        axes = range(-axes, 0), range(axes)
    of_a, of_b = (
        _rules.axes("tensordot", own, x.shape) for own, x in zip(axes, (a, b), strict=True)
    )
    summed = [a.shape[i] for i in of_a]
    if summed != [b.shape[i] for i in of_b]:
        raise bad_value(
            f"tensordot: axes {list(of_a)} of {list(a.shape)} "
            f"do not match axes {list(of_b)} of {list(b.shape)}"
        )
    a = moveaxis(a, of_a, tuple(range(-len(of_a), 0)))
    b = moveaxis(b, of_b, tuple(range(len(of_b))))
    rows, columns, inner = a.shape[: a.ndim - len(of_a)], b.shape[len(of_b) :], math.prod(summed)
    product = a.reshape(math.prod(rows), inner) @ b.reshape(inner, math.prod(columns))
    return product.reshape(rows + columns)


def _vectors(name: str, x1: Operand, x2: Operand, axis: int) -> tuple[Array, Array]:
    """With `axis` last."""
    a, b = (moveaxis(x, axis, -1) for x in promoted(name, x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise bad_value(f"{name}: vectors of {a.shape[-1]} and {b.shape[-1]} elements do not match")
    return a, b


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    a, b = _vectors("vecdot", x1, x2, axis)
    a = conjugated(a)
    if b.ndim == 1:
        return a @ b
    return b @ a if a.ndim == 1 else (a * b).sum(-1, a.dtype)


def outer(x1: Operand, x2: Operand, /) -> Array:
    a, b = arrays(x1, x2)
    return a.reshape(a.size, 1) * b.reshape(-1)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    a, b = _vectors("cross", x1, x2, axis)
    if a.shape[-1] != 3:
        raise bad_value(f"cross needs vectors of 3 elements, not of {a.shape[-1]}")
    pairs = ((1, 2), (2, 0), (0, 1))
    return stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs], axis=axis)
