"""The kinds of queues, gangs, devices and namespaces, and which objects make them worth reading."""

from collections.abc import Iterator

from conformance.classifier.model import devices, gangs, karpenter, kueue
from conformance.classifier.model.objects import Kind, Namespace, Node, Object, Pod

NAMESPACE = Kind("Namespace", Namespace, "v1", "namespaces", namespaced=False, on_demand=True)
KINDS: tuple[Kind, ...] = (*kueue.KINDS, *gangs.KINDS, *devices.KINDS, karpenter.NODE_CLAIM, NAMESPACE)
# A queued workload of a kind that we do not read shows only in these.
QUEUE_ENTRIES = (kueue.WORKLOAD, gangs.VOLCANO[0])


def awaits_a_node(item: Object) -> bool:
    return isinstance(item, Pod) and item.live and not item.spec.node_name and not item.spec.scheduling_gates


def competes(item: Object) -> bool:
    """Whether it may wait for what the workloads of other namespaces hold."""
    return awaits_a_node(item) or kueue.holds(item) or gangs.waits_for_volcano(item)


def kinds_wanted_by(item: Object) -> Iterator[Kind]:
    yield from kueue.kinds_wanted_by(item)
    if gangs.waits_for_volcano(item):
        yield from gangs.VOLCANO
    if isinstance(item, Pod) and awaits_a_node(item):
        yield from gangs.kinds_of(item)
        yield from devices.kinds_wanted_by(item)
    # A running pod's anti-affinity keeps other pods away too.
    if isinstance(item, Pod) and item.spec.affinity.needs_namespace_labels:
        yield NAMESPACE
    if isinstance(item, Node) and karpenter.is_initializing(item):
        yield karpenter.NODE_CLAIM
