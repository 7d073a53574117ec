"""Rollouts and slow steps are not faults until their own time is up, and a lost node is one."""

import pytest

from conformance.classifier.stages.messages.admission import refusal_cause
from conformance.classifier.stages.messages.kubelet import pull_cause
from tests.objects import (
    answer,
    bound,
    condition,
    container,
    deleting,
    ended,
    event,
    live,
    node,
    running_job,
    service,
    thing,
    waiting,
)

LOST = node(ready="Unknown")
EVICTED_IN_5M = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 300}]


def lost_for(age):
    return node() | {"status": {"conditions": [condition("Ready", "Unknown", age)]}}


def ready_for(age, **fields):
    return service("db-0", age="3h", status={"conditions": [condition("Ready", "True", age)]}, **fields)


@pytest.mark.parametrize(
    ("seconds", "ready", "expected"),
    [
        (7200, "90m", "wait AwaitingEarlierPod"),
        (600, "12m", "wait Unrecognized"),
        (600, "20m", "unknown Unrecognized"),
    ],
)
def test_min_ready_seconds_excuses_the_next_pod_for_just_that_long(seconds, ready, expected):
    db = thing("StatefulSet", "db", "3h", spec={"replicas": 2, "minReadySeconds": seconds})
    assert answer(db, ready_for(ready, owner=db)) == expected


def test_it_excuses_nothing_where_pods_start_together():
    spec = {"replicas": 2, "minReadySeconds": 7200, "podManagementPolicy": "Parallel"}
    db = thing("StatefulSet", "db", "3h", spec=spec)
    assert answer(db, ready_for("90m", owner=db)) == "unknown Unrecognized"


def test_a_long_min_ready_seconds_is_waited_for_until_ready():
    db = thing("StatefulSet", "db", "3h", spec={"minReadySeconds": 7200}, status={"updatedReplicas": 1})
    assert answer(db, ready_for("90m", owner=db), until="ready") == "wait WarmingUp"


@pytest.mark.parametrize(
    ("kind", "spec", "waits"),
    [
        ("StatefulSet", {}, True),
        ("Job", {"podReplacementPolicy": "Failed"}, True),
        ("Job", {"podFailurePolicy": {"rules": []}}, True),
        ("Job", {}, False),
        ("ReplicaSet", {}, False),
    ],
)
@pytest.mark.parametrize(("deadline", "verdict"), [("-1h", "wait"), ("20m", "stuck")])
def test_a_pod_that_must_go_first_has_until_its_deadline(kind, spec, waits, deadline, verdict):
    owner = thing(kind, "db", "9h", spec=spec)
    pod = service(owner=owner, age="9h", meta=deleting(deadline) | {"deletionGracePeriodSeconds": 7200})
    assert answer(owner, pod) == (f"{verdict} AwaitingTermination" if waits else "unknown Unrecognized")


def test_one_on_a_lost_node_will_never_go():
    db = thing("StatefulSet", "db")
    assert answer(db, LOST, service(owner=db, meta=deleting("20m"))) == "stuck NodeLost"


@pytest.mark.parametrize(
    ("indexes", "expected"), [("1,3-5", "ok"), ("0-2,4", "ok"), ("1,3", "unknown Unrecognized")]
)
def test_failed_indexes_get_no_more_pods(indexes, expected):
    spec, status = {"parallelism": 4, "completions": 6}, {"succeeded": 1, "failedIndexes": indexes}
    job = thing("Job", "work", spec=spec, status=status)
    assert answer(job, running_job(owner=job)) == expected


@pytest.mark.parametrize(("ready", "expected"), [(1, "ok"), (0, "unknown")])
def test_a_job_that_runs_on_another_cluster_goes_by_its_status(ready, expected):
    job = thing("Job", "work", spec={"managedBy": "example.test/dispatcher"}, status={"ready": ready})
    assert answer(job, scope=live()).split()[0] == expected


@pytest.mark.parametrize(
    ("kind", "silence", "verdict"),
    [("ReplicaSet", "305s", "wait"), ("ReplicaSet", "6m", "stuck"), ("StatefulSet", "305s", "stuck")],
)
def test_a_running_pod_on_a_lost_node_waits_only_to_be_replaced(kind, silence, verdict):
    owner = thing(kind, "web")
    pod = service(owner=owner, tolerations=EVICTED_IN_5M)
    assert answer(owner, pod, lost_for(silence)) == f"{verdict} NodeLost"


def test_what_ended_before_its_node_was_lost_has_started():
    done = bound(state=ended(code=0), status={"phase": "Succeeded"})
    assert answer(done, LOST) == answer(done, LOST, target="pod/work") == "ok"


def test_with_nodes_unread_the_pods_own_conditions_show_it():
    def pod(ready):
        return service(
            status={"conditions": [condition("Ready", ready), condition("ContainersReady", "True")]}
        )

    assert answer(pod("False")) == "unknown NodeLost"
    assert answer(pod("True"), event(pod("True"), "NodeNotReady", last="50m")) == "ok"


@pytest.mark.parametrize(
    ("main", "restarts", "expected"),
    [
        (waiting("PodInitializing"), 0, "stuck CrashLoop"),
        (waiting("PodInitializing"), 4, "stuck CrashLoop"),
        ({"running": {}}, 0, "ok"),
        ({"running": {}}, 4, "ok"),
    ],
)
def test_an_init_container_killed_for_memory_has_failed_unless_the_pod_went_on(main, restarts, expected):
    init = {"name": "prepare", "restartCount": restarts, "state": ended(code=0, reason="OOMKilled")}
    pod = bound(state=main, status={"initContainerStatuses": [init]}, initContainers=[container("prepare")])
    assert answer(pod) == expected


@pytest.mark.parametrize(
    ("count_rose", "also", "expected"),
    [
        ("1m", "", "wait ChangingVolumeOwnership"),
        ("1m", "Unable to attach or mount volumes: timed out waiting", "wait ChangingVolumeOwnership"),
        ("1m", 'MountVolume.SetUp failed for volume "data" : read-only file system', "stuck MountFailed"),
        ("40m", "", "unknown ChangingVolumeOwnership"),
    ],
)
def test_changing_ownership_is_progress_while_the_count_rises(count_rose, also, expected):
    pod = bound()
    progress = event(pod, "VolumePermissionChangeInProgress", "processed 9 files.", "1m", count_rose)
    assert answer(pod, progress, *([event(pod, "FailedMount", also)] if also else ())) == expected


@pytest.mark.parametrize(("age", "verdict"), [("10m", "wait"), ("1h", "unknown")])
@pytest.mark.parametrize(
    "message",
    [
        "context deadline exceeded",
        'failed to reserve container name "a": name "a" is reserved for "b"',
        "error reserving ctr name a for id b: name is reserved",
    ],
)
def test_a_busy_runtime_gets_time_but_not_for_ever(message, age, verdict):
    assert answer(bound(state=waiting("CreateContainerError", message), age=age)) == f"{verdict} RuntimeBusy"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("503 Service Unavailable", "RegistryUnreachable"),
        (
            "503 Service Unavailable - Server message: SlowDown: Please reduce your request rate.",
            "RegistryThrottled",
        ),
        ("500 Internal Server Error - Server message: toomanyrequests: pull rate limit", "RegistryThrottled"),
        ("500 Internal Server Error - Server message: unauthorized: token has expired", "RegistryDenied"),
        (
            "invalid username/password: received unexpected HTTP status: 500 Internal Server Error",
            "RegistryDenied",
        ),
        ("502 Bad Gateway: no basic auth credentials", "RegistryDenied"),
    ],
)
def test_a_registrys_words_outrank_its_status(reply, cause):
    assert (
        pull_cause(f"failed to copy: unexpected status code https://images.test/v2/app: {reply}").name
        == cause
    )


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        (
            'pods "x" is forbidden: exceeded quota: cap, requested: pods=1, used: pods=2, limited: pods=2',
            "QuotaFull",
        ),
        ("the team has exceeded quota: ask for more", "PolicyDenied"),
        ('Pod "x" is invalid: it has no owner label', "PolicyDenied"),
    ],
)
def test_a_webhook_may_only_relay_a_quotas_refusal(inner, cause):
    assert refusal_cause(f'admission webhook "relay.test" denied the request: {inner}').name == cause
