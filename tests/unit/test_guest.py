"""The rules for a cluster that others use, short of having one."""

import sys
from pathlib import Path

import pytest
import yaml

from conformance.clusters.existing.manners import with_manners
from conformance.clusters.info import ClusterInfo, NodeRoom, Tenancy
from conformance.scenario.foreign import ForeignClassifier
from conformance.scenario.format import Expect
from conformance.scenario.harm import why_disruptive
from conformance.scenario.loading import load_scenarios
from conformance.scenario.observation import observe
from conformance.scenario.placeholders import Placeholders
from tests.objects import live, service, snapshot_of, wedged

TERMS = Tenancy("prod", allow_disruptive=False, priority_class="humble", has_cold_node=False)
NODES = (NodeRoom("ip-1.cloud.test", {}, "ip-1"), NodeRoom("ip-2.cloud.test", {}, "ip-2"))
CLUSTER = ClusterInfo(
    "existing", "v1.34.3", Path(), "run", NODES, image="mirror.test:5000/busybox:1", tenancy=TERMS
)


def pod(container=None, **spec):
    spec["containers"] = [{"name": "main", "image": CLUSTER.image, **(container or {})}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "work"}, "spec": spec}


@pytest.mark.parametrize(
    ("manifest", "harm"),
    [
        (pod({"resources": {"requests": {"cpu": "250m", "memory": "1Pi"}}}), None),
        (pod({"resources": {"limits": {"${suite.resource}": 1}}}), None),
        (pod({"resources": {"requests": {"memory": "2Ti"}}}), "could fill a node"),
        (pod({"resources": {"limits": {"nvidia.com/gpu": 1}}}), "could fill a node"),
        (pod({"resources": {"requests": {"memory": "${suite.memory:1%}"}}}), "fills a node"),
        (pod({"ports": [{"hostPort": 80}]}), "part of its node"),
        (pod(priorityClassName="high"), "could preempt"),
        (pod() | {"spec": {"replicas": 500}}, "more than 10 pods"),
    ],
)
def test_what_a_scenario_does_not_declare_is_seen_all_the_same(tmp_path, manifest, harm):
    steps = [{"apply": [manifest]}, {"expect": {"verdict": "ok"}}]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"title": "t", "steps": steps}))
    found = why_disruptive(load_scenarios([tmp_path])[0])
    assert harm in found if harm else found is None


def test_a_pod_can_go_only_to_nodes_that_exist():
    pinned = with_manners(pod(nodeSelector={"kubernetes.io/hostname": NODES[0].name}), CLUSTER)
    assert pinned["spec"]["nodeSelector"] == {"kubernetes.io/hostname": "ip-1"}
    (required,) = with_manners(pod(), CLUSTER)["spec"]["affinity"]["nodeAffinity"].values()
    assert required["nodeSelectorTerms"][0]["matchExpressions"][0]["values"] == ["ip-1", "ip-2"]


@pytest.mark.parametrize("image", ["busybox", "busybox:1", "busybox:1@sha256:ab", "busybox@sha256:ab"])
@pytest.mark.parametrize("host", ["", "mirror.test:5000/"])
def test_the_missing_image_is_a_tag_of_the_workload_images_repository(host, image):
    cluster = ClusterInfo("existing", "", Path(), "run", (), image=host + image)
    assert Placeholders("ns", cluster).value("missingImage") == f"{host}busybox:ns"


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--kubeconfig x", "is for --cluster existing"),
        ("--cluster embedded --allow-disruptive", "is for --cluster existing"),
        ("--dry-run", "is for --cluster existing"),
        ("--cluster existing --kubernetes-version 1.30", "its own version"),
        ("--cluster existing --context=", "is empty"),
        ("--cluster existing --cleanup-timeout 5", "with a unit"),
        ("--cluster existing --registry-listen :5000", "also needs --registry-address"),
        ("--baseline absent.json", "Cannot use absent.json as a report"),
        ("--classifier absent:classify", "PYTHONPATH"),
        ("--classifier os:sep", "not a function"),
        ("--classifier no-such-program", "name its interpreter"),
        ("--classifier-map map.yaml", "with --classifier"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(cli, monkeypatch, tmp_path, flags, hint):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    code, _, err = cli("run", "--tag", "core", *flags.split())
    assert (code, hint in err) == (3, True), err


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("fields: [verdit]", "1: 'verdit' is not a field. Did you mean 'verdict'"),
        ("fields: []", "nothing could fail"),
        ("code: {}", "Did you mean 'codes'"),
        ("codes:\n  A: WORKLOAD_QUEUD", "2: 'WORKLOAD_QUEUD' is not one of our codes"),
        ("", "one YAML mapping"),
    ],
)
def test_a_mistake_in_a_classifiers_map_is_refused_with_its_line(cli, tmp_path, text, hint):
    (tmp_path / "map.yaml").write_text(text)
    code, _, err = cli(
        "run", "--tag", "core", "--classifier", "json:loads", "--classifier-map", tmp_path / "map.yaml"
    )
    assert (code, hint in err) == (3, True), err


@pytest.mark.parametrize(
    ("name", "verdict", "met"), [("work", "stuck", True), ("web", "ok", True), ("work", "ok", False)]
)
def test_a_command_that_prints_a_whole_diagnosis_is_asked_about_one_workload(name, verdict, met):
    doctor = ForeignClassifier(f"{sys.executable} -m conformance doctor --from - -o json", None)
    snapshot = snapshot_of([wedged(), service()], live(namespace="team"))
    assert doctor.judge(observe("here", Expect(f"Pod/{name}", verdict), snapshot, {})).met is met
