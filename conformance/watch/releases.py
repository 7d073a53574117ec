"""Finds the objects that a Helm release has put outside its own namespace."""

from collections import defaultdict
from functools import partial
from typing import Any

from conformance.classifier import Target
from conformance.classifier.model.objects import Kind
from conformance.classifier.model.workloads import BUILT_IN, CUSTOM
from conformance.kube.client import Api, ApiError
from conformance.kube.listing import cannot_be_listed, list_raw, path_of
from conformance.kube.resources import all_kinds
from conformance.kube.threads import map_at_once

# Helm gives all three to whatever it installs, whatever the chart says.
_MANAGED = {"labelSelector": "app.kubernetes.io/managed-by=Helm"}
_NAME, _NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"


def objects_elsewhere(
    api: Api, release: str | None, namespace: str
) -> tuple[dict[str, list[Target]], list[str]]:
    """By namespace, and the kinds that may not be read. With no name, those of any release in `namespace`."""
    served = (kind for kind in CUSTOM if api.discovery.version_of(kind.group, kind.plural))
    kinds = (*BUILT_IN, *served, *all_kinds(api.discovery, cluster_scoped=True))
    found, unread = defaultdict(list), []
    for kind, items in zip(kinds, map_at_once(partial(_managed, api), kinds), strict=True):
        if items is None:
            unread.append(kind.resource)
        for metadata in (item["metadata"] for item in items or ()):
            stated, place = metadata.get("annotations") or {}, metadata.get("namespace", "")
            is_ours = stated.get(_NAMESPACE) == namespace and release in (None, stated.get(_NAME))
            # A Deployment's ReplicaSets are given its annotations.
            if is_ours and place != namespace and not metadata.get("ownerReferences"):
                found[place].append(Target(kind.name, metadata["name"], kind.group))
    return found, unread


def _managed(api: Api, kind: Kind) -> list[dict[str, Any]] | None:
    try:
        return list_raw(api, path_of(api, kind, None), _MANAGED)
    except ApiError as error:
        if not cannot_be_listed(kind, error):
            raise
        return None
