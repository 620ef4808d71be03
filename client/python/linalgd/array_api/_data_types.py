"""Dtypes, which are NumPy's, and what the namespace says of itself."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from linalgd import _devices, _dtypes, _ops, _rules
from linalgd._array import Array, unwrap
from linalgd._dtypes import DTYPES, DType, Kinds
from linalgd._errors import bad_value
from linalgd._number import is_weak
from linalgd._session import Session
from linalgd.array_api._operands import Operand, array

__all__ = [
    "__array_namespace_info__",
    "astype",
    "can_cast",
    "finfo",
    "iinfo",
    "isdtype",
    "result_type",
]

# The standard's kinds, as NumPy's letters.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: Any) -> DType:
    return x.dtype if isinstance(x, Array | np.ndarray | np.generic) else _dtypes.resolve(x)


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: Session | None = None
) -> Array:
    given = array(x)
    moved = given if device is None else given.to_device(device)
    return moved.astype(dtype, copy=copy and moved is given)


def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    return bool(np.can_cast(_dtype_of(from_), _dtypes.resolve(to)))


def finfo(type: Any, /) -> FloatInfo:
    dtype = _dtype_of(type)
    _rules.check_takes("finfo", "type", dtype, Kinds.INEXACT)
    if dtype.name == "bfloat16":
        largest = 2.0**128 - 2.0**120
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype)
    numbers = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo._make((info.bits, *numbers, info.dtype))


def iinfo(type: Any, /) -> IntegerInfo:
    dtype = _dtype_of(type)
    _rules.check_takes("iinfo", "type", dtype, Kinds.INTEGERS)
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise bad_value(f"isdtype: kind must be a dtype or one of {list(_KINDS)}, not {kind!r}")
    return _dtypes.letter(np.dtype(dtype)) in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    given = [
        unwrap(x) if is_weak(x) or type(x) is bool else _dtype_of(x) for x in arrays_and_dtypes
    ]
    return _ops.promoted("result_type", given)


class NamespaceInfo:
    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _rules.MAX_RANK,
        }

    def default_device(self) -> Session:
        """The session of the innermost `with`, or else one that this opens from the environment."""
        return _devices.default()

    def devices(self) -> tuple[Session, ...]:
        """Only the default, although any session is a device."""
        return (_devices.default(),)

    def default_dtypes(self, *, device: Session | None = None) -> dict[str, DType]:
        return {
            "real floating": _dtypes.FLOAT,
            "complex floating": np.dtype(np.complex128),
            "integral": _dtypes.INDEX,
            "indexing": _dtypes.INDEX,
        }

    def dtypes(self, *, device: Session | None = None, kind: Any = None) -> dict[str, DType]:
        """Those of the standard. Arrays may also hold float16 and bfloat16."""
        names = [name for name, row in DTYPES.items() if row.kind != Kinds.SMALL_FLOATS]
        return {name: np.dtype(name) for name in names if kind is None or isdtype(name, kind)}


def __array_namespace_info__() -> NamespaceInfo:  # noqa: N807
    return NamespaceInfo()
