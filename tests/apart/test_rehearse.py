"""What `conformance rehearse` sends to a real API server, and what it is sent."""

import base64

from conformance.suite.timeouts import wait_until
from tests.manifests import deployment
from tests.tooling import chart

VALUE = "hunter2-in-the-clear"


def test_it_writes_only_dry_runs_and_is_sent_no_secret(sh, ns, proxy, tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"key": VALUE}}
    # This leaves the data in an annotation too.
    sh(f"kubectl -n {ns} apply -f -", secret)
    env = {"envFrom": [{"secretRef": {"name": "db"}}], "env": [{"name": "A", "value": "a-plain-value"}]}
    sh(f"kubectl -n {ns} apply -f -", deployment("web", main=env))
    sh(f"kubectl -n {ns} create quota full --hard=pods=1")
    sh(f"kubectl -n {ns} rollout status deploy/web --timeout=60s")
    wait_until(lambda: sh.json(f"kubectl -n {ns} get quota full -o json")["status"], 30, "the quota")
    replies = []

    def record(exchange):
        reply = exchange.upstream()
        replies.append(reply.data)
        exchange.answer(reply.status, reply.data)

    def said(flags=f"--kubeconfig {proxy.kubeconfig}"):
        found = sh.json(f"conformance rehearse -n {ns} -o json {flags}", codes=(0, 2, 4))
        return [found["verdict"], *(one["cause"] for one in found["findings"]), *found["unread"]]

    proxy.spoil(lambda _: True, record, times=float("inf"))
    assert said() == ["ok"]
    writes = [one for one in proxy.seen if one[0] != "GET"]
    assert writes == [("POST", f"/api/v1/namespaces/{ns}/pods", {"dryRun": "All"})]
    assert ("GET", f"/api/v1/namespaces/{ns}/secrets/db", {"includeObject": "None"}) in proxy.seen
    wire = b"".join(replies)
    assert VALUE.encode() not in wire
    assert base64.b64encode(VALUE.encode()) not in wire

    sh(f"kubectl -n {ns} delete secret db")
    sh(f"kubectl label namespace {ns} pod-security.kubernetes.io/enforce=restricted")
    sh(f"conformance snapshot -A -o {tmp_path}/saved.json")
    assert said() == said(f"--from {tmp_path}/saved.json") == ["stuck", "PodSecurity", "MissingSecret"]
    assert "a-plain-value" not in (tmp_path / "saved.json").read_text()


def test_an_account_that_may_only_list(sh, ns, tmp_path):
    sh(f"kubectl -n {ns} create secret generic db")
    sh(f"kubectl -n {ns} apply -f -", deployment("web", main={"envFrom": [{"secretRef": {"name": "db"}}]}))
    sh(f"kubectl -n {ns} create serviceaccount reader")
    sh(chart.applying("doctor"))
    role = f"{chart.NAME}-doctor"
    sh(f"kubectl create clusterrolebinding {ns} --clusterrole={role} --serviceaccount={ns}:reader")
    sh(f"kubectl -n {ns} rollout status deploy/web --timeout=60s")
    config = sh.kubeconfig_with(tmp_path / "reader", token=sh.token_of(ns, "reader"))
    found = sh.json(f"conformance rehearse -n {ns} --rolling -o json --kubeconfig {config}", codes=[4])
    assert (found["findings"], found["unread"]) == ([], ["secrets", f"dry runs in {ns}"])
