"""Real servers on loopback, and what tests ask of them beside the client.

LINALGD_SERVER names the program, and LINALGD_TEST_DEVICE its device ("cpu" by default).
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import grpc

import linalgd
from linalgd.v1 import service_pb2, service_pb2_grpc

ROOT = Path(__file__).resolve().parents[3]
DEVICE = os.environ.get("LINALGD_TEST_DEVICE", "cpu")
PROGRAM = os.environ.setdefault("LINALGD_SERVER", str(ROOT / "build/bin/linalgd"))
TIMEOUT_SECONDS = 60


class Server:
    def __init__(self, *flags, device="cpu", listen="127.0.0.1:0"):
        own = ["--log-level", "error", "--drain", "1ms", "--stop-with-stdin"]
        self.process = subprocess.Popen(
            [PROGRAM, "--listen", listen, "--device", device, *own, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        line = self.process.stdout.readline()
        assert line.startswith("linalgd ready on "), line
        self.address = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with self.process:
            self.process.kill()

    def frozen(self):
        return frozen(self.process.pid)

    def call(self, method, request):
        options = [("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(self.address, options) as channel:
            stub = service_pb2_grpc.LinalgServiceStub(channel)
            return getattr(stub, method)(request, timeout=TIMEOUT_SECONDS)

    def status(self):
        return self.call("GetStatus", service_pb2.GetStatusRequest())


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)


def patiently(work):
    """Repeats `work` while it times out, as a short timeout can on a busy machine."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return work()
        except linalgd.Error as error:
            if error.code != grpc.StatusCode.DEADLINE_EXCEEDED or time.monotonic() > deadline:
                raise


@contextlib.contextmanager
def frozen(pid):
    """Stops a process. Its threads run on for a while after the signal, so this waits for each."""

    def is_stopped(thread):
        try:
            return "T (stopped)" in (thread / "status").read_text()
        except OSError:  # It has ended.
            return False

    os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: all(map(is_stopped, Path(f"/proc/{pid}/task").iterdir())))
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def python_environment(**variables):
    path = f"{ROOT / 'client/python'}:{Path(__file__).parent}"
    return {**os.environ, "PYTHONPATH": path, **variables}


def run_python(*arguments, **variables):
    """The output of a fresh interpreter that has the package, and must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=python_environment(**variables),
        capture_output=True,
        text=True,
        timeout=2 * TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout
