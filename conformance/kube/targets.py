"""What a KIND/NAME means on one cluster, where the classifier has no table for the kind."""

from collections.abc import Iterable

from conformance.classifier.model.objects import Kind
from conformance.classifier.model.workloads import WORKLOADS, Target, UnknownWorkload
from conformance.classifier.model.workloads.custom import is_custom_group
from conformance.kube.client import Api
from conformance.kube.discovery import Resource, named


def resolve_target(api: Api, target: Target) -> Target:
    """The same, with a custom resource's plural or short name replaced by its kind."""
    if not (found := named(target.kind, _candidates(api, target))):
        return target
    first = found[0]
    # Where several groups have the kind, the one that has an object of this name is meant.
    is_in_several = any(one.kind == first.kind and one.group != first.group for one in found)
    keeps_group = is_in_several or target.kind.lower() == first.kind.lower()
    return Target(first.kind, target.name, target.group if keeps_group else first.group)


def unknown_kinds(api: Api, targets: Iterable[Target]) -> list[Kind]:
    """The custom resources that these name, of kinds that the classifier has no table for."""
    found = dict.fromkeys(
        one
        for target in targets
        for one in _candidates(api, target)
        if target.matches(one.kind, target.name, one.group) and (one.group, one.kind) not in WORKLOADS
    )
    return [
        Kind(one.kind, UnknownWorkload, one.api_version, one.plural, on_demand=True, qualified=True)
        for one in found
    ]


def _candidates(api: Api, target: Target) -> list[Resource]:
    if any(target.matches(kind, target.name, group) for group, kind in WORKLOADS):
        return []
    served = api.discovery.served(lambda name: is_custom_group(name) and name.startswith(target.group or ""))
    return [one for one in served if one.namespaced]
