"""Sessions, and the two ways to open one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeAlias

import grpc
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linalgd import _devices, _dtypes, _ops, _rules
from linalgd._array import Array
from linalgd._connection import Connection
from linalgd._endpoint import Endpoint, PathLike
from linalgd._errors import Error, bad_type, bad_value
from linalgd._factorization import Factorization, factorize
from linalgd._flusher import EXIT_TIMEOUT_SECONDS
from linalgd._host import host_array
from linalgd._local_server import LocalServer
from linalgd._number import Number
from linalgd._pipeline import Handle, Pipeline, check_session
from linalgd._programs import Compiled, ObjectType, Program, attached_program
from linalgd._random import Generator
from linalgd._rules import ShapeLike
from linalgd._signals import Shield
from linalgd._tables import Method
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2
from linalgd.v1.ops_pb2 import Op

_Publishable: TypeAlias = ArrayLike | Factorization | Program


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca: PathLike | None = None,
    tls_cert: PathLike | None = None,
    tls_key: PathLike | None = None,
    device: str | None = None,
    replica: str | None = None,
    lease_seconds: float | None = None,
    timeout: float | None = None,
    implicit_downloads: bool = True,
) -> Session:
    """Opens a session on a server. What is not given comes from the variable in brackets.

    Args:
        address: HOST:PORT or unix:PATH [LINALGD_ADDRESS], or else 127.0.0.1:50051.
        token: The tenant's bearer token [LINALGD_TOKEN].
        tls: Uses TLS [LINALGD_TLS=1]. Any of the three PEM files implies it.
        tls_ca: Who vouches for the server [LINALGD_TLS_CA], or else the usual authorities.
        tls_cert: This client's certificate, for a server that asks for one [LINALGD_TLS_CERT].
        tls_key: Its key [LINALGD_TLS_KEY].
        device: The id of the server's device to compute on, or else the one with the most room.
        replica: Behind a proxy, the name of the server to talk to, or else the proxy's choice.
        lease_seconds: How long the session outlives a lost connection; the server has a default.
        timeout: The seconds after which a wait for the server raises DEADLINE_EXCEEDED. The session
            stays usable. A transfer may take longer while it advances. None means no limit.
        implicit_downloads: If false, `np.asarray` of a remote array raises. That finds the
            libraries that would download. `numpy()` and `float()` still work.
    """
    _check_seconds("lease_seconds", lease_seconds)
    _check_seconds("timeout", timeout)
    endpoint = Endpoint(
        address, token=token, tls=tls, tls_ca=tls_ca, tls_cert=tls_cert, tls_key=tls_key
    )
    lease_ms = math.ceil((lease_seconds or 0) * 1000)
    with Shield():
        connection = Connection(
            endpoint,
            device=device or "",
            replica=replica or "",
            lease_ms=lease_ms,
            timeout=timeout or math.inf,
        )
        return Session(Pipeline(connection, None, implicit_downloads=implicit_downloads))


def local(
    *,
    device: str | None = None,
    server_flags: Sequence[str] = (),
    timeout: float | None = None,
    implicit_downloads: bool = True,
) -> Session:
    """Starts a private server and opens a session on it. The server stops when the session closes.

    The program is the one that LINALGD_SERVER names, or else the `linalgd` on PATH.

    Args:
        device: "cpu", "cuda" or "cuda:N", or else a GPU if there is one.
        server_flags: Further arguments of the server, such as ["--memory-limit", "8GiB"].
        timeout: As for `connect`. Starting the server is one of the waits.
        implicit_downloads: As for `connect`.
    """
    if isinstance(server_flags, str):
        raise bad_type("server_flags must be a list of arguments, not one str")
    _check_seconds("timeout", timeout)
    timeout = timeout or math.inf
    server = LocalServer([*(["--device", device] if device else []), *server_flags], timeout)
    with Shield():
        try:
            endpoint = Endpoint(server.address)
            connection = Connection(endpoint, device="", replica="", lease_ms=0, timeout=timeout)
        except BaseException:
            server.stop(timeout=0)
            raise
        return Session(Pipeline(connection, server, implicit_downloads=implicit_downloads))


def _check_seconds(name: str, value: float | None) -> None:
    if value is not None and not 0 < _dtypes.real_number(name, value) <= 1e9:
        raise bad_value(f"{name} must be above 0 and at most 1e9, not {value}")


class Session:
    """One ordered queue of work on a server. `connect` and `local` make them.

    What the client can check it raises at once. Any other failure is raised by the next call that
    waits in the same thread; the work queued between the two is skipped, and the session goes on.

    Sessions are cheap and run side by side, so give each thread and each process its own. One stays
    open, however idle, until it is closed or it and all its arrays are dropped.
    """

    __module__ = "linalgd"

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        _devices.register(self)

    @property
    def address(self) -> str:
        """What to give `connect` for another session on this server."""
        return self._pipeline.connection.endpoint.address

    @property
    def device(self) -> str:
        """The id of the device that this session computes on, such as "cpu" or "cuda:0"."""
        return self._pipeline.connection.session.device.id

    @property
    def device_name(self) -> str:
        return self._pipeline.connection.session.device.name

    @property
    def replica(self) -> str:
        """The name of the server that holds this session."""
        return self._pipeline.connection.session.replica

    def __repr__(self) -> str:
        ended = "" if self._pipeline.connection.final_error is None else ", closed"
        return f"linalgd.Session({self.address!r}, device={self.device!r}{ended})"

    def __reduce__(self) -> NoReturn:
        raise bad_type("a session belongs to its process: pass its address, and connect there")

    def __enter__(self) -> Session:
        _devices.enter(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _devices.leave(self)
        timeout = self._pipeline.connection.control_timeout
        hurried = kind is KeyboardInterrupt
        self._pipeline.flusher.close(min(timeout, EXIT_TIMEOUT_SECONDS) if hurried else timeout)

    def close(self) -> None:
        """Drops the work that has not started, and frees all that the session holds.

        If the session's `timeout` runs out, the session is closed all the same and its lease frees
        the memory. This then raises DEADLINE_EXCEEDED, but the end of a `with` does not.
        """
        connection = self._pipeline.connection
        in_time = self._pipeline.flusher.close(connection.control_timeout)
        if not in_time and connection.watchdog.timeout < math.inf:
            raise connection.watchdog.timed_out()

    def synchronize(self) -> None:
        """Waits for all queued work. Raises the failure of this thread's, or of an ended one's."""
        self._pipeline.call(Op(synchronize=ops_pb2.SynchronizeOp()))

    def asarray(self, source: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """Uploads anything that `np.asarray` takes. An array of this session stays where it is."""
        if isinstance(source, Array):
            source._view.handle.check_session("asarray", "the array", self._pipeline)
            if isinstance(source, Number):
                return source.astype(source.dtype if dtype is None else dtype)
            return source if dtype is None else source.astype(dtype, copy=False)
        wanted = None if dtype is None else _dtypes.resolve(dtype)
        host = host_array(source, wanted)
        resolved = _dtypes.resolve(host.dtype) if wanted is None else wanted
        return Array(_ops.upload(self._pipeline, host, resolved))

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        extents = _rules.integers("shape", shape)
        return Array(_ops.zeros(self._pipeline, extents, _dtypes.resolve(dtype)))

    def full(
        self, shape: ShapeLike, value: complex | bytes | np.generic, dtype: DTypeLike = np.float64
    ) -> Array:
        array = self.zeros(shape, dtype)
        array.fill(value)
        return array

    def eye(self, n: int, dtype: DTypeLike = np.float64) -> Array:
        array = self.zeros((n, n), dtype)
        array.diagonal().fill(1)
        return array

    def rng(self, seed: int | None = None) -> Generator:
        """Draws random numbers on the server. Without a seed, the system gives one."""
        return Generator(self._pipeline, seed)

    def factorize(
        self,
        a: ArrayLike,
        method: Method,
        *,
        tolerance: float | None = None,
        values_only: bool = False,
    ) -> Factorization:
        """Factorizes a matrix or a batch [..., m, n] of real or complex floats. It stays as it is.

        A matrix that fails raises nothing here: see Factorization.info.

        Args:
            a: A host array is uploaded, as float64 if it holds integers.
            method: "lu", "cholesky", "qr", "eigh", "svd" or "eig". Cholesky and eigh read only the
                lower triangle.
            tolerance: For QR, column k counts as dependent if abs(R[k, k]) is at most this times
                the column's norm. The default is 16 * sqrt(m) * eps. For eigh and SVD, a solve
                takes a value as zero if its size is at most this times the largest. The default is
                that of NumPy's lstsq.
            values_only: For eigh and SVD, computes no vectors, and so cannot solve.
        """
        return factorize(self._pipeline, a, method, tolerance, bool(values_only))

    def from_triangle(
        self, triangle: ArrayLike, kind: Literal["cholesky", "lower", "upper"]
    ) -> Factorization:
        """A factorization from a factor that you have, of which only that triangle is read.

        Args:
            triangle: A matrix or a batch [..., n, n].
            kind: "cholesky" for an L with A = L L^H; "lower" or "upper" for a triangular A.
        """
        return factorize(self._pipeline, triangle, kind, from_triangle=True)

    def publish(
        self,
        name: str,
        objects: _Publishable | Mapping[str, _Publishable],
    ) -> int:
        """Shares a factorization, a program, an array or a dict of them, within the tenant.

        They take the place of what `name` held, and outlive this session but not the server.
        Of an array, and of those that a program holds, a snapshot is taken.
        Waits, and returns the new generation.
        """
        _rules.check_text("name", name)
        members = objects if isinstance(objects, Mapping) else {"": objects}
        _rules.check_member_count(len(members))
        op = Op(publish=ops_pb2.PublishOp(name=name))
        held = []
        for key, member in members.items():
            _rules.check_text("key", key)
            if isinstance(member, Factorization):
                member._handle.check_session("publish", "the factorization", self._pipeline)
                op.publish.members.add(key=key, factorization=member._handle.number)
            elif isinstance(member, Program):
                check_session("publish", "the program", member._pipeline, self._pipeline)
                op.publish.members.add(key=key, program=member._routine.number)
            elif isinstance(member, Compiled):
                raise bad_type(
                    "publish: a compiled function has no shapes; pass its record(example)"
                )
            else:
                held.append(self.asarray(member))
                op.publish.members.add(key=key, array=held[-1]._view.operand)
        return self._pipeline.call(op).generation

    def attach(self, name: str, *, publish: Callable[[Session], object] | None = None) -> Any:
        """What `name` holds now, in the form in which it was published. Waits, and copies nothing.

        The objects are read-only, and keep their generation alive until they are dropped.

        Args:
            name: A published name.
            publish: Where this server lacks `name`, is first called with this session, and must
                publish it. This is how a worker gets an object on whichever replica it lands.
        """
        _rules.check_text("name", name)
        if publish is not None:
            # An earlier op's NOT_FOUND must not pass for that of the name.
            self.synchronize()
            try:
                return self.attach(name)
            except Error as error:
                if error.code != grpc.StatusCode.NOT_FOUND:
                    raise
            publish(self)
        pairs = self._pipeline.attach(Op(attach=ops_pb2.AttachOp(name=name)))
        members = {item.key: _attached_object(handle, item) for handle, item in pairs}
        return members[""] if list(members) == [""] else members

    def unpublish(self, name: str) -> None:
        """Removes a name. Those who have attached it keep what they have. Waits."""
        _rules.check_text("name", name)
        self._pipeline.call(Op(unpublish=ops_pb2.UnpublishOp(name=name)))

    def list_published(self) -> dict[str, int]:
        """The tenant's names on this server, with their generations. Waits."""
        result = self._pipeline.call(Op(list_published=ops_pb2.ListPublishedOp()))
        return {entry.name: entry.generation for entry in result.names}


def _attached_object(handle: Handle, item: types_pb2.Object) -> Array | Factorization | Program:
    if item.HasField("program"):
        return attached_program(handle, item)
    dtype, shape, method, values_only = ObjectType.from_wire(item)
    if method is None:
        return Array(View(handle, dtype, shape))
    return Factorization(handle, method, dtype, shape, values_only)
