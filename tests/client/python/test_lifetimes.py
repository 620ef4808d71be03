"""Sessions and their memory among threads, forks, interrupts and private servers."""

import os
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import linalgd
from linalgd import _bulk
from refusals import refused
from servers import PROGRAM, eventually, run_python


def run_script(server, script):
    return run_python("-c", textwrap.dedent(script), LINALGD_ADDRESS=server.address).split()


def test_dropping_the_last_view_frees_the_memory_without_another_call(own_server):
    with linalgd.connect(own_server.address) as s:
        x = s.eye(512)
        f = s.factorize(x, "lu")
        row = x[3]
        del x, f
        s.synchronize()
        assert own_server.status().memory_used_bytes == 8 * 512**2
        del row
        eventually(lambda: own_server.status().memory_used_bytes == 0)


def test_an_array_may_be_dropped_during_a_transfer(s, monkeypatch):
    to_drop = [s.zeros(4), s.zeros(4)]
    run = _bulk._Transfer.run
    monkeypatch.setattr(_bulk._Transfer, "run", lambda self: (to_drop.pop(), run(self)))
    data = np.arange(1_500_000.0)
    assert_allclose(s.asarray(data).numpy(), data, rtol=0)
    assert not to_drop


def test_a_session_lives_as_long_as_its_arrays(own_server):
    x = linalgd.connect(own_server.address).full(4, 2.0)
    assert float(x.sum()) == 8
    del x
    eventually(lambda: own_server.status().sessions == 0)


def test_a_closed_session_says_so(own_server):
    with linalgd.connect(own_server.address) as s:
        x = s.zeros(1000)
    assert own_server.status().memory_used_bytes == 0
    assert "closed" in repr(x)
    with refused("FAILED_PRECONDITION", "the session is closed"):
        x.numpy()


def solve_many(s, seed):
    random = np.random.default_rng(seed)
    for _ in range(20):
        a, b = random.standard_normal((30, 30)) + 10 * np.eye(30), random.standard_normal(30)
        assert_allclose(s.factorize(a, "lu").solve(b).numpy(), np.linalg.solve(a, b), atol=1e-10)


def test_threads_with_a_session_each_get_their_own_answers(server):
    def work(seed):
        with linalgd.connect(server.address) as s:
            solve_many(s, seed)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_threads_that_share_a_session_take_turns(s):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: solve_many(s, seed), range(4)))


def test_importing_starts_no_thread_so_workers_may_fork_and_connect(own_server):
    script = """
        import os
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        import linalgd
        print(len(os.listdir("/proc/self/task")), flush=True)
        for worker in (2, 3):
            if os.fork() == 0:
                with linalgd.connect() as s:
                    print(float(s.full(5, worker).mean()), flush=True)
                os._exit(0)
            os.wait()
    """
    assert run_script(own_server, script) == ["1", "2.0", "3.0"]


def test_a_forked_child_leaves_its_parents_session_alone(own_server):
    script = """
        import os, sys, time, warnings
        import linalgd
        warnings.simplefilter("ignore", DeprecationWarning)
        s = linalgd.connect()
        x = s.full(5, 3.0)
        s.synchronize()
        if os.fork() == 0:
            try:
                x.numpy()
            except linalgd.Error as error:
                print(error.code.name, flush=True)
            del x
            s.close()
            time.sleep(0.1)
            sys.exit()
        print(os.wait()[1], float(x.sum()))
    """
    assert run_script(own_server, script) == ["FAILED_PRECONDITION", "0", "15.0"]


def test_ctrl_c_interrupts_a_wait_and_the_session_goes_on(own_server):
    script = f"""
        import os, signal, threading
        import linalgd, servers
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        s = linalgd.connect()
        x = s.full(5, 3.0)
        s.synchronize()
        with servers.frozen({own_server.process.pid}):
            x.scal(2.0)
            try:
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                x.numpy()
            except KeyboardInterrupt:
                print("interrupted")
        print(float(x.sum()))
    """
    assert run_script(own_server, script) == ["interrupted", "30.0"]


def test_a_private_server_is_found_on_path_and_ends_with_its_session(monkeypatch):
    monkeypatch.delenv("LINALGD_SERVER")
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}")
    with linalgd.local(device="cpu") as s:
        socket = Path(s.address.removeprefix("unix:"))
        assert socket.is_socket()
        assert float(s.eye(3).sum()) == 3
    assert not socket.parent.exists()


def test_a_private_server_that_cannot_start_is_explained(monkeypatch, tmp_path):
    with refused("UNAVAILABLE", "ended before it was ready"):
        linalgd.local(server_flags=["--memory-limit", "plenty"])
    monkeypatch.setenv("LINALGD_SERVER", str(tmp_path / "none"))
    with refused("UNAVAILABLE", "put it on PATH, or set LINALGD_SERVER"):
        linalgd.local()
