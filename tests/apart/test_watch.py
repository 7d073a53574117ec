"""`conformance watch`, and how it and `wait` ride out an API server's troubles."""

import json
import signal

import pytest

from conformance.suite.registry import Behaviour, Serving
from conformance.suite.steps.objects import finishable
from conformance.suite.timeouts import wait_until
from tests.manifests import definition, job, most_of

THEIRS = {"type": "Backup", "status": "True", "extra": "kept"}
EXPIRED = b'{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}\n'


def test_it_surfaces_conditions_on_the_custom_resource_that_owns_the_pod(sh, ns, start, cluster, proxy):
    sh("kubectl apply -f -", definition("Notebook"))
    wait_until(lambda: sh("kubectl get notebooks", codes=(0, 1)).returncode == 0, 60, "the kind to be served")
    notebook = {"apiVersion": "example.test/v1", "kind": "Notebook", "metadata": {"name": "lab"}}
    uid = sh.json(f"kubectl -n {ns} create -f - -o json", notebook)["metadata"]["uid"]
    set_status = (
        f"kubectl -n {ns} patch notebook lab --subresource=status --type=merge --patch-file=/dev/stdin"
    )
    sh(set_status, {"status": {"phase": "Creating", "conditions": [THEIRS]}})

    def conditions_once(type, **fields):
        def probe():
            text = sh(f"kubectl -n {ns} get notebook lab -o jsonpath='{{.status.conditions}}'").stdout
            found = {condition["type"]: condition for condition in json.loads(text)}
            assert sh(f"kubectl -n {ns} get notebook lab -o jsonpath={{.status.phase}}").stdout == "Creating"
            assert found["Backup"] == THEIRS
            return fields.items() <= found.get(type, {"": ""}).items() and found

        return wait_until(probe, 120, f"{type} to have {fields}")

    def writes():
        return sum(method == "PATCH" for method, *_ in proxy.seen)

    on_node1 = {"size": most_of(cluster.info.nodes[0]), "nodeSelector": {"kubernetes.io/hostname": "node1"}}
    sh(f"kubectl -n {ns} apply -f -", finishable(job("holder", **on_node1)))
    sh(f"conformance wait -n {ns} job/holder")
    owned = job("kernel", **on_node1)
    owner = {
        "apiVersion": "example.test/v1",
        "kind": "Notebook",
        "name": "lab",
        "uid": uid,
        "controller": True,
    }
    owned["metadata"]["ownerReferences"] = [owner]
    sh(f"kubectl -n {ns} apply -f -", owned)
    watching = start(f"conformance watch -n {ns} --surface notebooks --kubeconfig {proxy.kubeconfig}")

    first = conditions_once("PodScheduled", status="False")
    assert "Insufficient memory" in first["PodScheduled"]["message"]
    assert first["PodsStarted"]["reason"] == "WORKLOAD_UNSCHEDULABLE"
    written = writes()
    # Another workload's change makes it look again, and find nothing to write.
    sh(f"kubectl -n {ns} apply -f -", job("other", schedulingGates=[{"name": "conformance.test/never"}]))
    watching.says("SchedulingGated")
    assert writes() == written
    # The owner's own controller overwrites the list.
    sh(set_status, {"status": {"conditions": [THEIRS]}})
    assert conditions_once("PodScheduled", status="False")["PodScheduled"] == first["PodScheduled"]

    sh.finish(ns, "holder")
    last = conditions_once("PodsStarted", status="True")
    assert (last["PodScheduled"]["status"], "node1" in last["PodScheduled"]["message"]) == ("True", True)
    assert last["PodScheduled"]["lastTransitionTime"] > first["PodScheduled"]["lastTransitionTime"]
    # Its pods are ready, but its own phase is still Creating.
    watching.says(f"wait     Notebook {ns}/lab: RESOURCE_NOT_READY: Reconciling")
    watching.signal(signal.SIGTERM)
    assert watching.wait() == 130


def test_it_notices_a_grace_running_out_and_does_not_poll(sh, ns, start, proxy):
    watching = start(f"conformance watch -n {ns} --grace 4s -o json --kubeconfig {proxy.kubeconfig}")
    wait_until(lambda: len(proxy.watches) >= 10, 60, "its watches to open")
    sh(f"kubectl -n {ns} apply -f -", job("huge", size={"requests": {"memory": "1Pi"}}))
    watching.says('"stuck"')
    sh(f"kubectl -n {ns} delete job huge")
    watching.says('"verdict": null')
    said = [(line["verdict"], line["cause"]) for line in map(json.loads, watching.output.splitlines())]
    cause = "RequestsExceedEveryNode"
    assert said.index(("wait", cause)) < said.index(("stuck", cause))
    # Once to see that it can, and once to begin the watch.
    assert sum(route.endswith("/jobs") and "watch" not in query for _, route, query in proxy.seen) == 2


@pytest.fixture
def both(sh, ns, start, cluster, proxy):
    """`wait` and `watch`, on a Job whose pull is held. They must end on `ok` once it is released."""
    cluster.registry.serve(ns, Serving(Behaviour.HELD))
    sh(f"kubectl -n {ns} apply -f -", job("work", image=f"registry.test/{ns}:1"))
    flags = f"-n {ns} --kubeconfig {proxy.kubeconfig}"
    waiting, watching = start(f"conformance wait job/work {flags}"), start(f"conformance watch {flags}")
    for one in (waiting, watching):
        one.says("PullingImage")
    wait_until(lambda: len(proxy.watches) >= 20, 60, "their watches to open")
    yield waiting, watching
    assert waiting.wait() == 0
    watching.says(f"ok       Job {ns}/work")
    assert not [word for word in ("gone", "stuck", "unknown") if word in watching.output + waiting.output]


def test_both_ride_out_an_expired_resource_version(both, ns, cluster, proxy, sh):
    expiry = proxy.spoil(lambda x: x.is_watch, lambda x: x.answer(200, EXPIRED), times=float("inf"))
    proxy.cut_watches()
    wait_until(lambda: expiry.hits >= 20, 60, "their watches to expire")
    cluster.registry.release(ns)


def test_both_ride_out_a_restart_of_the_api_server(both, ns, cluster, api):
    with cluster.api_server_down(api):
        for one in both:
            one.says("Lost the cluster")
        cluster.registry.release(ns)
