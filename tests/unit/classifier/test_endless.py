"""States that look like progress and are none, and a pod's own reason."""

import pytest

from tests.objects import (
    answer,
    bound,
    condition,
    container,
    deleting,
    ended,
    event,
    judged,
    node,
    ready,
    running,
    thing,
    unscheduled,
)

JOB = thing("Job", "work")
OVER_LIMIT = 'Usage of EmptyDir volume "scratch" exceeds the limit "1Gi". '
LOW_ON_MEMORY = "The node was low on resource: memory. "


def half_done(done, left, end="50m", code=0, done_first=True, owner=JOB):
    statuses = [{"name": done, "state": ended(end=end, code=code)}, {"name": left, "state": running()}]
    containers = [container(done), container(left, cpu="3")]
    return bound(
        "work-a",
        owner=owner,
        status={"phase": "Running", "containerStatuses": statuses},
        containers=containers if done_first else containers[::-1],
        restartPolicy="Never",
    )


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (half_done("main", "istio-proxy"), "stuck HeldOpenBySidecar"),
        (half_done("main", "linkerd-proxy", done_first=False), "stuck HeldOpenBySidecar"),
        (half_done("main", "istio-proxy", end="5s"), "wait HeldOpenBySidecar"),
        (half_done("main", "istio-proxy", code=1), "stuck PodFailed"),
        (half_done("main", "other"), "unknown StillRunning"),
        (half_done("main", "other", end="10m"), "wait StillRunning"),
        (half_done("fetch", "main", done_first=False), "wait StillRunning"),
        (half_done("istio-proxy", "main", done_first=False), "wait StillRunning"),
    ],
)
def test_a_job_with_a_container_left(pod, expected):
    assert answer(JOB, pod, until="completed") == expected


def test_the_steps_of_an_operators_pod_may_take_any_time():
    assert (
        answer(half_done("step-a", "step-b", owner=thing("Task", "t")), until="ready") == "wait StillRunning"
    )


def test_a_job_that_is_held_open_will_not_give_up_its_room():
    objects = node(), JOB, half_done("main", "istio-proxy"), unscheduled()
    assert answer(*objects, target="pod/work") == "stuck HeldByStuckPod"


def evictions(message, *lives, replacement="1m"):
    owner = thing("ReplicaSet", "web")
    status = {"phase": "Failed", "reason": "Evicted", "message": message}
    pods = (
        bound(f"web-{n}", ended(began, end, 137), age=began, owner=owner, status=status)
        for n, (began, end) in enumerate(lives)
    )
    return owner, *pods, ready("web-new", age=replacement, owner=owner)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (evictions(OVER_LIMIT, ("13m", "7m"), ("7m", "1m")), "stuck StorageLimitExceeded"),
        (evictions(OVER_LIMIT, ("7m", "1m")), "ok"),
        (evictions(OVER_LIMIT, ("21m", "15m"), ("15m", "9m"), replacement="9m"), "ok"),
        (evictions(LOW_ON_MEMORY, ("13m", "7m"), ("7m", "1m")), "ok"),
        (evictions(LOW_ON_MEMORY, ("19m", "13m"), ("13m", "7m"), ("7m", "1m")), "stuck Evicted"),
        (evictions(LOW_ON_MEMORY, ("1h", "9m"), ("1h", "8m"), ("1h", "7m")), "ok"),
    ],
    ids=["twice", "once", "outlived", "pressure twice", "pressure thrice", "side by side"],
)
def test_evictions(objects, expected):
    assert answer(*objects, until="ready") == expected


def test_a_daemon_set_whose_node_turns_each_new_pod_away():
    agent = thing("DaemonSet", "agent", status={"desiredNumberScheduled": 1})
    why = "The node had condition: [DiskPressure]. "
    status = {"phase": "Failed", "reason": "Evicted", "message": f"Pod was rejected: {why}"}
    earlier = (event(bound(f"agent-{age}"), "Evicted", why, age) for age in ("15m", "5m"))
    assert (
        answer(agent, bound("agent-new", age="5s", owner=agent, status=status), *earlier)
        == "stuck RejectedByNode"
    )


def test_the_evictions_of_an_old_revision_say_nothing_of_the_new():
    def revision(number):
        return {"annotations": {"deployment.kubernetes.io/revision": number}}

    web = thing("Deployment", "web", meta=revision("2"), status={"updatedReplicas": 1})
    _, *pods = evictions(OVER_LIMIT, ("13m", "7m"), ("7m", "1m"))
    old = thing("ReplicaSet", "web", owner=web, meta=revision("1"))
    assert "StorageLimitExceeded" not in answer(web, old, *pods, until="ready")


@pytest.mark.parametrize(
    ("phase", "reason", "message", "expected"),
    [
        ("Pending", "ProviderFailed", 'secret "login" not found', "stuck MissingSecret"),
        ("Pending", "ProviderFailed", "no capacity in the region", "stuck RejectedByNode"),
        ("Failed", "ProviderFailed", "no capacity in the region", "stuck RejectedByNode"),
        ("Pending", "AppArmor", "Cannot enforce AppArmor: profile is not loaded", "stuck RejectedByNode"),
        ("Pending", "Provisioning", "A machine is booting", "unknown Creating"),
        ("Failed", "Evicted", LOW_ON_MEMORY, "stuck PodFailed"),
        (
            "Failed",
            "Terminated",
            "Pod was terminated in response to imminent node shutdown.",
            "stuck PodFailed",
        ),
        ("Succeeded", "Terminated", "Pod was terminated in response to", "stuck PodFailed"),
        ("Failed", "Preempting", "Preempted in order to admit critical pod", "stuck PodFailed"),
        ("Failed", "DeadlineExceeded", "Pod was active on the node longer than", "stuck Unrecognized"),
        ("Unknown", "NodeLost", "Node n1 which was running pod work is unresponsive", "stuck NodeLost"),
    ],
)
def test_a_pods_own_reason_decides_and_is_shown(phase, reason, message, expected):
    pod = bound(status={"phase": phase, "reason": reason, "message": message})
    assert answer(pod, until="ready") == expected
    assert message in judged(pod, until="ready").findings[0].facts[0]


@pytest.mark.parametrize(("deadline", "expected"), [("20m", "unknown"), ("2h", "wait"), (None, "wait")])
def test_an_init_container_past_its_deployments_deadline(deadline, expected):
    overdue = (
        [condition("Progressing", "False", deadline, reason="ProgressDeadlineExceeded")] if deadline else []
    )
    web = thing("Deployment", "web", status={"conditions": overdue})
    owner = thing("ReplicaSet", "web-1", owner=web)
    status = {"initContainerStatuses": [{"name": "init", "state": running("25m")}]}
    pod = bound(age="25m", owner=owner, status=status, initContainers=[container("init")])
    assert answer(web, owner, pod) == f"{expected} Initializing"


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        (deleting("-20s"), "wait AwaitingTermination"),
        (deleting("1h") | {"finalizers": ["backup.test/keep"]}, "stuck AwaitingTermination"),
        ({}, "stuck NameTaken"),
    ],
)
@pytest.mark.parametrize("reason", ["FailedCreate", "NothingOfNote"])
def test_a_stateful_set_whose_pods_name_is_taken(meta, expected, reason):
    db = thing("StatefulSet", "db")
    message = 'create Pod db-0 in StatefulSet db failed error: pods "db-0" already exists'
    objects = db, ready("db-0", age="2h", meta=meta), event(db, reason, message, first="1h")
    assert answer(*objects) == expected
    facts = " ".join(judged(*objects).findings[0].facts)
    assert all(name in facts for name in ("db-0", *meta.get("finalizers", ())))
