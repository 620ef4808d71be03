"""Runs a function on placeholders, and makes a program of the ops that it queues."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import grpc
import numpy as np

from linalgd import _devices
from linalgd._array import Array
from linalgd._errors import Error, bad_type, bad_value
from linalgd._factorization import Factorization
from linalgd._number import Number
from linalgd._pipeline import Pipeline
from linalgd._programs._nesting import Nesting, flatten, unflatten
from linalgd._programs._recording import Recording
from linalgd._programs._routine import ObjectType, Routine
from linalgd._programs._signature import Fixed, Signature, placeholder
from linalgd._random import Counter
from linalgd._view import Layout, View
from linalgd.v1 import ops_pb2, types_pb2

# A message has 4 MiB, and the ops that are queued before this one may share it.
_MAX_PROGRAM_BYTES = 3 << 20


class Result(NamedTuple):
    """A returned view of the program's result at that place."""

    place: int
    layout: Layout | None
    read_only: str


class ArgumentView(NamedTuple):
    """A returned view of the parameter at that place, as if that were row-major."""

    place: int
    layout: Layout
    read_only: str


class Passed(NamedTuple):
    """The leaf of the arguments at that place, returned as it is."""

    place: int


@dataclasses.dataclass
class Trace:
    """A recorded function."""

    routine: Routine
    # What it returns. Each leaf is a Result, an ArgumentView, a Passed or a Fixed.
    nesting: Nesting
    returned: list[Any]
    # The places of the parameters for which a reshape's being a view or a copy shows.
    reshaped: list[int]


class _Results:
    """Finds the program's results among what a function returns."""

    def __init__(self, recording: Recording, given: list[Any], parameters: list[int]) -> None:
        self._recording = recording
        self._given = {id(leaf): place for place, leaf in enumerate(given)}
        self._parameters = {number: place for place, number in enumerate(parameters)}
        self._places: dict[int, int] = {}
        self.views: list[types_pb2.View] = []
        # Those of all returned arrays.
        self.handles: set[int] = set()

    def _view(self, array: Array) -> View:
        view = array._view
        view.handle.check_session("compile", "a result", self._recording)
        self.handles.add(view.handle.number)
        return view

    def copied(self, leaf: object) -> object:
        """Every array is a result, as a caller that knows only the program needs it."""
        if not isinstance(leaf, Array):
            return _fixed(leaf)
        view = self._view(leaf)
        if view.handle.pipeline is not self._recording:
            self._recording.held[view.handle.number] = view.handle
        self.views.append(view.operand.view)
        return Result(len(self.views) - 1, None, "")

    def shared(self, leaf: object) -> object:
        """Arrays share memory as without compile, so only whole new buffers are results."""
        if isinstance(leaf, Array | Factorization) and id(leaf) in self._given:
            return Passed(self._given[id(leaf)])
        if isinstance(leaf, Factorization) and leaf._handle.pipeline is not self._recording:
            return Fixed(type(leaf), leaf)
        if not isinstance(leaf, Array):
            return _fixed(leaf)
        view = self._view(leaf)
        number, read_only = view.handle.number, "" if isinstance(leaf, Number) else view.read_only
        if view.handle.pipeline is not self._recording:
            return Fixed(type(leaf), leaf)
        if number in self._parameters:
            return ArgumentView(self._parameters[number], view.layout, read_only)
        if number not in self._places:
            self._places[number] = len(self.views)
            self.views.append(types_pb2.View(handle=number))
        return Result(self._places[number], None if view.is_whole else view.layout, read_only)


def _fixed(leaf: object) -> Fixed:
    if not (leaf is None or isinstance(leaf, int | float | complex | str | np.generic)):
        raise bad_type(
            "a compiled function returns arrays, or tuples, lists or dicts of them, not"
            f" {type(leaf).__name__}"
        )
    return Fixed(type(leaf), leaf)


def _run(function: Callable[..., Any], nesting: Nesting, given: list[Any]) -> Any:
    call = arguments, options = unflatten(nesting, iter(given))
    returned = function(*arguments, **options)
    after: list[Any] = []
    if flatten(call, after) != nesting or not all(map(operator.is_, given, after)):
        raise bad_value(
            "a compiled function changes a list or a dict that it was given, which a program cannot"
            " do: return the new members, or write into the old arrays"
        )
    return returned


class _Draft(NamedTuple):
    program: ops_pb2.CreateProgramOp
    nesting: Nesting
    returned: list[Any]
    # Keeps the objects that the program names until the server holds them.
    held: dict[int, object]
    reshaped: list[int]


def _draft(
    recording: Recording, function: Callable[..., Any], signature: Signature, copy_results: bool
) -> _Draft:
    program = ops_pb2.CreateProgramOp()
    given: list[Any] = []
    for leaf in signature.leaves:
        if isinstance(leaf, Fixed):
            given.append(leaf.value)
        else:
            handle, parameter = recording.new_handle(), ObjectType(*leaf[1:])
            given.append(placeholder(handle, leaf[0], parameter))
            program.parameters.append(parameter.to_wire(handle.number))
    parameters = [parameter.handle for parameter in program.parameters]

    leaves: list[Any] = []
    nesting = flatten(_run(function, signature.nesting, given), leaves)
    leaves = [_devices.default().asarray(x) if isinstance(x, np.ndarray) else x for x in leaves]
    results = _Results(recording, given, parameters)
    returned = list(map(results.copied if copy_results else results.shared, leaves))
    program.results.extend(results.views)
    program.ops.extend(recording.finish(results.handles))

    visible = recording.written | results.handles
    reshaped = {source for source, result in recording.reshapes if visible & {source, result}}
    places = [place for place, number in enumerate(parameters) if number in reshaped]
    return _Draft(program, nesting, returned, recording.held, places)


def trace(
    function: Callable[..., Any],
    signature: Signature,
    pipeline: Pipeline,
    *,
    guessed: bool,
    copy_results: bool,
) -> Trace:
    """Waits until the server has taken the program, so that no cache holds one that it refused."""
    name = getattr(function, "__name__", "a function")
    recording = Recording(pipeline, name, guessed=guessed)
    draft = recording.run(lambda: _draft(recording, function, signature, copy_results))
    op = ops_pb2.Op(create_program=draft.program)
    if (size := op.ByteSize()) > _MAX_PROGRAM_BYTES:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"{name} is too long to compile: its {len(draft.program.ops)} ops take {size} bytes,"
            f" and a program at most {_MAX_PROGRAM_BYTES}; compile one step of its loop instead",
        )
    routine = Routine.from_wire(*pipeline.create_program(op))
    held = frozenset(draft.held)
    routine.uses = routine.uses._replace(held=held, written_held=held & recording.written)
    counters = {c: Counter(repeats=True) if c in recording.seeded else c for c in recording.drawn}
    routine.draws = [(counters[counter], offset) for counter, offset in recording.draws]
    routine.drawn = [(counters[counter], count) for counter, count in recording.drawn.items()]
    routine.waits = recording.waits
    return Trace(routine, draft.nesting, draft.returned, draft.reshaped)
