"""`wait` again, just after creating what it said was missing."""

from tests.manifests import deployment

MOUNTS = {"volumeMounts": [{"name": "v", "mountPath": "/v"}]}


def test_wait_passes_once_what_was_missing_has_been_created(sh, ns):
    key = {"env": [{"name": "URL", "valueFrom": {"secretKeyRef": {"name": "db", "key": "url"}}}]}
    sh(f"kubectl -n {ns} create secret generic db")
    for manifest in (
        deployment("key", main=key),
        deployment("secret", main={"envFrom": [{"secretRef": {"name": "later"}}]}),
        deployment("volume", volumes=[{"name": "v", "configMap": {"name": "db"}}], main=MOUNTS),
        deployment("account", serviceAccountName="db"),
    ):
        sh(f"kubectl -n {ns} apply -f -", manifest)
    wait = f"conformance wait -n {ns} --until started --grace 0s --timeout 2m"
    for name in ("key", "secret", "volume", "account"):
        assert "Missing" in sh(f"{wait} deploy/{name}", codes=[2]).stdout

    sh(f"kubectl -n {ns} create configmap db && kubectl -n {ns} create serviceaccount db")
    sh(f"kubectl -n {ns} create secret generic later")
    assert "MissingSecret" not in sh(f"conformance doctor -n {ns} deploy/secret --grace 0s").stdout
    sh(f"kubectl -n {ns} patch secret db --patch-file=/dev/stdin", {"stringData": {"url": "hunter2"}})
    sh(f"{wait} deploy/key deploy/secret deploy/volume deploy/account")
