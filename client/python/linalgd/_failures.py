"""Which thread must hear of a failed op, and what the ops that were lost with it left undone.

client/src/failures.h has the same rules.
"""

import dataclasses
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import Any, Literal, NamedTuple, TypeAlias

import grpc

from linalgd import _errors
from linalgd._errors import Error
from linalgd.v1 import ops_pb2, types_pb2


class ProgramUses(NamedTuple):
    """What a call of a program does that its op does not show."""

    # By place.
    written_parameters: Sequence[int]
    # The handles of the session's objects that it names, and of those that it writes to.
    held: frozenset[int] = frozenset()
    written_held: frozenset[int] = frozenset()


# Who queued an op: the thread, the code and instruction that called this package, and the program
# that it calls, if any.
_Caller: TypeAlias = tuple[threading.Thread, CodeType, int, ProgramUses | None]
# None for the client's own ops, which the server never skips.
Origin: TypeAlias = _Caller | None

Use: TypeAlias = Literal["creates", "writes", "reads"]

_PACKAGE = os.path.dirname(__file__) + os.sep


def current_origin(depth: int = 2, program: ProgramUses | None = None) -> _Caller:
    """Runs for every op, so it leaves finding the line until an error needs it.

    The first `depth` frames, from this one outwards, must be the package's.
    """
    frame = sys._getframe(depth)
    while frame.f_code.co_filename.startswith(_PACKAGE) and (caller := frame.f_back):
        frame = caller
    return threading.current_thread(), frame.f_code, frame.f_lasti, program


def _place(origin: _Caller) -> str:
    _, code, instruction, _ = origin
    lines = (line for start, end, line in code.co_lines() if start <= instruction < end)
    return f"{code.co_filename}:{next(lines, None) or code.co_firstlineno}"


def current_place() -> str:
    """The file and the line that called this package."""
    return _place(current_origin())


def handle_uses(message: Any, *, reads: bool = False) -> Iterator[tuple[Use, int, Any]]:
    """What an op does with each handle that it names, and in which of its messages.

    It goes by the names of the fields.
    """
    for field, value in message.ListFields():
        if field.message_type is not None:
            inside = (
                reads or field.message_type.name == "Operand" or field.name in ("source", "array")
            )
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from handle_uses(part, reads=inside)
        elif field.name == "new_handle":
            yield "creates", value, message
        elif field.name in ("handle", "factorization"):
            yield "reads" if reads or field.name == "factorization" else "writes", value, message


def _uses(op: ops_pb2.Op, origin: Origin) -> Iterator[tuple[Use, int]]:
    # A program that is created runs none of its ops, and the server picks its handle.
    runs = not op.HasField("create_program")
    for use, number, _ in handle_uses(op):
        yield use if runs else "reads", number
    if origin is not None and (program := origin[3]) is not None:
        for place in program.written_parameters:
            yield "writes", op.call.arguments[place].array.view.handle
        for number in program.held:
            yield "writes" if number in program.written_held else "reads", number


@dataclasses.dataclass(frozen=True)
class _Cause:
    """The failure that a loss goes back to."""

    kind: type[Error]
    text: str


@dataclasses.dataclass
class _Report:
    """What one thread has yet to hear."""

    kind: type[Error]
    code: grpc.StatusCode
    text: str
    cause: _Cause
    skipped: int = 0

    def error(self) -> Error:
        ops = "1 later op was" if self.skipped == 1 else f"{self.skipped} later ops were"
        return self.kind(self.code, f"{self.text}; {ops} skipped" if self.skipped else self.text)


class Failures:
    """A thread hears of a failure if an op of its own failed or was skipped. Not thread-safe.

    Until it has heard, its further ops are skipped too, and so is the next op of any thread on an
    array that it failed to write.
    """

    def __init__(self) -> None:
        # By thread. While this is empty, no op is skipped and there is nothing to report.
        self.pending: dict[threading.Thread, _Report] = {}
        # By handle, what was never created, and what misses a write that nobody has heard of.
        self._missing: dict[int, _Cause] = {}
        self._stale: dict[int, _Report] = {}

    def record(
        self,
        error: types_pb2.Error,
        op: ops_pb2.Op,
        origin: Origin,
        *,
        awaited: bool,
        skipped: Iterable[tuple[ops_pb2.Op, Origin]],
    ) -> None:
        """Notes that `op` has failed. One that is `awaited` needs no mention of its line."""
        failure = _errors.from_wire(error)
        place = "" if awaited or origin is None else f" (queued at {_place(origin)})"
        cause = _Cause(type(failure), failure.message + place)
        text = cause.text
        if error.reason == types_pb2.REASON_UNKNOWN_HANDLE:
            for _, handle in _uses(op, origin):
                if handle in self._missing:
                    cause = self._missing[handle]
                    text = (
                        f"{error.op}{place}: an operand is missing, as the op that was to create it"
                        f" did not run. The cause: {cause.text}"
                    )
                    break
        if origin is not None:
            report = _Report(cause.kind, failure.code, text, cause)
            self._note_undone(op, origin, self.pending.setdefault(origin[0], report))
        for later, its_origin in skipped:
            if its_origin is not None:
                self._skip(later, its_origin, cause)

    def skips(self, op: ops_pb2.Op, origin: Origin) -> bool:
        """Whether a new op must be left out. If so, its thread has something to hear."""
        assert origin is not None
        report = self.pending.get(origin[0])
        if report is None and self._stale:
            stale = [
                self._stale.pop(number) for _, number in _uses(op, origin) if number in self._stale
            ]
            report = stale[0] if stale else None
        if report is not None:
            self._skip(op, origin, report.cause)
        return report is not None

    def report(self) -> None:
        """Raises what this thread has yet to hear."""
        self._raise_for(threading.current_thread())

    def report_for_ended_threads(self) -> None:
        for thread in list(self.pending):
            if not thread.is_alive():
                self._raise_for(thread)

    def knows_handles(self) -> bool:
        """Whether there is anything to forget."""
        return bool(self._missing or self._stale)

    def forget(self, freed: Iterable[int]) -> None:
        for handle in freed:
            self._missing.pop(handle, None)
            self._stale.pop(handle, None)

    def _raise_for(self, thread: threading.Thread) -> None:
        if (report := self.pending.pop(thread, None)) is not None:
            self._stale = {n: other for n, other in self._stale.items() if other is not report}
            raise report.error()

    def _skip(self, op: ops_pb2.Op, origin: _Caller, cause: _Cause) -> None:
        if (report := self.pending.get(origin[0])) is not None:
            report.skipped += 1
        else:
            text = (
                f"{op.WhichOneof('kind')} (queued at {_place(origin)}) was skipped, because"
                f" another thread's op failed in this session: {cause.text}"
            )
            report = self.pending[origin[0]] = _Report(Error, grpc.StatusCode.ABORTED, text, cause)
        self._note_undone(op, origin, report)

    def _note_undone(self, op: ops_pb2.Op, origin: _Caller, report: _Report) -> None:
        for use, handle in _uses(op, origin):
            if use == "creates":
                self._missing[handle] = report.cause
            elif use == "writes":
                self._stale[handle] = report
