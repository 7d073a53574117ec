"""What a run on an existing cluster must show of each pool, and what it may take there."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import msgspec
import pytest

from conformance.classifier.model.objects import Node
from conformance.errors import InputError
from conformance.kube.kubeconfig import connected
from conformance.report.results import Outcome, ScenarioResult
from conformance.suite.plugin.pools import unproven_pools
from conformance.suite.profile import Pool, Profile, Waiver
from conformance.suite.providers.base import ClusterInfo, NodeRoom, Tenancy
from conformance.suite.providers.existing.cluster import _listen
from conformance.suite.providers.existing.nodes import default_pool
from conformance.suite.scenario.expanding import expand
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.settings import Settings
from conformance.suite.steps.base import created_by
from conformance.suite.support import must_run_alone, why_no_device, why_unsupported
from tests.checkout import bundled
from tests.objects import bound, node, snapshot_of
from tests.tooling import chart
from tests.unit.fake_cluster import FakeCluster

GPU = "example.test/gpu"
NODES = (NodeRoom("n1", {}, "n1"),)
TENANCY = Tenancy("prod", allow_disruptive=False, priority_class=None, has_cold_node=False)
CLUSTER = ClusterInfo("existing", "v1.34.3", Path(), "run", NODES, tenancy=TENANCY, pools={"gpu": NODES})


def scenario(name, **changes):
    return replace(load_scenarios([bundled(name)])[0], **changes)


def judge(passed, unsupported, *waivers, cluster=CLUSTER, **settings):
    """Scenarios are given as NAME or NAME:POOL."""
    scenarios, results = [], {}
    for outcome, names in ((Outcome.PASSED, passed), (Outcome.UNSUPPORTED, unsupported)):
        for name, _, pool in (one.partition(":") for one in names.split()):
            scenarios.append(one := scenario(name, pool=pool or None))
            results[one.id] = ScenarioResult(one.id, outcome, message="It is forbidden.")
    profile = Profile(waivers=list(waivers))
    return list(unproven_pools(scenarios, results, cluster, Settings(profile=profile, **settings)))


@pytest.mark.parametrize(
    ("passed", "unsupported", "pools"),
    [
        ("healthy-job", "pod-starts service-and-dns", [None]),
        ("pod-starts:cpu bad-image:gpu", "pod-starts:gpu", ["gpu"]),
        ("service-and-dns:gpu", "pod-starts:gpu", []),
        ("pod-starts:gpu", "autoscaler device", []),
        ("bad-image:cpu", "bad-image:gpu", ["gpu"]),
        ("healthy-job", "cordoned-node", []),
        ("bad-image:gpu", "cordoned-node", []),
    ],
)
def test_a_pod_must_be_shown_to_start_in_each_pool_that_was_asked_about(passed, unsupported, pools):
    assert [one.pool for one, _ in judge(passed, unsupported)] == pools


def test_the_message_names_the_pool_and_a_waiver_that_accepts_it():
    ((found, _),) = judge("", "pod-starts:gpu")
    assert found.message == (
        "No pod was shown to start in the pool gpu. pod-starts[gpu] is unsupported: It is forbidden."
        " Fix that, or accept it with a waiver of pod-starts[gpu] in the profile."
    )
    others = Waiver("pod-starts[cpu]", "a"), Waiver("pod-starts", "b", date(2020, 1, 1))
    assert judge("", "pod-starts:gpu", *others)[0][1] is None
    assert judge("", "pod-starts:gpu", *others, Waiver("pod-starts[gpu]", "c"))[0][1].reason == "c"


def test_only_the_shard_that_has_pod_starts_answers_for_a_pool():
    sharded = {"shard": (1, 2), "scenarios": (bundled("pod-starts"),)}
    assert judge("healthy-job", "bad-image:gpu", **sharded) == []
    assert len(judge("healthy-job", "pod-starts:gpu", **sharded)) == 1


def test_scenarios_for_no_pool_do_not_move_to_a_dedicated_one():
    profile = Profile(pools={"gpu": Pool({"pool": "gpu"})})
    closed = replace(CLUSTER, profile=profile, pool="gpu", is_pool_borrowed=True)
    assert "no node for such pods" in why_unsupported(scenario("healthy-job"), closed)
    assert why_unsupported(scenario("pod-starts", pool="gpu"), closed) is None
    assert [one.pool for one, _ in judge("pod-starts:gpu", "healthy-job", cluster=closed)] == [None]


@pytest.mark.parametrize(("is_tainted", "pool"), [(False, None), (True, "general")])
def test_cordoning_the_general_pool_does_not_change_where_they_belong(is_tainted, pool):
    def taint(key):
        return {"key": key, "effect": "NoSchedule"}

    taints = [taint("node.kubernetes.io/unschedulable"), *([taint("general")] if is_tainted else [])]
    general = node("a", {"pool": "general"}, spec={"unschedulable": True, "taints": taints})
    gpu = node("b", {"pool": "gpu"}, spec={"taints": [taint("gpu")]})
    gpu["status"]["capacity"] = {GPU: "1"}
    pools = {one: {"nodeSelector": {"pool": one}, "tolerations": [taint(one)]} for one in ("gpu", "general")}
    nodes = snapshot_of([general, gpu]).all(Node)
    assert default_pool(nodes, msgspec.convert({"pools": pools}, Profile)) == pool


@pytest.mark.parametrize(
    ("offered", "allow_disruptive", "why"),
    [
        (1, True, f"Every {GPU} is in use."),
        (2, False, f"It would take the last free {GPU}, so it needs --allow-disruptive."),
        (2, True, ""),
        (3, False, ""),
    ],
)
def test_the_last_free_device_is_left_to_the_tenants(server, tmp_path, offered, allow_disruptive, why):
    host, tenant = node(**{GPU: str(offered)}), bound()
    host["status"]["capacity"] = {GPU: str(offered)}
    tenant["spec"]["containers"][0]["resources"] = {"requests": {GPU: "1"}}
    FakeCluster(server, host, tenant)
    flags = Settings(cluster="existing", kubeconfig=tmp_path / "config", allow_disruptive=allow_disruptive)
    (device,) = expand(scenario("device"), flags)
    assert device.obstacle == why
    cluster = CLUSTER.with_tenancy(allow_disruptive=allow_disruptive)
    with connected(None, None) as api:
        assert (why_no_device(device, cluster, api), must_run_alone(device, cluster)) == (why, True)


def test_the_registry_listens_only_where_the_nodes_look_for_it(server):
    # The port is taken on 127.0.0.1, so listening on every interface would fail.
    flags = Settings(registry_address=f"127.0.0.2:{server.server_port}")
    with _listen(flags) as listener:
        assert listener.getsockname() == ("127.0.0.2", server.server_port)
    with pytest.raises(InputError, match="names no host"):
        _listen(Settings(registry_address=f":{server.server_port}"))


def test_service_and_dns_may_let_its_own_traffic_through_a_default_deny():
    policy, *_ = created_by([step for _, step in scenario("service-and-dns").steps])
    spec = policy["spec"]
    assert (policy["kind"], spec["podSelector"]) == ("NetworkPolicy", {})
    assert spec["ingress"] == [{"from": [{"podSelector": {}}]}]
    to_pods, to_dns = spec["egress"]
    assert to_pods == {"to": [{"namespaceSelector": {}}]}
    assert {(one["protocol"], one["port"]) for one in to_dns["ports"]} == {("UDP", 53), ("TCP", 53)}
    roles = chart.rendered(chart.SUITE, kind="ClusterRole")
    (role,) = (one for one in roles if one["metadata"]["name"] == "pending-conformance-suite")
    assert [rule["verbs"] for rule in role["rules"] if "networkpolicies" in rule["resources"]] == [["create"]]
