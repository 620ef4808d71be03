"""The functions of `linalg` that factorize. They wait, so that LinAlgError is raised at the call.

The server factorizes real matrices. A complex one is embedded in a real one of twice the order,
with [[a, -b], [b, a]] for each a + bi. That keeps sums, products and adjoints, and so inverses and
Cholesky factors; each eigenvalue and singular value comes twice. It does not keep vectors.
"""

from typing import NamedTuple

import numpy as np

from linalgd import _dtypes, _rules
from linalgd._array import Array
from linalgd._dtypes import Kinds
from linalgd._errors import bad_type, bad_value
from linalgd._factorization import Factorization
from linalgd._tables import Method
from linalgd.array_api._creation import eye
from linalgd.array_api._data_types import finfo
from linalgd.array_api._elementwise import exp, select
from linalgd.array_api._manipulation import concat, stack
from linalgd.array_api._operands import Operand, inexact, into, promoted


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


def _matrices(name: str, x: Operand, *, square: bool = False, real: bool = False) -> Array:
    a = inexact(x)
    _rules.check_matrices(name, a.shape, square=square)
    if real and a.dtype.kind == "c":
        raise bad_type(
            f"{name} of complex matrices does not run on the server:"
            " call .numpy() first to download"
        )
    _rules.check_takes(name, "x", a.dtype, Kinds.WIDE_FLOATS | Kinds.COMPLEXES)
    return a


def _split_rows(z: Array) -> Array:
    """The even columns of the embedding."""
    if z.dtype.kind != "c":
        return z
    return stack([z.real, z.imag], axis=-2).reshape(*z.shape[:-2], 2 * z.shape[-2], z.shape[-1])


def _joined_rows(x: Array, like: Array) -> Array:
    return x[..., ::2, :] + 1j * x[..., 1::2, :] if like.dtype.kind == "c" else x


def _embedded(z: Array) -> Array:
    if z.dtype.kind != "c":
        return z
    both = stack([_split_rows(z), _split_rows(1j * z)], axis=-1)
    return both.reshape(*z.shape[:-2], 2 * z.shape[-2], 2 * z.shape[-1])


def _once(x: Array, like: Array) -> Array:
    """Of the values or the columns of an embedding, one of each pair."""
    return x[..., ::2] if like.dtype.kind == "c" else x


def _factorize(a: Array, method: Method, *, values_only: bool = False) -> Factorization:
    real = _embedded(a)
    if real is not a and method in ("cholesky", "eigh"):
        # As LAPACK does, this takes the diagonal of a Hermitian matrix to be real.
        real[..., 1::2, ::2].diagonal(0, -2, -1).fill(0)
    return a.device.factorize(real, method, values_only=values_only)


def _checked(result: Array) -> Array:
    result.device.synchronize()
    return result


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """Reads the triangle that it gives."""
    a = _matrices("cholesky", x, square=True)
    lower = _checked(_factorize(a.mT if upper else a, "cholesky").extract("L"))
    if a.dtype.kind == "c":
        lower = _joined_rows(_once(lower, a), a)
        # The embedding leaves rounding errors in the imaginary parts of the diagonal.
        lower.diagonal(0, -2, -1)[...] = lower.diagonal(0, -2, -1).real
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


def _solved(f: Factorization, b: Array) -> Array:
    x = _joined_rows(_checked(f.solve(_split_rows(b[:, None] if b.ndim == 1 else b))), b)
    return x[..., 0] if b.ndim == 1 else x


def solve(x1: Operand, x2: Operand, /) -> Array:
    a, b = _system("solve", x1, x2, square=True)
    return _solved(_factorize(a, "lu"), b)


def inv(x: Operand, /) -> Array:
    a = _matrices("inv", x, square=True)
    return _solved(_factorize(a, "lu"), eye(a.shape[-1], dtype=a.dtype, device=a.device))


def slogdet(x: Operand, /) -> SlogdetResult:
    """NaN for a matrix that is not finite."""
    a = _matrices("slogdet", x, square=True, real=True)
    return SlogdetResult(*_factorize(a, "lu").logdet(allow_failed=True))


def det(x: Operand, /) -> Array:
    sign, size = slogdet(_matrices("det", x, square=True, real=True))
    return sign * exp(size)


def _padded_to_square(a: Array) -> Array:
    """A QR of this has all the columns of Q."""
    *batch, rows, columns = a.shape
    return concat([a, a.device.zeros((*batch, rows, rows - columns), a.dtype)], axis=-1)


def qr(x: Operand, /, *, mode: str = "reduced") -> QRResult:
    if mode not in ("reduced", "complete"):
        raise bad_value(f"qr: mode must be 'reduced' or 'complete', not {mode!r}")
    a = _matrices("qr", x, real=True)
    rows, columns = a.shape[-2:]
    f = _factorize(_padded_to_square(a) if mode == "complete" and rows > columns else a, "qr")
    return QRResult(f.extract("Q"), _checked(f.extract("R"))[..., :columns])


def eigh(x: Operand, /) -> EighResult:
    """Reads the lower triangle."""
    f = _factorize(_matrices("eigh", x, square=True, real=True), "eigh")
    return EighResult(f.extract("W"), _checked(f.extract("V")))


def eigvalsh(x: Operand, /) -> Array:
    """Reads the lower triangle."""
    a = _matrices("eigvalsh", x, square=True)
    return _once(_checked(_factorize(a, "eigh", values_only=True).extract("W")), a)


def _completed(vectors: Array) -> Array:
    """Orthonormal columns, and as many more as make a basis."""
    rows, columns = vectors.shape[-2:]
    if rows == columns:
        return vectors
    basis = _factorize(_padded_to_square(vectors), "qr").extract("Q")
    basis[..., :columns] = vectors
    return basis


def svd(x: Operand, /, *, full_matrices: bool = True) -> SVDResult:
    f = _factorize(_matrices("svd", x, real=True), "svd")
    u, s, vh = f.extract("U"), f.extract("S"), _checked(f.extract("VH"))
    return (
        SVDResult(_completed(u), s, _completed(vh.mT).mT) if full_matrices else SVDResult(u, s, vh)
    )


def svdvals(x: Operand, /) -> Array:
    a = _matrices("svdvals", x)
    return _once(_checked(_factorize(a, "svd", values_only=True).extract("S")), a)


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
    kept = _significant(_once(s, a), a, rtol)
    if a.dtype.kind == "c":
        # Both values of a pair are kept, or neither.
        kept = stack([kept, kept], axis=-1).reshape(*kept.shape[:-1], s.shape[-1])
    scaled = select(kept[..., None], vh / s[..., None], 0)
    return _joined_rows(scaled.mT @ _once(u.mT, a), a)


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
    f = matrix.device.factorize(_embedded(matrix), "svd", tolerance=tolerance)
    x, values = _solved(f, sides), _once(f.extract("S"), matrix)
    rank = _significant(values, matrix, tolerance).sum(dtype=np.int32)
    if rows > columns and int(rank) == columns:
        return x, (sides - matrix @ x).norm(0).reshape(-1) ** 2, rank, values
    return x, matrix.device.zeros(0, _dtypes.real_part(matrix.dtype)), rank, values
