"""A session as its arrays see it: an ordered queue of ops, and the handles that they create."""

import threading
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import grpc
from numpy.typing import NDArray

from linalgd import _bulk
from linalgd._connection import Connection
from linalgd._dtypes import DType
from linalgd._errors import Error
from linalgd._failures import ProgramUses, current_origin
from linalgd._flusher import BackgroundFlusher
from linalgd._framing import field, key, varint
from linalgd._local_server import LocalServer
from linalgd._wait import Wait
from linalgd.v1 import ops_pb2, types_pb2

if TYPE_CHECKING:
    from linalgd._programs._recording import Recording

_T = TypeVar("_T")

# Also the key of a View's handle.
_NEW_HANDLE = key(types_pb2.Output, "new_handle")


class HasNewHandle(Protocol):
    new_handle: int


class _ThreadState(threading.local):
    # While a thread records a function, its ops go here and not to the server.
    recording: "Recording | None" = None


this_thread = _ThreadState()


class _ProgramOwner:
    """Frees a program when it is dropped. Unlike a Handle, it does not keep the session open."""


class Pipeline:
    """Thread-safe: callers take turns. The session closes once nothing refers to this."""

    def __init__(
        self, connection: Connection, server: LocalServer | None, *, implicit_downloads: bool
    ) -> None:
        self.connection = connection
        self.implicit_downloads = implicit_downloads
        self.flusher = BackgroundFlusher(self, connection, server)
        self._log = self.flusher.log
        # Guards `_log` and `_last_handle`.
        self._lock = self.flusher.lock
        self._last_handle = 0
        # The recordings of each compiled function. They lie here to end with the session.
        self.caches: weakref.WeakKeyDictionary[object, Any] = weakref.WeakKeyDictionary()
        # An open stream keeps the session alive even while this process is too busy to renew.
        with self._lock:
            self._log.flush(time.monotonic())

    def resolve(self) -> "Pipeline":
        """The session's own pipeline, of which this may be a recording."""
        if this_thread.recording is not None:
            this_thread.recording.accept(self)
        return self

    def reserve_number(self) -> int:
        """One that no handle of the session has or will have."""
        self.connection.check()
        with self._lock:
            self._last_handle += 1
            return self._last_handle

    def owner(self, number: int) -> object:
        """What keeps that handle from being freed."""
        return self._log.owner(number)

    def enqueue(self, op: ops_pb2.Op) -> None:
        if this_thread.recording is not None:
            return this_thread.recording.accept(self).enqueue(op)
        # Before the lock, which a forked child may have inherited locked.
        self.connection.check()
        data, origin, start = op.SerializeToString(), current_origin(), time.monotonic()
        with self._lock:
            self._log.add(data, origin, start)
        self.flusher.schedule_flush()

    def create(self, op: ops_pb2.Op, result: HasNewHandle) -> "Handle":
        """Enqueues `op`, after giving `result`, which is a part of it, a new handle."""
        if this_thread.recording is not None:
            return this_thread.recording.accept(self).create(op, result)
        self.connection.check()
        origin, start = current_origin(), time.monotonic()
        with self._lock:
            result.new_handle = self._last_handle = self._last_handle + 1
            handle = self._adopt(self._last_handle)
            self._log.add(op.SerializeToString(), origin, start)
        self.flusher.schedule_flush()
        return handle

    def compute(self, kind: bytes, fields: bytes, output: bytes) -> "Handle":
        """As `create`, from an op's serialized fields and the keys of its kind and its Output."""
        if this_thread.recording is not None:
            return this_thread.recording.accept(self).compute(kind, fields, output)
        self.connection.check()
        origin, start = current_origin(4), time.monotonic()
        with self._lock:
            self._last_handle += 1
            handle = self._adopt(self._last_handle)
            self._log.add(field(kind, fields + field(output, handle.encoded)), origin, start)
        self.flusher.schedule_flush()
        return handle

    def call_program(
        self, kind: bytes, fields: bytes, output: bytes, count: int, uses: ProgramUses
    ) -> list["Handle"]:
        """As `compute`, with so many outputs. It cannot be recorded."""
        self.connection.check()
        origin, start = current_origin(4, uses), time.monotonic()
        with self._lock:
            first = self._last_handle + 1
            self._last_handle += count
            handles = list(map(self._adopt, range(first, first + count)))
            outputs = b"".join([field(output, handle.encoded) for handle in handles])
            self._log.add(field(kind, fields + outputs), origin, start)
        self.flusher.schedule_flush()
        return handles

    def create_program(self, op: ops_pb2.Op) -> tuple[object, types_pb2.Object]:
        """Waits. The program is freed when the first of the two is dropped."""

        def adopt(result: types_pb2.Result, _: Wait) -> tuple[object, types_pb2.Object]:
            owner, (item,) = _ProgramOwner(), result.objects
            self._log.free_with(owner, item.handle, varint(item.handle))
            return owner, item

        return self._wait_for(op, adopt)

    def call(self, op: ops_pb2.Op) -> types_pb2.Result:
        if this_thread.recording is not None:
            return this_thread.recording.accept(self).call(op)
        return self._wait_for(op, lambda result, _: result)

    def attach(self, op: ops_pb2.Op) -> list[tuple["Handle", types_pb2.Object]]:
        return self._wait_for(
            op,
            lambda result, _: [
                (self._adopt(item.handle, result.generation), item) for item in result.objects
            ],
        )

    def upload(self, destination: types_pb2.View, source: NDArray[Any], dtype: DType) -> None:
        def move(opened: types_pb2.Result, wait: Wait) -> None:
            _bulk.Upload(self.connection, wait, opened.transfer_id, source, dtype).run()
            self._log.end_transfer()

        self._wait_for(ops_pb2.Op(begin_write=ops_pb2.BeginWriteOp(destination=destination)), move)

    def download(self, source: types_pb2.View, target: NDArray[Any]) -> None:
        def move(opened: types_pb2.Result, wait: Wait) -> None:
            _bulk.Download(self.connection, wait, opened.transfer_id, target).run()
            self._log.end_transfer()

        self._wait_for(ops_pb2.Op(begin_read=ops_pb2.BeginReadOp(source=source)), move)

    def _wait_for(self, op: ops_pb2.Op, use: Callable[[types_pb2.Result, Wait], _T]) -> _T:
        """No other op and no interrupt comes between the result and its use."""
        if this_thread.recording is not None:
            this_thread.recording.accept(self)._wait_for(op, use)
        self.connection.check()
        start = time.monotonic()
        with self._lock, Wait(self.connection.watchdog, start) as wait:
            try:
                return use(self._log.call(op, wait), wait)
            finally:
                if wait.stopped or self._log.has_unsent():
                    self.flusher.schedule_flush()

    def _adopt(self, number: int, generation: int | None = None) -> "Handle":
        handle = Handle(self, number, generation)
        self._log.free_with(handle, number, handle.encoded[1:])
        return handle


def check_session(op: str, name: str, holder: Pipeline, pipeline: Pipeline) -> None:
    if holder.resolve() is not pipeline.resolve():
        raise Error(
            grpc.StatusCode.NOT_FOUND,
            f"{op}: {name} belongs to another session; publish it there and attach it here",
        )


class Handle:
    """A buffer or a factorization on the server, which is freed when this is dropped."""

    __slots__ = ("__weakref__", "encoded", "generation", "number", "pipeline")

    def __init__(self, pipeline: Pipeline, number: int, generation: int | None) -> None:
        self.pipeline = pipeline
        self.number = number
        # As a serialized View of the whole, and as the Output that creates it.
        self.encoded = _NEW_HANDLE + varint(number)
        # Set for what was attached.
        self.generation = generation

    def check_session(self, op: str, name: str, pipeline: Pipeline) -> None:
        if self.pipeline is not pipeline:
            check_session(op, name, self.pipeline, pipeline)

    def __str__(self) -> str:
        """Where it is, as a part of a repr."""
        connection = self.pipeline.connection
        attached = "" if self.generation is None else f", generation={self.generation}"
        ended = "" if connection.final_error is None else ", closed"
        return f"device={connection.session.device.id!r}{attached}{ended}"
