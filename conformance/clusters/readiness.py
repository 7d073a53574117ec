"""Waits until a started cluster can run pods, and measures its nodes."""

from contextlib import closing
from pathlib import Path

from conformance.classifier.kinds import NODE, POD
from conformance.classifier.objects import Node, Pod
from conformance.classifier.requests import allocatable, effective_requests
from conformance.clusters.base import Cluster
from conformance.clusters.info import ClusterInfo, NodeRoom
from conformance.kube.api import Api, ApiError
from conformance.kube.connecting import connect
from conformance.kube.listing import list_objects


def open_api(kubeconfig: Path) -> Api:
    return Api(connect(kubeconfig, scratch=kubeconfig.parent))


def answers(api: Api, path: str) -> bool:
    try:
        api.request_once("GET", path)
    except ApiError:
        return False
    return True


def await_ready(cluster: Cluster) -> ClusterInfo:
    with closing(open_api(cluster.kubeconfig)) as api:
        cluster.await_(lambda: len(_open_nodes(api)) >= cluster.wishes.nodes, "every node to be ready")
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        cluster.await_(lambda: answers(api, account), "the controllers to start")
        pods = [pod for pod in list_objects(api, POD).objects if isinstance(pod, Pod) and not pod.ended]
        rooms = sorted(
            (_room(node, pods) for node in _open_nodes(api)),
            key=lambda room: (-room.free["memory"], room.name),
        )
        version = api.get("/version")["gitVersion"]
    return ClusterInfo(cluster.provider, version, cluster.kubeconfig, cluster.workspace.run_id, tuple(rooms))


def _open_nodes(api: Api) -> list[Node]:
    nodes = [node for node in list_objects(api, NODE).objects if isinstance(node, Node)]
    return [node for node in nodes if node.status.condition("Ready", "True") and not node.spec.taints]


def _room(node: Node, pods: list[Pod]) -> NodeRoom:
    free = allocatable(node)
    for pod in pods:
        if pod.spec.node_name == node.name:
            free.subtract(effective_requests(pod))
    return NodeRoom(node.name, dict(free))
