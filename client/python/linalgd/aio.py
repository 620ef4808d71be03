"""Solves and calls with what is published, for programs on asyncio such as web services.

    async with linalgd.aio.connect() as client:
        x = await client.solve("model", b, timeout=0.1)
        y = await client.call("predict", points)

A client holds no session. Each request is one Run, which attaches the name and uses it. That
changes nothing on the server, so any replica can answer it, and it is safe to send again.
"""

from __future__ import annotations

import asyncio
import math
import random
import reprlib
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import grpc
import numpy as np
from numpy.typing import ArrayLike, NDArray

from linalgd import _dtypes, _rules
from linalgd._connection import _TRANSIENT
from linalgd._endpoint import Endpoint, PathLike
from linalgd._errors import Error, SessionLost, bad_type, bad_value, from_status, from_wire
from linalgd._host import host_array
from linalgd._ops._transfer import _inline
from linalgd._programs import ObjectType
from linalgd._programs._program import check_count, host_argument
from linalgd._session import _check_seconds
from linalgd._tables import PARTS
from linalgd.v1 import ops_pb2, service_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op
from linalgd.v1.types_pb2 import Object, Result

__all__ = ["Client", "connect"]

# The arrays of one request, and of one answer. Leaves room for their envelope.
_MAX_BYTES = 4_000_000
# Each open call has a thread and a session on the server. Further requests wait their turn here.
_MAX_OPEN_CALLS = 256
# How long a request without a timeout is tried again.
_RETRY_SECONDS = 20.0
_FIRST_PAUSE_SECONDS = 0.002
_MAX_PAUSE_SECONDS = 0.2
# How many names' types are remembered, and how often one request follows a change of them.
_MAX_NAMES = 1024
_MAX_CHANGES = 8

# That of the attached object, within a Run.
_HANDLE = 1
_AS_BYTES = types_pb2.Output(encoding=types_pb2.ENCODING_BYTES)

# Makes a request's op for the types that its name has.
_MakeOp: TypeAlias = Callable[[Object], Op]


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca: PathLike | None = None,
    tls_cert: PathLike | None = None,
    tls_key: PathLike | None = None,
    timeout: float | None = None,
) -> Client:
    """A client, which connects at its first request. The arguments are as in `linalgd.connect`.

    `timeout` is the default for each request.
    """
    _check_seconds("timeout", timeout)
    endpoint = Endpoint(
        address, token=token, tls=tls, tls_ca=tls_ca, tls_cert=tls_cert, tls_key=tls_key
    )
    return Client(endpoint, timeout)


class Client:
    """Serves any number of tasks of one event loop. `connect` makes one.

    A request that finds no server, loses its connection or meets the tenant's limit on calls is
    sent again until its timeout, or without one for 20 s. Cancelling a task cancels its call alone.
    The arrays of a request may take 4,000,000 bytes, and so may those of its answer.
    """

    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._connection: _Connection | None = None
        self._closed = False
        self._requests: set[asyncio.Task[Any]] = set()
        # The last answer to an Attach, by name.
        self._known: dict[str, Result] = {}

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Requests that are under way raise CANCELLED."""
        self._closed = True
        for request in self._requests:
            request.cancel()
        if self._connection is not None:
            await self._connection.channel.close()

    async def solve(
        self,
        name: str,
        b: ArrayLike,
        *,
        key: str = "",
        vectors: bool = False,
        transpose: bool = False,
        adjoint: bool = False,
        factor: Literal["L", "U", "R"] | None = None,
        allow_failed: bool = False,
        timeout: float | None = None,
    ) -> NDArray[Any]:
        """Solves with the factorization that `name` holds now. See `Factorization.solve`.

        Args:
            key: Which member, if `name` holds a dict.
            timeout: The seconds after which this raises DEADLINE_EXCEEDED, all tries included.
        """
        rhs = host_array(b)
        vectors, transpose, adjoint = bool(vectors) or rhs.ndim == 1, bool(transpose), bool(adjoint)
        if transpose and adjoint:
            raise bad_value("solve: set transpose or adjoint, not both")
        if not isinstance(factor, str | None):
            raise bad_value(f"solve: factor must be triangular (L, U or R), not {factor!r}")

        def make_op(held: Object) -> Op:
            if held.method == types_pb2.METHOD_UNSPECIFIED:
                raise bad_type(f"solve: {name!r} is {_kind(held)}, not a factorization")
            dtype, a, method, _ = ObjectType.from_wire(held)
            shape = _rules.solve_shape(
                method, a, rhs.shape, vectors=vectors, transpose=transpose or adjoint, factor=factor
            )
            _check_size("solve: b", [ObjectType(dtype, rhs.shape)])
            _check_size("solve: the solution", [ObjectType(dtype, shape)])
            _dtypes.check_cast("solve", rhs.dtype, dtype)
            solve = ops_pb2.SolveOp(
                factorization=_HANDLE,
                b=_inline(rhs, dtype),
                vectors=vectors,
                transpose=transpose,
                adjoint=adjoint,
                factor=ops_pb2.PART_UNSPECIFIED if factor is None else PARTS[factor].wire,
                allow_failed=bool(allow_failed),
                output=_AS_BYTES,
            )
            return Op(solve=solve)

        result = await self._request(name, key, make_op, timeout)
        return _to_numpy(result.tensor)

    async def call(
        self, name: str, /, *arguments: ArrayLike, key: str = "", timeout: float | None = None
    ) -> Any:
        """Runs the program that `name` holds now. Gives its result, or a tuple of several.

        Each argument has its parameter's shape, and is cast to its dtype. `key` and `timeout` are
        as in `solve`.
        """

        def make_op(held: Object) -> Op:
            if not held.HasField("program"):
                raise bad_type(f"call: {name!r} is {_kind(held)}, not a program")
            return _call_op(held.program, arguments)

        result = await self._request(name, key, make_op, timeout)
        values = tuple(_to_numpy(each.tensor) for each in result.results)
        return values[0] if len(values) == 1 else values

    async def _request(
        self, name: str, key: str, make_op: _MakeOp, timeout: float | None
    ) -> Result:
        _rules.check_text("name", name)
        _rules.check_text("key", key)
        _check_seconds("timeout", timeout)
        tries = _Tries(self._connect(), float(timeout or self._timeout or 0) or None)
        # A task of its own tells apart the timeout, `close` and the cancelling of the caller.
        request = asyncio.create_task(self._attach_and_run(tries, name, key, make_op))
        self._requests.add(request)
        try:
            await asyncio.wait([request], timeout=tries.timeout)
            if not request.done():
                raise tries.timed_out()
            if request.cancelled():
                raise Error(grpc.StatusCode.CANCELLED, "the client was closed")
            return request.result()
        finally:
            request.cancel()
            self._requests.remove(request)
            # It holds its exception, whose traceback holds this frame.
            del request

    def _connect(self) -> _Connection:
        if self._closed:
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, "the client is closed")
        self._connection = self._connection or _Connection(self._endpoint)
        if self._connection.loop is not asyncio.get_running_loop():
            message = "a client serves the event loop of its first request: connect in this one"
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, message)
        return self._connection

    async def _attach_and_run(self, tries: _Tries, name: str, key: str, make_op: _MakeOp) -> Result:
        """Arguments are cast for the types that the name had when it was last seen.

        The server takes no others than those that it has now. So after a refusal this looks again.
        """
        attach = Op(attach=ops_pb2.AttachOp(name=name))
        attach.attach.members.add(key=key, new_handle=_HANDLE)
        known = self._known.get(name) or await self._look_up(tries, name)
        changes = 0
        while True:
            try:
                return (await tries.run(attach, make_op(_member(name, key, known))))[1]
            except Error as error:
                if error.code.name not in ("INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED"):
                    raise
                before, known = known, await self._look_up(tries, name)
                changes += 1
                if known == before or changes > _MAX_CHANGES:
                    raise

    async def _look_up(self, tries: _Tries, name: str) -> Result:
        (attached,) = await tries.run(Op(attach=ops_pb2.AttachOp(name=name)))
        if len(self._known) >= _MAX_NAMES:
            self._known.clear()
        self._known[name] = attached
        return attached


class _Connection:
    """What a client has in its event loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.loop = asyncio.get_running_loop()
        self.open_calls = asyncio.Semaphore(_MAX_OPEN_CALLS)
        # When the first call failed, if none has succeeded since.
        self.failing_since = math.inf
        self.channel = endpoint.open_aio_channel()
        self.run = self.channel.unary_unary(
            "/linalgd.v1.LinalgService/Run",
            service_pb2.RunRequest.SerializeToString,
            service_pb2.RunResponse.FromString,
        )


class _Tries:
    """The calls of one request, which share its timeout."""

    def __init__(self, connection: _Connection, timeout: float | None) -> None:
        self.timeout = timeout
        self._connection = connection
        self._start = time.monotonic()
        self._failing_since = math.inf
        self._last_failure = ""

    def timed_out(self) -> Error:
        cause = f"; the last try met {self._last_failure}" if self._last_failure else ""
        return Error(
            grpc.StatusCode.DEADLINE_EXCEEDED,
            f"linalgd at {self._connection.endpoint.address} did not answer within the timeout of "
            f"{self.timeout:g} s{cause}",
        )

    async def run(self, *ops: Op) -> Sequence[Result]:
        connection, request = self._connection, service_pb2.RunRequest(ops=ops)
        pause = _FIRST_PAUSE_SECONDS
        # A call keeps its place while it pauses, so a server that is down sees few of them.
        async with connection.open_calls:
            while True:
                left = self.timeout and self._start + self.timeout - time.monotonic()
                try:
                    response: service_pb2.RunResponse = await connection.run(
                        request, timeout=left, metadata=connection.endpoint.metadata
                    )
                except grpc.aio.AioRpcError as failure:
                    self._raise_if_final(failure)
                else:
                    connection.failing_since = math.inf
                    return response.results
                await asyncio.sleep(pause * random.SystemRandom().uniform(0.5, 1))
                pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    def _raise_if_final(self, failure: grpc.aio.AioRpcError) -> None:
        code, message = failure.code(), failure.details() or ""
        if self.timeout and code == grpc.StatusCode.DEADLINE_EXCEEDED:
            raise self.timed_out() from None
        trailers: dict[str, Any] = dict(iter(failure.trailing_metadata()))
        if not _may_pass(code, types_pb2.Error.FromString(trailers.get("linalgd-error-bin", b""))):
            raise from_status(code.value[0], message, trailers.items()) from None
        self._last_failure = f"{code.name}: {message}"
        # An outage counts also for the time that this request spent waiting for its turn.
        connection, now = self._connection, time.monotonic()
        connection.failing_since = min(connection.failing_since, now)
        self._failing_since = min(self._failing_since, max(self._start, connection.failing_since))
        if not self.timeout and now - self._failing_since > _RETRY_SECONDS:
            raise Error(
                code if code == grpc.StatusCode.RESOURCE_EXHAUSTED else grpc.StatusCode.UNAVAILABLE,
                f"no linalgd at {connection.endpoint} took the request in {_RETRY_SECONDS:g} s: "
                f"{message}",
            ) from None


def _may_pass(code: grpc.StatusCode, refusal: types_pb2.Error) -> bool:
    """Whether another try may succeed. `refusal` is empty unless linalgd itself ended the call."""
    if refusal.code != code.value[0]:
        # A proxy's reset can replace the status and leave the trailers.
        return code in _TRANSIENT
    # No op is to blame if the tenant has too many calls or sessions.
    busy = code == grpc.StatusCode.RESOURCE_EXHAUSTED and not refusal.op
    stopping = code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
    return busy or stopping or isinstance(from_wire(refusal), SessionLost)


def _member(name: str, key: str, attached: Result) -> Object:
    for held in attached.objects:
        if held.key == key:
            return held
    keys = [held.key for held in attached.objects]
    holds = (
        "one object: pass no key" if keys == [""] else f"a dict: pass one of {reprlib.repr(keys)}"
    )
    raise Error(grpc.StatusCode.NOT_FOUND, f"{name!r} has no key {key!r}. It holds {holds}")


def _kind(held: Object) -> str:
    if held.HasField("program"):
        return "a program"
    return "an array" if held.method == types_pb2.METHOD_UNSPECIFIED else "a factorization"


def _call_op(program: types_pb2.Signature, arguments: Sequence[object]) -> Op:
    parameters = list(map(ObjectType.from_wire, program.parameters))
    if program.written_parameters or any(parameter.method for parameter in parameters):
        raise bad_type(
            "call: this program writes to an argument or takes a factorization, so it needs a"
            " session of linalgd.connect"
        )
    check_count(len(arguments), parameters)
    _check_size("call: the arguments", parameters)
    _check_size("call: the results", map(ObjectType.from_wire, program.results))
    call = ops_pb2.CallOp(program=_HANDLE, outputs=[_AS_BYTES] * len(program.results))
    for place, parameter in enumerate(parameters):
        array = host_argument(place, arguments[place], parameter)
        call.arguments.add(array=_inline(array, parameter.dtype))
    return Op(call=call)


def _check_size(what: str, arrays: Iterable[ObjectType]) -> None:
    size = sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)
    if size > _MAX_BYTES:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"{what} would take {size} bytes, but one message holds {_MAX_BYTES}: "
            "split the request, or use a session of linalgd.connect",
        )


def _to_numpy(tensor: types_pb2.Tensor) -> NDArray[Any]:
    dtype = _dtypes.from_wire(tensor.dtype, tensor.opaque_size_bytes)
    return np.ndarray(tuple(tensor.shape), dtype, bytearray(tensor.data))
