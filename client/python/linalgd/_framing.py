"""Fields of protocol buffers written by hand, where a message object would copy large bytes."""

import io

import numpy as np
from numpy.typing import NDArray


def field_head(number: int, size: int) -> bytes:
    """What precedes the `size` bytes of a bytes or message field whose `number` is below 16."""
    head = [number << 3 | 2]
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    head.append(size)
    return bytes(head)


def sole_field(number: int, message: bytes) -> memoryview | None:
    """The bytes of field `number`, if `message` is exactly that field."""
    for head_size in range(2, min(len(message), 6)):
        if message[:head_size] == field_head(number, len(message) - head_size):
            return memoryview(message)[head_size:]
    return None


class MessageBuilder:
    """Makes one message after another, each of a head and a chunk. Not thread-safe.

    bytes.join would copy under the interpreter's lock, and into fresh pages. A BytesIO lets NumPy
    copy without the lock, gives its memory out as bytes, and reuses it once those are dropped.
    """

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._size = 0

    def join(self, head: bytes, chunk: NDArray[np.uint8]) -> bytes:
        if (size := len(head) + chunk.size) != self._size:
            self._buffer, self._size = io.BytesIO(bytes(size)), size
        memory = self._buffer.getbuffer()
        memory[: len(head)] = head
        np.frombuffer(memory, np.uint8, offset=len(head))[:] = chunk
        del memory
        return self._buffer.getvalue()
