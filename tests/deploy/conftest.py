import pytest
from processes import Processes


@pytest.fixture
def processes():
    with Processes() as started:
        yield started
