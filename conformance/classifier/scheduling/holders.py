"""Who holds something that a workload waits for, and what will become of them.

One model serves a node's room, a quota, a queue, a claim, a disk and a device: each holder is put in a
class by how it will give its share back, and the first `Release` that frees enough gives the verdict.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from conformance.classifier.model.causes import Cause, Escalation, Scheduling
from conformance.classifier.model.diagnosis import Verdict
from conformance.classifier.model.gangs import GPU_GROUP, gpu_group, gpu_sharers
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.objects import LONG_AGO, Pod
from conformance.classifier.model.policy import DELETION_SLACK, Problem, judge
from conformance.classifier.model.workloads import Controller, CustomWorkload, Key
from conformance.classifier.stages.kubelet import has_started
from conformance.durations import format_duration
from conformance.formatting import first_few

# Holders that wait for holders are followed this far.
_LONGEST_CHAIN = 12


class Holder(StrEnum):
    """From the most hopeful to the least."""

    LEAVING = "pods shutting down"
    JOB = "running jobs"
    WAITING = "jobs that wait their turn"
    STARTING = "pods still starting"
    UNCLEAR = "work in an unclear state"
    OVERDUE = "pods overdue for deletion"
    STUCK = "stuck pods"
    SERVICE = "services"


Gone = frozenset[Holder]
NOBODY: Gone = frozenset()
SOON = frozenset({Holder.LEAVING, Holder.JOB})
EVENTUALLY = SOON | {Holder.WAITING, Holder.STARTING}
EVERYONE = frozenset(Holder)
_RANK = {holder: rank for rank, holder in enumerate(Holder)}
_UNBOUNDED = (Holder.JOB, Holder.WAITING)
_STATES = {
    Holder.LEAVING: "is shutting down",
    Holder.JOB: "is running and will end",
    Holder.WAITING: "waits its turn",
    Holder.STARTING: "is still starting",
    Holder.UNCLEAR: "is in a state that is not clear",
    Holder.OVERDUE: "should have shut down by now",
    Holder.STUCK: "is stuck",
    Holder.SERVICE: "never ends by itself",
}


class Release(NamedTuple):
    """Holders that may leave, and what it means if there is enough only once they have."""

    gone: Gone
    # The class that it turns on.
    last: Holder
    cause: Cause
    escalation: Escalation


# From the most hopeful to the least.
RELEASES = (
    Release(
        frozenset({Holder.LEAVING}), Holder.LEAVING, Scheduling.HeldByTerminatingPod, Escalation.TRANSIENT
    ),
    Release(frozenset({Holder.JOB}), Holder.JOB, Scheduling.HeldByRunningJob, Escalation.HOLD),
    Release(SOON, Holder.LEAVING, Scheduling.HeldByTerminatingPod, Escalation.TRANSIENT),
    Release(SOON | {Holder.WAITING}, Holder.WAITING, Scheduling.HeldByRunningJob, Escalation.HOLD),
    Release(EVENTUALLY, Holder.STARTING, Scheduling.HeldByStartingPod, Escalation.TRANSIENT),
    Release(
        EVENTUALLY | {Holder.UNCLEAR}, Holder.UNCLEAR, Scheduling.InsufficientResources, Escalation.UNKNOWN
    ),
    Release(
        EVERYONE - {Holder.STUCK, Holder.SERVICE},
        Holder.OVERDUE,
        Scheduling.HeldByTerminatingPod,
        Escalation.STUCK,
    ),
    Release(EVERYONE - {Holder.SERVICE}, Holder.STUCK, Scheduling.HeldByStuckPod, Escalation.STUCK),
    Release(EVERYONE, Holder.SERVICE, Scheduling.HeldByServices, Escalation.STUCK),
)


class Standing(NamedTuple):
    """One holder, and why it is in its class."""

    holder: Holder
    who: Pod | Key
    # When it took its share, or began to give it up.
    since: datetime
    problem: Problem | None = None

    def name(self, cluster: ClusterIndex) -> str:
        return str(cluster.owner_chain(self.who)[-1] if isinstance(self.who, Pod) else self.who)

    def clock(self, now: datetime) -> datetime:
        """A pod may use all of its grace period, so the wait for it is not long before that has run out."""
        deadline = self.who.metadata.deletion_timestamp if isinstance(self.who, Pod) else None
        return min(deadline, now) if deadline else self.since


class _Standings:
    """Those that took a diagnosis of their own to find."""

    def __init__(self, _cluster: ClusterIndex) -> None:
        self.known: dict[Pod | Key, Standing] = {}
        self._open: set[Pod | Key] = set()

    def follow(self, who: Pod | Key, since: datetime, find: Callable[[], Standing]) -> Standing:
        if who in self._open:
            # It waits, through others, for what it holds itself.
            return Standing(Holder.STUCK, who, since)
        if len(self._open) >= _LONGEST_CHAIN:
            return Standing(Holder.UNCLEAR, who, since)
        if who not in self.known:
            self._open.add(who)
            try:
                self.known[who] = find()
            finally:
                self._open.remove(who)
        return self.known[who]


def plan(cluster: ClusterIndex, pod: Pod) -> None:
    """A pod that only `fit` has placed counts as running."""
    holder = Holder.JOB if cluster.ends_by_itself(pod) else Holder.SERVICE
    cluster.cached(_Standings).known[pod] = Standing(holder, pod, cluster.now)


def standing(cluster: ClusterIndex, pod: Pod) -> Standing:
    since = pod.held_since
    if deadline := pod.metadata.deletion_timestamp:
        return Standing(
            Holder.OVERDUE if cluster.now > deadline + DELETION_SLACK else Holder.LEAVING, pod, since
        )
    if GPU_GROUP in pod.metadata.labels and (
        sharers := gpu_sharers(cluster.snapshot.index(Pod, gpu_group), pod)
    ):
        return least_hopeful(lasting(cluster, one) for one in sharers)
    if has_started(pod) and not cluster.ends_by_itself(pod):
        return Standing(Holder.SERVICE, pod, since)
    return cluster.cached(_Standings).follow(pod, since, lambda: _of_pod(cluster, pod))


def lasting(cluster: ClusterIndex, pod: Pod) -> Standing:
    """A service that is still starting will keep what it holds once it has."""
    found = standing(cluster, pod)
    if found.holder in (Holder.WAITING, Holder.STARTING, Holder.UNCLEAR) and not cluster.ends_by_itself(pod):
        return Standing(Holder.SERVICE, pod, found.since)
    return found


def _of_pod(cluster: ClusterIndex, pod: Pod) -> Standing:
    # A holder is judged by the very stages that ask about holders, so the import cannot be at the top.
    from conformance.classifier.stages.queues import idle_since
    from conformance.classifier.stages.scheduling import pod_problems

    problems = pod_problems(cluster, pod)
    if not (problems := cluster.with_rules(pod, problems, only_stuck=True)):
        idle = idle_since(cluster, pod)
        return Standing(Holder.STARTING if idle else Holder.JOB, pod, idle or pod.held_since)
    found = _of_problems(cluster, pod, pod.held_since, problems)
    # The wait for a pod that is slow on its node runs out by its own clock.
    is_slow = pod.spec.node_name and found.holder is Holder.UNCLEAR
    return found._replace(holder=Holder.STARTING) if is_slow else found


def _of_problems(cluster: ClusterIndex, who: Pod | Key, since: datetime, problems: list[Problem]) -> Standing:
    def of(problem: Problem) -> Standing:
        verdict = judge(problem, cluster.now, cluster.policy).verdict
        if verdict is not Verdict.WAIT:
            return Standing(Holder.STUCK if verdict is Verdict.STUCK else Holder.UNCLEAR, who, since, problem)
        if problem.escalation is Escalation.HOLD:
            return Standing(Holder.WAITING, who, since, problem)
        has_node = isinstance(who, Pod) and who.spec.node_name
        return Standing(Holder.STARTING, who, since if has_node else max(since, problem.since), problem)

    return least_hopeful(map(of, problems))


def _of_workload(cluster: ClusterIndex, key: Key, since: datetime) -> Standing:
    """It gives its share back only when all of it has ended."""
    from conformance.classifier.stages.custom import workload_problem

    members = cluster.members(key)
    found = [lasting(cluster, pod) for pod in members if isinstance(pod, Pod) and not pod.ended]
    controllers = [item for item in members if isinstance(item, Controller)]
    answers = (workload_problem(cluster, one) for one in controllers)
    if problems := list(filter(None, answers)):
        found.append(_of_problems(cluster, key, since, problems))
    snapshot = cluster.snapshot
    has_every_pod = snapshot.declared and snapshot.has_all(Pod)
    may_be_unseen = not has_every_pod or any(one.runs_elsewhere() for one in controllers)
    if may_be_unseen and not any(isinstance(item, Pod) for item in members):
        # Its pods are on another cluster, or were not read, so its own status speaks for them.
        at_work = (one for one in controllers if _reports_running_pods(one))
        kinds = {Holder.JOB if one.runs_to_completion() else Holder.SERVICE for one in at_work}
        found += [Standing(min(kinds, key=_RANK.__getitem__), key, since)] if kinds else []
    # With nothing of it to be seen, it is about to start or has just ended. Neither takes long.
    ends = (pod.ended_at for pod in members if isinstance(pod, Pod))
    return least_hopeful(found or [Standing(Holder.STARTING, key, max([since, *ends]))])


def _reports_running_pods(controller: Controller) -> bool:
    has_begun = isinstance(controller, CustomWorkload) and controller.has_begun()
    return not controller.is_finished() and (has_begun or controller.replicas(()).ready > 0)


def least_hopeful(standings: Iterable[Standing]) -> Standing:
    return max(standings, key=lambda one: _RANK[one.holder])


class Wait(NamedTuple):
    """What waiting for some holders comes to."""

    holder: Holder
    cause: Cause
    escalation: Escalation
    # The earliest that the clock may start.
    since: datetime
    evidence: tuple[str, ...]
    chain: tuple[str, ...]

    def problem(self, cause: Cause, since: datetime, *evidence: str) -> Problem:
        return Problem(
            cause, max(since, self.since), (*evidence, *self.evidence), self.escalation, chain=self.chain
        )


class Roster:
    """Some holders, summed up by class as they are added."""

    def __init__(self, cluster: ClusterIndex, holders: Iterable[Standing] = ()) -> None:
        self._cluster = cluster
        self._names: dict[Holder, dict[str, None]] = {}
        self._oldest: dict[Holder, Standing] = {}
        self._clocks: dict[Holder, datetime] = {}
        self._read = 0
        for one in holders:
            self.add(one)

    def catch_up(
        self, shares: Sequence[tuple[Standing, Mapping[str, int]]], resources: Collection[str]
    ) -> None:
        """Adds those that hold any of these resources, from a list that only ever grows."""
        for one, amounts in shares[self._read :]:
            if any(map(amounts.get, resources)):
                self.add(one)
        self._read = len(shares)

    def add(self, one: Standing) -> None:
        holder = one.holder
        self._names.setdefault(holder, {})[one.name(self._cluster)] = None
        if holder not in self._oldest or one.since < self._oldest[holder].since:
            self._oldest[holder] = one
        # In a long queue each newcomer is a fresh wait, not the old one grown overdue.
        if holder not in _UNBOUNDED:
            self._clocks[holder] = max(self._clocks.get(holder, LONG_AGO), one.clock(self._cluster.now))

    def explain(self, what: str, release: Release, place: str = "") -> Wait:
        """They hold `what`, and there is enough of it after `release`."""
        evidence = tuple(
            f"Held{place} by {holder.value}, for {format_duration(self._cluster.now - oldest.since)}:"
            f" {first_few(list(self._names[holder]), most=5)}."
            for holder in Holder
            if (oldest := self._oldest.get(holder))
        )
        passing = release.gone if release.escalation is Escalation.TRANSIENT else NOBODY
        since = max((self._clocks.get(holder, LONG_AGO) for holder in passing), default=LONG_AGO)
        root = self._oldest.get(release.last)
        chain = _chain(self._cluster, what, root) if root else ()
        return Wait(release.last, release.cause, release.escalation, since, evidence, chain)


def _chain(cluster: ClusterIndex, what: str, root: Standing) -> tuple[str, ...]:
    link = f"{root.name(cluster)} holds {what}, and {_STATES[root.holder]}"
    if problem := root.problem:
        return f"{link} ({problem.cause.name}).", *problem.chain
    return (f"{link}: it waits for these same workloads." if root.holder is Holder.STUCK else f"{link}.",)


class Hold(NamedTuple):
    """A share that comes back when all of these pods or workloads have ended."""

    by: Sequence[Pod | Key]
    amounts: Mapping[str, int]
    since: datetime = LONG_AGO


class Ledger:
    """The shares of one quota, queue or claim. They are summed once, however many wait for them."""

    def __init__(self, cluster: ClusterIndex, what: str, holds: Iterable[Hold]) -> None:
        self._cluster, self._what = cluster, what
        self._holds: list[Hold] = []
        self._shares: list[tuple[Standing, Mapping[str, int]]] = []
        self._held: dict[Holder, Counter[str]] = {holder: Counter() for holder in Holder}
        self._waits: dict[tuple[Release, frozenset[str]], Wait] = {}
        self._rosters: dict[frozenset[str], Roster] = {}
        self._judged, self._is_judging = 0, False
        # Those at work come first: the others may turn out to wait for this very ledger.
        for hold in sorted((hold for hold in holds if hold.by), key=self._is_idle):
            self.add(hold)

    def add(self, hold: Hold) -> None:
        """Until it has been judged, it can only be asked about by something that it waits for."""
        self._holds.append(hold)
        self._shares.append((Standing(Holder.STUCK, hold.by[0], hold.since), hold.amounts))
        self._held[Holder.STUCK].update(hold.amounts)

    def resources(self) -> set[str]:
        return {name for hold in self._holds for name in hold.amounts}

    def freed(self, gone: Gone, resource: str) -> int:
        self._judge()
        return sum(self._held[holder][resource] for holder in gone)

    def wait_for(self, lacking: Mapping[str, int]) -> Wait | None:
        """None if there would not be enough even with every holder gone."""
        for release in RELEASES:
            if all(self.freed(release.gone, name) >= amount for name, amount in lacking.items()):
                return self.after(release, lacking)
        return None

    def after(self, release: Release, resources: Collection[str]) -> Wait:
        self._judge()
        key = release, frozenset(resources)
        if key not in self._waits:
            # While the holders are being judged, the list is not final.
            roster = Roster(self._cluster)
            roster = roster if self._is_judging else self._rosters.setdefault(key[1], roster)
            roster.catch_up(self._shares, resources)
            self._waits[key] = roster.explain(self._what, release)
        return self._waits[key]

    def _is_idle(self, hold: Hold) -> bool:
        who = hold.by[0]
        pods = [who] if isinstance(who, Pod) else self._cluster.pods_under(who)
        return not pods or not all(pod.spec.node_name for pod in pods)

    def _judge(self) -> None:
        if self._is_judging or self._judged == len(self._holds):
            return
        self._is_judging = True
        try:
            for index in range(self._judged, len(self._holds)):
                hold = self._holds[index]
                found = least_hopeful(self._standing(who, hold.since) for who in hold.by)
                self._shares[index] = found, hold.amounts
                self._held[Holder.STUCK].subtract(hold.amounts)
                self._held[found.holder].update(hold.amounts)
                self._judged += 1
        finally:
            self._is_judging = False
        self._waits.clear()

    def _standing(self, who: Pod | Key, since: datetime) -> Standing:
        cluster = self._cluster
        if not isinstance(who, Pod):
            return cluster.cached(_Standings).follow(who, since, lambda: _of_workload(cluster, who, since))
        found = Standing(Holder.LEAVING, who, who.ended_at) if who.ended else lasting(cluster, who)
        return found._replace(since=since) if since > found.since else found
