"""Why one of Kueue's Workloads has no quota: its queue, those who hold the quota, or those ahead of it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from conformance.classifier.model.causes import Escalation, Queued
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.kueue import COHORT, ClusterQueue, LocalQueue, Workload
from conformance.classifier.model.objects import LONG_AGO, Condition, Metadata, Node, Pod
from conformance.classifier.model.policy import Problem
from conformance.classifier.scheduling.holders import EVERYONE, Hold, Holder, Ledger, Wait
from conformance.classifier.scheduling.kueue import (
    Demand,
    Evictions,
    Share,
    after_preempting,
    demands_of,
    hold_of,
    reserving_in,
    tree_of,
    usage_of,
)
from conformance.classifier.scheduling.packing import fit_together
from conformance.classifier.stages.messages import kueue as messages
from conformance.classifier.stages.queues.base import behind, owner_or_self, unexplained

_HOPELESS_REASONS = ("Inadmissible", "ExceedsMaxQuota", "NoMatchingFlavor", "Misconfigured", "Suspended")
_HOPE = list(Holder)


def waiting_problem(cluster: ClusterIndex, workload: Workload) -> Problem:
    """For an active one. Its `since` is the earliest that the clock may start."""
    own = _own_problem(cluster, workload)
    if not (own and own.escalation.clears) and messages.is_preempting(
        (workload.refusal or Condition()).message
    ):
        began = [cluster.cached(_last_eviction), *(event.first_seen for event in cluster.events(workload))]
        return unexplained(max(began), "Other work is being evicted to make room for it.")
    queue = cluster_queue(cluster, workload.namespace, workload.spec.queue_name)
    if own is None or own.escalation.clears:
        ahead = queue and line_of(cluster, queue).problem_ahead_of(workload)
        if ahead and (own is None or not ahead.escalation.clears):
            return ahead
    return own or unexplained(
        cluster.cached(_last_release), "Nothing that was read keeps it from being admitted."
    )


def cluster_queue(cluster: ClusterIndex, namespace: str, local_name: str) -> ClusterQueue | None:
    name = _cluster_queue_name(cluster, namespace, local_name)
    return cluster.get(ClusterQueue, "", name) if name else None


def _cluster_queue_name(cluster: ClusterIndex, namespace: str, local_name: str) -> str | None:
    if local := cluster.get(LocalQueue, namespace, local_name):
        return local.spec.cluster_queue
    siblings = cluster.snapshot.index(Workload, _admitted_through).get((namespace, local_name))
    return reserving_in(siblings[0]) if siblings else None


def _admitted_through(workload: Workload) -> tuple[str, str] | None:
    return (workload.namespace, workload.spec.queue_name) if reserving_in(workload) else None


def closed_queue(cluster: ClusterIndex, namespace: str, local_name: str) -> str | None:
    """What the queues' own objects show to be missing, stopped or broken."""
    local = cluster.get(LocalQueue, namespace, local_name)
    if local is None:
        is_missing = local_name and cluster.snapshot.has(LocalQueue)
        return f"There is no LocalQueue {local_name}." if is_missing else None
    queue = cluster.get(ClusterQueue, "", local.spec.cluster_queue)
    if queue is None and cluster.snapshot.has(ClusterQueue):
        return f"There is no ClusterQueue {local.spec.cluster_queue}."
    for one in (local, queue):
        if one and one.spec.stop_policy != "None":
            return f"{type(one).__name__} {one.name} has the stopPolicy {one.spec.stop_policy}."
    if queue and (inactive := queue.status.condition("Active", "False")):
        return f"ClusterQueue {queue.name} is not active ({inactive.reason}): {inactive.message}"
    return None


def _own_problem(cluster: ClusterIndex, workload: Workload) -> Problem | None:
    """Whoever is ahead of it. None if it seems to fit."""
    refusal = workload.refusal or Condition()
    closed = closed_queue(cluster, workload.namespace, workload.spec.queue_name)
    if cause := messages.WHOLE_WORKLOAD.first(refusal.message):
        return Problem(cause, LONG_AGO, (closed,) if closed else ())
    # A file may hold only some of the queues, and Kueue's talk of flavors shows that it found them.
    if closed and (cluster.snapshot.declared or not refusal.message or "There is no" not in closed):
        return Problem(Queued.QueueCannotAdmit, LONG_AGO, (closed,))
    refusals = dict(messages.pod_set_refusals(refusal.message))
    lacking = tuple(short for one in refusals.values() for short in one.lacking)
    if any(one.hopeless for one in refusals.values()) or (
        refusal.reason in _HOPELESS_REASONS and not lacking
    ):
        return Problem(Queued.QueueCannotAdmit, LONG_AGO, ())
    if messages.awaits_ready_pods(refusal.message):
        wait = cluster.cached(_unready).wait_for({"turn": 1})
        clock = wait.since if wait else LONG_AGO
        return replace(
            unexplained(max(clock, cluster.cached(_last_release))), chain=wait.chain if wait else ()
        )

    queue = cluster_queue(cluster, workload.namespace, workload.spec.queue_name)
    summed = None
    if queue and workload.spec.pod_sets:
        demands = demands_of(workload, {name: one.ruled_out for name, one in refusals.items()})
        shape = (quota_problem, queue, demands, workload.spec.priority)
        (summed,) = cluster.memoized(shape, lambda: [quota_problem(cluster, queue, demands, shape[-1])])
    if summed and queue:
        # Kueue has counted the Cohort objects, whether or not they were read.
        has_more = lacking and queue.parent and not cluster.snapshot.has(COHORT.view)
        is_sure = tree_of(cluster, queue).is_whole or not summed.escalation.clears
        if is_sure and not (has_more and summed.cause is Queued.QueueCannotAdmit):
            return summed
    if lacking:
        name = _cluster_queue_name(cluster, workload.namespace, workload.spec.queue_name)
        return cluster.memoized((_as_stated, name, lacking), partial(_as_stated, cluster, name, lacking))
    if any(one.lacks_topology for one in refusals.values()):
        return _without_room(cluster, workload)
    return None


def quota_problem(
    cluster: ClusterIndex, queue: ClusterQueue, demands: tuple[Demand, ...], priority: int
) -> Problem | None:
    """None if they fit now, or if the sums cannot be done."""
    if queue.parent and COHORT.resource in cluster.snapshot.scope.refused:
        return None
    tree = tree_of(cluster, queue)
    if (short := tree.assign(queue, demands).short) is None:
        return None
    if (wait := tree.wait_for(queue, demands)) is None:
        sums = tuple(tree.sums(queue, tree.assign(queue, demands, EVERYONE).short or {}, EVERYONE))
        return Problem(Queued.QueueCannotAdmit, LONG_AGO, sums or ("No flavor of the queue suits it.",))
    problem = behind(wait, LONG_AGO, *tree.sums(queue, short))
    if wait.escalation is not Escalation.STUCK:
        return problem
    if queue.spec.preemption.is_on:
        # If preempting were enough by itself, Kueue would have done it by now.
        rest = after_preempting(cluster, queue, priority)
        after = rest.wait_for(queue, demands) if rest.assign(queue, demands).short is not None else None
        if after and after.escalation.clears:
            return behind(after, LONG_AGO, *tree.sums(queue, short), "It may preempt the other holders.")
    later = tree_of(cluster, queue, Evictions(timeouts=True))
    if later.eviction_clock and (after := later.wait_for(queue, demands)) and after.escalation.clears:
        clock = min(later.eviction_clock, cluster.now)
        evidence = (*problem.evidence, "Kueue evicts work that is not ready in time, or runs for too long.")
        return replace(unexplained(clock, *evidence), chain=problem.chain)
    return problem


def _as_stated(
    cluster: ClusterIndex, queue: str | None, lacking: tuple[tuple[str, str, int], ...]
) -> Problem:
    """By how much more Kueue says that it needs, where the queue or some of its holders were not read."""
    by_flavor: dict[str, dict[str, int]] = {}
    for flavor, resource, amount in lacking:
        by_flavor.setdefault(flavor, {})[str(Share(flavor, resource))] = amount

    def waits(name: str | None) -> list[Wait | None]:
        ledger = cluster.memoized((_ledger, name), partial(_ledger, cluster, name))
        return [ledger.wait_for(needs) for needs in by_flavor.values()]

    def hope(wait: Wait) -> int:
        return _HOPE.index(wait.holder)

    best = min(filter(None, waits(queue)), key=hope, default=None)
    if best and best.escalation.clears:
        return behind(best, LONG_AGO)
    # A cohort may lend, so only the holders of every queue can show that nothing will come free.
    known = cluster.get(ClusterQueue, "", queue or "")
    is_whole = tree_of(cluster, known).is_whole if known else cluster.snapshot.has_all(Workload)
    anywhere = waits(None)
    if best and is_whole and all(wait and not wait.escalation.clears for wait in anywhere):
        return behind(best, LONG_AGO)
    doubt = "What was read does not show that enough of the quota will come free."
    return unexplained(cluster.cached(_last_release), doubt, *(best.evidence if best else ()))


def _ledger(cluster: ClusterIndex, queue: str | None) -> Ledger:
    by_queue = cluster.snapshot.index(Workload, reserving_in)
    holders = by_queue.get(queue, ()) if queue else [one for many in by_queue.values() for one in many]
    holds = (hold_of(cluster, w, {str(share): a for share, a in usage_of(w).items()}) for w in holders)
    return Ledger(cluster, f"quota of ClusterQueue {queue}" if queue else "quota of the queue", holds)


def _unready(cluster: ClusterIndex) -> Ledger:
    def holds() -> Iterator[Hold]:
        for workload in cluster.snapshot.all(Workload):
            if reserving_in(workload) and not workload.status.condition("PodsReady", "True"):
                yield hold_of(cluster, workload, {"turn": 1})

    return Ledger(cluster, "up every queue until its pods are ready", holds())


def _last_release(cluster: ClusterIndex) -> datetime:
    """Quota that has just come free is about to be given out, so the clock starts again."""
    ends = (w.status.condition("Finished", "True") for w in cluster.snapshot.all(Workload))
    return max((end.changed for end in ends if end), default=LONG_AGO)


def _last_eviction(cluster: ClusterIndex) -> datetime:
    evictions = (w.status.condition("Evicted", "True") for w in cluster.snapshot.all(Workload))
    return max((one.changed for one in evictions if one and one.reason == "Preempted"), default=LONG_AGO)


def _without_room(cluster: ClusterIndex, workload: Workload) -> Problem | None:
    """With topology-aware scheduling, Kueue admits only what the nodes have room for."""
    if not cluster.snapshot.has(Node):
        return None
    # A flavor may add tolerations, so sums that find no node to use say nothing.
    place = Metadata(namespace=workload.namespace)
    pods = [(Pod(place, one.template.spec), one.min_count or one.count) for one in workload.spec.pod_sets]
    room = fit_together(cluster, pods) if pods else None
    return room.problem if room and not room.fits_since and room.problem and room.problem.chain else None


def _waiting_in(workload: Workload) -> tuple[str, str] | None:
    is_queued = workload.spec.active and not workload.finished and not workload.status.admission
    return (workload.namespace, workload.spec.queue_name) if is_queued else None


def _leads_to(local: LocalQueue) -> str | None:
    return local.spec.cluster_queue if local.spec.stop_policy == "None" else None


def line_of(cluster: ClusterIndex, queue: ClusterQueue) -> "Line":
    return cluster.memoized((Line, queue), lambda: Line(cluster, queue))


class Line:
    """Under StrictFIFO, nothing is looked at while a Workload ahead of it cannot be admitted."""

    def __init__(self, cluster: ClusterIndex, queue: ClusterQueue) -> None:
        self._queue = queue
        # The first that waits, and the first that waiting will not help.
        self._blockers: dict[bool, tuple[Workload, Problem]] = {}
        if queue.spec.queueing_strategy != "StrictFIFO":
            return
        entries = cluster.snapshot.index(Workload, _waiting_in)
        locals_ = cluster.snapshot.index(LocalQueue, _leads_to).get(queue.name, ())
        waiting = [one for local in locals_ for one in entries.get((local.namespace, local.name), ())]
        for workload in sorted(waiting, key=_turn):
            is_aside = messages.is_set_aside((workload.refusal or Condition()).message)
            if is_aside or workload.status.condition("Requeued", "False"):
                continue
            if problem := _own_problem(cluster, workload):
                self._blockers.setdefault(problem.escalation.clears, (workload, problem))
                if not problem.escalation.clears:
                    break

    def problem_ahead_of(self, workload: Workload) -> Problem | None:
        found = (self._blockers.get(clears) for clears in (False, True))
        for blocker, problem in filter(None, found):
            if _turn(blocker) < _turn(workload):
                link = f"{owner_or_self(blocker)} is ahead of it in ClusterQueue {self._queue.name}"
                return Problem(
                    Queued.QueueBlocked if problem.escalation is Escalation.STUCK else Queued.WaitingInQueue,
                    max(problem.since, blocker.queued_at),
                    (f"ClusterQueue {self._queue.name} is StrictFIFO.",),
                    problem.escalation,
                    chain=(f"{link}, and is not admitted ({problem.cause.name}).", *problem.chain),
                )
        return None


def _turn(workload: Workload) -> tuple[int, datetime, str, str]:
    """One that was evicted for not being ready in time goes to the back."""
    evicted = workload.status.condition("Evicted", "True")
    is_sent_back = evicted and evicted.reason in ("PodsReadyTimeout", "AdmissionCheck")
    joined = evicted.changed if evicted and is_sent_back else workload.created
    return -workload.spec.priority, joined, workload.namespace, workload.name
