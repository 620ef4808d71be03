"""Lost connections, lost servers, TLS and tokens."""

import hashlib
import json
import subprocess
import time

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
from cutting_proxy import CuttingProxy
from linalgd import _call
from refusals import refused
from servers import Server


@pytest.fixture(params=["direct", "threaded"])
def either_call(request, monkeypatch):
    """Both ways in which the client can run a gRPC call. Fails if any call took the other way."""
    wanted = {"direct": _call._DirectCall, "threaded": _call._ThreadedCall}[request.param]
    used = set()
    start = _call.start

    def recording_start(channel, *arguments):
        if request.param == "threaded":
            # An intercepted channel lacks what a direct call needs, so the client must fall back.
            channel = grpc.intercept_channel(channel, PassThrough())
        call = start(channel, *arguments)
        used.add(type(call))
        return call

    monkeypatch.setattr(_call, "start", recording_start)
    yield
    assert used == {wanted}


class PassThrough(grpc.StreamStreamClientInterceptor):
    def intercept_stream_stream(self, continuation, details, requests):
        return continuation(details, requests)


@pytest.mark.usefixtures("either_call")
def test_a_chain_of_scals_runs_exactly_once_through_cuts(own_server):
    random = np.random.default_rng(1)
    expected = random.standard_normal(16)
    with CuttingProxy(own_server.address, 1) as proxy, linalgd.connect(proxy.address) as s:
        x = s.asarray(expected)
        proxy.max_bytes = 1 << 15
        while proxy.cuts < 150:
            for alpha in np.exp(0.01 * random.standard_normal(random.integers(1, 60))):
                x.scal(alpha)
                expected *= alpha
            assert_array_equal(x.numpy(), expected)
        proxy.max_bytes = 0


@pytest.mark.usefixtures("either_call")
def test_large_transfers_arrive_whole_through_cuts(own_server):
    random = np.random.default_rng(2)
    with CuttingProxy(own_server.address, 2) as proxy, linalgd.connect(proxy.address) as s:
        proxy.max_bytes = 1 << 25
        while proxy.cuts < 40:
            data = random.integers(0, 256, 9_000_001, np.uint8)
            assert_array_equal(s.asarray(data).numpy(), data)
        proxy.max_bytes = 0


def test_an_idle_session_outlives_its_lease(own_server):
    with linalgd.connect(own_server.address, lease_seconds=0.5) as s:
        x = s.full(3, 7.0)
        time.sleep(1.5)
        assert float(x.mean()) == 7


def test_a_server_that_died_is_reported_plainly(own_server):
    with linalgd.connect(own_server.address, lease_seconds=0.5) as s:
        x = s.full(3, 7.0)
        s.synchronize()
        own_server.kill()
        for _ in range(2):
            with refused("UNAVAILABLE", "the session is gone"):
                x.numpy()


def test_a_restarted_server_has_lost_the_session(own_server):
    with linalgd.connect(own_server.address) as s:
        x = s.full(3, 7.0)
        s.synchronize()
        own_server.kill()
        with Server(listen=own_server.address), refused("NOT_FOUND", "the session is gone"):
            x.numpy()


def test_an_address_without_a_server_is_named(tmp_path):
    with refused("UNAVAILABLE", f"no linalgd serves at unix:{tmp_path}/none"):
        linalgd.connect(f"unix:{tmp_path}/none")


def self_signed(folder, name):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
    )
    subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)


@pytest.fixture
def credentials(tmp_path):
    """A server with mutual TLS, and the options with which its tenant `a` connects."""
    for name in ("server", "client"):
        self_signed(tmp_path, name)
    config = {
        "tls": {
            "cert_file": "server.crt",
            "key_file": "server.key",
            "client_ca_file": "client.crt",
        },
        "tenants": {
            name: {"tokens": ["sha256:" + hashlib.sha256(f"token-{name}".encode()).hexdigest()]}
            for name in "ab"
        },
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    with Server("--config", tmp_path / "config.json") as server:
        yield {
            "address": server.address,
            "token": "token-a",
            "tls_ca": tmp_path / "server.crt",
            "tls_cert": tmp_path / "client.crt",
            "tls_key": tmp_path / "client.key",
        }


def test_tls_and_tokens_come_from_arguments_or_the_environment(credentials, monkeypatch):
    data = np.arange(1_500_000.0)
    with linalgd.connect(**credentials) as s:
        s.publish("data", data)
    for name, value in credentials.items():
        monkeypatch.setenv(f"LINALGD_{name.upper()}", str(value))
    with linalgd.connect() as s:
        assert_array_equal(s.attach("data").numpy(), data)
    with linalgd.connect(token="token-b") as s, refused("NOT_FOUND", "data"):
        s.attach("data")


@pytest.mark.parametrize(
    ("missing", "code"),
    [
        (["token"], grpc.StatusCode.UNAUTHENTICATED),
        (["tls_cert", "tls_key"], grpc.StatusCode.UNAVAILABLE),
        (["tls_ca"], grpc.StatusCode.UNAVAILABLE),
        (["tls_key"], grpc.StatusCode.INVALID_ARGUMENT),
    ],
)
def test_a_missing_credential_is_refused(credentials, missing, code):
    with pytest.raises(linalgd.Error) as caught:
        linalgd.connect(**{**credentials, **dict.fromkeys(missing)})
    assert caught.value.code == code
