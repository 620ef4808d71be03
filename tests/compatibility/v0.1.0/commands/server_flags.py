"""The flags of `linalgd`, and the names of its metrics. python/ tests the leases and --config."""

import http.client
import json
import re
import socket
from pathlib import Path

import launch

METRICS = {
    "linalgd_build_info": "gauge",
    "linalgd_serving": "gauge",
    "linalgd_sessions": "gauge",
    "linalgd_device_memory_used_bytes": "gauge",
    "linalgd_device_memory_limit_bytes": "gauge",
    "linalgd_tenant_memory_used_bytes": "gauge",
    "linalgd_calls_total": "counter",
    "linalgd_ops_total": "counter",
    "linalgd_op_errors_total": "counter",
    "linalgd_transferred_bytes_total": "counter",
    "linalgd_waiting_seconds_total": "counter",
    "linalgd_computing_seconds_total": "counter",
    "linalgd_call_seconds": "histogram",
    "linalgd_op_seconds": "histogram",
}


def free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (a, b)]


assert re.search(r"\d+\.\d+\.\d+", launch.run("linalgd --version"))
assert "--listen" in launch.run("linalgd --help")
launch.run("linalgd --no-such-flag", status=2)

metrics, health = free_addresses()
flags = (
    f"--memory-limit 64MiB --lease 10s --max-lease 1h --allow-insecure --metrics {metrics}"
    f" --health {health} --replica one --log-format json --log-level debug"
)
with Path("log").open("w") as log, launch.server(*flags.split(), stderr=log) as address:
    status = json.loads(launch.run(f"linalg --address {address} status --json"))
    assert (status["memory_limit_bytes"], status["replica"]) == (64 << 20, "one")
    launch.run(f"linalgd --probe {health}")
    # Some metrics appear only with their first event, such as a failed op or a transfer.
    launch.run(f"linalg --address {address} solve @missing -", status=1, stdin="1\n")
    launch.run(f"linalg --address {address} fill --shape 200000 --value 1 -o x.npy")
    scrape = http.client.HTTPConnection(metrics, timeout=60)
    scrape.request("GET", "/metrics")
    page = scrape.getresponse().read().decode()
    scrape.close()
    served = dict(re.findall(r"^# TYPE (\S+) (\S+)$", page, re.MULTILINE))
    assert METRICS.items() <= served.items(), served
entries = [json.loads(line) for line in Path("log").read_text().splitlines()]
assert entries
assert all({"time", "level"} <= set(entry) for entry in entries), entries

for level in ("info", "warning", "error"):
    with launch.server("--log-format", "text", "--log-level", level, listen="unix:socket"):
        assert launch.run("linalg --address unix:socket fill --shape 1 --value 2") == "2\n"
