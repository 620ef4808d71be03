"""A session's ops on their way to the server."""

import collections
import contextlib
from collections.abc import Callable

from linalgd import _errors, _framing
from linalgd._call import Call
from linalgd._connection import Connection, RetryPolicy
from linalgd._errors import Error
from linalgd.v1 import ops_pb2, service_pb2, types_pb2

# An op's cost is its size in bytes plus this, which stands for its memory and time on the server.
_OP_COST = 1 << 10
# A batch of 256 small ops makes a message's cost small beside theirs.
_BATCH_COST = 256 * _OP_COST
# After this much the client waits until the server has taken it all, so the log stays bounded.
_WINDOW_COST = 8 << 20
_MAX_FREES_PER_OP = 4096
_OPS_FIELD = service_pb2.StreamOpsRequest.DESCRIPTOR.fields_by_name["ops"].number


class OpLog:
    """Numbers ops, sends them in batches, and keeps each until the server has confirmed it, so that
    after a lost connection each still runs exactly once.

    Only `freed` and `has_unsent` are thread-safe. KeyboardInterrupt may come between any two
    statements, so they are ordered such that stopping anywhere at worst sends an op or frees a
    handle twice, which is harmless.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stream: Call | None = None
        # Handles to free. Finalizers append to it, from any thread and at any moment.
        self.freed: collections.deque[int] = collections.deque()
        # By number, each as a field of a request.
        self._ops: dict[int, bytes] = {}
        self._last = 0
        self._sent = 0
        self._accepted = 0
        self._dropped = 0
        self._unsent_cost = 0
        self._unconfirmed_cost = 0
        self._reply = service_pb2.Reply()
        # No reply follows an error until that is acknowledged.
        self._failure: types_pb2.Error | None = None

    def has_unsent(self) -> bool:
        return self._sent < self._last or bool(self.freed)

    def add(self, op: ops_pb2.Op) -> None:
        """Sends the batch once it is full, and then blocks while the server is far behind."""
        self._append(op)
        if self._unsent_cost >= _BATCH_COST:
            self.flush()

    def flush(self) -> None:
        self._append_frees()
        self._run_with_retries(self._send_or_confirm)

    def call(self, op: ops_pb2.Op) -> types_pb2.Result:
        """Waits for the result of `op`, or raises the first failure since the last call."""
        op.reply = True
        self._append(op)
        self._run_with_retries(self._await_reply)
        if self._failure is None:
            return self._reply.result
        error = _errors.from_wire(self._failure)
        self._append(ops_pb2.Op(acknowledge_error=ops_pb2.AcknowledgeErrorOp()))
        self._failure = None
        raise error

    def close(self) -> None:
        stream, self._stream = self._stream, None
        self._ops.clear()
        if stream is not None:
            stream.cancel()
            with contextlib.suppress(Error):
                stream.finish()

    def _append(self, op: ops_pb2.Op) -> None:
        # Any op ends an open transfer, so a free waits until after its end.
        if self.freed and not op.HasField("end_transfer"):
            self._append_frees()
        self._store(op)

    def _append_frees(self) -> None:
        while self.freed:
            handles = [self.freed[i] for i in range(min(len(self.freed), _MAX_FREES_PER_OP))]
            self._store(ops_pb2.Op(free=ops_pb2.FreeOp(handles=handles)))
            for _ in handles:
                self.freed.popleft()

    def _store(self, op: ops_pb2.Op) -> None:
        data = op.SerializeToString()
        self._ops[self._last + 1] = _framing.field_head(_OPS_FIELD, len(data)) + data
        self._last += 1
        self._unsent_cost += _OP_COST + len(data)

    def _run_with_retries(self, step: Callable[[Call], None]) -> None:
        """Runs `step` on the stream, and again on a new one whenever that breaks."""
        retry = None
        while True:
            # A stream is put back only after a step that ran to its end.
            stream, self._stream = self._stream, None
            try:
                if stream is None:
                    stream = self._connection.start("StreamOps")
                    self._resume(stream)
                    retry = None
                step(stream)
                self._stream = stream
                return
            except Error as error:
                failure = error
            except BaseException:
                self._connection.replace_channels()
                raise
            retry = retry or RetryPolicy(self._connection)
            try:
                retry.wait_before_retry(failure)
            except Error as error:
                # Nobody can tell any more which of the ops have run.
                self._connection.final_error = self._connection.final_error or Error(
                    error.code, error.message
                )
                raise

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
            ops = []
            cost = 0
            while self._sent < self._last and cost < 2 * _BATCH_COST:
                self._sent += 1
                ops.append(self._ops[self._sent])
                cost += _OP_COST + len(ops[-1])
            self._unconfirmed_cost += cost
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
        while self._accepted < self._last:
            self._handle_response(stream.receive())
        self._unconfirmed_cost = 0

    def _await_reply(self, stream: Call) -> None:
        if self._accepted < self._last:
            self._confirm(stream)

    def _handle_response(self, message: bytes) -> None:
        response = service_pb2.StreamOpsResponse.FromString(message)
        for reply in response.replies:
            if reply.HasField("error"):
                self._failure = reply.error
            else:
                self._reply = reply
        self._accepted = max(self._accepted, response.accepted_sequence)
        while self._dropped < self._accepted:
            self._ops.pop(self._dropped + 1, None)
            self._dropped += 1
