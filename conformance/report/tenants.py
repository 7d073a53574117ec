"""The verdict of each workload on a cluster and the state of its nodes: what `diff` compares."""

from datetime import datetime, timedelta

import msgspec

from conformance.classifier import Snapshot, Verdict
from conformance.classifier.model.objects import Namespace, Node, Pod
from conformance.classifier.model.workloads import Key, is_pod
from conformance.classifier.stages.analysis import Analysis, refusing_time_overflow
from conformance.classifier.status import status_of
from conformance.durations import GRACE
from conformance.library.clock import moment_for
from conformance.library.rules import policy_with

_RUN_LABEL = "conformance.test/run"
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
# Newer kubelets no longer report the first, and the second is the suite's own.
_IGNORED_RESOURCES = ("attachable-volumes-", "conformance.test/conformance-")


class Tenant(msgspec.Struct, frozen=True, omit_defaults=True):
    """A top-level workload."""

    namespace: str
    kind: str
    name: str
    verdict: Verdict
    group: str = ""
    code: str | None = None
    cause: str | None = None
    fact: str = ""
    live_pods: int = 0
    # For a workload that ends by itself, and may then be cleaned up.
    ends: bool = False
    has_ended: bool = False
    # Set for a static pod, whose name ends with it.
    node: str = ""

    @property
    def key(self) -> Key:
        return Key.of(self)


class NodeState(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    ready: bool
    # In thousandths.
    allocatable: dict[str, int]
    cordoned: bool = False
    instance_type: str = ""


class Tenants(msgspec.Struct, frozen=True, omit_defaults=True):
    taken_at: datetime | None = None
    # The uid of kube-system.
    cluster_id: str = ""
    # Empty for every namespace.
    namespace: str = ""
    # The resources that could not be listed, and the namespaces that a file holds only a part of.
    refused: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()
    workloads: tuple[Tenant, ...] = ()
    nodes: tuple[NodeState, ...] = ()
    # Why there is nothing here.
    error: str = ""

    def __str__(self) -> str:
        place = f" in namespace {self.namespace}" if self.namespace else ""
        when = f", at {self.taken_at:%Y-%m-%dT%H:%M:%SZ}" if self.taken_at else ""
        workloads = f"{sum(one.verdict is Verdict.OK for one in self.workloads)} of {len(self.workloads)}"
        nodes = f"{sum(one.ready for one in self.nodes)} of {len(self.nodes)}"
        return f"{workloads} workloads ok{place}, {nodes} nodes ready{when}"


def judge_tenants(snapshot: Snapshot, *, with_facts: bool) -> Tenants:
    """A fact may quote a tenant's own text, which a report that is passed around should not hold."""
    now, scope, namespaces = moment_for(snapshot, None), snapshot.scope, snapshot.all(Namespace)
    ours = {one.name for one in namespaces if _RUN_LABEL in one.metadata.labels}
    with refusing_time_overflow():
        analysis, strict = (Analysis(snapshot, now, policy_with(grace)) for grace in (GRACE, timedelta()))
        cluster = analysis.cluster
        tops = {cluster.owner_chain(item)[-1] for item in (*snapshot.all(Pod), *cluster.controllers)}
        keys = sorted(key for key in tops & analysis.workloads if key.namespace not in ours)
        workloads = tuple(_judge(analysis, strict, key, with_facts) for key in keys)
    return Tenants(
        taken_at=now,
        cluster_id=next((one.metadata.uid for one in namespaces if one.name == "kube-system"), ""),
        namespace=scope.namespace,
        refused=tuple(sorted(scope.refused)),
        incomplete=tuple(sorted(scope.gaps)),
        workloads=workloads,
        nodes=tuple(map(_node_state, snapshot.all(Node))),
    )


def _judge(analysis: Analysis, strict: Analysis, key: Key, with_facts: bool) -> Tenant:
    diagnosis = analysis.diagnose([key])
    # A comparison is made just after an upgrade, when every new failure would be in its grace.
    if diagnosis.verdict is Verdict.WAIT and (at_once := strict.diagnose([key])).verdict is Verdict.STUCK:
        diagnosis = at_once
    finding = min(diagnosis.findings, key=lambda one: one.verdict.rank, default=None)
    controller, pods = analysis.cluster.controller(key), analysis.cluster.pods_under(key)
    bare = pods[0] if is_pod(key) and pods else None
    return Tenant(
        key.namespace,
        key.kind,
        key.name,
        diagnosis.verdict,
        key.group,
        code=finding.code if finding else None,
        cause=finding.cause if finding else None,
        fact=next(iter(finding.facts), "") if finding and with_facts else "",
        live_pods=sum(pod.live for pod in pods),
        ends=bool(controller and controller.runs_to_completion()),
        has_ended=status_of(controller).final or controller.deleting
        if controller
        else not any(pod.live for pod in pods),
        node=bare.spec.node_name if bare and bare.metadata.annotations.static_pod_uid else "",
    )


def _node_state(node: Node) -> NodeState:
    return NodeState(
        node.name,
        node.status.condition("Ready", "True") is not None,
        {
            name: amount.milli
            for name, amount in node.status.allocatable.items()
            if amount.milli and not name.startswith(_IGNORED_RESOURCES)
        },
        node.spec.unschedulable,
        node.metadata.labels.get(_INSTANCE_TYPE, ""),
    )
