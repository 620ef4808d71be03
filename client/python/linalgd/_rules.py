"""What each op accepts and the shape that it gives, in the server's own words.

With these the client knows a result's shape without waiting, and refuses at once. The limits on an
op's work are left to the server. tests/cases holds both to the same table.
"""

import functools
import math
import operator
from collections.abc import Iterable
from typing import SupportsIndex, TypeAlias

import grpc
import numpy as np

from linalgd import _dtypes
from linalgd._dtypes import DTYPES, DType, Kinds
from linalgd._errors import Error, bad_axis, bad_type, bad_value
from linalgd._tables import METHODS, PARTS, Gives, Method, Part

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

FACTORIZABLE = Kinds.WIDE_FLOATS | Kinds.COMPLEXES

MAX_RANK = 8
_MAX_COUNT = (2**63 - 1) // 256
_MAX_NAME_BYTES = 256
_MAX_MEMBERS = 1024


def _listed(names: Iterable[str], conjunction: str) -> str:
    """Such as "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def integers(what: str, values: ShapeLike) -> Shape:
    """One integer or several, as a tuple."""
    try:
        if isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0:
            return tuple(map(operator.index, values))
        return (operator.index(values),)  # type: ignore[arg-type]
    except TypeError:
        raise bad_type(f"{what} must be an integer or several, not {values!r}") from None


def integer(what: str, value: SupportsIndex) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise bad_type(f"{what} must be an integer, not {value!r}") from None


def check_shape(op: str, shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise bad_value(f"{op}: a shape has at most {MAX_RANK} axes, not {len(shape)}")
    if shape and min(shape) < 0:
        raise bad_value(f"{op}: shape {list(shape)} has a negative extent")
    if math.prod(filter(None, shape)) > _MAX_COUNT:
        raise bad_value(
            f"{op}: shape {list(shape)} is too large: "
            f"the product of its extents must not pass {_MAX_COUNT}"
        )
    return shape


def check_takes(op: str, name: str, dtype: DType, takes: Kinds) -> None:
    if not _dtypes.is_in(dtype, takes):
        names = [row.name for row in DTYPES.values() if row.kind in takes & ~Kinds.INTEGERS]
        wanted = _listed(["an integer", *names] if Kinds.INTEGERS in takes else names, "or")
        raise bad_type(f"{op}: {name} must be {wanted}, not {_dtypes.name(dtype)}")


@functools.cache
def result_dtype(op: str, name: str, dtype: DType, takes: Kinds, gives: Gives) -> DType:
    check_takes(op, name, dtype, takes)
    wide = np.dtype(np.uint64) if dtype.kind == "u" else _dtypes.INDEX
    return {
        "same": dtype,
        "bool": _dtypes.BOOL,
        "real": _dtypes.real_part(dtype),
        "widened": wide if _dtypes.is_in(dtype, Kinds.BITS) else dtype,
        "index": _dtypes.INDEX,
    }[gives]


def check_text(what: str, text: str) -> None:
    """A published name, or a key within one."""
    if not isinstance(text, str):
        raise bad_type(f"a {what} must be a str, not {type(text).__name__}")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise bad_value(f"a {what} must be UTF-8") from None
    if size > _MAX_NAME_BYTES:
        raise bad_value(f"a {what} has at most {_MAX_NAME_BYTES} bytes, not {size}")


def check_member_count(count: int) -> None:
    if count > _MAX_MEMBERS:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"a name has at most {_MAX_MEMBERS} members, not {count}",
        )


def broadcast(op: str, a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    rank = max(len(a), len(b))
    pairs = list(zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        raise bad_value(f"{op}: shapes {list(a)} and {list(b)} do not broadcast")
    return check_shape(op, tuple(y if x == 1 else x for x, y in pairs))


def check_broadcasts_to(op: str, shape: Shape, target: Shape) -> None:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if shape != target and (len(shape) > len(target) or any(x not in (1, y) for x, y in pairs)):
        raise bad_value(f"{op}: shape {list(shape)} does not broadcast to {list(target)}")


def axes(op: str, axis: ShapeLike, shape: Shape) -> Shape:
    """The axes that `axis` names, counted from the front."""
    given = integers(f"{op}: axis", axis)
    for one in given:
        if not -len(shape) <= one < len(shape):
            raise bad_axis(f"{op}: axis {one} does not exist in shape {list(shape)}")
    resolved = tuple(one % len(shape) for one in given)
    if len(set(resolved)) < len(resolved):
        raise bad_value(f"{op}: axis {given} names an axis twice")
    return resolved


def axis(op: str, given: SupportsIndex, shape: Shape) -> int:
    """One axis, counted from the front."""
    return axes(op, integer(f"{op}: axis", given), shape)[0]


def check_matrices(op: str, shape: Shape, *, square: bool = False) -> None:
    if len(shape) < 2:
        raise bad_value(f"{op} needs a matrix or a batch [..., m, n], not {list(shape)}")
    if square and shape[-2] != shape[-1]:
        raise bad_value(f"{op} needs a square matrix, not {shape[-2]} x {shape[-1]}")


def matmul_shape(a: Shape, b: Shape) -> Shape:
    if not a or not b or a[-1] != b[-2:][0]:
        raise bad_value(
            "matmul: a needs as many columns as b has rows, "
            f"but their shapes are {list(a)} and {list(b)}"
        )
    columns = b[-1:] if len(b) > 1 else ()
    return check_shape("matmul", broadcast("matmul", a[:-2], b[:-2]) + a[-2:-1] + columns)


def _methods_with(field: str) -> list[Method]:
    """The methods for general matrices in whose row that is true."""
    return [name for name, row in METHODS.items() if getattr(row, field) and not row.triangular]


def check_triangle_kind(kind: Method) -> None:
    kinds = [name for name, row in METHODS.items() if row.takes_from_triangle]
    if kind not in kinds:
        wanted = _listed(map(repr, kinds), "or")
        raise bad_value(f"from_triangle: kind must be {wanted}, not {kind!r}")


def check_factorize(
    method: Method, shape: Shape, tolerance: float | None, values_only: bool
) -> None:
    if not isinstance(method, str) or method not in METHODS:
        wanted = _listed(map(repr, _methods_with("parts")), "or")
        raise bad_value(f"factorize: method must be {wanted}, not {method!r}")
    if len(shape) < 2:
        raise bad_value(f"factorize: a must be a matrix or a batch [..., m, n], not {list(shape)}")
    rows, columns = shape[-2:]
    if METHODS[method].needs_square and rows != columns:
        raise bad_value(f"factorize: a must be square for {method}, but is {rows} x {columns}")
    if tolerance is not None and not METHODS[method].takes_tolerance:
        wanted = _listed(_methods_with("takes_tolerance"), "or")
        raise bad_value(f"factorize: tolerance is for {wanted} only, not for {method}")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise bad_value(f"factorize: tolerance must be at least 0 and below 1, not {tolerance}")
    if values_only and not METHODS[method].takes_values_only:
        wanted = _listed(_methods_with("takes_values_only"), "or")
        raise bad_value(f"factorize: values_only is for {wanted} only, not for {method}")


def check_solves(op: str, method: Method, shape: Shape) -> None:
    if not METHODS[method].solves:
        raise bad_value(f"{op}: this needs {_listed(_methods_with('solves'), 'or')}, not {method}")
    rows, columns = shape[-2:]
    if rows < columns and not METHODS[method].spectral:
        raise bad_value(
            f"{op}: the factorized matrix needs at least as many rows as columns, "
            f"but is {rows} x {columns}"
        )


def check_logdet(method: Method) -> None:
    if not METHODS[method].has_logdet:
        wanted = _listed(_methods_with("has_logdet"), "or")
        raise bad_value(f"logdet: this needs {wanted}, not {method}")


def _check_has_part(op: str, method: Method, part: Part) -> None:
    parts = METHODS[method].parts
    if part not in parts:
        only = "only " if len(parts) == 1 else ""
        raise bad_value(f"{op}: {method} has {only}{_listed(parts, 'and')}, not {part}")


@functools.lru_cache(maxsize=1024)
def solve_shape(
    method: Method, a: Shape, b: Shape, *, vectors: bool, transpose: bool, factor: Part | None
) -> Shape:
    check_solves("solve", method, a)
    equations, unknowns = a[-2:]
    if factor is not None:
        _check_has_part("solve", method, factor)
        if factor not in METHODS[method].triangles:
            whose = f" of {method}" if METHODS[method].spectral else ""
            raise bad_value(f"solve: factor must be triangular (L, U or R), not {factor}{whose}")
        equations = unknowns
    if transpose:
        equations, unknowns = unknowns, equations
    rank = 1 if vectors else 2
    if len(b) < rank or b[-rank] != equations:
        wanted = f"[..., {equations}]" if vectors else f"[..., {equations}, k]"
        raise bad_value(f"solve: b must have shape {wanted}, not {list(b)}")
    batch = broadcast("solve: the batches of the factorization and b", a[:-2], b[:-rank])
    return check_shape("solve", (*batch, unknowns) if vectors else (*batch, unknowns, b[-1]))


def check_change(op: str, method: Method, a: Shape, name: str, shape: Shape, rank: int) -> None:
    """For an operand that changes a Cholesky of `a`, and has `rank` axes for each matrix."""
    if method != "cholesky":
        raise bad_value(f"{op}: this needs cholesky, not {method}")
    if len(shape) < rank or shape[-rank] != a[-1]:
        wanted = f"[..., {a[-1]}]" if rank == 1 else f"[..., {a[-1]}, k]"
        raise bad_value(f"{op}: {name} must have shape {wanted}, not {list(shape)}")
    check_broadcasts_to(f"{op}: the batch of {name}", shape[:-rank], a[:-2])


def append_shape(method: Method, a: Shape, columns: Shape, corner: Shape) -> Shape:
    check_change("append", method, a, "columns", columns, 2)
    k = columns[-1]
    if corner[-2:] != (k, k):
        raise bad_value(f"append: corner must have shape [..., {k}, {k}], not {list(corner)}")
    check_broadcasts_to("append: the batch of corner", corner[:-2], a[:-2])
    return check_shape("append", (*a[:-2], a[-1] + k, a[-1] + k))


def extract_dtype(method: Method, dtype: DType, part: Part) -> DType:
    if METHODS[method].complex_parts:
        return np.promote_types(dtype, np.complex64)
    return result_dtype("extract", "a", dtype, FACTORIZABLE, PARTS[part].gives)


def extract_shape(method: Method, a: Shape, part: Part) -> Shape:
    _check_has_part("extract", method, part)
    extents = {"m": a[-2], "n": a[-1], "k": min(a[-2:])}
    return (*a[:-2], *(extents[axis] for axis in PARTS[part].axes))
