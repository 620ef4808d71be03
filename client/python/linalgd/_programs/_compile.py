"""The decorator: finds a call's session and recording, and gives back what the function would."""

import collections
import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from linalgd import _devices, _ops
from linalgd._array import Array
from linalgd._errors import bad_type
from linalgd._pipeline import Pipeline, this_thread
from linalgd._programs._nesting import flatten, unflatten
from linalgd._programs._program import Program
from linalgd._programs._recording import WrongSession
from linalgd._programs._routine import Argument, type_of
from linalgd._programs._signature import Signature, is_host_array, split
from linalgd._programs._trace import ArgumentView, Passed, Result, Trace, trace
from linalgd._view import View

_P = ParamSpec("_P")
_R = TypeVar("_R")

# For each function and session. The one that was used longest ago goes first.
_MAX_RECORDINGS = 64


def compile(function: Callable[_P, _R]) -> "Compiled[_P, _R]":
    """Makes a function of arrays run on the server as one op, with its elementwise steps fused.

    It is recorded at the first call with each signature: the shapes and dtypes of the arrays and
    factorizations, and the values of all other arguments but floats. Its Python runs only then, so
    the Python values that it takes from around it stay as they were. It sees later writes to the
    remote arrays that it takes from there. Looking at a value, as in `if x > 0`, raises.
    """
    if not callable(function):
        raise bad_type(f"compile takes a function, not {type(function).__name__}")
    return Compiled(function)


class _Cache:
    """One function's recordings in one session. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._traces: collections.OrderedDict[Signature, Trace] = collections.OrderedDict()

    def get(self, signature: Signature) -> Trace | None:
        with self._lock:
            found = self._traces.get(signature)
            if found is not None:
                self._traces.move_to_end(signature)
            return found

    def put(self, signature: Signature, recorded: Trace) -> None:
        with self._lock:
            self._traces[signature] = recorded
            if len(self._traces) > _MAX_RECORDINGS:
                self._traces.popitem(last=False)


class Compiled(Generic[_P, _R]):
    """What `linalgd.compile` gives."""

    def __init__(self, function: Callable[_P, _R]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        # The session of the remote objects that it takes from around it, where a guess was wrong.
        self._home: Callable[[], Pipeline | None] = lambda: None

    def __reduce__(self) -> str:
        """By name, as a function is pickled."""
        return self._function.__qualname__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __call__(self, /, *arguments: _P.args, **options: _P.kwargs) -> _R:
        if this_thread.recording is not None:
            return self._call_plainly((arguments, options), ())
        signature, leaves, values = split((arguments, options))
        pipeline, recorded = self._in_session(values, signature, self._find_or_record)
        if _differs_from_plain_call(recorded, values):
            written = [values[place] for place in recorded.routine.uses.written_parameters]
            with _devices.preferring(pipeline):
                return self._call_plainly((arguments, options), written)
        result: _R = _call(pipeline, recorded, leaves, values)
        return result

    def record(self, /, *arguments: _P.args, **options: _P.kwargs) -> Program:
        """Records the function anew for arguments like these, and runs none of its ops. Waits."""
        if this_thread.recording is not None:
            this_thread.recording.refuse("record cannot be recorded: do it outside the function")
        signature, _, values = split((arguments, options))
        record = functools.partial(trace, self._function, copy_results=True)
        pipeline, recorded = self._in_session(values, signature, record)
        return Program(pipeline, recorded.routine, signature, recorded.nesting, recorded.returned)

    def _call_plainly(self, call: object, written: Sequence[Argument]) -> _R:
        """Uploads the host arrays, but for those that it is known to write."""
        leaves: list[Any] = []
        nesting = flatten(call, leaves)
        for place, leaf in enumerate(leaves):
            if is_host_array(leaf) and not any(_may_overlap(leaf, x) for x in written):
                leaves[place] = upload = _devices.default().asarray(leaf)
                upload._view.read_only = "an upload of a host argument"
        arguments, options = unflatten(nesting, iter(leaves))
        return self._function(*arguments, **options)

    def _in_session(
        self, values: list[Argument], signature: Signature, find: Callable[..., Trace]
    ) -> tuple[Pipeline, Trace]:
        """That of the first remote argument, or else of what the function uses."""
        for value in values:
            if not isinstance(value, np.ndarray):
                handle = value.handle if isinstance(value, View) else value._handle
                pipeline = handle.pipeline.resolve()
                return pipeline, find(signature, pipeline, guessed=False)
        home = self._home()
        if home is None or home.connection.final_error is not None:
            home = _devices.likeliest()
        try:
            return home, find(signature, home, guessed=True)
        except WrongSession as wrong:
            home = wrong.pipeline
        self._home = weakref.ref(home)
        return home, find(signature, home, guessed=False)

    def _find_or_record(self, signature: Signature, pipeline: Pipeline, *, guessed: bool) -> Trace:
        # Before the cache's lock, which a forked child may have inherited locked.
        pipeline.connection.check()
        cache = pipeline.caches.get(self) or pipeline.caches.setdefault(self, _Cache())
        recorded: Trace | None = cache.get(signature)
        if recorded is None:
            recorded = trace(
                self._function, signature, pipeline, guessed=guessed, copy_results=False
            )
            cache.put(signature, recorded)
        return recorded


class _Method(functools.partial[Any]):
    """A compiled function that is bound to an object."""

    def record(self, /, *arguments: Any, **options: Any) -> Program:
        compiled: Any = self.func
        program: Program = compiled.record(*self.args, *arguments, **options)
        program._bound = self.args
        return program


def _may_overlap(a: object, b: object) -> bool:
    if isinstance(a, View) and isinstance(b, View) and a.handle is b.handle:
        (a_low, a_high), (b_low, b_high) = a.layout.span(), b.layout.span()
        return a_low <= b_high and b_low <= a_high
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)


def _differs_from_plain_call(recorded: Trace, values: list[Argument]) -> bool:
    """A program assumes that its arguments are row-major, and that what it writes has no alias."""
    for place in recorded.reshaped:
        if isinstance(value := values[place], View) and not value.layout.is_row_major():
            return True
    written, held, written_held = recorded.routine.uses
    if not written and not written_held:
        return False
    # By handle. Host arrays and factorizations are under 0.
    numbers = [x.handle.number if isinstance(x, View) else 0 for x in values]
    places = collections.defaultdict(list)
    for place, number in enumerate(numbers):
        places[number].append(place)
    for place in written:
        others = (values[other] for other in places[numbers[place]] if other != place)
        if numbers[place] in held or any(_may_overlap(values[place], x) for x in others):
            return True
    return not written_held.isdisjoint(places)


def _call(pipeline: Pipeline, recorded: Trace, leaves: list[Any], values: list[Argument]) -> Any:
    results = recorded.routine.call(pipeline, values)
    returned = []
    for leaf in recorded.returned:
        kind = type(leaf)
        if kind is Result:
            view = results[leaf.place]
            if leaf.layout is not None or leaf.read_only:
                view = view.with_layout(leaf.layout or view.layout)
                view.read_only = leaf.read_only
            returned.append(Array(view))
        elif kind is ArgumentView:
            returned.append(Array(_view_of(pipeline, values, leaf)))
        else:
            returned.append(leaves[leaf.place] if kind is Passed else leaf.value)
    return unflatten(recorded.nesting, iter(returned))


def _view_of(pipeline: Pipeline, values: list[Any], leaf: ArgumentView) -> View:
    """Takes the recorded view from the argument as that really lies."""
    if not isinstance(values[leaf.place], View):
        dtype = type_of(values[leaf.place]).dtype
        values[leaf.place] = _ops.upload(pipeline, values[leaf.place], dtype)
    argument: View = values[leaf.place]
    view = argument.with_layout(leaf.layout.within(argument.layout))
    view.read_only = view.read_only or leaf.read_only
    return view
