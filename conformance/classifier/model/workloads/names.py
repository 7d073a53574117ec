"""How a workload is named: its key, the table of kinds by API group, and a target as users write one."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from conformance.classifier.model.objects import Kind, Object, Pod, Reference, group_of
from conformance.errors import InputError

POD = Kind("Pod", Pod, "v1", "pods", "po")
WORKLOADS: dict[tuple[str, str], Kind] = {}

_API_VERSION = re.compile(r"^v\d+((alpha|beta)\d+)?(\.|$)")
KINDS_BY_VIEW: dict[type[Object], Kind] = {}
# The group that a kind stands for where none is written.
_GROUPS: dict[str, str] = {}
_SPELLINGS: dict[str, Kind] = {}


def register(*kinds: Kind) -> None:
    for kind in kinds:
        WORKLOADS[kind.group, kind.name] = KINDS_BY_VIEW[kind.view] = kind
    register_names(*kinds)


def register_names(*kinds: Kind) -> None:
    for kind in kinds:
        if not kind.qualified:
            _GROUPS[kind.name] = kind.group
            _SPELLINGS.update(dict.fromkeys((kind.name.lower(), kind.plural), kind))
        if kind.short:
            _SPELLINGS[kind.short] = kind


class _Identified(Protocol):
    @property
    def namespace(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def group(self) -> str: ...


class Key(NamedTuple):
    """An object's identity."""

    namespace: str
    kind: str
    name: str
    group: str

    @classmethod
    def of(cls, subject: _Identified) -> Self:
        """What a finding, or another line of an answer, is about."""
        return cls(subject.namespace, subject.kind, subject.name, subject.group)

    def __str__(self) -> str:
        place = f"{self.namespace}/" if self.namespace else ""
        return f"{qualified_kind(self.kind, self.group)} {place}{self.name}"


def is_pod(key: Key) -> bool:
    return (key.group, key.kind) == (POD.group, POD.name)


def group_named_by(reference: Reference) -> str:
    """A custom resource's group has a dot. Any other may be left out or outdated, as `extensions` is."""
    group = group_of(reference.api_version)
    return group if "." in group else _GROUPS.get(reference.kind, group)


def key_to(reference: Reference, namespace: str) -> Key:
    return Key(namespace, reference.kind, reference.name, group_named_by(reference))


def qualified_kind(kind: str, group: str) -> str:
    """With its group, where the kind alone would be taken for another group's."""
    return f"{kind}.{group}" if group and _GROUPS.get(kind, group) != group else kind


def _spellings(kind: str) -> tuple[str, ...]:
    """A saved file has no discovery to ask, and nearly every plural is one of these."""
    return kind, f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies"


@dataclass(frozen=True)
class Target:
    """A workload named as kubectl users name one: job/train, deploy/web, job.batch.volcano.sh/train."""

    kind: str
    name: str
    # None where no group was written.
    group: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        resource, _, name = text.partition("/")
        kind, _, rest = resource.partition(".")
        if not kind or not name or "/" in name:
            raise InputError(f"'{text}' does not name a workload. Write KIND/NAME, as in job/train.")
        group = _API_VERSION.sub("", rest.lower())
        if known := _SPELLINGS.get(kind.lower()):
            kind, group = known.name, group or (known.group if known.qualified else "")
        return cls(kind, name, None if group in ("", "extensions") else group)

    def matches(self, kind: str, name: str, group: str | None = None) -> bool:
        """With no `group`, any will do. As for kubectl, a custom group may be cut short at a dot."""
        if name != self.name or self.kind.lower() not in _spellings(kind.lower()):
            return False
        if group is None:
            return True
        if self.group in (None, _GROUPS.get(kind)):
            return group == _GROUPS.get(kind, group)
        return group == self.group or group.startswith(f"{self.group}.")

    def __str__(self) -> str:
        is_implied = not self.group or self.group == _GROUPS.get(self.kind)
        return f"{self.kind}/{self.name}" if is_implied else f"{self.kind}.{self.group}/{self.name}"
