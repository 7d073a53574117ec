"""Runs in a peer's own environment: `ask.py PEER` turns a JSON list of pods into a list of its answers."""

import json
import sys
from typing import Any


def prefect(pod: dict[str, Any]) -> dict[str, str] | None:
    from prefect_kubernetes.diagnostics import diagnose_k8s_pod

    found = diagnose_k8s_pod(pod["status"])
    return found and {"level": found.level.value, "text": f"{found.category.value} {found.detail}"}


def airflow(pod: dict[str, Any]) -> dict[str, str] | None:
    from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
    from airflow.providers.cncf.kubernetes.utils.pod_manager import detect_pod_terminate_early_issues

    found = detect_pod_terminate_early_issues(PodGenerator.deserialize_model_dict(pod))
    return {"level": "error", "text": found} if found else None


if __name__ == "__main__":
    peer = {"prefect": prefect, "airflow": airflow}[sys.argv[1]]
    # On the last line, since a peer may log to standard output.
    print("\n" + json.dumps([peer(pod) for pod in json.load(sys.stdin)]))
