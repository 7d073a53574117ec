"""The Services that a route of the Gateway API or of OpenShift leads to."""

from collections.abc import Iterator

import msgspec

from conformance.classifier.model.objects import View
from conformance.classifier.model.wiring import Backend

_GROUPS = ("gateway.networking.k8s.io", "route.openshift.io")


class _Reference(Backend):
    group: str = ""
    kind: str = "Service"
    weight: int = 1


class _Rule(View):
    backend_refs: tuple[_Reference, ...] = ()


class _Spec(View):
    rules: tuple[_Rule, ...] = ()
    to: _Reference = _Reference()
    alternate_backends: tuple[_Reference, ...] = ()


def route_backends(group: str, spec: object) -> Iterator[Backend]:
    if group not in _GROUPS:
        return
    try:
        route = msgspec.convert(spec, _Spec)
    except msgspec.ValidationError:
        return
    for one in (route.to, *route.alternate_backends, *(r for rule in route.rules for r in rule.backend_refs)):
        if one.name and one.weight and (one.group, one.kind or "Service") == ("", "Service"):
            yield Backend(one.name, one.namespace, one.port)
