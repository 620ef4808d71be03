"""A session's ops on their way to the server."""

import collections
import contextlib
from collections.abc import Callable

from linalgd import _errors, _framing
from linalgd._call import Call
from linalgd._connection import Connection, Patience
from linalgd._errors import Error
from linalgd.v1 import ops_pb2, service_pb2, types_pb2

# An op weighs its bytes and this much more, which stands for its memory and its time on the server.
_OP_WEIGHT = 1 << 10
# A batch of 256 small ops makes a message's cost small beside theirs.
_BATCH_WEIGHT = 256 * _OP_WEIGHT
# After this much the client waits until the server has taken it all, so the log stays bounded.
_WINDOW_WEIGHT = 8 << 20
_MAX_FREES_PER_OP = 4096
_OPS_FIELD = service_pb2.StreamOpsRequest.DESCRIPTOR.fields_by_name["ops"].number


class OpLog:
    """Numbers ops, sends them in batches, and keeps each until the server has confirmed it, so that
    after a lost connection each still runs exactly once.

    Only `freed` is thread-safe. KeyboardInterrupt may strike between any two statements, so they
    come in an order in which stopping anywhere at worst repeats what does no harm twice: sending an
    op, or freeing a handle.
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
        self._forgotten = 0
        self._unsent_weight = 0
        self._unconfirmed_weight = 0
        self._reply = service_pb2.Reply()
        # No reply follows an error until that is acknowledged.
        self._failure: types_pb2.Error | None = None

    def has_unsent(self) -> bool:
        return self._sent < self._last or bool(self.freed)

    def add(self, op: ops_pb2.Op) -> None:
        """Sends the batch once it is full, and then blocks while the server is far behind."""
        self._append(op)
        if self._unsent_weight >= _BATCH_WEIGHT:
            self.flush()

    def flush(self) -> None:
        self._append_frees()
        self._persist(self._send_or_confirm)

    def call(self, op: ops_pb2.Op) -> types_pb2.Result:
        """Waits for the result of `op`, or raises the first failure since the last call."""
        op.reply = True
        self._append(op)
        self._persist(self._await_reply)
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
        self._unsent_weight += _OP_WEIGHT + len(data)

    def _persist(self, step: Callable[[Call], None]) -> None:
        """Runs `step` on the stream, and again on a new one whenever that breaks."""
        patience = None
        while True:
            # Whatever cuts `step` short, its stream is not used again.
            stream, self._stream = self._stream, None
            try:
                if stream is None:
                    stream = self._connection.start("StreamOps")
                    self._resume(stream)
                    patience = None
                step(stream)
                self._stream = stream
                return
            except Error as error:
                failure = error
            except BaseException:
                self._connection.replace_channels()
                raise
            patience = patience or Patience(self._connection)
            try:
                patience.after(failure)
            except Error as error:
                # Nobody can tell any more which of the ops have run.
                self._connection.end = self._connection.end or Error(error.code, error.message)
                raise

    def _resume(self, stream: Call) -> None:
        hello = service_pb2.StreamOpsRequest(
            session_id=self._connection.session.session_id, acknowledged_sequence=self._accepted
        )
        self._absorb(stream.receive(after=hello.SerializeToString()))
        self._sent = self._accepted

    def _batches(self, *, confirm: bool) -> list[bytes]:
        """Takes the unsent ops as requests: at least one, and the last asks for a response."""
        batches = []
        while True:
            first = self._sent + 1
            ops = []
            weight = 0
            while self._sent < self._last and weight < 2 * _BATCH_WEIGHT:
                self._sent += 1
                ops.append(self._ops[self._sent])
                weight += _OP_WEIGHT + len(ops[-1])
            self._unconfirmed_weight += weight
            done = self._sent == self._last
            head = service_pb2.StreamOpsRequest(
                first_sequence=first, acknowledged_sequence=self._accepted, confirm=confirm and done
            )
            batches.append(b"".join((head.SerializeToString(), *ops)))
            if done:
                self._unsent_weight = 0
                return batches

    def _send_or_confirm(self, stream: Call) -> None:
        if self._unconfirmed_weight + self._unsent_weight >= _WINDOW_WEIGHT:
            self._confirm(stream)
        elif self._sent < self._last:
            for batch in self._batches(confirm=False):
                stream.send(batch)

    def _confirm(self, stream: Call) -> None:
        """Sends what is left, and waits until the server has taken all and has replied."""
        *earlier, last = self._batches(confirm=True)
        for batch in earlier:
            stream.send(batch)
        self._absorb(stream.receive(after=last))
        while self._accepted < self._last:
            self._absorb(stream.receive())
        self._unconfirmed_weight = 0

    def _await_reply(self, stream: Call) -> None:
        if self._accepted < self._last:
            self._confirm(stream)

    def _absorb(self, message: bytes) -> None:
        response = service_pb2.StreamOpsResponse.FromString(message)
        for reply in response.replies:
            if reply.HasField("error"):
                self._failure = reply.error
            else:
                self._reply = reply
        self._accepted = max(self._accepted, response.accepted_sequence)
        while self._forgotten < self._accepted:
            self._ops.pop(self._forgotten + 1, None)
            self._forgotten += 1
