"""A session's channels to its server, and the calls that open, renew and close it."""

import contextlib
import re
import threading
import time
from typing import Any

import grpc

from linalgd import _call
from linalgd._endpoint import Endpoint
from linalgd._errors import Error, bad_value
from linalgd.v1 import service_pb2

# For the calls that do no work on the device.
CONTROL_TIMEOUT_SECONDS = 20.0

# Worth a retry: a broken connection, a stream that a proxy has reset, or a stream that the server
# has replaced by a late one from a broken connection can show as any of these.
_TRANSIENT = frozenset(
    grpc.StatusCode[name] for name in ("UNAVAILABLE", "CANCELLED", "INTERNAL", "UNKNOWN", "ABORTED")
)
_TIMED_OUT = grpc.StatusCode.DEADLINE_EXCEEDED


class Connection:
    """Opens a session. Thread-safe. A lane is one of its connections, opened at its first use."""

    def __init__(self, endpoint: Endpoint, *, device: str, replica: str, lease_ms: int) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{0,256}", replica):
            raise bad_value("a replica's name is made of up to 256 letters, digits, '.', '_', '-'")
        self.endpoint = endpoint
        # Guards `_channels` and `_closed`.
        self._lock = threading.Lock()
        self._channels: dict[int, grpc.Channel] = {}
        self._closed = False
        # Set once the session is closed or lost. Every later call raises it.
        self.final_error: Error | None = None
        self._route_to(replica)
        request = service_pb2.OpenSessionRequest(lease_ms=lease_ms, device=device)
        try:
            answer = self._control("OpenSession", request)
        except BaseException:
            self.close_channels()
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
            raise Error(self.final_error.code, self.final_error.message)

    def _channel(self, lane: int) -> grpc.Channel:
        with self._lock:
            if self._closed:
                self.check()
            if lane not in self._channels:
                self._channels[lane] = self.endpoint.open_channel()
            return self._channels[lane]

    def start(self, method: str, lane: int = 0) -> _call.Call:
        try:
            return _call.start(self._channel(lane), method, self._metadata)
        except ValueError as error:  # Another thread has just closed the channel.
            raise Error(grpc.StatusCode.CANCELLED, str(error)) from None

    def _control(
        self, method: str, request: Any, timeout: float = CONTROL_TIMEOUT_SECONDS
    ) -> bytes:
        try:
            call: Any = self._channel(0).unary_unary(f"/linalgd.v1.LinalgService/{method}")
            return bytes(call(request.SerializeToString(), timeout, self._metadata))
        except ValueError as error:
            raise Error(grpc.StatusCode.CANCELLED, str(error)) from None
        except grpc.RpcError as error:
            code, message = error.code(), error.details() or ""
        if code in (grpc.StatusCode.UNAVAILABLE, _TIMED_OUT):
            message = f"no linalgd serves at {self.endpoint}: {message}"
        raise Error(code, message)

    def renew(self) -> Error | None:
        """Returns its failure. The next call that waits reports a session that is gone."""
        request = service_pb2.RenewSessionRequest(session_id=self.session.session_id)
        try:
            self._control("RenewSession", request)
        except Error as error:
            return error
        return None

    def close_session(self, timeout: float) -> None:
        # If this fails, the lease ends the session.
        with contextlib.suppress(Error):
            request = service_pb2.CloseSessionRequest(session_id=self.session.session_id)
            self._control("CloseSession", request, timeout)

    def replace_channels(self) -> None:
        """Cancels all calls, so that later ones start afresh.

        An interrupt may leave a channel in any state, so another thread closes it and may hang.
        """
        with self._lock:
            channels, self._channels = self._channels, {}
        for channel in channels.values():
            threading.Thread(target=channel.close, name="linalgd close", daemon=True).start()

    def close_channels(self) -> None:
        with self._lock:
            self._closed = True
            channels, self._channels = self._channels, {}
        for channel in channels.values():
            channel.close()


def _is_gone(failure: Error) -> bool:
    """A server that stops, or has lost its device, says so itself."""
    return failure.message.startswith("the session is gone")


class RetryPolicy:
    """Lets a call be tried again for as long as its session may still be alive."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._failures = 0
        self._first_failure_time = 0.0

    def reset(self) -> None:
        """Notes that the server has answered."""
        self._failures = 0

    def wait_before_retry(self, failure: Error) -> None:
        """Pauses before the next try, or raises if there is no point in one."""
        connection = self._connection
        connection.check()
        if self._failures > 0 and failure.code in _TRANSIENT:
            # A proxy can lose the status that ends a stream, but not that of a unary call.
            cause = connection.renew()
            if cause is not None and (
                _is_gone(cause) or cause.code not in (*_TRANSIENT, _TIMED_OUT)
            ):
                failure = cause
        gone = "the session is gone, with all that it held"
        if _is_gone(failure):
            connection.final_error = Error(failure.code, failure.message)
        elif failure.code == grpc.StatusCode.NOT_FOUND:
            connection.final_error = Error(failure.code, f"{gone}: {failure.message}")
        elif failure.code not in _TRANSIENT:
            raise failure
        now = time.monotonic()
        if self._failures == 0:
            self._first_failure_time = now
        # A Unix socket has no network outages: if it does not answer, its server is gone.
        limit = 0.5 if connection.endpoint.is_unix else connection.lease_seconds
        if connection.final_error is None and now - self._first_failure_time > limit:
            connection.final_error = Error(
                grpc.StatusCode.UNAVAILABLE,
                f"{gone}: linalgd at {connection.endpoint.address} did not answer for "
                f"{limit:g} s ({failure.message})",
            )
        connection.check()
        time.sleep(min(self._failures**2, 100) / 1000)
        self._failures += 1
