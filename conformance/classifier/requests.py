"""What a pod asks of a node, as the scheduler counts it. Amounts are in thousandths."""

from collections import Counter
from collections.abc import Callable

from conformance.classifier.objects import Container, Node, Pod, Resources

Amounts = Counter[str]
ONE = 1000


def amounts(resources: Resources) -> Amounts:
    return Counter({name: quantity.milli for name, quantity in resources.items()})


def effective_requests(pod: Pod) -> Amounts:
    """Includes one of the node's `pods`."""
    statuses = {status.name: status for status in pod.status.all_containers} if pod.spec.node_name else {}
    resize = pod.status.condition("PodResizePending")

    def of_container(container: Container) -> Amounts:
        wanted = amounts(container.resources.limits | container.resources.requests)
        status = statuses.get(container.name)
        if status is None or status.resources is None:
            return wanted
        # During a resize, the larger of the old and the new size counts.
        held = amounts(status.resources.requests) | amounts(status.allocated_resources)
        return held if resize and resize.reason == "Infeasible" else held | wanted

    total = _peak(pod, of_container)
    limit_only = {name: limit for name, limit in pod.spec.resources.limits.items() if name not in total}
    return _finish(pod, total, limit_only | pod.spec.resources.requests) + Counter(pods=ONE)


def effective_limits(pod: Pod) -> Amounts:
    total = _peak(pod, lambda container: amounts(container.resources.limits))
    return _finish(pod, total, pod.spec.resources.limits)


def allocatable(node: Node) -> Amounts:
    return _whole_units(amounts(node.status.allocatable or node.status.capacity))


def _peak(pod: Pod, of_container: Callable[[Container], Amounts]) -> Amounts:
    """The larger of the steady state and the heaviest init step, with the sidecars started by then."""
    steady: Amounts = Counter()
    init_peak: Amounts = Counter()
    for container in pod.spec.init_containers:
        if container.is_sidecar:
            steady += of_container(container)
        else:
            init_peak |= steady + of_container(container)
    for container in pod.spec.containers:
        steady += of_container(container)
    return steady | init_peak


def _finish(pod: Pod, total: Amounts, pod_level: Resources) -> Amounts:
    for name, quantity in pod_level.items():
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            total[name] = quantity.milli
    return _whole_units(total + amounts(pod.spec.overhead))


def _whole_units(total: Amounts) -> Amounts:
    return Counter(
        {name: milli if name == "cpu" else -(-milli // ONE) * ONE for name, milli in total.items()}
    )
