"""NumPy's dtypes and values, as the wire has them."""

import functools
import importlib
import math
import numbers
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from linalgd._errors import bad_type, bad_value
from linalgd._host import check_unmasked
from linalgd.v1 import types_pb2

DType: TypeAlias = np.dtype[Any]

_MAX_OPAQUE_BYTES = 256


class DTypeRow(NamedTuple):
    # What the server calls it.
    name: str
    wire: types_pb2.DataType
    category: Literal["float", "integer"]
    # For a float, the least magnitude that rounds to infinity.
    overflow: int = 0
    # Whether matmul and the factorizations take it.
    linalg: bool = False


# By NumPy's name. Opaque elements have no row, since they come in any size.
DTYPES = {
    "float16": DTypeRow("f16", types_pb2.DATA_TYPE_F16, "float", 2**16 - 2**4),
    "bfloat16": DTypeRow("bf16", types_pb2.DATA_TYPE_BF16, "float", 2**128 - 2**119),
    "float32": DTypeRow("f32", types_pb2.DATA_TYPE_F32, "float", 2**128 - 2**103, linalg=True),
    "float64": DTypeRow("f64", types_pb2.DATA_TYPE_F64, "float", 2**1024 - 2**970, linalg=True),
    "int8": DTypeRow("i8", types_pb2.DATA_TYPE_I8, "integer"),
    "int16": DTypeRow("i16", types_pb2.DATA_TYPE_I16, "integer"),
    "int32": DTypeRow("i32", types_pb2.DATA_TYPE_I32, "integer"),
    "int64": DTypeRow("i64", types_pb2.DATA_TYPE_I64, "integer"),
    "uint8": DTypeRow("u8", types_pb2.DATA_TYPE_U8, "integer"),
    "uint16": DTypeRow("u16", types_pb2.DATA_TYPE_U16, "integer"),
    "uint32": DTypeRow("u32", types_pb2.DATA_TYPE_U32, "integer"),
    "uint64": DTypeRow("u64", types_pb2.DATA_TYPE_U64, "integer"),
}


@functools.cache
def find_row(dtype: DType) -> DTypeRow | None:
    return DTYPES.get(dtype.name)


def name(dtype: DType) -> str:
    """What the server calls `dtype`, or NumPy if the server has no such type."""
    if row := find_row(dtype):
        return row.name
    return f"opaque{dtype.itemsize}" if is_opaque(dtype) else str(dtype)


def is_float(dtype: DType) -> bool:
    row = find_row(dtype)
    return row is not None and row.category == "float"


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
        raise bad_type(f"an array holds floats, integers or opaque (void) elements, not {dtype}")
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
    """Real numbers cast to one another. Opaque elements do not cast."""
    real = source.kind in "biuf" or is_float(source)
    if source != target and (not real or is_opaque(target)):
        raise bad_type(f"{op}: {name(source)} does not cast to {name(target)}")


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
    number = real_number("fill: value", value)
    row = find_row(dtype)
    if row is None:
        raise bad_type(f"fill: a value of {short} is {dtype.itemsize} bytes, not a number")
    return _SCALAR_BY_CATEGORY[row.category](number, dtype, row)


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


_SCALAR_BY_CATEGORY = {"float": _float_scalar, "integer": _integer_scalar}
