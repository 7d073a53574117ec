"""Asks an API server what our credentials may do, as `kubectl auth can-i` does."""

from typing import NamedTuple

from msgspec import Struct

from conformance.kube.client import Api

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class _Decision(Struct):
    allowed: bool


class _Review(Struct):
    status: _Decision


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
    return api.decode(api.request("POST", _REVIEWS, body=review), _Review).status.allowed
