"""Workloads that an operator runs, and custom resources of any other kind."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import field

from conformance.classifier.model.objects import Event, Object, Pod, Status, group_of
from conformance.classifier.model.status import ObjectStatus, State, StatusRules
from conformance.classifier.model.wiring import Backend
from conformance.classifier.model.workloads.base import Controller, Replicas
from conformance.classifier.model.workloads.names import Key

RUN_KINDS = re.compile(r"(?!Cron|Scheduled|Scaled).*(Job|Run|Workflow|SparkApplication)")
SERVICE_KINDS = ("Deployment", "Service", "Server", "Cluster", "Notebook", "Set")
# Each operator has its own reason for the event, such as FailedToCreateHeadPod or JobCreationFailed.
_REFUSED = re.compile(r"Failed(To)?Create\w*|\w+CreationFailed")
# Some operators' groups end in k8s.io too, as Spark's does.
_OWN_GROUPS = re.compile(
    r"(admissionregistration|apiextensions|apiregistration|authentication|(rbac\.)?authorization|certificates"
    r"|coordination|discovery|events|\w+\.apiserver|(\w+\.)?metrics|networking|node|resource|scheduling"
    r"|storage|storagemigration)\.k8s\.io"
)


class Statement(NamedTuple):
    """Something that a controller says in its status."""

    message: str
    since: datetime


class Turn(NamedTuple):
    """A wait for a lock that other workloads of the same kind hold."""

    statement: Statement
    lock: str


class CustomWorkload(Controller):
    """Its pods may be made by other workloads that it owns, or only one step at a time."""

    def has_begun(self) -> bool:
        """Whether its status alone shows that something of it has run, or that it wants nothing to."""
        return False

    def lacks_parts(self, parts: Sequence[Object]) -> bool:
        """Whether it wants more workloads of its own than these."""
        return False

    def is_helper(self, part: Object) -> bool:
        """Whether this part only prepares for the work, so that its starting shows nothing."""
        return False

    def complaints(self) -> list[Statement]:
        """Where its status may relay the API server's refusal of something that it still wants."""
        return []

    def turn(self) -> Turn | None:
        return None

    def locks(self) -> set[str]:
        """Those that it holds."""
        return set()

    def takes_down(self, pod: Pod, now: datetime) -> bool:
        """For a pod of another workload that it owns: whether that will be removed when this one ends."""
        return False


class CustomStatus(Status):
    ready_replicas: int | None = None


class CustomResource(CustomWorkload):
    """A custom resource of a kind that has no view of its own, whether or not it runs pods."""

    status: CustomStatus = CustomStatus()
    api_version: str = ""
    kind: str = ""
    # The whole object, for rules. A snapshot saves little of it.
    fields: dict[str, Any] = {}
    # Whether its kind has a status subresource, if that is known.
    has_status: bool | None = None
    # Whether it looks like a workload, which matters while it has no pod.
    makes_pods: bool = False
    backends: tuple[Backend, ...] = ()
    reading: ObjectStatus = ObjectStatus(State.UNREAD)
    # So that a watch reads each version once.
    readings: dict[StatusRules, ObjectStatus] = field(default_factory=dict)
    # From a snapshot: its reading is of the whole object, and these fields were left out.
    is_saved: bool = False
    omitted: frozenset[str] = frozenset()

    @property
    def key(self) -> Key:
        return Key(self.metadata.namespace, self.kind, self.metadata.name, group_of(self.api_version))

    @property
    def spec(self) -> Mapping[str, object]:
        return spec if isinstance(spec := self.fields.get("spec"), dict) else {}

    @property
    def wanted_replicas(self) -> int:
        return count if isinstance(count := self.spec.get("replicas"), int) else 0

    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        return Replicas(0, 0, self.status.ready_replicas or 0)

    def has_begun(self) -> bool:
        reading = self.reading
        return reading.state is State.CURRENT or reading.is_running or bool(self.status.ready_replicas)

    def complaints(self) -> list[Statement]:
        latest = max((condition.changed for condition in self.status.conditions), default=self.created)
        # Some operators keep their conditions as a history, so a healthy one retracts those before it.
        current = (c for c in self.status.conditions if c.changed == latest or not self.has_begun())
        return [Statement(c.message, max(c.changed, self.created)) for c in current if c.message]

    def may_yet_end(self, pods: Sequence[Pod]) -> bool:
        is_service = (
            self.kind.endswith(SERVICE_KINDS)
            or self.status.first_true("Ready", "Available", "Healthy")
            or "replicas" in self.spec
            or self.status.ready_replicas
            or any(pod.live and not pod.spec.ends for pod in pods)
        )
        return self.reading.is_running and not is_service

    def runs_to_completion(self) -> bool:
        return bool(RUN_KINDS.fullmatch(self.kind)) and "schedule" not in self.spec

    def is_suspended(self) -> bool:
        return self.reading.state is State.SUSPENDED


def is_custom_group(group: str) -> bool:
    return "." in group and not _OWN_GROUPS.fullmatch(group)


def reports_a_refusal(event: Event) -> bool:
    """Whether a controller says that it could not create something."""
    if event.reason == "FailedCreate":
        return True
    return bool(_REFUSED.fullmatch(event.reason)) and is_custom_group(group_of(event.subject.api_version))
