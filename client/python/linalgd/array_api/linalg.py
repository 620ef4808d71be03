"""The standard's linear algebra extension. Each function takes a batch of matrices too."""

import math

from numpy.typing import DTypeLike

from linalgd import _rules
from linalgd._array import Array
from linalgd._errors import LinAlgError, bad_value
from linalgd.array_api._creation import eye
from linalgd.array_api._decompositions import (
    cholesky,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
)
from linalgd.array_api._manipulation import broadcast_to, matrix_transpose
from linalgd.array_api._operands import Axes, Operand, array, inexact
from linalgd.array_api._products import cross, matmul, outer, tensordot, vecdot
from linalgd.array_api._statistics import count_nonzero, reduced_count

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    return array(x).diagonal(offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    return diagonal(x, offset=offset).sum(-1, dtype)


def matrix_power(x: Operand, n: int, /) -> Array:
    a, count = array(x), _rules.integer("matrix_power: n", n)
    _rules.check_matrices("matrix_power", a.shape, square=True)
    if count == 0:
        return broadcast_to(eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape).copy()
    result = base = inv(a) if count < 0 else a
    for bit in f"{abs(count):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return a.copy() if result is a else result


def _largest(sizes: Array, axis: Axes, keepdims: bool = False) -> Array:
    """0 for no elements."""
    reduce = sizes.max if reduced_count("norm", sizes, axis) else sizes.sum
    return reduce(axis, keepdims=keepdims)


def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    given = inexact(x)
    if isinstance(ord, str):
        raise bad_value(f"vector_norm: ord must be a number, not {ord!r}")
    if ord == 2:
        return given.norm(axis, keepdims=keepdims)
    sizes = abs(given)
    if ord == math.inf:
        return _largest(sizes, axis, keepdims)
    if ord == -math.inf:
        return sizes.min(axis, keepdims=keepdims)
    if ord == 0:
        return count_nonzero(sizes, axis=axis, keepdims=keepdims).astype(sizes.dtype)
    if ord == 1:
        return sizes.sum(axis, keepdims=keepdims)
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    a = inexact(x)
    _rules.check_matrices("matrix_norm", a.shape)
    if ord == "fro":
        result = a.norm((-2, -1))
    elif ord == "nuc":
        result = svdvals(a).sum(-1)
    elif not isinstance(ord, str) and abs(ord) in (1, 2, math.inf):
        sizes = svdvals(a) if abs(ord) == 2 else abs(a).sum(-2 if abs(ord) == 1 else -1)
        result = _largest(sizes, -1) if ord > 0 else sizes.min(-1)
    else:
        raise bad_value(f"matrix_norm: ord must be 'fro', 'nuc', or ±1, ±2 or ±inf, not {ord!r}")
    return result[..., None, None] if keepdims else result
