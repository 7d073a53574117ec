"""The pools that `conformance profile` drafts, from nodes as the clouds label them."""

import msgspec
import pytest

from conformance.classifier.model.objects import Node
from conformance.suite.providers.existing.survey import draft_pools

GPU = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
TOLERATED = [GPU | {"operator": "Exists"}]


def node(name, labels, *taints):
    metadata = {
        "name": name,
        "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels},
    }
    return msgspec.convert({"metadata": metadata, "spec": {"taints": taints}}, Node)


def pools(*nodes):
    return {path[1]: value for path, value in draft_pools(nodes)}


@pytest.mark.parametrize(
    "key", ["cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"]
)
def test_a_clouds_label_names_the_pool_and_a_passing_taint_is_not_tolerated(key):
    unready = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
    control_plane = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    nodes = (
        node("a", {key: "web"}, unready),
        node("b", {key: "gpu"}, GPU),
        node("c", {key: "main"}, control_plane),
    )
    assert pools(*nodes) == {
        "gpu": {"nodeSelector": {key: "gpu"}, "tolerations": TOLERATED},
        "web": {"nodeSelector": {key: "web"}},
    }


def test_a_pool_of_karpenters_autoscales():
    assert pools(node("a", {"karpenter.sh/nodepool": "spot"}))["spot"]["autoscales"]


def test_without_such_a_label_taints_tell_pools_apart():
    nodes = node("a", {}), node("b", {}), node("c", {"gpu": "true"}, GPU), node("d", {"gpu": "true"}, GPU)
    assert pools(*nodes) == {
        "gpu": {"nodeSelector": {"gpu": "true"}, "tolerations": TOLERATED},
        "linux": {"nodeSelector": {"kubernetes.io/os": "linux"}},
    }
    assert pools(*nodes[:2]) == {}
