"""A malformed scenario is refused before any cluster starts."""

import json

import jsonschema
import pytest
import yaml

from conformance.errors import InputError
from conformance.suite import SCENARIOS
from conformance.suite.providers.base import ClusterInfo, NodeRoom
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.scenario.placeholders import Placeholders
from conformance.suite.support import why_unsupported
from tests import manual
from tests.checkout import ROOT
from tests.golden import pinned

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: work}\n"
GOOD = """\
title: A pod
steps:
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: work}, spec: {containers: [{image: "${suite.image}"}]}}
  - expect:
      workload: Pod/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: NoNodes
"""
ROOM = NodeRoom("n1", {"cpu": 2000, "memory": 1000 << 30})


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="mine.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("old", "new", "line", "hint"),
    [
        ("title", "titel", 1, "Did you mean 'title'"),
        ("- expect", "- expcet", 5, "Did you mean 'expect'"),
        ("verdict:", "verdit:", 7, "Did you mean 'verdict'"),
        ("stuck", "Stuck", 7, "Did you mean 'stuck'"),
        ("UNSCHEDULABLE", "UNSCHEDULEABLE", 8, "Did you mean 'WORKLOAD_UNSCHEDULABLE'"),
        ("NoNodes", "NoNode", 9, "Did you mean 'NoNodes'"),
        ("NoNodes", "CrashLoop", 9, "goes with WORKLOAD_CRASHING"),
        ("NoNodes", "", 9, "has no value"),
        ("Pod/work", "work", 6, "KIND/NAME"),
        ("cause: NoNodes", "within: 30", 9, "with a unit"),
        ("cause: NoNodes", "exit: 1", 9, "0, 2, 4"),
        ("cause: NoNodes", "verdict: ok", 9, "twice"),
        ("  - expect", "    expect", 3, "does one thing"),
        ("suite.image", "suite.imgae", 4, "Did you mean 'image'"),
        ('"${suite.image}"', "${suite.image}", 4, "put quotes around"),
        ("kind: Pod, ", "", 4, "needs 'kind'"),
        ("steps:", "requires: [two-node]\nsteps:", 2, "Did you mean 'two-nodes'"),
        ("steps:", "steps:\n  - release: app", 3, "No earlier step serves"),
        ("steps:", "steps:\n  - finish: Job/x", 3, "No earlier step applies"),
        ("steps:", "steps:\n  - apply: absent.yaml", 3, "no file 'absent.yaml'"),
        (GOOD[GOOD.index("  - expect") :], "", 2, "could never fail"),
        (GOOD[GOOD.index("      verdict") :], "", 5, "expects nothing"),
        ("title: A pod\n", "", 1, "'title'"),
        ("Pod/work", "Pod/wrok", 6, "No earlier step can create Pod/wrok. Did you mean 'Pod/work'"),
        ("Pod/work", "Job/work", 6, "No earlier step can create"),
        ("name: work", "name: work, namespace: prod", 4, "add 'cluster-wide'"),
        ("title", "format: 2\nnovelty: 1\ntitle", 1, "Upgrade pending-conformance"),
        ("title", "format: one\ntitle", 1, "not a valid format"),
        (GOOD, "", 1, "one YAML mapping"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_way_out(cli, write, old, new, line, hint):
    code, _, err = cli("run", write(GOOD.replace(old, new, 1)))
    assert code == 3
    assert err.startswith(f"error: mine.yaml:{line}: ")
    assert hint in err


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("title", "format: 1\ntitle"),
        ("name: work", 'name: work, namespace: "${suite.namespace}"'),
        ("name: work}", "name: x, ownerReferences: [{kind: Pod, name: work}]}"),
        ("v1, kind: Pod, metadata: {name: work", "kubeflow.org/v1, kind: Notebook, metadata: {name: lab"),
    ],
)
def test_what_could_be_met_is_not_refused(cli, write, old, new):
    assert cli("lint", write(GOOD.replace(old, new, 1))).code == 0


@pytest.mark.parametrize(
    ("workload", "code"), [("pod/db-0", 0), ("sts/db", 0), ("Pod/web-0", 3), ("Job/db-0", 3)]
)
def test_a_controllers_pods_can_be_expected(cli, write, workload, code):
    text = GOOD.replace(
        "v1, kind: Pod, metadata: {name: work", "apps/v1, kind: StatefulSet, metadata: {name: db"
    )
    assert cli("lint", write(text.replace("Pod/work", workload))).code == code


def test_every_bad_file_is_reported_at_once(write):
    write("nonsense: 1", "other.yaml")
    with pytest.raises(InputError, match=r"(?s)mine\.yaml:1.*other\.yaml:1"):
        load_scenarios([write("[]")])


def test_two_files_may_not_share_an_id(write):
    write(GOOD, "again/mine.yaml")
    with pytest.raises(InputError, match="Rename one"):
        load_scenarios([write(GOOD)])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(write, encoding):
    (scenario,) = load_scenarios([write(GOOD.replace("\n", "\r\n").encode(encoding))])
    assert [line for line, _ in scenario.steps] == [3, 5]


def test_manifests_may_lie_beside_the_scenario(write):
    write(f"{POD}---\n{POD}", "pods.yaml")
    (scenario,) = load_scenarios([write("title: t\nsteps:\n- apply: pods.yaml\n- expect: {verdict: ok}")])
    assert [manifest["kind"] for manifest in scenario.steps[0][1].creates()] == ["Pod", "Pod"]


def test_placeholders_are_filled_and_a_shells_are_left_alone():
    fields = {"${suite.resource}": ["${suite.cpu:60%} ${suite.memory:50%} ${HOME} on ${suite.node}", 1]}
    assert Placeholders("ns", ClusterInfo("kind", "v1.34.3", None, "run", (ROOM,))).fill(fields) == {
        "conformance.test/ns": ["1200m 512Mi ${HOME} on n1", 1]
    }


@pytest.mark.parametrize(
    ("need", "reason"), [("two-nodes", "two nodes"), ("kubernetes>=1.30", "1.30 or newer")]
)
def test_a_cluster_that_lacks_a_need_says_which(write, tmp_path, need, reason):
    (scenario,) = load_scenarios([write(f"requires: [{need}]\n{GOOD}")])
    assert reason in why_unsupported(scenario, ClusterInfo("kind", "v1.29.4", tmp_path, "run", (ROOM,)))
    assert why_unsupported(scenario, ClusterInfo("kind", "v1.34.3", tmp_path, "run", (ROOM, ROOM))) is None


def test_the_published_schema_takes_every_bundled_scenario_and_catches_a_misspelling(cli):
    text = cli("schema").out
    assert text == pinned(ROOT / "docs/scenario.schema.json", text)
    validator = jsonschema.Draft202012Validator(json.loads(text))
    for path in SCENARIOS.rglob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    for right, wrong in (
        ("verdict", "verdit"),
        ("NoNodes", "NoNode"),
        ("UNSCHEDULABLE", "X"),
        ("- expect", "  expect"),
    ):
        assert not validator.is_valid(yaml.safe_load(GOOD.replace(right, wrong)))


def test_the_manuals_example_has_no_mistake(cli, write):
    (example,) = manual.scenarios()
    assert cli("lint", write(example)) == (0, "No mistake in 1 scenario.\n", "")
