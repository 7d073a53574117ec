"""A node that is on its way: an autoscaler has asked for it, or it has joined and is still starting."""

from datetime import datetime
from functools import partial, reduce
from operator import or_

from conformance.classifier.model.causes import Scheduling
from conformance.classifier.model.index import ClusterIndex, owner_key
from conformance.classifier.model.objects import Event, Pod
from conformance.classifier.model.policy import SCALE_UP_ALLOWANCE, Problem
from conformance.classifier.scheduling.holders import NOBODY
from conformance.classifier.scheduling.nodes import NodeSet
from conformance.classifier.scheduling.room import RoomSearch
from conformance.classifier.scheduling.young_nodes import YoungNodes, launched_for
from conformance.durations import format_duration

_NOMINATED = "Nominated"
_STARTED = ("TriggeredScaleUp", _NOMINATED)
_ENDED = ("NotTriggerScaleUp", "FailedScaleUp")


def rules_out_a_new_node(event: Event) -> bool:
    """Karpenter borrows the scheduler's reason, and is told apart by its words."""
    return event.reason in _ENDED or event.text.startswith("Failed to schedule pod, ")


def autoscaler_evidence(cluster: ClusterIndex, pod: Pod) -> list[str]:
    return [e.text for e in cluster.events(pod) if e.reason in _STARTED or rules_out_a_new_node(e)][-1:]


def node_requested(cluster: ClusterIndex, pod: Pod) -> Problem | None:
    if not (started := cluster.events(pod, *_STARTED) or _nominations_of_siblings(cluster, pod)):
        return None
    ended = [event for event in cluster.events(pod) if rules_out_a_new_node(event)]
    if not (ended and ended[-1].last_seen >= started[-1].last_seen):
        began = min(event.first_seen for event in started)
        if cluster.now - began < SCALE_UP_ALLOWANCE:
            return Problem(Scheduling.ScaleUpInProgress, began, (started[-1].text,))
    return None


def _is_nomination(event: Event) -> bool | None:
    return event.reason == _NOMINATED or None


def _nominations_of_siblings(cluster: ClusterIndex, pod: Pod) -> list[Event]:
    """Karpenter writes only a few a second, so most pods of a large job have none of their own."""
    if not cluster.snapshot.index(Event, _is_nomination) or (owner := owner_key(pod)) is None:
        return []

    def first_and_last() -> list[Event]:
        waiting = (one for one in cluster.children(owner, Pod) if one.live and not one.spec.node_name)
        events = [event for one in waiting for event in cluster.events(one, _NOMINATED)]
        return events and [min(events, key=lambda e: e.first_seen), max(events, key=lambda e: e.last_seen)]

    # A DaemonSet's pods are each tied to a node of their own.
    return (
        []
        if owner.kind == "DaemonSet"
        else cluster.memoized((_nominations_of_siblings, owner), first_and_last)
    )


def node_starting(search: RoomSearch) -> Problem | None:
    """A new node helps only if the pod may use it and would fit it."""
    return _joined(search) or _launched(search)


def _launched(search: RoomSearch) -> Problem | None:
    if (claim := launched_for(search.cluster, search.pod, search.request)) is None:
        return None
    evidence = f"The machine of NodeClaim {claim.name} would take it, and has yet to register."
    return Problem(Scheduling.ScaleUpInProgress, _first_asked(search, claim.created), (evidence,))


def _ordered_with_devices(search: RoomSearch) -> dict[str, NodeSet]:
    """By extended resource: the nodes that have joined since one was asked for, and do not offer it yet."""
    cluster, events = search.cluster, search.cluster.events(search.pod)
    asked = min((event.first_seen for event in events if event.reason in _STARTED), default=None)
    if asked is None or any(event.reason == "FailedScaleUp" for event in events):
        return {}
    find = cluster.cached(YoungNodes).joined_without
    extended = (name for name in search.request if "/" in name)
    return {name: cluster.memoized((find, name, asked), partial(find, name, asked)) for name in extended}


def _joined(search: RoomSearch) -> Problem | None:
    cluster = search.cluster
    young = cluster.cached(YoungNodes)
    ordered = _ordered_with_devices(search)
    may_lack_devices = reduce(or_, ordered.values(), 0) & search.eligible.usable
    if not (young.starting or may_lack_devices):
        return None
    nodes = search.neighbours.open(search.eligible.once_started | may_lack_devices, NOBODY)
    for resource, amount in search.request.items():
        with_room = search.nodes.with_room(nodes, resource, amount, NOBODY, search.priority)
        nodes &= with_room | young.promising(resource, amount) | ordered.get(resource, 0)
    if not (nodes := nodes and nodes & (search.devices.open(nodes, NOBODY) | young.without_slices)):
        return None
    info = search.nodes.first(nodes)
    age = format_duration(cluster.now - info.node.created)
    evidence = f"Node {info.node.name} joined {age} ago, and would take it. {young.evidence(info)}"
    return Problem(Scheduling.ScaleUpInProgress, _first_asked(search, info.node.created), (evidence,))


def _first_asked(search: RoomSearch, joined: datetime) -> datetime:
    """An autoscaler replaces a node that never starts, again and again. That is one wait, not many."""
    return min([joined, *(event.first_seen for event in search.cluster.events(search.pod, *_STARTED))])
