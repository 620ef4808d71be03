"""Factorizations that live on the server."""

from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linalgd import _dtypes, _ops, _rules
from linalgd._array import Array, unwrap
from linalgd._dtypes import DType
from linalgd._errors import bad_type, bad_value
from linalgd._pipeline import Handle, Pipeline
from linalgd._rules import Shape
from linalgd._tables import METHODS, PARTS, Method, Part
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op


class Factorization:
    """A factorization of a matrix or a batch. Session.factorize and from_triangle make one.

    It is immutable, and freed when it is dropped. If a matrix did not factorize, `solve`, `extract`
    and `logdet` make the next call that waits raise LinAlgError, or with `allow_failed` give NaN
    for that matrix. A singular LU or QR still extracts, and has a logdet and an rcond.
    """

    __module__ = "linalgd"

    def __init__(
        self, handle: Handle, method: Method, dtype: DType, shape: Shape, values_only: bool = False
    ) -> None:
        self._handle = handle
        self._method = method
        self._dtype = dtype
        self._shape = shape
        self._values_only = values_only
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

    def _input(self, op: str, name: str, given: ArrayLike) -> View | NDArray[Any]:
        x = _ops.as_input(unwrap(given))
        if isinstance(x, View) and x.dtype != self.dtype:
            raise bad_type(
                f"{op}: {name} must be {_dtypes.name(self.dtype)} like the factorization, "
                f"not {_dtypes.name(x.dtype)}; cast it with astype"
            )
        return x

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
        adjoint: bool = False,
        factor: Literal["L", "U", "R"] | None = None,
        allow_failed: bool = False,
    ) -> Array:
        """Solves A x = b. After QR of a tall matrix that is least squares.

        After eigh or SVD it is the least-squares solution of least norm, for any shape and rank.

        Args:
            b: [..., m, k], or a vector [m]. A host array is cast to this dtype and uploaded.
            vectors: Takes `b` as [..., m], whatever its rank.
            transpose: Solves with the transpose of A, or of `factor`.
            adjoint: Solves with the conjugate transpose instead.
            factor: Solves with this triangular factor alone, exactly as `extract` gives it.
            allow_failed: Gives NaN for the matrices that did not factorize.
        """
        rhs = self._input("solve", "b", b)
        vectors = bool(vectors) or len(rhs.shape) == 1
        transpose, adjoint = bool(transpose), bool(adjoint)
        if transpose and adjoint:
            raise bad_value("solve: set transpose or adjoint, not both")
        if not isinstance(factor, str | None):
            raise bad_value(f"solve: factor must be triangular (L, U or R), not {factor!r}")
        shape = _rules.solve_shape(
            self.method,
            self.shape,
            rhs.shape,
            vectors=vectors,
            transpose=transpose or adjoint,
            factor=factor,
        )
        operand = _ops.Operand(self._handle.pipeline, "solve", "b", rhs, self.dtype)
        solve = ops_pb2.SolveOp(
            factorization=self._handle.number,
            b=operand.message,
            vectors=vectors,
            transpose=transpose,
            adjoint=adjoint,
            factor=ops_pb2.PART_UNSPECIFIED if factor is None else PARTS[factor].wire,
            allow_failed=bool(allow_failed),
        )
        op = Op(solve=solve)
        return self._result(op, op.solve.output, self.dtype, shape)

    def extract(self, part: Part, *, allow_failed: bool = False) -> Array:
        """A factor as an array.

        P holds row numbers, with A[P] = L U. Q, R, U and VH are reduced. S descends, and the W
        of eigh ascends; both are real. The W and V of eig are complex.
        """
        shape = _rules.extract_shape(self.method, self.shape, part)
        extract = ops_pb2.ExtractOp(
            factorization=self._handle.number,
            part=PARTS[part].wire,
            allow_failed=bool(allow_failed),
        )
        op = Op(extract=extract)
        dtype = _rules.extract_dtype(self.method, self.dtype, part)
        return self._result(op, op.extract.output, dtype, shape)

    def logdet(self, *, allow_failed: bool = False) -> tuple[Array, Array]:
        """Per matrix, the determinant's sign and the logarithm of its size, which is real.

        For LU, Cholesky and triangles.
        """
        _rules.check_logdet(self.method)
        number = self._handle.number
        op = Op(logdet=ops_pb2.LogdetOp(factorization=number, allow_failed=bool(allow_failed)))
        both = self._result(op, op.logdet.output, self.dtype, (2, *self.shape[:-2]))
        return both[0], both[1].real if self.dtype.kind == "c" else both[1]

    def rcond(self) -> Array:
        """Per matrix, an estimate of 1 / the condition number in the 1-norm (of R, for QR).

        After eigh or SVD it is the exact one in the 2-norm.
        """
        _rules.check_solves("rcond", self.method, self.shape)
        op = Op(rcond=ops_pb2.RcondOp(factorization=self._handle.number))
        return self._result(op, op.rcond.output, _dtypes.real_part(self.dtype), self.shape[:-2])

    def update(self, v: ArrayLike, *, vectors: bool = False) -> "Factorization":
        """From the Cholesky of A, that of A + v v^H, in O(k n^2). This one stays as it is.

        A matrix that had failed keeps its `info`.

        Args:
            v: [..., n, k], or a vector [n]. A host array is cast to this dtype and uploaded.
            vectors: Takes `v` as [..., n], whatever its rank.
        """
        return self._change("update", v, bool(vectors))

    def downdate(self, v: ArrayLike, *, vectors: bool = False) -> "Factorization":
        """As `update`, for A - v v^H. A matrix that loses definiteness fails: see `info`."""
        return self._change("downdate", v, bool(vectors))

    def _change(self, name: str, v: ArrayLike, vectors: bool) -> "Factorization":
        given, pipeline = self._input(name, "v", v), self._handle.pipeline
        vectors = vectors or len(given.shape) == 1
        _rules.check_change(name, self.method, self.shape, "v", given.shape, 1 if vectors else 2)
        operand = _ops.Operand(pipeline, name, "v", given, self.dtype)
        update = ops_pb2.UpdateOp(
            factorization=self._handle.number,
            v=operand.message,
            vectors=vectors,
            downdate=name == "downdate",
        )
        op = Op(update=update)
        return Factorization(pipeline.create(op, op.update), self.method, self.dtype, self.shape)

    def append(self, columns: ArrayLike, corner: ArrayLike) -> "Factorization":
        """From the Cholesky of A, that of [[A, columns], [columns^H, corner]], in O(k n^2).

        This one stays as it is. A matrix that had failed keeps its `info`.

        Args:
            columns: [..., n, k]. One column may be a vector [n].
            corner: [..., k, k], of which the lower triangle is read. For one column it may be a
                number.
        """
        pipeline = self._handle.pipeline
        side = _as_matrices(self._input("append", "columns", columns), 1)
        end = _as_matrices(self._input("append", "corner", corner), 0)
        shape = _rules.append_shape(self.method, self.shape, side.shape, end.shape)
        first = _ops.Operand(pipeline, "append", "columns", side, self.dtype)
        second = _ops.Operand(pipeline, "append", "corner", end, self.dtype)
        append = ops_pb2.AppendOp(
            factorization=self._handle.number, columns=first.message, corner=second.message
        )
        op = Op(append=append)
        return Factorization(pipeline.create(op, op.append), self.method, self.dtype, shape)


def _as_matrices(x: View | NDArray[Any], short_rank: int) -> View | NDArray[Any]:
    """`x`, or if it has that rank, a matrix of one column."""
    if len(x.shape) != short_rank:
        return x
    return (
        Array(x).reshape(*x.shape or (1,), 1)._view
        if isinstance(x, View)
        else x.reshape(*x.shape or (1,), 1)
    )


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
    if from_triangle:
        _rules.check_triangle_kind(method)
    matrix = _ops.as_input(unwrap(a))
    integers = not isinstance(matrix, View) and matrix.dtype.kind in "biu"
    dtype = np.dtype(np.float64) if integers else matrix.dtype.newbyteorder("=")
    _rules.check_takes("factorize", "a", dtype, _rules.FACTORIZABLE)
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
    return Factorization(
        pipeline.create(op, op.factorize), method, dtype, matrix.shape, values_only
    )
