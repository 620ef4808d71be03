"""What a refusal raises."""

import grpc
import numpy as np

from linalgd.v1 import types_pb2

_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Error(Exception):
    """A refusal by the server or by this client. `code` tells its kind."""

    __module__ = "linalgd"

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class LinAlgError(Error, np.linalg.LinAlgError):
    """A matrix did not factorize. Handlers of NumPy's and SciPy's LinAlgError catch it too."""

    __module__ = "linalgd"


# The client's own refusals are also what NumPy would raise in their place.
class BadValueError(Error, ValueError):
    pass


class BadTypeError(Error, TypeError):
    pass


class BadIndexError(Error, IndexError):
    pass


def bad_value(message: str) -> Error:
    return BadValueError(grpc.StatusCode.INVALID_ARGUMENT, message)


def bad_type(message: str) -> Error:
    return BadTypeError(grpc.StatusCode.INVALID_ARGUMENT, message)


def status_code(number: int) -> grpc.StatusCode:
    return _CODES.get(number, grpc.StatusCode.UNKNOWN)


# What a refusal by the server raises.
CLASS_BY_REASON: dict[types_pb2.Reason, type[Error]] = {
    types_pb2.REASON_UNSPECIFIED: Error,
    types_pb2.REASON_UNKNOWN_SESSION: Error,
    types_pb2.REASON_UNKNOWN_HANDLE: Error,
    types_pb2.REASON_UNKNOWN_NAME: Error,
    types_pb2.REASON_FAILED_FACTORIZATION: LinAlgError,
    types_pb2.REASON_INCOMPLETE_TRANSFER: Error,
    types_pb2.REASON_READ_ONLY: Error,
    types_pb2.REASON_EARLIER_FAILURE: Error,
    types_pb2.REASON_SESSION_LOST: Error,
}


def from_wire(error: types_pb2.Error) -> Error:
    # A newer server may give a reason that has no row.
    return CLASS_BY_REASON.get(error.reason, Error)(status_code(error.code), error.message)
