"""The chart in deploy/, installed by someone whom the cluster refuses the fence."""

from conformance.suite.timeouts import wait_until
from tests.tooling import chart


def test_where_the_fence_is_refused_nothing_is_granted(sh, ns):
    rule = {"apiGroups": ["", "rbac.authorization.k8s.io", "scheduling.k8s.io"], "resources": ["*"]}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": ns}}
    reading = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "delete"]}
    sh("kubectl create -f -", role | {"rules": [rule | {"verbs": ["*"]}, reading]})
    sh(f"kubectl create clusterrolebinding {ns} --clusterrole {ns} --user {ns}")
    may = f"kubectl auth can-i create clusterrolebindings --as {ns}"
    wait_until(lambda: sh(may, codes=(0, 1)).returncode == 0, 60, "the role to take effect")
    sh(chart.helm("uninstall", chart.NAME, "--ignore-not-found"))

    said = sh(f"{chart.installing(chart.SUITE)} --kube-as-user {ns}", codes=[1]).stderr
    assert "validatingadmissionpolicies" in said
    assert "forbidden" in said
    assert "pending-conformance-suite" not in sh("kubectl get clusterroles,clusterrolebindings").stdout

    sh(chart.installing(chart.SUITE))
    fence = sh("kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings -o name").stdout
    assert (fence.count("pending-conformance-fence\n"), "trial" in fence) == (2, False)
    sh(chart.helm("uninstall", chart.NAME))
    sh(f"kubectl delete clusterrole,clusterrolebinding {ns}")
    assert chart.NAME not in sh("kubectl get clusterroles,validatingadmissionpolicies").stdout
