"""Elements of a remote buffer. NumPy does the arithmetic of their layout."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import grpc
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from linalgd import _rules
from linalgd._dtypes import DType
from linalgd._errors import BadIndexError, Error, bad_axis, bad_value
from linalgd._framing import field, key
from linalgd._pipeline import Handle
from linalgd._rules import Shape
from linalgd.v1 import types_pb2

# A stand-in for a view is a NumPy array that starts here, with one byte for each element of stride.
# Its elements have no size, so nothing that is done to it touches memory.
_ORIGIN = np.empty(1, np.dtype([]))
_ORIGIN_ADDRESS: int = _ORIGIN.__array_interface__["data"][0]

_VIEW = key(types_pb2.Operand, "view")
_LAYOUT = key(types_pb2.View, "layout")


class Layout(NamedTuple):
    """In elements, as on the wire."""

    offset: int
    shape: Shape
    strides: Shape

    def is_row_major(self) -> bool:
        axes = zip(self.shape, self.strides, row_major(self.shape).strides, strict=True)
        return all(n == 1 or stride == usual for n, stride, usual in axes)

    def span(self) -> tuple[int, int]:
        """The lowest and the highest place of an element, if there are any."""
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        back = sum(reach for reach in reaches if reach < 0)
        return self.offset + back, self.offset + sum(reaches) - back

    def within(self, outer: "Layout") -> "Layout":
        """From a view of a row-major array, the same view of an array that lies as `outer` does."""
        if 0 in self.shape:
            return self

        def place(element: int) -> int:
            index = np.unravel_index(element, outer.shape)
            return outer.offset + sum(map(operator.mul, map(int, index), outer.strides))

        first = place(self.offset)
        axes = zip(self.shape, self.strides, strict=True)
        strides = [0 if n == 1 else place(self.offset + step) - first for n, step in axes]
        return Layout(first, self.shape, tuple(strides))


@functools.lru_cache(maxsize=1024)
def row_major(shape: Shape) -> Layout:
    return Layout(0, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


@functools.lru_cache(maxsize=1024)
def _stand_in(shape: Shape, strides: Shape) -> NDArray[Any]:
    return as_strided(_ORIGIN, shape, strides)


@functools.lru_cache(maxsize=1024)
def _encoded(layout: Layout) -> bytes:
    message = types_pb2.Layout(offset=layout.offset, shape=layout.shape, strides=layout.strides)
    return field(_LAYOUT, message.SerializeToString())


@functools.lru_cache(maxsize=1024)
def _matrices_transposed(layout: Layout) -> Layout:
    offset, shape, strides = layout
    _rules.check_matrices("mT", shape)
    return Layout(offset, shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])


class View:
    __slots__ = ("_layout", "dtype", "encoded", "handle", "read_only", "shape")

    def __init__(
        self, handle: Handle, dtype: DType, shape: Shape, layout: Layout | None = None
    ) -> None:
        """Without a layout, the whole buffer."""
        self.handle = handle
        self.dtype = dtype
        self.shape = shape
        # Why this view and those made of it cannot be written, if its buffer can.
        self.read_only = ""
        self._layout = layout
        # As a serialized Operand.
        self.encoded = field(
            _VIEW, handle.encoded if layout is None else handle.encoded + _encoded(layout)
        )

    @property
    def operand(self) -> types_pb2.Operand:
        return types_pb2.Operand.FromString(self.encoded)

    @property
    def layout(self) -> Layout:
        return self._layout or row_major(self.shape)

    @property
    def is_whole(self) -> bool:
        return self._layout is None

    def writable(self, op: str) -> types_pb2.View:
        self.check_writable(op)
        return self.operand.view

    def check_writable(self, op: str) -> None:
        if self.handle.generation is not None:
            raise Error(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"{op}: the array is attached and so read-only; copy it",
            )
        if self.read_only:
            raise bad_value(f"{op}: the array is {self.read_only} and so read-only; copy it")

    def with_layout(self, layout: Layout) -> "View":
        """Other elements of the same buffer."""
        view = View(self.handle, self.dtype, layout.shape, layout)
        view.read_only = self.read_only
        return view

    def _apply(self, op: str, change: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        try:
            return change(_stand_in(self.shape, self.layout.strides))
        except (TypeError, ValueError, OverflowError) as error:
            refusal = bad_axis if isinstance(error, np.exceptions.AxisError) else bad_value
            raise refusal(f"{op} of shape {list(self.shape)}: {error}") from None
        except IndexError as error:
            raise BadIndexError(grpc.StatusCode.OUT_OF_RANGE, str(error)) from None

    def _like(self, op: str, stand_in: NDArray[Any]) -> "View":
        shape = _rules.check_shape(op, stand_in.shape)
        if stand_in.size == 0:
            return self.with_layout(row_major(shape))
        moved = stand_in.__array_interface__["data"][0] - _ORIGIN_ADDRESS
        return self.with_layout(Layout(self.layout.offset + moved, shape, stand_in.strides))

    def derive(self, op: str, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "View":
        """The view that `change`, which must not copy, makes of a NumPy array."""
        return self._like(op, self._apply(op, change))

    def index(self, parts: tuple[object, ...]) -> "View":
        """By integers, slices, None and `...` alone."""
        # Without an ellipsis, NumPy gives one element as a scalar and not as a view.
        whole: Any = parts if ... in parts else (*parts, ...)
        return self.derive("index", lambda layout: layout[whole])

    def transpose(self, order: Sequence[int]) -> "View":
        return self.derive("transpose", lambda layout: layout.transpose(order))

    def transpose_matrices(self) -> "View":
        return self.with_layout(_matrices_transposed(self.layout))

    def broadcast_to(self, shape: Shape) -> "View":
        _rules.check_broadcasts_to("broadcast_to", self.shape, shape)
        view = self.derive("broadcast_to", lambda layout: np.broadcast_to(layout, shape))
        if math.prod(shape) > math.prod(self.shape):
            view.read_only = "broadcast"
        return view

    def reshape(self, shape: Shape) -> "View | None":
        """None where strides cannot give the new shape."""
        stand_in = self._apply("reshape", lambda layout: layout.reshape(shape))
        # A copy, having no bytes, has no strides.
        if stand_in.size > 1 and not any(stand_in.strides):
            return None
        return self._like("reshape", stand_in)

    def same_elements(self, other: "View") -> bool:
        return self.handle is other.handle and self.encoded == other.encoded


class WeakView(View):
    """Holds one of Python's floats or complex numbers, and promotes as that does."""

    __slots__ = ()
