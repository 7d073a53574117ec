"""The kinds that lead to a Service or a workload: is there anything at the other end?"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from conformance.classifier.model import wiring
from conformance.classifier.model.causes import Escalation, Resource
from conformance.classifier.model.drains import PodDisruptionBudget
from conformance.classifier.model.evidence import Quote
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.objects import Condition, Object, Pod
from conformance.classifier.model.problem import Outcome, Problem
from conformance.classifier.model.wiring import Backend, Service
from conformance.classifier.model.workloads import WORKLOADS, key_to
from conformance.classifier.stages.services import is_read, selected_pods, service_outcome

LACKS_ANOTHER_OBJECT = (
    Resource.SelectsNoPod,
    Resource.TargetPortNotNamed,
    Resource.BackendMissing,
    Resource.ScaleTargetMissing,
)


def backend_problem(cluster: ClusterIndex, item: Object, backends: Iterable[Backend]) -> Outcome:
    missing, unread = [], None
    for backend in backends:
        namespace = backend.namespace or item.namespace
        service, name = cluster.get(Service, namespace, backend.name), f"Service {namespace}/{backend.name}"
        if service is None and not is_read(cluster, Service, namespace):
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
        if service.selector and not is_read(cluster, Pod, service.namespace):
            return f"The pods of {name} were not read."
        pods = [pod for pod in selected_pods(cluster, service.namespace, service.selector) if pod.live]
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
    pods = selected_pods(cluster, service.namespace, service.selector) if service else []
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
        if is_proof and kind and is_read(cluster, kind.view, item.namespace):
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
    Service: service_outcome,
    PodDisruptionBudget: _budget,
    wiring.Ingress: _ingress,
    wiring.HorizontalPodAutoscaler: _autoscaler,
    wiring.CustomResourceDefinition: _definition,
    wiring.APIService: _api_service,
    wiring.ValidatingWebhooks: _webhooks,
    wiring.MutatingWebhooks: _webhooks,
}
