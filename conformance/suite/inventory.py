"""The nodes and the profile that a run was made with, for its report."""

import json
from collections.abc import Iterator

import msgspec

from conformance.classifier.model.kinds import NODE
from conformance.classifier.model.objects import Node
from conformance.kube.client import Api
from conformance.kube.listing import list_objects
from conformance.report.nodes import NodeSummary
from conformance.suite.profile import Profile
from conformance.suite.providers.existing.nodes import ZONE, is_leaving, is_open, lasting_taints, taint_text

_FACTS = ("kubeletVersion", "containerRuntimeVersion", "osImage", "architecture")


def read_nodes(api: Api, profile: Profile) -> tuple[NodeSummary, ...]:
    nodes = []
    listing = list_objects(api, NODE, keep_raw=True)
    for node, raw in zip(listing.objects, listing.raw, strict=True):
        assert isinstance(node, Node)
        labels, system = (
            node.metadata.labels,
            api.decode(bytes(raw), dict).get("status", {}).get("nodeInfo", {}),
        )
        kubelet, runtime, os_image, architecture = (system.get(key, "") for key in _FACTS)
        nodes.append(
            NodeSummary(
                node.name,
                profile.pool_of(labels),
                kubelet,
                runtime,
                os_image,
                architecture,
                zone=labels.get(ZONE, ""),
                kernel=system.get("kernelVersion", ""),
                schedulable=is_open(node),
                cordoned=node.spec.unschedulable and not is_leaving(node),
                taints=tuple(sorted(map(taint_text, lasting_taints(node)))),
            )
        )
    return tuple(nodes)


def profile_lines(profile: Profile) -> tuple[str, ...]:
    """One for each setting. The pull secret's path differs from one checkout to the next."""
    fields = msgspec.to_builtins(profile) | ({"pullSecret": "a file"} if profile.pull_secret else {})
    return tuple(_flattened(fields))


def _flattened(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _flattened(part, f"{path}.{key}" if path else key)
    else:
        for item in value if isinstance(value, list) else [value]:
            yield f"{path}: {json.dumps(item, sort_keys=True)}"
