"""Starts the programs on PATH, with their files in the working directory."""

import contextlib
import shutil
import subprocess
from pathlib import Path


@contextlib.contextmanager
def server(*flags, listen="127.0.0.1:0", stderr=None):
    """Gives the address of a server, which must stop cleanly once its standard input closes."""
    command = ["linalgd", "--listen", listen, "--device", "cpu", "--drain", "1ms"]
    with subprocess.Popen(
        [*command, "--stop-with-stdin", *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        line = process.stdout.readline()
        assert line.startswith("linalgd ready on "), line
        yield line.split()[-1]
        process.stdin.close()
        assert process.wait() == 0


def write_config():
    """Writes config.json and the certificates that it names."""
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
            f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
            f" -keyout {name}.key -out {name}.crt"
        )
        subprocess.run(command.split(), capture_output=True, check=True)
    shutil.copy(Path(__file__).with_name("config.json"), "config.json")


def run(command, status=0, stdin=None):
    """The standard output of a command, whose words are separated by spaces."""
    done = subprocess.run(command.split(), input=stdin, capture_output=True, text=True)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done.stdout
