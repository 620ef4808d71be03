"""Takes the place of a session's pipeline while a function is recorded."""

import collections
import hashlib
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import grpc
import numpy as np
from numpy.typing import NDArray

from linalgd import _ops
from linalgd._dtypes import DType
from linalgd._errors import Error
from linalgd._failures import current_place, handle_uses
from linalgd._framing import field
from linalgd._pipeline import Handle, HasNewHandle, Pipeline, this_thread
from linalgd._random import Counter
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op

_T = TypeVar("_T")


class WrongSession(BaseException):
    """The session of a recording was a guess, and the function has turned out to use this one."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline


class Recording(Pipeline):
    """Collects the ops of the thread that runs it. No other thread may use it.

    It is the pipeline of the parameters and of all that the ops create. Their numbers are drawn
    from the session's, so that they hide no object of it.
    """

    def __init__(self, pipeline: Pipeline, function: str, *, guessed: bool) -> None:
        self.connection = pipeline.connection
        self.implicit_downloads = pipeline.implicit_downloads
        # Weak, since an array that has leaked must not keep the session open.
        self._session = weakref.ref(pipeline)
        self._function = function
        self._guessed = guessed
        self._ops: list[Op] = []
        self._own: dict[int, weakref.ref[Handle]] = {}
        self._dropped: collections.deque[int] = collections.deque()
        self._constants: dict[object, View] = {}
        # By handle, the copies of constants: the op that makes one, and the views that name it.
        self._copies: dict[int, tuple[Op, list[types_pb2.View]]] = {}
        # The session's objects that the ops name.
        self.held: dict[int, object] = {}
        self.written: set[int] = set()
        # The handles before and after each reshape that is a view of some layouts only.
        self.reshapes: list[tuple[int, int]] = []
        # For each RandomOp, its generator and how many numbers a call draws from that before it.
        self.draws: list[tuple[Counter, int]] = []
        self.drawn: collections.Counter[Counter] = collections.Counter()
        # The generators that the function seeds itself, and that so start anew at each call.
        self.seeded: set[Counter] = set()
        # Whether the function waits for its ops, to hear of their failure.
        self.waits = False

    def run(self, work: Callable[[], _T]) -> _T:
        """Records what `work` queues. Afterwards, all that the recording made is refused."""
        try:
            this_thread.recording = self
            return work()
        finally:
            this_thread.recording = None
            self._ops, self.held = [], {}
            self._own, self._constants, self._copies = {}, {}, {}

    def resolve(self) -> Pipeline:
        pipeline = self._session()
        if this_thread.recording is not self or pipeline is None:
            raise Error(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"this was made while {self._function} was recorded, and has no value outside that"
                " recording or in another thread: return it from the function, or write it into"
                " an array that exists outside",
            )
        return pipeline

    def accept(self, pipeline: Pipeline) -> "Recording":
        """Checks that the function may use `pipeline`."""
        if pipeline is not self._session():
            if self._guessed:
                raise WrongSession(pipeline)
            raise Error(
                grpc.StatusCode.NOT_FOUND,
                f"{current_place()}: a compiled function works in one session, and this belongs to"
                " another session; publish it there and attach it here",
            )
        return self

    def new_handle(self) -> Handle:
        number = self.resolve().reserve_number()
        handle, dropped = Handle(self, number, None), self._dropped
        self._own[number] = weakref.ref(handle, lambda _: dropped.append(number))
        return handle

    def enqueue(self, op: Op) -> None:
        pipeline = self.resolve()
        if freed := [self._dropped.popleft() for _ in range(len(self._dropped))]:
            self._ops.append(Op(free=ops_pb2.FreeOp(handles=freed)))
        for use, number, message in handle_uses(op):
            if use == "writes":
                self.written.add(number)
            if number not in self._own:
                self.held[number] = pipeline.owner(number)
            elif number in self._copies:
                self._copies[number][1].append(message)
        self._ops.append(op)

    def create(self, op: Op, result: HasNewHandle) -> Handle:
        handle = self.new_handle()
        result.new_handle = handle.number
        self.enqueue(op)
        return handle

    def compute(self, kind: bytes, fields: bytes, output: bytes) -> Handle:
        handle = self.new_handle()
        self.enqueue(Op.FromString(field(kind, fields + field(output, handle.encoded))))
        return handle

    def call(self, op: Op) -> types_pb2.Result:
        if not op.HasField("synchronize"):
            self._wait_for(op, None)
        self.resolve()
        self.waits = True
        return types_pb2.Result()

    def _wait_for(self, op: Op, use: object) -> NoReturn:
        kind = op.WhichOneof("kind")
        if kind not in ("copy", "begin_read"):
            self.refuse(f"{kind} cannot be recorded: do it outside the function")
        self.refuse(
            "this looks at the value of an array or of a float argument, which is not known yet."
            " Return it and look outside, choose with np.where, or use NumPy's functions for math's"
        )

    def refuse(self, reason: str) -> NoReturn:
        self.resolve()
        raise Error(
            grpc.StatusCode.FAILED_PRECONDITION,
            f"{current_place()}, while recording {self._function}: {reason}",
        )

    def constant(self, source: NDArray[Any], dtype: DType) -> View:
        """An upload that happens once. Each call gets a copy, if it writes to it or returns it."""
        pipeline = self.resolve()
        # Equal ones share a buffer, so that a loop does not keep one for each step.
        digest = hashlib.sha256(np.ravel(source).view(np.uint8).data).digest()
        key = dtype, source.dtype, source.shape, digest
        if key not in self._constants:
            try:
                this_thread.recording = None
                self._constants[key] = _ops.upload(pipeline, source, dtype)
            finally:
                this_thread.recording = self
        copy = _ops.copy(self._constants[key], dtype)
        self._copies[copy.handle.number] = (self._ops[-1], [])
        return copy

    def note_reshape(self, source: View, result: View) -> None:
        if [n for n in source.shape if n != 1] != [n for n in result.shape if n != 1]:
            self.reshapes.append((source.handle.number, result.handle.number))

    def draw(self, counter: Counter, count: int) -> None:
        """Notes that the next RandomOp takes so many numbers from a generator."""
        self.draws.append((counter, self.drawn[counter]))
        self.drawn[counter] += count

    def finish(self, results: set[int]) -> list[Op]:
        """The ops, without the copies of constants that are only read."""
        needless = set()
        for number, (op, views) in self._copies.items():
            if number not in self.written and number not in results:
                needless.add(id(op))
                for view in views:
                    view.handle = op.copy.source.view.handle
        return [op for op in self._ops if id(op) not in needless]
