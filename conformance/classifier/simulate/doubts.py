"""What may yet start a pod that the present nodes would never take, so that `stuck` would be a guess."""

from conformance.classifier.model.causes import Scheduling, Volumes
from conformance.classifier.model.devices import DeviceClass
from conformance.classifier.model.karpenter import NODE_POOL, NodeClaim
from conformance.classifier.model.objects import Event, Namespace, Node, Pod
from conformance.classifier.model.problem import Problem
from conformance.classifier.scheduling.holders import ClusterState
from conformance.classifier.scheduling.neighbours import Residents
from conformance.classifier.scheduling.quota import PodSet
from conformance.classifier.scheduling.room import RoomSearch

_AUTOSCALER_EVENTS = ("TriggeredScaleUp", "NotTriggerScaleUp", "Nominated")
_AUTOSCALER_TAINTS = ("DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler")
_AUTOSCALER_IMAGES = ("/cluster-autoscaler", "/karpenter/controller")
# These clouds run cluster-autoscaler where no pod shows it.
_MANAGED_POOLS = (
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "doks.digitalocean.com/node-pool",
)


def way_out(search: RoomSearch, pod_set: PodSet, problem: Problem) -> str | None:
    cluster, pod, cause = search.cluster, search.pod, problem.cause
    if pod.spec.priority_class_name and cause in (Scheduling.HeldByServices, Scheduling.HeldByStuckPod):
        return "Its priority may let it preempt them."
    if cause is Scheduling.PodAffinity and lacks_namespace_labels(cluster, pod):
        return "A namespaceSelector may decide, and the namespaces were not read."
    absent = [name for name in search.request if "/" in name and name not in search.nodes.offered]
    if cause is Scheduling.ResourceNotOffered and absent and not cluster.snapshot.has(DeviceClass):
        return f"A DRA driver may provide {absent[0]}, and the DeviceClasses were not read."
    if pod_set.is_pinned or cause in (Scheduling.ClaimInUse, Volumes.AttachConflict):
        return None
    return new_node_hope(cluster)


def new_node_hope(cluster: ClusterState) -> str | None:
    sign = cluster.cached(_sign_of_autoscaler)
    return f"An autoscaler may add a node for it: {sign}." if sign else None


def lacks_namespace_labels(cluster: ClusterState, pod: Pod) -> bool:
    if cluster.snapshot.has(Namespace):
        return False
    return pod.spec.affinity.needs_namespace_labels or cluster.cached(Residents).needs_namespace_labels


def _sign_of_autoscaler(cluster: ClusterState) -> str:
    snapshot = cluster.snapshot
    labels = {label for node in snapshot.all(Node) for label in node.metadata.labels}
    taints = {taint.key for node in snapshot.all(Node) for taint in node.spec.taints}
    images = {one.image for pod in snapshot.all(Pod) if pod.live for one in pod.spec.containers}
    reports = snapshot.scope.has_autoscaler
    signs = {
        "Karpenter manages nodes here": NODE_POOL in labels or snapshot.all(NodeClaim),
        "cluster-autoscaler is at work here": reports or not taints.isdisjoint(_AUTOSCALER_TAINTS),
        "one runs in the cluster": any(name in image for image in images for name in _AUTOSCALER_IMAGES),
        "one has written events": any(event.reason in _AUTOSCALER_EVENTS for event in snapshot.all(Event)),
        "this cloud offers one, and its status was not read": (
            reports is None and not labels.isdisjoint(_MANAGED_POOLS)
        ),
    }
    return next((words for words, is_seen in signs.items() if is_seen), "")
