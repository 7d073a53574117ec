"""The built-in kinds that run nothing themselves, but lead to something that must exist."""

from collections.abc import Iterator

from conformance.classifier.model.objects import (
    Kind,
    Labels,
    LabelSelector,
    Named,
    Object,
    Reference,
    Status,
    View,
)


class Backend(Named):
    """A Service that something sends requests to."""

    namespace: str = ""
    # Its number or name.
    port: int | str = ""


class ServicePort(Named):
    port: int = 0
    target_port: int | str = 0


class ServiceSpec(View, rename={"cluster_ip": "clusterIP"}):
    type: str = ""
    cluster_ip: str = ""
    selector: Labels = {}
    ports: tuple[ServicePort, ...] = ()


class LoadBalancerStatus(View):
    ingress: tuple[View, ...] = ()


class AddressStatus(Status):
    load_balancer: LoadBalancerStatus = LoadBalancerStatus()


class Service(Object):
    spec: ServiceSpec = ServiceSpec()
    status: AddressStatus = AddressStatus()

    @property
    def selector(self) -> Labels:
        """Empty if its endpoints are not its pods."""
        return {} if self.spec.type == "ExternalName" else self.spec.selector

    def serves(self, port: int | str) -> bool:
        return self.spec.type == "ExternalName" or any(
            port in (one.port, one.name) for one in self.spec.ports
        )


class IngressBackend(View):
    class Service(Named):
        class Port(Named):
            number: int = 0

        port: Port = Port()

    service: Service | None = None


class IngressRule(View):
    class Http(View):
        class Path(View):
            backend: IngressBackend = IngressBackend()

        paths: tuple[Path, ...] = ()

    http: Http = Http()


class IngressSpec(View):
    default_backend: IngressBackend = IngressBackend()
    rules: tuple[IngressRule, ...] = ()


class Ingress(Object):
    spec: IngressSpec = IngressSpec()
    status: AddressStatus = AddressStatus()

    def backends(self) -> Iterator[Backend]:
        of_paths = (path.backend for rule in self.spec.rules for path in rule.http.paths)
        for service in filter(None, (one.service for one in (self.spec.default_backend, *of_paths))):
            # For AWS's controller, this makes the name that of an action, such as a redirect.
            if service.port.name != "use-annotation":
                yield Backend(service.name, port=service.port.name or service.port.number)


class HorizontalPodAutoscaler(Object):
    class Spec(View):
        scale_target_ref: Reference = Reference()

    spec: Spec = Spec()
    status: Status = Status()


class DefinitionSpec(View):
    class Names(View):
        kind: str = ""

    class Version(View):
        subresources: dict[str, View] = {}

    group: str = ""
    names: Names = Names()
    versions: tuple[Version, ...] = ()


class CustomResourceDefinition(Object):
    spec: DefinitionSpec = DefinitionSpec()
    status: Status = Status()


class APIService(Object):
    class Spec(View):
        service: Backend | None = None

    spec: Spec = Spec()
    status: Status = Status()


class ClientConfig(View):
    """A URL could hold a secret."""

    service: Backend | None = None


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


class Webhooks(Object):
    webhooks: tuple[Webhook, ...] = ()


class ValidatingWebhooks(Webhooks):
    pass


class MutatingWebhooks(Webhooks):
    pass


def _kind(
    view: type[Object], api_version: str, name: str = "", short: str = "", namespaced: bool = True
) -> Kind:
    name = name or view.__name__
    plural = name.lower() + ("es" if name.endswith("s") else "s")
    return Kind(name, view, api_version, plural, short, namespaced, on_demand=True)


_ADMISSION = "admissionregistration.k8s.io/v1"
SERVICE = _kind(Service, "v1", short="svc")
WEBHOOKS = (
    _kind(ValidatingWebhooks, _ADMISSION, "ValidatingWebhookConfiguration", namespaced=False),
    _kind(MutatingWebhooks, _ADMISSION, "MutatingWebhookConfiguration", namespaced=False),
)
KINDS = (
    SERVICE,
    _kind(Ingress, "networking.k8s.io/v1", short="ing"),
    _kind(HorizontalPodAutoscaler, "autoscaling/v2", short="hpa"),
    _kind(CustomResourceDefinition, "apiextensions.k8s.io/v1", short="crd", namespaced=False),
    _kind(APIService, "apiregistration.k8s.io/v1", namespaced=False),
    *WEBHOOKS,
)
