"""The arguments of a call, divided into a program's parameters and what is fixed in it."""

from typing import Any, NamedTuple

import numpy as np

from linalgd import _dtypes
from linalgd._array import Array
from linalgd._errors import bad_type
from linalgd._factorization import Factorization
from linalgd._host import host_array
from linalgd._number import Number
from linalgd._pipeline import Handle
from linalgd._programs._nesting import Nesting, flatten
from linalgd._programs._routine import Argument, ObjectType, type_of
from linalgd._view import View, WeakView


class Fixed(NamedTuple):
    """An argument whose value is a part of the signature. With its type, 1 is not True."""

    kind: type
    value: object


class Signature(NamedTuple):
    """Calls with equal ones can use one recording."""

    nesting: Nesting
    # For each leaf a Fixed, or a parameter as a class and the fields of an ObjectType. The class is
    # Array, Factorization, Number for Python's numbers, or np.generic for NumPy's.
    leaves: tuple[Any, ...]


def is_host_array(leaf: object) -> bool:
    return hasattr(type(leaf), "__array__") and not isinstance(leaf, Array | np.generic)


def split(call: object) -> tuple[Signature, list[Any], list[Argument]]:
    """The signature, the leaves, and those of them that are parameters as a program takes them."""
    leaves: list[Any] = []
    nesting = flatten(call, leaves)
    described: list[Any] = []
    arguments: list[Argument] = []
    for leaf in leaves:
        if isinstance(leaf, Array):
            view = leaf._view
            arguments.append(view)
            described.append((Array, view.dtype, view.shape))
        elif isinstance(leaf, float | complex | np.inexact):
            arguments.append(number := np.array(leaf))
            kind = np.generic if isinstance(leaf, np.generic) else Number
            described.append((kind, _dtypes.resolve(number.dtype), ()))
        elif isinstance(leaf, Factorization):
            arguments.append(leaf)
            described.append((Factorization, *type_of(leaf)))
        elif is_host_array(leaf):
            arguments.append(host := host_array(leaf))
            described.append((Array, _dtypes.resolve(host.dtype), host.shape))
        elif type(leaf).__hash__ is None:
            raise bad_type(
                "a compiled function takes arrays, factorizations, numbers, values that can be"
                f" hashed, and tuples, lists and dicts of those, not {type(leaf).__name__}"
            )
        else:
            described.append(Fixed(type(leaf), leaf))
    return Signature(nesting, tuple(described)), leaves, arguments


def placeholder(handle: Handle, kind: type, parameter: ObjectType) -> Array | Factorization:
    """What a function gets for a parameter while it is recorded."""
    dtype, shape, method, values_only = parameter
    if method is not None:
        return Factorization(handle, method, dtype, shape, values_only)
    if kind is Array:
        return Array(View(handle, dtype, shape))
    return Number((WeakView if kind is Number else View)(handle, dtype, shape))
