"""A session as its arrays see it: an ordered queue of ops, and the handles that they create."""

from collections.abc import Callable
from typing import Any, Protocol

import grpc
from numpy.typing import NDArray

from linalgd import _bulk
from linalgd._connection import Connection
from linalgd._dtypes import DType
from linalgd._errors import Error
from linalgd._flusher import BackgroundFlusher
from linalgd._local_server import LocalServer
from linalgd.v1 import ops_pb2, types_pb2


class _HasNewHandle(Protocol):
    new_handle: int


class Pipeline:
    """Thread-safe: callers take turns. The session closes once nothing refers to this."""

    def __init__(
        self, connection: Connection, server: LocalServer | None, *, implicit_downloads: bool
    ) -> None:
        self.connection = connection
        self.implicit_downloads = implicit_downloads
        self.flusher = BackgroundFlusher(connection, server)
        self._log = self.flusher.log
        # Guards `_log` and `_last_handle`.
        self._lock = self.flusher.lock
        self._last_handle = 0
        # An open stream keeps the session alive even while this process is too busy to renew.
        with self._lock:
            self._log.flush()

    def __del__(self) -> None:
        self.flusher.schedule_close()

    def enqueue(self, op: ops_pb2.Op) -> None:
        # Before the lock, which a forked child may have inherited locked.
        self.connection.check()
        with self._lock:
            self._log.add(op)
        self.flusher.schedule_flush()

    def create(self, op: ops_pb2.Op, result: _HasNewHandle) -> "Handle":
        """Enqueues `op`, after giving `result`, which is a part of it, a new handle."""
        self.connection.check()
        with self._lock:
            result.new_handle = self._last_handle = self._last_handle + 1
            handle = Handle(self, self._last_handle)
            self._log.add(op)
        self.flusher.schedule_flush()
        return handle

    def call(self, op: ops_pb2.Op) -> types_pb2.Result:
        self.connection.check()
        with self._lock:
            return self._log.call(op)

    def free(self, number: int) -> None:
        if self.connection.final_error is None:
            self._log.freed.append(number)
            self.flusher.schedule_flush()

    def upload(self, destination: types_pb2.View, source: NDArray[Any], dtype: DType) -> None:
        self._transfer(
            ops_pb2.Op(begin_write=ops_pb2.BeginWriteOp(destination=destination)),
            lambda number: _bulk.Upload(self.connection, number, source, dtype).run(),
        )

    def download(self, source: types_pb2.View, target: NDArray[Any]) -> None:
        self._transfer(
            ops_pb2.Op(begin_read=ops_pb2.BeginReadOp(source=source)),
            lambda number: _bulk.Download(self.connection, number, target).run(),
        )

    def _transfer(self, begin: ops_pb2.Op, move: Callable[[int], None]) -> None:
        self.connection.check()
        # Held throughout, since any other op would end the transfer.
        with self._lock:
            move(self._log.call(begin).transfer_id)
            self._log.add(ops_pb2.Op(end_transfer=ops_pb2.EndTransferOp()))
        self.flusher.schedule_flush()


class Handle:
    """A buffer or a factorization on the server, which is freed when this is dropped."""

    __slots__ = ("generation", "number", "pipeline")

    def __init__(self, pipeline: Pipeline, number: int, generation: int | None = None) -> None:
        self.pipeline = pipeline
        self.number = number
        # Set for what was attached.
        self.generation = generation

    def __del__(self) -> None:
        # An interrupt may have cut __init__ short.
        if hasattr(self, "number"):
            self.pipeline.free(self.number)

    def check_session(self, op: str, name: str, pipeline: Pipeline) -> None:
        if self.pipeline is not pipeline:
            raise Error(
                grpc.StatusCode.NOT_FOUND,
                f"{op}: {name} belongs to another session; publish it there and attach it here",
            )

    def __str__(self) -> str:
        """Where it is, as a part of a repr."""
        connection = self.pipeline.connection
        attached = "" if self.generation is None else f", generation={self.generation}"
        ended = "" if connection.final_error is None else ", closed"
        return f"device={connection.session.device.id!r}{attached}{ended}"
