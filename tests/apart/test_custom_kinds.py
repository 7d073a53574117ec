"""A scenario can use a kind as soon as it has defined it."""

from conformance.kube.kubeconfig import connected
from conformance.suite.steps.namespace import ScenarioNamespace
from conformance.suite.steps.objects import apply_manifest
from tests.manifests import definition


def test_it_waits_for_discovery_which_can_lag_behind_established(sh, ns, cluster, proxy):
    lag = proxy.spoil(lambda x: x.route == "/apis/example.test/v1", lambda x: x.answer(404, b""), times=3)
    with connected(proxy.kubeconfig, None) as api:
        namespace = ScenarioNamespace(api, ns, cluster.info, True, lambda: None)
        apply_manifest(namespace, definition("Lab"))
        apply_manifest(
            namespace, {"apiVersion": "example.test/v1", "kind": "Lab", "metadata": {"name": "mine"}}
        )
    assert (
        lag.hits,
        "mine" in sh(f"kubectl get --raw /apis/example.test/v1/namespaces/{ns}/labs").stdout,
    ) == (3, True)
    sh("kubectl delete crd labs.example.test")
