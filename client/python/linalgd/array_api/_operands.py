"""Brings the arguments of a function into one session."""

from typing import Any, TypeAlias

from linalgd import _devices, _dtypes, _ops
from linalgd._array import Array, unwrap
from linalgd._dtypes import DType
from linalgd._number import Number, is_weak
from linalgd._session import Session

# A remote array, or a number or a host array that is uploaded to where the other operands are.
Operand: TypeAlias = Any
Axes: TypeAlias = int | tuple[int, ...] | None

_MAY_BE_REMOTE = frozenset([Array, Number, list, tuple])


def find_session(values: Any) -> Session | None:
    """That of the first remote array in `values`, however deep in lists it lies."""
    if isinstance(values, Array):
        return values.device
    # Going by types spares a list of numbers a step in Python for each.
    if isinstance(values, list | tuple) and not _MAY_BE_REMOTE.isdisjoint(map(type, values)):
        return next(filter(None, map(find_session, values)), None)
    return None


def session_for(*values: Operand) -> Session:
    return find_session(values) or _devices.default()


def into(session: Session, value: Operand, dtype: DType | None = None) -> Array:
    """As Session.asarray, but a list of remote arrays is joined where it is."""
    if isinstance(value, list | tuple) and find_session(value) is not None:
        from linalgd.array_api._manipulation import stack

        value = stack([into(session, member, dtype) for member in value])
    elif dtype is not None and type(value) in _ops.WEAK_TYPES:
        value = _dtypes.python_number(value, dtype)
    return session.asarray(value, dtype)


def array(x: Operand) -> Array:
    return x if type(x) is Array else into(session_for(x), x)


def arrays(*values: Operand) -> list[Array]:
    session = session_for(*values)
    return [into(session, value) for value in values]


def promoted(name: str, *values: Operand) -> list[Array]:
    """In their common dtype."""
    session = session_for(*values)
    given = [x if is_weak(x) else into(session, x) for x in values]
    dtype = _ops.promoted(name, [unwrap(x) for x in given])
    return [into(session, x, dtype) for x in given]


def inexact(x: Operand) -> Array:
    """Integers and booleans become float64."""
    given = array(x)
    return given.astype(_dtypes.FLOAT) if given.dtype.kind in "biu" else given


def apply(name: str, *values: Operand) -> Array:
    """An elementwise function, by the name that `_ops.elementwise` has for it."""
    for value in values:
        if isinstance(value, Array):
            return value._apply(name, values)
    return Array(_ops.elementwise(session_for(*values)._pipeline, name, values))


def along(axis: int, part: object) -> tuple[object, ...]:
    """The key that applies `part` to an axis, which is counted from the front."""
    return (*[slice(None)] * axis, part)
