"""What a KIND/NAME means on one cluster, where the classifier has no table for the kind."""

from conformance.classifier.model.workloads import WORKLOADS, Target
from conformance.kube.client import Api
from conformance.kube.discovery import Discovery, Resource, named


def resolve_target(api: Api, target: Target) -> Target:
    """The same, with a plural or short name replaced by its kind."""
    if not (found := named(target.kind, _candidates(api.discovery, target))):
        return target
    first = found[0]
    # Where several groups have the kind, the one that has an object of this name is meant.
    is_in_several = any(one.kind == first.kind and one.group != first.group for one in found)
    keeps_group = is_in_several or target.kind.lower() == first.kind.lower()
    return Target(first.kind, target.name, target.group if keeps_group else first.group or None)


def resources_of(discovery: Discovery, target: Target) -> list[Resource]:
    """Those that it may be of, but for the workloads, which are always read."""
    found = (
        one for one in _candidates(discovery, target) if target.matches(one.kind, target.name, one.group)
    )
    return [one for one in found if (one.group, one.kind) not in WORKLOADS]


def _candidates(discovery: Discovery, target: Target) -> list[Resource]:
    if any(target.matches(kind, target.name, group) for group, kind in WORKLOADS):
        return []
    served = discovery.served(
        lambda name: name.startswith(target.group) if target.group else target.group in (None, name)
    )
    return [one for one in served if not one.group.endswith("metrics.k8s.io")]
