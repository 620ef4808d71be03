"""A private server process."""

import os
import re
import selectors
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence

import grpc

from linalgd._errors import Error

# A socket's whole path has room for about 100 bytes.
_LONGEST_PARENT = 64


class LocalServer:
    """Listens on a Unix socket that only this user can reach, and stops when this process dies."""

    def __init__(self, flags: Sequence[str], timeout: float) -> None:
        program = os.environ.get("LINALGD_SERVER") or "linalgd"
        parent = tempfile.gettempdir()
        if len(os.fsencode(parent)) > _LONGEST_PARENT:
            parent = "/tmp"
        self._directory = tempfile.mkdtemp(prefix="linalgd-", dir=parent)
        self.address = f"unix:{self._directory}/socket"
        own_flags = ["--log-level", "warning", "--drain", "1ms", "--stop-with-stdin"]
        try:
            # In a session of its own, so that Ctrl-C reaches only this process.
            self._process = subprocess.Popen(
                [program, "--listen", self.address, *own_flags, *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            os.rmdir(self._directory)
            raise Error(
                grpc.StatusCode.UNAVAILABLE,
                f"cannot start '{program}' (put it on PATH, or set LINALGD_SERVER): "
                f"{error.strerror}",
            ) from None
        try:
            self._await_ready(program, timeout)
        except BaseException:
            self.stop(timeout=0)
            raise

    def _await_ready(self, program: str, timeout: float) -> None:
        assert self._process.stdout is not None
        deadline = time.monotonic() + timeout
        said = b"\n"
        with self._process.stdout as output, selectors.DefaultSelector() as selector:
            selector.register(output, selectors.EVENT_READ)
            while time.monotonic() < deadline:
                if not selector.select(min(deadline - time.monotonic(), 60)):
                    continue
                if not (more := os.read(output.fileno(), 4096)):
                    break
                said += more
                if re.search(rb"\nlinalgd ready on .*\n", said):
                    return
            else:
                raise Error(
                    grpc.StatusCode.DEADLINE_EXCEEDED,
                    f"'{program}' was not ready within the timeout of {timeout:g} s",
                )
        raise Error(
            grpc.StatusCode.UNAVAILABLE,
            f"'{program}' ended before it was ready; it has said why on stderr",
        )

    def stop(self, timeout: float) -> None:
        """Kills the server if it takes longer than `timeout` seconds to stop."""
        try:
            self._process.terminate()
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        finally:
            self.disown()
            shutil.rmtree(self._directory, ignore_errors=True)

    def disown(self) -> None:
        """Closes this process's end of the server's stdin. The server stops when none is left."""
        assert self._process.stdin is not None
        self._process.stdin.close()
