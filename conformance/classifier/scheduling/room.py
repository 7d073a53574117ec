"""Room is arithmetic, per node: who must leave before this pod fits? The most hopeful node decides."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple

from conformance.classifier.model.causes import Scheduling
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.objects import LONG_AGO, Pod
from conformance.classifier.model.policy import Problem
from conformance.classifier.model.quantity import format_amount
from conformance.classifier.scheduling.devices import DeviceDemand
from conformance.classifier.scheduling.eligibility import EligibleNodes
from conformance.classifier.scheduling.holders import (
    EVERYONE,
    NOBODY,
    RELEASES,
    Gone,
    Holder,
    Release,
    Roster,
    Standing,
    Wait,
)
from conformance.classifier.scheduling.neighbours import Conflict, Neighbours
from conformance.classifier.scheduling.nodes import NodeInfo, Nodes, NodeSet
from conformance.classifier.scheduling.requests import Amounts, effective_requests


class RoomResult(NamedTuple):
    """The answer for one shape of pod. A problem's `since` is the earliest that its clock may start."""

    # What the most hopeful node that is short of room says.
    problem: Problem | None
    # Set when some node seems to have room, which leaves the refusal to be explained otherwise.
    fits_since: datetime | None = None


class RoomSearch:
    def __init__(self, cluster: ClusterIndex, pod: Pod, uncounted: Collection[str] = ()) -> None:
        self.cluster, self.pod = cluster, pod
        self.nodes = cluster.cached(Nodes)
        self.eligible = EligibleNodes(cluster, pod)
        self.request = effective_requests(pod)
        self.devices = DeviceDemand(cluster, pod, self.request)
        # None leaves out the pods that preemption has nominated.
        self.priority: int | None = pod.spec.priority
        if others := (*uncounted, *self.devices.extended_resources):
            self.request = Amounts({name: a for name, a in self.request.items() if name not in others})

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.cluster, self.pod)

    def run(self) -> RoomResult:
        """Replicas share an answer. A pod that is tied to one node has nobody to share it with."""
        usable = self.eligible.usable
        if not self.cluster.snapshot.has_all(Pod):
            problem = self.never_fits()
            return RoomResult(problem, None if problem else LONG_AGO)
        if usable.bit_count() <= 1 < len(self.nodes.infos):
            found = self._search()
        else:
            shape = (
                frozenset(self.request.items()),
                self.priority,
                self.neighbours.shape,
                self.devices.shape,
            )
            found = self.cluster.memoized((RoomSearch, self.nodes.changes, usable, *shape), self._search)
        return found if found.problem or found.fits_since else RoomResult(self.never_fits())

    def never_fits(self) -> Problem | None:
        """Why it would not fit even an empty cluster."""
        if not (usable := self.eligible.usable):
            return Problem(self.eligible.mildest_exclusion(), LONG_AGO, tuple(self.eligible.evidence()))
        if self._large_enough():
            return None
        large = self.with_room(usable, EVERYONE, self.request)
        problem = self.devices.too_few(large) if large else self._too_large(usable)
        return Problem(problem.cause, LONG_AGO, (*problem.evidence, *self.eligible.evidence()))

    def with_room(self, among: NodeSet, gone: Gone, request: Amounts) -> NodeSet:
        for resource, amount in request.items():
            among = among and self.nodes.with_room(among, resource, amount, gone, self.priority)
        return among

    def fitting(self, among: NodeSet, gone: Gone, request: Amounts) -> NodeSet:
        """The nodes that would take the pod, with those holders gone."""
        among = self.with_room(self.neighbours.open(among, gone), gone, request)
        return among and self.devices.open(among, gone)

    def free(self, info: NodeInfo, resource: str, gone: Gone) -> int:
        return self.nodes.free(info, resource, gone, self.priority)

    def _large_enough(self) -> NodeSet:
        return self.devices.open(self.with_room(self.eligible.usable, EVERYONE, self.request), EVERYONE)

    def _search(self) -> RoomResult:
        """Empty if it never fits, since the evidence for that is the pod's own."""
        if not (among := self._large_enough()):
            return RoomResult(None)
        roomy = self.fitting(among, NOBODY, self.request)
        fits_since = self.nodes.last_freed(roomy) if roomy else None
        if not (blocked := among ^ roomy):
            return RoomResult(None, fits_since)
        for release in RELEASES:
            if hopeful := self.fitting(blocked, release.gone, self.request):
                return RoomResult(self.explain(self.nodes.first(hopeful), release), fits_since)
        return RoomResult(self.no_partner(), fits_since)

    def no_partner(self) -> Problem:
        evidence = "Where it fits, no pod that it must run beside will be."
        return Problem(Scheduling.PodAffinity, LONG_AGO, (evidence,))

    def explain(self, info: NodeInfo, release: Release, pods: int = 1) -> Problem:
        """So many pods fit this node after `release`, and no sooner."""
        short = tuple(r for r, amount in self.request.items() if amount * pods > self.free(info, r, NOBODY))
        node = info.as_set
        conflicts = tuple(one for one in self.neighbours.conflicts if node & one.group.nodes(NOBODY))
        earlier = RELEASES[: RELEASES.index(release)]
        # Other pods, and not the sums, decide if no more hopeful release would even open the node.
        is_barred = not any(self.neighbours.open(node, gone) for gone in (NOBODY, *(r.gone for r in earlier)))
        last = (one for one in conflicts if node & one.group.nodes(release.gone - {release.last}))
        deciding = next(last, None) if is_barred else None
        cause = deciding.cause if deciding else Scheduling.PodAffinity if is_barred else release.cause

        device_holders, device_sums = self.devices.shortage(info, pods)
        lacking = (*short, *["devices"] * bool(device_holders))
        what = deciding.what if deciding else f"{' and '.join(lacking) or 'room'} on node {info.node.name}"

        def wait() -> Wait:
            return self._roster(info, short, conflicts, device_holders).explain(
                what, release, f" on node {info.node.name}"
            )

        shape = (
            info,
            self.nodes.changes,
            release,
            what,
            short,
            conflicts,
            self.devices.shape,
            pods,
            self.priority,
        )
        sums = (self._sum(info, resource, pods) for resource in short)
        return self.cluster.memoized(shape, wait).problem(cause, LONG_AGO, *sums, *device_sums)

    def _roster(
        self,
        info: NodeInfo,
        short: tuple[str, ...],
        conflicts: Collection[Conflict],
        more: Collection[Standing],
    ) -> Roster:
        nominees = (
            p for p in self.nodes.nominees(info, self.priority) if any(map(effective_requests(p).get, short))
        )
        others = [
            *(Standing(Holder.STARTING, pod, pod.held_since) for pod in nominees),
            *(one for conflict in conflicts for one in conflict.group.near(info.node)),
            *more,
        ]
        if not others:
            roster = self.cluster.memoized((Roster, info, short), lambda: Roster(self.cluster))
            roster.catch_up(info.shares, short)
            return roster
        # What a pod's port or device makes of it counts, where that differs from what its room does.
        holders = (one for one, share in info.shares if any(map(share.get, short)))
        return Roster(self.cluster, {one.who: one for one in (*holders, *others)}.values())

    def _sum(self, info: NodeInfo, resource: str, pods: int) -> str:
        spell = partial(format_amount, resource)
        held = Counter({holder: amounts.get(resource, 0) for holder, amounts in info.held.items()})
        free = self.free(info, resource, NOBODY)
        held[Holder.STARTING] += info.free(resource, NOBODY) - free
        terms = "".join(f" - {spell(held[holder])} ({holder.value})" for holder in Holder if held[holder])
        return (
            f"It needs {spell(self.request[resource] * pods)} of {resource}. Node {info.node.name} has"
            f" {spell(info.allocatable[resource])}{terms} = {spell(free)} free."
        )

    def _too_large(self, usable: NodeSet) -> Problem:
        def coverage(info: NodeInfo) -> tuple[int, int]:
            parts = (info.allocatable[r] * 10**9 // amount for r, amount in self.request.items())
            return min(parts), -info.number

        largest = {resource: self.nodes.largest(usable, resource) for resource in self.request}
        # Of the nodes that have the rest, the one with the most of each resource.
        others = (
            (r, self.with_room(usable, EVERYONE, self.request - Amounts({r: a})))
            for r, a in self.request.items()
        )
        nearest = max([*largest.values(), *(self.nodes.largest(n, r) for r, n in others if n)], key=coverage)
        short = [
            resource for resource, amount in self.request.items() if amount > nearest.allocatable[resource]
        ]
        is_absent = any(r not in ("cpu", "memory", "pods") and not largest[r].allocatable[r] for r in short)
        evidence = (
            f"It needs {format_amount(resource, self.request[resource])} of {resource}. The nearest node,"
            f" {nearest.node.name}, has {format_amount(resource, nearest.allocatable[resource])} in all."
            for resource in short
        )
        cause = Scheduling.ResourceNotOffered if is_absent else Scheduling.RequestsExceedEveryNode
        return Problem(cause, LONG_AGO, tuple(evidence))
