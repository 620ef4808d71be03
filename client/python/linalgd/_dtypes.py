"""NumPy's dtypes and values, as the wire has them."""

import functools
import importlib
import math
import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from linalgd._errors import bad_type, bad_value
from linalgd.v1 import types_pb2

DType: TypeAlias = np.dtype[Any]

_NAMES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}
_CODES = {name: getattr(types_pb2, f"DATA_TYPE_{short.upper()}") for name, short in _NAMES.items()}
_MAX_OPAQUE_BYTES = 256
# For each float, the least size that rounds to infinity.
_OVERFLOW = {
    "f16": 2**16 - 2**4,
    "bf16": 2**128 - 2**119,
    "f32": 2**128 - 2**103,
    "f64": 2**1024 - 2**970,
}


@functools.cache
def name(dtype: DType) -> str:
    """What the server calls `dtype`, or NumPy if the server has no such type."""
    return f"opaque{dtype.itemsize}" if is_opaque(dtype) else _NAMES.get(dtype.name, str(dtype))


def is_float(dtype: DType) -> bool:
    return name(dtype) in _OVERFLOW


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
    if dtype.name in _NAMES:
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
    return _CODES[dtype.name], 0


def from_wire(code: types_pb2.DataType, opaque_size_bytes: int) -> DType:
    if code == types_pb2.DATA_TYPE_OPAQUE:
        return np.dtype(f"V{opaque_size_bytes}")
    for numpy_name, known in _CODES.items():
        if known == code:
            return resolve(numpy_name)
    raise bad_type(f"the server's dtype number {code} is newer than this client")


def host_array(source: object) -> NDArray[Any]:
    """`source` as a NumPy array, without a copy where it is one or offers the array protocol."""
    if type(source) is np.ndarray:
        return source
    if isinstance(source, np.ndarray) and np.ma.is_masked(source):
        raise bad_value("a masked array has no numbers for its masked elements: fill them first")
    try:
        return np.asarray(source)
    except ValueError as error:
        raise bad_value(f"this {type(source).__name__} is not an array: {error}") from None


def check_cast(op: str, source: DType, target: DType) -> None:
    """Real numbers cast to one another. Opaque elements do not cast."""
    real = source.kind in "biuf" or is_float(source)
    if source != target and (not real or is_opaque(target)):
        raise bad_type(f"{op}: {name(source)} does not cast to {name(target)}")


def real_number(what: str, value: object) -> int | float:
    """`value` as a Python number. Integers stay integers, since a float cannot hold them all."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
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
    if is_opaque(dtype):
        raise bad_type(f"fill: a value of {short} is {dtype.itemsize} bytes, not a number")
    if short in _OVERFLOW:
        if _OVERFLOW[short] <= abs(number) < math.inf:
            raise bad_value(f"fill: value {number} is out of range for {short}")
        if isinstance(number, float) or not -(2**63) <= number < 2**64:
            return types_pb2.Scalar(number=float(number))
    else:
        if isinstance(number, float) and not (number.is_integer() or math.isinf(number)):
            raise bad_value(f"fill: value {number} is not an integer, as needed for {short}")
        limits = np.iinfo(dtype)
        if not limits.min <= number <= limits.max:
            raise bad_value(f"fill: value {number} is out of range for {short}")
    whole = int(number)
    return types_pb2.Scalar(int_value=whole) if whole < 0 else types_pb2.Scalar(uint_value=whole)
