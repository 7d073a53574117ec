"""What `watch` reports from pass to pass is what a fresh diagnosis gives, at less cost."""

import json
import os
import random
from datetime import timedelta

import pytest

from conformance.classifier import Policy, Rule, Snapshot, Until
from conformance.classifier.model.index import key_of
from conformance.classifier.model.kinds import KINDS, decode_object, find_kind
from conformance.classifier.model.objects import Object, Pod
from conformance.classifier.stages.analysis import Analysis
from conformance.classifier.stages.family import Family
from conformance.watch.changes import Change, ChangeTracker
from tests.objects import (
    NOW,
    bound,
    condition,
    deleting,
    ended,
    event,
    live,
    node,
    running_job,
    service,
    thing,
    unscheduled,
    wedged,
)
from tests.queues import admitted, cluster_queue, queued
from tests.unit.classifier import test_devices
from tests.unit.classifier.test_removals import ALL_STATES

ALL_READ = frozenset(kind.resource for kind in KINDS)


def view(item):
    if isinstance(item, Object):
        return item
    return decode_object(find_kind(item["kind"], item["apiVersion"]), json.dumps(item, default=str).encode())


class Cluster:
    """Objects that change, as an informer cache would hand them to a tracker."""

    def __init__(self, objects, policy=None, read=ALL_READ, now=NOW):
        self.objects = {key_of(item): item for item in map(view, objects)}
        self.policy, self.read, self.now = policy or Policy(), read, now
        self.changed, self.tracker = [], ChangeTracker()

    def put(self, item, exists=True):
        key = key_of(item := view(item))
        self.changed += [self.objects.pop(key, item), item]
        if exists:
            self.objects[key] = item

    def analysis(self):
        snapshot = Snapshot(self.objects.values(), live(taken_at=self.now, read=self.read))
        return Analysis(snapshot, self.now, self.policy)

    def changes(self, is_resync=False):
        changed, self.changed = self.changed, []
        return list(self.tracker.changes(self.analysis(), changed, is_resync))


def _versions():
    """Several of each object, so that one may stand in for another."""
    web = thing("Deployment", "web")
    replicas, job = thing("ReplicaSet", "web-1", owner=web), thing("Job", "train", "1m")
    hashed = {"labels": {"pod-template-hash": "1"}}
    pods = [
        pod
        for name, more in (
            ("web-1-a", {"owner": replicas, "meta": hashed}),
            ("train-a", {"owner": job}),
            ("a", {}),
        )
        for pod in (
            service(name, **more),
            running_job(name, **more),
            wedged(name, age="1m", **more),
            unscheduled(name, age="1m", **more),
            bound(name, age="10s", **more),
            bound(name, ended("2m", "1m"), status={"phase": "Failed"}, **more),
            service(name, **more | {"meta": deleting("-20s")}),
        )
    ]
    refusal = 'pods "x" is forbidden: exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1'
    return [
        *(node(), node(ready="Unknown"), node(cpu="16"), node("n2")),
        *(web, web | {"spec": {"replicas": 0}}, replicas, replicas | {"spec": {"replicas": 0}}),
        *(job, job | {"spec": {"suspend": True}}, thing("Job", "train", owner=thing("CronJob", "nightly"))),
        *(job | {"status": {"conditions": [condition(end, "True")]}} for end in ("Complete", "Failed")),
        thing("CronJob", "nightly", owner=thing("Notebook", "mine")),
        *(
            thing("ResourceQuota", "q", status={"hard": {"pods": most}, "used": {"pods": "1"}})
            for most in "19"
        ),
        *(event(maker, "FailedCreate", refusal) for maker in (replicas, job)),
        *(event(pod, "FailedMount", 'configmap "settings" not found') for pod in pods[::7]),
        *pods,
    ]


VERSIONS = _versions()
# More histories, for a thorough search.
EFFORT = int(os.environ.get("EFFORT", "1"))
PAUSES = (0, 0, 0, 1, 4, 9, 60, 300, 1800)


def check_history(chance, objects, now=NOW):
    """Objects come, go and change, and time passes."""
    policy = Policy(newest_revision=chance.random() < 0.5, until=chance.choice([Until.STARTED, *Until]))
    unread = chance.choice([(), (), ("jobs", "replicasets"), ("nodes",)])
    cluster = Cluster(
        (item for item in objects if chance.random() < 0.8), policy, ALL_READ.difference(unread), now
    )
    said = {one.key: one for one in cluster.changes(is_resync=True)}
    for _ in range(25):
        for item in chance.choices(objects, k=chance.choice([0, 0, 1, 1, 3])):
            cluster.put(item, exists=chance.random() < 0.7)
        cluster.now += timedelta(seconds=chance.choice(PAUSES))
        is_resync, fresh = chance.random() < 0.5, cluster.analysis()
        changed = [item for item in cluster.changed if cluster.objects.get(key_of(item)) is item]
        said |= {one.key: one for one in cluster.changes(is_resync)}
        # Between resyncs, only the owners of what changed are sure to be up to date.
        owners = {fresh.cluster.owner_chain(item)[-1] for item in changed if isinstance(item, Pod)}
        keys = {*fresh.unstarted, *(key for key in said if said[key].verdict not in ("ok", None))}
        for key in keys if is_resync else keys & owners:
            assert Change.of(key, fresh).repeats(said.get(key)), key


def test_the_reported_answers_equal_a_fresh_diagnosis():
    for seed in range(16 * EFFORT):
        check_history(random.Random(seed), VERSIONS)


def test_so_they_do_for_a_wait_behind_holders_that_change():
    job = {"cpu": "3", "restartPolicy": "Never"}
    holders = [
        *(service("holder"), running_job("holder"), running_job("holder", "1")),
        *(wedged("holder", age="1m", **job), bound("holder", age="10s", **job)),
        service("holder", meta=deleting("-20s")),
    ]
    for seed in range(8 * EFFORT):
        check_history(random.Random(seed), [*[node(), unscheduled("waiter")] * 2, *holders])


def test_so_they_do_behind_a_queue_and_a_device():
    holders = (item for pod in (running_job, wedged, unscheduled) for item in admitted(pod))
    queue = [node(cpu="64"), *cluster_queue(), *queued(), *holders]
    wanted = (test_devices.claim(test_devices.ask(count=count)) for count in (1, 2))
    device = [node(), test_devices.device_class(), *test_devices.BOTH, test_devices.waiter(), *wanted]
    for seed in range(8 * EFFORT):
        check_history(random.Random(seed), (queue, device)[seed % 2])


def test_so_they_do_for_the_states_of_every_other_kind():
    """Neighbours use the same names, so each one's objects are versions of the other's."""
    states = list(ALL_STATES.values())
    for seed in range(40 * EFFORT):
        chance = random.Random(seed)
        at = chance.randrange(len(states))
        objects = [item for some, _ in states[at : at + chance.choice([1, 2])] for item in some]
        check_history(chance, objects, states[at][1])


@pytest.fixture
def judged(monkeypatch):
    """The names of the pods that the stages are run on."""
    names, run = set(), Family.__init__

    def noting(family, cluster, members, *more):
        names.update(item.name for item in members if item.name.startswith("pod-"))
        run(family, cluster, members, *more)

    monkeypatch.setattr(Family, "__init__", noting)
    return names


def busy_cluster(policy=None):
    jobs = [thing("Job", f"job-{number}") for number in range(300)]
    pods = [running_job(f"pod-{number}", "0", owner=job) for number, job in enumerate(jobs)]
    cluster = Cluster([node(pods="999"), *jobs, *pods, wedged("pod-stuck")], policy)
    assert [change.name for change in cluster.changes(is_resync=True)] == ["pod-stuck"]
    return cluster, jobs


@pytest.mark.parametrize(("namespace", "also"), [("team", {"pod-held"}), ("other", set())])
def test_a_change_costs_its_own_workload_and_those_that_others_hold_up_in_its_namespace(
    judged, namespace, also
):
    cluster, _ = busy_cluster()
    cluster.put(unscheduled("pod-held", cpu="64"))
    cluster.changes()
    judged.clear()
    cluster.put(unscheduled("pod-new", message="", age="1s", meta={"namespace": namespace}))
    assert [change.name for change in cluster.changes()] == ["pod-new"]
    assert judged == {"pod-new"} | also


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (wedged("holder", cpu="3", restartPolicy="Never"), [("holder", "stuck"), ("waiter", "stuck")]),
        (node(cpu="1"), [("waiter", "stuck")]),
    ],
    ids=["holder", "node"],
)
def test_a_wait_for_room_is_judged_again_before_the_next_resync(change, expected):
    cluster = Cluster([node(), running_job("holder"), unscheduled("waiter")])
    assert [one.cause for one in cluster.changes(is_resync=True)] == ["HeldByRunningJob"]
    cluster.put(change)
    assert [(one.name, one.verdict) for one in cluster.changes()] == expected


def test_a_resync_notices_a_grace_that_runs_out():
    cluster, jobs = busy_cluster()
    cluster.put(wedged("pod-7", owner=jobs[7], age="1m"))
    assert [change.verdict for change in cluster.changes()] == ["wait"]
    for seconds, verdicts in ((239, []), (1, ["stuck"])):
        cluster.now += timedelta(seconds=seconds)
        assert [change.verdict for change in cluster.changes(is_resync=True)] == verdicts


def test_a_resync_asks_a_users_rule_again_since_it_may_know_more_than_the_objects_say():
    expired = set()
    rule = Rule(
        code="LICENCE", cause="Expired", summary="It has expired.", applies=lambda pod: pod.name in expired
    )
    cluster, _ = busy_cluster(Policy(rules=(rule,)))
    expired.add("pod-7")
    assert [(one.name, one.cause) for one in cluster.changes(is_resync=True)] == [("job-7", "Expired")]
