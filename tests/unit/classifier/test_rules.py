"""A user's own rules: what they see, what they may say, and where they count."""

import json

import pytest

import conformance
from conformance import Rule
from tests.objects import NOW, bound, event, node, running_job, service, unscheduled, waiting, wedged


def expired_licence(_pod, events):
    return next((one.text for one in events if one.reason == "LicenceExpired"), None)


TEXT = {"code": "LICENCE", "cause": "Licence", "summary": "The licence has expired.", "remedy": "Renew it."}
STUCK = Rule(**TEXT, applies=expired_licence, verdict="stuck")


def with_event(pod):
    return [pod, event(pod, "LicenceExpired", "Since Monday.")]


def judged(objects, target=None, rules=(STUCK,)):
    return conformance.diagnose(objects, target, now=NOW, rules=rules)


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (service(), ("stuck", "LICENCE")),
        (service(age="1m"), ("wait", "LICENCE")),
        (bound(), ("stuck", "LICENCE")),
        (bound(state=waiting("NewReason")), ("stuck", "LICENCE")),
        (wedged(), ("stuck", "WORKLOAD_IMAGE_PULL_FAILED")),
        (wedged(age="1m"), ("wait", "WORKLOAD_IMAGE_PULL_FAILED")),
    ],
    ids=["running", "in the grace", "creating", "unrecognized", "a named failure", "one in its grace"],
)
def test_a_rule_that_says_stuck(pod, expected):
    assert [(finding.verdict, finding.code) for finding in judged(with_event(pod)).findings] == [expected]


def test_it_sees_only_the_events_of_its_pod():
    (finding,) = judged([service("other"), *with_event(service())]).findings
    assert (finding.name, finding.evidence[0], finding.remedy) == ("web", "Since Monday.", "Renew it.")


def test_a_wait_does_not_hide_it():
    waits = Rule(code="SOON", cause="Soon", summary="Soon.", applies=bool)
    assert judged(with_event(service()), rules=[waits, STUCK]).code == "LICENCE"


def test_a_second_parameter_with_a_default_is_left_alone():
    rule = Rule(**TEXT, applies=lambda _pod, text="Mine.": text)
    assert judged(with_event(service()), rules=[rule]).findings[0].evidence[0] == "Mine."


@pytest.mark.parametrize(
    "change", [{"verdict": "ok"}, {"verdict": "stuck", "remedy": "Nothing needs doing."}]
)
def test_a_rule_that_makes_no_sense_is_refused(change):
    with pytest.raises(conformance.InputError, match="The rule LICENCE"):
        Rule(**TEXT | change, applies=bool)


def test_nothing_waits_for_ever_behind_a_job_that_it_calls_stuck():
    objects = [node(), unscheduled(), *with_event(running_job())]
    found = [judged(objects, "pod/work", rules).findings[0].cause for rules in ([], [STUCK])]
    assert found == ["HeldByRunningJob", "HeldByStuckPod"]


def test_fit_uses_installed_rules(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("conformance.library.rules.installed_rules", lambda: (STUCK,))
    (tmp_path / "all.json").write_text(json.dumps([node(), *with_event(running_job())]))
    code, out, _ = cli("fit", "--from", tmp_path / "all.json", "--requests", "cpu=2")
    assert (code, "HeldByStuckPod" in out) == (2, True)


def test_fit_does_not_ask_about_the_pods_that_it_plans(cli, tmp_path, monkeypatch):
    asked = []
    rule = Rule(**TEXT, applies=lambda pod: asked.append(pod.name), verdict="stuck")
    monkeypatch.setattr("conformance.library.rules.installed_rules", lambda: (rule,))
    spec = {"parallelism": 3, "template": {"spec": unscheduled()["spec"]}}
    (tmp_path / "job.json").write_text(json.dumps({"kind": "Job", "metadata": {"name": "new"}, "spec": spec}))
    (tmp_path / "all.json").write_text(json.dumps([node(), running_job()]))
    cli("fit", "--from", tmp_path / "all.json", "-f", tmp_path / "job.json")
    assert set(asked) == {"batch"}
