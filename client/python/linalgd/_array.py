"""Arrays that live on the server."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linalgd import _devices, _dtypes, _ops, _rules
from linalgd._errors import bad_type, bad_value
from linalgd._rules import ShapeLike
from linalgd._view import View

if TYPE_CHECKING:
    from linalgd._session import Session

_Operator: TypeAlias = Callable[["Array", ArrayLike], "Array"]

# DLPack's name for the host's memory.
_DLPACK_HOST = (1, 0)
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def unwrap(value: object) -> object:
    """The view of a remote array, and anything else as it is."""
    return value._view if isinstance(value, Array) else value


def _is_recorded_number(value: object) -> bool:
    return isinstance(value, Array) and isinstance(value, numbers.Number)


def out_view(op: str, out: object) -> View | None:
    if out is None or isinstance(out, Array):
        return out._view if out is not None else None
    raise bad_type(f"{op}: out must be a remote array, not {type(out).__name__}")


def _parts(key: object) -> tuple[object, ...]:
    return tuple(map(unwrap, key)) if isinstance(key, tuple) else (unwrap(key),)


def _operator(name: str, *, reflected: bool = False) -> _Operator:
    """What `_apply` does, with as few calls as can be."""

    def operator(self: Array, other: object) -> Array:
        a, b = self._view, other._view if isinstance(other, Array) else other
        values = (b, a) if reflected else (a, b)
        if name == "matmul":
            return Array(_ops.matmul(a.handle.pipeline, values))
        return Array(_ops.elementwise(a.handle.pipeline, name, values))

    return operator


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The plain operator, the reflected one, and the one in place."""
    return (
        _operator(name),
        _operator(name, reflected=True),
        lambda self, other: self._apply(name, (self, other), self),
    )


def _equality(name: str) -> Any:
    def compare(self: Array, other: object) -> Any:
        # Libraries ask whether an argument is None or "auto" this way.
        if other is None or isinstance(other, str):
            return NotImplemented
        return self._apply(name, (self, other))

    return compare


def _method(function: Callable[..., Any]) -> Callable[..., Array]:
    """A method of NumPy's arrays that takes the arguments of its function."""

    def method(self: Array, *arguments: Any, **options: Any) -> Array:
        result: Array = function(self, *arguments, **options)
        return result

    method.__name__, method.__doc__ = function.__name__, f"As `np.{function.__name__}`."
    return method


class Array:
    """An array on the server, or a view of one. A Session makes them.

    Operators, indexing, promotion, `keepdims` and `out` follow NumPy 2, and `linalgd.array_api` has
    the functions. Calls return once their work is queued. Only `numpy()`, `np.asarray`, DLPack and
    the conversions to Python's numbers download. The memory is freed when the array and all its
    views are dropped.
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
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def device(self) -> Session:
        """The session that holds it."""
        return _devices.session_of(self._view.handle.pipeline)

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

    def _check_implicit_download(self, by: str) -> None:
        if not self._view.handle.pipeline.implicit_downloads:
            raise bad_type(
                f"{by} would download a remote array, and its session has"
                " implicit_downloads=False: call .numpy() to download it"
            )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise bad_value("a remote array cannot become a NumPy array without a copy")
        self._check_implicit_download("np.asarray")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy on the host."""
        if copy is False or dl_device not in (None, _DLPACK_HOST):
            raise BufferError("a remote array can be exported only as a copy on the host")
        if not copy:
            self._check_implicit_download("DLPack")
        # NumPy 2.0 knows no `max_version`.
        options: Any = {"max_version": max_version} if max_version else {}
        return self.numpy().__dlpack__(stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST

    def to_device(self, device: Session, /, *, stream: None = None) -> Array:
        """This array in that session. To another one it travels through this process."""
        session = _devices.resolve(device)
        if stream is not None:
            raise bad_value("to_device: stream must be None, since a session has only one")
        return self if session is self.device else session.asarray(self.numpy())

    def tolist(self) -> Any:
        """Downloads the elements into nested lists."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """Waits for the one element, and gives it as a Python number."""
        if self.size != 1:
            raise bad_value(f"item() needs one element, not shape {list(self.shape)}")
        return self.numpy().item()

    def _number(self, use: str, letters: str) -> Any:
        if self.size != 1:
            raise bad_type(f"{use} needs one element, not shape {list(self.shape)}")
        if _dtypes.letter(self.dtype) not in letters:
            raise bad_type(f"{use} does not take {_dtypes.name(self.dtype)}")
        return self.item()

    def __float__(self) -> float:
        return float(self._number("float()", "biuf"))

    def __int__(self) -> int:
        return int(self._number("int()", "biuf"))

    def __complex__(self) -> complex:
        return complex(self._number("complex()", "biufc"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number("round()", "biuf"), digits)

    def __index__(self) -> int:
        if self.shape:
            raise bad_type(f"an array of shape {list(self.shape)} is not one integer")
        return int(self._number("an index", "iu"))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise bad_value(
                f"the truth of an array of shape {list(self.shape)} is ambiguous:"
                " use .any() or .all()"
            )
        return bool(self._number("bool()", "biufc"))

    def __format__(self, spec: str) -> str:
        """With a format, as in f"{x:.3f}", this downloads the one element."""
        return format(self._number("a format", "biufc"), spec) if spec else str(self)

    def __contains__(self, value: object) -> bool:
        return value is not None and bool(self._apply("equal", (self, value)).any())

    def __reduce__(self) -> NoReturn:
        raise bad_type("a remote array lives in its session: publish it, or pickle its .numpy()")

    # Views, which are writable and do not reach the server.

    def __getitem__(self, key: object) -> Array:
        """Masks and index arrays give a copy instead, and a mask waits for its count."""
        return Array(_ops.get_item(self._view, _parts(key)))

    @property
    def T(self) -> Array:  # noqa: N802
        return self.transpose()

    @property
    def mT(self) -> Array:  # noqa: N802
        """Each matrix of a batch, transposed."""
        return Array(self._view.transpose_matrices())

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

    ravel = _method(np.ravel)
    squeeze = _method(np.squeeze)
    swapaxes = _method(np.swapaxes)

    # Writes and copies.

    def __setitem__(self, key: object, value: ArrayLike) -> None:
        _ops.set_item(self._view, _parts(key), unwrap(value))

    def fill(self, value: complex | bytes | np.generic) -> None:
        """Gives every element `value`. Refuses one that the dtype cannot hold."""
        if _is_recorded_number(value):
            _ops.assign(self._view, unwrap(value))
        else:
            _ops.fill(self._view, _dtypes.fill_value(value, self.dtype))

    def scal(self, alpha: float | np.generic) -> None:
        """Multiplies every element by `alpha`. Follows IEEE 754, so 0 * NaN is NaN."""
        _ops.scal(self._view, unwrap(alpha) if _is_recorded_number(alpha) else alpha)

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

    def flatten(self) -> Array:
        return self.copy().reshape(-1)

    def _part(self, name: str) -> Array:
        part = self._apply(name, (self,))
        # NumPy's is a view, so a write that was meant for the whole must not vanish.
        part._view.read_only = f"a copy of .{name}"
        return part

    @property
    def real(self) -> Array:
        """Of complex numbers, a read-only copy."""
        return self._part("real") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Array:
        """A read-only copy."""
        return self._part("imag")

    def conj(self) -> Array:
        return self._apply("conj", (self,))

    # Reductions.

    def _reduce(
        self, kind: str, axis: ShapeLike | None, out: object, keepdims: bool, dtype: Any = None
    ) -> Array:
        target = out_view(kind, out)
        wanted = None if dtype is None else _dtypes.resolve(dtype)
        result = _ops.deliver(kind, _ops.reduce(kind, self._view, axis, keepdims, wanted), target)
        return out if isinstance(out, Array) else Array(result)

    def sum(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        return self._reduce("sum", axis, out, keepdims, dtype)

    def mean(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        *,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """Has the same bits on every run. An empty mean is refused."""
        return self._reduce("mean", axis, out, keepdims, dtype)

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

    all = _method(np.all)
    any = _method(np.any)
    argmax = _method(np.argmax)
    argmin = _method(np.argmin)
    argsort = _method(np.argsort)
    clip = _method(np.clip)
    cumprod = _method(np.cumprod)
    cumsum = _method(np.cumsum)
    dot = _method(np.dot)
    nonzero = _method(np.nonzero)
    prod = _method(np.prod)
    repeat = _method(np.repeat)
    round = _method(np.round)
    std = _method(np.std)
    take = _method(np.take)
    trace = _method(np.trace)
    var = _method(np.var)

    # Arithmetic.

    def _apply(self, name: str, inputs: tuple[object, ...], out: object = None) -> Array:
        pipeline = self._view.handle.pipeline
        values = list(map(unwrap, inputs))
        if name == "matmul":
            result = _ops.matmul(pipeline, values, out_view(name, out))
        else:
            result = _ops.elementwise(pipeline, name, values, out_view(name, out))
        return out if isinstance(out, Array) else Array(result)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __eq__ = _equality("equal")
    __ne__ = _equality("not_equal")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self._apply("floor_divide", (self, other)), self._apply("remainder", (self, other))

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self._apply("floor_divide", (other, self)), self._apply("remainder", (other, self))

    def __neg__(self) -> Array:
        return self._apply("negate", (self,))

    def __pos__(self) -> Array:
        return self.copy()

    def __abs__(self) -> Array:
        return self._apply("abs", (self,))

    def __invert__(self) -> Array:
        return self._apply("bitwise_not", (self,))

    # Other libraries' functions run remotely or raise. Left to themselves, they would download.
    # The modules that serve them are built on this one, and load at their first use.

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in _API_VERSIONS:
            raise bad_value(f"api_version must be one of {_API_VERSIONS}, not {api_version!r}")
        import linalgd.array_api

        return linalgd.array_api

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc in _ops.UFUNCS:
            return self._apply(_ops.UFUNCS[ufunc], inputs)
        import linalgd._numpy

        return linalgd._numpy.call_ufunc(self, ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: object, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        import linalgd._numpy

        return linalgd._numpy.call_function(self, function, arguments, options)
