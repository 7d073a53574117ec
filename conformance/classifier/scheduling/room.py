"""Room is arithmetic, per node: who must leave before this pod fits?"""

from collections.abc import Collection, Hashable
from functools import cached_property

from conformance.classifier.model.objects import Pod
from conformance.classifier.scheduling.devices import DeviceDemand
from conformance.classifier.scheduling.eligibility import EligibleNodes
from conformance.classifier.scheduling.holders import (
    EVERYONE,
    ClusterState,
    Gone,
    Holder,
    HolderState,
    Roster,
)
from conformance.classifier.scheduling.neighbours import Neighbours
from conformance.classifier.scheduling.nodes import NodeInfo, Nodes, NodeSet
from conformance.classifier.scheduling.requests import Amounts, effective_requests


class RoomSearch:
    def __init__(self, cluster: ClusterState, pod: Pod, uncounted: Collection[str] = ()) -> None:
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

    def with_room(self, among: NodeSet, gone: Gone, request: Amounts) -> NodeSet:
        for resource, amount in request.items():
            among = among and self.nodes.with_room(among, resource, amount, gone, self.priority)
        return among

    def fitting(self, among: NodeSet, gone: Gone, request: Amounts) -> NodeSet:
        """The nodes that would take the pod, with those holders gone."""
        neighbours = self.neighbours
        among = self.with_room(neighbours.evenly(neighbours.open(among, gone), gone), gone, request)
        return among and self.devices.open(among, gone)

    def free(self, info: NodeInfo, resource: str, gone: Gone) -> int:
        return self.nodes.free(info, resource, gone, self.priority)

    def large_enough(self) -> NodeSet:
        return self.devices.open(self.with_room(self.eligible.usable, EVERYONE, self.request), EVERYONE)

    @property
    def shape(self) -> Hashable:
        """Pods for which this is equal get the same answers."""
        # An integer's hash keeps only 61 bits, so pods that are each tied to one node would collide.
        usable = self.eligible.usable, self.eligible.usable.bit_length()
        own = frozenset(self.request.items()), self.priority, usable
        return *own, self.neighbours.shape, self.devices.shape, self.nodes.changes

    def roster(self, info: NodeInfo, short: tuple[str, ...], more: Collection[Holder]) -> Roster:
        """Those that hold these resources of the node, with `more` that keep the pod off it."""
        nominees = self.nodes.nominees(info, self.priority)
        ahead = (pod for pod in nominees if any(map(effective_requests(pod).get, short)))
        if not (others := [*(Holder(HolderState.STARTING, pod, pod.held_since) for pod in ahead), *more]):
            roster = self.cluster.memoized((Roster, info, short), lambda: Roster(self.cluster))
            return roster.catch_up(info.shares, short)
        # What a pod's port or device makes of it counts, where that differs from what its room does.
        holders = (one for one, share in info.shares if any(map(share.get, short)))
        return Roster(self.cluster, {one.who: one for one in (*holders, *others)}.values())

    def nearest(self) -> NodeInfo:
        """For a pod that is too large for every node: the one that comes closest."""

        def coverage(info: NodeInfo) -> tuple[int, int]:
            parts = (info.allocatable[r] * 10**9 // amount for r, amount in self.request.items())
            return min(parts), -info.number

        usable, candidates = self.eligible.usable, []
        for resource, amount in self.request.items():
            with_the_rest = self.with_room(usable, EVERYONE, self.request - Amounts({resource: amount}))
            candidates += [self.nodes.largest(among, resource) for among in (usable, with_the_rest) if among]
        return max(candidates, key=coverage)
