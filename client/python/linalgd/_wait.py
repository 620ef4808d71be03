"""A wait for the server, and the three things that end one early: time, a signal and a close."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time

import grpc

from linalgd._call import Call
from linalgd._errors import Error
from linalgd._signals import Shield


class Wait(Shield):
    """Spans the gRPC calls of one wait, in any threads. Stopping it cancels them."""

    def __init__(self, watchdog: Watchdog, start: float) -> None:
        super().__init__()
        self._watchdog = watchdog
        self._calls: set[Call] = set()
        # Time spent behind another thread counts only while the server did not serve that one.
        self.deadline = max(start, watchdog.last_progress) + watchdog.timeout
        self.stopped = False
        self._late = False

    def __enter__(self) -> Wait:
        super().__enter__()
        self._watchdog.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.remove(self)
        super().__exit__()

    def watch(self, call: Call) -> None:
        self._calls.add(call)
        if self.stopped:
            call.cancel()

    def forget(self, call: Call) -> None:
        self._calls.discard(call)

    def stop(self) -> None:
        self.stopped = True
        for call in self._calls.copy():
            call.cancel()

    def expire(self) -> None:
        self._late = True
        self.stop()

    def extend(self) -> None:
        """Starts the time again, because a transfer has advanced."""
        self.deadline = self._watchdog.note_progress() + self._watchdog.timeout

    def check(self) -> None:
        """Raises if the wait is over."""
        if time.monotonic() >= self.deadline:
            self.expire()
        if self._late:
            raise self._watchdog.timed_out()
        if self.stopped:
            raise Error(grpc.StatusCode.CANCELLED, "the wait was cut short")


class Watchdog:
    """Knows a session's waits. With a timeout, its thread stops those that are late.

    gRPC's own deadlines are for whole calls, and the op stream lasts as long as its session.
    """

    def __init__(self, address: str, timeout: float) -> None:
        self._address = address
        # Infinite for no limit.
        self.timeout = timeout
        self.last_progress = -math.inf
        self._waits: set[Wait] = set()
        # When the thread looks next. False on the queue ends it.
        self._next_look = math.inf
        self._wakeups: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="linalgd timeout", daemon=True)
        if timeout < math.inf:
            self._thread.start()

    def timed_out(self) -> Error:
        return Error(
            grpc.StatusCode.DEADLINE_EXCEEDED,
            f"linalgd at {self._address} did not answer within the timeout of {self.timeout:g} s",
        )

    def note_progress(self) -> float:
        self.last_progress = time.monotonic()
        return self.last_progress

    def add(self, wait: Wait) -> None:
        self._waits.add(wait)
        if wait.deadline < self._next_look:
            self._wakeups.put(True)

    def remove(self, wait: Wait) -> None:
        self._waits.discard(wait)

    def stop_all(self) -> None:
        for wait in self._waits.copy():
            wait.stop()

    def close(self) -> None:
        if self._thread.is_alive():
            self._wakeups.put(False)
            self._thread.join()

    def _run(self) -> None:
        while True:
            # Cleared first, so that a wait that the search misses sends a wake-up.
            self._next_look = math.inf
            self._next_look = self._stop_late_waits()
            pause = min(max(self._next_look - time.monotonic(), 0), threading.TIMEOUT_MAX)
            with contextlib.suppress(queue.Empty):
                if not self._wakeups.get(timeout=pause):
                    return

    def _stop_late_waits(self) -> float:
        """Returns the earliest deadline of the others."""
        earliest = math.inf
        for wait in self._waits.copy():
            if (deadline := wait.deadline) > time.monotonic():
                earliest = min(earliest, deadline)
            else:
                wait.expire()
        return earliest
