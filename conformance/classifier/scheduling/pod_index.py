"""Pods by their labels, so that a selector costs no pass over all of them."""

from collections.abc import Iterable, Iterator

from conformance.classifier.model.index import ClusterIndex, grouped
from conformance.classifier.model.objects import LabelSelector, Pod, PodAffinityTerm
from conformance.classifier.scheduling.selectors import selects

# A label's key and value, or with no value, any. With no key it is a namespace, and with neither, every pod.
Label = tuple[str | None, str | None]


class PodIndex:
    def __init__(self, cluster: ClusterIndex, pods: Iterable[Pod]) -> None:
        self._cluster = cluster
        self._by_label = grouped((label, pod) for pod in pods for label in labels_of(pod))
        # How many pods each of those that `fit` places stands for.
        self.copies: dict[Pod, int] = {}

    def add(self, pod: Pod, copies: int) -> None:
        self.copies[pod] = copies
        for label in labels_of(pod):
            self._by_label.setdefault(label, []).append(pod)

    def candidates(self, term: PodAffinityTerm, namespace: str) -> Iterator[Pod]:
        """All that the term covers, and perhaps more."""
        found = ([self._by_label.get(label, ()) for label in one] for one in label_choices(term, namespace))
        return (pod for some in min(found, key=lambda lists: sum(map(len, lists))) for pod in some)

    def covered(self, term: PodAffinityTerm, namespace: str) -> list[Pod]:
        return [p for p in self.candidates(term, namespace) if covers(self._cluster, term, namespace, p)]

    def selected(self, selector: LabelSelector | None, namespace: str) -> list[Pod]:
        return self.covered(PodAffinityTerm(selector), namespace)


def labels_of(pod: Pod) -> list[Label]:
    labels = pod.metadata.labels
    return [(None, None), (None, pod.namespace), *labels.items(), *((key, None) for key in labels)]


def label_choices(term: PodAffinityTerm, namespace: str) -> list[list[Label]]:
    """Never empty. A pod that the term covers has one label of each list."""
    if (selector := term.label_selector) is None:
        return [[]]
    expressions = selector.match_expressions
    found: list[list[Label]] = [[label] for label in selector.match_labels.items()]
    found += (
        [(e.key, value) for value in dict.fromkeys(e.values)] for e in expressions if e.operator == "In"
    )
    found += ([(e.key, None)] for e in expressions if e.operator == "Exists")
    if not term.namespace_selector:
        found.append([(None, name) for name in dict.fromkeys(term.namespaces or [namespace])])
    return found or [[(None, None)]]


def covers(cluster: ClusterIndex, term: PodAffinityTerm, namespace: str, other: Pod) -> bool:
    if term.namespaces or term.namespace_selector:
        by_name = other.namespace in term.namespaces
        in_reach = by_name or selects(term.namespace_selector, cluster.namespace_labels(other.namespace))
    else:
        in_reach = other.namespace == namespace
    return in_reach and selects(term.label_selector, other.metadata.labels)
