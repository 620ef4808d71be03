"""Arrays that live on the server."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linalgd import _dtypes, _ops, _rules
from linalgd._errors import bad_type, bad_value
from linalgd._rules import ShapeLike
from linalgd._tables import FUNCTIONS, REDUCTIONS
from linalgd._view import View

_Operator: TypeAlias = Callable[["Array", ArrayLike], "Array"]


def unwrap(value: object) -> object:
    """The view of a remote array, and anything else as it is."""
    return value._view if isinstance(value, Array) else value


def _out_view(op: str, out: object) -> View | None:
    if out is None or isinstance(out, Array):
        return out._view if out is not None else None
    raise bad_type(f"{op}: out must be a remote array, not {type(out).__name__}")


def _forward(ufunc: np.ufunc) -> _Operator:
    return lambda self, other: self._apply(ufunc, (self, other))


def _reflected(ufunc: np.ufunc) -> _Operator:
    return lambda self, other: self._apply(ufunc, (other, self))


def _in_place(ufunc: np.ufunc) -> _Operator:
    return lambda self, other: self._apply(ufunc, (self, other), self)


class Array:
    """An array on the server, or a view of one. A Session makes them.

    Operators, indexing, promotion, `keepdims` and `out` follow NumPy 2. Calls return once their
    work is queued, and only `numpy()`, `float()` and `np.asarray` wait and download. The memory is
    freed when the array and all its views are dropped.
    """

    __module__ = "linalgd"
    __slots__ = ("__weakref__", "_view")

    def __init__(self, view: View) -> None:
        self._view = view

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._view.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def generation(self) -> int | None:
        """Which generation of its name this is, if it was attached. Then it is read-only."""
        return self._view.handle.generation

    def __repr__(self) -> str:
        return f"linalgd.Array(shape={self.shape}, dtype={self.dtype}, {self._view.handle})"

    def __len__(self) -> int:
        if not self.shape:
            raise bad_type("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    # Downloads.

    def numpy(self) -> NDArray[Any]:
        """Waits for the elements and downloads them into a new array."""
        return _ops.download(self._view)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise bad_value("a remote array cannot become a NumPy array without a copy")
        if not self._view.handle.pipeline.implicit_downloads:
            raise bad_type(
                "np.asarray would download a remote array, and its session has"
                " implicit_downloads=False: call .numpy() to download it"
            )
        return np.asarray(self.numpy(), dtype)

    def __float__(self) -> float:
        if self.size != 1:
            raise bad_type(f"float() needs one element, not shape {list(self.shape)}")
        return float(self.numpy().item())

    # Python's defaults for these would answer without looking at the elements.

    def _refuse_comparison(self, *_: object) -> NoReturn:
        raise bad_type("a remote array has no comparison or truth value: use .numpy() or float()")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_comparison

    def __reduce__(self) -> NoReturn:
        raise bad_type("a remote array lives in its session: publish it, or pickle its .numpy()")

    # Views, which are writable and do not reach the server.

    def __getitem__(self, key: object) -> Array:
        return Array(self._view.index(key))

    @property
    def T(self) -> Array:  # noqa: N802
        return self.transpose()

    @property
    def mT(self) -> Array:  # noqa: N802
        """Each matrix of a batch, transposed."""
        if self.ndim < 2:
            raise bad_value(f"mT needs a matrix or a batch [..., m, n], not {list(self.shape)}")
        return Array(self._view.derive("mT", lambda layout: layout.mT))

    def transpose(self, *axes: ShapeLike | None) -> Array:
        order: Any = axes
        return Array(self._view.derive("transpose", lambda layout: layout.transpose(*order)))

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """As in NumPy, but writable. For those of a batch, pass axis1=-2 and axis2=-1."""
        return Array(self._view.derive("diagonal", lambda x: x.diagonal(offset, axis1, axis2)))

    def reshape(self, *shape: ShapeLike) -> Array:
        """As in NumPy: a view where strides can give the new shape, and else a copy."""
        extents: Any = shape[0] if len(shape) == 1 else shape
        return Array(_ops.reshape(self._view, _rules.integers("reshape: shape", extents)))

    # Writes and copies.

    def __setitem__(self, key: object, value: ArrayLike) -> None:
        _ops.assign(self._view.index(key), unwrap(value))

    def fill(self, value: float | bytes | np.generic) -> None:
        """Gives every element `value`. Refuses one that the dtype cannot hold."""
        _ops.fill(self._view, _dtypes.fill_value(value, self.dtype))

    def scal(self, alpha: float | np.generic) -> None:
        """Multiplies every element by `alpha`. Follows IEEE 754, so 0 * NaN is NaN."""
        _ops.scal(self._view, alpha)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """A cast to an integer wraps an integer; a float it truncates and clamps, with NaN as 0."""
        resolved = _dtypes.resolve(dtype)
        if not copy and resolved == self.dtype:
            return self
        return Array(_ops.copy(self._view, resolved))

    def copy(self) -> Array:
        """A new row-major array of these elements, which is writable."""
        return self.astype(self.dtype)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    # Reductions, of floats.

    def _reduce(self, kind: str, axis: ShapeLike | None, out: Array | None, keep: bool) -> Array:
        result = _ops.reduce(kind, self._view, axis, _out_view(kind, out), keep)
        return Array(result) if out is None else out

    def sum(
        self, axis: ShapeLike | None = None, *, out: Array | None = None, keepdims: bool = False
    ) -> Array:
        return self._reduce("sum", axis, out, keepdims)

    def mean(
        self, axis: ShapeLike | None = None, *, out: Array | None = None, keepdims: bool = False
    ) -> Array:
        """Has the same bits on every run. An empty mean is refused."""
        return self._reduce("mean", axis, out, keepdims)

    def min(
        self, axis: ShapeLike | None = None, *, out: Array | None = None, keepdims: bool = False
    ) -> Array:
        return self._reduce("min", axis, out, keepdims)

    def max(
        self, axis: ShapeLike | None = None, *, out: Array | None = None, keepdims: bool = False
    ) -> Array:
        return self._reduce("max", axis, out, keepdims)

    def norm(
        self, axis: ShapeLike | None = None, *, out: Array | None = None, keepdims: bool = False
    ) -> Array:
        """The square root of the sum of squares."""
        return self._reduce("norm", axis, out, keepdims)

    # Arithmetic.

    def _apply(self, ufunc: np.ufunc, inputs: tuple[object, ...], out: object = None) -> Array:
        pipeline = self._view.handle.pipeline
        values = [unwrap(value) for value in inputs]
        target = _out_view(ufunc.__name__, out)
        if ufunc is np.matmul:
            result = _ops.matmul(pipeline, values, target)
        elif ufunc is np.square:
            result = _ops.elementwise(pipeline, np.power, [*values, 2], target)
        else:
            result = _ops.elementwise(pipeline, ufunc, values, target)
        return out if isinstance(out, Array) else Array(result)

    __add__ = _forward(np.add)
    __sub__ = _forward(np.subtract)
    __mul__ = _forward(np.multiply)
    __truediv__ = _forward(np.divide)
    __pow__ = _forward(np.power)
    __matmul__ = _forward(np.matmul)
    __radd__ = _reflected(np.add)
    __rsub__ = _reflected(np.subtract)
    __rmul__ = _reflected(np.multiply)
    __rtruediv__ = _reflected(np.divide)
    __rpow__ = _reflected(np.power)
    __rmatmul__ = _reflected(np.matmul)
    __iadd__ = _in_place(np.add)
    __isub__ = _in_place(np.subtract)
    __imul__ = _in_place(np.multiply)
    __itruediv__ = _in_place(np.divide)
    __ipow__ = _in_place(np.power)
    __imatmul__ = _in_place(np.matmul)

    def __neg__(self) -> Array:
        return self._apply(np.negative, (self,))

    def __pos__(self) -> Array:
        return self.copy()

    def __abs__(self) -> Array:
        return self._apply(np.absolute, (self,))

    # NumPy's functions run remotely or raise. Left to themselves, they would download.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Array:
        (out, *_) = options.pop("out", (None,))
        if method == "__call__" and (ufunc in FUNCTIONS or ufunc in (np.matmul, np.square)):
            _refuse_options(ufunc.__name__, options)
            return self._apply(ufunc, inputs, out)
        if method == "reduce" and ufunc in _UFUNC_REDUCTIONS and unwrap(inputs[0]) is self._view:
            axis, keepdims = options.pop("axis", 0), options.pop("keepdims", False)
            _refuse_options(ufunc.__name__, options)
            return self._reduce(_UFUNC_REDUCTIONS[ufunc], axis, out, keepdims)
        raise _not_remote(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")

    def __array_function__(
        self, function: Any, types: object, arguments: tuple[Any, ...], options: Mapping[str, Any]
    ) -> Any:
        if function not in _ARRAY_FUNCTIONS or not arguments or arguments[0] is not self:
            raise _not_remote(function.__name__)
        return _ARRAY_FUNCTIONS[function](*arguments, **options)


def _not_remote(name: str) -> Exception:
    return bad_type(f"NumPy's {name} does not run on the server: call .numpy() first to download")


def _refuse_options(name: str, options: Mapping[str, object]) -> None:
    given = [option for option, value in options.items() if value is not None]
    if given:
        raise _not_remote(f"{name} with '{given[0]}'")


def _norm(x: Array, ord: object = None, axis: Any = None, keepdims: bool = False) -> Array:
    rank = x.ndim if axis is None else len(_rules.integers("norm: axis", axis))
    if ord is not None and (ord, rank) not in ((2, 1), ("fro", 2)):
        raise _not_remote(f"norm with ord={ord!r} over {rank} axes")
    return x.norm(axis, keepdims=keepdims)


_UFUNC_REDUCTIONS = {row.ufunc: name for name, row in REDUCTIONS.items() if row.ufunc is not None}
_ARRAY_FUNCTIONS: dict[object, Callable[..., object]] = {
    **{f: getattr(Array, name) for name, row in REDUCTIONS.items() for f in row.functions},
    np.linalg.norm: _norm,
    np.copy: Array.copy,
    np.diagonal: Array.diagonal,
    np.reshape: lambda x, shape: x.reshape(shape),
    np.transpose: lambda x, axes=None: x.transpose(axes),
    np.matrix_transpose: lambda x: x.mT,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x, axis=None: x.size if axis is None else x.shape[axis],
}
