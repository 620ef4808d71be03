"""Every command and flag of `linalg`. python/sessions.py has those that need an open session."""

import gzip
import hashlib
import io
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import launch

A = np.array([[4.0, 2.0], [2.0, 5.0]])


def linalg(arguments, status=0, stdin=None):
    return launch.run(f"linalg {arguments}", status, stdin)


def prints(arguments, expected, stdin=None):
    assert_allclose(np.loadtxt(io.StringIO(linalg(arguments, stdin=stdin))), expected, rtol=1e-6)


def solve():
    for method in ("auto", "lu", "cholesky", "qr"):
        prints(f"solve A.npy b.csv --method {method}", [1, 2])
    linalg("solve A.mtx b.csv --dtype f32 -o x.npy")
    assert_allclose(np.load("x.npy"), np.array([1, 2], "f4"), rtol=1e-6, strict=True)
    np.save("nearly.npy", [[1, 1], [1, 1 + 2.0**-52]])
    linalg("solve nearly.npy b.csv --dtype f64", status=1)
    linalg("solve nearly.npy b.csv --force --output x.npy")
    assert np.load("x.npy")[1] == 2.0**54


def factorize():
    for method in ("lu", "cholesky", "qr"):
        linalg(f"factorize A.npy --method {method} -o {method}")
    assert_allclose(np.load("lu/L.npy") @ np.load("lu/U.npy"), A[np.load("lu/P.npy")])
    assert_allclose(np.load("cholesky/L.npy"), [[2, 0], [1, 2]])
    assert_allclose(np.load("qr/Q.npy") @ np.load("qr/R.npy"), A)
    linalg("factorize A.npy --method lu --dtype f32 --publish model")
    prints("solve @model b.csv", [1, 2])
    np.save("singular.npy", np.ones((2, 2)))
    linalg("factorize singular.npy --method lu --output failed", status=1)
    linalg("factorize singular.npy --method lu --output failed --force")
    assert np.load("failed/info.npy") == 2


def arrays_and_files():
    assert linalg("fill --shape 2,2 --value 1.5") == "1.5 1.5\n1.5 1.5\n"
    for dtype in ("f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"):
        linalg(f"fill --shape 2 --value 7 --dtype {dtype} -o x.npy")
        expected = np.full(2, 7, f"{dtype[0]}{int(dtype[1:]) // 8}")
        assert_array_equal(np.load("x.npy"), expected, strict=True)
    prints("fill --shape 2 --value 7 --dtype bf16", [7, 7])
    prints("mean A.npy", 3.25)
    linalg("mean A.npy --axis 0 -o x.npy")
    assert_array_equal(np.load("x.npy"), [3, 3.5])
    prints("mean - --decimal comma", 2, stdin="1,5\n2,5\n")
    prints("mean - --decimal point --axis -1", [3, 3.5], stdin="1,5\n2,5\n")
    for extension in ("npy", "mtx", "mm", "csv", "tsv", "txt", "dat"):
        linalg(f"scal A.npy --alpha 2 -o twice.{extension}")
        prints(f"scal twice.{extension} --alpha 0.5", A)
    assert Path("twice.csv").read_text() == "8,4\n4,10\n"
    Path("A.gz").write_bytes(gzip.compress("a;b\r\n4;2\r\n2;5\r\n".encode("utf-16")))
    prints("--max-input 1MiB scal A.gz --alpha 1", A)
    linalg("--max-input 16 mean A.npy", status=1)


def status():
    report = json.loads(linalg("--device cpu --replica one status --json"))
    memory = {"sessions", "memory_used_bytes", "memory_limit_bytes"}
    assert {"version", "replica", "waiting_seconds", "computing_seconds", *memory} <= set(report)
    assert {"id", "name", *memory} <= set(report["devices"][0])
    assert re.search(r"^replica +one$", linalg("status"), re.MULTILINE)
    assert json.loads(linalg("sessions --json")) == []
    command = ["linalg", "status", "--json", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        try:
            assert [json.loads(watch.stdout.readline())["replica"] for _ in "12"] == ["one"] * 2
        finally:
            watch.kill()


def exit_statuses():
    assert linalg("--version").startswith("linalg ")
    assert "solve" in linalg("--help")
    linalg("mean missing.csv", status=1)
    for usage in ("", "mean", "mean A.npy --no-such-flag", "fill --shape x --value 1"):
        linalg(usage, status=2)


def connections():
    prints("--local mean A.npy", 3.25)
    output = linalg("token")
    token = re.search(r"linalgd_\S+", output)[0]
    assert f"sha256:{hashlib.sha256(token.encode()).hexdigest()}" in output
    launch.write_config()
    Path("token").write_text("token-small\n")
    with launch.server("--config", "config.json") as address:
        tls = "--tls --tls-ca server.crt --tls-cert client.crt --tls-key client.key"
        prints(f"--address {address} {tls} --token-file token mean A.npy", 3.25)
        linalg(f"--address {address} {tls} mean A.npy", status=1)


np.save("A.npy", A)
Path("A.mtx").write_text(
    "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 5\n"
)
Path("b.csv").write_text("8\n12\n")
with launch.server("--replica", "one") as served:
    os.environ["LINALGD_ADDRESS"] = served
    for part in (solve, factorize, arrays_and_files, status, exit_statuses):
        part()
    del os.environ["LINALGD_ADDRESS"]
connections()
