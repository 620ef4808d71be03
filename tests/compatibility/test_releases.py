"""Runs the Python programs of each release against today's code. See README.md."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SERVER = Path(os.environ.get("LINALGD_SERVER", ROOT / "build/bin/linalgd")).resolve()


def programs(folder):
    found = sorted(HERE.glob(f"v*/{folder}/*.py"))
    assert found
    return pytest.mark.parametrize("program", found, ids=lambda path: str(path.relative_to(HERE)))


def run(arguments, folder, python_path):
    # The programs reach only the servers that they start.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LINALGD_")}
    environment["PATH"] = f"{SERVER.parent}{os.pathsep}{os.environ['PATH']}"
    environment["PYTHONPATH"] = os.pathsep.join(map(str, python_path))
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@programs("commands")
def test_commands_keep_working(program, tmp_path):
    run([program], tmp_path, [program.parents[1]])


@programs("python")
def test_a_program_works_with_todays_client(program, tmp_path):
    run([program], tmp_path, [program.parents[1], ROOT / "client/python"])


@programs("python")
def test_a_released_client_works_with_todays_server(program, tmp_path):
    release = program.parents[1]
    package = release / "python_client.zip/client/python"
    locate = "import importlib.util; print(importlib.util.find_spec('linalgd').origin)"
    assert run(["-c", locate], tmp_path, [release, package]).startswith(str(package))
    run([program], tmp_path, [release, package])
