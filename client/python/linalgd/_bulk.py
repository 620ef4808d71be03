"""Moves the bytes of a large array in chunks, over several connections ("lanes") at once."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linalgd import _framing
from linalgd._call import Call
from linalgd._connection import Connection, RetryPolicy
from linalgd._dtypes import DType
from linalgd._errors import Error, detached
from linalgd._wait import Wait
from linalgd.v1 import service_pb2

_CHUNK_BYTES = 1 << 20
# More lanes only wait for the interpreter's lock, unless they also have to encrypt.
_MAX_LANES = 4
_MAX_TLS_LANES = 8
# A smaller share is not worth a thread and a connection.
_BYTES_PER_LANE = 4 << 20
# Long enough to hide the round trip that ends a call, short enough to keep the lanes even.
_MAX_RANGE_BYTES = 32 << 20
_SMALLEST_PIECE_BYTES = 16 << 10
_WRITE_DATA = service_pb2.WriteRequest.DESCRIPTOR.fields_by_name["data"].number
_READ_DATA = service_pb2.ReadResponse.DESCRIPTOR.fields_by_name["data"].number


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The memory of a row-major array."""
    return array.reshape(-1).view(np.uint8)


@functools.cache
def _keep_freed_chunks() -> None:
    """gRPC allocates and frees each chunk, and glibc would fault its pages in anew every time.

    It stops doing so once it has seen a larger block freed, as it does in most programs with NumPy.
    """
    np.empty(16 * _CHUNK_BYTES, np.uint8)


class _Transfer:
    """An open transfer of `count` elements. Its ranges may move in any order, and twice."""

    _METHOD: str

    def __init__(
        self, connection: Connection, wait: Wait, number: int, count: int, itemsize: int
    ) -> None:
        self._connection = connection
        self._session_id = connection.session.session_id
        self._number = number
        self._count = count
        self._itemsize = itemsize
        self._wait = wait

    def _move(self, call: Call, start: int, stop: int) -> None:
        raise NotImplementedError

    def run(self) -> None:
        size = self._count * self._itemsize
        if size >= _BYTES_PER_LANE:
            _keep_freed_chunks()
        max_lanes = _MAX_TLS_LANES if self._connection.endpoint.uses_tls else _MAX_LANES
        lanes = max(1, min(size // _BYTES_PER_LANE, max_lanes, os.cpu_count() or 1))
        step = min(-(-self._count // lanes), _MAX_RANGE_BYTES // self._itemsize)
        starts = iter(range(0, self._count, step))
        lock = threading.Lock()  # Guards `starts`.

        failures: list[BaseException] = []

        def work(lane: int) -> None:
            try:
                while True:
                    with lock:
                        start = next(starts, None)
                    if start is None:
                        return
                    self._move_with_retries(lane, start, min(start + step, self._count))
            except BaseException as error:
                failures.append(error)
                self._wait.stop()

        others = []
        # If the system has no more threads, fewer lanes do the work.
        with contextlib.suppress(RuntimeError):
            for lane in range(1, lanes):
                thread = threading.Thread(None, work, "linalgd transfer", (lane,), daemon=True)
                thread.start()
                others.append(thread)
        work(0)
        for thread in others:
            thread.join()
        try:
            if failures:
                raise failures[0]
        finally:
            # Their tracebacks lead back to this frame.
            failures.clear()

    def _move_with_retries(self, lane: int, start: int, stop: int) -> None:
        retry = RetryPolicy(self._connection)
        piece = stop - start
        while start < stop:
            end = min(start + piece, stop)
            try:
                with self._connection.call(self._METHOD, self._wait, lane) as call:
                    self._move(call, start, end)
            except Error as error:
                failure = detached(error)
            else:
                start = end
                retry.reset()
                continue
            retry.wait_before_retry(failure, self._wait)
            # Pieces shrink, so that even a connection that keeps breaking makes progress.
            piece = max(piece // 4, _SMALLEST_PIECE_BYTES // self._itemsize)


class Upload(_Transfer):
    """Sends `source` as row-major elements of `dtype`, and never copies more than a chunk of it."""

    _METHOD = "Write"

    def __init__(
        self, connection: Connection, wait: Wait, number: int, source: NDArray[Any], dtype: DType
    ) -> None:
        super().__init__(connection, wait, number, source.size, dtype.itemsize)
        self._source = source
        self._dtype = dtype

    def _chunks(self, start: int, stop: int) -> Iterator[NDArray[Any]]:
        step = _CHUNK_BYTES // self._itemsize
        if self._source.flags.c_contiguous and self._source.dtype == self._dtype:
            flat = self._source.reshape(-1)
            return (flat[first : min(first + step, stop)] for first in range(start, stop, step))
        chunks: Any = np.nditer(
            self._source,
            flags=["buffered", "external_loop", "ranged"],
            op_dtypes=[self._dtype],
            order="C",
            casting="unsafe",
            buffersize=step,
        )
        chunks.iterrange = (start, stop)
        return map(np.ascontiguousarray, chunks)

    def _move(self, call: Call, start: int, stop: int) -> None:
        request = service_pb2.WriteRequest(session_id=self._session_id, transfer_id=self._number)
        builder = _framing.MessageBuilder()
        for chunk in self._chunks(start, stop):
            request.offset_bytes = start * self._itemsize
            start += chunk.size
            head = request.SerializeToString() + _framing.field_head(_WRITE_DATA, chunk.nbytes)
            call.send(builder.join(head, as_bytes(chunk)), last=start == stop)
            self._wait.extend()
        call.finish()


class Download(_Transfer):
    """Fills the row-major `target`."""

    _METHOD = "Read"

    def __init__(
        self, connection: Connection, wait: Wait, number: int, target: NDArray[Any]
    ) -> None:
        super().__init__(connection, wait, number, target.nbytes, 1)
        self._target = as_bytes(target)

    def _move(self, call: Call, start: int, stop: int) -> None:
        request = service_pb2.ReadRequest(
            session_id=self._session_id,
            transfer_id=self._number,
            offset_bytes=start,
            size_bytes=stop - start,
        )
        call.send(request.SerializeToString(), last=True)
        while start < stop:
            message = call.receive()
            data = _framing.sole_field(_READ_DATA, message)
            chunk = np.frombuffer(data or service_pb2.ReadResponse.FromString(message).data, "u1")
            self._target[start : start + chunk.size] = chunk
            start += chunk.size
            self._wait.extend()
        call.finish()
