"""A session's ops on their way to the server."""

import bisect
import collections
import itertools
import operator
import weakref
from collections.abc import Callable

from linalgd._call import Call
from linalgd._connection import Connection, RetryPolicy
from linalgd._errors import Error, detached
from linalgd._failures import Failures, Origin, current_origin
from linalgd._framing import field, key
from linalgd._wait import Wait
from linalgd.v1 import ops_pb2, service_pb2, types_pb2

# An op's cost is its size in bytes plus this, which stands for its memory and time on the server.
_OP_COST = 1 << 10
# A batch of 256 small ops makes a message's cost small beside theirs.
_BATCH_COST = 256 * _OP_COST
# After this much the client waits until the server has taken it all, so the log stays bounded.
_WINDOW_COST = 8 << 20
_MAX_OPS_PER_REQUEST = 512
_MAX_FREES_PER_OP = 4096
_OPS = key(service_pb2.StreamOpsRequest, "ops")
_FREE = key(ops_pb2.Op, "free")
_FREED_HANDLE = key(ops_pb2.FreeOp, "handles")
_END_TRANSFER = ops_pb2.Op(end_transfer=ops_pb2.EndTransferOp()).SerializeToString()
_ACKNOWLEDGE_ERROR = ops_pb2.Op(acknowledge_error=ops_pb2.AcknowledgeErrorOp()).SerializeToString()


def _parsed(data: bytes) -> ops_pb2.Op:
    return service_pb2.StreamOpsRequest.FromString(data).ops[0]


class _HandleRef(weakref.ref[object]):
    __slots__ = ("digits", "number", "wakeup")

    number: int
    digits: bytes
    wakeup: object


class OpLog:
    """Numbers ops, sends them in batches, and keeps each until the server has confirmed it, so that
    after a lost connection each still runs exactly once.

    Ops come serialized. Only `has_unsent` and `owner` are thread-safe. Outside a Wait,
    KeyboardInterrupt may come between any two statements, so they are ordered such that stopping
    anywhere at worst frees a handle twice, which is harmless.
    """

    def __init__(self, connection: Connection, wake: Callable[[object], None]) -> None:
        """`wake` is called when there is a handle to free. It must not be written in Python."""
        self._connection = connection
        self._wake = wake
        self._stream: Call | None = None
        self._retry = RetryPolicy(connection)
        self._failures = Failures()
        self._held: dict[int, _HandleRef] = {}
        # Handles to free. It grows from any thread and at any moment.
        self._freed: collections.deque[_HandleRef] = collections.deque()
        self._on_drop = self._freed.append
        # Those after number `_accepted`, each as a field of a request.
        self._ops: list[tuple[bytes, Origin]] = []
        self._last = 0
        self._sent = 0
        self._accepted = 0
        self._unsent_cost = 0
        self._unconfirmed_cost = 0
        # The number of the op that a caller waits for, or 0, and its result.
        self._awaited = 0
        self._result: types_pb2.Result | None = None

    def free_with(self, owner: object, number: int, digits: bytes) -> None:
        """Frees the handle once `owner` is dropped. `digits` is its number as a varint.

        That runs no Python, since an interrupt in a `__del__` is lost, and the handle with it.
        """
        ref = _HandleRef(owner, self._on_drop)
        ref.number = number
        ref.digits = digits
        ref.wakeup = weakref.ref(owner, self._wake)
        self._held[number] = ref

    def owner(self, number: int) -> object:
        """What keeps that handle from being freed, or None."""
        ref = self._held.get(number)
        return None if ref is None else ref()

    def has_unsent(self) -> bool:
        stream = self._stream
        arriving = self._accepted if stream is None or stream.cancelled else self._sent
        return arriving < self._last or bool(self._freed)

    def add(self, op: bytes, origin: Origin, start: float) -> None:
        """First sends a full batch, which blocks while the server is far behind.

        So an op whose wait runs out is not queued. `start` is when the caller began to wait.
        """
        if self._unsent_cost >= _BATCH_COST:
            self.flush(start)
        self._append(op, origin)

    def flush(self, start: float) -> None:
        with Wait(self._connection.watchdog, start) as wait:
            self._append_frees()
            self._run_with_retries(self._send_or_confirm, wait)

    def call(self, op: ops_pb2.Op, wait: Wait) -> types_pb2.Result:
        """Waits for the result of `op`, or raises what became of this thread's earlier ops."""
        op.reply = True
        data, origin = op.SerializeToString(), current_origin()
        self._result = None
        # The op goes again if it was skipped for a failure that concerns other threads only.
        while self._result is None:
            if self._failures.pending:
                self._failures.report()
            if not self._append(data, origin):
                continue
            self._awaited = self._last
            try:
                self._run_with_retries(self._await_reply, wait)
            finally:
                self._awaited = 0
            if self._result is None:
                # An interrupt would take the place of the report.
                wait.check()
        result, self._result = self._result, None
        if self._failures.pending and op.HasField("synchronize"):
            self._failures.report_for_ended_threads()
        return result

    def end_transfer(self) -> None:
        # Any op ends a transfer, so the frees wait until after this one.
        self._store(_END_TRANSFER, current_origin())

    def close(self) -> None:
        self._drop_stream()
        self._ops.clear()
        self._held.clear()
        self._freed.clear()

    def _append(self, op: bytes, origin: Origin) -> bool:
        """False if the op is skipped, because of a failure that its thread has yet to hear of."""
        if self._freed:
            self._append_frees()
        if self._failures.pending and self._failures.skips(ops_pb2.Op.FromString(op), origin):
            return False
        self._store(op, origin)
        return True

    def _append_frees(self) -> None:
        freed = self._freed
        while count := len(freed):
            # A chain of ops frees one handle after each.
            if count == 1:
                refs, fields = [freed[0]], _FREED_HANDLE + freed[0].digits
            else:
                refs = [freed[i] for i in range(min(count, _MAX_FREES_PER_OP))]
                fields = b"".join([_FREED_HANDLE + ref.digits for ref in refs])
            self._store(field(_FREE, fields), None)
            for ref in refs:
                self._held.pop(ref.number, None)
                freed.popleft()

    def _store(self, op: bytes, origin: Origin) -> None:
        # Replaces what an interrupted call has left there.
        self._ops[self._last - self._accepted :] = [(field(_OPS, op), origin)]
        self._last += 1
        self._unsent_cost += _OP_COST + len(op)

    def _drop_stream(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            self._connection.discard(stream)

    def _run_with_retries(self, step: Callable[[Call], None], wait: Wait) -> None:
        """Runs `step` on the stream, and again on a new one whenever that breaks."""
        while True:
            try:
                self._run_once(step, wait)
                return
            except Error as error:
                failure = detached(error)
            try:
                self._retry.wait_before_retry(failure, wait)
            except Error as error:
                if wait.stopped:
                    raise
                # Nobody can tell any more which of the ops have run.
                self._connection.lose(error.code, error.message)
            self._connection.check()

    def _run_once(self, step: Callable[[Call], None], wait: Wait) -> None:
        # A close stops only the waits that have begun.
        self._connection.check()
        if self._stream is not None and self._stream.cancelled:
            self._drop_stream()
        stream = self._stream
        try:
            if stream is None:
                stream = self._stream = self._connection.start("StreamOps", wait)
                self._resume(stream)
                self._retry.reset()
            else:
                wait.watch(stream)
            step(stream)
        except BaseException:
            self._drop_stream()
            raise
        finally:
            if stream is not None:
                wait.forget(stream)

    def _resume(self, stream: Call) -> None:
        opening = service_pb2.StreamOpsRequest(
            session_id=self._connection.session.session_id, acknowledged_sequence=self._accepted
        )
        self._handle_response(stream.receive(after=opening.SerializeToString()))
        self._sent = self._accepted

    def _batches(self, *, confirm: bool) -> list[bytes]:
        """Takes the unsent ops as requests: at least one, and the last asks for a response."""
        batches = []
        while True:
            first = self._sent + 1
            start = self._sent - self._accepted
            entries = self._ops[start : start + min(self._last - self._sent, _MAX_OPS_PER_REQUEST)]
            ops = list(map(operator.itemgetter(0), entries))
            ends = list(itertools.accumulate(map(len, ops), initial=0))
            del ops[bisect.bisect_left(ends, 2 * _BATCH_COST) :]
            self._sent += len(ops)
            self._unconfirmed_cost += len(ops) * _OP_COST + ends[len(ops)]
            done = self._sent == self._last
            head = service_pb2.StreamOpsRequest(
                first_sequence=first, acknowledged_sequence=self._accepted, confirm=confirm and done
            )
            batches.append(b"".join((head.SerializeToString(), *ops)))
            if done:
                self._unsent_cost = 0
                return batches

    def _send_or_confirm(self, stream: Call) -> None:
        if self._unconfirmed_cost + self._unsent_cost >= _WINDOW_COST:
            self._confirm(stream)
        elif self._sent < self._last:
            for batch in self._batches(confirm=False):
                stream.send(batch)

    def _confirm(self, stream: Call) -> None:
        """Sends what is left, and waits until the server has taken all and has replied."""
        *earlier, last = self._batches(confirm=True)
        for batch in earlier:
            stream.send(batch)
        self._handle_response(stream.receive(after=last))
        while self._accepted < self._sent:
            self._handle_response(stream.receive())
        self._unconfirmed_cost = 0

    def _await_reply(self, stream: Call) -> None:
        if self._accepted < self._awaited:
            self._confirm(stream)

    def _handle_response(self, message: bytes) -> None:
        response = service_pb2.StreamOpsResponse.FromString(message)
        self._connection.watchdog.note_progress()
        for reply in response.replies:
            if reply.HasField("error"):
                self._handle_failure(reply)
            elif reply.sequence == self._awaited:
                self._result = reply.result
            elif handles := [item.handle for item in reply.result.objects]:
                # They were attached for a caller who has stopped waiting.
                self._store(ops_pb2.Op(free={"handles": handles}).SerializeToString(), None)
        count = max(response.accepted_sequence - self._accepted, 0)
        if self._failures.knows_handles():
            for data, origin in self._ops[:count]:
                if origin is None:
                    self._failures.forget(_parsed(data).free.handles)
        del self._ops[:count]
        self._accepted += count

    def _handle_failure(self, reply: service_pb2.Reply) -> None:
        """The server skips every op so far, and runs those after the acknowledgement."""

        def lost(number: int) -> tuple[ops_pb2.Op, Origin]:
            data, origin = self._ops[number - self._accepted - 1]
            return _parsed(data), origin

        later = range(reply.sequence + 1, self._last + 1)
        self._failures.record(
            reply.error,
            *lost(reply.sequence),
            awaited=reply.sequence == self._awaited,
            skipped=(lost(number) for number in later if number != self._awaited),
        )
        self._store(_ACKNOWLEDGE_ERROR, None)
