"""Fields of protocol buffers written by hand.

A message object would copy large bytes, and would take most of the time of a small op.
"""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHORT_VARINTS = [bytes([number]) for number in range(0x80)]
_CONTINUED = [bytes([digit | 0x80]) for digit in range(0x80)]


def varint(number: int) -> bytes:
    if number < 0x80:
        return _SHORT_VARINTS[number]
    if number < 0x4000:
        return _CONTINUED[number & 0x7F] + _SHORT_VARINTS[number >> 7]
    return _CONTINUED[number & 0x7F] + varint(number >> 7)


def key(message: Any, name: str) -> bytes:
    """What begins a field of that type of message. It holds bytes, a message or an integer."""
    described = message.DESCRIPTOR.fields_by_name[name]
    has_size = described.type in (described.TYPE_BYTES, described.TYPE_MESSAGE)
    return varint(described.number << 3 | (2 if has_size else 0))


def field(key: bytes, data: bytes) -> bytes:
    """A bytes or message field."""
    size = len(data)
    return key + (_SHORT_VARINTS[size] if size < 0x80 else varint(size)) + data


def field_head(number: int, size: int) -> bytes:
    """What precedes the `size` bytes of a bytes or message field."""
    return varint(number << 3 | 2) + varint(size)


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
