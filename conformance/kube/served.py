"""Which custom resources a cluster serves, and at which version. One request tells, from 1.30 on."""

import threading
from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

from conformance.classifier.model.objects import Kind, Named, View
from conformance.classifier.model.workloads import WORKLOADS, Target, UnknownWorkload
from conformance.classifier.model.workloads.custom import is_custom_group
from conformance.kube.client import Api, ApiError

# A server that cannot aggregate its discovery documents sends the plain list of groups.
_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


class _ResponseKind(View):
    kind: str = ""


class _Resource(View):
    """Each form of discovery has its own names for these."""

    resource: str = ""
    response_kind: _ResponseKind | None = None
    scope: str = ""
    singular_resource: str = ""
    singular_name: str = ""
    short_names: tuple[str, ...] | None = None
    name: str = ""
    kind: str = ""
    namespaced: bool = False


class _Version(View):
    version: str = ""
    group_version: str = ""
    resources: tuple[_Resource, ...] | None = None


class _Group(View):
    metadata: Named = Named()
    name: str = ""
    preferred_version: _Version | None = None
    versions: tuple[_Version, ...] | None = None


class _Groups(View):
    items: tuple[_Group, ...] | None = None
    groups: tuple[_Group, ...] | None = None


class _Preferred(_Version, kw_only=True):
    group_version: str


class _PreferringGroup(_Group, kw_only=True):
    preferred_version: _Preferred


class Directory:
    """What one connection has learnt of its server."""

    def __init__(self) -> None:
        # By group, in order of preference.
        self._versions: dict[str, list[str]] | None = None
        self._resources: dict[str, tuple[_Resource, ...] | None] = {}
        self._lock = threading.Lock()

    def groups(self, api: Api) -> dict[str, list[str]]:
        with self._lock:
            if self._versions is None:
                self._versions = self._read_groups(api)
            return self._versions

    def _read_groups(self, api: Api) -> dict[str, list[str]]:
        try:
            found: _Groups = api.get("/apis", type=_Groups, accept=_AGGREGATED)
        except ApiError as error:
            if not error.is_not_for_us:
                raise
            return {}
        versions = {group.name: _in_order(group) for group in found.groups or ()}
        for group in found.items or ():
            name = group.metadata.name
            own = {f"{name}/{one.version}": one.resources or () for one in group.versions or ()}
            versions[name] = list(own)
            self._resources.update(own)
        return versions

    def resources(self, api: Api, api_version: str) -> tuple[_Resource, ...] | None:
        """None where the server will not say."""
        if api_version not in self._resources:
            try:
                self._resources[api_version] = api.get(f"/apis/{api_version}", type=_Version).resources
            except ApiError:
                return None
        return self._resources[api_version]

    def version_of(self, api: Api, kind: Kind, versions: Iterable[str]) -> str | None:
        """A group's kinds are not all at its preferred version."""
        for version in versions:
            resources = self.resources(api, version)
            if resources is None or any(kind.plural in (one.resource, one.name) for one in resources):
                return version
        return None


_DIRECTORIES: WeakKeyDictionary[Api, Directory] = WeakKeyDictionary()


def _directory(api: Api) -> Directory:
    return _DIRECTORIES.setdefault(api, Directory())


def _in_order(group: _Group) -> list[str]:
    versions = (group.preferred_version, *(group.versions or ()))
    return list(dict.fromkeys(one.group_version for one in versions if one))


def served_version(api: Api, kind: Kind) -> str | None:
    directory = _directory(api)
    return directory.version_of(api, kind, directory.groups(api).get(kind.group, ()))


def current_version(api: Api, kind: Kind) -> str:
    """For a kind that something calls for, and that may have been installed since we first asked."""
    if version := served_version(api, kind):
        return version
    versions = _in_order(api.get(f"/apis/{kind.group}", type=_PreferringGroup))
    return (Directory().version_of(api, kind, versions) if len(versions) > 1 else None) or versions[0]


def resolve_targets(api: Api, targets: Iterable[Target]) -> list[Target]:
    """The same, with a custom resource's plural or short name replaced by its kind."""
    return [one if _is_in_table(one) else _resolved(api, one) for one in targets]


def _resolved(api: Api, target: Target) -> Target:
    """As for kubectl, a full name beats another resource's short name."""
    served, word = list(_custom_kinds(api, [target])), target.kind.lower()
    found = [
        kind
        for kind, one in served
        if word in (kind.name.lower(), kind.plural, one.singular_resource, one.singular_name)
    ] or [kind for kind, one in served if word in (one.short_names or ())]
    if not found:
        return target
    groups = {kind.group for kind in found if kind.name == found[0].name}
    # Where several groups have the kind, the one that has an object of this name is meant.
    is_plain = word == found[0].name.lower() or len(groups) > 1
    return Target(found[0].name, target.name, target.group if is_plain else found[0].group)


def _is_in_table(target: Target) -> bool:
    return any(target.matches(kind, target.name, group) for group, kind in WORKLOADS)


def unknown_kinds(api: Api, targets: Iterable[Target]) -> list[Kind]:
    """The custom resources that these name, of kinds that the classifier has no table for."""
    named = [one for one in targets if not _is_in_table(one)]
    found: dict[tuple[str, str], Kind] = {}
    for kind, _ in _custom_kinds(api, named) if named else ():
        if any(target.matches(kind.name, target.name, kind.group) for target in named):
            found.setdefault((kind.group, kind.name), kind)
    return [kind for key, kind in found.items() if key not in WORKLOADS]


def _custom_kinds(api: Api, targets: Iterable[Target]) -> Iterator[tuple[Kind, _Resource]]:
    directory, prefixes = _directory(api), tuple(target.group or "" for target in targets)
    for group, versions in directory.groups(api).items():
        for version in versions if is_custom_group(group) and group.startswith(prefixes) else ():
            for one in directory.resources(api, version) or ():
                name = one.response_kind.kind if one.response_kind else one.kind
                if (one.namespaced or one.scope == "Namespaced") and "/" not in one.name:
                    plural = one.resource or one.name
                    yield Kind(name, UnknownWorkload, version, plural, on_demand=True, qualified=True), one
