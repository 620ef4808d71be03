"""Fields of protocol buffers written by hand, where a message object would copy large bytes."""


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
