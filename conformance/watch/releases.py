"""Finds the workloads that a Helm release has put outside its own namespace."""

from collections import defaultdict

from conformance.classifier import Target
from conformance.classifier.model.workloads import BUILT_IN
from conformance.kube.client import Api, ApiError
from conformance.kube.listing import cannot_be_listed, list_raw, path_of
from conformance.kube.threads import map_at_once

# Helm gives all three to whatever it installs, whatever the chart says.
_MANAGED = {"labelSelector": "app.kubernetes.io/managed-by=Helm"}
_NAME, _NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"


def workloads_elsewhere(api: Api, release: str | None, namespace: str) -> dict[str, list[Target]] | None:
    """With no name, those of any release in `namespace`. None if other namespaces may not be read."""
    try:
        lists = map_at_once(lambda kind: list_raw(api, path_of(api, kind, None), _MANAGED), BUILT_IN)
    except ApiError as error:
        if not cannot_be_listed(BUILT_IN[0], error):
            raise
        return None
    found = defaultdict(list)
    for kind, items in zip(BUILT_IN, lists, strict=True):
        for metadata in (item.get("metadata") or {} for item in items):
            stated = metadata.get("annotations") or {}
            is_ours = stated.get(_NAMESPACE) == namespace and release in (None, stated.get(_NAME))
            # A Deployment's ReplicaSets are given its annotations.
            if is_ours and metadata["namespace"] != namespace and not metadata.get("ownerReferences"):
                found[metadata["namespace"]].append(Target(kind.name, metadata["name"], kind.group))
    return found
