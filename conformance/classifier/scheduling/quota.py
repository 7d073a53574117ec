"""Will a namespace's quota have room for these pods without anyone acting?"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from conformance.classifier.model.causes import Admission, Escalation, Quota
from conformance.classifier.model.devices import (
    DEVICE_CLAIM,
    DeviceClaim,
    ResourceClaim,
    ResourceClaimTemplate,
)
from conformance.classifier.model.index import ClusterIndex, namespace_of
from conformance.classifier.model.objects import (
    LONG_AGO,
    Event,
    Pod,
    QuotaScope,
    Requirement,
    ResourceQuota,
)
from conformance.classifier.model.policy import LONGEST_RETRY, Problem
from conformance.classifier.model.quantity import format_amount
from conformance.classifier.model.workloads import WORKLOADS, Key
from conformance.classifier.scheduling.holders import RELEASES, Hold, Holder, Ledger, plan
from conformance.classifier.scheduling.requests import (
    ONE,
    Amounts,
    amounts,
    effective_limits,
    effective_requests,
)
from conformance.classifier.scheduling.selectors import meets
from conformance.classifier.stages.messages.admission import QuotaRefusal, parse_quota_refusal

# What a request for all devices is charged.
_MOST_DEVICES = 32
_MUST_BE_STATED = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


@dataclass(frozen=True)
class PodSet:
    """Pods, all alike, that a manifest would make."""

    key: Key
    pod: Pod
    replicas: int
    # What else would decide where they go.
    unmodelled: tuple[str, ...] = ()
    # How many must run at once, if it is a gang.
    together: int = 1
    # Kueue's, if it names one.
    local_queue: str = ""
    # Whether a quota has yet to count the workload itself, and its pods.
    is_new: bool = True
    is_charged: bool = True
    # Whether each must run on one given node, so that a new node would not help.
    is_pinned: bool = False


class _Account:
    """One quota's limits, use and holders. Where it was not read, every pod of the namespace counts."""

    def __init__(self, cluster: ClusterIndex, namespace: str, name: str) -> None:
        self._cluster, self._namespace, self._name = cluster, namespace, name
        self.quota = quota = cluster.get(ResourceQuota, namespace, name)
        self.hard = amounts(quota.spec.hard or quota.status.hard) if quota else Amounts()
        self.used = amounts(quota.status.used) if quota else Amounts()

    def users(self) -> Iterator[Pod]:
        pods = self._cluster.pods_in(self._namespace)
        return (pod for pod in pods if not pod.ended and in_scope(self.quota, pod))

    @cached_property
    def ledger(self) -> Ledger:
        holds = [Hold((pod,), charge(pod)) for pod in self.users()]
        holds += _generated_claims(self._cluster, self._namespace)
        return Ledger(self._cluster, f"quota {self._name}", holds)


def _generated_claims(cluster: ClusterIndex, namespace: str) -> Iterator[Hold]:
    """A device claim that was made from a template goes when its pod ends. Any other stays."""
    for claim in cluster.snapshot.index(ResourceClaim, namespace_of).get(namespace, ()):
        owners = (one.name for one in claim.metadata.owner_references if one.kind == "Pod")
        if pod := cluster.get(Pod, namespace, next(owners, "")):
            yield Hold((pod,), _charge_for_claim(claim.spec.devices))


def _charge_for_claim(claim: DeviceClaim) -> Amounts:
    """Of alternatives, the largest in each class counts."""
    found = Amounts({f"count/{DEVICE_CLAIM.plural}.{DEVICE_CLAIM.group}": ONE})
    for request in claim.requests:
        largest = Amounts()
        for one in request.alternatives:
            number = _MOST_DEVICES if one.allocation_mode == "All" else one.count
            largest |= Amounts({f"{one.device_class_name}.deviceclass.resource.k8s.io/devices": number * ONE})
        found += largest
    return found


def _charge_for_new(cluster: ClusterIndex, pod: Pod) -> Amounts:
    names = (entry.resource_claim_template_name for entry in pod.spec.resource_claims)
    templates = filter(None, (cluster.get(ResourceClaimTemplate, pod.namespace, name) for name in names))
    return sum((_charge_for_claim(one.spec.spec.devices) for one in templates), charge(pod))


def _account(cluster: ClusterIndex, namespace: str, name: str) -> _Account:
    return cluster.memoized((_Account, namespace, name), lambda: _Account(cluster, namespace, name))


def judge_refusal(
    cluster: ClusterIndex, namespace: str, refusal: QuotaRefusal, since: datetime
) -> Problem | None:
    account = _account(cluster, namespace, refusal.quota)
    if account.quota is None and cluster.snapshot.has(ResourceQuota):
        return None
    hard, used = account.hard if account.quota else refusal.limited, refusal.used | dict(account.used)
    lacking = {
        resource: used.get(resource, 0) + amount - hard[resource]
        for resource, amount in refusal.requested.items()
        if resource in hard and used.get(resource, 0) + amount > hard[resource]
    }
    if not lacking:
        return None
    evidence = tuple(
        f"It needs {format_amount(name, refusal.requested[name])} of {name}. Quota {refusal.quota} allows"
        f" {format_amount(name, hard[name])}, of which {format_amount(name, used.get(name, 0))} is used."
        for name in lacking
    )
    if any(refusal.requested[resource] > hard[resource] for resource in lacking):
        return Problem(Quota.RequestExceedsQuota, since, evidence)
    if not cluster.snapshot.has(Pod):
        return Problem(Quota.QuotaFull, since, evidence, Escalation.UNKNOWN)

    wait = account.ledger.wait_for(lacking) or account.ledger.after(RELEASES[-1], lacking)
    if wait.holder is Holder.OVERDUE:
        # A quota stops counting a pod that has outstayed its grace period, at its next recount.
        ended = _deadlines(cluster, namespace)
        wait = wait._replace(escalation=Escalation.TRANSIENT, since=ended)
    problem = wait.problem(Quota.QuotaFull, since, *evidence)
    return replace(problem, override=None) if wait.escalation is Escalation.STUCK else problem


def _deadlines(cluster: ClusterIndex, namespace: str) -> datetime:
    """The last at which a pod of the namespace should have gone."""
    deadlines = (pod.metadata.deletion_timestamp for pod in cluster.pods_in(namespace))
    passed = (deadline for deadline in deadlines if deadline and deadline <= cluster.now)
    return cluster.memoized((_deadlines, namespace), lambda: max(passed, default=LONG_AGO))


def quota_freed(cluster: ClusterIndex, namespace: str, events: Sequence[Event]) -> datetime:
    """About when a quota that refused these pods came to have room. Their controller may not know yet."""
    refusals = ((parse_quota_refusal(e.text), e.last_seen) for e in events if e.reason == "FailedCreate")
    times = [
        seen for refusal, seen in refusals if refusal and cluster.get(ResourceQuota, namespace, refusal.quota)
    ]
    if not times:
        return LONG_AGO
    ends = cluster.memoized(
        (quota_freed, namespace), lambda: sorted(pod.ended_at for pod in cluster.pods_in(namespace))
    )
    soon_after = bisect_left(ends, max(times) + LONGEST_RETRY)
    return max(times + ends[max(soon_after - 1, 0) : soon_after])


def charge(pod: Pod) -> Amounts:
    """What the pod gives back when it ends. `count/pods` is not among it: that counts ended pods too."""
    requests = effective_requests(pod)
    found = {f"requests.{name}": amount for name, amount in requests.items()}
    found |= {f"limits.{name}": amount for name, amount in effective_limits(pod).items()}
    return Amounts(found | requests)


def in_scope(quota: ResourceQuota | None, pod: Pod) -> bool:
    if quota is None:
        return True
    plain = (QuotaScope(scope_name=name, operator="Exists") for name in quota.spec.scopes)
    return all(_matches(scope, pod) for scope in (*plain, *quota.spec.scope_selector.match_expressions))


def _matches(scope: QuotaScope, pod: Pod) -> bool:
    """A scope that is not named here, such as VolumeAttributesClass, takes no pod."""
    match scope.scope_name:
        case "PriorityClass":
            classes = {"class": pod.spec.priority_class_name} if pod.spec.priority_class_name else {}
            return meets(Requirement("class", scope.operator, scope.values), classes)
        case "Terminating" | "NotTerminating" as name:
            return (pod.spec.active_deadline_seconds is not None) == (name == "Terminating")
        case "BestEffort" | "NotBestEffort" as name:
            return _is_best_effort(pod) == (name == "BestEffort")
        case "CrossNamespacePodAffinity":
            rules = pod.spec.affinity.pod_affinity, pod.spec.affinity.pod_anti_affinity
            terms = (t for r in rules for t in (*r.required, *(one.pod_affinity_term for one in r.preferred)))
            return any(term.namespaces or term.namespace_selector for term in terms)
    return False


def _is_best_effort(pod: Pod) -> bool:
    """A limit counts even over a request of zero, and a RuntimeClass's overhead does not count."""
    stated = (pod.spec.resources, *(container.resources for container in pod.spec.all_containers))
    sizes = (item for one in stated for item in (*one.requests.items(), *one.limits.items()))
    return not any(name in ("cpu", "memory") and size.milli > 0 for name, size in sizes)


def _accounts_of(cluster: ClusterIndex, pod: Pod) -> Iterator[tuple[ResourceQuota, _Account]]:
    for quota in cluster.snapshot.index(ResourceQuota, namespace_of).get(pod.namespace, ()):
        if in_scope(quota, pod):
            yield quota, _account(cluster, quota.namespace, quota.name)


def new_pod_problems(cluster: ClusterIndex, pod_set: PodSet) -> Iterator[Problem]:
    pod = pod_set.pod
    for quota, account in _accounts_of(cluster, pod):
        if unstated := [
            name for name in _MUST_BE_STATED if name in quota.spec.hard and not _states(pod, name)
        ]:
            evidence = f"Quota {quota.name} requires every container to state {', '.join(unstated)}."
            yield Problem(Admission.QuotaNeedsLimits, cluster.now, (evidence,))
            continue
        all_at_once = _refusal(cluster, quota, pod_set, pod_set.replicas)
        may_take_turns = cluster.ends_by_itself(pod) and _may_take_turns(account, pod_set)
        if all_at_once and all_at_once.override is None and may_take_turns:
            turns = f"Quota {quota.name} never holds all {pod_set.replicas} pods. They would take turns."
            in_turns = Problem(Quota.QuotaFull, cluster.now, (), Escalation.HOLD)
            first = _refusal(cluster, quota, pod_set, pod_set.together) or in_turns
            yield replace(first, evidence=(*first.evidence, turns))
        elif all_at_once:
            yield all_at_once


def request_ceilings(cluster: ClusterIndex, pod: Pod, replicas: int) -> dict[str, int]:
    """The most that each of so many pods may request, once the running jobs have ended."""
    found: dict[str, int] = {}
    for _, account in _accounts_of(cluster, pod):
        for name, hard in account.hard.items():
            resource = name.removeprefix("requests.").removeprefix("limits.")
            staying = account.used[name] - account.ledger.freed(frozenset({Holder.JOB}), name)
            each = max(hard - max(staying, 0), 0) // replicas
            found[resource] = min(found.get(resource, each), each)
    return found


def charge_quotas(cluster: ClusterIndex, pod_set: PodSet, placed: int) -> None:
    """For `fit`: these pods now exist, and so many of them have a node."""
    plan(cluster, pod_set.pod)
    share = {name: amount * placed for name, amount in _charge_for_new(cluster, pod_set.pod).items()}
    for _, account in _accounts_of(cluster, pod_set.pod):
        account.used.update(_cost(cluster, pod_set, pod_set.replicas))
        account.ledger.add(Hold((pod_set.pod,), share))


def refund_quotas(cluster: ClusterIndex, pods: Iterable[Pod]) -> None:
    """For pods that were taken out of the snapshot, and that its quotas' status still counts."""
    for pod in pods:
        for _, account in _accounts_of(cluster, pod):
            account.used -= _charge_for_new(cluster, pod) + Amounts({"count/pods": ONE})


def count_existing_use(cluster: ClusterIndex, quotas: Iterable[ResourceQuota]) -> None:
    """A quota that is yet to be created will count the pods that are already there."""
    for quota in quotas:
        account = _account(cluster, quota.namespace, quota.name)
        for pod in account.users():
            account.used.update(charge(pod) + Counter({"count/pods": ONE}))


def _may_take_turns(account: _Account, pod_set: PodSet) -> bool:
    """`count/pods` goes on counting a pod that has ended."""
    count = account.used["count/pods"] + pod_set.replicas * ONE
    return pod_set.replicas > pod_set.together and count <= account.hard.get("count/pods", count)


def _states(pod: Pod, name: str) -> bool:
    side = "limits" if name.startswith("limits.") else "requests"
    resource = name.rpartition(".")[2]
    containers = pod.spec.all_containers
    at_pod_level = pod.spec.resources.requests or pod.spec.resources.limits
    return bool(at_pod_level) or all(
        resource in getattr(container.resources, side) for container in containers
    )


def _cost(cluster: ClusterIndex, pod_set: PodSet, replicas: int) -> Amounts:
    each = _charge_for_new(cluster, pod_set.pod) + Amounts({"count/pods": ONE})
    total = Amounts({name: amount * replicas for name, amount in each.items()})
    kind = WORKLOADS[pod_set.key.group, pod_set.key.kind]
    return total + Amounts(
        {f"count/{kind.plural}.{kind.group}": ONE} if kind.group and pod_set.is_new else {}
    )


def _refusal(cluster: ClusterIndex, quota: ResourceQuota, pod_set: PodSet, replicas: int) -> Problem | None:
    refusal = QuotaRefusal(quota.name, dict(_cost(cluster, pod_set, replicas)), {}, {})
    return judge_refusal(cluster, quota.namespace, refusal, cluster.now)
