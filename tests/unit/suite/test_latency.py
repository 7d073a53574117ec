"""The time that a scenario's pods took to each stage."""

from conformance.classifier.model.objects import Event, Pod
from conformance.suite.latency import StageTimer, gather
from tests.objects import bound, condition, event, running, snapshot_of, unscheduled

PULLED = 'Successfully pulled image "a:1" in 1.5s (2.5s including waiting). Image size: 1 bytes.'


def life(name="work", slowness=1):
    """Each change of a pod, with the second at which it is seen."""
    ready = {"conditions": [condition("Ready", "True")]}
    changes = [
        (0, unscheduled(name, message="")),
        (1, bound(name, status={"containerStatuses": []})),
        (4, event(bound(name), "Pulled", PULLED)),
        (5, bound(name, running())),
        (7, bound(name, running(), status=ready)),
    ]
    return [(100 + second * slowness, item) for second, item in changes]


def show(timer, changes):
    for second, item in changes:
        (view,) = snapshot_of([item]).all(Pod if item["kind"] == "Pod" else Event)
        timer.noticed(view, second)
    return timer


def test_each_stage_is_timed_from_the_pods_creation():
    timer = show(StageTimer(), life())
    assert timer.sample() == {"scheduled": 1, "pulled": 4, "started": 5, "ready": 7}
    assert timer.pull_seconds() == 1.5


def test_an_event_that_arrives_late_is_dated_no_later_than_the_start():
    created, scheduled, (_, pulled), started, ready = life()
    assert show(StageTimer(), [created, scheduled, started, ready, (120, pulled)]).sample()["pulled"] == 5


def test_a_pod_that_the_scenario_held_up_or_whose_creation_was_missed_is_not_timed():
    held = show(StageTimer(), life()[:2])
    held.discard_unready()
    for timer in (show(held, life()[2:]), show(StageTimer(), life()[3:])):
        assert (timer.sample(), timer.pull_seconds()) == ({}, None)


def test_pods_that_start_together_give_one_sample():
    timer = show(StageTimer(), [*life("a", 1), *life("b", 9), *life("c", 2)])
    assert timer.sample()["ready"] == 14


def test_the_same_place_in_every_list_is_the_same_pod():
    samples = [{"scheduled": 1, "started": 2}, {"scheduled": 9}, {}, {"scheduled": 3, "started": 4}]
    assert gather(samples) == {"scheduled": [1, 3], "started": [2, 4]}
