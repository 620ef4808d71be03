import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from linalgd import _framing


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
