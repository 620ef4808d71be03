"""Servers with a store. store_test has the faults of the disk, and the damaged files."""

import contextlib
import hashlib
import json
import os
import random
import re
import resource
import shutil
import subprocess
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import linalgd
import stored_objects
from servers import DEVICE, PROGRAM, ROOT, Server, eventually


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@contextlib.contextmanager
def session_on(folder, device=DEVICE):
    """Of a new server, which is killed at the end."""
    with Server("--store", folder, device=device) as server, linalgd.connect(server.address) as s:
        yield s


def open_stored(*arguments):
    names = {}
    exec(re.search("```python\n(.*?)```", (ROOT / "docs/store.md").read_text(), re.S)[1], names)
    return names["open_stored"](*arguments)


def linalg(server, *arguments):
    command = [Path(PROGRAM).with_name("linalg"), "--address", server.address, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("writer", "reader"), sorted({(DEVICE, "cpu"), ("cpu", DEVICE)}))
def test_every_kind_of_object_outlives_its_server(folder, writer, reader):
    with session_on(folder, writer) as s:
        stored_objects.publish_all(s)
        generations = s.list_published()
    with session_on(folder, reader) as s:
        assert s.list_published() == generations
        stored_objects.check_all(s)
    assert [path.name for path in folder.parent.iterdir()] == ["store"]


def test_a_store_of_format_1_opens(folder):
    shutil.copytree(ROOT / "tests/compatibility/store_v1", folder)
    with session_on(folder) as s:
        stored_objects.check_all(s)
        assert s.publish("new", 1.0) == 5


# Each shape is one that a GPU keeps in another way, and the last two fill several chunks.
@pytest.mark.parametrize(
    ("method", "shape"),
    [
        *((method, (n, n)) for method in ("lu", "cholesky", "qr") for n in (40, 200, 600)),
        ("qr", (20_000, 12)),
        ("qr", (262_500, 3)),
        ("cholesky", (1100, 1100)),
        ("lu", (250_000, 3, 3)),
    ],
)
def test_large_factors_come_back_on_either_device(folder, method, shape):
    rng = np.random.default_rng(0)
    a = rng.standard_normal(shape)
    if method == "cholesky":
        a = a @ a.T + len(a) * np.eye(len(a))
    b = rng.standard_normal((*shape[:-1], 1))
    triangle = {"lu": "U", "cholesky": "L", "qr": "R"}[method]
    with session_on(folder) as s:
        f = s.factorize(a, method)
        s.publish("model", f)
        x, factor = f.solve(b).numpy(), f.extract(triangle).numpy()
    for device in {DEVICE, "cpu"}:
        with session_on(folder, device) as s:
            f = s.attach("model")
            assert_array_equal(f.extract(triangle).numpy(), factor)
            assert_allclose(f.solve(b).numpy(), x, rtol=1e-6, atol=1e-9)


def test_numpy_and_lapack_read_the_files_as_the_manual_says(folder):
    with session_on(folder) as s:
        stored_objects.publish_all(s)
    assert_array_equal(
        open_stored(folder, "arrays", "int16")["array"], stored_objects.array_of("h")
    )

    def stored(method, dtype):
        arrays = open_stored(folder, "factorizations", f"{method} {dtype}")
        return stored_objects.matrices(method, dtype)[1], {k: v[1] for k, v in arrays.items()}

    for dtype in "dF":
        close = {"atol": 1e-4}
        a, f = stored("lu", dtype)
        lower, upper = np.tril(f["packed"].T, -1) + np.eye(3), np.triu(f["packed"].T)
        assert_allclose(lower @ upper, a[f["permutation"]], **close)
        a, f = stored("cholesky", dtype)
        assert_allclose(f["packed"].T, np.linalg.cholesky(a), **close)
        a, f = stored("upper", dtype)
        assert_array_equal(f["packed"].T, a)
        a, f = stored("qr", dtype)
        q = scipy.linalg.get_lapack_funcs("orgqr", (a,))(np.array(f["packed"].T), f["tau"])[0]
        assert_allclose(q @ np.triu(f["packed"].T[:3]), a, **close)
        a, f = stored("eigh", dtype)
        assert_allclose(a @ f["right"].T, f["right"].T * f["values"], **close)
        a, f = stored("svd", dtype)
        assert_allclose(f["left"].T * f["values"] @ f["right"], a, **close)
    assert not open_stored(folder, "odd ones", "failed")["packed"][1:].any()


def test_replicas_share_one_catalog_and_free_what_the_other_removes(folder):
    with (
        Server("--store", folder) as first,
        Server("--store", folder) as second,
        linalgd.connect(first.address) as one,
        linalgd.connect(second.address) as two,
    ):
        assert one.publish("x", 1.0) == 1
        held = two.attach("x")
        assert two.publish("x", 2.0) == 2
        assert (one.attach("x").item(), held.item()) == (2, 1)
        two.unpublish("x")
        one.synchronize()
        eventually(lambda: first.status().memory_used_bytes == 0)
        assert one.list_published() == {}


def test_tenants_have_their_own_names_and_limits(folder, tmp_path):
    tenants = {
        name: {"tokens": ["sha256:" + hashlib.sha256(name.encode()).hexdigest()]}
        for name in ("..", "bob")
    }
    tenants[".."]["store_limit"] = "64KiB"
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"tenants": tenants}))
    for restarted in (False, True):
        with (
            Server("--store", folder, "--config", config) as server,
            linalgd.connect(server.address, token="..") as dots,
            linalgd.connect(server.address, token="bob") as bob,
        ):
            if not restarted:
                dots.publish("../x", 1.0)
                bob.publish("x", np.ones(10_000))
            assert (list(dots.list_published()), list(bob.list_published())) == (["../x"], ["x"])
            assert dots.attach("../x").item() == 1
            for name in ("x", "../bob/x"):
                with pytest.raises(linalgd.Error, match="nothing is published"):
                    dots.attach(name)
                with pytest.raises(linalgd.Error, match="nothing is published"):
                    dots.unpublish(name)
            with pytest.raises(linalgd.Error, match="store_limit is 65536"):
                dots.publish("../x", np.ones(10_000))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "store"]


def test_a_file_that_cannot_grow_fails_the_publish_alone(folder):
    with Server("--store", folder) as server, linalgd.connect(server.address) as s:
        s.publish("x", 1.0)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
        with pytest.raises(linalgd.Error, match="File too large") as failure:
            s.publish("x", np.ones(100_000))
        assert failure.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert (s.list_published(), s.attach("x").item()) == ({"x": 1}, 1)


def test_a_killed_server_loses_nothing_that_it_acknowledged(folder):
    moments = random.Random(1)
    acknowledged = 0
    with session_on(folder, "cpu") as s:
        s.publish("x", s.zeros(50_000))
    for _ in range(int(os.environ.get("LINALGD_TEST_KILLS", 10))):
        with Server("--store", folder) as server, linalgd.connect(server.address) as s:
            (found,) = np.unique(s.attach("x").numpy())
            assert found in (acknowledged, acknowledged + 1)
            acknowledged = found + 1
            s.publish("x", s.full(50_000, acknowledged))

            def kill(server=server, s=s):
                server.process.kill()
                s.close()

            killer = threading.Timer(moments.uniform(0, 0.02), kill)
            killer.start()
            with contextlib.suppress(linalgd.Error):
                while True:
                    s.publish("x", s.full(50_000, acknowledged + 1))
                    acknowledged += 1
            killer.join()


def test_the_command_line_lists_and_removes(folder):
    with Server("--store", folder) as server:
        with linalgd.connect(server.address) as s:
            s.publish("two\nlines", np.ones(1000))
        (file,) = folder.glob("*/*.linalgd")
        assert json.loads(linalg(server, "published", "--json").stdout) == [
            {"name": "two\nlines", "generation": 1, "stored_bytes": file.stat().st_size}
        ]
        listed = linalg(server, "published").stdout.splitlines()
        assert [line.split()[-1] for line in listed] == ["name", r"two\nlines"]
        assert linalg(server, "published", "--remove", "two\nlines").returncode == 0
        assert not file.exists()
        assert "nothing is published" in linalg(server, "published", "--remove", "x").stderr


def test_a_store_that_is_no_folder_stops_the_start(folder):
    folder.write_text("")
    command = [PROGRAM, "--listen", "127.0.0.1:0", "--device", "cpu", "--store", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert done.returncode == 1
    assert f"cannot keep a store in the folder {folder}" in done.stderr
