"""The elementwise functions, reductions and factorizations, one row each. Dtypes are in _dtypes.

tests/client/python/test_tables.py checks the rows against the wire's enums and a running server.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from linalgd._dtypes import DType
from linalgd.v1 import ops_pb2, types_pb2

# The ufunc gives a function's arity and its rule of promotion.
FUNCTIONS: dict[np.ufunc, ops_pb2.MapKind] = {
    np.add: ops_pb2.MAP_KIND_ADD,
    np.subtract: ops_pb2.MAP_KIND_SUBTRACT,
    np.multiply: ops_pb2.MAP_KIND_MULTIPLY,
    np.divide: ops_pb2.MAP_KIND_DIVIDE,
    np.minimum: ops_pb2.MAP_KIND_MINIMUM,
    np.maximum: ops_pb2.MAP_KIND_MAXIMUM,
    np.power: ops_pb2.MAP_KIND_POWER,
    np.negative: ops_pb2.MAP_KIND_NEGATE,
    np.absolute: ops_pb2.MAP_KIND_ABS,
    np.sqrt: ops_pb2.MAP_KIND_SQRT,
    np.exp: ops_pb2.MAP_KIND_EXP,
    np.log: ops_pb2.MAP_KIND_LOG,
}


class ReductionRow(NamedTuple):
    wire: ops_pb2.ReduceKind
    takes_empty: bool
    # NumPy's functions that take the same arguments as the method.
    functions: tuple[Callable[..., Any], ...] = ()
    # The ufunc whose `reduce` this is.
    ufunc: np.ufunc | None = None


# By the name of the method of Array.
REDUCTIONS = {
    "sum": ReductionRow(ops_pb2.REDUCE_KIND_SUM, True, (np.sum,), np.add),
    "mean": ReductionRow(ops_pb2.REDUCE_KIND_MEAN, False, (np.mean,)),
    "min": ReductionRow(ops_pb2.REDUCE_KIND_MIN, False, (np.min, np.amin), np.minimum),
    "max": ReductionRow(ops_pb2.REDUCE_KIND_MAX, False, (np.max, np.amax), np.maximum),
    "norm": ReductionRow(ops_pb2.REDUCE_KIND_NORM, True),
}


class PartRow(NamedTuple):
    wire: ops_pb2.Part
    # Its axes for one m x n matrix, where k is min(m, n).
    axes: str
    # None means that of the factorized array.
    dtype: DType | None = None


Part: TypeAlias = Literal["L", "U", "P", "Q", "R", "W", "V", "S", "VH"]

PARTS: dict[Part, PartRow] = {
    "L": PartRow(ops_pb2.PART_L, "mk"),
    "U": PartRow(ops_pb2.PART_U, "mk"),
    "P": PartRow(ops_pb2.PART_P, "m", dtype=np.dtype(np.int64)),
    "Q": PartRow(ops_pb2.PART_Q, "mk"),
    "R": PartRow(ops_pb2.PART_R, "kn"),
    "W": PartRow(ops_pb2.PART_W, "k"),
    "V": PartRow(ops_pb2.PART_V, "mk"),
    "S": PartRow(ops_pb2.PART_S, "k"),
    "VH": PartRow(ops_pb2.PART_VH, "kn"),
}


class MethodRow(NamedTuple):
    wire: types_pb2.Method
    parts: tuple[Part, ...]
    # The parts that can solve alone.
    triangles: tuple[Part, ...] = ()
    needs_square: bool = False
    takes_tolerance: bool = False
    has_logdet: bool = False
    # Whether it gives values and orthonormal vectors, and so solves for any shape and rank.
    spectral: bool = False


Method: TypeAlias = Literal["lu", "cholesky", "qr", "eigh", "svd"]

METHODS: dict[Method, MethodRow] = {
    "lu": MethodRow(
        types_pb2.METHOD_LU, ("L", "U", "P"), ("L", "U"), needs_square=True, has_logdet=True
    ),
    "cholesky": MethodRow(
        types_pb2.METHOD_CHOLESKY, ("L",), ("L",), needs_square=True, has_logdet=True
    ),
    "qr": MethodRow(types_pb2.METHOD_QR, ("Q", "R"), ("R",), takes_tolerance=True),
    "eigh": MethodRow(
        types_pb2.METHOD_EIGH, ("W", "V"), needs_square=True, takes_tolerance=True, spectral=True
    ),
    "svd": MethodRow(types_pb2.METHOD_SVD, ("U", "S", "VH"), takes_tolerance=True, spectral=True),
}
