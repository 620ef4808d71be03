"""Elements of a remote buffer. NumPy does the arithmetic of their layout."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import grpc
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from linalgd import _rules
from linalgd._dtypes import DType
from linalgd._errors import BadIndexError, Error, bad_axis, bad_value
from linalgd._pipeline import Handle
from linalgd._rules import Shape
from linalgd.v1 import types_pb2

# A stand-in for a view is a NumPy array that starts here, with one byte for each element of stride.
# Its elements have no size, so nothing that is done to it touches memory.
_ORIGIN = np.empty(1, np.dtype([]))
_ORIGIN_ADDRESS: int = _ORIGIN.__array_interface__["data"][0]


class View:
    __slots__ = ("_offset", "_stand_in", "dtype", "handle", "operand", "read_only", "shape")

    def __init__(self, handle: Handle, dtype: DType, shape: Shape) -> None:
        """The whole buffer."""
        self.handle = handle
        self.dtype = dtype
        self.shape = shape
        # Why this view and those made of it cannot be written, if its buffer can.
        self.read_only = ""
        self._offset = 0
        self._stand_in: NDArray[Any] | None = None
        self.operand = types_pb2.Operand()
        self.operand.view.handle = handle.number

    def writable(self, op: str) -> types_pb2.View:
        if self.handle.generation is not None:
            raise Error(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"{op}: the array is attached and so read-only; copy it",
            )
        if self.read_only:
            raise bad_value(f"{op}: the array is {self.read_only} and so read-only; copy it")
        return self.operand.view

    def _layout(self) -> NDArray[Any]:
        if self._stand_in is None:
            strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
            self._stand_in = as_strided(_ORIGIN, self.shape, strides)
        return self._stand_in

    def _apply(self, op: str, change: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        try:
            return change(self._layout())
        except (TypeError, ValueError, OverflowError) as error:
            refusal = bad_axis if isinstance(error, np.exceptions.AxisError) else bad_value
            raise refusal(f"{op} of shape {list(self.shape)}: {error}") from None
        except IndexError as error:
            raise BadIndexError(grpc.StatusCode.OUT_OF_RANGE, str(error)) from None

    def _like(self, op: str, stand_in: NDArray[Any]) -> "View":
        view = View(self.handle, self.dtype, _rules.check_shape(op, stand_in.shape))
        view.read_only = self.read_only
        if stand_in.size > 0:
            view._stand_in = stand_in
            view._offset = stand_in.__array_interface__["data"][0] - _ORIGIN_ADDRESS
        layout = types_pb2.Layout(offset=view._offset, shape=view.shape, strides=stand_in.strides)
        view.operand.view.layout.CopyFrom(layout)
        return view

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
        return self.handle is other.handle and self.operand == other.operand
