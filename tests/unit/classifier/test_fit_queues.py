"""`fit` of workloads that would pass through a queue, or start as a gang."""

import pytest

from conformance.classifier.simulate.fit import fit
from conformance.classifier.simulate.manifests import parse_manifests
from tests.objects import EVERYTHING, NOW, container, live, node, running_job, snapshot_of, wedged
from tests.queues import (
    KUEUE,
    admitted,
    cluster_queue,
    custom,
    native_gang,
    queued,
    volcano_job,
    volcano_queue,
)

IN_KUEUE = {"labels": {"kueue.x-k8s.io/queue-name": "shared"}}
IN_GANG = {"schedulingGroup": {"podGroupName": "work"}}


def job(name="new", count=1, meta=None, pod_meta=None, **spec):
    template = {"metadata": pod_meta or {}, "spec": {"containers": [container(cpu="2")], **spec}}
    return custom("batch/v1", "Job", name, meta=meta, spec={"parallelism": count, "template": template})


def flavor(**spec):
    return custom(KUEUE, "ResourceFlavor", "default", "", spec=spec)


def said(manifests, *cluster, scope=None):
    diagnosis = fit(snapshot_of(cluster, scope or live()), NOW, parse_manifests(manifests, None))
    return " ".join([diagnosis.verdict, *(finding.cause for finding in diagnosis.findings)])


@pytest.mark.parametrize(
    ("count", "objects", "expected"),
    [
        (2, [*cluster_queue(), flavor()], "ok"),
        (3, [*cluster_queue(), flavor()], "stuck QueueCannotAdmit"),
        (1, [], "stuck QueueCannotAdmit"),
        (1, [*cluster_queue(stopPolicy="Hold"), flavor()], "stuck QueueCannotAdmit"),
        (1, [*cluster_queue(), flavor(), *admitted()], "wait WaitingInQueue"),
        (1, [*cluster_queue(), flavor(), *admitted(wedged, namespace="ml")], "stuck QueueHeldByStuckWork"),
        (
            1,
            [*cluster_queue(), flavor(nodeTaints=[{"key": "a", "effect": "NoSchedule"}])],
            "stuck QueueCannotAdmit",
        ),
        (1, [*cluster_queue(), flavor(nodeLabels={"pool": "a"})], "unknown Unrecognized"),
        (1, [*cluster_queue(admissionChecks=["capacity"]), flavor()], "unknown Unrecognized"),
        (
            1,
            [*cluster_queue(queueingStrategy="StrictFIFO"), flavor(), *queued(cpu="9")],
            "stuck QueueBlocked",
        ),
    ],
)
def test_kueue_admits_all_of_a_job_or_none(count, objects, expected):
    assert said([job(count=count, meta=IN_KUEUE)], node(cpu="64"), *objects) == expected


def test_a_later_workload_queues_behind_an_earlier_one():
    jobs = [job(name, 2, IN_KUEUE) for name in "ab"]
    assert said(jobs, node(cpu="64"), *cluster_queue(), flavor()) == "wait WaitingInQueue"


@pytest.mark.parametrize("new", [job(meta=IN_KUEUE), job(**IN_GANG), job(schedulerName="volcano")])
def test_a_queue_or_group_that_was_not_read_is_not_ok(new):
    scope = live(
        read=frozenset(name for name in EVERYTHING if "queues" not in name and "podgroups" not in name)
    )
    assert said([new], node(), scope=scope) == "unknown Unrecognized"


@pytest.mark.parametrize(
    ("counts", "minimum", "others", "expected"),
    [
        ([2], 2, [], "ok"),
        ([2], 2, [running_job(cpu="1")], "wait HeldByRunningJob"),
        ([3], 3, [], "stuck GangTooLarge"),
        ([3], 2, [], "wait HeldByRunningJob"),
        ([2], 3, [], "stuck GangIncomplete"),
        ([1, 1], 2, [], "ok"),
        ([1, 2], 3, [], "stuck GangTooLarge"),
    ],
)
def test_a_gang_that_comes_with_its_group(counts, minimum, others, expected):
    jobs = [job(f"part-{index}", count, **IN_GANG) for index, count in enumerate(counts)]
    assert said([*native_gang(0, minimum), *jobs], node(), *others).startswith(expected)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([volcano_queue("default", cpu="2")], "ok"),
        ([volcano_queue("default", cpu="1")], "stuck QueueCannotAdmit"),
        (
            [volcano_queue("default", cpu="2"), *volcano_job(queue="default", phase="Running", pod=wedged)],
            "stuck QueueHeldByStuckWork",
        ),
    ],
)
def test_a_volcano_queue(objects, expected):
    assert said([job(schedulerName="volcano")], node(cpu="64"), *objects) == expected


@pytest.mark.parametrize(
    ("spec", "cpus", "capability", "expected"),
    [
        ({}, "6", "6", "ok"),
        ({}, "5", "6", "stuck"),
        ({}, "6", "5", "stuck"),
        ({"minAvailable": 2}, "5", "6", "wait"),
        ({"queue": "absent"}, "6", "6", "stuck"),
    ],
)
def test_a_volcano_job_is_one_gang_of_all_its_tasks(spec, cpus, capability, expected):
    tasks = [{"replicas": count, "template": job()["spec"]["template"]} for count in (1, 2)]
    new = custom("batch.volcano.sh/v1alpha1", "Job", "new", spec={"tasks": tasks, **spec})
    assert said([new], node(cpu=cpus), volcano_queue("default", cpu=capability)).split()[0] == expected


@pytest.mark.parametrize(("team", "expected"), [("a", "ok"), ("b", "stuck QueueCannotAdmit")])
def test_a_queues_namespace_selector_goes_by_labels(team, expected):
    queue = cluster_queue(namespaceSelector={"matchLabels": {"team": "a"}})
    namespace = custom("v1", "Namespace", "team", "", meta={"labels": {"team": team}})
    assert said([job(meta=IN_KUEUE)], node(), *queue, flavor(), namespace) == expected
