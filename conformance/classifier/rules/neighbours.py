"""Which other pods keep a pod off a node: by a host port, or by rules on affinity."""

from collections.abc import Callable, Iterable

from conformance.classifier.objects import Node, Pod, PodAffinityTerm, Port
from conformance.classifier.selectors import selects
from conformance.classifier.survey import Survey

_ANY_ADDRESS = ("", "0.0.0.0")
_NAMESPACE_NAME = "kubernetes.io/metadata.name"
Domain = tuple[str, str]


class Neighbours:
    def __init__(self, survey: Survey, pod: Pod, residents: Iterable[Pod]) -> None:
        self._ports = _host_ports(pod)
        self._attracting = pod.spec.affinity.pod_affinity.required
        self._repelled: dict[Domain, list[Pod]] = {}
        self._company: dict[Pod, list[Domain]] = {}
        repelling = pod.spec.affinity.pod_anti_affinity.required
        for other in residents:
            theirs = other.spec.affinity.pod_anti_affinity.required
            node = (repelling or theirs or self._attracting) and survey.node(other.spec.node_name)
            if not node:
                continue
            clashes = [term for term in repelling if _covers(term, pod, other)]
            clashes += [term for term in theirs if _covers(term, other, pod)]
            for domain in _domains(clashes, node):
                self._repelled.setdefault(domain, []).append(other)
            if self._attracting and all(_covers(term, pod, other) for term in self._attracting):
                self._company[other] = _domains(self._attracting, node)
        self._is_own_company = all(_covers(term, pod, pod) for term in self._attracting)

    def holding_ports(self, residents: Iterable[Pod]) -> list[Pod]:
        if not self._ports:
            return []
        return [
            other
            for other in residents
            if any(_clash(mine, theirs) for theirs in _host_ports(other) for mine in self._ports)
        ]

    def repelling(self, node: Node) -> list[Pod]:
        if not self._repelled:
            return []
        return [other for label in node.metadata.labels.items() for other in self._repelled.get(label, ())]

    def has_company(self, node: Node, stays: Callable[[Pod], bool]) -> bool:
        domains = _domains(self._attracting, node)
        if len(domains) < len(self._attracting):
            return False
        reached = {domain for other, theirs in self._company.items() if stays(other) for domain in theirs}
        # The first of a group that wants its own company may go anywhere.
        return reached.issuperset(domains) or (not reached and self._is_own_company)


def own_domains(pod: Pod, node: Node) -> list[Domain]:
    """Where one such pod on this node leaves no place for a second."""
    terms = [term for term in pod.spec.affinity.pod_anti_affinity.required if _covers(term, pod, pod)]
    return _domains(terms, node) + [("", node.name)] * bool(_host_ports(pod))


def _host_ports(pod: Pod) -> list[Port]:
    lasting = [*pod.spec.containers, *(c for c in pod.spec.init_containers if c.is_sidecar)]
    return [port for container in lasting for port in container.ports if port.host_port]


def _clash(one: Port, other: Port) -> bool:
    return (
        one.host_port == other.host_port
        and (one.protocol or "TCP") == (other.protocol or "TCP")
        and (one.host_ip == other.host_ip or one.host_ip in _ANY_ADDRESS or other.host_ip in _ANY_ADDRESS)
    )


def _covers(term: PodAffinityTerm, owner: Pod, other: Pod) -> bool:
    """Namespaces are not read, so a namespace selector sees only the label that holds the name."""
    if term.namespaces or term.namespace_selector:
        by_name = other.namespace in term.namespaces
        in_reach = by_name or selects(term.namespace_selector, {_NAMESPACE_NAME: other.namespace})
    else:
        in_reach = other.namespace == owner.namespace
    return in_reach and selects(term.label_selector, other.metadata.labels)


def _domains(terms: Iterable[PodAffinityTerm], node: Node) -> list[Domain]:
    labels = node.metadata.labels
    return [(term.topology_key, labels[term.topology_key]) for term in terms if term.topology_key in labels]
