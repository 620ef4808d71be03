"""Factorizations that live on the server."""

from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linalgd import _dtypes, _ops, _rules
from linalgd._array import Array, unwrap
from linalgd._dtypes import DType
from linalgd._errors import bad_type
from linalgd._pipeline import Handle, Pipeline
from linalgd._rules import Shape
from linalgd._tables import METHODS, PARTS, Method, Part
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op


class Factorization:
    """The LU, Cholesky, QR, eigh or SVD of a matrix or a batch. Session.factorize makes one.

    It is immutable, and freed when it is dropped. If a matrix did not factorize, `solve`, `extract`
    and `logdet` make the next call that waits raise LinAlgError, or with `allow_failed` give NaN
    for that matrix. A singular LU or QR still extracts, and has a logdet and an rcond.
    """

    __module__ = "linalgd"

    def __init__(self, handle: Handle, method: Method, dtype: DType, shape: Shape) -> None:
        self._handle = handle
        self._method = method
        self._dtype = dtype
        self._shape = shape
        self._info: NDArray[np.int32] | None = None

    @property
    def method(self) -> Method:
        return self._method

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the factorized array."""
        return self._shape

    @property
    def generation(self) -> int | None:
        """Which generation of its name this is, if it was attached."""
        return self._handle.generation

    def __repr__(self) -> str:
        return (
            f"linalgd.Factorization({self.method!r}, shape={self.shape}, dtype={self.dtype}, "
            f"{self._handle})"
        )

    def __reduce__(self) -> NoReturn:
        raise bad_type("a factorization lives in its session: publish it, and attach it elsewhere")

    def _result(self, op: Op, output: types_pb2.Output, dtype: DType, shape: Shape) -> Array:
        return Array(View(self._handle.pipeline.create(op, output), dtype, shape))

    @property
    def info(self) -> NDArray[np.int32]:
        """Per matrix: 0, the step that failed (from 1), or -1 for numbers that are not finite.

        Waits. 0 does not prove that a matrix is well conditioned: `rcond` tells that.
        """
        if self._info is None:
            op = Op(info=ops_pb2.InfoOp(factorization=self._handle.number))
            info = self._result(op, op.info.output, np.dtype(np.int32), self.shape[:-2])
            self._info = info.numpy()
        return self._info.copy()

    def solve(
        self,
        b: ArrayLike,
        *,
        vectors: bool = False,
        transpose: bool = False,
        factor: Literal["L", "U", "R"] | None = None,
        allow_failed: bool = False,
    ) -> Array:
        """Solves A x = b. After QR of a tall matrix that is least squares.

        After eigh or SVD it is the least-squares solution of least norm, for any shape and rank.

        Args:
            b: [..., m, k], or a vector [m]. A host array is cast to this dtype and uploaded.
            vectors: Takes `b` as [..., m], whatever its rank.
            transpose: Solves with the transpose of A, or of `factor`.
            factor: Solves with this triangular factor alone, exactly as `extract` gives it.
            allow_failed: Gives NaN for the matrices that did not factorize.
        """
        rhs = _ops.as_input(unwrap(b))
        if isinstance(rhs, View) and rhs.dtype != self.dtype:
            raise bad_type(
                f"solve: b must be {_dtypes.name(self.dtype)} like the factorization, "
                f"not {_dtypes.name(rhs.dtype)}; cast it with astype"
            )
        vectors, transpose = bool(vectors) or len(rhs.shape) == 1, bool(transpose)
        shape = _rules.solve_shape(
            self.method,
            self.shape,
            rhs.shape,
            vectors=vectors,
            transpose=transpose,
            factor=factor,
        )
        operand = _ops.Operand(self._handle.pipeline, "solve", "b", rhs, self.dtype)
        solve = ops_pb2.SolveOp(
            factorization=self._handle.number,
            b=operand.message,
            vectors=vectors,
            transpose=transpose,
            factor=ops_pb2.PART_UNSPECIFIED if factor is None else PARTS[factor].wire,
            allow_failed=bool(allow_failed),
        )
        op = Op(solve=solve)
        return self._result(op, op.solve.output, self.dtype, shape)

    def extract(self, part: Part, *, allow_failed: bool = False) -> Array:
        """A factor as an array.

        P holds row numbers, with A[P] = L U. Q, R, U and VH are reduced. W ascends, and S descends.
        """
        shape = _rules.extract_shape(self.method, self.shape, part)
        row = PARTS[part]
        extract = ops_pb2.ExtractOp(
            factorization=self._handle.number, part=row.wire, allow_failed=bool(allow_failed)
        )
        op = Op(extract=extract)
        dtype = self.dtype if row.dtype is None else row.dtype
        return self._result(op, op.extract.output, dtype, shape)

    def logdet(self, *, allow_failed: bool = False) -> tuple[Array, Array]:
        """Per matrix, the determinant's sign and the logarithm of its size. For LU and Cholesky."""
        _rules.check_logdet(self.method)
        number = self._handle.number
        op = Op(logdet=ops_pb2.LogdetOp(factorization=number, allow_failed=bool(allow_failed)))
        both = self._result(op, op.logdet.output, self.dtype, (2, *self.shape[:-2]))
        return both[0], both[1]

    def rcond(self) -> Array:
        """Per matrix, an estimate of 1 / the condition number in the 1-norm (of R, for QR).

        After eigh or SVD it is the exact one in the 2-norm.
        """
        _rules.check_not_wide("rcond", self.method, self.shape)
        op = Op(rcond=ops_pb2.RcondOp(factorization=self._handle.number))
        return self._result(op, op.rcond.output, self.dtype, self.shape[:-2])


def factorize(
    pipeline: Pipeline,
    a: ArrayLike,
    method: Method,
    tolerance: float | None = None,
    values_only: bool = False,
    *,
    from_triangle: bool = False,
) -> Factorization:
    """See Session.factorize and Session.from_triangle."""
    matrix = _ops.as_input(unwrap(a))
    integers = not isinstance(matrix, View) and matrix.dtype.kind in "biu"
    dtype = np.dtype(np.float64) if integers else matrix.dtype.newbyteorder("=")
    _rules.check_takes("factorize", "a", dtype, _dtypes.Kinds.WIDE_FLOATS)
    if tolerance is not None:
        tolerance = _dtypes.real_number("factorize: tolerance", tolerance)
    _rules.check_factorize(method, matrix.shape, tolerance, values_only)
    operand = _ops.Operand(pipeline, "factorize", "a", matrix, dtype)
    message = ops_pb2.FactorizeOp(
        a=operand.message,
        method=METHODS[method].wire,
        tolerance=tolerance,
        values_only=values_only,
        from_triangle=from_triangle,
    )
    op = Op(factorize=message)
    return Factorization(pipeline.create(op, op.factorize), method, dtype, matrix.shape)
