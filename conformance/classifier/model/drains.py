"""The kinds that only a rehearsal reads: disruption budgets, webhooks, and what a template refers to."""

from typing import Annotated

from msgspec import Meta

from conformance.classifier.model.objects import (
    Kind,
    Labels,
    LabelSelector,
    Named,
    Object,
    Resources,
    Status,
    Toleration,
    View,
)

_CountOrPercent = int | Annotated[str, Meta(pattern=r"^[0-9]{1,9}%$")]
_ADMISSION = "admissionregistration.k8s.io/v1"


class BudgetSpec(View):
    selector: LabelSelector | None = None
    min_available: _CountOrPercent | None = None
    max_unavailable: _CountOrPercent | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Status):
    expected_pods: int = 0


class PodDisruptionBudget(Object):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class PriorityClass(Object):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = ""


class Overhead(View):
    pod_fixed: Resources = {}


class RuntimeScheduling(View):
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object):
    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


class ServiceSpec(View):
    selector: Labels = {}


class Service(Object):
    spec: ServiceSpec = ServiceSpec()


class ServiceName(Named):
    namespace: str = ""


class ClientConfig(View):
    """A URL could hold a secret."""

    service: ServiceName | None = None


class WebhookRule(View):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    scope: str = "*"


class Webhook(Named):
    client_config: ClientConfig = ClientConfig()
    failure_policy: str = "Fail"
    rules: tuple[WebhookRule, ...] = ()
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()
    match_conditions: tuple[Named, ...] = ()

    @property
    def sees_new_pods(self) -> bool:
        return any(
            {"CREATE", "*"} & {*rule.operations}
            and {"", "*"} & {*rule.api_groups}
            and {"pods", "pods/*", "*", "*/*"} & {*rule.resources}
            and rule.scope != "Cluster"
            for rule in self.rules
        )


class ValidatingWebhooks(Object):
    webhooks: tuple[Webhook, ...] = ()


class MutatingWebhooks(Object):
    webhooks: tuple[Webhook, ...] = ()


class Secret(Object):
    pass


class ConfigMap(Object):
    pass


class ServiceAccount(Object):
    pass


BUDGET = Kind("PodDisruptionBudget", PodDisruptionBudget, "policy/v1", "poddisruptionbudgets")
SERVICE = Kind("Service", Service, "v1", "services")
PRIORITY_CLASS = Kind(
    "PriorityClass", PriorityClass, "scheduling.k8s.io/v1", "priorityclasses", namespaced=False
)
RUNTIME_CLASS = Kind("RuntimeClass", RuntimeClass, "node.k8s.io/v1", "runtimeclasses", namespaced=False)
WEBHOOKS = tuple(
    Kind(name, view, _ADMISSION, f"{name.lower()}s", namespaced=False)
    for name, view in (
        ("ValidatingWebhookConfiguration", ValidatingWebhooks),
        ("MutatingWebhookConfiguration", MutatingWebhooks),
    )
)
LISTED = (BUDGET, SERVICE, PRIORITY_CLASS, RUNTIME_CLASS, *WEBHOOKS)
# These are never listed. A snapshot has the names of those that a template refers to.
LOOKED_UP = tuple(
    Kind(view.__name__, view, "v1", f"{view.__name__.lower()}s")
    for view in (Secret, ConfigMap, ServiceAccount)
)
KINDS = (*LISTED, *LOOKED_UP)
BY_NAME = {kind.name: kind for kind in KINDS}


def find_kind(name: str, api_version: str) -> Kind | None:
    kind = BY_NAME.get(name)
    return kind if kind and api_version in ("", kind.api_version) else None
