"""What ties a pod to nodes and to other pods: selectors, affinity and taints."""

from msgspec import field

from conformance.classifier.model.objects.base import Labels, View

NAMESPACE_NAME = "kubernetes.io/metadata.name"


class Requirement(View):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class LabelSelector(View):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(View):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(View):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class NodeAffinity(View):
    required: NodeSelector | None = field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")


class PodAffinityTerm(View):
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    topology_key: str = ""
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()

    @property
    def needs_namespace_labels(self) -> bool:
        selector = self.namespace_selector or LabelSelector()
        keys = (*selector.match_labels, *(one.key for one in selector.match_expressions))
        return any(key != NAMESPACE_NAME for key in keys)


class WeightedTerm(View):
    pod_affinity_term: PodAffinityTerm = PodAffinityTerm()


class PodAffinity(View):
    preferred: tuple[WeightedTerm, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )
    required: tuple[PodAffinityTerm, ...] = field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(View):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()

    @property
    def needs_namespace_labels(self) -> bool:
        terms = self.pod_affinity.required + self.pod_anti_affinity.required
        return bool(terms) and any(term.needs_namespace_labels for term in terms)


class Taint(View):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Taint):
    operator: str = ""
    toleration_seconds: int | None = None
