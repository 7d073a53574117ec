"""Asks an API server what we or a service account may do, as `kubectl auth can-i` does."""

from typing import NamedTuple

from msgspec import Struct

from conformance.kube.client import Api

_API_VERSION = "authorization.k8s.io/v1"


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
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}{'.' if self.group else ''}{self.group}"


class Account(NamedTuple):
    namespace: str
    name: str


def is_allowed(api: Api, permission: Permission, account: Account | None = None) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    attributes = permission._asdict() | {"resource": resource, "subresource": subresource}
    spec: dict[str, object] = {"resourceAttributes": attributes}
    if account:
        groups = [
            "system:authenticated",
            "system:serviceaccounts",
            f"system:serviceaccounts:{account.namespace}",
        ]
        spec |= {"user": f"system:serviceaccount:{account.namespace}:{account.name}", "groups": groups}
    kind = "SubjectAccessReview" if account else "SelfSubjectAccessReview"
    review = {"apiVersion": _API_VERSION, "kind": kind, "spec": spec}
    reply = api.request("POST", f"/apis/{_API_VERSION}/{kind.lower()}s", body=review)
    return api.decode(reply, _Review).status.allowed
