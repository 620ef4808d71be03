"""Real programs on loopback addresses of their own, so that each can have its usual ports."""

import json
import os
import random
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
BUILD = Path(os.environ.get("LINALGD_BUILD", ROOT / "build"))
BIN = BUILD / "bin"


def new_host():
    return "127." + ".".join(str(random.SystemRandom().randint(2, 254)) for _ in range(3))


def run(*command, **options):
    """Returns the output of a command that must succeed."""
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=600, check=False, **options
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def fetch(url, data=None, headers=None, context=None):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    body = None if data is None else json.dumps(data).encode()
    with opener.open(urllib.request.Request(url, body, headers or {}), timeout=60) as response:
        return response.read().decode()


def wait_until(condition, seconds=120):
    """Returns the first true result of `condition`. A failed connection counts as false."""
    end = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except OSError:
            if time.monotonic() > end:
                raise
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.1)


class Processes:
    """Starts programs whose output goes to the test's, and ends them all at the end."""

    def __init__(self):
        self.started = []

    def start(self, *command, env=None, **options):
        self.started.append(subprocess.Popen(command, env=os.environ | (env or {}), **options))
        return self.started[-1]

    def start_server(self, host, *flags):
        ports = [f"--listen={host}:50051", f"--health={host}:50052", f"--metrics={host}:9464"]
        server = self.start(
            BIN / "linalgd",
            *ports,
            "--device=cpu",
            "--log-level=warning",
            *flags,
            stdout=subprocess.PIPE,
        )
        with server.stdout:
            assert server.stdout.readline().startswith(b"linalgd ready")
        return server

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            process.kill()
            process.wait()
