import json
import re
import time
import urllib.parse
from pathlib import Path

import grpc
import pytest
import yaml
from processes import BIN, DEPLOY, Processes, fetch, new_host, run, wait_until

import linalgd

ALERTS = DEPLOY / "prometheus/alerts.yml"


class Watched:
    """A server, and a real Prometheus that scrapes it by the shipped config, only more often."""

    def __init__(self, processes, folder):
        self.host = new_host()
        self.address = f"{self.host}:50051"
        (folder / "config.json").write_text('{"limits": {"memory_limit": "1GiB"}}')
        processes.start_server(self.host, f"--config={folder}/config.json")
        config = (DEPLOY / "prometheus/prometheus.yml").read_text()
        (folder / "prometheus.yml").write_text(
            config.replace("15s", "1s").replace("linalgd:", f"{self.host}:")
        )
        (folder / "alerts.yml").symlink_to(ALERTS)
        processes.start(
            *("prometheus", f"--config.file={folder}/prometheus.yml", "--log.level=warn"),
            *(f"--storage.tsdb.path={folder}/data", f"--web.listen-address={self.host}:9090"),
        )
        self.await_scrape()

    def query(self, expression):
        answer = fetch(
            f"http://{self.host}:9090/api/v1/query?query={urllib.parse.quote(expression)}"
        )
        return [float(series["value"][1]) for series in json.loads(answer)["data"]["result"]]

    def await_scrape(self):
        now = time.time()
        wait_until(lambda: self.query(f"timestamp(linalgd_serving) > {now}"))

    def growth(self, load, *selectors):
        """Runs linalg-load, and returns its result and how much each selector grew."""

        def read():
            self.await_scrape()
            return [sum(self.query(selector)) for selector in selectors]

        before = read()
        flags = ["--clients=4", "--duration=2s", "--json", f"--address={self.address}"]
        result = json.loads(run(BIN / "linalg-load", *load, *flags))
        return result, [after - start for after, start in zip(read(), before, strict=True)]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with Processes() as processes:
        yield Watched(processes, tmp_path_factory.mktemp("prometheus"))


def test_calls_and_ops_match_the_load(watched):
    result, growth = watched.growth(
        ["unary"],
        'linalgd_calls_total{method="Mean", code="OK"}',
        'linalgd_call_seconds_count{method="Mean"}',
        'linalgd_ops_total{op="mean"}',
        'linalgd_op_seconds_count{op="mean"}',
        'linalgd_calls_total{code!="OK", method!="StreamOps"}',
    )
    assert growth == [result["requests_made"]["unary"]] * 4 + [result["errors"]]


def test_bytes_match_the_load(watched):
    result, growth = watched.growth(
        ["download", "--size=2MiB"], 'linalgd_transferred_bytes_total{direction="download"}'
    )
    assert growth == [result["requests_made"]["download"] * (2 << 20)]


def test_every_panel_has_data_and_every_alert_its_metrics(watched):
    with linalgd.connect(watched.address) as session:
        for _ in range(2):
            with pytest.raises(linalgd.Error):
                session.zeros(1 << 30).numpy()
            with grpc.insecure_channel(watched.address) as channel, pytest.raises(grpc.RpcError):
                channel.unary_unary("/linalgd.v1.LinalgService/RenewSession")(b"")
            watched.await_scrape()
        for panel in json.loads((DEPLOY / "grafana/linalgd.json").read_text())["panels"]:
            for target in panel["targets"]:
                expression = (
                    target["expr"].replace("$instance", ".*").replace("$__rate_interval", "5m")
                )
                assert watched.query(expression), panel["title"]
        for metric in set(re.findall(r"linalgd_\w+", ALERTS.read_text())):
            assert watched.query(metric), metric


def test_each_alert_fires_when_it_should():
    cases = Path(__file__).with_name("alerts_test.yml")
    run("promtool", "check", "config", "--lint-fatal", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", cases)
    for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]:
        assert rule["alert"] in cases.read_text()
