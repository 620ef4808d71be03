"""A session's background thread, and what happens to open sessions at exit and after a fork."""

import atexit
import contextlib
import os
import queue
import threading
import time

import grpc

from linalgd._connection import CONTROL_TIMEOUT_SECONDS, Connection
from linalgd._errors import Error
from linalgd._local_server import LocalServer
from linalgd._op_log import OpLog

# How long an op may wait for others to share its message.
_BATCH_DELAY_SECONDS = 0.002
# How long a program that is ending waits for the server to confirm a close.
EXIT_TIMEOUT_SECONDS = 1.0

_open: set["BackgroundFlusher"] = set()
# In a forked child, the parent's flushers. Dropping them could cancel the parent's calls.
_inherited: list["BackgroundFlusher"] = []


class BackgroundFlusher:
    """Sends the ops that nobody waits for, renews the lease, and closes the session in the end."""

    def __init__(self, connection: Connection, server: LocalServer | None) -> None:
        self._connection = connection
        self._server = server
        self.log = OpLog(connection)
        # Guards `log`, except `log.freed` and `log.has_unsent()`. A caller holds it for as long as
        # it waits for the server.
        self.lock = threading.Lock()
        # Not an Event, since only SimpleQueue.put is safe to call from a finalizer.
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._flush_scheduled = False
        self._close_scheduled = False
        # Guards `_closed`. Held throughout a close, so that a second one waits for the first.
        self._close_lock = threading.Lock()
        self._closed = False
        _open.add(self)
        threading.Thread(target=self._run, name="linalgd session", daemon=True).start()

    def schedule_flush(self) -> None:
        """Asks the thread to send the unsent ops soon. Takes no lock."""
        if not self._flush_scheduled:
            self._flush_scheduled = True
            self._wakeups.put(None)

    def schedule_close(self) -> None:
        """Asks the thread to close the session. Takes no lock."""
        self._close_scheduled = True
        self._wakeups.put(None)

    def _run(self) -> None:
        interval = self._connection.lease_seconds / 4
        renewal = time.monotonic() + interval
        while not self._close_scheduled:
            if self._connection.final_error is not None:
                self._wakeups.get()
            elif time.monotonic() >= renewal:
                self._connection.renew()
                renewal = time.monotonic() + interval
            else:
                self._flush_when_scheduled(renewal)
        self.close()

    def _flush_when_scheduled(self, until: float) -> None:
        if not self.log.has_unsent():
            self._flush_scheduled = False
            # Check again: an op queued before the flag was cleared sent no wake-up.
            if not self.log.has_unsent():
                with contextlib.suppress(queue.Empty):
                    self._wakeups.get(timeout=max(until - time.monotonic(), 0))
        time.sleep(_BATCH_DELAY_SECONDS)
        # If a caller holds the lock, leave the ops to it or to the next round.
        if self.log.has_unsent() and self.lock.acquire(blocking=False):
            try:
                # A failure ends the session, which the caller's next call reports.
                with contextlib.suppress(Error):
                    self._connection.check()
                    self.log.flush()
            finally:
                self.lock.release()

    def close(self, timeout: float = CONTROL_TIMEOUT_SECONDS) -> None:
        with self._close_lock:
            if self._closed:
                return
            self._closed = True
            end = self._connection.final_error
            reachable = end is None or end.code != grpc.StatusCode.UNAVAILABLE
            self._connection.final_error = Error(
                grpc.StatusCode.FAILED_PRECONDITION, "the session is closed"
            )
            try:
                if self._server is not None:
                    self._server.stop(timeout)
                elif reachable:
                    self._connection.close_session(timeout)
            finally:
                self.schedule_close()
                self._release_channels()
                _open.discard(self)

    def _release_channels(self) -> None:
        if self.lock.acquire(timeout=EXIT_TIMEOUT_SECONDS):
            try:
                self.log.close()
                self._connection.close_channels()
            finally:
                self.lock.release()
        else:
            # Cancel the calls of the thread that holds the lock and waits for the server.
            self._connection.replace_channels()

    def disown(self) -> None:
        """In a forked child, leaves the session to the parent."""
        self._connection.final_error = Error(
            grpc.StatusCode.FAILED_PRECONDITION,
            "the session belongs to the process that opened it: after a fork, connect again",
        )
        self._closed = True
        self._close_lock = threading.Lock()
        if self._server is not None:
            self._server.disown()


def _close_all() -> None:
    for flusher in _open.copy():
        flusher.close(EXIT_TIMEOUT_SECONDS)


def _disown_all() -> None:
    while _open:
        _inherited.append(_open.pop())
        _inherited[-1].disown()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
