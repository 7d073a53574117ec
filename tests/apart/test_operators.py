"""Operators' workloads on a real API server, with its own discovery and RBAC. No operator runs."""

import pytest

from conformance.suite.timeouts import wait_until
from tests.manifests import definition
from tests.tooling import chart

REFUSAL = 'FailedCreateHeadPod\nadmission webhook "policy.test" denied the request: no'


@pytest.fixture
def define(sh):
    names = []

    def create(kind, group):
        crd = definition(kind)
        crd["spec"]["group"] = group
        names.append(name := f"{crd['spec']['names']['plural']}.{group}")
        sh("kubectl apply -f -", crd | {"metadata": {"name": name}})
        wait_until(
            lambda: sh(f"kubectl get {name}", codes=(0, 1)).returncode == 0, 60, "the kind to be served"
        )

    yield create
    sh(f"kubectl delete crd {' '.join(names)}")


def test_one_with_no_pod_is_judged_where_it_may_be_listed_and_unread_elsewhere(
    sh, ns, define, proxy, tmp_path
):
    def doctor(arguments="", codes=(0, 2)):
        return sh.json(f"conformance doctor -n {ns} --grace 0s -o json {arguments}", codes=codes)

    # Argo CD serves the group of Argo's Workflows, and not that kind.
    define("Application", "argoproj.io")
    assert doctor(f"--kubeconfig {proxy.kubeconfig}")["unread"] == []
    assert [str(one) for one in proxy.seen if "workflows" in str(one)] == []

    define("RayCluster", "ray.io")
    sh(
        f"kubectl -n {ns} create -f -",
        {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": "ray"}},
    )
    assert doctor(codes=(4,))["findings"][0]["kind"] == "RayCluster"
    failure = {"type": "ReplicaFailure", "status": "True", "message": REFUSAL}
    patch = f"kubectl -n {ns} patch raycluster ray --subresource=status --type=merge --patch-file=/dev/stdin"
    sh(patch, {"status": {"conditions": [failure]}})
    assert "PolicyDenied" in sh(f"conformance wait -n {ns} --all --grace 0s", codes=(2,)).stdout

    sh(chart.installing(chart.SUITE))
    answers = {}
    for role in ("view", "pending-conformance-doctor"):
        sh(f"kubectl -n {ns} create serviceaccount {role}")
        sh(f"kubectl -n {ns} create rolebinding {role} --clusterrole {role} --serviceaccount {ns}:{role}")
        login = sh.kubeconfig_with(tmp_path / role, token=sh.token_of(ns, role))
        may_list = f"kubectl --kubeconfig {login} -n {ns} auth can-i list pods"
        wait_until(lambda ask=may_list: sh(ask, codes=(0, 1)).returncode == 0, 60, "the role to be bound")
        answer = doctor(f"--kubeconfig {login}")
        answers[role] = answer["verdict"], answer["unread"]
    assert answers == {
        "view": ("ok", ["nodes", "rayclusters", "applications.argoproj.io"]),
        "pending-conformance-doctor": ("stuck", ["nodes", "applications.argoproj.io"]),
    }

    define("Simulation", "example.test")
    simulation = {"apiVersion": "example.test/v1", "kind": "Simulation", "metadata": {"name": "x"}}
    sh(f"kubectl -n {ns} create -f -", simulation)
    assert doctor("simulation/x", codes=(4,))["findings"][0]["kind"] == "Simulation"
