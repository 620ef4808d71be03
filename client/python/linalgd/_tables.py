"""Functions, reductions, distributions and factorizations, one row each. Dtypes are in _dtypes.

tests/client/python/test_tables.py checks the rows against the wire's enums and a running server.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from linalgd._dtypes import Kinds
from linalgd.v1 import ops_pb2, types_pb2

# The dtype of a result: that of the operands, bool, that of their real part, 64 bits for integers
# and booleans, or int64.
Gives: TypeAlias = Literal["same", "bool", "real", "widened", "index"]


class FunctionRow(NamedTuple):
    wire: ops_pb2.MapKind
    # NumPy's, if it has one. It gives the rule of promotion.
    ufunc: np.ufunc | None
    takes: Kinds
    gives: Gives = "same"


# By the server's name.
FUNCTIONS = {
    "add": FunctionRow(ops_pb2.MAP_KIND_ADD, np.add, Kinds.NUMBERS),
    "subtract": FunctionRow(ops_pb2.MAP_KIND_SUBTRACT, np.subtract, Kinds.ARITHMETIC),
    "multiply": FunctionRow(ops_pb2.MAP_KIND_MULTIPLY, np.multiply, Kinds.NUMBERS),
    "divide": FunctionRow(ops_pb2.MAP_KIND_DIVIDE, np.divide, Kinds.INEXACT),
    "minimum": FunctionRow(ops_pb2.MAP_KIND_MINIMUM, np.minimum, Kinds.ORDERED),
    "maximum": FunctionRow(ops_pb2.MAP_KIND_MAXIMUM, np.maximum, Kinds.ORDERED),
    "power": FunctionRow(ops_pb2.MAP_KIND_POWER, np.power, Kinds.ARITHMETIC),
    "negate": FunctionRow(ops_pb2.MAP_KIND_NEGATE, np.negative, Kinds.ARITHMETIC),
    "abs": FunctionRow(ops_pb2.MAP_KIND_ABS, np.absolute, Kinds.NUMBERS, "real"),
    "sqrt": FunctionRow(ops_pb2.MAP_KIND_SQRT, np.sqrt, Kinds.INEXACT),
    "exp": FunctionRow(ops_pb2.MAP_KIND_EXP, np.exp, Kinds.INEXACT),
    "log": FunctionRow(ops_pb2.MAP_KIND_LOG, np.log, Kinds.INEXACT),
    "floor_divide": FunctionRow(ops_pb2.MAP_KIND_FLOOR_DIVIDE, np.floor_divide, Kinds.REALS),
    "remainder": FunctionRow(ops_pb2.MAP_KIND_REMAINDER, np.remainder, Kinds.REALS),
    "atan2": FunctionRow(ops_pb2.MAP_KIND_ATAN2, np.arctan2, Kinds.FLOATS),
    "hypot": FunctionRow(ops_pb2.MAP_KIND_HYPOT, np.hypot, Kinds.FLOATS),
    "logaddexp": FunctionRow(ops_pb2.MAP_KIND_LOGADDEXP, np.logaddexp, Kinds.FLOATS),
    "copysign": FunctionRow(ops_pb2.MAP_KIND_COPYSIGN, np.copysign, Kinds.FLOATS),
    "nextafter": FunctionRow(ops_pb2.MAP_KIND_NEXTAFTER, np.nextafter, Kinds.WIDE_FLOATS),
    "bitwise_and": FunctionRow(ops_pb2.MAP_KIND_BITWISE_AND, np.bitwise_and, Kinds.BITS),
    "bitwise_or": FunctionRow(ops_pb2.MAP_KIND_BITWISE_OR, np.bitwise_or, Kinds.BITS),
    "bitwise_xor": FunctionRow(ops_pb2.MAP_KIND_BITWISE_XOR, np.bitwise_xor, Kinds.BITS),
    "left_shift": FunctionRow(ops_pb2.MAP_KIND_LEFT_SHIFT, np.left_shift, Kinds.INTEGERS),
    "right_shift": FunctionRow(ops_pb2.MAP_KIND_RIGHT_SHIFT, np.right_shift, Kinds.INTEGERS),
    "equal": FunctionRow(ops_pb2.MAP_KIND_EQUAL, np.equal, Kinds.NUMBERS, "bool"),
    "not_equal": FunctionRow(ops_pb2.MAP_KIND_NOT_EQUAL, np.not_equal, Kinds.NUMBERS, "bool"),
    "less": FunctionRow(ops_pb2.MAP_KIND_LESS, np.less, Kinds.ORDERED, "bool"),
    "less_equal": FunctionRow(ops_pb2.MAP_KIND_LESS_EQUAL, np.less_equal, Kinds.ORDERED, "bool"),
    "greater": FunctionRow(ops_pb2.MAP_KIND_GREATER, np.greater, Kinds.ORDERED, "bool"),
    "greater_equal": FunctionRow(
        ops_pb2.MAP_KIND_GREATER_EQUAL, np.greater_equal, Kinds.ORDERED, "bool"
    ),
    "where": FunctionRow(ops_pb2.MAP_KIND_WHERE, None, Kinds.NUMBERS),
    "bitwise_not": FunctionRow(ops_pb2.MAP_KIND_BITWISE_NOT, np.invert, Kinds.INTEGERS),
    "logical_not": FunctionRow(ops_pb2.MAP_KIND_LOGICAL_NOT, np.logical_not, Kinds.NUMBERS, "bool"),
    "isnan": FunctionRow(ops_pb2.MAP_KIND_ISNAN, np.isnan, Kinds.NUMBERS, "bool"),
    "isinf": FunctionRow(ops_pb2.MAP_KIND_ISINF, np.isinf, Kinds.NUMBERS, "bool"),
    "isfinite": FunctionRow(ops_pb2.MAP_KIND_ISFINITE, np.isfinite, Kinds.NUMBERS, "bool"),
    "signbit": FunctionRow(ops_pb2.MAP_KIND_SIGNBIT, np.signbit, Kinds.FLOATS, "bool"),
    "sign": FunctionRow(ops_pb2.MAP_KIND_SIGN, np.sign, Kinds.ARITHMETIC),
    "floor": FunctionRow(ops_pb2.MAP_KIND_FLOOR, np.floor, Kinds.ORDERED),
    "ceil": FunctionRow(ops_pb2.MAP_KIND_CEIL, np.ceil, Kinds.ORDERED),
    "trunc": FunctionRow(ops_pb2.MAP_KIND_TRUNC, np.trunc, Kinds.ORDERED),
    "round": FunctionRow(ops_pb2.MAP_KIND_ROUND, np.rint, Kinds.NUMBERS),
    "real": FunctionRow(ops_pb2.MAP_KIND_REAL, None, Kinds.COMPLEXES, "real"),
    "imag": FunctionRow(ops_pb2.MAP_KIND_IMAG, None, Kinds.COMPLEXES, "real"),
    "conj": FunctionRow(ops_pb2.MAP_KIND_CONJ, np.conjugate, Kinds.COMPLEXES),
    "expm1": FunctionRow(ops_pb2.MAP_KIND_EXPM1, np.expm1, Kinds.INEXACT),
    "log1p": FunctionRow(ops_pb2.MAP_KIND_LOG1P, np.log1p, Kinds.INEXACT),
    "log2": FunctionRow(ops_pb2.MAP_KIND_LOG2, np.log2, Kinds.INEXACT),
    "log10": FunctionRow(ops_pb2.MAP_KIND_LOG10, np.log10, Kinds.INEXACT),
    "sin": FunctionRow(ops_pb2.MAP_KIND_SIN, np.sin, Kinds.INEXACT),
    "cos": FunctionRow(ops_pb2.MAP_KIND_COS, np.cos, Kinds.INEXACT),
    "tan": FunctionRow(ops_pb2.MAP_KIND_TAN, np.tan, Kinds.INEXACT),
    "asin": FunctionRow(ops_pb2.MAP_KIND_ASIN, np.arcsin, Kinds.INEXACT),
    "acos": FunctionRow(ops_pb2.MAP_KIND_ACOS, np.arccos, Kinds.INEXACT),
    "atan": FunctionRow(ops_pb2.MAP_KIND_ATAN, np.arctan, Kinds.INEXACT),
    "sinh": FunctionRow(ops_pb2.MAP_KIND_SINH, np.sinh, Kinds.INEXACT),
    "cosh": FunctionRow(ops_pb2.MAP_KIND_COSH, np.cosh, Kinds.INEXACT),
    "tanh": FunctionRow(ops_pb2.MAP_KIND_TANH, np.tanh, Kinds.INEXACT),
    "asinh": FunctionRow(ops_pb2.MAP_KIND_ASINH, np.arcsinh, Kinds.INEXACT),
    "acosh": FunctionRow(ops_pb2.MAP_KIND_ACOSH, np.arccosh, Kinds.INEXACT),
    "atanh": FunctionRow(ops_pb2.MAP_KIND_ATANH, np.arctanh, Kinds.INEXACT),
    "erf": FunctionRow(ops_pb2.MAP_KIND_ERF, None, Kinds.FLOATS),
    "lgamma": FunctionRow(ops_pb2.MAP_KIND_LGAMMA, None, Kinds.FLOATS),
    "expit": FunctionRow(ops_pb2.MAP_KIND_EXPIT, None, Kinds.FLOATS),
}


class ReductionRow(NamedTuple):
    wire: ops_pb2.ReduceKind
    takes: Kinds
    gives: Gives = "same"
    takes_empty: bool = False


REDUCTIONS = {
    "sum": ReductionRow(ops_pb2.REDUCE_KIND_SUM, Kinds.NUMBERS, "widened", takes_empty=True),
    "prod": ReductionRow(ops_pb2.REDUCE_KIND_PROD, Kinds.NUMBERS, "widened", takes_empty=True),
    "mean": ReductionRow(ops_pb2.REDUCE_KIND_MEAN, Kinds.INEXACT),
    "norm": ReductionRow(ops_pb2.REDUCE_KIND_NORM, Kinds.INEXACT, "real", takes_empty=True),
    "min": ReductionRow(ops_pb2.REDUCE_KIND_MIN, Kinds.ORDERED),
    "max": ReductionRow(ops_pb2.REDUCE_KIND_MAX, Kinds.ORDERED),
    "argmin": ReductionRow(ops_pb2.REDUCE_KIND_ARGMIN, Kinds.ORDERED, "index"),
    "argmax": ReductionRow(ops_pb2.REDUCE_KIND_ARGMAX, Kinds.ORDERED, "index"),
}


class DistributionRow(NamedTuple):
    wire: ops_pb2.Distribution
    takes: Kinds


DISTRIBUTIONS = {
    "uniform": DistributionRow(ops_pb2.DISTRIBUTION_UNIFORM, Kinds.WIDE_FLOATS),
    "normal": DistributionRow(ops_pb2.DISTRIBUTION_NORMAL, Kinds.WIDE_FLOATS),
    "integers": DistributionRow(ops_pb2.DISTRIBUTION_INTEGERS, Kinds.INTEGERS),
}


class PartRow(NamedTuple):
    wire: ops_pb2.Part
    # Its axes for one m x n matrix, where k is min(m, n).
    axes: str
    gives: Gives = "same"


Part: TypeAlias = Literal["L", "U", "P", "Q", "R", "W", "V", "S", "VH"]

PARTS: dict[Part, PartRow] = {
    "L": PartRow(ops_pb2.PART_L, "mk"),
    "U": PartRow(ops_pb2.PART_U, "mk"),
    "P": PartRow(ops_pb2.PART_P, "m", "index"),
    "Q": PartRow(ops_pb2.PART_Q, "mk"),
    "R": PartRow(ops_pb2.PART_R, "kn"),
    "W": PartRow(ops_pb2.PART_W, "k", "real"),
    "V": PartRow(ops_pb2.PART_V, "mk"),
    "S": PartRow(ops_pb2.PART_S, "k", "real"),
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
    takes_values_only: bool = False
    takes_from_triangle: bool = False
    # Whether it takes a triangular matrix as it is, and so is no choice for a general one.
    triangular: bool = False
    # Whether it has solve and rcond.
    solves: bool = True
    # Whether its parts are complex for real input too.
    complex_parts: bool = False


Method: TypeAlias = Literal["lu", "cholesky", "qr", "eigh", "svd", "eig", "lower", "upper"]

METHODS: dict[Method, MethodRow] = {
    "lu": MethodRow(
        types_pb2.METHOD_LU, ("L", "U", "P"), ("L", "U"), needs_square=True, has_logdet=True
    ),
    "cholesky": MethodRow(
        types_pb2.METHOD_CHOLESKY,
        ("L",),
        ("L",),
        needs_square=True,
        has_logdet=True,
        takes_from_triangle=True,
    ),
    "qr": MethodRow(types_pb2.METHOD_QR, ("Q", "R"), ("R",), takes_tolerance=True),
    "eigh": MethodRow(
        types_pb2.METHOD_EIGH,
        ("W", "V"),
        needs_square=True,
        takes_tolerance=True,
        spectral=True,
        takes_values_only=True,
    ),
    "svd": MethodRow(
        types_pb2.METHOD_SVD,
        ("U", "S", "VH"),
        takes_tolerance=True,
        spectral=True,
        takes_values_only=True,
    ),
    "eig": MethodRow(
        types_pb2.METHOD_EIG,
        ("W", "V"),
        needs_square=True,
        takes_values_only=True,
        solves=False,
        complex_parts=True,
    ),
    "lower": MethodRow(
        types_pb2.METHOD_LOWER,
        ("L",),
        ("L",),
        needs_square=True,
        has_logdet=True,
        takes_from_triangle=True,
        triangular=True,
    ),
    "upper": MethodRow(
        types_pb2.METHOD_UPPER,
        ("U",),
        ("U",),
        needs_square=True,
        has_logdet=True,
        takes_from_triangle=True,
        triangular=True,
    ),
}
