"""The Helm chart, rendered."""

import yaml
from processes import DEPLOY, run

CHART = DEPLOY / "helm/linalgd"
SECURE = ("tls.secretName=linalgd-tls", "config.secretName=linalgd-config")


def render(*values):
    """The chart's objects for the release `linalgd`, by kind and name."""
    text = run("helm", "template", "linalgd", CHART, "-n", "math", *(f"--set={v}" for v in values))
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(text) if o}


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]
