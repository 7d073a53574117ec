"""What a profile adds to a manifest and what it leaves alone, and whose a refusal is."""

import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import msgspec
import pytest

from conformance.classifier import Verdict
from conformance.classifier.model.kinds import CLAIM
from conformance.errors import InputError
from conformance.suite.flags import read_flags
from conformance.suite.house_rules import HouseRules, exemptions
from conformance.suite.observation import observe
from conformance.suite.profile import Profile
from conformance.suite.proofs import ClusterObjects
from conformance.suite.providers.base import ClusterInfo, NodeRoom, Tenancy
from conformance.suite.providers.pod_defaults import Exemptions, PodDefaults, additions_to
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.selection import select
from conformance.suite.steps.expect import Expect
from conformance.suite.support import why_unsupported
from tests.checkout import bundled
from tests.objects import live, snapshot_of

RULES = {
    "pod": {
        "labels": {"cost": "42"},
        "nodeSelector": {"pool": "web"},
        "tolerations": [{"operator": "Exists"}],
    },
    "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "100m", "memory": "64Mi"}},
    "pullSecret": "login.json",
    "pools": {"gpu": {"nodeSelector": {"pool": "gpu"}}, "idle": {"nodeSelector": {"pool": "idle"}}},
}
WEB, GPU = (NodeRoom(name, {}, name, {"pool": name}, ("dedicated",)) for name in ("web", "gpu"))
THROWAWAY = ClusterInfo("kind", "v1.34.3", Path(), "run", (WEB, GPU), profile=msgspec.convert(RULES, Profile))
SHARED = replace(
    THROWAWAY,
    nodes=(WEB,),
    pools={"gpu": (GPU,), "idle": ()},
    tenancy=Tenancy("prod", False, "humble", False),
)


def workload(kind="Deployment", resources=None, **spec):
    container = {"name": "main", "image": "app:1", **({"resources": resources} if resources else {})}
    template = {"spec": {"containers": [container], **spec}}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}, "spec": {"template": template}}


def spec_of(manifest, cluster=SHARED, **options):
    return PodDefaults(cluster, **options).apply(manifest)["spec"]["template"]["spec"]


def scenario(name):
    return load_scenarios([bundled(name)])[0]


def test_a_throwaway_cluster_follows_the_profile_and_needs_no_safeguards():
    sent = PodDefaults(THROWAWAY).apply(workload())
    assert additions_to(workload(), sent) == [
        'Deployment/a: metadata.labels: {"cost": "42"}',
        f"Deployment/a: containers[0].resources: {json.dumps(RULES['resources'])}",
        'Deployment/a: nodeSelector: {"pool": "web"}',
        'Deployment/a: tolerations: [{"operator": "Exists"}]',
        'Deployment/a: imagePullSecrets: [{"name": "conformance-pull-secret"}]',
        'Deployment/a: spec.template.metadata.labels: {"cost": "42"}',
    ]
    assert THROWAWAY.in_pool("gpu").nodes == (GPU,)


@pytest.mark.parametrize("cluster", [THROWAWAY, SHARED])
def test_as_written_adds_nothing(cluster):
    assert PodDefaults(replace(cluster, as_written=True)).apply(workload("Job")) == workload("Job")


@pytest.mark.parametrize(
    "manifest",
    [
        workload("DaemonSet"),
        workload(nodeSelector={"accelerator": "a100"}),
        workload(affinity={"nodeAffinity": {}}),
        workload(resources={"limits": {"nvidia.com/gpu": 1}}),
    ],
)
def test_a_pod_that_chooses_its_nodes_is_left_to(manifest):
    own, sent = manifest["spec"]["template"]["spec"], spec_of(manifest)
    assert [sent.get(key) for key in ("affinity", "nodeSelector")] == [
        own.get("affinity"),
        own.get("nodeSelector"),
    ]


def test_a_scenario_in_a_pool_is_put_there():
    assert spec_of(workload("DaemonSet"), SHARED.in_pool("gpu"))["nodeSelector"] == {"pool": "gpu"}
    assert "['gpu']" in str(spec_of(workload(), SHARED.in_pool("gpu"))["affinity"])


def test_a_pool_without_nodes_fails_only_what_asks_about_the_platform():
    assert "idle has no node" in why_unsupported(replace(scenario("bad-image"), pool="idle"), SHARED)
    assert why_unsupported(replace(scenario("pod-starts"), pool="idle"), SHARED) is None


@pytest.mark.parametrize(
    ("own", "exempt", "sent"),
    [
        ({"requests": {"memory": "1Pi"}}, (), ("1Pi", "1Pi")),
        ({"requests": {"memory": "1Mi"}}, (), ("1Mi", "64Mi")),
        ({"limits": {"memory": "1Mi"}}, (), (None, "1Mi")),
        (None, ("requests.memory",), (None, None)),
        ({"requests": {"memory": "1Mi"}}, ("requests.memory",), ("1Mi", "64Mi")),
    ],
)
def test_the_profiles_sizes_never_change_what_a_container_asks_for(own, exempt, sent):
    (container,) = spec_of(workload(resources=own), exempt=Exemptions(frozenset(exempt)))["containers"]
    assert tuple(container["resources"][side].get("memory") for side in ("requests", "limits")) == sent


def test_what_a_scenario_is_about_is_exempt():
    assert exemptions(scenario("quota-needs-limits")).sizes == {"requests.cpu"}
    tolerations = spec_of(workload(), exempt=exemptions(scenario("untolerated-taint")))["tolerations"]
    assert tolerations == [{"key": "dedicated", "operator": "Exists"}]


def test_the_user_is_left_to_a_cluster_that_assigns_it():
    assert spec_of(workload())["securityContext"]["runAsUser"] == 65534
    assert "runAsUser" not in spec_of(workload(), SHARED.with_tenancy(assigns_users=True))["securityContext"]
    unset = replace(SHARED, profile=msgspec.convert({"pod": {"runAsUser": None}}, Profile))
    assert "runAsUser" not in spec_of(workload(), unset, assigned_user=1000)["securityContext"]


@pytest.mark.parametrize(
    ("name", "message", "policy"),
    [
        (
            "bad-image",
            'admission webhook "validate.kyverno.svc" denied the request: no',
            "validate.kyverno.svc",
        ),
        ("bad-image", 'failed calling webhook "validate.kyverno.svc": connection refused', None),
        ("bad-image", "unable to validate against any security context constraint: [...]", "Pod Security"),
        ("pod-quota-full", "exceeded quota: house, requested: pods=1", "ResourceQuota house"),
        ("pod-quota-full", "exceeded quota: team, requested: pods=1", None),
        ("pod-security", 'violates PodSecurity "restricted:latest": privileged', None),
    ],
)
def test_only_a_healthy_policy_of_the_clusters_own_makes_a_scenario_unsupported(name, message, policy):
    reason = HouseRules(scenario(name), SHARED, Mock(), "ns").explain([message])
    assert policy in reason if policy else reason is None


def test_a_throwaway_cluster_is_asked_the_platforms_questions_only_on_request():
    assert not [one for one in select(read_flags({})) if "platform" in one.tags]
    asked = {one.id: one.obstacle for one in select(read_flags({"tag": ["platform"]}))}
    assert (asked["storage-class[standard]"], asked["runtime-class"]) == (
        "",
        "The cluster has no RuntimeClass.",
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("steps: [assert: 'ConfigMap/${suite.each}']", "Add 'forEach'"),
        ("forEach: Storage\nsteps: [assert: a/b]", "Did you mean 'StorageClass'"),
        (f"vars: {{a: {'x' * 100_000}}}\nsteps: [run: ['{'${var.a}' * 400}']]", "expand to over 32 MiB"),
    ],
    ids=["each", "kind", "expansion"],
)
def test_a_mistake_is_refused_as_the_file_is_loaded(tmp_path, text, said):
    (tmp_path / "a.yaml").write_text(f"title: a\n{text}")
    with pytest.raises(InputError, match=said):
        load_scenarios([tmp_path])


@pytest.mark.parametrize(("phase", "met"), [("Bound", True), ("Pending", False)])
def test_a_claim_is_as_expected_once_it_is_bound(phase, met):
    metadata = {"name": "data", "namespace": "ns", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
    claim = {"apiVersion": "v1", "kind": CLAIM.name, "metadata": metadata, "status": {"phase": phase}}
    objects = ClusterObjects({CLAIM: [msgspec.json.encode(claim)]}, "ns")
    expect = Expect(workload="PersistentVolumeClaim/data", verdict=Verdict.OK)
    seen = observe("a.yaml:1", expect, snapshot_of([claim], live(namespace="ns")), objects, {})
    assert (seen.met, seen.false_ok) == (met, [])
