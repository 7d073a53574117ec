"""Gang schedulers. Messages follow each one's format strings, and the expected answers are model-labelled."""

import pytest

from tests.objects import (
    NO_CPU,
    answer,
    bound,
    condition,
    container,
    deleting,
    event,
    judged,
    live,
    node,
    running,
    running_job,
    service,
    thing,
    unscheduled,
    wedged,
)
from tests.queues import custom, native_gang, volcano_job, volcano_queue

WAITS, UNCLEAR = "wait WaitingInQueue", "unknown WaitingInQueue"
WEDGED, NEVER = "stuck QueueHeldByStuckWork", "stuck QueueCannotAdmit"
JOB = thing("Job", "work", spec={"parallelism": 2})


def work(*objects, target="job/work", **options):
    return answer(*objects, target=target, **options)


def members(message, meta=None, **spec):
    return [unscheduled(f"work-{index}", message, owner=JOB, meta=meta, **spec) for index in range(2)]


def group(api_version, kind="PodGroup", **spec):
    return custom(api_version, kind, "work", spec=spec or {"minMember": 2}, status={"phase": "Inqueue"})


GANGS = {
    "native": native_gang(2, owner=JOB),
    "native 1.35": [
        group(
            "scheduling.k8s.io/v1alpha1",
            "Workload",
            podGroups=[{"name": "a", "policy": {"gang": {"minCount": 2}}}],
        ),
        *members(NO_CPU, workloadRef={"name": "work", "podGroup": "a"}),
    ],
    "coscheduling": [
        group("scheduling.x-k8s.io/v1alpha1"),
        *members("rejection in Unreserve", {"labels": {"scheduling.x-k8s.io/pod-group": "work"}}),
    ],
    "volcano": [
        group("scheduling.volcano.sh/v1beta1"),
        *members(
            "0/1 nodes are unavailable: 1 Insufficient cpu.",
            {"annotations": {"scheduling.k8s.io/group-name": "work"}},
        ),
    ],
    "volcano by its message": members(
        "pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable",
        {"annotations": {"scheduling.k8s.io/group-name": "work"}},
    ),
    "kai": members(
        "PodSchedulingErrors: Resources were found for 1 pods while 2 are required for gang scheduling.",
        {"annotations": {"pod-group-name": "work"}},
    ),
}


@pytest.mark.parametrize("gang", GANGS)
@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ([node(), running_job(cpu="1")], "wait HeldByRunningJob"),
        ([node(), running_job(cpu="3"), wedged("other", cpu="1")], "stuck HeldByStuckPod"),
        ([node(), running_job(cpu="3"), service(cpu="1")], "stuck HeldByServices"),
        ([node(cpu="3"), running_job(cpu="3")], "stuck GangTooLarge"),
        ([node(cpu="3"), wedged("other", cpu="3")], "stuck GangTooLarge"),
        ([node(cpu="1")], "stuck RequestsExceedEveryNode"),
        ([node()], "unknown Unrecognized"),
    ],
)
def test_a_gang_fits_only_if_its_minimum_fits_at_once(gang, cluster, expected):
    assert work(JOB, *GANGS[gang], *cluster) == expected


def test_only_the_minimum_must_fit():
    assert work(node(), running_job(), *native_gang(4, 2, owner=JOB)) == "wait HeldByRunningJob"


def test_pods_of_a_group_with_no_gang_take_turns():
    basic = group("scheduling.k8s.io/v1beta1", schedulingPolicy={"basic": {}})
    pods = native_gang(4, owner=JOB, message=NO_CPU)[1:]
    assert work(node(), running_job(), basic, *pods) == "wait HeldByRunningJob"


def test_members_that_have_a_node_do_not_make_way_for_the_rest():
    first = running_job("work-9", "3", owner=JOB, schedulingGroup={"podGroupName": "work"})
    assert work(node(), first, *native_gang(1, 2, owner=JOB, message=NO_CPU)) == "stuck GangTooLarge"


def test_one_members_missing_claim_holds_the_others():
    gang = native_gang(2)
    gang[1]["status"]["conditions"][0]["message"] = 'persistentvolumeclaim "data" not found'
    assert work(node(), running_job(), *gang, target="pod/work-1") == "stuck ClaimMissing"


def test_a_node_that_is_on_its_way_may_complete_the_room():
    gang = native_gang(2, owner=JOB)
    asked = event(gang[1], "TriggeredScaleUp", "pod triggered scale-up")
    young = node("n2", spec={"taints": [{"key": "karpenter.sh/unregistered", "effect": "NoSchedule"}]})
    young["metadata"]["creationTimestamp"] = asked["lastTimestamp"]
    assert work(node(cpu="3"), *gang, asked) == "wait ScaleUpInProgress"
    assert work(node(cpu="3"), *gang, young) == "wait ScaleUpInProgress"


def test_with_its_group_unread_a_gang_is_neither_stuck_nor_waited_on_for_ever():
    pods = native_gang(2, owner=JOB, message=NO_CPU)[1:]
    assert work(node(cpu="3"), running_job(), *pods) == "unknown Unrecognized"
    assert work(node(), running_job(), *pods) == "wait HeldByRunningJob"
    assert "podgroups.scheduling.k8s.io" in judged(node(), *pods).unread


def test_a_group_that_does_not_exist_is_named():
    pods = native_gang(2, owner=JOB, message="")[1:]
    assert work(node(), JOB, *pods, scope=live()) == "stuck GangIncomplete"


@pytest.mark.parametrize(
    ("parallelism", "age", "expected"),
    [
        (2, "1h", "stuck GangIncomplete"),
        (2, "9s", "wait GangIncomplete"),
        (3, "1h", "unknown GangIncomplete"),
    ],
)
def test_a_gang_that_is_short_of_members(parallelism, age, expected):
    job = thing("Job", "work", spec={"parallelism": parallelism})
    assert work(node(cpu="64"), job, *native_gang(2, 3, owner=job, message="", age=age)) == expected


@pytest.mark.parametrize(("others", "verdict"), [([running_job(cpu="2")], "wait"), ([], "stuck")])
def test_missing_members_wait_as_their_quota_does(others, verdict):
    hard = {"requests.cpu": "4" if others else "2"}
    quota = thing("ResourceQuota", "compute", spec={"hard": hard}, status={"hard": hard, "used": hard})
    size = f"requests.cpu={hard['requests.cpu']}"
    refusal = f"forbidden: exceeded quota: compute, requested: requests.cpu=2, used: {size}, limited: {size}"
    objects = [node(cpu="64"), JOB, quota, event(JOB, "FailedCreate", refusal, first="1h"), *others]
    diagnosis = judged(*objects, *native_gang(1, 2, owner=JOB, message=""), target="job/work")
    assert [(f.verdict, f.cause) for f in diagnosis.findings] == [
        (verdict, "QuotaFull"),
        (verdict, "GangIncomplete"),
    ]


def test_a_quota_that_can_never_take_the_whole_gang_is_not_waited_for():
    job, hard = thing("Job", "work", spec={"parallelism": 3}), {"requests.cpu": "4"}
    quota = thing("ResourceQuota", "compute", spec={"hard": hard}, status={"hard": hard, "used": hard})
    size = "requests.cpu=4"
    refusal = f"forbidden: exceeded quota: compute, requested: requests.cpu=2, used: {size}, limited: {size}"
    objects = [
        node(cpu="64"),
        job,
        quota,
        event(job, "FailedCreate", refusal, first="1h"),
        running_job(cpu="2"),
    ]
    assert work(*objects, *native_gang(1, 3, owner=job, message="")).startswith("stuck")


def test_members_beyond_the_minimum_are_judged_one_by_one():
    meta = {"annotations": {"scheduling.k8s.io/group-name": "work"}}
    pods = members("pod group is not ready, 2 Pending, 1 minAvailable", meta)
    assert work(node(cpu="3"), running_job(), *pods) == "wait HeldByRunningJob"


def test_a_file_of_one_member_does_not_make_its_gang_incomplete():
    one = GANGS["volcano by its message"][0]
    assert work(node(), running_job(), one) == "wait HeldByRunningJob"
    assert work(node(), running_job(), one, scope=live()) == "stuck GangIncomplete"


def test_an_elastic_quota_is_held_by_its_namespace():
    pod = unscheduled(
        message="Pod team/work is rejected in PreFilter because ElasticQuota team is more than Max"
    )
    assert work(node(cpu="64"), pod, running_job(), target="pod/work") == WAITS
    assert work(node(cpu="64"), pod, wedged("other"), target="pod/work") == WEDGED


def holder(pod, cpu="4", **fields):
    return volcano_job("holder", cpu, phase="Running", pod=pod, namespace="ml", **fields)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([volcano_queue(cpu="4"), *holder(running_job)], WAITS),
        ([volcano_queue(cpu="4"), *holder(wedged)], WEDGED),
        ([volcano_queue(cpu="1"), *holder(running_job, "1")], NEVER),
        ([volcano_queue(state="Closed")], NEVER),
        ([volcano_queue("another")], NEVER),
        ([volcano_queue(cpu="4")], UNCLEAR),
        ([volcano_queue(cpu="4"), *volcano_job("leaked", "4", phase="Inqueue")[1:]], UNCLEAR),
        ([volcano_queue(), *holder(running_job, "8")], WAITS),
        ([volcano_queue(), service(cpu="7")], "stuck QueueHeldByServices"),
        (
            [
                *(volcano_queue(name, parent="all") for name in ("research", "sibling")),
                volcano_queue("all", cpu="4"),
                *holder(wedged, queue="sibling"),
            ],
            WEDGED,
        ),
    ],
)
def test_a_volcano_job_that_is_kept_out_of_its_queue(objects, expected):
    assert work(node(cpu="8"), *volcano_job(), *objects) == expected


def test_a_volcano_job_larger_than_the_cluster_is_never_let_in():
    assert work(node(), volcano_queue(), *volcano_job(cpu="5")) == NEVER


@pytest.mark.parametrize("phase", ["Pending", "Inqueue"])
@pytest.mark.parametrize(("pod", "expected"), [(running_job, WAITS), (wedged, WEDGED)])
def test_a_volcano_pod_waits_for_its_queue_although_the_nodes_have_room(phase, pod, expected):
    def refused(name, **fields):
        return unscheduled(name, "pod group is not ready, 1 Pending, 1 minAvailable", **fields)

    mine = volcano_job(phase=phase, pod=refused)
    assert work(node(cpu="64"), volcano_queue(cpu="4"), *holder(pod), *mine) == expected


OVER_LIMIT = (
    "OverLimit: {} quota has reached the allowable limit of CPU cores."
    " Limit is 4 cores, currently 4 cores allocated and workload requested {} cores."
)
OVER_QUOTA = (
    "NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 2 CPU cores, but"
    " research quota is 4 cores, while 4 cores are already allocated for non-preemptible pods."
)
IN_KAI = {"labels": {"kai.scheduler/queue": "research"}, "namespace": "ml"}


@pytest.mark.parametrize(
    ("message", "objects", "expected"),
    [
        (OVER_LIMIT.format("research", 2), [running_job(cpu="4", meta=IN_KAI)], WAITS),
        (OVER_LIMIT.format("research", 2), [wedged("other", cpu="4", meta=IN_KAI), running_job()], WEDGED),
        (OVER_LIMIT.format("research", 2), [wedged("other", cpu="2", meta=IN_KAI)], UNCLEAR),
        (OVER_LIMIT.format("research", 2), [wedged("other", cpu="3", meta=IN_KAI)], WEDGED),
        (OVER_LIMIT.format("research", 4.5), [running_job(cpu="4", meta=IN_KAI)], NEVER),
        (
            OVER_LIMIT.format("all", 2),
            [
                custom("scheduling.run.ai/v2", "Queue", "research", "", spec={"parentQueue": "all"}),
                running_job(cpu="4", meta=IN_KAI),
            ],
            WAITS,
        ),
        (
            OVER_QUOTA,
            [service(cpu="4", meta=IN_KAI, priority=125), running_job(meta=IN_KAI, priority=50)],
            "stuck QueueHeldByServices",
        ),
        ("QueueDoesNotExist: Queue 'research' does not exist.", [], NEVER),
        (
            "no nodes with enough resources were found: 1 node(s) didn't have enough resources: CPU cores.",
            [running_job(cpu="63")],
            "wait HeldByRunningJob",
        ),
    ],
)
def test_kai(message, objects, expected):
    pod = unscheduled(message=message, schedulerName="kai-scheduler")
    assert work(node(cpu="64"), pod, *objects, target="pod/work") == expected


def in_yunikorn(build, name, annotations=None, **fields):
    meta = {
        "labels": {"applicationId": name.partition("-")[0], "queue": "root.a"},
        "annotations": annotations or {},
    }
    return build(name, meta=meta, schedulerName="yunikorn", **fields)


def gathering(style="Soft", age="8m"):
    """A gang of two, of which one placeholder has a node."""
    parameters = {"yunikorn.apache.org/schedulingPolicyParameters": f"gangSchedulingStyle={style}"}
    flag = {"internal.yunikorn.apache.org/placeholder": "true"}
    no_room = "request is waiting for cluster resources become available"
    return [
        in_yunikorn(unscheduled, "work", parameters, message="", age=age, restartPolicy="Never"),
        in_yunikorn(running_job, "work-a", flag, cpu="2", age=age),
        in_yunikorn(unscheduled, "work-b", flag, message=no_room, age=age),
    ]


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([node(), running_job(cpu="2"), *gathering()], "wait HeldByRunningJob"),
        ([node(), service(cpu="2"), *gathering("Hard")], "stuck HeldByServices"),
        ([node(cpu="3"), *gathering("Hard")], "stuck GangTooLarge"),
        ([node(cpu="3"), *gathering()], WAITS),
        ([node(cpu="3"), *gathering(age="1h")], "stuck GangTooLarge"),
        (gathering(), WAITS),
    ],
)
def test_a_yunikorn_gang_is_judged_by_its_placeholders(objects, expected):
    assert work(*objects, target="pod/work") == expected


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([in_yunikorn(running_job, "other")], WAITS),
        ([in_yunikorn(wedged, "other"), running_job()], WEDGED),
        ([running_job()], UNCLEAR),
    ],
)
def test_a_full_yunikorn_queue(others, expected):
    skipped = {"conditions": [condition("PodScheduled", "False", reason="SchedulingSkipped")]}
    pod = in_yunikorn(unscheduled, "work", status=skipped)
    assert work(node(cpu="64"), pod, *others, target="pod/work") == expected


@pytest.mark.parametrize(
    ("reason", "others", "expected"),
    [
        ("Scheduling", [], UNCLEAR),
        ("Scheduling", [running_job()], "wait HeldByRunningJob"),
        ("ApplicationFailed", [], NEVER),
        ("Other", [], "stuck NoScheduler"),
        ("Other", [in_yunikorn(bound, "other", state=running())], UNCLEAR),
    ],
)
def test_yunikorn_speaks_by_events(reason, others, expected):
    pod = in_yunikorn(unscheduled, "work", message="", containers=[container(cpu="2")])
    assert work(node(), pod, event(pod, reason), *others, target="pod/work") == expected


@pytest.mark.parametrize(
    "message",
    [
        "1/1 tasks in gang unschedulable: pod group is not ready, 1 Pending, 1 minAvailable",
        "no nodes with enough resources were found: 1 node(s) didn't have enough resources: CPU cores.",
        "request is waiting for cluster resources become available",
    ],
)
def test_a_scheduler_is_known_by_its_words_alone(message):
    assert (
        work(node(), running_job(), unscheduled(message=message), target="pod/work")
        == "wait HeldByRunningJob"
    )


def test_volcano_reclaims_from_pods_of_any_priority():
    message = (
        "Pod a/b can possibly be assigned to n1, once resource is released and minAvailable is satisfied"
    )
    pod = unscheduled(message=message, status={"nominatedNodeName": "n1"})
    assert work(node(), service(meta=deleting("-20s")), pod, target="pod/work") == "wait HeldByTerminatingPod"


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], "stuck HeldByStuckPod"),
        ([node("n2", cpu="2"), running_job(cpu="2", nodeName="n2")], "wait HeldByRunningJob"),
        ([node("n2", cpu="2"), wedged("new", cpu="2", age="1m", nodeName="n2")], "wait HeldByStartingPod"),
    ],
)
def test_two_gangs_that_each_hold_half_of_the_room_need_room_from_elsewhere(others, expected):
    objects = [node(), *others]
    for name in "ab":
        objects += native_gang(1, 2, name, NO_CPU, age="10m")
        objects.append(running_job(f"{name}-9", "2", schedulingGroup={"podGroupName": name}))
    assert work(*objects, target="pod/a-0") == expected


GPU = {"nvidia.com/gpu": "1"}
NO_GPUS = "no nodes with enough resources were found: 1 node(s) didn't have enough resources: GPUs."


@pytest.mark.parametrize(
    ("sharer", "expected"), [(running_job, "wait HeldByRunningJob"), (service, "stuck HeldByServices")]
)
def test_a_shared_gpu_is_held_for_as_long_as_its_sharers_run(sharer, expected):
    meta = {"labels": {"runai-gpu-group": "a"}}
    keeper = service(
        "keeper", containers=[container(**GPU)], meta=meta | {"namespace": "kai-resource-reservation"}
    )
    pod = unscheduled(message=NO_GPUS, containers=[container(**GPU)])
    assert work(node(**GPU), keeper, sharer(meta=meta), pod, target="pod/work") == expected


def test_a_part_of_a_gpu_waits_for_a_job_that_has_all_of_it():
    pod = unscheduled(message=NO_GPUS, meta={"annotations": {"gpu-fraction": "0.5"}})
    job = running_job(containers=[container(**GPU)])
    assert work(node(**GPU), job, pod, target="pod/work") == "wait HeldByRunningJob"


@pytest.mark.parametrize(("pod", "expected"), [(running_job, WAITS), (wedged, WEDGED)])
def test_a_volcano_job_holds_its_queue_although_its_group_was_not_read(pod, expected):
    job, _, member = volcano_job("holder", "4", pod=pod)
    job["spec"]["queue"] = "research"
    assert work(node(cpu="8"), volcano_queue(cpu="4"), *volcano_job(), job, member) == expected
