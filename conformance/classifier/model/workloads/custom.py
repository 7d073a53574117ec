"""Workloads that an operator runs, and the conventions by which one of an unknown kind is read."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from conformance.classifier.model.objects import Condition, Event, Object, Pod, Status, View, group_of
from conformance.classifier.model.workloads.base import Controller, Replicas, pod_specs
from conformance.classifier.model.workloads.names import Key

_RUNS = re.compile(r"(Job|Run|Workflow|SparkApplication)$")
_SERVICES = re.compile(r"(Deployment|Service|Server|Cluster|Notebook|Set)$")
_ABOUT_PODS = re.compile(r"\bpods?\b|Pods?(\b|[A-Z])|ReplicaFailure")
# These hold a pod template for others to use, or a pattern of one.
_BLUEPRINTS = re.compile(r"(Template|Runtime|Policy|Class|Config|Configuration|Default|Definition|Preset)$")
# Each operator has its own reason for the event, such as FailedToCreateHeadPod or JobCreationFailed.
_REFUSED = re.compile(r"Failed(To)?Create\w*|\w+CreationFailed")
# Some operators' groups end in k8s.io too, as Spark's does.
_OWN_GROUPS = re.compile(
    r"(admissionregistration|apiextensions|apiregistration|authentication|(rbac\.)?authorization|certificates"
    r"|coordination|discovery|events|\w+\.apiserver|(\w+\.)?metrics|networking|node|resource|scheduling"
    r"|storage|storagemigration)\.k8s\.io"
)
_OPERATIONS = re.compile(r"(Backup|Restore|Migration|Build|Task)$")
READY = ("Ready", "Available", "Healthy")
UP = (*READY, "Running")
DONE = ("Succeeded", "Complete", "Completed", "Successful", "Finished")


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


class RunPolicy(View):
    suspend: bool = False


class UnknownSpec(RunPolicy):
    replicas: int | None = None
    schedule: str = ""
    schedules: tuple[str, ...] = ()
    cron: str = ""
    run_policy: RunPolicy = RunPolicy()

    @property
    def is_scheduled(self) -> bool:
        return bool(self.schedule or self.schedules or self.cron)


class ApplicationState(View):
    state: str = ""


class UnknownCondition(Condition):
    observed_generation: int | str = 0


class UnknownStatus(Status):
    conditions: tuple[UnknownCondition, ...] = ()
    # Some operators write it as text.
    observed_generation: int | str = 0
    phase: str = ""
    state: str = ""
    application_state: ApplicationState = ApplicationState()
    ready_replicas: int | None = None
    available_replicas: int | None = None
    updated_replicas: int | None = None
    # Some operators list them, or map their names.
    replicas: int | str | tuple[View | str, ...] | View | None = None

    @property
    def stage(self) -> str:
        return (self.phase or self.state or self.application_state.state).capitalize()


class UnknownWorkload(CustomWorkload):
    api_version: str = ""
    kind: str = ""
    # Our own mark, since a snapshot does not keep the template that showed it. One without is judged only
    # when it is named, or owns something.
    makes_pods: bool = False
    spec: UnknownSpec = UnknownSpec()
    status: UnknownStatus = UnknownStatus()

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.kind, self.name, group_of(self.api_version))

    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        return Replicas(0, 0, self.status.ready_replicas or 0)

    @property
    def has_status(self) -> bool:
        """Whether it states anything that can be judged."""
        counts = (self.status.ready_replicas, self.status.available_replicas)
        return bool(self.status.conditions or self.status.stage) or counts != (None, None)

    @property
    def wants_no_pods(self) -> bool:
        return self.spec.replicas == 0 or self.spec.is_scheduled

    def has_begun(self) -> bool:
        is_up = self.status.first_true(*UP) or self.status.ready_replicas or self.status.stage in UP
        return self.wants_no_pods or bool(is_up) or self.has_succeeded()

    def has_succeeded(self) -> bool:
        return bool(self.status.first_true(*DONE)) or self.status.stage in DONE

    def complaints(self) -> list[Statement]:
        latest = max((condition.changed for condition in self.status.conditions), default=self.created)
        # Some operators keep their conditions as a history, so a healthy one retracts those before it.
        current = (c for c in self.status.conditions if c.changed == latest or not self.has_begun())
        return [Statement(c.message, max(c.changed, self.created)) for c in current if c.message]

    def unready(self) -> Condition | None:
        stated = filter(None, map(self.status.condition, READY))
        return next((condition for condition in stated if condition.status != "True"), None)

    def may_yet_end(self, pods: Sequence[Pod]) -> bool:
        """Both services and one-off operations call themselves Running."""
        is_running = self.status.stage == "Running" or self.status.first_true("Running")
        if not is_running or self.has_succeeded() or self.wants_no_pods:
            return False
        is_service = (
            _SERVICES.search(self.kind)
            or self.status.first_true(*READY)
            or self.spec.replicas
            or self.status.ready_replicas
            or any(not pod.spec.ends for pod in pods)
        )
        return bool(_OPERATIONS.search(self.kind)) or not is_service

    def runs_to_completion(self) -> bool:
        return bool(_RUNS.search(self.kind)) and not self.spec.is_scheduled

    def is_suspended(self) -> bool:
        asked = self.spec.suspend or self.spec.run_policy.suspend
        return not self.spec.is_scheduled and bool(asked or self.status.first_true("Suspended"))


def is_custom_group(group: str) -> bool:
    return "." in group and not _OWN_GROUPS.fullmatch(group)


def reports_a_refusal(event: Event) -> bool:
    """Whether a controller says that it could not create something."""
    if event.reason == "FailedCreate":
        return True
    return bool(_REFUSED.fullmatch(event.reason)) and is_custom_group(group_of(event.subject.api_version))


def looks_like_a_workload(item: UnknownWorkload, spec: object) -> bool:
    """A certificate or a route has conditions too, but nothing of it starts."""
    if _BLUEPRINTS.search(item.kind):
        return False
    has_template = isinstance(spec, dict) and (isinstance(spec.get("image"), str) or any(pod_specs(spec)))
    said = (f"{one.type} {one.reason} {one.message}" for one in item.status.conditions)
    is_down = item.unready() and (_SERVICES.search(item.kind) or item.spec.replicas is not None)
    is_short = (ready := item.status.ready_replicas) is not None and ready < (item.spec.replicas or 0)
    has_signs = has_template or is_down or is_short or any(map(_ABOUT_PODS.search, said))
    return bool(has_signs or _RUNS.search(item.kind))
