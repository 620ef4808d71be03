import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from linalgd import _framing
from linalgd.v1 import types_pb2


@given(st.lists(st.tuples(st.binary(max_size=2), st.binary(min_size=1, max_size=3), st.booleans())))
def test_a_message_that_is_kept_is_not_changed_by_later_ones(messages):
    builder = _framing.MessageBuilder()
    kept = []
    for head, chunk, keep in messages:
        message = builder.join(head, np.frombuffer(chunk, np.uint8))
        assert type(message) is bytes
        assert message == head + chunk
        if keep:
            kept.append((message, head + chunk))
        del message
    assert all(message == expected for message, expected in kept)


@given(st.integers(1, 2**64 - 1), st.integers(0, 20_000))
def test_fields_written_by_hand_are_those_of_protobuf(number, size):
    view, tensor = types_pb2.View(handle=number), types_pb2.Tensor(data=bytes(size + 1))
    assert _framing.key(view, "handle") + _framing.varint(number) == view.SerializeToString()
    assert _framing.field(_framing.key(tensor, "data"), tensor.data) == tensor.SerializeToString()
