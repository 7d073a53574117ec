"""A classifier of the user's own, in place of ours."""

import sys

import pytest

from conformance.scenario.foreign import ForeignClassifier
from conformance.scenario.format import Expect
from conformance.scenario.observation import observe
from tests.objects import live, service, snapshot_of, wedged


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
