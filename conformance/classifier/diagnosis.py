"""The classifier's answer. The field names are the JSON contract."""

from datetime import datetime

from msgspec import Struct

from conformance.classifier.vocabulary import Headline, Verdict


class Finding(Struct, frozen=True, kw_only=True):
    namespace: str
    kind: str
    name: str
    pods: tuple[str, ...]
    verdict: Verdict
    code: str
    cause: str
    summary: str
    remedy: str
    evidence: tuple[str, ...]


class WorkloadCondition(Struct, frozen=True, rename="camel"):
    """Has the form of metav1.Condition."""

    type: str
    status: str
    reason: str
    message: str
    last_transition_time: datetime


class Workload(Struct, frozen=True, kw_only=True):
    namespace: str
    kind: str
    name: str
    verdict: Verdict
    code: str | None
    conditions: tuple[WorkloadCondition, ...]


class Diagnosis(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict
    headline: Headline
    code: str | None
    summary: str
    unread: tuple[str, ...]
    findings: tuple[Finding, ...]
    workloads: tuple[Workload, ...]

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code
