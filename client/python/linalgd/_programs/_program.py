"""Programs as users hold them."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from linalgd import _dtypes
from linalgd._array import Array, unwrap
from linalgd._errors import bad_type, bad_value
from linalgd._factorization import Factorization
from linalgd._host import host_array
from linalgd._pipeline import Handle, Pipeline, this_thread
from linalgd._programs._nesting import Nesting, flatten_like, unflatten
from linalgd._programs._routine import Argument, ObjectType, Routine, type_of
from linalgd._programs._signature import Fixed, Signature
from linalgd._programs._trace import Result
from linalgd._view import View
from linalgd.v1 import types_pb2


class Program:
    """Ops with fixed shapes that the server holds, and runs as one. Call it to queue them.

    `record` of a compiled function makes one, which takes and returns what the function does. One
    from Session.attach takes only the arrays, factorizations and floats, in their order, and
    returns an array or a tuple. Every result is a new array.
    """

    __module__ = "linalgd"

    def __init__(
        self,
        pipeline: Pipeline,
        routine: Routine,
        signature: Signature | None,
        nesting: Nesting,
        returned: Sequence[Result | Fixed],
    ) -> None:
        self._pipeline = pipeline
        self._routine = routine
        self._signature = signature
        self._nesting = nesting
        self._returned = returned
        # The object of the method that was recorded, if it was one.
        self._bound: tuple[object, ...] = ()

    @property
    def generation(self) -> int | None:
        """Which generation of its name this is, if it was attached."""
        owner = self._routine.owner
        return owner.generation if isinstance(owner, Handle) else None

    def __repr__(self) -> str:
        takes, gives = (
            ", ".join(map(str, types))
            for types in (self._routine.parameters, self._routine.results)
        )
        return f"linalgd.Program(({takes}) -> ({gives}))"

    def __reduce__(self) -> NoReturn:
        raise bad_type("a program lives in its session: publish it, and attach it elsewhere")

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        if this_thread.recording is not None:
            this_thread.recording.refuse("a Program cannot be recorded: call its function instead")
        values, parameters = self._values(arguments, options), self._routine.parameters
        check_count(len(values), parameters)
        checked = [_checked(i, x, parameters[i]) for i, x in enumerate(values)]
        views = self._routine.call(self._pipeline, checked)
        leaves = (
            x.value if isinstance(x, Fixed) else Array(views[x.place]) for x in self._returned
        )
        return unflatten(self._nesting, leaves)

    def _values(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Sequence[object]:
        """Those for the parameters."""
        if self._signature is None:
            if options:
                raise bad_type("call: an attached program takes its arguments by position")
            return arguments
        leaves = flatten_like(self._signature.nesting, (self._bound + arguments, options))
        if leaves is None:
            raise bad_type("call: pass the arguments in the form in which they were recorded")
        values = []
        for leaf, recorded in zip(leaves, self._signature.leaves, strict=True):
            if not isinstance(recorded, Fixed):
                values.append(leaf)
            elif Fixed(type(leaf), leaf) != recorded:
                raise bad_value(
                    f"call: the program was recorded for {recorded.value!r}, not {leaf!r}"
                )
        return values


def attached_program(handle: Handle, item: types_pb2.Object) -> Program:
    routine = Routine.from_wire(handle, item)
    count = len(routine.results)
    nesting = None if count == 1 else (tuple, (), (None,) * count)
    return Program(
        handle.pipeline, routine, None, nesting, [Result(i, None, "") for i in range(count)]
    )


def check_count(count: int, parameters: Sequence[ObjectType]) -> None:
    if count != len(parameters):
        noun = "argument" if len(parameters) == 1 else "arguments"
        raise bad_type(f"call: the program takes {len(parameters)} {noun}, not {count}")


def _mismatch(place: int, parameter: ObjectType, given: ObjectType) -> Exception:
    refusal = bad_value if given.shape != parameter.shape else bad_type
    return refusal(f"call: argument {place} must be {parameter}, not {given}")


def host_argument(place: int, value: object, parameter: ObjectType) -> NDArray[Any]:
    """`value` as an array that casts to the parameter's dtype, as it would to an `out`."""
    host = host_array(value, parameter.dtype)
    if type(value) is int and parameter.dtype.kind in "iu":
        host = _dtypes.python_number(value, parameter.dtype)
    given = type_of(host)
    fits = given.dtype == parameter.dtype or np.can_cast(host.dtype, parameter.dtype, "same_kind")
    if not fits or given.shape != parameter.shape or parameter.method is not None:
        raise _mismatch(place, parameter, given)
    if parameter.dtype.kind in "iu" and host.size and not np.can_cast(host.dtype, parameter.dtype):
        _dtypes.python_number([int(host.min()), int(host.max())], parameter.dtype)
    return host


def _checked(place: int, value: object, parameter: ObjectType) -> Argument:
    remote = unwrap(value)
    if not isinstance(remote, View | Factorization):
        return host_argument(place, value, parameter)
    if type_of(remote) != parameter:
        raise _mismatch(place, parameter, type_of(remote))
    return remote
