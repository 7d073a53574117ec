"""Karpenter's NodeClaim, which says what a node that is still starting will come to be."""

from conformance.classifier.model.objects import (
    Node,
    Object,
    Requirements,
    Resources,
    Status,
    Taint,
    View,
    optional_kind,
)

NODE_POOL = "karpenter.sh/nodepool"


class NodeClaimSpec(View):
    resources: Requirements = Requirements()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()


class NodeClaimStatus(Status):
    node_name: str = ""
    allocatable: Resources = {}


class NodeClaim(Object):
    spec: NodeClaimSpec = NodeClaimSpec()
    status: NodeClaimStatus = NodeClaimStatus()


NODE_CLAIM = optional_kind(NodeClaim, "karpenter.sh/v1", namespaced=False)


def is_initializing(node: Node) -> bool:
    labels = node.metadata.labels
    return NODE_POOL in labels and labels.get("karpenter.sh/initialized") != "true"
