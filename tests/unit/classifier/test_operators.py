"""`ok` needs evidence, whichever operator runs the workload."""

import json

import pytest

from conformance.classifier import Policy, Target, Until, diagnose
from conformance.files import dump_snapshot, snapshot_of
from tests.objects import NOW, condition, node, service, thing
from tests.unit.operator_states import DENIED, STATES, other, ray_job, refused, workflow


def read(objects):
    return snapshot_of(json.dumps(item).encode() for item in objects)


def answer(snapshot, named=None, until="started"):
    target = named and Target(named["kind"], named["metadata"]["name"], named["apiVersion"].partition("/")[0])
    diagnosis = diagnose(snapshot, NOW, Policy(until=Until(until)), target=target)
    return " ".join([diagnosis.verdict, *(finding.cause for finding in diagnosis.findings)])


@pytest.mark.parametrize("title", STATES)
def test_its_answer(title):
    expected, objects = STATES[title]
    snapshot = read([*objects, service("bystander", cpu="0")])
    assert answer(snapshot, objects[0]) == expected
    assert answer(snapshot).split()[0] == expected.split()[0]
    assert (
        answer(snapshot_of([dump_snapshot(snapshot).encode()]), objects[0]).split()[1:]
        == expected.split()[1:]
    )


def test_the_text_names_the_stuck_workflow_that_holds_the_lock(cli, pipe):
    pipe(json.dumps(STATES["argo: lock held by a wedged run"][1]))
    assert (
        "Workflow team/holder holds team/Mutex/deploy, and is stuck (ImageNotFound)."
        in cli("doctor", "--from", "-").out
    )


@pytest.mark.parametrize(
    "item",
    [
        other(condition("Ready", "False"), kind="Certificate"),
        other(kind="WorkflowTemplate", spec={"template": {"containers": []}}),
        other(kind="CronWorkflow", spec={"schedules": ["@daily"]}),
    ],
    ids=lambda item: item["kind"],
)
def test_what_starts_nothing_is_no_finding(item):
    assert answer(read([item, service()])) == "ok"


@pytest.mark.parametrize(("ready", "expected"), [("True", "ok"), ("False", "stuck Failing")])
def test_but_any_kind_with_conditions_can_be_named(ready, expected):
    item = other(condition("Ready", ready), kind="Widget")
    assert answer(read([item, service()]), item) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [(f"Error creating pod: {DENIED}", "stuck PolicyDenied"), (f"Error creating a route: {DENIED}", "ok")],
)
def test_a_refused_pod_shows_a_workload_that_was_not_read(message, expected):
    assert answer(read([refused(thing("Widget", "w"), "FailedCreatePod", message), service()])) == expected


@pytest.mark.parametrize(
    ("item", "until", "expected"),
    [
        (ray_job("Running", "RUNNING"), "completed", "wait StillRunning"),
        (ray_job("Failed", "FAILED"), "completed", "stuck JobFailed"),
        (workflow("Succeeded"), "completed", "ok"),
        (other(condition("Running", "True"), readyReplicas=1), "completed", "wait StillRunning"),
        (other(condition("Running", "True"), condition("Ready", "False")), "ready", "stuck Failing"),
    ],
)
def test_beyond_starting(item, until, expected):
    assert answer(read([item, node(), service()]), item, until) == expected


def database(*conditions, kind="Database", replicas=None, **status):
    spec = {} if replicas is None else {"replicas": replicas}
    status["conditions"] = conditions
    return thing(kind, "x", "1m", meta={"generation": 2}, spec=spec, status=status)


IS_READY = condition("Ready", "True", "1m")


@pytest.mark.parametrize(
    ("item", "until", "expected"),
    [
        (database(replicas=3, readyReplicas=3), "ready", "ok"),
        (database(replicas=3, readyReplicas=1), "ready", "wait Reconciling"),
        (database(IS_READY, replicas=3, availableReplicas=2), "ready", "wait Reconciling"),
        (database(IS_READY, replicas=3, readyReplicas=3, updatedReplicas=1), "ready", "wait Reconciling"),
        (database(phase="Running"), "ready", "ok"),
        (database(condition("Ready", "False", "1m"), phase="Running"), "ready", "wait Failing"),
        (database(IS_READY, replicas=3, readyReplicas=1, state={"odd": 1}), "ready", "wait Reconciling"),
        (database(IS_READY, phase="Upgrading"), "ready", "wait Reconciling"),
        (database(IS_READY, condition("Degraded", "True", "1m")), "ready", "wait Failing"),
        (database(IS_READY, condition("Failed", "True", "9m")), "ready", "ok"),
        (database(IS_READY, observedGeneration=2), "ready", "ok"),
        (database(IS_READY, observedGeneration=1), "ready", "wait Reconciling"),
        (database(IS_READY, observedGeneration="1"), "ready", "wait Reconciling"),
        (database(IS_READY, observedGeneration="5c7b9"), "ready", "ok"),
        (database(IS_READY | {"observedGeneration": 1}), "ready", "wait Reconciling"),
        (database(kind="Backup", phase="Running"), "completed", "wait Reconciling"),
        (database(kind="Export", phase="Running"), "completed", "wait StillRunning"),
        (database(kind="Backup", phase="Completed"), "completed", "ok"),
        (database(IS_READY, phase="Running"), "completed", "ok"),
    ],
)
def test_an_unknown_kind_is_not_ok_against_its_own_status(item, until, expected):
    assert answer(read([item]), item, until) == expected
    assert answer(snapshot_of([dump_snapshot(read([item])).encode()]), item, until) == expected


def test_nor_do_its_healthy_pods_or_neighbours_speak_for_it():
    item = database(replicas=3, readyReplicas=1)
    for pod in (service(), service(owner=item, age="1m")):
        assert answer(read([item, pod]), until="ready") == "wait Reconciling"


def test_a_failed_run_is_history_once_it_has_been_submitted_again():
    failed = workflow("Error", {"phase": "Error", "message": DENIED}, name="build-a", age="2h")
    again = workflow("Succeeded", name="build-b")
    for one in (failed, again):
        one["metadata"]["generateName"] = "build-"
    assert answer(read([failed, service()])) == "stuck PolicyDenied"
    assert answer(read([failed, again, service()])) == "ok"


def test_an_installer_that_has_succeeded_does_not_hide_what_it_installed():
    installer = other(kind="Installation", spec={"image": "x"}, phase="Succeeded")
    failure = condition("ReplicaFailure", "True", message=DENIED)
    installed = thing("ReplicaSet", "web", owner=installer, status={"conditions": [failure]})
    assert answer(read([installer, installed]), installer) == "stuck PolicyDenied"


def test_a_snapshot_keeps_nothing_that_a_program_wrote():
    argo = workflow("Failed", {"phase": "Failed", "message": "token=hunter2"}, message="token=hunter2")
    assert "hunter2" not in dump_snapshot(read([argo, ray_job("Failed", "FAILED", message="token=hunter2")]))


@pytest.mark.parametrize(
    ("ready", "expected"), [("False", "stuck Failing"), ("Unknown", "unknown Reconciling")]
)
def test_a_service_of_an_unknown_kind_that_is_not_ready_is_not_ok(ready, expected):
    item = other(condition("Ready", ready), kind="InferenceService")
    assert answer(read([item, service()])) == expected
