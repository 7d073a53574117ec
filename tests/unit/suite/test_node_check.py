"""Which nodes get a pod, and which are blamed when pods fail on the network."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from conformance.classifier.model.objects import Node
from conformance.errors import InputError
from conformance.report.nodes import NodeOutcome
from conformance.suite.flags import read_flags
from conformance.suite.node_check.blame import Attempt, assign_blame
from conformance.suite.node_check.probe import NO_DNS, NO_PEER
from conformance.suite.node_check.targets import Target, sample, without_a_pod
from conformance.suite.profile import Profile

NOW = datetime(2026, 6, 1, tzinfo=UTC)
GPU = {"key": "gpu", "effect": "NoSchedule"}
PROFILE = msgspec.convert(
    {"pools": {"gpu": {"nodeSelector": {"pool": "gpu"}, "tolerations": [GPU]}}}, Profile
)
NO_PLUGIN = {"type": "Ready", "status": "False", "message": "reason:NetworkPluginNotReady message:..."}


def node(*conditions, labels=None, age=60, since=60, **spec):
    created, changed = (NOW - timedelta(minutes=minutes) for minutes in (age, since))
    conditions = [
        one | {"lastTransitionTime": changed} for one in (*conditions, {"type": "Ready", "status": "True"})
    ]
    metadata = {"name": "a", "labels": labels or {}, "creationTimestamp": created}
    return msgspec.convert({"metadata": metadata, "spec": spec, "status": {"conditions": conditions}}, Node)


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (node(), None),
        (node(labels={"pool": "gpu"}, taints=[GPU]), None),
        (node(taints=[GPU]), ("not tried", "Tainted")),
        (node(NO_PLUGIN, unschedulable=True), ("cordoned", "")),
        (node({"type": "Ready", "status": "Unknown"}), ("not ready", "")),
        (node(NO_PLUGIN), ("failed", "NetworkPluginNotReady")),
        (node(NO_PLUGIN, age=2, since=1), ("failed", "NetworkPluginNotReady")),
        (node(NO_PLUGIN, age=2, since=2), ("not ready", "")),
        (node({"type": "DiskPressure", "status": "True"}), ("failed", "DiskPressure")),
        (node(taints=[GPU | {"key": "node.kubernetes.io/memory-pressure"}]), ("not tried", "Tainted")),
        (node(taints=[GPU | {"key": "ToBeDeletedByClusterAutoscaler"}]), ("not tried", "NodeGone")),
        (node(labels={"kubernetes.io/os": "windows"}), ("not tried", "Windows")),
    ],
)
def test_what_a_node_itself_decides(one, expected):
    result = without_a_pod(Target.of(one, PROFILE), one, PROFILE, NOW)
    assert (result and (result.outcome, result.cause)) == expected


def test_a_sample_takes_each_pool_and_spreads_over_its_zones():
    targets = [Target(f"{pool}{n}", pool, "rare" if n == 7 else "usual") for pool in "ab" for n in range(20)]
    assert sorted((one.pool, one.zone) for one in sample(targets, 2)) == [
        (pool, zone) for pool in "ab" for zone in ("rare", "usual")
    ]


@pytest.mark.parametrize("text", ["0", "-1", "1.5", "all"])
def test_a_sample_needs_a_count(text):
    with pytest.raises(InputError, match=r"--nodes-per-pool: .* whole number"):
        read_flags({"nodes_per_pool": text})


@pytest.mark.parametrize(
    ("failures", "dns_hosts", "named"),
    [
        pytest.param("ok both ok", "", "b", id="one node is cut off"),
        pytest.param("ok dns ok", "ac", "b", id="one node cannot resolve"),
        pytest.param("dns peer dns", "b", "b", id="the cut-off node hosts the only DNS pod"),
        pytest.param("dns peer ok ok", "bc", "b", id="it hosts one of two"),
        pytest.param("dns ok dns", "b", "", id="DNS answers only its own node"),
        pytest.param("dns dns dns", "", "", id="DNS is down"),
        pytest.param("peer both", "", "b", id="of two nodes, one gets out"),
        pytest.param("both peer", "b", "ab", id="of two nodes, neither is shown to"),
        pytest.param("peer peer peer", "", "abc", id="the network is down"),
    ],
)
def test_only_the_nodes_at_fault_are_named(failures, dns_hosts, named):
    checks = {"ok": set(), "dns": {NO_DNS}, "peer": {NO_PEER}, "both": {NO_DNS, NO_PEER}}
    attempts = {}
    for name, word in zip("abcd", failures.split(), strict=False):
        outcome = NodeOutcome.FAILED if checks[word] else NodeOutcome.PASSED
        attempts[name] = Attempt(Target(name, None).result(outcome), checks[word], ["another"])
    results = assign_blame(attempts, set(dns_hosts))
    assert "".join(one.name for one in results if one.outcome is NodeOutcome.FAILED) == named
    assert [one.outcome is NodeOutcome.PASSED for one in results] == [
        word == "ok" for word in failures.split()
    ]
