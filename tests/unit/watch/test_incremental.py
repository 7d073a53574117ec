"""What `watch` and `wait` keep from one look to the next is what a full diagnosis gives, at less cost."""

import json
import math
import os
import random
from datetime import timedelta

import pytest

from conformance.classifier import Policy, Rule, Snapshot, Until
from conformance.classifier.model.index import key_of
from conformance.classifier.model.kinds import KINDS, decode_object, find_kind
from conformance.classifier.model.objects import Object
from conformance.classifier.scheduling import nodes
from conformance.classifier.stages.analysis import Analysis
from conformance.classifier.stages.family import Family
from conformance.kube.live_snapshot import LiveSnapshot, Update
from conformance.watch import recording
from conformance.watch.answers import Answers
from conformance.watch.changes import ChangeTracker, undated
from conformance.watch.looks import Look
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
    """Objects that change, as an informer cache would hand them on."""

    def __init__(self, objects, policy=None, read=ALL_READ, now=NOW):
        self.objects = {key_of(item): item for item in map(view, objects)}
        self.policy, self.read, self.now, self.before = policy or Policy(), read, now, {}
        self.snapshot, self.last = LiveSnapshot(self.objects.values(), self.scope()), None

    def scope(self):
        return live(taken_at=self.now, read=self.read)

    def put(self, item, exists=True):
        key = key_of(item := view(item))
        self.before.setdefault(key, self.objects.pop(key, None))
        self.objects |= {key: item} if exists else {}

    def look(self, is_thorough=True):
        updates = [Update(old, self.objects.get(key)) for key, old in self.before.items()]
        self.snapshot, self.before = self.snapshot.updated(list(filter(any, updates)), self.scope()), {}
        self.last = Look(self.snapshot, self.policy, self.last, math.inf if is_thorough else 0)
        return self.last

    def in_full(self):
        return Analysis(Snapshot(self.objects.values(), self.scope()), self.now, self.policy)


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
    tracker, answers, said, known = ChangeTracker(), Answers(undated), {}, set()
    for _ in range(25):
        for item in chance.choices(objects, k=chance.choice([0, 0, 1, 1, 3])):
            cluster.put(item, exists=chance.random() < 0.7)
        cluster.now += timedelta(seconds=chance.choice(PAUSES))
        is_thorough = chance.random() < 0.7
        look, full = cluster.look(is_thorough), cluster.in_full()
        said |= {(one.namespace, one.kind, one.name, one.group): one for one in tracker.changes(look)}
        answers.advance(look)
        list(answers.catch_up(look))
        known |= full.workloads
        kept = {key: answers.get(look, key) for key in known}
        assert list(look.snapshot) == list(full.cluster.snapshot)
        if is_thorough:
            expected = {key: undated(full, key) for key in known}
            assert kept == expected
            unstarted = {*full.unstarted, *(key for key in said if said[key].verdict not in ("ok", None))}
            assert [key for key in unstarted if not expected[key].repeats(said.get(key))] == []


@pytest.mark.parametrize("most_read", [5, 200])
def test_the_answers_that_are_kept_equal_a_full_diagnosis(monkeypatch, most_read):
    """With a low limit, what is read of this small cluster counts as a survey."""
    monkeypatch.setattr(recording, "_MOST_READ", most_read)
    monkeypatch.setattr(recording, "_READ_FOR_A_MEMBER", most_read // 10)
    for seed in range(8 * EFFORT):
        check_history(random.Random(f"{most_read} {seed}"), VERSIONS)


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
    tracker = ChangeTracker()
    assert [change.name for change in tracker.changes(cluster.look())] == ["pod-stuck"]
    return cluster, tracker, jobs


@pytest.mark.parametrize(("is_thorough", "also"), [(False, set()), (True, {"pod-stuck"})])
def test_a_change_costs_only_its_own_workload(judged, is_thorough, also):
    cluster, tracker, jobs = busy_cluster()
    judged.clear()
    cluster.put(unscheduled("pod-7", message="", owner=jobs[7], age="1s"))
    assert [change.name for change in tracker.changes(cluster.look(is_thorough))] == ["job-7"]
    assert judged == {"pod-7"} | also


def test_nothing_is_judged_while_nothing_that_is_read_changes(judged):
    cluster, tracker, jobs = busy_cluster()
    assert not list(tracker.changes(cluster.look()))
    judged.clear()
    cluster.put(jobs[7] | {"metadata": jobs[7]["metadata"] | {"resourceVersion": "2", "finalizers": ["a"]}})
    cluster.now += timedelta(seconds=5)
    assert (list(tracker.changes(cluster.look())), judged) == ([], set())


def test_a_wait_is_judged_again_with_the_holder_that_it_names_and_needs_no_spare_time():
    cluster, tracker = Cluster([node(), running_job("holder"), unscheduled("waiter")]), ChangeTracker()
    assert [change.cause for change in tracker.changes(cluster.look())] == ["HeldByRunningJob"]
    cluster.put(wedged("holder", cpu="3", restartPolicy="Never"))
    changes = tracker.changes(cluster.look(is_thorough=False))
    assert [(one.name, one.verdict) for one in changes] == [("holder", "stuck"), ("waiter", "stuck")]


def test_nor_does_a_grace_that_runs_out(judged):
    cluster, tracker, jobs = busy_cluster()
    cluster.put(wedged("pod-7", owner=jobs[7], age="1m"))
    assert [change.verdict for change in tracker.changes(cluster.look())] == ["wait"]
    for seconds, verdicts in ((239, []), (1, ["stuck"])):
        judged.clear()
        cluster.now += timedelta(seconds=seconds)
        assert [change.verdict for change in tracker.changes(cluster.look(is_thorough=False))] == verdicts
        assert len(judged) == len(verdicts)


def test_a_wait_for_room_sums_only_the_nodes_whose_pods_have_changed(monkeypatch):
    pods = [running_job(f"pod-{number}", nodeName=f"n{number}") for number in range(20)]
    cluster = Cluster([*(node(f"n{number}") for number in range(20)), *pods, unscheduled()])
    tracker, summed, usual = ChangeTracker(), set(), nodes.effective_requests
    list(tracker.changes(cluster.look()))
    monkeypatch.setattr(nodes, "effective_requests", lambda pod: summed.add(pod.name) or usual(pod))
    cluster.put(running_job("pod-7", "4", nodeName="n7"))
    list(tracker.changes(cluster.look()))
    # The first node is the one that its evidence describes.
    assert summed == {"pod-7", "pod-0"}


def test_a_users_rule_is_asked_again_since_it_may_know_more_than_the_objects_say():
    expired = set()
    rule = Rule(
        code="LICENCE", cause="Expired", summary="It has expired.", applies=lambda pod: pod.name in expired
    )
    cluster, tracker, _ = busy_cluster(Policy(rules=(rule,)))
    assert not list(tracker.changes(cluster.look()))
    expired.add("pod-7")
    assert [(change.name, change.cause) for change in tracker.changes(cluster.look())] == [
        ("job-7", "Expired")
    ]


def test_no_index_is_made_anew_at_each_look():
    """A rule that indexed by a lambda would leave one more to be kept up at each."""
    for objects in (VERSIONS, *(objects for objects, _ in ALL_STATES.values())):
        snapshot, counts = Cluster(objects).snapshot, set()
        for _ in range(2):
            Analysis(snapshot, NOW, Policy()).diagnose_all()
            counts.add(len(snapshot._indexes))
        assert len(counts) == 1
