"""The nodes that a run was made on, for its report."""

from conformance.kube.client import Api
from conformance.kube.listing import list_raw
from conformance.report.results import NodeSummary
from conformance.suite.profile import Profile

_FACTS = ("kubeletVersion", "containerRuntimeVersion", "osImage", "architecture")


def read_nodes(api: Api, profile: Profile) -> tuple[NodeSummary, ...]:
    nodes = []
    for node in list_raw(api, "/api/v1/nodes", {}):
        metadata, system = node["metadata"], node.get("status", {}).get("nodeInfo", {})
        pool = profile.pool_of(metadata.get("labels", {}))
        nodes.append(NodeSummary(metadata["name"], pool, *(system.get(key, "") for key in _FACTS)))
    return tuple(nodes)
