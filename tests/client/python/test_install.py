"""The README's example runs from a fresh install, outside the checkout. Needs a package index."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from servers import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    source = shutil.copytree(ROOT / "client/python", folder / "source")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("linalgd-*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the project is no git repository")
    return f"git+file://{ROOT}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_readmes_example_runs_with_the_newest_and_the_oldest_protobuf(server, tmp_path, source):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    environment = {**os.environ, "LINALGD_ADDRESS": server.address, "PYTHONPATH": ""}
    python = tmp_path / "fresh/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "fresh")
    for package in (source(tmp_path), "protobuf==4.21.*"):
        run(python, "-m", "pip", "install", "--no-compile", package, env=environment)
        output = run(python, "-c", example, cwd=tmp_path, env=environment)
        assert float(re.search(r"residual (\S+)", output)[1]) < 1e-8
