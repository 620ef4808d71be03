"""The thread that looks after a session while its caller does other things."""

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
_NAP_SECONDS = 0.002
# How long a program that is ending waits for the server to confirm a close.
HASTY_SECONDS = 1.0

_open: set["Attendant"] = set()
# A parent's, in a forked child. Dropping them could cancel the parent's calls.
_inherited: list["Attendant"] = []


class Attendant:
    """Sends the ops that nobody waits for, renews the lease, and closes the session in the end."""

    def __init__(self, connection: Connection, server: LocalServer | None) -> None:
        self._connection = connection
        self._server = server
        self.log = OpLog(connection)
        # Guards `log`.
        self.lock = threading.Lock()
        # The one way to wake a thread that is safe in a finalizer.
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._roused = False
        self._dismissed = False
        self._closing = threading.Lock()
        self._closed = False
        _open.add(self)
        threading.Thread(target=self._attend, name="linalgd session", daemon=True).start()

    def rouse(self) -> None:
        """Has what is unsent sent soon. Takes no lock."""
        if not self._roused:
            self._roused = True
            self._bell.put(None)

    def dismiss(self) -> None:
        """Has the session closed soon. Takes no lock."""
        self._dismissed = True
        self._bell.put(None)

    def _attend(self) -> None:
        interval = self._connection.lease_seconds / 4
        renewal = time.monotonic() + interval
        while not self._dismissed:
            if self._connection.end is not None:
                self._bell.get()
            elif time.monotonic() >= renewal:
                self._connection.renew()
                renewal = time.monotonic() + interval
            else:
                self._send_when_roused(renewal)
        self.close()

    def _send_when_roused(self, until: float) -> None:
        if not self.log.has_unsent():
            self._roused = False
            # An op that came just now did not ring. One that comes from here on will.
            if not self.log.has_unsent():
                with contextlib.suppress(queue.Empty):
                    self._bell.get(timeout=max(until - time.monotonic(), 0))
        time.sleep(_NAP_SECONDS)
        # A caller who holds the lock is at work, and will send soon enough.
        if self.log.has_unsent() and self.lock.acquire(blocking=False):
            try:
                # A failure ends the session, which the caller's next call reports.
                with contextlib.suppress(Error):
                    self._connection.check()
                    self.log.flush()
            finally:
                self.lock.release()

    def close(self, timeout: float = CONTROL_TIMEOUT_SECONDS) -> None:
        with self._closing:
            if self._closed:
                return
            self._closed = True
            end = self._connection.end
            reachable = end is None or end.code != grpc.StatusCode.UNAVAILABLE
            self._connection.end = Error(
                grpc.StatusCode.FAILED_PRECONDITION, "the session is closed"
            )
            try:
                if self._server is not None:
                    self._server.stop(timeout)
                elif reachable:
                    self._connection.close_session(timeout)
            finally:
                self.dismiss()
                self._release_channels()
                _open.discard(self)

    def _release_channels(self) -> None:
        if self.lock.acquire(timeout=HASTY_SECONDS):
            try:
                self.log.close()
                self._connection.close_channels()
            finally:
                self.lock.release()
        else:
            # That lets go whoever still waits for the server.
            self._connection.replace_channels()

    def disown(self) -> None:
        """In a forked child, leaves the session to the parent."""
        self._connection.end = Error(
            grpc.StatusCode.FAILED_PRECONDITION,
            "the session belongs to the process that opened it: after a fork, connect again",
        )
        self._closed = True
        self._closing = threading.Lock()
        if self._server is not None:
            self._server.disown()


def _close_all() -> None:
    for attendant in _open.copy():
        attendant.close(HASTY_SECONDS)


def _disown_all() -> None:
    while _open:
        _inherited.append(_open.pop())
        _inherited[-1].disown()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
