"""One streaming gRPC call, of messages that are already bytes.

grpcio's public streams pass each message through two threads of their own. That doubles a round
trip, and one of them blocks inside gRPC for ever, which makes a fork skip gRPC's fork handlers. So
a call runs in its caller's thread, on the primitive beneath grpcio's blocking calls. That primitive
is not public. Where it is missing, as on an intercepted channel, the public streams are used.
"""

import collections
import contextlib
import importlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

import grpc

from linalgd._errors import Error, from_status

Metadata: TypeAlias = tuple[tuple[str, str], ...]


class Call(Protocol):
    """Serves one thread at a time. Once a method has raised, only `cancel` and `drain` may follow.

    No exception may interrupt a method: the main thread calls them within a Shield.
    """

    cancelled: bool

    @property
    def drained(self) -> bool:
        """Whether gRPC has let go of the call."""

    def send(self, message: bytes, *, last: bool = False) -> None:
        """Blocks while the server is behind. Raises Error if the call is over."""

    def receive(self, after: bytes | None = None) -> bytes:
        """Sends `after`, if given, and waits for a message. Raises Error if the call is over."""

    def finish(self) -> None:
        """Waits for the call to end, and raises Error unless it ended well."""

    def cancel(self) -> None:
        """Never blocks, and may come from any thread."""

    def drain(self) -> None:
        """After `cancel`, waits until gRPC lets go."""


def start(
    channel: grpc.Channel, method: str, metadata: Metadata, timeout: float | None = None
) -> Call:
    path = f"/linalgd.v1.LinalgService/{method}"
    try:
        return _DirectCall(channel, path, metadata, timeout)
    except (AttributeError, ImportError, TypeError):
        return _ThreadedCall(channel, path, metadata, timeout)


class Drainer:
    """Ends calls without waiting for them. Thread-safe.

    gRPC holds even a cancelled call while its connection is stuck in a write, as with a frozen
    server. So a thread waits for such calls, and lives only while there are any.
    """

    def __init__(self) -> None:
        # Guards `_calls`, whose first is the one that the thread waits for.
        self._lock = threading.Lock()
        self._calls: collections.deque[Call] = collections.deque()

    def discard(self, call: Call) -> None:
        if call.drained:
            return
        call.cancel()
        with self._lock:
            self._calls.append(call)
            if len(self._calls) > 1:
                return
        # An interpreter that is exiting starts no thread, and needs none.
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=self._run, name="linalgd drain", daemon=True).start()

    def _run(self) -> None:
        while True:
            self._calls[0].drain()
            with self._lock:
                self._calls.popleft()
                if not self._calls:
                    return


def _ended_early() -> Error:
    return Error(grpc.StatusCode.UNAVAILABLE, "the server ended the call")


class _DirectCall:
    def __init__(self, channel: Any, path: str, metadata: Metadata, timeout: float | None) -> None:
        core = importlib.import_module("grpc._cython.cygrpc")
        self._send: Callable[..., Any] = core.SendMessageOperation
        self._send_close: Callable[..., Any] = core.SendCloseFromClientOperation
        self._receive: Callable[..., Any] = core.ReceiveMessageOperation
        self._status = core.ReceiveStatusOnClientOperation(0)
        batches = (
            ((core.SendInitialMetadataOperation(metadata, 0),), None),
            ((core.ReceiveInitialMetadataOperation(0),), None),
            ((self._status,), self._status),
        )
        deadline = None if timeout is None else time.time() + timeout
        self._call = channel._channel.segregated_call(
            0, path.encode(), None, deadline, metadata, None, batches, None
        )
        # Each batch gives one event. Taking the last frees the call, and none may be taken then.
        self._pending_events = len(batches)
        self._has_status = False
        self.cancelled = False

    @property
    def drained(self) -> bool:
        return self._pending_events == 0

    def _next_event(self) -> Any:
        """Raises as soon as the call has failed, since a batch that sends may take far longer."""
        event = self._call.next_event()
        self._pending_events -= 1
        if event.tag is self._status:
            self._has_status = True
            status = self._status
            if status.code():
                raise from_status(status.code(), status.details(), status.trailing_metadata())
        return event

    def _run(self, *operations: object) -> bool:
        """Runs one batch to its end, and tells whether it succeeded."""
        if not self._call.operate(operations, operations):
            return False
        self._pending_events += 1
        while True:
            event = self._next_event()
            if event.tag is operations:
                return bool(event.success)

    def send(self, message: bytes, *, last: bool = False) -> None:
        close = (self._send_close(0),) if last else ()
        if not self._run(self._send(message, 0), *close):
            self.finish()
            raise _ended_early()

    def receive(self, after: bytes | None = None) -> bytes:
        operation = self._receive(0)
        ran = self._run(operation) if after is None else self._run(self._send(after, 0), operation)
        message: bytes | None = operation.message() if ran else None
        if message is None:
            self.finish()
            raise _ended_early()
        return message

    def finish(self) -> None:
        # The status comes only after every message has been read.
        while self._run(operation := self._receive(0)) and operation.message() is not None:
            pass
        while not self._has_status:
            self._next_event()
        # The server has answered, so what is left comes at once.
        self.drain()

    def cancel(self) -> None:
        self.cancelled = True
        self._call.cancel(grpc.StatusCode.CANCELLED.value[0], "cancelled by the client")

    def drain(self) -> None:
        while self._pending_events > 0:
            self._call.next_event()
            self._pending_events -= 1


class _ThreadedCall:
    # How often a wait on the outbox checks whether the call is over.
    _POLL_SECONDS = 0.05

    def __init__(
        self, channel: grpc.Channel, path: str, metadata: Metadata, timeout: float | None
    ) -> None:
        self._outbox: queue.Queue[tuple[bytes, bool]] = queue.Queue(maxsize=1)
        self._ended = False
        method: Any = channel.stream_stream(path)
        self._call = method(self._requests(), timeout=timeout, metadata=metadata)
        self.cancelled = False

    @property
    def drained(self) -> bool:
        return self._ended

    def _requests(self) -> Iterator[bytes]:
        last = False
        while not (last or self._ended):
            with contextlib.suppress(queue.Empty):
                message, last = self._outbox.get(timeout=self._POLL_SECONDS)
                yield message

    def send(self, message: bytes, *, last: bool = False) -> None:
        while not self._call.done():
            with contextlib.suppress(queue.Full):
                self._outbox.put((message, last), timeout=self._POLL_SECONDS)
                return
        self.finish()
        raise _ended_early()

    def _next(self) -> bytes | None:
        try:
            message: bytes | None = next(self._call, None)
        except grpc.RpcError as error:
            self._ended = True
            # The error is the call, so its traceback would make a cycle.
            error.__traceback__ = None
            code, details = error.code().value[0], error.details() or ""
            raise from_status(code, details, error.trailing_metadata()) from None
        self._ended |= message is None
        return message

    def receive(self, after: bytes | None = None) -> bytes:
        if after is not None:
            self.send(after)
        if (message := self._next()) is None:
            raise _ended_early()
        return message

    def finish(self) -> None:
        while self._next() is not None:
            pass

    def cancel(self) -> None:
        self._ended = self.cancelled = True
        self._call.cancel()

    def drain(self) -> None:
        pass
