"""A session's channels to its server, and the calls that open, renew and close it."""

import contextlib
import math
import re
import threading
import time
from collections.abc import Iterator
from typing import Any

import grpc

from linalgd import _call
from linalgd._endpoint import Endpoint
from linalgd._errors import GONE, Error, SessionLost, bad_value, detached
from linalgd._wait import Wait, Watchdog
from linalgd.v1 import service_pb2

# For the calls that do no work on the device, in a session without a timeout.
_CONTROL_TIMEOUT_SECONDS = 20.0

# Worth a retry: a broken connection, a stream that a proxy has reset, or a stream that the server
# has replaced by a late one from a broken connection can show as any of these.
_TRANSIENT = frozenset(
    grpc.StatusCode[name] for name in ("UNAVAILABLE", "CANCELLED", "INTERNAL", "UNKNOWN", "ABORTED")
)
_TIMED_OUT = grpc.StatusCode.DEADLINE_EXCEEDED


class Connection:
    """Opens a session. Thread-safe. A lane is one of its connections, opened at its first use."""

    def __init__(
        self, endpoint: Endpoint, *, device: str, replica: str, lease_ms: int, timeout: float
    ) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{0,256}", replica):
            raise bad_value("a replica's name is made of up to 256 letters, digits, '.', '_', '-'")
        self.endpoint = endpoint
        # Guards `_channels` and `_closed`.
        self._lock = threading.Lock()
        self._channels: dict[int, grpc.Channel] = {}
        self._closed = False
        # Set once the session is closed or lost. Every later call raises it.
        self.final_error: Error | None = None
        self.watchdog = Watchdog(endpoint.address, timeout)
        self.control_timeout = timeout if timeout < math.inf else _CONTROL_TIMEOUT_SECONDS
        self._drainer = _call.Drainer()
        self._route_to(replica)
        request = service_pb2.OpenSessionRequest(lease_ms=lease_ms, device=device)
        try:
            with Wait(self.watchdog, math.inf) as wait:
                answer = self._control("OpenSession", request, wait, self.control_timeout)
        except BaseException:
            self.close()
            raise
        self.session = service_pb2.OpenSessionResponse.FromString(answer)
        self.lease_seconds = self.session.lease_ms / 1000
        self._route_to(self.session.replica)

    def _route_to(self, replica: str) -> None:
        route = (("linalgd-replica", replica),) if replica else ()
        self._metadata = (*self.endpoint.metadata, *route)

    def check(self) -> None:
        """Raises if the session has ended."""
        if self.final_error is not None:
            raise detached(self.final_error)

    def lose(self, code: grpc.StatusCode, cause: str) -> None:
        """Notes that the session is gone, unless it had ended already."""
        message = cause if cause.startswith(GONE) else f"{GONE}, with all that it held: {cause}"
        self.final_error = self.final_error or SessionLost(code, message)

    def _channel(self, lane: int) -> grpc.Channel:
        with self._lock:
            if self._closed:
                self.check()
            if lane not in self._channels:
                self._channels[lane] = self.endpoint.open_channel()
            return self._channels[lane]

    def start(
        self, method: str, wait: Wait, lane: int = 0, timeout: float | None = None
    ) -> _call.Call:
        """A call that `wait` can cancel. Give it to `discard` in the end."""
        try:
            call = _call.start(self._channel(lane), method, self._metadata, timeout)
        except ValueError as error:  # Another thread has just closed the channel.
            raise Error(grpc.StatusCode.CANCELLED, str(error)) from None
        wait.watch(call)
        return call

    def discard(self, call: _call.Call) -> None:
        """Cancels `call` if it is still open. Never waits for the server."""
        self._drainer.discard(call)

    @contextlib.contextmanager
    def call(
        self, method: str, wait: Wait, lane: int = 0, timeout: float | None = None
    ) -> Iterator[_call.Call]:
        call = self.start(method, wait, lane, timeout)
        try:
            yield call
        finally:
            wait.forget(call)
            self.discard(call)

    def _control(self, method: str, request: Any, wait: Wait, timeout: float) -> bytes:
        try:
            with self.call(method, wait, timeout=timeout) as call:
                call.send(request.SerializeToString(), last=True)
                answer = call.receive()
                call.finish()
                return answer
        except Error as error:
            if type(error) is Error and error.code in (grpc.StatusCode.UNAVAILABLE, _TIMED_OUT):
                message = f"no linalgd serves at {self.endpoint}: {error.message}"
                raise Error(error.code, message) from None
            raise

    def renew(self, wait: Wait) -> Error | None:
        """Returns its failure. The next call that waits reports a session that is gone."""
        request = service_pb2.RenewSessionRequest(session_id=self.session.session_id)
        try:
            self._control("RenewSession", request, wait, _CONTROL_TIMEOUT_SECONDS)
        except Error as error:
            return detached(error)
        return None

    def close_session(self, timeout: float) -> bool:
        """False if the time ran out. After any failure, the lease ends the session."""
        request = service_pb2.CloseSessionRequest(session_id=self.session.session_id)
        try:
            # The wait is not entered, so that closing the session again does not stop it.
            self._control("CloseSession", request, Wait(self.watchdog, math.inf), timeout)
        except Error as error:
            return error.code != _TIMED_OUT
        return True

    def close(self) -> None:
        """Frees the channels, on which no wait may be left."""
        with self._lock:
            self._closed = True
            channels, self._channels = self._channels, {}
        for channel in channels.values():
            channel.close()
        self.watchdog.close()


def _is_transient(failure: Error) -> bool:
    return failure.code in _TRANSIENT and not isinstance(failure, SessionLost)


class RetryPolicy:
    """Lets a call be tried again for as long as its session may still be alive.

    client/src/transport/retry_policy.cc has the same rules.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._failures = 0
        self._first_failure_time = 0.0

    def reset(self) -> None:
        """Notes that the server has answered."""
        self._failures = 0

    def wait_before_retry(self, failure: Error, wait: Wait) -> None:
        """Pauses before the next try, or raises if there is no point in one."""
        connection = self._connection
        connection.check()
        wait.check()
        if self._failures > 0 and _is_transient(failure):
            # A proxy can lose the status that ends a stream, but not that of a unary call.
            cause = connection.renew(wait)
            if cause is not None and not _is_transient(cause) and cause.code != _TIMED_OUT:
                failure = cause
        now = time.monotonic()
        if self._failures == 0:
            self._first_failure_time = now
        # A Unix socket has no network outages: if it does not answer, its server is gone.
        limit = min(connection.lease_seconds, 0.5 if connection.endpoint.is_unix else math.inf)
        if isinstance(failure, SessionLost):
            connection.lose(failure.code, failure.message)
        elif not _is_transient(failure):
            raise detached(failure)
        elif now - self._first_failure_time > limit:
            connection.lose(
                grpc.StatusCode.UNAVAILABLE,
                f"linalgd at {connection.endpoint.address} did not answer for {limit:g} s "
                f"({failure.message})",
            )
        connection.check()
        time.sleep(max(min(self._failures**2 / 1000, 0.1, wait.deadline - now), 0))
        self._failures += 1
