"""A classifier of the user's own, in place of ours."""

import json
import sys
from dataclasses import replace

import msgspec
import pytest

from conformance.classifier import Until, Verdict
from conformance.classifier.model.kinds import EVENT, POD
from conformance.suite.external_classifier import ExternalClassifier
from conformance.suite.observation import observe
from conformance.suite.proofs import ClusterObjects
from conformance.suite.steps.expect import Expect
from tests.objects import bound, live, node, ready, running, service, snapshot_of, wedged

ASKED = []


def observed(expect, *objects):
    raw = {
        kind: [msgspec.Raw(json.dumps(one)) for one in objects if one["kind"] == kind.name]
        for kind in (POD, EVENT)
    }
    return observe(
        "here", expect, snapshot_of(objects, live(namespace="team")), ClusterObjects(raw, "team"), {}
    )


def remember(snapshot):
    ASKED.append(snapshot)
    return {"verdict": "blocked", "code": None, "note": "Behind a running job."}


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
    doctor = ExternalClassifier(
        f"{sys.executable} -m conformance doctor --from - --until started -o json", None
    )
    ours = observed(Expect(f"Pod/{name}", verdict, until=Until.STARTED), wedged(), service())
    assert doctor.judge(replace(ours, comparisons=())).met is met


def test_it_is_asked_once_and_given_whole_objects():
    ASKED.clear()
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "type": "Warning", "count": 7}
    ours = observed(Expect("Pod/work", "stuck", "WORKLOAD_IMAGE_PULL_FAILED"), node(), wedged(), event)
    assert not ExternalClassifier(f"{__name__}:remember", None).judge(ours).met
    (snapshot,) = ASKED
    assert snapshot["items"][-1] == event


@pytest.mark.parametrize(("never", "said"), [("Running job", True), ("stuck", True), ("unknown", False)])
@pytest.mark.parametrize("verdict", ["stuck", "ok"], ids=["in the state", "on the way"])
def test_never_applies_to_its_own_words_and_to_what_they_stand_for(tmp_path, never, said, verdict):
    (tmp_path / "map.yaml").write_text("verdicts: {blocked: stuck}")
    ours = replace(observed(Expect(verdict=verdict), wedged()), expect=Expect(verdict=verdict, never=[never]))
    judged = ExternalClassifier(f"{__name__}:remember", tmp_path / "map.yaml").judge(ours)
    assert judged.said_the_forbidden is said


@pytest.mark.parametrize(
    ("expect", "pod", "is_asked"),
    [
        (Expect("Pod/work", Verdict.STUCK), wedged(), True),
        (Expect("Pod/web", Verdict.OK), ready(), True),
        (Expect("Pod/web", Verdict.OK, until=Until.READY), ready(), False),
        (Expect("Pod/web", Verdict.WAIT), bound("web", running("1s"), age="1s"), False),
    ],
)
def test_it_is_asked_about_starting_alone(expect, pod, is_asked):
    ASKED.clear()
    ours = observed(expect, node(), pod)
    ExternalClassifier(f"{__name__}:remember", None).judge(ours)
    assert (ours.met, bool(ASKED)) == (True, is_asked)
