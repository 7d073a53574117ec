"""A scenario can use a kind as soon as it has defined it."""

from types import SimpleNamespace

from conformance.kube import connected
from conformance.scenario.objects import Objects
from tests.manifests import definition


def test_it_waits_for_discovery_which_can_lag_behind_established(sh, ns, cluster, proxy):
    lag = proxy.spoil(lambda x: x.route == "/apis/example.test/v1", lambda x: x.answer(404, b""), times=3)
    with connected(proxy.kubeconfig, None) as api:
        objects = Objects(api, ns, cluster.info, True, SimpleNamespace(check_cluster=lambda: None))
        objects.apply(definition("Lab"))
        objects.apply({"apiVersion": "example.test/v1", "kind": "Lab", "metadata": {"name": "mine"}})
    assert (
        lag.hits,
        "mine" in sh(f"kubectl get --raw /apis/example.test/v1/namespaces/{ns}/labs").stdout,
    ) == (3, True)
    sh("kubectl delete crd labs.example.test")
