"""The functions of np.linalg whose arguments are not the array API standard's."""

import functools
import math
from collections.abc import Callable
from typing import Any

import linalgd.array_api as xp
from linalgd import _rules
from linalgd._array import Array
from linalgd._errors import bad_value
from linalgd._numpy._options import not_remote
from linalgd.array_api import _decompositions, linalg
from linalgd.array_api._elementwise import select
from linalgd.array_api._operands import Axes, Operand, array, arrays, into


def _lower(a: Operand, triangle: str) -> Array:
    """A matrix whose lower triangle stands for the same Hermitian one as that triangle of `a`."""
    if triangle not in ("L", "U", "l", "u"):
        raise bad_value(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return _decompositions.adjoint(array(a)) if triangle in "Uu" else array(a)


def _norm(x: Operand, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    given = array(x)
    if ord is None:
        return given.norm(axis, keepdims=keepdims)
    axes = tuple(range(given.ndim)) if axis is None else _rules.axes("norm", axis, given.shape)
    if len(axes) == 1:
        return linalg.vector_norm(given, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise bad_value(f"norm: ord={ord!r} is for one axis or two, not for {len(axes)}")
    result = linalg.matrix_norm(
        xp.moveaxis(given, axes, (-2, -1)), ord="fro" if ord == "f" else ord
    )
    return xp.expand_dims(result, axes) if keepdims else result


def _qr(a: Operand, mode: str = "reduced") -> Any:
    if mode == "raw":
        raise not_remote("qr with mode='raw'")
    return linalg.qr(a).R if mode == "r" else linalg.qr(a, mode=mode)


def _svd(
    a: Operand, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    return linalg.svd(a, full_matrices=full_matrices) if compute_uv else linalg.svdvals(a)


def _pinv(
    a: Operand, rcond: Operand = None, hermitian: bool = False, *, rtol: Operand = 1e-15
) -> Array:
    return linalg.pinv(a, rtol=rtol if rcond is None else rcond)


def _matrix_rank(
    A: Operand,  # noqa: N803
    tol: Operand = None,
    hermitian: bool = False,
    *,
    rtol: Operand = None,
) -> Array:
    a = array(A)
    if a.ndim < 2:
        return xp.any(a).astype(xp.int64)
    if tol is None:
        return linalg.matrix_rank(a, rtol=rtol)
    if rtol is not None:
        raise bad_value("matrix_rank takes tol or rtol, not both")
    return (linalg.svdvals(a) > into(a.device, tol)[..., None]).sum(-1)


def _cond(x: Operand, p: Any = None) -> Array:
    if p not in (None, 2, -2):
        return linalg.matrix_norm(x, ord=p) * linalg.matrix_norm(linalg.inv(x), ord=p)
    values = linalg.svdvals(x)
    largest, smallest = values[..., 0], values[..., -1]
    return select(largest == 0, math.inf, smallest / largest if p == -2 else largest / smallest)


def _tensorinv(a: Array, ind: int = 2) -> Array:
    rows, columns = a.shape[:ind], a.shape[ind:]
    return linalg.inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


def _tensorsolve(a: Operand, b: Operand) -> Array:
    tensor, sides = arrays(a, b)
    unknowns = tensor.shape[sides.ndim :]
    matrix = tensor.reshape(sides.size, math.prod(unknowns))
    return linalg.solve(matrix, sides.reshape(-1)).reshape(unknowns)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(linalg, name) for name in linalg.__all__ if name.islower()},
    "cond": _cond,
    "eig": lambda a: linalg.eig(a),
    "eigh": lambda a, UPLO="L": linalg.eigh(_lower(a, UPLO)),  # noqa: N803
    "eigvals": lambda a: linalg.eigvals(a),
    "eigvalsh": lambda a, UPLO="L": linalg.eigvalsh(_lower(a, UPLO)),  # noqa: N803
    "inv": lambda a: linalg.inv(a),
    "lstsq": _decompositions.lstsq,
    "matrix_power": lambda a, n: linalg.matrix_power(a, n),
    "matrix_rank": _matrix_rank,
    "multi_dot": lambda arrays_: functools.reduce(xp.matmul, arrays(*arrays_)),
    "norm": _norm,
    "pinv": _pinv,
    "qr": _qr,
    "solve": lambda a, b: linalg.solve(a, b),
    "svd": _svd,
    "tensorinv": _tensorinv,
    "tensorsolve": _tensorsolve,
}
