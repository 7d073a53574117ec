"""Waits until a started cluster can run pods, and measures its nodes."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from conformance.classifier.kinds import NODE, POD
from conformance.classifier.objects import Node, Pod
from conformance.classifier.requests import allocatable, effective_requests
from conformance.classifier.selectors import untolerated_taints
from conformance.clusters.base import Cluster
from conformance.clusters.info import ClusterInfo, NodeRoom
from conformance.kube.api import Api, ApiError
from conformance.kube.connecting import TokenLogin, connect
from conformance.kube.listing import list_objects
from conformance.registry.behaviour import WORKLOAD, Serving

HOSTNAME = "kubernetes.io/hostname"


def open_api(kubeconfig: Path) -> Api:
    return Api(connect(kubeconfig, scratch=kubeconfig.parent))


def answers(api: Api, path: str) -> bool:
    try:
        api.request_once("GET", path)
    except ApiError:
        return False
    return True


def await_ready(cluster: Cluster, login: TokenLogin | None = None) -> ClusterInfo:
    cluster.registry.serve(WORKLOAD, Serving(only_tag="1"))
    info = ClusterInfo(
        cluster.provider,
        "",
        cluster.kubeconfig,
        cluster.workspace.run_id,
        (),
        login=login,
        patience=cluster.wishes.patience,
    )
    with closing(info.open_api()) as api:
        cluster.await_(lambda: len(open_nodes(api)) >= cluster.wishes.nodes, "every node to be ready")
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        cluster.await_(lambda: answers(api, account), "the controllers to start")
        return replace(info, version=api.get("/version")["gitVersion"], nodes=measure(api, open_nodes(api)))


def open_nodes(api: Api) -> list[Node]:
    nodes = [node for node in list_objects(api, NODE).objects if isinstance(node, Node)]
    return [
        node
        for node in nodes
        if node.status.condition("Ready", "True") and not untolerated_taints(Pod(), node)
    ]


def measure(api: Api, nodes: list[Node]) -> tuple[NodeRoom, ...]:
    """The roomiest first."""
    free = {node.name: allocatable(node) for node in nodes}
    for pod in list_objects(api, POD).objects:
        if isinstance(pod, Pod) and not pod.ended and pod.spec.node_name in free:
            free[pod.spec.node_name].subtract(effective_requests(pod))
    rooms = (NodeRoom(n.name, dict(free[n.name]), n.metadata.labels.get(HOSTNAME, "")) for n in nodes)
    return tuple(sorted(rooms, key=lambda room: (-room.free.get("memory", 0), room.name)))
