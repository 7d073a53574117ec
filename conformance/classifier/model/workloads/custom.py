"""Workloads that an operator runs, and the conventions by which one of an unknown kind is read."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from conformance.classifier.model.objects import (
    LONG_AGO,
    Condition,
    Event,
    Object,
    Pod,
    Status,
    View,
    group_of,
)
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
_READY = ("Ready", "Available", "Healthy")
_UP = (*_READY, "Running")
_DONE = ("Succeeded", "Complete", "Completed", "Successful", "Finished")
_BAD = ("Failed", "Failure", "Error", "Degraded", "Stalled", "Unhealthy")
# Phases that are not good news, whatever a condition says.
_UNDER_WAY = ("Pending", "Creating", "Initializing", "Provisioning", "Progressing", "Updating", "Upgrading")
# Phases that hold nothing against pods which are ready.
_SETTLED = (*_UP, *_DONE, "Active", "Deployed", "Installed", "Created", "Reconciled", "Online", "Ok")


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

    def failed_before_starting(self) -> bool:
        """For one that has failed: whether its status shows that nothing of it ever ran."""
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

    def state(self) -> str:
        """Its status in a few words, as evidence."""
        latest = max(self.status.conditions, key=lambda condition: condition.changed, default=None)
        return _in_words(latest) if latest else ""


def first_true(status: Status, *types: str) -> Condition | None:
    return next((c for c in status.conditions if c.type in types and c.status == "True"), None)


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
    def _wants_none(self) -> bool:
        return self.spec.replicas == 0 or self.spec.is_scheduled

    def has_begun(self) -> bool:
        is_up = first_true(self.status, *_UP) or self.status.ready_replicas or self.status.stage in _UP
        return self._wants_none or bool(is_up) or self._has_succeeded()

    def _has_succeeded(self) -> bool:
        return bool(first_true(self.status, *_DONE)) or self.status.stage in _DONE

    def complaints(self) -> list[Statement]:
        latest = max((condition.changed for condition in self.status.conditions), default=self.created)
        # Some operators keep their conditions as a history, so a healthy one retracts those before it.
        current = (c for c in self.status.conditions if c.changed == latest or not self.has_begun())
        return [Statement(c.message, max(c.changed, self.created)) for c in current if c.message]

    def unready(self) -> Condition | None:
        stated = filter(None, map(self.status.condition, _READY))
        return next((condition for condition in stated if condition.status != "True"), None)

    def is_behind(self) -> bool:
        """Whether its status is of an earlier spec."""
        of_readiness = (c.observed_generation for c in self.status.conditions if c.type in _READY)
        stated = map(str, (self.status.observed_generation, *of_readiness))
        return any(
            one.isdecimal() and len(one) < 20 and 0 < int(one) < self.metadata.generation for one in stated
        )

    def failing(self) -> Statement | None:
        """Some operators keep their conditions as a history, so a later Ready retracts a failure."""
        ready = first_true(self.status, "Ready")
        bad = first_true(self.status, *_BAD)
        if bad and not (ready and ready.changed > bad.changed > LONG_AGO):
            return Statement(_in_words(bad), max(self.created, bad.changed))
        return Statement(self.status.stage, self.created) if self.status.stage in _BAD else None

    def shortfall(self, pods: Sequence[Pod]) -> Statement | None:
        """Why it is not ready yet. `pods` are its live ones, if all of those were read."""
        status = self.status
        if said := self.unready():
            return Statement(f"Its status says: {_in_words(said)}", max(self.created, said.changed))
        since = max([self.created, *(condition.changed for condition in status.conditions)])
        says_ready = first_true(status, *_READY) is not None
        is_unsettled = status.stage and status.stage not in _SETTLED and not (says_ready or self._wants_none)
        if is_unsettled or status.stage in _UNDER_WAY:
            return Statement(f"Its status says: {status.stage}", since)
        wanted = status.replicas if self.spec.replicas is None else self.spec.replicas
        counts = {
            "ready": len(pods)
            if status.ready_replicas is None and pods and not says_ready
            else status.ready_replicas,
            "available": status.available_replicas,
            "updated": status.updated_replicas,
        }
        for word, count in counts.items():
            if isinstance(wanted, int) and count is not None and count < wanted:
                return Statement(f"It wants {wanted} replicas, and has {count} {word}.", since)
        return None

    def may_yet_end(self, pods: Sequence[Pod]) -> bool:
        """Both services and one-off operations call themselves Running."""
        is_running = self.status.stage == "Running" or first_true(self.status, "Running")
        if not is_running or self._has_succeeded() or self._wants_none:
            return False
        is_service = (
            _SERVICES.search(self.kind)
            or first_true(self.status, *_READY)
            or self.spec.replicas
            or self.status.ready_replicas
            or any(not pod.spec.ends for pod in pods)
        )
        return bool(_OPERATIONS.search(self.kind)) or not is_service

    def runs_to_completion(self) -> bool:
        return bool(_RUNS.search(self.kind)) and not self.spec.is_scheduled

    def is_suspended(self) -> bool:
        asked = self.spec.suspend or self.spec.run_policy.suspend
        return not self.spec.is_scheduled and bool(asked or first_true(self.status, "Suspended"))

    def is_finished(self) -> bool:
        """An installer that has succeeded or failed still wants what it installed to run."""
        return self.runs_to_completion() and (bool(self.failure()) or self._has_succeeded())

    def failure(self) -> Condition | None:
        if not self.runs_to_completion():
            return None
        by_phase = Condition(reason="Failed") if self.status.stage == "Failed" else None
        return first_true(self.status, "Failed") or self.status.condition("Succeeded", "False") or by_phase

    def state(self) -> str:
        return super().state() or self.status.stage


def _in_words(condition: Condition) -> str:
    return f"{condition.type}={condition.status} {condition.reason} {condition.message}".strip()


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
