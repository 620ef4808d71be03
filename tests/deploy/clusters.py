"""Replicas behind a real HAProxy, set up in the two ways that deploy/ ships."""

import json
import re
import signal

import chart
from processes import BIN, DEPLOY, fetch, new_host, run, wait_until

import linalgd


class Cluster:
    def __init__(self, processes, folder):
        self.processes = processes
        self.folder = folder
        self.host = new_host()
        self.address = f"{self.host}:50051"
        self.hosts = {}
        self.servers = {}
        self.server_flags = ["--drain=300s"]
        self.proxy_env = {}
        self.client_env = {}
        self.proxy = None

    def add(self, name):
        """Starts a replica on a new address. If there is a proxy, waits until that uses it."""
        self.hosts[name] = new_host()
        self.start_server(name)
        self.announce()
        if self.proxy:
            wait_until(lambda: name in self.up("sessions") & self.up(f"replica.{name}"))

    def start_server(self, name):
        self.servers[name] = self.processes.start_server(
            self.hosts[name], *self.server_flags, f"--replica={name}"
        )

    def restart(self, name, stop_signal):
        """Starts a replica again at its address, once it has ended."""
        self.servers[name].send_signal(stop_signal)
        self.servers[name].wait(120)
        self.start_server(name)

    def start_proxy(self, *more):
        where = {"LINALGD_PROXY_LISTEN": self.address, "LINALGD_PROXY_STATUS": f"{self.host}:8405"}
        self.proxy = self.processes.start(
            *("haproxy", "-db", "-f", "haproxy.cfg", "-f", "replicas.cfg", *more),
            env=self.proxy_env | where,
            cwd=self.folder,
        )
        wait_until(lambda: self.up("sessions") and fetch(f"http://{self.host}:8405/ready"))
        wait_until(lambda: self.up("sessions") == set(self.hosts))

    def up(self, backend):
        text = fetch(f"http://{self.host}:8405/metrics?scope=server")
        line = f'haproxy_server_status{{proxy="{backend}",server="(.*)",state="UP"}} 1'
        return set(re.findall(line, text))

    def count(self, name, series):
        """The sum of a replica's metrics that start with `series`."""
        lines = fetch(f"http://{self.hosts[name]}:9464/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    def connect(self, **options):
        return linalgd.connect(self.address, **options)


class Machines(Cluster):
    """deploy/haproxy, without TLS. A new replica takes more lines and a reload."""

    def __init__(self, processes, folder):
        super().__init__(processes, folder)
        (folder / "haproxy.cfg").symlink_to(DEPLOY / "haproxy/haproxy.cfg")

    def announce(self):
        def for_each_replica(match):
            return "".join(
                match[0].replace("gpu-1.example", host).replace("gpu-1", name)
                for name, host in self.hosts.items()
            )

        text = re.sub(r".*gpu-2.*\n", "", (DEPLOY / "haproxy/replicas.cfg").read_text())
        text = re.sub(r"(backend replica.gpu-1.*\n)?.*server gpu-1.*\n", for_each_replica, text)
        (self.folder / "replicas.cfg").write_text(text)
        if self.proxy:
            self.start_proxy("-sf", str(self.proxy.pid))


class Pods(Cluster):
    """The chart's flags and proxy, with TLS and a token, and dnsmasq as the cluster's DNS."""

    def __init__(self, processes, folder, *values):
        super().__init__(processes, folder)
        objects = chart.render(*chart.SECURE, "gpu.count=0", "proxy.maxServers=5", *values)
        for name, text in objects["ConfigMap", "linalgd-proxy"]["data"].items():
            (folder / name).write_text(
                text.replace("parse-resolv-conf", f"nameserver dns {self.host}:5300")
            )
        self.proxy_env = {
            variable["name"]: variable["value"].replace("/etc", str(folder))
            for variable in chart.container(objects["Deployment", "linalgd-proxy"])["env"]
        }
        flags = chart.container(objects["StatefulSet", "linalgd"])["args"]
        self.server_flags = [f.replace("/etc/linalgd", str(folder)) for f in flags if "$(" not in f]

        (folder / "tls").mkdir()
        self.certify("ca", "-subj=/CN=authority")
        self.certify(
            *("tls", "-subj=/CN=linalgd", "-CA=ca.crt", "-CAkey=ca.key"),
            *("-addext", f"subjectAltName=DNS:linalgd,IP:{self.host}"),
        )
        _, token, _, digest = run(BIN / "linalg", "token").split()
        tls = {"cert_file": "tls/tls.crt", "key_file": "tls/tls.key"}
        if "LINALGD_PROXY_CLIENT_CA" in self.proxy_env:
            tls["client_ca_file"] = "tls/ca.crt"
        (folder / "config.json").write_text(
            json.dumps({"tls": tls, "tenants": {"lab": {"tokens": [digest]}}})
        )
        self.client_env = {"LINALGD_TOKEN": token, "LINALGD_TLS_CA": str(folder / "tls/ca.crt")}
        self.dns = None

    def certify(self, name, *options):
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-nodes", f"-keyout={name}.key", f"-out={name}.crt", *options),
            cwd=self.folder / "tls",
        )

    def announce(self):
        lines = [
            f"{host} {name}.linalgd-replicas.math.svc.cluster.local\n"
            for name, host in self.hosts.items()
        ]
        (self.folder / "hosts").write_text("".join(lines))
        if self.proxy:
            self.dns.send_signal(signal.SIGHUP)

    def start_proxy(self, *more):
        self.dns = self.dns or self.processes.start(
            *("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"),
            *("--bind-interfaces", f"--listen-address={self.host}", "--port=5300"),
            *("--local=/cluster.local/", f"--addn-hosts={self.folder}/hosts"),
        )
        super().start_proxy(*more)
