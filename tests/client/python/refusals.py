import contextlib
import re

import pytest

import linalgd


@contextlib.contextmanager
def refused(code, text):
    """Expects a linalgd.Error with the code of that name, and `text` in its message."""
    with pytest.raises(linalgd.Error, match=re.escape(text)) as caught:
        yield caught
    assert caught.value.code.name == code, caught.value
