"""Kueue. Messages follow the format strings of its source, and the expected answers are model-labelled."""

import pytest

from tests.objects import (
    EVERYTHING,
    ago,
    answer,
    condition,
    event,
    judged,
    live,
    node,
    running_job,
    service,
    thing,
    unscheduled,
    wedged,
)
from tests.queues import (
    IN_USE,
    KUEUE,
    admission,
    admitted,
    cluster_queue,
    custom,
    entry,
    queued,
    quota,
    refused,
    suspended_job,
)

WAITS, UNCLEAR = "wait WaitingInQueue", "unknown WaitingInQueue"
WEDGED, NEVER = "stuck QueueHeldByStuckWork", "stuck QueueCannotAdmit"
TOO_LARGE = "insufficient quota for cpu in flavor {}, request > maximum capacity (9 > 4)"
QUEUE = cluster_queue()
GATED = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}], "message": ""}


def work(*objects, target="job/work", **options):
    return answer(node(cpu="64"), *objects, target=target, **options)


def without(*resources):
    return live(read=EVERYTHING - set(resources), refused=frozenset(resources))


def test_the_chain_crosses_namespaces_and_names_its_root():
    holder = admitted(unscheduled, namespace="ml")
    root = wedged("typo", cpu="3", meta={"namespace": "etl"}, restartPolicy="Never")
    (finding,) = judged(node(), *QUEUE, *holder, root, *queued(), target="job/work").findings
    assert (finding.verdict, finding.cause) == ("stuck", "QueueHeldByStuckWork")
    assert (
        finding.chain[0] == "Job ml/holder holds quota of ClusterQueue shared, and is stuck (HeldByStuckPod)."
    )
    assert finding.chain[1].startswith("Pod etl/typo holds ")
    assert finding.chain[1].endswith("(ImageNotFound).")


@pytest.mark.parametrize("queues", [QUEUE, []], ids=["queues read", "workloads alone"])
@pytest.mark.parametrize(
    ("holders", "expected"),
    [
        (admitted(), WAITS),
        (admitted(wedged), WEDGED),
        (admitted(cpu="2") + admitted(wedged, "other", "2"), WAITS),
        (admitted(cpu="1") + admitted(wedged, "other", "3"), WEDGED),
        ([web := service(), entry(web, status=admission())], "stuck QueueHeldByServices"),
        ([entry(thing("Job", "gone"), status=admission())], UNCLEAR),
        (admitted(wedged, conditions=[condition("Finished", "True")]), UNCLEAR),
        (admitted(wedged, conditions=[condition("Finished", "True", "5s")]), WAITS),
    ],
)
def test_the_holders_of_the_quota_decide(queues, holders, expected):
    assert work(*queues, *holders, *queued()) == expected


def test_a_holder_whose_pods_are_refused_is_stuck():
    job = thing("Job", "holder")
    refusal = event(
        job, "FailedCreate", 'pods "x" is forbidden: serviceaccount "trainer" not found', first="1h"
    )
    assert work(*QUEUE, job, refusal, entry(job, status=admission()), *queued()) == WEDGED


def test_a_message_from_before_more_was_taken_promises_nothing():
    holders = admitted(cpu="1") + admitted(wedged, "other", "3")
    assert work(*QUEUE, *holders, *queued(status=refused(IN_USE.replace("2 more", "1 more")))) == WEDGED


@pytest.mark.parametrize(
    ("age", "more", "expected"),
    [
        ("20m", {"conditions": [condition("PodsReady", "False", "20m", reason="WaitForStart")]}, WAITS),
        ("3h", {"conditions": [condition("PodsReady", "False", "3h", reason="WaitForStart")]}, UNCLEAR),
        ("3h", {"conditions": [condition("PodsReady", "True", "3h")]}, WEDGED),
        ("1h", {"spec": {"maximumExecutionTimeSeconds": 7200}}, WAITS),
        ("3h", {"spec": {"maximumExecutionTimeSeconds": 7200}}, UNCLEAR),
    ],
)
def test_a_wedged_holder_that_kueue_will_evict_is_a_bounded_wait(age, more, expected):
    assert work(*QUEUE, *admitted(wedged, age=age, **more), *queued()) == expected


@pytest.mark.parametrize(
    ("message", "reason", "expected"),
    [
        ("flavor default doesn't match node affinity", "Pending", NEVER),
        ("flavor default not found", "Pending", NEVER),
        (f"{IN_USE}, untolerated taint {{spot  NoSchedule <nil>}} in flavor spot", "Pending", WAITS),
        (f"{TOO_LARGE.format('spot')}, {IN_USE}", "WaitingForQuota", WAITS),
        (f"{TOO_LARGE.format('default').replace('cpu', 'memory')}, {IN_USE}", "Pending", NEVER),
        ("resource example.com/gpu unavailable in ClusterQueue", "Pending", NEVER),
        ("workload namespace doesn't match ClusterQueue selector", "Pending", NEVER),
        ("ClusterQueue shared is inactive", "Suspended", NEVER),
        ("LocalQueue shared is stopped", "Inadmissible", NEVER),
        ("words of a later version", "NoMatchingFlavor", NEVER),
        ("Admission is gated by: example.com/budget", "AdmissionGated", "wait SchedulingGated"),
        (f"{IN_USE}. Pending the preemption of 1 workload(s)", "Pending", WAITS),
    ],
)
def test_flavors_are_alternatives_and_resources_are_not(message, reason, expected):
    assert work(*QUEUE, *admitted(), *queued(status=refused(message, reason))) == expected


@pytest.mark.parametrize(("of_spot", "expected"), [("", WAITS), (", flavor spot not found", WEDGED)])
def test_only_a_flavor_that_it_may_use_gives_hope(of_spot, expected):
    queues = cluster_queue("shared", quota("4"), quota("4", "spot"))
    holders = admitted(wedged) + admitted(name="other", flavor="spot")
    assert work(*queues, *holders, *queued(status=refused(IN_USE + of_spot))) == expected


def test_a_later_pod_set_that_can_never_fit_is_found_by_the_sums():
    job, workload = queued()
    workload["spec"]["podSets"].append(workload["spec"]["podSets"][0] | {"name": "workers", "count": 2})
    assert work(*QUEUE, *admitted(), job, workload) == NEVER
    workload["spec"]["podSets"][1]["minCount"] = 1
    assert work(*QUEUE, *admitted(), job, workload) == WAITS


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ({}, {}, WAITS),
        ({"borrowingLimit": "1"}, {}, WEDGED),
        ({}, {"lendingLimit": "1"}, WEDGED),
        ({"borrowingLimit": "2"}, {"lendingLimit": "2"}, WAITS),
    ],
)
def test_a_cohort_lends_within_its_limits(own, other, expected):
    queues = cluster_queue("shared", quota("4", **own), cohortName="all")
    queues += cluster_queue("spare", quota("4", **other), cohortName="all")
    holders = admitted(wedged) + admitted(name="other", queue="spare")
    assert work(*queues, *holders, *queued()) == expected


def test_a_wedged_borrower_in_another_branch_of_the_cohorts_is_the_root():
    queues = cluster_queue(cohortName="left") + cluster_queue("spare", quota("0"), cohortName="right")
    cohorts = [custom(KUEUE, "Cohort", name, "", spec={"parentName": "top"}) for name in ("left", "right")]
    holder = admitted(wedged, queue="spare", namespace="ml")
    (finding,) = judged(*queues, *cohorts, *holder, *queued(), target="job/work").findings
    assert finding.chain == ("Job ml/holder holds quota of cohort top, and is stuck (ImageNotFound).",)


def test_cohorts_that_are_each_others_parents_get_an_answer():
    cohorts = [custom(KUEUE, "Cohort", a, "", spec={"parentName": b}) for a, b in ("ab", "ba")]
    assert work(*cluster_queue(cohortName="a"), *cohorts, *admitted(), *queued()) == WAITS


def test_what_it_may_preempt_once_a_job_has_ended_is_not_called_stuck():
    queues = cluster_queue(preemption={"withinClusterQueue": "LowerPriority"})
    holders = admitted(wedged, cpu="2") + admitted(name="other", cpu="2", spec={"priority": 9})
    assert work(*queues, *holders, *queued(cpu="4", priority=0)) == WEDGED
    assert work(*queues, *holders, *queued(cpu="4", priority=5)) == WAITS


@pytest.mark.parametrize(("rule", "expected"), [("Any", WAITS), ("Never", WEDGED)])
def test_nor_is_what_it_may_reclaim_from_a_borrower(rule, expected):
    queues = cluster_queue(cohortName="all", preemption={"reclaimWithinCohort": rule})
    queues += cluster_queue("spare", quota("0"), cohortName="all")
    holders = admitted(cpu="2") + admitted(wedged, "other", "2", "spare")
    assert work(*queues, *holders, *queued(cpu="4")) == expected


@pytest.mark.parametrize(
    ("ahead", "holders", "strategy", "expected"),
    [
        (queued("head", "9", age="2h", status={}), [], "StrictFIFO", "stuck QueueBlocked"),
        (queued("head", "9", age="2h", status={}), admitted(), "StrictFIFO", "stuck QueueBlocked"),
        (queued("head", "9", age="2h", status={}), admitted(), "BestEffortFIFO", WAITS),
        (queued("head", "9", age="9m", status={}), admitted(), "StrictFIFO", WAITS),
        (queued("head", "9", age="9m", status={}, priority=1), [], "StrictFIFO", "stuck QueueBlocked"),
        (queued("head", "9", age="2h", status={}, active=False), admitted(), "StrictFIFO", WAITS),
        (queued("head", "4", age="2h"), admitted(cpu="2"), "StrictFIFO", WAITS),
        (queued("head", "4", age="2h"), admitted(wedged, cpu="2"), "StrictFIFO", "stuck QueueBlocked"),
        ([], [], "StrictFIFO", UNCLEAR),
    ],
)
def test_a_strict_queue_moves_only_as_its_head_does(ahead, holders, strategy, expected):
    assert work(*cluster_queue(queueingStrategy=strategy), *ahead, *holders, *queued(status={})) == expected


def test_a_preemption_is_timed_from_the_eviction():
    preempted = [condition("Evicted", "True", "5s", reason="Preempted")]
    holder = [web := service(), entry(web, status=admission(conditions=preempted))]
    assert (
        work(*QUEUE, *holder, *queued(status=refused(f"{IN_USE}. Pending the preemption of 1 workload(s)")))
        == WAITS
    )


def evicted(reason, age="1h", **status):
    return {"conditions": [condition("Evicted", "True", age, reason=reason)], **status}


def reserved(age, state="Pending"):
    status = admission(age=age) | {"admissionChecks": [{"name": "capacity", "state": state}]}
    return status | {"conditions": status["conditions"][:1]}


@pytest.mark.parametrize(
    ("status", "active", "expected"),
    [
        (evicted("Deactivated"), False, "wait Suspended"),
        (evicted("DeactivatedDueToMaximumExecutionTimeExceeded"), False, "stuck Deactivated"),
        (evicted("InactiveWorkloadRequeuingLimitExceeded"), False, "stuck Deactivated"),
        (evicted("DeactivatedDueToAdmissionCheck"), True, WAITS),
        (
            evicted("PodsReadyTimeout", "1m", requeueState={"count": 1, "requeueAt": ago("-1m")}),
            True,
            "wait Requeued",
        ),
        (
            evicted("PodsReadyTimeout", "1m", requeueState={"count": 7, "requeueAt": ago("-9m")}),
            True,
            "unknown Requeued",
        ),
        (reserved("10m"), True, "wait AdmissionCheckPending"),
        (reserved("1h"), True, "unknown AdmissionCheckPending"),
        (reserved("1h", "Rejected"), True, "stuck Deactivated"),
        (admission(age="2s"), True, "wait AdmittedNotReleased"),
        (admission(), True, "stuck AdmittedNotReleased"),
        (admission() | {"clusterName": "worker-1"}, True, "unknown AdmittedNotReleased"),
    ],
)
def test_each_stage_of_a_workload(status, active, expected):
    assert work(*QUEUE, *admitted(), *queued(status=status, active=active)) == expected


def test_a_wait_behind_a_job_that_runs_on_another_cluster_has_no_limit():
    job = thing(
        "Job", "holder", spec={"managedBy": "kueue.x-k8s.io/multikueue"}, status={"active": 1, "ready": 1}
    )
    assert work(*QUEUE, job, entry(job, status=admission()), *queued()) == WAITS


@pytest.mark.parametrize(
    ("reason", "message", "age", "expected"),
    [
        ("WorkloadPriorityClassNotFound", "high", "1h", NEVER),
        ("Suspended", "Job suspended", "1m", WAITS),
        ("Suspended", "Job suspended", "1h", UNCLEAR),
    ],
)
def test_a_job_that_has_no_workload(reason, message, age, expected):
    job = suspended_job(age=age)
    assert work(*QUEUE, job, event(job, reason, message)) == expected


@pytest.mark.parametrize(("age", "expected"), [("1h", "stuck GangIncomplete"), ("9s", "wait GangIncomplete")])
def test_a_group_of_pods_is_incomplete_since_its_newest_member(age, expected):
    meta = {"labels": {"kueue.x-k8s.io/pod-group-name": "ranks"}}
    pods = [unscheduled(meta=meta, **GATED), unscheduled("second", age=age, meta=meta, **GATED)]
    said = event(pods[0], "ErrWorkloadCompose", "'ranks' group has fewer runnable pods than expected")
    assert work(*pods, said, target="pod/work") == expected


def test_each_pod_of_a_deployment_has_its_own_workload():
    replicas = thing("ReplicaSet", "work", spec={"replicas": 2})
    first, second = service("a", owner=replicas), unscheduled("b", owner=replicas, **GATED)
    entries = entry(first, status=admission()), entry(second, status=refused())
    assert work(*QUEUE, replicas, first, second, *entries, target="rs/work") == "stuck QueueHeldByServices"


def test_a_gate_of_another_system_is_a_hold_although_kueue_has_admitted_the_pod():
    pod = unscheduled(message="", schedulingGates=[{"name": "example.com/approval"}])
    assert work(pod, entry(pod, status=admission()), target="pod/work") == "wait SchedulingGated"


def test_the_jobs_of_a_jobset_wait_for_what_it_waits_for():
    jobset = custom("jobset.x-k8s.io/v1alpha2", "JobSet", "set", spec={"suspend": True})
    job = thing("Job", "work", owner=jobset, spec={"suspend": True})
    rest = [*QUEUE, *admitted(wedged), job, entry(jobset, status=refused())]
    assert work(jobset, *rest, target="jobset/set") == WEDGED
    assert work(*rest, target="jobset/set") == WEDGED


def test_a_workload_of_a_kind_that_was_not_read_is_seen_by_its_entry():
    owner = custom("kubeflow.org/v1", "PyTorchJob", "train")
    diagnosis = judged(node(), running_job(), entry(owner, status=refused("LocalQueue shared doesn't exist")))
    assert [(f.kind, f.verdict, f.cause) for f in diagnosis.findings] == [
        ("PyTorchJob", "stuck", "QueueCannotAdmit")
    ]


@pytest.mark.parametrize(
    ("objects", "scope", "expected", "unread"),
    [
        ([suspended_job()], without("workloads", "localqueues", "clusterqueues"), UNCLEAR, "workloads"),
        ([*admitted(), *queued()], without("localqueues", "clusterqueues"), WAITS, "clusterqueues"),
        ([*QUEUE, *queued()], live(namespace="team"), UNCLEAR, "workloads in other namespaces"),
        (
            [*QUEUE, *admitted(wedged), *queued()],
            live(namespace="team"),
            WEDGED,
            "workloads in other namespaces",
        ),
        (
            [*QUEUE, *admitted(wedged, cpu="2"), *queued()],
            live(namespace="team"),
            UNCLEAR,
            "workloads in other namespaces",
        ),
        (
            [
                *QUEUE,
                *admitted(cpu="1"),
                *queued(cpu="4", status=refused(IN_USE.replace("2 more", "4 more"))),
            ],
            live(namespace="team"),
            UNCLEAR,
            "workloads in other namespaces",
        ),
    ],
)
def test_what_was_not_read_is_said_and_bounds_the_wait(objects, scope, expected, unread):
    assert work(*objects, scope=scope) == expected
    assert unread in judged(*objects, scope=scope).unread
