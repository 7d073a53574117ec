"""The grace, the limits on waiting, and what may and may not reset them."""

import pytest

from tests.objects import (
    IMAGE,
    NOT_FOUND,
    ago,
    answer,
    bound,
    condition,
    ended,
    event,
    judged,
    live,
    node,
    running,
    thing,
    unscheduled,
    waiting,
    wedged,
)


def test_within_the_grace_the_cause_is_known_and_the_text_says_when_it_counts():
    (finding,) = judged(wedged(age="2m")).findings
    assert (finding.verdict, finding.cause) == ("wait", "ImageNotFound")
    assert "may yet clear" in finding.summary
    assert "2026-06-01 12:03:00 UTC" in finding.summary


@pytest.mark.parametrize(
    ("age", "grace", "verdict"), [("299s", "5m", "wait"), ("300s", "5m", "stuck"), ("-5s", "0s", "stuck")]
)
def test_the_edge_of_the_grace(age, grace, verdict):
    assert judged(wedged(age=age), grace=grace).verdict == verdict


def test_hours_in_a_queue_do_not_make_a_first_pull_error_fatal():
    assert answer(wedged(age="1m", meta={"creationTimestamp": ago("2h")})) == "wait ImageNotFound"


def test_the_clock_of_a_gated_pod_starts_at_its_release():
    pod = unscheduled(
        message="0/1 nodes are available: 1 node(s) were unschedulable.", meta={"generation": 2}
    )
    assert answer(pod, event(pod, "FailedScheduling", first="1m")) == "wait NodesCordoned"


def test_a_new_event_does_not_reset_the_clock():
    pod = unscheduled(message="0/1 nodes are available: 1 node(s) were unschedulable.")
    assert answer(pod, event(pod, "FailedScheduling", first="1m")) == "stuck NodesCordoned"


@pytest.mark.parametrize(("age", "verdict"), [("29m", "wait"), ("30m", "unknown")])
def test_a_pull_outlasts_the_grace_but_not_the_longest_wait(age, verdict):
    pod = bound(age=age)
    assert answer(pod, event(pod, "Pulling", f'Pulling image "{IMAGE}"', age)) == f"{verdict} PullingImage"


def test_creating_counts_from_the_last_progress():
    pod = bound(age="20m")
    pulling = event(pod, "Pulling", last="20m")
    assert answer(pod, pulling, event(pod, "Pulled", last="2s")) == "wait Creating"
    assert answer(pod, pulling, event(pod, "Pulled", last="10m")) == "unknown Creating"


@pytest.mark.parametrize(("age", "verdict"), [("14s", "wait"), ("15s", "stuck")])
def test_a_scheduler_gets_fifteen_seconds_even_with_no_grace(age, verdict):
    assert answer(unscheduled(message="", age=age), grace="0s") == f"{verdict} NoScheduler"


def test_a_scheduler_is_not_blamed_while_a_volume_is_provisioned():
    pod = unscheduled(
        message="", age="8m", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    )
    claim = thing(
        "PersistentVolumeClaim", "data", meta={"annotations": {"volume.kubernetes.io/selected-node": "n1"}}
    )
    assert answer(pod, claim) == "wait ClaimUnbound"
    assert answer(pod, claim, event(claim, "ProvisioningFailed", "no such class")) == "stuck ClaimUnbound"
    assert answer(pod) == "unknown Unrecognized"


def test_a_scale_up_is_waited_on_for_fifteen_minutes_however_often_it_is_announced():
    pod = unscheduled(cpu="64")
    assert answer(node(), pod, event(pod, "TriggeredScaleUp", first="14m")) == "wait ScaleUpInProgress"
    assert answer(node(), pod, event(pod, "TriggeredScaleUp", first="16m")) == "stuck RequestsExceedEveryNode"


@pytest.mark.parametrize(
    "refusal",
    [("NotTriggerScaleUp", "max size reached"), ("FailedScheduling", "Failed to schedule pod, no type")],
)
def test_a_scale_up_that_was_called_off_is_not_waited_on(refusal):
    pod = unscheduled(cpu="64")
    events = (
        event(pod, "TriggeredScaleUp", last="3m"),
        event(pod, *refusal, "1m"),
    )
    assert answer(node(), pod, *events) == "stuck RequestsExceedEveryNode"


@pytest.mark.parametrize(
    "repeated",
    [
        ("FailedPlacement", "no luck"),
        ("FailedCreate", "exceeded quota: cluster-wide, requested: pods=1, used: pods=9, limited: pods=9"),
    ],
)
def test_a_repeated_event_does_not_keep_missing_pods_waiting(repeated):
    job = thing("Job", "train")
    assert answer(job, event(job, *repeated, first="1h"), scope=live()) == "unknown Unrecognized"


def test_a_sandbox_that_keeps_changing_has_failed():
    pod = bound()
    assert answer(pod, event(pod, "SandboxChanged", first="1h")) == "stuck SandboxFailed"
    assert answer(pod, event(pod, "SandboxChanged")) == "unknown Creating"


def test_an_object_of_unknown_age_is_not_waited_on():
    assert (
        answer(wedged(meta={"creationTimestamp": None}, status={"conditions": None})) == "stuck ImageNotFound"
    )


def crashing(state, restarts, last, unready="10s"):
    conditions = [condition("PodScheduled", "True", "48h"), condition("Ready", "False", unready)]
    return bound(
        state=state,
        age="48h",
        more={"restartCount": restarts, "lastState": last},
        status={"conditions": conditions},
    )


def test_each_short_run_of_a_crash_loop_does_not_reset_the_clock():
    state = waiting("CrashLoopBackOff", "back-off 5m0s restarting failed container=main")
    assert answer(crashing(state, 9, ended("22s", "20s"))) == "stuck CrashLoop"


def test_a_crash_loop_keeps_its_cause_during_a_retry():
    assert answer(crashing(running("1s"), 9, ended("5m5s", "5m2s"))) == "stuck CrashLoop"


def test_an_old_pod_that_has_just_begun_to_crash_is_within_its_grace():
    state = waiting("CrashLoopBackOff", "back-off 20s restarting failed container=main")
    assert answer(crashing(state, 2, ended("12s", "10s"))) == "wait CrashLoop"


@pytest.mark.parametrize(
    ("state", "restarts", "last"),
    [
        (running("2s"), 1, ended("5s", "3s")),
        (running("3m"), 6, ended("4m", "3m58s")),
        (running("2s"), 40, ended("20h", "3s")),
        (ended("20h", "1s"), 0, {}),
    ],
    ids=["one restart", "recovered", "rare crashes", "first crash"],
)
def test_restarts_that_are_no_loop(state, restarts, last):
    assert answer(crashing(state, restarts, last)) == "ok"


def test_a_replacement_that_fails_as_its_deleted_predecessor_did_keeps_the_clock():
    job = thing("Job", "train")
    failure = event(bound("train-old"), "Failed", f'Failed to pull image "{IMAGE}": {NOT_FOUND}', "2m", "20m")
    assert answer(job, wedged("train-new", age="1m", owner=job), failure) == "stuck ImageNotFound"
    assert answer(job, wedged("train-new", age="1m", owner=job)) == "wait ImageNotFound"


def test_replacements_that_are_all_rejected_keep_the_clock_and_the_cause():
    job = thing("Job", "train")
    rejected = {"phase": "Failed", "reason": "OutOfcpu", "containerStatuses": []}
    pods = [bound(f"train-{age}", age=age, owner=job, status=rejected) for age in ("9m", "4m", "1m")]
    assert answer(job, *pods) == "stuck RejectedByNode"
    assert answer(job, *pods, bound("train-new", age="1s", owner=job)) == "stuck RejectedByNode"
    assert answer(job, pods[-1]) == "wait RejectedByNode"
