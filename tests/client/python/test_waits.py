"""Waits that end early, by a timeout or a signal."""

import contextlib
import gc
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linalgd
from linalgd import _bulk
from refusals import refused
from servers import Server, eventually, patiently, run_python

TIMEOUT = 1.0
LARGE = np.arange(8e6)


@contextlib.contextmanager
def times_out():
    start = time.monotonic()
    with refused("DEADLINE_EXCEEDED", "DEADLINE") as caught:
        yield
    assert not isinstance(caught.value, linalgd.SessionLost)
    # Without the timeout, gRPC gives up after 20 s.
    assert TIMEOUT * 0.9 < time.monotonic() - start < 15


@contextlib.contextmanager
def hurried_session(server, **options):
    session = patiently(lambda: linalgd.connect(server.address, timeout=TIMEOUT, **options))
    yield session
    patiently(session.close)


@pytest.fixture(params=["tcp", "unix"])
def either_server(request, tmp_path):
    listen = {"tcp": "127.0.0.1:0", "unix": f"unix:{tmp_path}/s"}[request.param]
    with Server(listen=listen) as server:
        yield server


def test_a_wait_times_out_and_queued_ops_still_run_once(either_server):
    with hurried_session(either_server) as s:
        x, step, queued = s.zeros(1 << 15), np.ones(1 << 15), 0
        with either_server.frozen():
            with times_out():
                while True:
                    x += step
                    queued += 1
            with times_out():
                x.numpy()
        assert_array_equal(patiently(x.numpy), queued * step)


@pytest.mark.parametrize("direction", ["Upload", "Download"])
def test_a_transfer_times_out_halfway(either_server, monkeypatch, direction):
    with hurried_session(either_server) as s:
        x = patiently(lambda: s.asarray(LARGE))
        with contextlib.ExitStack() as stack, monkeypatch.context() as patch:
            kind, run = getattr(_bulk, direction), _bulk._Transfer.run
            patch.setattr(
                kind, "run", lambda self: (stack.enter_context(either_server.frozen()), run(self))
            )
            with times_out():
                s.asarray(LARGE) if direction == "Upload" else x.numpy()
        assert_array_equal(patiently(x.numpy), LARGE)
        del x
        # pytest keeps the traceback in a cycle.
        gc.collect()
        eventually(lambda: either_server.status().memory_used_bytes == 0)


def test_connecting_and_closing_time_out(either_server):
    s = patiently(lambda: linalgd.connect(either_server.address, timeout=TIMEOUT))
    with either_server.frozen():
        with times_out():
            linalgd.connect(either_server.address, timeout=TIMEOUT)
        with times_out():
            s.close()
        s.close()


def test_each_thread_of_a_session_times_out(own_server):
    def wait(_):
        with times_out():
            s.synchronize()

    with hurried_session(own_server) as s:
        with own_server.frozen(), ThreadPoolExecutor(20) as pool:
            list(pool.map(wait, range(20)))
        patiently(s.synchronize)


def test_an_attach_that_timed_out_holds_nothing(own_server):
    with hurried_session(own_server) as s:
        patiently(lambda: s.publish("x", np.ones(1000)))
        with own_server.frozen(), times_out():
            s.attach("x")
        patiently(s.synchronize)
        with linalgd.connect(own_server.address) as other:
            other.unpublish("x")
        eventually(lambda: own_server.status().memory_used_bytes == 0)


def test_waits_for_an_absent_server_time_out_until_the_session_is_lost(own_server):
    with hurried_session(own_server, lease_seconds=4) as s:
        own_server.kill()
        with times_out():
            s.synchronize()
        with pytest.raises(linalgd.SessionLost):  # noqa: PT012
            for _ in range(20):
                try:
                    s.synchronize()
                except linalgd.Error as error:
                    if error.code.name != "DEADLINE_EXCEEDED":
                        raise
        with pytest.raises(linalgd.SessionLost):
            s.zeros(1)


def test_a_private_server_that_never_gets_ready_times_out(monkeypatch, tmp_path):
    program = tmp_path / "mute"
    program.write_text("#!/bin/sh\nexec sleep 60\n")
    program.chmod(0o700)
    monkeypatch.setenv("LINALGD_SERVER", str(program))
    with times_out():
        linalgd.local(timeout=TIMEOUT)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "5"])
def test_a_timeout_is_a_positive_number(server, timeout):
    with refused("INVALID_ARGUMENT", "timeout must be"):
        linalgd.connect(server.address, timeout=timeout)


def test_a_wait_leaves_the_signal_handlers_as_they_were(s):
    before = [signal.getsignal(number) for number in signal.valid_signals()]
    s.synchronize()
    assert [signal.getsignal(number) for number in signal.valid_signals()] == before


@pytest.mark.parametrize("part", ["waits", "storm"])
def test_interrupts_timeouts_and_errors_leave_nothing(own_server, part):
    script = Path(__file__).with_name("interrupted_program.py")
    assert run_python(script, part, own_server.address, own_server.process.pid) == "clean\n"
