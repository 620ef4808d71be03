"""The FastAPI example under load, while the replicas behind its proxy are restarted in turn."""

import json
import signal
import sys
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from clusters import Machines
from numpy.testing import assert_allclose
from processes import ROOT, fetch, wait_until

import fastapi_service

NAMES = ["linalgd-0", "linalgd-1", "linalgd-2"]
OPS = ['linalgd_ops_total{op="solve"}', 'linalgd_ops_total{op="call"}']


class Service:
    """The example under uvicorn, and what NumPy says that it must answer."""

    def __init__(self, cluster):
        self.url = f"http://{cluster.host}:8000"
        env = {"LINALGD_ADDRESS": cluster.address, "PYTHONPATH": str(ROOT / "client/python")}
        publisher = cluster.processes.start(sys.executable, fastapi_service.__file__, env=env)
        cluster.processes.start(
            *(sys.executable, "-m", "uvicorn", "fastapi_service:app", "--log-level=warning"),
            *(f"--app-dir={ROOT / 'examples'}", f"--host={cluster.host}"),
            env=env,
        )
        self.x, self.y = fastapi_service.make_data(500)
        k = fastapi_service.kernel(self.x[:, None], self.x)
        self.inverse = np.linalg.inv(k + fastapi_service.NOISE_VARIANCE * np.eye(len(k)))
        assert publisher.wait(120) == 0
        wait_until(lambda: fetch(f"{self.url}/openapi.json"))

    def post(self, path, **body):
        return json.loads(fetch(self.url + path, body, {"Content-Type": "application/json"}))

    def predict(self, random):
        point = random.random(2)
        cross = fastapi_service.kernel(self.x, point)
        answer = self.post("/predict", point=point.tolist())
        expected = [cross @ self.inverse @ self.y, 1 - cross @ self.inverse @ cross]
        assert_allclose([answer["mean"], answer["variance"]], expected, atol=1e-8)

    def weights(self, random):
        values = random.random(len(self.x))
        answer = self.post("/weights", values=values.tolist())
        assert_allclose(answer, self.inverse @ values, atol=1e-7)


def test_no_request_fails_while_each_replica_restarts(processes, tmp_path):
    cluster, done = Machines(processes, tmp_path), Event()
    cluster.server_flags.append(f"--store={tmp_path / 'store'}")
    for name in NAMES:
        cluster.add(name)
    cluster.start_proxy()
    service = Service(cluster)

    def load(seed, request):
        random, count = np.random.default_rng(seed), 0
        while not done.is_set():
            request(random)
            count += 1
        return count

    def wait_until_used(name):
        def is_used_or_failed():
            return any(each.done() for each in loads) or all(
                cluster.count(name, s) > 5 for s in OPS
            )

        wait_until(is_used_or_failed)

    with ThreadPoolExecutor(6) as pool:
        loads = [
            pool.submit(load, *job) for job in enumerate(3 * [service.predict, service.weights])
        ]
        try:
            wait_until_used(NAMES[0])
            # One drains, as at an upgrade. The others die with calls open.
            for name, how in zip(NAMES, [signal.SIGTERM, *2 * [signal.SIGKILL]], strict=True):
                cluster.restart(name, how)
                wait_until_used(name)
        finally:
            done.set()
        print("requests:", [each.result() for each in loads])

    with pytest.raises(urllib.error.HTTPError) as refusal:
        service.post("/predict", point=[1, 2, 3])
    with refusal.value as response:
        assert response.code == 422
        assert "must be f64 [2], not f64 [3]" in json.load(response)["detail"]
