"""The real scheduler binds a pod now, after the jobs end, or never, exactly when the classifier says so.

ORACLE_CASES sets how many cases run, and ORACLE_SEED the first seed.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import msgspec
import pytest

from conformance.classifier import Policy, Snapshot, Target, diagnose
from conformance.classifier.objects import Condition, Pod, PodStatus
from conformance.clusters.providers import choose_provider, provide
from conformance.clusters.readiness import answers, await_ready, open_api
from conformance.clusters.wishes import Wishes
from conformance.kube.reading import read_snapshot
from conformance.kube.writing import Writer
from conformance.waiting import wait_until
from tests.oracle.cases import NAMESPACES, OVERHEAD_CLASS, Maker, status_of

CASES = int(os.environ.get("ORACLE_CASES", "120"))
FIRST_SEED = int(os.environ.get("ORACLE_SEED", "0"))
BATCH = 20
NOW, AFTER_JOBS, NEVER = "now", "after the jobs", "never"
NO_GRACE = Policy(timedelta())
BLIND_REFUSAL = Condition(
    "PodScheduled", "False", "Unschedulable", "0/1 nodes are available: 1 Insufficient cpu."
)


class Bench:
    """A control plane with no kubelet. The cases of a batch share it, each on nodes of its own."""

    def __init__(self, api):
        self.api, self.writer = api, Writer(api)

    def address(self, item):
        metadata = item["metadata"]
        return self.writer.address(
            item["apiVersion"], item["kind"], metadata.get("namespace", ""), metadata["name"]
        )

    def create(self, item):
        self.writer.create(self.address(item), item)

    def add_node(self, node):
        self.create(node)
        # Admission taints every new node as not ready.
        self.writer.patch(self.address(node), {"spec": {"taints": node["spec"]["taints"]}})

    def set_status(self, role, pod):
        self.writer.patch(self.address(pod), {"status": status_of(role, pod)}, "status")

    def furnish(self, case):
        for node in case.nodes:
            self.add_node(node)
        for role, pod in case.residents:
            self.create(pod)
            self.set_status(role, pod)

    def await_scheduler(self):
        """It sees changes to nodes in order, so once it has used the last node, it knows of them all."""
        node = Maker(0, False).node(0) | {
            "metadata": {"name": "last", "labels": {"last": "yes"}},
            "spec": {"taints": []},
        }
        spec = {"nodeSelector": {"last": "yes"}, "containers": [{"name": "a", "image": "a"}]}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "last", "namespace": "default"},
            "spec": spec,
        }
        self.add_node(node)
        self.create(pod)
        wait_until(lambda: self.writer.get(self.address(pod))["spec"].get("nodeName"), 60, "the scheduler")

    def binds(self, pod):
        """It sees changes to pods in order too, so its first answer to a new pod is its considered one."""
        self.create(pod)

        def answered():
            found = self.writer.get(self.address(pod))
            return found if found["status"].get("conditions") else None

        return "nodeName" in wait_until(answered, 60, "the scheduler's answer")["spec"]

    def binds_after_jobs(self, case):
        self.writer.delete(self.address(case.candidate), 0)
        for role, pod in case.residents:
            if role == "job":
                self.set_status("finished", pod)
        return self.binds(case.candidate)

    def clear(self):
        for path in (*(f"/api/v1/namespaces/{name}/pods" for name in NAMESPACES), "/api/v1/nodes"):
            self.api.request("DELETE", path, body={"gracePeriodSeconds": 0})


@pytest.fixture(scope="module")
def bench(pytestconfig):
    wishes = Wishes(pytestconfig.option.conformance_version, nodes=0)
    with (
        provide(choose_provider("embedded", wishes), wishes) as cluster,
        closing(open_api(cluster.kubeconfig)) as api,
    ):
        await_ready(cluster)
        for name in NAMESPACES:
            account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
            cluster.await_(lambda account=account: answers(api, account), account)
        bench = Bench(api)
        bench.create(OVERHEAD_CLASS)
        yield bench


def prediction(snapshot, name):
    (finding,) = diagnose(snapshot, snapshot.newest_time(), NO_GRACE, target=Target("Pod", name)).findings
    return {"unknown": NOW, "wait": AFTER_JOBS, "stuck": NEVER}[finding.verdict], finding


def blindfolded(snapshot, name):
    """Hides the scheduler's answer. `unknown` then means that the sums cannot explain a refusal: it fits."""

    def hide(item):
        if not isinstance(item, Pod) or item.name != name:
            return item
        spec = msgspec.structs.replace(item.spec, node_name="")
        return msgspec.structs.replace(item, spec=spec, status=PodStatus((BLIND_REFUSAL,), "Pending"))

    return Snapshot(map(hide, snapshot), snapshot.scope)


def test_a_cluster_with_no_nodes(bench):
    assert not bench.binds(Maker(0, False).candidate())
    assert prediction(read_snapshot(bench.api, None), "case-0-candidate")[1].cause == "NoNodes"
    bench.clear()


def test_the_scheduler_agrees(bench, pytestconfig, capsys):
    pod_level_resources = pytestconfig.option.conformance_version >= "1.34"
    seeds = range(FIRST_SEED, FIRST_SEED + CASES)
    truths, disagreements = Counter(), {}
    for start in range(0, CASES, BATCH):
        cases = [Maker(seed, pod_level_resources).case() for seed in seeds[start : start + BATCH]]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(bench.furnish, cases))
            bench.await_scheduler()
            at_once = list(pool.map(lambda case: bench.binds(case.candidate), cases))
            snapshot = read_snapshot(bench.api, None)
            later = list(pool.map(lambda case, bound: bound or bench.binds_after_jobs(case), cases, at_once))
        for case, bound, bound_later in zip(cases, at_once, later, strict=True):
            truth = NOW if bound else AFTER_JOBS if bound_later else NEVER
            truths[truth] += 1
            name = case.candidate["metadata"]["name"]
            for seen in (blindfolded(snapshot, name), *([] if bound else [snapshot])):
                said, finding = prediction(seen, name)
                if said != truth:
                    disagreements[case.seed] = f"the scheduler says {truth}, and we say {said}: {finding}"
        bench.clear()

    with capsys.disabled():
        print(f"\nThe oracle agrees on {CASES - len(disagreements)} of {CASES}: {dict(truths)}")
    assert disagreements == {}
    assert CASES < BATCH or min(truths[truth] for truth in (NOW, AFTER_JOBS, NEVER)) >= CASES // 10
