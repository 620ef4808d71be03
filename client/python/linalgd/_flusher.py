"""A session's background thread, and what happens to open sessions at exit and after a fork."""

import atexit
import contextlib
import os
import queue
import threading
import time
import weakref

import grpc

from linalgd._connection import Connection
from linalgd._errors import Error
from linalgd._local_server import LocalServer
from linalgd._op_log import OpLog
from linalgd._signals import Shield
from linalgd._wait import Wait

# How long an op may wait for others to share its message.
_BATCH_DELAY_SECONDS = 0.002
# How long a program that is ending waits for the server to confirm a close.
EXIT_TIMEOUT_SECONDS = 1.0

_open: set["BackgroundFlusher"] = set()
# In a forked child, the parent's flushers. Dropping them could cancel the parent's calls.
_inherited: list["BackgroundFlusher"] = []


class BackgroundFlusher:
    """Sends the ops that nobody waits for, renews the lease, and closes the session in the end."""

    def __init__(self, owner: object, connection: Connection, server: LocalServer | None) -> None:
        """The session also closes once `owner` is dropped."""
        self._connection = connection
        self._server = server
        # Not an Event, since only SimpleQueue.put is safe to call from a finalizer.
        self._wakeups: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._owner = weakref.ref(owner, self._wakeups.put)
        self.log = OpLog(connection, self._wakeups.put)
        # Guards `log`, except `log.has_unsent()`. A caller holds it for as long as it waits for the
        # server.
        self.lock = threading.Lock()
        self._flush_scheduled = False
        # Once set, the thread closes the session, and waits so long for the server.
        self._close_timeout: float | None = None
        self._closed = threading.Event()
        self._closed_in_time = True
        self._disowned = False
        # What had ended the session before `close` did.
        self._was_lost: Error | None = None
        self._thread = threading.Thread(target=self._run, name="linalgd session", daemon=True)
        self._thread.start()
        _open.add(self)

    def schedule_flush(self) -> None:
        """Asks the thread to send the unsent ops soon. Takes no lock."""
        if not self._flush_scheduled:
            self._flush_scheduled = True
            self._wakeups.put(None)

    def _run(self) -> None:
        interval = self._connection.lease_seconds / 4
        renewal = time.monotonic() + interval
        while self._close_timeout is None and self._owner() is not None:
            if self._connection.final_error is not None:
                self._wakeups.get()
            elif time.monotonic() >= renewal:
                with Wait(self._connection.watchdog, time.monotonic()) as wait:
                    # A close stops only the waits that have begun.
                    if self._connection.final_error is None:
                        self._connection.renew(wait)
                renewal = time.monotonic() + interval
            else:
                self._flush_when_scheduled(renewal)
        self._end_session(self._close_timeout or self._connection.control_timeout)
        with self.lock:
            self.log.close()
            self._connection.close()
        _open.discard(self)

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
                # The caller's next call reports a session that has ended.
                with contextlib.suppress(Error):
                    self.log.flush(time.monotonic())
            finally:
                self.lock.release()
        # What these announced is looked at before the next sleep.
        for _ in range(self._wakeups.qsize()):
            self._wakeups.get()

    def _end_session(self, timeout: float) -> None:
        end = self._was_lost or self._connection.final_error
        try:
            if self._server is not None:
                self._server.stop(timeout)
            elif end is None or end.code != grpc.StatusCode.UNAVAILABLE:
                self._closed_in_time = self._connection.close_session(timeout)
        finally:
            self._closed.set()

    def close(self, timeout: float) -> bool:
        """False if the server did not confirm in time. An interrupt ends only the waiting."""
        if self._disowned:
            return True
        with Shield():
            first = self._close_timeout is None
            if first:
                self._was_lost = self._connection.final_error
                self._connection.final_error = Error(
                    grpc.StatusCode.FAILED_PRECONDITION, "the session is closed"
                )
                self._connection.watchdog.stop_all()
                self._close_timeout = timeout
                self._wakeups.put(None)
        self._closed.wait(timeout + EXIT_TIMEOUT_SECONDS)
        # The thread needs the lock, which this one holds if a signal handler has called.
        self._thread.join(EXIT_TIMEOUT_SECONDS)
        return self._closed_in_time or not first

    def disown(self) -> None:
        """In a forked child, leaves the session to the parent."""
        self._connection.final_error = Error(
            grpc.StatusCode.FAILED_PRECONDITION,
            "the session belongs to the process that opened it: after a fork, connect again",
        )
        self._disowned = True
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
