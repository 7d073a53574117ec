"""The classifier's answer. The field names are the JSON contract, and each enum is in order of precedence."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from conformance.errors import InputError

SCHEDULED = "PodScheduled"
STARTED = "PodsStarted"
ALL_STARTED = "Everything has started."


class Ranked(StrEnum):
    @cached_property
    def rank(self) -> int:
        return type(self)._member_names_.index(self.name)


class Verdict(Ranked):
    STUCK = "stuck"
    UNKNOWN = "unknown"
    WAIT = "wait"
    OK = "ok"

    @property
    def exit_code(self) -> int:
        return {Verdict.STUCK: 2, Verdict.UNKNOWN: 4}.get(self, 0)


class Until(StrEnum):
    """How far a workload must have come to be `ok`."""

    STARTED = "started"
    READY = "ready"
    COMPLETED = "completed"


class Code(Ranked):
    BLOCKS_DRAIN = "WORKLOAD_BLOCKS_DRAIN"
    NOT_RECREATED = "WORKLOAD_NOT_RECREATED"
    QUOTA = "NAMESPACE_POD_QUOTA_EXCEEDED"
    ADMISSION = "WORKLOAD_ADMISSION_DENIED"
    QUEUED = "WORKLOAD_QUEUED"
    UNSCHEDULABLE = "WORKLOAD_UNSCHEDULABLE"
    NODE = "WORKLOAD_NODE_FAILED"
    VOLUME = "WORKLOAD_VOLUME_FAILED"
    IMAGE = "WORKLOAD_IMAGE_PULL_FAILED"
    CONFIG = "WORKLOAD_CONFIG_INVALID"
    CRASHING = "WORKLOAD_CRASHING"
    RUN_FAILED = "WORKLOAD_RUN_FAILED"
    NOT_READY = "WORKLOAD_NOT_READY"
    STARTING = "WORKLOAD_STARTING"
    RESOURCE = "RESOURCE_NOT_READY"


class Headline(Ranked):
    NO_ROOM = "NoRoom"
    STUCK_JOB_POD = "StuckJobPod"
    STUCK_WORKLOAD = "StuckWorkload"
    CANNOT_TELL = "CannotTell"
    HELD_BY_RUNNING_JOB = "HeldByRunningJob"
    WAITING = "Waiting"
    STARTED = "Started"
    READY = "Ready"


class Finding(Struct, frozen=True, kw_only=True):
    namespace: str
    group: str = ""
    kind: str
    name: str
    pods: tuple[str, ...]
    verdict: Verdict
    code: str
    cause: str
    summary: str
    remedy: str
    evidence: tuple[str, ...]
    # The lines of `evidence` that decide it.
    facts: tuple[str, ...] = ()
    # Who holds what it waits for: the nearest holder first, and the root last. It is in `evidence` too.
    chain: tuple[str, ...] = ()
    # In a rehearsal: the node that its pods would leave.
    node: str | UnsetType = UNSET


class WorkloadCondition(Struct, frozen=True, rename="camel"):
    """Has the form of metav1.Condition."""

    type: str
    status: str
    reason: str
    message: str
    last_transition_time: datetime


class Workload(Struct, frozen=True, kw_only=True):
    namespace: str
    group: str = ""
    kind: str
    name: str
    verdict: Verdict
    code: str | None
    conditions: tuple[WorkloadCondition, ...]


class NotJudged(Struct, frozen=True, kw_only=True, order=True):
    namespace: str
    group: str = ""
    kind: str
    name: str
    why: str


class StartState(Struct, frozen=True):
    """What the PodsStarted condition says."""

    status: str
    reason: str
    message: str


class Diagnosis(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict
    headline: Headline
    code: str | None
    summary: str
    unread: tuple[str, ...]
    findings: tuple[Finding, ...]
    workloads: tuple[Workload, ...]
    not_judged: tuple[NotJudged, ...] = field(default=(), name="notJudged")
    until: Until = Until.STARTED
    # What `until` lets pass, and a later one would not.
    caveats: tuple[str, ...] = ()
    # The moment that it was judged at.
    now: datetime | None = None
    # For one workload that is not `ok` by an `until` beyond starting, whose findings do not tell this.
    started: StartState | UnsetType = UNSET

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code


def start_state(diagnosis: Diagnosis) -> StartState:
    if diagnosis.started is not UNSET:
        return diagnosis.started
    if diagnosis.findings:
        return StartState("False", diagnosis.findings[0].code, diagnosis.findings[0].summary)
    if diagnosis.verdict is Verdict.OK:
        return StartState("True", "Started", ALL_STARTED)
    return StartState("Unknown", "CannotTell", diagnosis.summary)


def conditions_of(diagnosis: Diagnosis, now: datetime) -> tuple[WorkloadCondition, ...]:
    """Adds PodsStarted, whose reason is the pending code and whose message is that code's fixed text."""
    if len(diagnosis.workloads) != 1:
        raise InputError("Conditions belong to one workload. Name it when you ask for the diagnosis.")
    state = start_state(diagnosis)
    started = WorkloadCondition(STARTED, state.status, state.reason, state.message, now)
    return (*diagnosis.workloads[0].conditions, started)


def merge_conditions(
    present: Iterable[dict[str, Any]], new: Iterable[WorkloadCondition]
) -> list[dict[str, Any]]:
    """Other types keep their place and their fields. lastTransitionTime moves only when the status does."""
    merged = [dict(condition) for condition in present]
    for condition in new:
        old = next((one for one in merged if one.get("type") == condition.type), None)
        if old is None:
            merged.append(old := {"type": condition.type})
        if old.get("status") != condition.status or not old.get("lastTransitionTime"):
            time = f"{condition.last_transition_time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
            # An older pod can come to speak for the workload, and time must not run backwards.
            old["lastTransitionTime"] = max(time, str(old.get("lastTransitionTime") or ""))
        old.update(status=condition.status, reason=condition.reason, message=condition.message)
    return merged
