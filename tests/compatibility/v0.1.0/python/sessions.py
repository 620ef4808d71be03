"""Every way to connect, against a server whose config file has every key."""

import json
import os

import grpc
from numpy.testing import assert_raises

import launch
import linalgd

TLS = {"tls": True, "tls_ca": "server.crt", "tls_cert": "client.crt", "tls_key": "client.key"}


def code_of(function, *arguments, **options):
    with assert_raises(linalgd.Error) as caught:
        function(*arguments, **options)
    return caught.exception.code


def arguments(address):
    s = linalgd.connect(
        address=address, token="token-admin", device="cpu", replica="one", lease_seconds=20, **TLS
    )
    assert isinstance(s, linalgd.Session)
    assert (s.address, s.device, s.replica) == (address, "cpu", "one")
    assert isinstance(s.device_name, str)
    assert float(s.eye(3).sum()) == 3
    s.close()
    assert code_of(s.synchronize) == grpc.StatusCode.FAILED_PRECONDITION
    assert code_of(linalgd.connect, address, **TLS) == grpc.StatusCode.UNAUTHENTICATED


def limits():
    """A tenant's own limits hold, and else those of `limits`."""
    full = grpc.StatusCode.RESOURCE_EXHAUSTED
    with linalgd.connect(token="token-small") as small, linalgd.connect() as admin:
        assert code_of(linalgd.connect, token="token-small") == full
        assert code_of(small.zeros(200_000).sum().numpy) == full
        assert float(admin.zeros(200_000).sum()) == 0
        assert code_of(admin.zeros(3_000_000).sum().numpy) == full


def administration():
    with linalgd.connect(token="token-small") as small:
        sessions = json.loads(launch.run("linalg sessions --json"))
        (listed,) = (session for session in sessions if session["tenant"] == "small")
        assert {"number", "tenant", "peer", "device", "memory_used_bytes", "age_ms"} <= set(listed)
        assert "small" in launch.run("linalg sessions")
        launch.run(f"linalg sessions --close {listed['number']}")
        assert code_of(small.synchronize) == grpc.StatusCode.NOT_FOUND


assert isinstance(linalgd.__version__, str)
assert {"Array", "Error", "Factorization", "LinAlgError", "Session", "connect", "local"} <= set(
    linalgd.__all__
)
launch.write_config()
with launch.server("--config", "config.json", "--replica", "one") as served:
    arguments(served)
    os.environ.update(
        LINALGD_ADDRESS=served,
        LINALGD_TOKEN="token-admin",
        LINALGD_TLS="1",
        LINALGD_TLS_CA="server.crt",
        LINALGD_TLS_CERT="client.crt",
        LINALGD_TLS_KEY="client.key",
    )
    limits()
    administration()
