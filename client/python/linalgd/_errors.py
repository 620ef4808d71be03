"""What a refusal raises."""

from collections.abc import Iterable
from typing import Any

import grpc
import numpy as np

from linalgd.v1 import types_pb2

_CODES = {code.value[0]: code for code in grpc.StatusCode}
# How the message of a SessionLost begins.
GONE = "the session is gone"


class Error(Exception):
    """A refusal by the server or by this client. `code` tells its kind."""

    __module__ = "linalgd"

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


def detached(error: Error) -> Error:
    """A copy without a traceback, which would keep every caller's arrays alive."""
    return type(error)(error.code, error.message)


class LinAlgError(Error, np.linalg.LinAlgError):
    """A matrix did not factorize. Handlers of NumPy's and SciPy's LinAlgError catch it too."""

    __module__ = "linalgd"


class SessionLost(Error):  # noqa: N818
    """The session is gone, with all that it held. Connect again, and rebuild what is needed."""

    __module__ = "linalgd"


# The client's own refusals are also what NumPy would raise in their place.
class BadValueError(Error, ValueError):
    pass


class BadTypeError(Error, TypeError):
    pass


class BadIndexError(Error, IndexError):
    pass


class BadAxisError(BadValueError, IndexError):
    pass


def bad_axis(message: str) -> Error:
    return BadAxisError(grpc.StatusCode.INVALID_ARGUMENT, message)


def bad_value(message: str) -> Error:
    return BadValueError(grpc.StatusCode.INVALID_ARGUMENT, message)


def bad_type(message: str) -> Error:
    return BadTypeError(grpc.StatusCode.INVALID_ARGUMENT, message)


def status_code(number: int) -> grpc.StatusCode:
    return _CODES.get(number, grpc.StatusCode.UNKNOWN)


# What a refusal by the server raises.
CLASS_BY_REASON: dict[types_pb2.Reason, type[Error]] = {
    types_pb2.REASON_UNSPECIFIED: Error,
    types_pb2.REASON_UNKNOWN_SESSION: SessionLost,
    types_pb2.REASON_UNKNOWN_HANDLE: Error,
    types_pb2.REASON_UNKNOWN_NAME: Error,
    types_pb2.REASON_FAILED_FACTORIZATION: LinAlgError,
    types_pb2.REASON_INCOMPLETE_TRANSFER: Error,
    types_pb2.REASON_READ_ONLY: Error,
    types_pb2.REASON_EARLIER_FAILURE: Error,
    types_pb2.REASON_SESSION_LOST: SessionLost,
}


def from_wire(error: types_pb2.Error) -> Error:
    # A newer server may give a reason that has no row. Version 0.1.0 has only words for its end.
    kind = SessionLost if error.message.startswith(GONE) else CLASS_BY_REASON.get(error.reason)
    if kind is Error and status_code(error.code) == grpc.StatusCode.OUT_OF_RANGE:
        kind = BadIndexError
    return (kind or Error)(status_code(error.code), error.message)


def from_status(code: int, message: str, trailers: Iterable[Any] | None) -> Error:
    """The failure of a whole call."""
    details = types_pb2.Error.FromString(dict(trailers or ()).get("linalgd-error-bin", b""))
    # A proxy's reset can replace the status and leave the trailers. A retry then gets both.
    reason = details.reason if details.code == code else types_pb2.REASON_UNSPECIFIED
    return from_wire(types_pb2.Error(code=code, message=message, reason=reason))
