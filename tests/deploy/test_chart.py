import json
import secrets
import ssl
import subprocess
import urllib.error

import chart
import pytest
from processes import Processes, fetch, new_host, run, wait_until


class ApiServer:
    """A real kube-apiserver with its etcd, and no nodes."""

    def __init__(self, processes, folder):
        host, self.token = new_host(), secrets.token_hex()
        self.url, self.authority = f"https://{host}:6443", folder / "apiserver.crt"
        (folder / "tokens").write_text(f"{self.token},admin,1,system:masters\n")
        run("openssl", "genrsa", "-out", folder / "accounts.key")
        etcd, peers = f"http://{host}:2379", f"http://{host}:2380"
        processes.start(
            *("etcd", f"--data-dir={folder}/etcd", "--log-level=error", "--unsafe-no-fsync"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
            f"--initial-cluster=default={peers}",
        )
        wait_until(lambda: fetch(f"{etcd}/health"))
        processes.start(
            *("kube-apiserver", f"--etcd-servers={etcd}", f"--cert-dir={folder}"),
            *(f"--bind-address={host}", f"--advertise-address={host}"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24"),
            *(f"--token-auth-file={folder}/tokens", "--authorization-mode=RBAC"),
            *("--service-account-issuer=test", f"--service-account-key-file={folder}/accounts.key"),
            f"--service-account-signing-key-file={folder}/accounts.key",
        )
        wait_until(lambda: self.call("/readyz"), 300)

    def call(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return fetch(
            self.url + path, body, headers, ssl.create_default_context(cafile=self.authority)
        )

    def restricted_namespace(self, name):
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        self.call("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        self.call(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})

    def install(self, namespace, values):
        run(
            *("helm", "install", "linalgd", chart.CHART, "-n", namespace, "--kubeconfig=/dev/null"),
            *(f"--kube-apiserver={self.url}", f"--kube-token={self.token}"),
            *(f"--kube-ca-file={self.authority}", *(f"--set={value}" for value in values)),
        )


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Processes() as processes:
        yield ApiServer(processes, tmp_path_factory.mktemp("kubernetes"))


SETTINGS = {
    "secure": chart.SECURE,
    "trial": ("allowInsecure=true", "gpu.count=0", "networkPolicy.enabled=false"),
    "large": (
        *chart.SECURE,
        *(
            "replicas=16",
            "store.claimName=models",
            "gpu.count=2",
            "tls.requireClientCertificate=true",
            "extraArgs={--lease,60s}",
        ),
        *(
            "runtimeClassName=nvidia",
            "service.type=LoadBalancer",
            "disruptionBudget.maxUnavailable=25%",
        ),
    ),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_chart_installs_and_its_pods_are_restricted(api, name):
    api.restricted_namespace(name)
    if name == "large":
        api.call(
            "/apis/node.k8s.io/v1/runtimeclasses",
            {"metadata": {"name": "nvidia"}, "handler": "nvidia"},
        )
    api.install(name, SETTINGS[name])
    # The level is enforced on pods, which no controller makes here.
    pods = f"/api/v1/namespaces/{name}/pods?dryRun=All"
    for workload in ("statefulsets/linalgd", "deployments/linalgd-proxy"):
        pod = json.loads(api.call(f"/apis/apps/v1/namespaces/{name}/{workload}"))["spec"][
            "template"
        ]
        pod["metadata"]["name"] = "pod"
        api.call(pods, pod)
        del pod["spec"]["containers"][0]["securityContext"]
        with pytest.raises(urllib.error.HTTPError) as refusal:
            api.call(pods, pod)
        assert b"violates PodSecurity" in refusal.value.read()


def test_a_replica_asks_for_its_gpus_and_has_time_to_drain():
    server = chart.render(*chart.SECURE, "gpu.count=2", "drainSeconds=600")[
        "StatefulSet", "linalgd"
    ]
    assert chart.container(server)["resources"]["limits"] == {"nvidia.com/gpu": 2}
    assert {"--device=cuda:0,cuda:1", "--drain=600s"} <= set(chart.container(server)["args"])
    assert server["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] > 600


def test_a_claim_becomes_the_store_of_every_replica():
    server = chart.render(*chart.SECURE, "store.claimName=models")["StatefulSet", "linalgd"]
    container = chart.container(server)
    assert "--store=/var/lib/linalgd" in container["args"]
    assert {"name": "store", "mountPath": "/var/lib/linalgd"} in container["volumeMounts"]
    volumes = server["spec"]["template"]["spec"]["volumes"]
    assert {"name": "store", "persistentVolumeClaim": {"claimName": "models"}} in volumes
    assert "store" not in json.dumps(chart.render(*chart.SECURE)["StatefulSet", "linalgd"])


def test_an_empty_list_of_clients_lets_nobody_in():
    policy = chart.render(*chart.SECURE, "networkPolicy.clients=null")[
        "NetworkPolicy", "linalgd-proxy"
    ]
    assert [rule["ports"] for rule in policy["spec"]["ingress"]] == [[{"port": 8405}]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("replicas=1", "allowInsecure"),
        ("allowInsecure=true,replicas=17", "proxy.maxServers"),
        ("allowInsecure=true,tls.secretName=a", "config.secretName"),
        ("allowInsecure=true,tls.requireClientCertificate=true", "needs tls.secretName"),
        ("allowInsecure=true,replicaCount=2", "replicaCount"),
    ],
)
def test_wrong_values_are_refused_by_name(values, cause):
    command = ["helm", "template", chart.CHART, f"--set={values}"]
    assert cause in subprocess.run(command, capture_output=True, text=True, check=False).stderr
