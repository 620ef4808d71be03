"""NumPy's dtypes and values, as the wire has them."""

import enum
import functools
import importlib
import math
import numbers
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from linalgd._errors import bad_type, bad_value
from linalgd._host import check_unmasked
from linalgd.v1 import types_pb2

DType: TypeAlias = np.dtype[Any]

_MAX_OPAQUE_BYTES = 256


BOOL: DType = np.dtype(np.bool)
INDEX: DType = np.dtype(np.int64)
FLOAT: DType = np.dtype(np.float64)


class Kinds(enum.IntFlag):
    """Sets of dtypes, as in the server's type rules."""

    BOOLS = 1
    INTEGERS = 2
    SMALL_FLOATS = 4
    WIDE_FLOATS = 8
    COMPLEXES = 16
    FLOATS = SMALL_FLOATS | WIDE_FLOATS
    BITS = BOOLS | INTEGERS
    REALS = INTEGERS | FLOATS
    INEXACT = FLOATS | COMPLEXES
    ARITHMETIC = INTEGERS | INEXACT
    ORDERED = BOOLS | REALS
    NUMBERS = BOOLS | ARITHMETIC


class DTypeRow(NamedTuple):
    # What the server calls it.
    name: str
    wire: types_pb2.DataType
    kind: Kinds
    # For a float or a complex number's parts, the least magnitude that rounds to infinity.
    overflow: int = 0


_F32_OVERFLOW = 2**128 - 2**103
_F64_OVERFLOW = 2**1024 - 2**970

# By NumPy's name. Opaque elements have no row, since they come in any size.
DTYPES = {
    "float16": DTypeRow("f16", types_pb2.DATA_TYPE_F16, Kinds.SMALL_FLOATS, 2**16 - 2**4),
    "bfloat16": DTypeRow("bf16", types_pb2.DATA_TYPE_BF16, Kinds.SMALL_FLOATS, 2**128 - 2**119),
    "float32": DTypeRow("f32", types_pb2.DATA_TYPE_F32, Kinds.WIDE_FLOATS, _F32_OVERFLOW),
    "float64": DTypeRow("f64", types_pb2.DATA_TYPE_F64, Kinds.WIDE_FLOATS, _F64_OVERFLOW),
    "int8": DTypeRow("i8", types_pb2.DATA_TYPE_I8, Kinds.INTEGERS),
    "int16": DTypeRow("i16", types_pb2.DATA_TYPE_I16, Kinds.INTEGERS),
    "int32": DTypeRow("i32", types_pb2.DATA_TYPE_I32, Kinds.INTEGERS),
    "int64": DTypeRow("i64", types_pb2.DATA_TYPE_I64, Kinds.INTEGERS),
    "uint8": DTypeRow("u8", types_pb2.DATA_TYPE_U8, Kinds.INTEGERS),
    "uint16": DTypeRow("u16", types_pb2.DATA_TYPE_U16, Kinds.INTEGERS),
    "uint32": DTypeRow("u32", types_pb2.DATA_TYPE_U32, Kinds.INTEGERS),
    "uint64": DTypeRow("u64", types_pb2.DATA_TYPE_U64, Kinds.INTEGERS),
    "bool": DTypeRow("bool", types_pb2.DATA_TYPE_BOOL, Kinds.BOOLS),
    "complex64": DTypeRow("c64", types_pb2.DATA_TYPE_C64, Kinds.COMPLEXES, _F32_OVERFLOW),
    "complex128": DTypeRow("c128", types_pb2.DATA_TYPE_C128, Kinds.COMPLEXES, _F64_OVERFLOW),
}


@functools.cache
def find_row(dtype: DType) -> DTypeRow | None:
    return DTYPES.get(dtype.name)


def name(dtype: DType) -> str:
    """What the server calls `dtype`, or NumPy if the server has no such type."""
    if row := find_row(dtype):
        return row.name
    return f"opaque{dtype.itemsize}" if is_opaque(dtype) else str(dtype)


@functools.cache
def is_in(dtype: DType, kinds: Kinds) -> bool:
    row = find_row(dtype)
    return row is not None and row.kind in kinds


@functools.cache
def letter(dtype: DType) -> str:
    """NumPy's `dtype.kind`, but "f" for bfloat16 too."""
    return "f" if is_in(dtype, Kinds.FLOATS) else dtype.kind


def real_part(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def is_opaque(dtype: DType) -> bool:
    return issubclass(dtype.type, np.void)


def resolve(dtype: DTypeLike) -> DType:
    """The dtype that a remote array has for `dtype`. Refuses those that it cannot have."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return _bfloat16()
    try:
        return _supported(np.dtype(dtype))
    except TypeError as error:
        raise bad_type(getattr(error, "message", str(error))) from None


@functools.cache
def _supported(dtype: DType) -> DType:
    if find_row(dtype):
        return dtype if dtype.isnative else dtype.newbyteorder()
    if not is_opaque(dtype) or dtype.hasobject or dtype.shape:
        raise bad_type(f"an array holds numbers, booleans or opaque (void) elements, not {dtype}")
    if not 1 <= dtype.itemsize <= _MAX_OPAQUE_BYTES:
        raise bad_type(
            f"an opaque element has 1 to {_MAX_OPAQUE_BYTES} bytes, not {dtype.itemsize}"
        )
    return dtype


def _bfloat16() -> DType:
    try:
        dtype: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise bad_type("NumPy has no bfloat16 of its own: install ml_dtypes") from None
    return dtype


@functools.cache
def to_wire(dtype: DType) -> tuple[types_pb2.DataType, int]:
    """The fields `dtype` and `opaque_size_bytes`."""
    if is_opaque(dtype):
        return types_pb2.DATA_TYPE_OPAQUE, dtype.itemsize
    return DTYPES[dtype.name].wire, 0


def from_wire(code: types_pb2.DataType, opaque_size_bytes: int) -> DType:
    if code == types_pb2.DATA_TYPE_OPAQUE:
        return np.dtype(f"V{opaque_size_bytes}")
    for numpy_name, row in DTYPES.items():
        if row.wire == code:
            return resolve(numpy_name)
    raise bad_type(f"the server's dtype number {code} is newer than this client")


def check_cast(op: str, source: DType, target: DType) -> None:
    """Numbers cast to numbers, but a complex one only to a complex one or a boolean."""
    if source == target:
        return
    if letter(source) not in "biufc" or is_opaque(target):
        raise bad_type(f"{op}: {name(source)} does not cast to {name(target)}")
    if source.kind == "c" and target.kind not in "bc":
        raise bad_type(
            f"{op}: {name(source)} does not cast to {name(target)}; take its real part or its abs"
        )


def python_number(value: object, dtype: DType) -> NDArray[Any]:
    """Python's own numbers as `dtype`. An integer that it cannot hold is refused."""
    if type(value) is complex:
        check_cast("copy", np.dtype(complex), dtype)
    try:
        return np.array(value, dtype)
    except (OverflowError, ValueError):
        shown = "a value" if isinstance(value, list | tuple) else f"value {value}"
        raise bad_value(f"{shown} is out of range for {name(dtype)}") from None


def real_number(what: str, value: object) -> int | float:
    """`value` as a Python number. Integers stay integers, since a float cannot hold them all."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        check_unmasked(value)
        value = float(value) if value.dtype == np.longdouble else value.item()
    if isinstance(value, float):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise bad_type(f"{what} must be a real number, not {type(value).__name__}")


def fill_value(value: object, dtype: DType) -> types_pb2.Scalar:
    """Refuses a finite number that is out of range, and a fraction for an integer."""
    short = name(dtype)
    if isinstance(value, bytes | np.void):
        data = value if isinstance(value, bytes) else value.tobytes()
        if len(data) != dtype.itemsize:
            raise bad_value(f"fill: a value of {short} is {dtype.itemsize} bytes, not {len(data)}")
        return types_pb2.Scalar(data=data)
    row = find_row(dtype)
    if row is None:
        raise bad_type(f"fill: a value of {short} is {dtype.itemsize} bytes, not a number")
    if row.kind == Kinds.COMPLEXES and isinstance(value, complex | np.complexfloating):
        for part in (value.real, value.imag):
            _float_scalar(float(part), dtype, row)
        return types_pb2.Scalar(data=np.array(value, dtype).tobytes())
    return _SCALAR_BY_KIND[row.kind](real_number("fill: value", value), dtype, row)


def _float_scalar(number: int | float, dtype: DType, row: DTypeRow) -> types_pb2.Scalar:
    if row.overflow <= abs(number) < math.inf:
        raise bad_value(f"fill: value {number} is out of range for {row.name}")
    if isinstance(number, float) or not -(2**63) <= number < 2**64:
        return types_pb2.Scalar(number=float(number))
    return _whole_scalar(number)


def _integer_scalar(number: int | float, dtype: DType, row: DTypeRow) -> types_pb2.Scalar:
    if isinstance(number, float) and not (number.is_integer() or math.isinf(number)):
        raise bad_value(f"fill: value {number} is not an integer, as needed for {row.name}")
    limits = np.iinfo(dtype)
    if not limits.min <= number <= limits.max:
        raise bad_value(f"fill: value {number} is out of range for {row.name}")
    return _whole_scalar(int(number))


def _whole_scalar(whole: int) -> types_pb2.Scalar:
    return types_pb2.Scalar(int_value=whole) if whole < 0 else types_pb2.Scalar(uint_value=whole)


def _bool_scalar(number: int | float, dtype: DType, row: DTypeRow) -> types_pb2.Scalar:
    if number not in (0, 1):
        raise bad_value(f"fill: value {number} is not 0 or 1, as needed for bool")
    return _whole_scalar(int(number))


_SCALAR_BY_KIND = {
    Kinds.BOOLS: _bool_scalar,
    Kinds.INTEGERS: _integer_scalar,
    Kinds.SMALL_FLOATS: _float_scalar,
    Kinds.WIDE_FLOATS: _float_scalar,
    Kinds.COMPLEXES: _float_scalar,
}
