"""What an API server says of itself: the resources that it serves, and which of them we may use."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple

from conformance.classifier.model.kinds import Kind
from conformance.classifier.model.objects import Object, View, group_of
from conformance.errors import InputError, did_you_mean
from conformance.kube.client import Api, ApiError
from conformance.kube.listing import collection_path


class Resource(View):
    name: str
    kind: str
    namespaced: bool
    singular_name: str = ""
    short_names: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()


class _Resources(View):
    resources: tuple[Resource, ...] = ()


class _Version(View):
    group_version: str


class _Group(View):
    name: str
    preferred_version: _Version
    versions: tuple[_Version, ...] = ()


class _Groups(View):
    groups: tuple[_Group, ...]


class _Decision(View):
    allowed: bool


class _Review(View):
    status: _Decision


def resources_of(api: Api, api_version: str) -> tuple[Resource, ...]:
    """Subresources are among them, with names such as jobs/status."""
    try:
        reply = api.request("GET", collection_path(api_version, "", None).rstrip("/"))
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            return ()
        raise
    found: _Resources = api.decode(reply, _Resources)
    return found.resources


def served_resources(api: Api, group: str = "") -> Iterator[tuple[str, Resource, bool]]:
    """Each with its API version and whether it has a status subresource, in kubectl's order of preference."""
    found: _Groups = api.get("/apis", type=_Groups)
    versions = [] if group else ["v1"]
    for served in (one for one in found.groups if group in ("", one.name)):
        versions += (one.group_version for one in (served.preferred_version, *served.versions))
    # A group's kinds are not all at its preferred version. Each is taken at the first that has it.
    seen: set[tuple[str, str]] = set()
    for version in dict.fromkeys(versions):
        try:
            resources = resources_of(api, version)
        except ApiError:
            # One broken extension server must not hide every other group.
            if group and not seen:
                raise
            continue
        names = {resource.name for resource in resources}
        for one in resources:
            if "/" not in one.name and (group_of(version), one.name) not in seen:
                seen.add((group_of(version), one.name))
                yield version, one, f"{one.name}/status" in names


def find_resources(api: Api, text: str, custom: bool = False) -> Iterator[tuple[str, Resource, bool]]:
    """`text` is as kubectl takes it: a plural, kind or short name, and optionally .GROUP. Raises for none."""
    name, _, group = text.lower().partition(".")
    known, is_served = [], False
    for version, one, has_status in served_resources(api, group):
        if not (custom and version == "v1"):
            known.append(one.name if custom else one.kind)
            if name in (one.name, one.singular_name, one.kind.lower(), *one.short_names):
                is_served = True
                yield version, one, has_status
    if not is_served:
        hint = did_you_mean(name, known) or "See `kubectl api-resources`."
        raise InputError(f"The cluster serves no {'custom ' * custom}resource '{text}'. {hint}")


def find_resource_with_status(api: Api, text: str) -> Kind:
    found = [
        (Kind(one.kind, Object, version, one.name, namespaced=one.namespaced), has_status)
        for version, one, has_status in find_resources(api, text, custom=True)
    ]
    if len(found) > 1:
        choices = " or ".join(f"{kind.plural}.{kind.group}" for kind, _ in found)
        raise InputError(f"'{text}' names more than one resource. Write {choices}.")
    kind, has_status = found[0]
    if not has_status:
        raise InputError(
            f"'{text}' has no status subresource. Add `subresources: {{status: {{}}}}` to its CRD."
        )
    return kind


_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Permission(NamedTuple):
    """`resource` may hold a subresource, as in nodes/status. No namespace means all of them."""

    verb: str
    resource: str
    group: str = ""
    namespace: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}{'.' if self.group else ''}{self.group}"


def is_allowed(api: Api, permission: Permission) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    attributes = permission._asdict() | {"resource": resource, "subresource": subresource}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": attributes},
    }
    reply: _Review = api.decode(api.request("POST", _REVIEWS, body=review), _Review)
    return reply.status.allowed
