"""The checks that go by the cluster's own objects, and so can catch the classifier being wrong."""

import json
from dataclasses import replace

import msgspec
import pytest

from checks.test_scenarios import text_for_end_users_names_nothing_in_the_cluster
from conformance.classifier import Target, Until
from conformance.classifier.model.kinds import find_kind
from conformance.suite.observation import observe
from conformance.suite.proofs import ClusterObjects
from conformance.suite.steps.expect import Expect
from tests.objects import (
    IMAGE,
    bound,
    condition,
    ended,
    event,
    live,
    node,
    running,
    snapshot_of,
    thing,
    wedged,
)

JOB = thing("Job", "work", spec={"parallelism": 1})
DEPLOYMENT = thing("Deployment", "work", spec={"replicas": 2})
REPLICAS = thing("ReplicaSet", "work-1", owner=DEPLOYMENT, spec={"replicas": 2})


def objects_of(*objects):
    raw = {}
    for one in objects:
        raw.setdefault(find_kind(one["kind"], one["apiVersion"]), []).append(msgspec.Raw(json.dumps(one)))
    return ClusterObjects(raw, "team")


def pod(name, state, owner):
    return bound(name, state, owner=owner, more={"restartCount": 0})


@pytest.mark.parametrize(
    ("workload", "objects", "started"),
    [
        ("Job/work", [JOB], False),
        ("Job/work", [JOB, wedged("work-a", owner=JOB)], False),
        ("Job/work", [JOB, pod("other", running(), None)], False),
        ("Job/work", [JOB, pod("work-a", running(), JOB)], True),
        ("Job/work", [JOB | {"status": {"conditions": [condition("Complete", "True")]}}], True),
        ("Job/absent", [JOB], False),
        ("Deployment/work", [DEPLOYMENT, REPLICAS, pod("a", running(), REPLICAS)], False),
        ("Deployment/work", [DEPLOYMENT, REPLICAS, *(pod(name, running(), REPLICAS) for name in "ab")], True),
        ("Deployment/work", [DEPLOYMENT | {"spec": {"replicas": 0}}], True),
        (
            "Pod/a",
            [pod("a", {"terminated": {"exitCode": 128, "startedAt": "1970-01-01T00:00:00Z"}}, None)],
            False,
        ),
        ("Pod/a", [pod("a", ended(code=0), None)], True),
        (None, [JOB], False),
        (None, [], True),
    ],
)
def test_ok_needs_the_wanted_pods_to_have_run(workload, objects, started):
    assert (objects_of(*objects).unstarted(workload and Target.parse(workload)) == []) is started


def up(owner, ready, policy="Always"):
    status = {"conditions": [condition("Ready", str(ready))]}
    return bound("a", running(), owner=owner, status=status, restartPolicy=policy)


def rolled_out(updated, observed=2):
    status = {"observedGeneration": observed, "updatedReplicas": updated}
    return thing("StatefulSet", "work", meta={"generation": 2}, spec={"replicas": 1}, status=status)


def ended_as(state):
    return JOB | {"status": {"conditions": [condition(state, "True")]}}


@pytest.mark.parametrize(
    ("objects", "furthest"),
    [
        ([up(None, False)], "started"),
        ([up(None, True)], "completed"),
        ([up(None, True, "Never")], "ready"),
        ([bound("a", ended(), status={"phase": "Failed"})], "started"),
        ([JOB, up(JOB, True, "Never")], "ready"),
        ([ended_as("Complete"), bound("a", ended(code=0), owner=JOB, restartPolicy="Never")], "completed"),
        ([bound("a", ended(code=0), restartPolicy="Always")], "started"),
        ([ended_as("Failed")], "started"),
        ([ended_as("Complete")], "completed"),
        ([rolled_out(1), up(rolled_out(1), True)], "completed"),
        ([rolled_out(0), up(rolled_out(0), True)], "started"),
        ([rolled_out(1, observed=1), up(rolled_out(1), True)], "started"),
    ],
)
def test_ok_under_until_needs_readiness_or_completion(objects, furthest):
    assert [until for until in Until if not objects_of(*objects).short_of(until, None)][-1] == furthest


@pytest.mark.parametrize("build", [wedged, bound], ids=["in its status", "only in its events"])
def test_a_failed_pull_is_counted_so_that_its_retry_can_be_awaited(build):
    work = build(more={"restartCount": 0})
    failed = event(work, "Failed", f'Failed to pull image "{IMAGE}"') | {"count": 1}
    ((retry, count),) = objects_of(work, failed).failures().items()
    assert (retry.name, count, count < retry.enough) == ("work", 1, True)


@pytest.mark.parametrize("name", [IMAGE, "n1", "train", "train-a", "team"])
def test_text_for_end_users_may_not_name_an_image_a_node_or_a_workload(name):
    job = thing("Job", "train", spec={"parallelism": 1})
    objects = (node(), job, wedged("train-a", owner=job))
    snapshot = snapshot_of(objects, live(namespace="team"))
    seen = observe("here", Expect(verdict="stuck"), snapshot, objects_of(*objects), {})
    text_for_end_users_names_nothing_in_the_cluster(seen)

    finding = msgspec.structs.replace(seen.diagnosis.findings[0], remedy=f"Look at {name}.")
    leaky = replace(seen, diagnosis=msgspec.structs.replace(seen.diagnosis, findings=(finding,)))
    with pytest.raises(pytest.fail.Exception, match=f"names '{name}'"):
        text_for_end_users_names_nothing_in_the_cluster(leaky)
