"""A workload is its API group, kind, namespace and name."""

import json

import pytest

from conformance import Change, InputError, TargetNotFoundError
from conformance.classifier import Policy, Target
from conformance.classifier.stages.analysis import Analysis
from tests.objects import NOW, answer, event, judged, live, node, running_job, snapshot_of, thing, wedged

VOLCANO = "batch.volcano.sh"


def owner(kind, api_version):
    """With no UID, so that only the group tells two apart."""
    return thing(kind, "x", meta={"uid": ""}) | {"apiVersion": api_version}


BATCH_JOB, VOLCANO_JOB = owner("Job", "batch/v1"), owner("Job", f"{VOLCANO}/v1alpha1")
BOTH = (BATCH_JOB, running_job("a", owner=BATCH_JOB), wedged("b", owner=VOLCANO_JOB))


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        *((name, ("batch", "ok")) for name in ("job/x", "job.batch/x", "jobs.v1.batch/x")),
        *(
            (f"{name}/x", (VOLCANO, "stuck"))
            for name in (f"job.{VOLCANO}", f"jobs.v1alpha1.{VOLCANO}", "job.batch.volcano")
        ),
    ],
)
def test_two_jobs_of_one_name_are_two_workloads(target, expected):
    assert [(w.group, w.verdict) for w in judged(*BOTH, target=target).workloads] == [expected]


def test_the_other_groups_job_has_its_own_finding_and_headline():
    diagnosis = judged(*BOTH)
    (finding,) = diagnosis.findings
    assert (finding.group, finding.kind, diagnosis.headline) == (VOLCANO, "Job", "StuckJobPod")


def test_another_groups_pods_and_events_are_not_the_batch_jobs():
    refusal = event(VOLCANO_JOB, "FailedCreate", "pods is forbidden: violates PodSecurity")
    objects = BATCH_JOB, node(), refusal, running_job(owner=VOLCANO_JOB)
    assert answer(*objects, scope=live(), target="job/x") == "unknown Unrecognized"


def test_a_plain_name_finds_another_groups_workload_if_it_is_the_only_one():
    assert judged(BOTH[2], target="job/x").workloads[0].group == VOLCANO
    with pytest.raises(TargetNotFoundError, match=f"Did you mean 'Job.{VOLCANO}/x'"):
        judged(BOTH[2], target="job.batch/x")
    with pytest.raises(TargetNotFoundError):
        judged(*BOTH[:2], target=f"job.{VOLCANO}/x")


def test_two_custom_kinds_of_one_name_must_be_told_apart():
    pods = [wedged(group, owner=owner("Run", f"{group}/v1")) for group in ("a.test", "b.test")]
    with pytest.raises(InputError, match=r"Write run\.a\.test/x or run\.b\.test/x"):
        judged(*pods, target="run/x")
    assert judged(*pods, target="run.b.test/x").findings[0].pods == ("b.test",)


@pytest.mark.parametrize("api_version", ["", "apps", "extensions/v1beta1"])
def test_a_reference_with_no_group_or_a_former_one_is_to_the_built_in_kind(api_version):
    (finding,) = judged(wedged(owner=owner("DaemonSet", api_version)), target="ds.extensions/x").findings
    assert finding.group == "apps"


def test_a_target_matches_any_group_unless_it_is_asked_about_one():
    plain, qualified = Target.parse("job/x"), Target.parse(f"job.{VOLCANO}/x")
    assert (plain, qualified.group) == (Target("Job", "x"), VOLCANO)
    assert [plain.matches("Job", "x", group) for group in (None, "batch", VOLCANO)] == [True, True, False]
    assert [qualified.matches("Job", "x", group) for group in (None, "batch", VOLCANO)] == [True, False, True]


def test_each_has_its_own_changes():
    analysis = Analysis(snapshot_of(BOTH), NOW, Policy())
    changes = [Change.of(key, analysis) for key in sorted(analysis.workloads) if key.kind == "Job"]
    assert [(change.group, change.verdict) for change in changes] == [("batch", "ok"), (VOLCANO, "stuck")]


def test_the_text_names_the_group_where_the_kind_alone_would_mislead(cli, tmp_path):
    (tmp_path / "all.json").write_text(json.dumps(BOTH))
    assert f"Job.{VOLCANO} team/x" in cli("doctor", "--from", tmp_path / "all.json").out
