import json
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import grpc
import numpy as np
import pytest
from clusters import Machines, Pods
from long_link import LongLink
from processes import BIN, run, wait_until

import linalgd
from linalgd.v1 import service_pb2, service_pb2_grpc, types_pb2

NAMES = ["linalgd-0", "linalgd-1", "linalgd-2"]
RUNS = 'linalgd_calls_total{code="OK",method="Run"}'


def start(cluster, monkeypatch):
    for variable, value in cluster.client_env.items():
        monkeypatch.setenv(variable, value)
    for name in NAMES:
        cluster.add(name)
    cluster.start_proxy()
    return cluster


@pytest.fixture(params=[Machines, Pods])
def cluster(request, processes, tmp_path, monkeypatch):
    return start(request.param(processes, tmp_path), monkeypatch)


@pytest.fixture
def machines(processes, tmp_path, monkeypatch):
    return start(Machines(processes, tmp_path), monkeypatch)


@pytest.fixture
def pods(processes, tmp_path, monkeypatch):
    return start(Pods(processes, tmp_path), monkeypatch)


class Worker:
    """A session with a number in it, which shows a lost op as well as a repeated one."""

    def __init__(self, session):
        self.session = session
        self.replica = session.replica
        self.array = session.zeros(4)
        self.steps = 0
        self.step()

    def step(self):
        self.array += 1
        self.steps += 1
        assert float(self.array.mean()) == self.steps


@pytest.fixture
def hire():
    with ExitStack() as sessions:
        yield lambda cluster, count: [
            Worker(sessions.enter_context(cluster.connect())) for _ in range(count)
        ]


def bare_run(cluster):
    """A function that makes one Run without a session, through a stub that never tries again."""
    if env := cluster.client_env:
        credentials = grpc.ssl_channel_credentials(Path(env["LINALGD_TLS_CA"]).read_bytes())
        channel = grpc.secure_channel(cluster.address, credentials)
        metadata = [("authorization", f"Bearer {env['LINALGD_TOKEN']}")]
    else:
        channel, metadata = grpc.insecure_channel(cluster.address), []
    stub = service_pb2_grpc.LinalgServiceStub(channel)
    request = service_pb2.RunRequest(
        ops=[{"mean": {"x": {"tensor": {"shape": [2], "values": [1, 2]}}}}]
    )
    return lambda: stub.Run(request, metadata=metadata, timeout=60)


def test_sessions_and_runs_spread_evenly_whatever_their_rhythm(cluster, hire):
    call, workers = bare_run(cluster), []
    for _ in range(12):
        workers += hire(cluster, 1)
        call()
        call()
    assert Counter(worker.replica for worker in workers) == dict.fromkeys(NAMES, 4)
    assert [cluster.count(name, RUNS) for name in NAMES] == [8, 8, 8]


def test_bulk_connections_of_both_clients_follow_their_session(cluster):
    values = np.random.default_rng(1).random(5 << 20)
    with cluster.connect() as session:
        np.testing.assert_array_equal(session.asarray(values).numpy(), values)
    load = ["upload", "download", "--clients=2", "--size=32MiB", "--duration=2s", "--json"]
    lines = run(BIN / "linalg-load", *load, f"--address={cluster.address}").splitlines()
    assert [json.loads(line)["errors"] for line in lines] == [0, 0]


def test_a_connection_moves_three_mib_in_a_round_trip_to_the_proxy(machines):
    def full_rounds(counts):
        return sum(count >= 3 << 20 for count in counts)

    with LongLink(machines.address) as link, linalgd.connect(link.address) as session:
        large = session.asarray(np.ones(8 << 20))
        assert full_rounds(link.up) >= 2, link.up
        assert large.numpy().all()
        assert full_rounds(link.down) >= 1, link.down
        link.up.clear()
        for _ in range(512):
            small = session.asarray(np.ones(8 << 10))
        assert small.numpy().all()
        assert full_rounds(link.up) >= 2, link.up


def test_the_proxy_gives_the_reason_when_a_replica_is_gone(machines):
    with grpc.insecure_channel(machines.address) as channel:
        renew = service_pb2_grpc.LinalgServiceStub(channel).RenewSession
        with pytest.raises(grpc.RpcError) as failure:
            renew(service_pb2.RenewSessionRequest(), 60, [("linalgd-replica", "linalgd-9")])
    error = types_pb2.Error.FromString(dict(failure.value.trailing_metadata())["linalgd-error-bin"])
    assert error.code == failure.value.code().value[0]
    assert error.reason == types_pb2.REASON_UNKNOWN_SESSION


def test_adding_a_replica_moves_no_session(cluster, hire):
    workers = hire(cluster, 6)
    cluster.add("linalgd-3")
    for worker in workers:
        worker.step()
    assert [cluster.count(name, "linalgd_sessions") for name in cluster.hosts] == [2, 2, 2, 0]
    assert {worker.replica for worker in hire(cluster, 4)} == set(cluster.hosts)


def test_draining_a_replica_loses_no_call(cluster, hire):
    workers, call, done = hire(cluster, 3), bare_run(cluster), Event()
    leaving = next(worker for worker in workers if worker.replica == NAMES[0])

    def repeat(action):
        for count in range(100_000):
            if done.wait(0.01):
                return count
            action()

    with ThreadPoolExecutor(5) as pool:
        actions = [call, lambda: cluster.connect().close(), *(worker.step for worker in workers)]
        repeating = [pool.submit(repeat, action) for action in actions]
        try:
            wait_until(lambda: cluster.count(NAMES[0], RUNS))
            cluster.servers[NAMES[0]].terminate()
            wait_until(lambda: NAMES[0] not in cluster.up("sessions"))
            # Past the time in which the replica still takes new work, and in which a failing
            # check would declare it gone.
            done.wait(5)
        finally:
            done.set()
        assert all(future.result() > 0 for future in repeating)
    # A large transfer needs new connections to it.
    assert leaving.session.asarray(np.ones(5 << 20)).numpy().all()
    assert NAMES[0] not in {worker.replica for worker in hire(cluster, 4)}
    leaving.session.close()
    assert cluster.servers[NAMES[0]].wait(60) == 0


def test_killing_a_replica_fails_only_its_own_sessions(cluster, hire):
    workers = hire(cluster, 6)
    cluster.servers[NAMES[1]].kill()
    cluster.servers[NAMES[1]].wait()
    # Also before the proxy has noticed.
    assert NAMES[1] not in {worker.replica for worker in hire(cluster, 4)}
    for worker in workers:
        if worker.replica != NAMES[1]:
            worker.step()
            continue
        with pytest.raises(linalgd.Error, match="replica 'linalgd-1' is gone") as failure:
            worker.step()
        # A client that had waited for its lease to end would say UNAVAILABLE.
        assert failure.value.code == grpc.StatusCode.NOT_FOUND


def test_the_cpp_client_learns_that_its_replica_is_gone(pods, processes):
    load = processes.start(
        *(
            BIN / "linalg-load",
            "round_trip",
            "--clients=3",
            "--pause=10ms",
            "--duration=6s",
            "--json",
        ),
        f"--address={pods.address}",
        stdout=subprocess.PIPE,
    )
    wait_until(lambda: pods.count(NAMES[1], 'linalgd_ops_total{op="mean"}') > 5)
    pods.servers[NAMES[1]].kill()
    assert set(json.loads(load.communicate(timeout=120)[0])["errors_by_code"]) == {"NOT_FOUND"}


def test_sessions_resume_through_a_new_proxy(cluster, hire):
    workers = hire(cluster, 3)
    for worker in workers:
        for _ in range(200):
            worker.array += 1
        worker.steps += 200
    cluster.proxy.kill()
    cluster.proxy.wait()
    cluster.start_proxy()
    for worker in workers:
        worker.step()


def test_a_pod_that_comes_back_at_another_address_gets_new_sessions_only(pods, hire):
    old = next(worker for worker in hire(pods, 3) if worker.replica == NAMES[2])
    pods.servers[NAMES[2]].kill()
    del pods.hosts[NAMES[2]]
    pods.announce()
    wait_until(lambda: not pods.up(f"replica.{NAMES[2]}") and NAMES[2] not in pods.up("sessions"))
    pods.add(NAMES[2])
    with pytest.raises(linalgd.Error, match="the session is gone"):
        old.step()
    assert {worker.replica for worker in hire(pods, 3)} == set(NAMES)


def test_sessions_outlive_a_fault_of_the_name_service(pods, hire):
    workers = hire(pods, 3)
    pods.dns.send_signal(signal.SIGSTOP)
    Event().wait(6)
    assert all(pods.up(f"replica.{name}") for name in NAMES)
    for worker in workers:
        worker.step()


def test_a_killed_client_loses_its_session(pods):
    code = "import linalgd, os; s = linalgd.connect(%r, lease_seconds=1); s.zeros(4).numpy()"
    code += "; os._exit(0)"
    run(sys.executable, "-c", code % pods.address)
    wait_until(lambda: sum(pods.count(name, "linalgd_sessions") for name in NAMES) == 0, 60)


def test_a_worker_publishes_only_where_nobody_has(pods, hire):
    published = []

    def publish(session):
        published.append(session.replica)
        session.publish("model", session.factorize(session.asarray(2 * np.eye(2)), "lu"))

    for worker in hire(pods, 6):
        model = worker.session.attach("model", publish=publish)
        assert model.solve(np.array([2.0, 4.0])).numpy().tolist() == [1, 2]
    assert sorted(published) == NAMES


def test_the_proxy_lends_no_credentials(processes, tmp_path, monkeypatch):
    pods = start(Pods(processes, tmp_path, "tls.requireClientCertificate=true"), monkeypatch)
    with pytest.raises(linalgd.Error):
        pods.connect()
    pods.certify("client", "-subj=/CN=client", "-CA=ca.crt", "-CAkey=ca.key")
    monkeypatch.setenv("LINALGD_TLS_CERT", str(tmp_path / "tls/client.crt"))
    monkeypatch.setenv("LINALGD_TLS_KEY", str(tmp_path / "tls/client.key"))
    with pods.connect() as session:
        Worker(session)
    monkeypatch.delenv("LINALGD_TOKEN")
    with pytest.raises(linalgd.Error) as failure:
        pods.connect()
    assert failure.value.code == grpc.StatusCode.UNAUTHENTICATED


def test_without_replicas_the_proxy_says_so(pods):
    for server in pods.servers.values():
        server.kill()
    wait_until(lambda: not pods.up("sessions"))
    with pytest.raises(grpc.RpcError, match="no replica behind the proxy is serving"):
        bare_run(pods)()
