import os

import hypothesis
import pytest

import linalgd
from servers import DEVICE, Server

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("LINALGD_TEST_EXAMPLES", 150)),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# The tests reach only the servers that they start.
for variable in ("ADDRESS", "TOKEN", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY"):
    os.environ.pop(f"LINALGD_{variable}", None)


@pytest.fixture(scope="session")
def server():
    """The server that tests share, on the device under test."""
    with Server(device=DEVICE) as shared:
        assert all(device.id.startswith(DEVICE) for device in shared.status().devices)
        yield shared


@pytest.fixture
def own_server():
    """For tests of the client's life and its connections, which no device bears on."""
    with Server() as own:
        yield own


@pytest.fixture
def s(server):
    with linalgd.connect(server.address) as session:
        yield session
        # A test must not leave a failed op unnoticed.
        session.synchronize()
