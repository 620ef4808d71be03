"""What stands for a float argument while a function is recorded."""

import numbers
from collections.abc import Callable
from typing import Any

from linalgd import _ops
from linalgd._array import Array
from linalgd._view import View, WeakView


def is_weak(value: object) -> bool:
    """Whether it takes on the dtype of the arrays that it meets, as Python's numbers do."""
    if isinstance(value, Number):
        return type(value._view) is WeakView
    return type(value) in _ops.WEAK_TYPES


def _arithmetic(name: str) -> Callable[..., Any]:
    inherited = getattr(Array, name)

    def operator(self: "Number", *others: object) -> Array:
        result: Array = inherited(self, *others)
        if all(is_weak(x) or type(x) is bool for x in (self, *others)):
            return Number(WeakView(result._view.handle, result.dtype, ()))
        return (
            Number(result._view) if all(isinstance(x, numbers.Number) for x in others) else result
        )

    return operator


def _operators(name: str) -> tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]:
    """The one in place makes a new number too."""
    return _arithmetic(f"__{name}__"), _arithmetic(f"__r{name}__"), _arithmetic(f"__{name}__")


@numbers.Real.register
class Number(Array):
    """An array without axes that never changes. With a WeakView it promotes as a float does."""

    __slots__ = ()

    def __init__(self, view: View) -> None:
        super().__init__(view)
        view.read_only = "a number"

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv")
    __mod__, __rmod__, __imod__ = _operators("mod")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __neg__ = _arithmetic("__neg__")
    __pos__ = _arithmetic("__pos__")
    __abs__ = _arithmetic("__abs__")
