"""Nodes that are on their way, and machines that a service provides for each pod."""

import pytest

from tests.objects import (
    ago,
    answer,
    bound,
    condition,
    container,
    deleting,
    ended,
    event,
    judged,
    node,
    service,
    thing,
    unscheduled,
)

NOT_READY = "node.kubernetes.io/not-ready"
KARPENTER = {"karpenter.sh/nodepool": "main"}
GPU = "nvidia.com/gpu"
FULL = node(), service()


def young(*taints, age="3m", ready=None, **more):
    made = node("new", spec={"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]}, **more)
    made["metadata"]["creationTimestamp"] = ago(age)
    made["status"]["conditions"] = [ready or condition("Ready", str(NOT_READY not in taints), age)]
    return made


def node_claim(**fields):
    status = {"nodeName": "new"} | fields.pop("status", {})
    return thing("NodeClaim", "new", meta={"namespace": ""}, status=status, **fields)


@pytest.mark.parametrize(
    ("others", "helps"),
    [
        ([young(NOT_READY)], True),
        ([young("node.cloudprovider.kubernetes.io/uninitialized", "node.cilium.io/agent-not-ready")], True),
        ([young("readiness.k8s.io/drivers")], True),
        (
            [
                young("any.test/key", labels=KARPENTER),
                node_claim(spec={"startupTaints": [{"key": "any.test/key"}]}),
            ],
            True,
        ),
        ([young("any.test/key", labels=KARPENTER), node_claim()], False),
        ([young("any.test/key")], False),
        ([young(NOT_READY, "dedicated")], False),
        ([young(NOT_READY, cpu="1")], False),
        ([young(NOT_READY, age="16m")], False),
        ([young(NOT_READY, age="10m", ready=condition("Ready", "False", "2m"))], False),
        ([young("node.kubernetes.io/unreachable", ready=condition("Ready", "Unknown", "1m"))], False),
    ],
)
def test_a_young_node_helps_only_if_it_is_starting_and_would_take_the_pod(others, helps):
    assert answer(*FULL, *others, unscheduled()) == (
        "wait ScaleUpInProgress" if helps else "stuck HeldByServices"
    )


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ([young(labels={"cloud.google.com/gke-accelerator": "l4"})], "wait"),
        ([young(labels={"cloud.google.com/gke-accelerator": "l4"}, age="20m")], "stuck"),
        ([young(labels=KARPENTER), node_claim(status={"allocatable": {GPU: "2"}})], "wait"),
        ([young(labels=KARPENTER), node_claim(status={"allocatable": {GPU: "1"}})], "stuck"),
        ([young(labels=KARPENTER), node_claim(spec={"resources": {"requests": {GPU: "2"}}})], "wait"),
        ([young(labels=KARPENTER)], "wait"),
        ([young(labels=KARPENTER | {"karpenter.sh/initialized": "true"})], "stuck"),
        ([young(NOT_READY, labels=KARPENTER)], "stuck"),
        ([young(**{GPU: "0"})], "wait"),
        ([young()], "stuck"),
    ],
)
def test_a_node_whose_gpus_are_not_registered_yet_is_still_starting(others, verdict):
    message = f"0/2 nodes are available: 2 Insufficient {GPU}."
    pod = unscheduled(message=message, containers=[container(**{GPU: "2"})])
    assert answer(*FULL, *others, pod).split()[0] == verdict


@pytest.mark.parametrize(
    ("cpu", "fields", "verdict"),
    [
        ("8", {"age": "2m"}, "wait"),
        ("1", {"age": "2m"}, "stuck"),
        ("8", {"age": "20m"}, "stuck"),
        ("8", {"age": "2m", "spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}, "stuck"),
    ],
)
def test_a_machine_that_has_yet_to_register_is_awaited(cpu, fields, verdict):
    launched = node_claim(status={"nodeName": "", "allocatable": {"cpu": cpu, "pods": "58"}}, **fields)
    assert answer(*FULL, launched, unscheduled()).split()[0] == verdict


def test_the_first_node_of_a_cluster_is_awaited():
    pod = unscheduled(message="no nodes available to schedule pods")
    assert answer(young(NOT_READY), pod) == "wait ScaleUpInProgress"


def test_nodes_that_are_replaced_again_and_again_make_one_bounded_wait():
    pod = unscheduled()
    asked = event(pod, "TriggeredScaleUp", "pod triggered scale-up", last="4m", first="50m")
    assert answer(*FULL, young(NOT_READY), pod, asked) == "unknown ScaleUpInProgress"


def test_a_young_node_does_not_hide_a_missing_claim():
    pod = unscheduled(message='0/2 nodes are available: persistentvolumeclaim "data" not found.')
    assert answer(*FULL, young(NOT_READY), pod) == "stuck ClaimMissing"


def test_karpenters_word_about_one_pod_counts_for_its_siblings():
    job = thing("Job", "work", spec={"parallelism": 2})
    told, untold = (unscheduled(name, age="8m", owner=job) for name in ("work-a", "work-b"))
    nominated = event(told, "Nominated", "Pod should schedule on: nodeclaim/main-x", first="7m")
    assert answer(*FULL, job, told, untold, nominated) == "wait ScaleUpInProgress"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            "Pod not supported on Fargate: volumes not supported: logs is of an unsupported volume Type",
            "NotSupportedHere",
        ),
        (
            "Misconfigured Fargate Profile: fargate profile main blocked for new launches due to: role",
            "NotSupportedHere",
        ),
        (
            "Pod not supported on Fargate: volumes not supported: a not supported because: PVC b not bound",
            "ClaimUnbound",
        ),
        ("Your pod's cpu/memory requirements exceed the max Fargate configuration", "NotSupportedHere"),
        ("Your AWS account is currently blocked and thus cannot launch any Fargate pods", "NotSupportedHere"),
    ],
)
def test_fargates_refusals_are_final(message, cause):
    pod = unscheduled(message="", schedulerName="fargate-scheduler")
    assert answer(node(), pod, event(pod, "FailedScheduling", message, "50m")) == f"stuck {cause}"


@pytest.mark.parametrize(
    ("new", "asked", "expected"),
    [
        (young(), "18m", "wait ScaleUpInProgress"),
        (young(), "50m", "unknown ScaleUpInProgress"),
        (young(age="16m"), "18m", "stuck ResourceNotOffered"),
        (young("dedicated"), "18m", "stuck ResourceNotOffered"),
    ],
)
def test_a_node_that_was_asked_for_is_given_time_to_register_its_devices(new, asked, expected):
    message = f"0/2 nodes are available: 2 Insufficient {GPU}."
    pod = unscheduled(message=message, containers=[container(**{GPU: "2"})])
    assert answer(*FULL, new, pod, event(pod, "TriggeredScaleUp", last=asked)) == expected


NOMINATED = {"nominatedNodeName": "n1"}


@pytest.mark.parametrize("status", [NOMINATED, {}])
@pytest.mark.parametrize(
    ("reason", "began", "verdict"),
    [
        ("Provisioning", "1m", "wait"),
        ("Provisioning", "40m", "unknown"),
        ("ProvisioningFailed", "1m", "wait"),
        ("ProvisioningFailed", "9m", "stuck"),
    ],
)
def test_a_volume_is_timed_from_its_first_attempt_and_not_by_the_pods_age(status, reason, began, verdict):
    claim = thing("PersistentVolumeClaim", "data", "3h", status={"phase": "Pending"})
    pod = unscheduled(age="3h", status=status, volumes=[{"persistentVolumeClaim": {"claimName": "data"}}])
    assert answer(node(), claim, pod, event(claim, reason, first=began)) == f"{verdict} ClaimUnbound"


@pytest.mark.parametrize(("freed", "verdict"), [("1m", "wait"), ("40m", "unknown")])
def test_a_nomination_is_no_older_than_the_room_for_it(freed, verdict):
    done = bound("done", ended("3h", freed, 0, "Completed"), status={"phase": "Succeeded"})
    assert answer(node(), done, unscheduled(age="3h", status=NOMINATED)).split()[0] == verdict


def test_preemption_names_its_victims_alone():
    marked = {"conditions": [condition("DisruptionTarget", "True", reason="PreemptionByScheduler")]}
    leaving = service("victim", meta=deleting("-10s"), status=marked), service("other", meta=deleting("-1h"))
    (finding,) = judged(node(), *leaving, unscheduled(status=NOMINATED, priority=9)).findings
    assert "Room is being made on node n1 by stopping Pod team/victim." in finding.evidence
