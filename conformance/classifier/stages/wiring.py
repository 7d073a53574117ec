"""Services, and the kinds that lead to one or to a workload: is there anything at the other end?"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from conformance.classifier.model import wiring
from conformance.classifier.model.causes import Escalation, Resource
from conformance.classifier.model.drains import PodDisruptionBudget
from conformance.classifier.model.evidence import Quote
from conformance.classifier.model.index import ClusterIndex, grouped
from conformance.classifier.model.kinds import pod_template
from conformance.classifier.model.objects import Condition, Labels, Object, Pod
from conformance.classifier.model.problem import Problem
from conformance.classifier.model.status import State
from conformance.classifier.model.wiring import Backend, Service
from conformance.classifier.model.workloads import WORKLOADS, Controller, UnknownWorkload, key_to
from conformance.classifier.model.workloads.custom import CustomWorkload
from conformance.classifier.status import status_of
from conformance.formatting import first_few

# Text is why it was not judged.
Outcome = Problem | str | None

LACKS_ANOTHER_OBJECT = (
    Resource.SelectsNoPod,
    Resource.TargetPortNotNamed,
    Resource.BackendMissing,
    Resource.ScaleTargetMissing,
)
# Clouds take minutes to make a load balancer.
_ADDRESS_ALLOWANCE = timedelta(minutes=5)
_ADDRESS_FAILURE = re.compile(r"\w*Failed\w*")
# A database's pods label themselves as they are elected, so a role may have no pod for a time or for good.
_ROLE_LABEL = re.compile(r"role|active|leader|master|primary|pod-name|pod-index|template-hash", re.IGNORECASE)


def _is_read(cluster: ClusterIndex, view: type[Object], namespace: str) -> bool:
    scope = cluster.snapshot.scope
    return cluster.snapshot.has(view) and scope.namespace in ("", namespace) and namespace not in scope.gaps


def _pods_by_label(cluster: ClusterIndex, namespace: str) -> dict[tuple[str, str], list[Pod]]:
    return grouped(
        (label, pod) for pod in cluster.pods_in(namespace) for label in pod.metadata.labels.items()
    )


def _selected(cluster: ClusterIndex, namespace: str, selector: Labels) -> list[Pod]:
    table = cluster.cached(_pods_by_label, namespace)
    fewest = min((table.get(label, []) for label in selector.items()), key=len, default=[])
    return [pod for pod in fewest if selector.items() <= pod.metadata.labels.items()]


def _service(cluster: ClusterIndex, service: Service) -> Outcome:
    of_pods = _selection(cluster, service) if service.selector else None
    return of_pods if isinstance(of_pods, Problem) else _address(cluster, service) or of_pods


def _selection(cluster: ClusterIndex, service: Service) -> Outcome:
    if not _is_read(cluster, Pod, service.namespace):
        return "The pods that it selects were not read."
    pods = _selected(cluster, service.namespace, service.selector)
    if service.spec.cluster_ip == "None":
        return None if pods else "It is headless, and may be meant to have no pod."
    if not pods:
        selector = ",".join(f"{key}={value}" for key, value in service.selector.items())
        evidence = f"No pod has the labels {selector}."
        return _why_it_may_have_none(cluster, service) or Problem(
            Resource.SelectsNoPod, service.created, (evidence,)
        )
    names = {port.name for pod in pods for one in pod.spec.all_containers for port in one.ports}
    targets = (port.target_port for port in service.spec.ports if isinstance(port.target_port, str))
    if unnamed := [name for name in targets if name and not name.isdecimal() and name not in names]:
        evidence = f"No pod that it selects has a port named {first_few(unnamed)}."
        # A rollout may be bringing pods that name it.
        since = max(service.created, *(pod.created for pod in pods))
        return Problem(Resource.TargetPortNotNamed, since, (evidence,))
    return None


def _why_it_may_have_none(cluster: ClusterIndex, service: Service) -> str:
    selector = service.selector
    if service.metadata.owner_references:
        return "It selects no pod, which its owner may intend."
    lasting = {key: value for key, value in selector.items() if not _ROLE_LABEL.search(key)}
    if _selected(cluster, service.namespace, lasting):
        return "It selects a role that none of its pods has at present."
    for workload, labels in cluster.cached(_pod_makers, service.namespace):
        if _is_like(workload, selector) if labels is None else selector.items() <= labels.items():
            return f"It selects no pod at present, but may be for {workload.key}."
    return ""


def _pod_makers(cluster: ClusterIndex, namespace: str) -> list[tuple[Controller, Labels | None]]:
    """Those that may yet make pods of a new sort, each with the labels of those pods if they are known."""
    found: list[tuple[Controller, Labels | None]] = []
    for one in cluster.controllers:
        if one.namespace != namespace or one.deleting or ((owner := cluster.owner(one)) and owner.delegate):
            continue
        makers = cluster.delegates_of(one) if one.delegate else [one]
        newest = max(makers, key=_revision, default=one)
        if template := pod_template(newest.template()):
            found.append((one, template.metadata.labels))
        elif not any(pod.live for pod in cluster.pods_under(one.key)):
            found.append((one, None))
    return found


def _revision(item: Controller) -> tuple[int, str]:
    return len(item.metadata.annotations.revision), item.metadata.annotations.revision


def _is_like(workload: Controller, selector: Labels) -> bool:
    """An operator labels its pods as it likes. Other workloads mostly share their own labels with them."""
    if isinstance(workload, UnknownWorkload) and not workload.makes_pods:
        return status_of(workload).state not in (State.CURRENT, State.NO_STATUS, State.FAILED)
    labels = workload.metadata.labels
    agrees = all(labels.get(key, value) == value for key, value in selector.items())
    return agrees or isinstance(workload, CustomWorkload)


def _address(cluster: ClusterIndex, service: Service) -> Outcome:
    if service.spec.type != "LoadBalancer" or service.status.load_balancer.ingress:
        return None
    if cluster.policy.is_throwaway and not cluster.policy.names(cluster.owner_chain(service)[0]):
        return "This cluster has no controller to give its load balancer an address."
    evidence = "Its load balancer has no address."
    if failures := [one for one in cluster.events(service) if _ADDRESS_FAILURE.fullmatch(one.reason)]:
        said = Quote(failures[-1].text, failures[-1].reason)
        return Problem(Resource.NoAddress, min(one.first_seen for one in failures), (evidence, said))
    return Problem(Resource.NoAddress, service.created, (evidence,), least_grace=_ADDRESS_ALLOWANCE)


def backend_problem(cluster: ClusterIndex, item: Object, backends: Iterable[Backend]) -> Outcome:
    missing, unread = [], None
    for backend in backends:
        namespace = backend.namespace or item.namespace
        service, name = cluster.get(Service, namespace, backend.name), f"Service {namespace}/{backend.name}"
        if service is None and not _is_read(cluster, Service, namespace):
            unread = f"{name} was not read."
        elif service is None:
            missing.append(f"{name} does not exist.")
        elif backend.port and not service.serves(backend.port):
            missing.append(f"{name} has no port {backend.port}.")
    return (
        Problem(Resource.BackendMissing, item.created, tuple(dict.fromkeys(missing))) if missing else unread
    )


def _ingress(cluster: ClusterIndex, ingress: wiring.Ingress) -> Outcome:
    found = backend_problem(cluster, ingress, ingress.backends())
    if found or ingress.status.load_balancer.ingress:
        return found
    return "Its backends exist. It has no address, but not every controller reports one."


def _unserved(cluster: ClusterIndex, item: Object, backends: Sequence[Backend]) -> Outcome:
    """The API server calls these, so they need a ready pod even where the workload wants none."""
    if found := backend_problem(cluster, item, backends):
        return found
    for service in filter(None, (cluster.get(Service, one.namespace, one.name) for one in backends)):
        name = f"Service {service.namespace}/{service.name}"
        if service.selector and not _is_read(cluster, Pod, service.namespace):
            return f"The pods of {name} were not read."
        pods = [pod for pod in _selected(cluster, service.namespace, service.selector) if pod.live]
        if service.selector and not any(pod.ready for pod in pods):
            since = max([item.created, *(pod.unready_since for pod in pods)])
            # Pods that will never be ready have findings of their own.
            escalation = Escalation.TRANSIENT if pods else None
            return Problem(Resource.BackendMissing, since, (f"{name} has no ready pod.",), escalation)
    return None


def _webhooks(cluster: ClusterIndex, item: wiring.Webhooks) -> Outcome:
    return _unserved(cluster, item, list(filter(None, (one.client_config.service for one in item.webhooks))))


def _api_service(cluster: ClusterIndex, item: wiring.APIService) -> Outcome:
    if item.status.condition("Available", "True"):
        return None
    backend, unavailable = item.spec.service, item.status.condition("Available", "False")
    found = _unserved(cluster, item, [backend]) if backend else None
    if unavailable is None:
        return found if isinstance(found, Problem) else _awaited(item, "Available")
    if isinstance(found, Problem):
        return found.followed_by(_quoted(unavailable))
    # The condition has been false since before its pods were ready.
    service = cluster.get(Service, backend.namespace, backend.name) if backend else None
    pods = _selected(cluster, service.namespace, service.selector) if service else []
    times = (ready.changed for pod in pods if (ready := pod.status.condition("Ready", "True")))
    failing = _failing(item, unavailable).not_before(max(times, default=item.created))
    return (
        failing
        if unavailable.reason == "FailedDiscoveryCheck"
        else replace(failing, cause=Resource.BackendMissing)
    )


def _definition(_cluster: ClusterIndex, item: wiring.CustomResourceDefinition) -> Outcome:
    if item.status.condition("Established", "True"):
        return None
    conflict = item.status.condition("NamesAccepted", "False")
    return (
        replace(_failing(item, conflict), cause=Resource.NotEstablished)
        if conflict
        else _awaited(item, "Established")
    )


def _autoscaler(cluster: ClusterIndex, item: wiring.HorizontalPodAutoscaler) -> Outcome:
    """Its controller looks every 15 s, so the target itself is newer evidence than its conditions."""
    target = key_to(item.spec.scale_target_ref, item.namespace)
    kind, unable = WORKLOADS.get((target.group, target.kind)), item.status.condition("AbleToScale", "False")
    if not cluster.controller(target):
        if unable and unable.reason == "FailedGetScale":
            evidence = (f"{target} cannot be scaled.", _quoted(unable))
            return Problem(Resource.ScaleTargetMissing, max(item.created, unable.changed), evidence)
        # A file may hold only some of the workloads.
        is_proof = cluster.snapshot.declared or not item.status.condition("AbleToScale", "True")
        if is_proof and kind and _is_read(cluster, kind.view, item.namespace):
            return Problem(Resource.ScaleTargetMissing, item.created, (f"{target} does not exist.",))
        if not item.status.conditions:
            return f"{target} was not read."
    inactive = item.status.condition("ScalingActive", "False")
    if inactive is None or inactive.reason == "ScalingDisabled":
        return None
    if inactive.reason.endswith("Selector") or "missing request for" in inactive.message:
        return _failing(item, inactive)
    return f"Its target exists, but it has no metrics ({inactive.reason})."


def _budget(_cluster: ClusterIndex, item: PodDisruptionBudget) -> Outcome:
    """One that allows no disruption at present is doing its job."""
    if broken := next((one for one in item.status.conditions if one.reason == "SyncFailed"), None):
        return _failing(item, broken)
    return None if item.status.conditions or item.status.expected_pods else _awaited(item, "counted")


def _quoted(condition: Condition) -> Quote:
    return Quote(condition.message, f"{condition.type}={condition.status} ({condition.reason})")


def _failing(item: Object, condition: Condition) -> Problem:
    return Problem(Resource.Failing, max(item.created, condition.changed), (_quoted(condition),))


def _awaited(item: Object, condition: str) -> Problem:
    return Problem(Resource.Reconciling, item.created, (f"It is not {condition} yet.",))


CHECKS: dict[type[Object], Callable[[ClusterIndex, Any], Outcome]] = {
    Service: _service,
    PodDisruptionBudget: _budget,
    wiring.Ingress: _ingress,
    wiring.HorizontalPodAutoscaler: _autoscaler,
    wiring.CustomResourceDefinition: _definition,
    wiring.APIService: _api_service,
    wiring.ValidatingWebhooks: _webhooks,
    wiring.MutatingWebhooks: _webhooks,
}
