"""The nodes that a run was made on, for its report."""

import msgspec

from conformance.classifier.model.kinds import Kind
from conformance.classifier.model.objects import Object, View
from conformance.kube.client import Api
from conformance.kube.listing import list_objects
from conformance.report.results import NodeSummary
from conformance.suite.profile import Profile


class _System(View):
    kubelet_version: str = ""
    container_runtime_version: str = ""
    os_image: str = ""
    architecture: str = ""


class _Status(View):
    node_info: _System = _System()


class _Node(Object):
    status: _Status = _Status()


def read_nodes(api: Api, profile: Profile) -> tuple[NodeSummary, ...]:
    nodes = list_objects(api, Kind("Node", _Node, "v1", "nodes", namespaced=False)).objects
    return tuple(
        NodeSummary(
            node.name, profile.pool_of(node.metadata.labels), *msgspec.structs.astuple(node.status.node_info)
        )
        for node in nodes
        if isinstance(node, _Node)
    )
