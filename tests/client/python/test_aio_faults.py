"""linalgd.aio with servers that are slow, full, restarted or out of reach."""

import asyncio
import contextlib
import json

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
import linalgd.aio
from cutting_proxy import CuttingProxy
from event_loop import in_event_loop
from refusals import refused
from servers import Server
from test_connections import credentials  # noqa: F401


def publish(address, **options):
    with linalgd.connect(address, **options) as s:
        s.publish("half", s.factorize(2 * np.eye(2), "lu"))


async def check_solve(client, i=1, **options):
    assert_array_equal(await client.solve("half", [2 * i, 4], **options), [i, 2])


@pytest.fixture
def client(own_server):
    publish(own_server.address)
    return linalgd.aio.connect(own_server.address)


@contextlib.asynccontextmanager
async def fake_server(run):
    """A client of a server whose Run is `run`."""
    server = grpc.aio.server()
    methods = {"Run": grpc.unary_unary_rpc_method_handler(run)}
    service = grpc.method_handlers_generic_handler("linalgd.v1.LinalgService", methods)
    server.add_generic_rpc_handlers([service])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        async with linalgd.aio.connect(f"127.0.0.1:{port}") as client:
            yield client
    finally:
        await server.stop(None)


@in_event_loop
async def test_a_timeout_or_a_cancel_ends_one_request_alone(own_server, client):
    await check_solve(client)
    with own_server.frozen():
        patient, cancelled = (asyncio.create_task(check_solve(client, i)) for i in (2, 3))
        # Some of these never get their turn.
        hurried = [check_solve(client, timeout=0.2) for _ in range(300)]
        for error in await asyncio.gather(*hurried, return_exceptions=True):
            assert error.code == grpc.StatusCode.DEADLINE_EXCEEDED
            assert "within the timeout of 0.2 s" in error.message
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled
        assert not patient.done()
    await patient
    await check_solve(client)


def test_the_server_hears_of_the_deadline_and_of_a_cancel():
    async def test():
        deadlines, ended = asyncio.Queue(), asyncio.Event()

        async def hang(_, context):
            deadlines.put_nowait(context.time_remaining())
            try:
                await asyncio.Future()
            finally:
                ended.set()

        async with fake_server(hang) as client:
            request = asyncio.create_task(check_solve(client, timeout=1000))
            assert 900 < await deadlines.get() < 1100
            request.cancel()
            await asyncio.wait_for(ended.wait(), 60)

    asyncio.run(test())


@pytest.mark.parametrize("code", ["INTERNAL", "DATA_LOSS", "UNAUTHENTICATED"])
def test_only_the_servers_own_refusal_ends_the_tries(code):
    own = linalgd.v1.types_pb2.Error(code=grpc.StatusCode[code].value[0]).SerializeToString()
    answers = [(name, ()) for name in ("UNAVAILABLE", "CANCELLED", "INTERNAL", "UNKNOWN")]
    answers += [(code, (("linalgd-error-bin", own),)), ("ABORTED", ())]

    async def refuse(_, context):
        name, trailers = answers.pop(0)
        await context.abort(grpc.StatusCode[name], f"{len(answers)} left", trailers)

    async def test():
        async with fake_server(refuse) as client:
            await check_solve(client, timeout=60)

    with refused(code, "1 left"):
        asyncio.run(test())


@in_event_loop
async def test_closing_ends_the_requests_under_way(own_server, client):
    await check_solve(client)
    with own_server.frozen():
        requests = [asyncio.create_task(check_solve(client)) for _ in range(300)]
        await asyncio.sleep(0.05)
        await client.close()
        for request in requests:
            with refused("CANCELLED", "the client was closed"):
                await request


@in_event_loop
async def test_without_a_server_the_error_gives_the_cause(own_server, client, monkeypatch):
    await check_solve(client)
    own_server.kill()
    with refused("DEADLINE_EXCEEDED", "the last try met UNAVAILABLE"):
        await check_solve(client, timeout=1)
    monkeypatch.setattr(linalgd.aio, "_RETRY_SECONDS", 0.2)
    requests = [check_solve(client) for _ in range(600)]
    for error in await asyncio.gather(*requests, return_exceptions=True):
        assert error.code == grpc.StatusCode.UNAVAILABLE
        assert f"no linalgd at {own_server.address} without TLS" in error.message


def test_requests_outlast_a_restart_of_a_server_with_a_store(tmp_path):
    async def test(server):
        async with linalgd.aio.connect(server.address, timeout=60) as client:
            await check_solve(client)
            with server.frozen():
                requests = asyncio.gather(*(check_solve(client, i) for i in range(20)))
                await asyncio.sleep(0.05)
                server.kill()
            with await asyncio.to_thread(Server, "--store", tmp_path, listen=server.address):
                await requests

    with Server("--store", tmp_path) as server:
        publish(server.address)
        asyncio.run(test(server))


def test_requests_outlast_connections_that_are_cut_at_random(own_server):
    async def test(address):
        async with linalgd.aio.connect(address, timeout=60) as client:
            for _ in range(10):
                await asyncio.gather(*(check_solve(client, i) for i in range(8)))

    publish(own_server.address)
    with CuttingProxy(own_server.address, seed=1) as proxy:
        proxy.max_bytes = 8000
        asyncio.run(test(proxy.address))
        assert proxy.cuts > 0


@pytest.mark.parametrize("limit", ["max_calls", "max_sessions"])
def test_requests_beyond_the_tenants_limit_wait(tmp_path, limit):
    async def test(address):
        async with linalgd.aio.connect(address) as client:
            await asyncio.gather(*(check_solve(client, i) for i in range(100)))

    (tmp_path / "config.json").write_text(json.dumps({"limits": {limit: 2}}))
    with Server("--config", tmp_path / "config.json") as server:
        publish(server.address)
        asyncio.run(test(server.address))


def test_tls_and_tokens_are_those_of_a_session(credentials, monkeypatch):  # noqa: F811
    async def test(**options):
        async with linalgd.aio.connect(**options) as client:
            await check_solve(client)

    publish(**credentials)
    asyncio.run(test(**credentials))
    for name, value in credentials.items():
        monkeypatch.setenv(f"LINALGD_{name.upper()}", str(value))
    asyncio.run(test())
    with refused("NOT_FOUND", "half"):
        asyncio.run(test(token="token-b"))
    with refused("UNAUTHENTICATED", "does not know the token"):
        asyncio.run(test(token="token-c"))
