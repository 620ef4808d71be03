"""The functions of `linalg` that factorize. They wait, to raise LinAlgError at the call."""

from typing import NamedTuple

import numpy as np

from linalgd import _dtypes, _rules
from linalgd._array import Array
from linalgd._errors import bad_value
from linalgd._factorization import Factorization
from linalgd._pipeline import this_thread
from linalgd._tables import Method
from linalgd.array_api._creation import eye
from linalgd.array_api._data_types import finfo
from linalgd.array_api._elementwise import exp, select
from linalgd.array_api._manipulation import concat
from linalgd.array_api._operands import Operand, inexact, into, promoted


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _matrices(name: str, x: Operand, *, square: bool = False) -> Array:
    a = inexact(x)
    _rules.check_matrices(name, a.shape, square=square)
    _rules.check_takes(name, "x", a.dtype, _rules.FACTORIZABLE)
    return a


def _factorize(a: Array, method: Method, *, values_only: bool = False) -> Factorization:
    return a.device.factorize(a, method, values_only=values_only)


def _checked(result: Array) -> Array:
    """The one place that waits for a matrix that may have failed."""
    result.device.synchronize()
    return result


def adjoint(a: Array) -> Array:
    return a.conj().mT if a.dtype.kind == "c" else a.mT


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """Reads the triangle that it gives."""
    a = _matrices("cholesky", x, square=True)
    lower = _checked(_factorize(a.mT if upper else a, "cholesky").extract("L"))
    return lower.mT if upper else lower


def _system(name: str, x1: Operand, x2: Operand, *, square: bool) -> tuple[Array, Array]:
    a, b = promoted(name, x1, x2)
    a = _matrices(name, a, square=square)
    if b.shape[-2:][:1] != a.shape[-2:-1]:
        raise bad_value(
            f"{name}: b must have shape [{a.shape[-2]}] or [..., {a.shape[-2]}, k], "
            f"not {list(b.shape)}"
        )
    return a, inexact(b)


def solve(x1: Operand, x2: Operand, /) -> Array:
    a, b = _system("solve", x1, x2, square=True)
    return _checked(_factorize(a, "lu").solve(b))


def inv(x: Operand, /) -> Array:
    a = _matrices("inv", x, square=True)
    return _checked(_factorize(a, "lu").solve(eye(a.shape[-1], dtype=a.dtype, device=a.device)))


def slogdet(x: Operand, /) -> SlogdetResult:
    """NaN for a matrix that is not finite."""
    a = _matrices("slogdet", x, square=True)
    return SlogdetResult(*_factorize(a, "lu").logdet(allow_failed=True))


def det(x: Operand, /) -> Array:
    sign, size = slogdet(_matrices("det", x, square=True))
    return sign * exp(size)


def _padded_to_square(a: Array) -> Array:
    """A QR of this has all the columns of Q."""
    *batch, rows, columns = a.shape
    return concat([a, a.device.zeros((*batch, rows, rows - columns), a.dtype)], axis=-1)


def qr(x: Operand, /, *, mode: str = "reduced") -> QRResult:
    if mode not in ("reduced", "complete"):
        raise bad_value(f"qr: mode must be 'reduced' or 'complete', not {mode!r}")
    a = _matrices("qr", x)
    rows, columns = a.shape[-2:]
    f = _factorize(_padded_to_square(a) if mode == "complete" and rows > columns else a, "qr")
    return QRResult(f.extract("Q"), _checked(f.extract("R"))[..., :columns])


def eigh(x: Operand, /) -> EighResult:
    """Reads the lower triangle."""
    f = _factorize(_matrices("eigh", x, square=True), "eigh")
    return EighResult(f.extract("W"), _checked(f.extract("V")))


def eigvalsh(x: Operand, /) -> Array:
    """Reads the lower triangle."""
    a = _matrices("eigvalsh", x, square=True)
    return _checked(_factorize(a, "eigh", values_only=True).extract("W"))


def eig(x: Operand, /) -> EigResult:
    """Both parts are complex. The values have no set order, and the vectors have length 1."""
    f = _factorize(_matrices("eig", x, square=True), "eig")
    return EigResult(f.extract("W"), _checked(f.extract("V")))


def eigvals(x: Operand, /) -> Array:
    """Complex, and in no set order."""
    a = _matrices("eigvals", x, square=True)
    return _checked(_factorize(a, "eig", values_only=True).extract("W"))


def _completed(vectors: Array) -> Array:
    """Orthonormal columns, and as many more as make a basis."""
    rows, columns = vectors.shape[-2:]
    if rows == columns:
        return vectors
    basis = _factorize(_padded_to_square(vectors), "qr").extract("Q")
    basis[..., :columns] = vectors
    return basis


def svd(x: Operand, /, *, full_matrices: bool = True) -> SVDResult:
    f = _factorize(_matrices("svd", x), "svd")
    u, s, vh = f.extract("U"), f.extract("S"), _checked(f.extract("VH"))
    return (
        SVDResult(_completed(u), s, _completed(vh.mT).mT) if full_matrices else SVDResult(u, s, vh)
    )


def svdvals(x: Operand, /) -> Array:
    a = _matrices("svdvals", x)
    return _checked(_factorize(a, "svd", values_only=True).extract("S"))


def _significant(values: Array, a: Array, rtol: Operand) -> Array:
    if rtol is None:
        rtol = max(a.shape[-2:]) * finfo(a).eps
    return values > into(a.device, rtol, values.dtype)[..., None] * values[..., :1]


def matrix_rank(x: Operand, /, *, rtol: Operand = None) -> Array:
    a = _matrices("matrix_rank", x)
    return _significant(svdvals(a), a, rtol).sum(-1)


def pinv(x: Operand, /, *, rtol: Operand = None) -> Array:
    a = _matrices("pinv", x)
    f = _factorize(a, "svd")
    u, s, vh = f.extract("U"), f.extract("S"), _checked(f.extract("VH"))
    scaled = select(_significant(s, a, rtol)[..., None], vh / s[..., None], 0)
    return adjoint(scaled) @ adjoint(u)


def lstsq(a: Operand, b: Operand, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """NumPy's: the solution of least norm, the squared residuals, the rank and the values."""
    matrix, sides = _system("lstsq", a, b, square=False)
    if matrix.ndim != 2 or sides.ndim > 2:
        raise bad_value("lstsq takes one matrix; for a batch, use factorize(a, 'svd').solve(b)")
    rows, columns = matrix.shape
    eps = finfo(matrix).eps
    # The server's default, which stays small for very many rows of f32.
    usual = min(max(rows, columns), min(rows, columns) + 8 * max(rows, columns) ** 0.5) * eps
    tolerance = usual if rcond is None else eps / 2 if rcond < 0 else rcond
    f = matrix.device.factorize(matrix, "svd", tolerance=tolerance)
    x, values = _checked(f.solve(sides)), f.extract("S")
    rank = _significant(values, matrix, tolerance).sum(dtype=np.int32)
    # A recording cannot look at the rank.
    if rows > columns and (this_thread.recording is not None or int(rank) == columns):
        return x, (sides - matrix @ x).norm(0).reshape(-1) ** 2, rank, values
    return x, matrix.device.zeros(0, _dtypes.real_part(matrix.dtype)), rank, values
