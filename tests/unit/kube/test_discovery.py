"""Operators' workloads are read wherever a cluster serves them, at little cost where it does not."""

import json

import pytest
import yaml

from conformance.classifier.model.kinds import KINDS
from conformance.kube.kubeconfig import connected
from tests.checkout import ROOT
from tests.objects import NO_CPU, condition, node, service, thing, unscheduled
from tests.unit.fake_cluster import FakeCluster

DENIED = 'admission webhook "policy.test" denied the request: no'
RAY = thing("RayCluster", "ray", status={"conditions": [condition("ReplicaFailure", "True", message=DENIED)]})


@pytest.fixture
def cluster(server):
    fake = FakeCluster(server, node(), service())
    yield fake
    fake.close()


def doctor(cli, *arguments):
    return json.loads(cli("doctor", "-o", "json", *arguments).out)


def discovery_requests(server):
    return [path for path in server.paths if "?" not in path and "/namespaces/" not in path]


def answer_first(server, fragment, reply):
    usual = server.answer
    server.answer = lambda request: reply if fragment(request.path) else usual(request)


def aggregate(server, **groups):
    """Each group is given as {version: [kind, ...]}."""

    def resource(kind):
        return {"resource": f"{kind.lower()}s", "responseKind": {"kind": kind}, "scope": "Namespaced"}

    items = [
        {
            "metadata": {"name": name},
            "versions": [{"version": v, "resources": list(map(resource, kinds))} for v, kinds in own.items()],
        }
        for name, own in groups.items()
    ]
    answer_first(server, "/apis".__eq__, (200, json.dumps({"items": items})))


@pytest.mark.parametrize("command", [["doctor"], ["snapshot"], ["wait", "pod/web"]], ids=" ".join)
def test_a_cluster_with_none_of_them_is_asked_once(cli, server, cluster, command):
    assert cli(*command).code == 0
    assert discovery_requests(server) == ["/apis"]


def test_so_it_is_however_long_the_wait(cli, server, cluster):
    cluster.put(unscheduled(age="1s", cpu="1", message=""))
    cli("wait", "pod/work", "--timeout", "1s", "--grace", "100000h")
    assert any("watch=" in path for path in server.paths)
    assert discovery_requests(server) == ["/apis"]


def test_a_group_that_serves_only_other_kinds_costs_nothing_more(cli, server, cluster):
    aggregate(server, **{"argoproj.io": {"v1alpha1": ["Application"]}})
    assert doctor(cli)["unread"] == []
    assert [path for path in server.paths if "argoproj" in path] == []


def test_a_workload_with_no_pod_is_found(cli, cluster):
    cluster.put(RAY)
    assert [(f["kind"], f["cause"]) for f in doctor(cli)["findings"]] == [("RayCluster", "PolicyDenied")]
    assert cli("wait", "raycluster/ray").code == 2


def test_a_snapshot_keeps_it(cli, cluster, pipe):
    cluster.put(RAY)
    pipe(cli("snapshot").out)
    assert doctor(cli, "--from", "-")["findings"] == doctor(cli)["findings"] != []


def test_a_kind_is_read_at_a_version_that_has_it(cli, server, cluster):
    cluster.put(RAY)
    aggregate(server, **{"ray.io": {"v2": ["RayService"], "v1": ["RayCluster"]}})
    assert doctor(cli)["verdict"] == "stuck"


@pytest.mark.parametrize("status", [403, 500])
def test_one_that_cannot_be_listed_is_unread_and_spoils_nothing(cli, server, cluster, status, monkeypatch):
    monkeypatch.setattr("conformance.kube.client._pause", lambda _state: 0)
    cluster.put(RAY)
    answer_first(server, lambda path: "/rayclusters" in path, (status, "{}"))
    diagnosis = doctor(cli)
    assert (diagnosis["verdict"], diagnosis["unread"]) == ("ok", ["rayclusters"])
    assert cli("wait", "--all").code == 0


def test_the_owners_of_a_holder_in_another_namespace_are_read(cli, cluster):
    away = {"namespace": "other"}
    status = {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}
    job = thing("RayJob", "train", meta=away, spec={"shutdownAfterJobFinishes": True}, status=status)
    ray = thing("RayCluster", "train-1", owner=job, meta=away)
    cluster.delete(service())
    cluster.put(job, ray, service("head", owner=ray, meta=away), unscheduled(message=NO_CPU))
    assert [finding["cause"] for finding in doctor(cli)["findings"]] == ["HeldByRunningJob"]


def test_a_kind_that_we_do_not_know_is_read_when_it_is_named(cli, server, cluster):
    unready = thing("Simulation", "x", status={"conditions": [condition("Ready", "False", message=DENIED)]})
    aggregate(server, **{"things.test": {"v1": ["Simulation"]}})
    listed = json.dumps({"metadata": {}, "items": [unready]})
    answer_first(server, lambda path: "/simulations" in path, (200, listed))
    assert [finding["cause"] for finding in doctor(cli, "simulation/x")["findings"]] == ["Failing"]


@pytest.mark.parametrize("name", ["octopodes", "octopus", "oct", "octopodes.things.test"])
def test_its_plural_and_short_name_come_from_discovery(cli, server, cluster, name):
    resource = {"resource": "octopodes", "responseKind": {"kind": "Octopus"}, "scope": "Namespaced"}
    versions = [{"version": "v1", "resources": [resource | {"shortNames": ["oct"]}]}]
    directory = {"items": [{"metadata": {"name": "things.test"}, "versions": versions}]}
    answer_first(server, "/apis".__eq__, (200, json.dumps(directory)))
    unready = thing("Octopus", "x", status={"conditions": [condition("Ready", "False", message=DENIED)]})
    answer_first(
        server, lambda path: "/octopodes" in path, (200, json.dumps({"metadata": {}, "items": [unready]}))
    )
    assert [cli(command, f"{name}/x").code for command in ("doctor", "wait")] == [2, 2]


def test_a_kind_outside_its_groups_preferred_version_is_found(server):
    new, old = ({"groupVersion": f"things.test/{version}", "version": version} for version in ("v2", "v1"))

    def resources(*kinds):
        return {"resources": [{"name": f"{one.lower()}s", "kind": one, "namespaced": True} for one in kinds]}

    replies = {
        "/apis": {"groups": [{"name": "things.test", "preferredVersion": new, "versions": [new, old]}]},
        "/apis/things.test/v2": resources("Gear"),
        "/apis/things.test/v1": resources("Gear", "Lever"),
    }
    server.answer = lambda request: (200, json.dumps(replies[request.path]))
    with connected(None, None) as api:
        found = [
            [one.api_version for one in api.discovery.find(f"{name}.things.test")]
            for name in ("gear", "lever")
        ]
    assert found == [["things.test/v2"], ["things.test/v1"]]


def test_the_shipped_role_may_list_and_watch_every_kind_that_is_read():
    rules = yaml.safe_load((ROOT / "deploy/templates/doctor.yaml").read_text())["rules"]
    watching = (rule for rule in rules if {"list", "watch"} <= set(rule["verbs"]))
    allowed = {
        (g, resource) for rule in watching for g in rule["apiGroups"] for resource in rule["resources"]
    }
    assert {(kind.group, kind.plural) for kind in KINDS} <= allowed
