"""What a scenario saw on its way, kept for the reports."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from conformance.classifier import Code, Finding, Snapshot, Verdict
from conformance.classifier.model.objects import Event, Node, Object, Pod
from conformance.files import dump_snapshot
from conformance.kube.logs import Mask
from conformance.report.nodes import NodeResult
from conformance.report.results import Moment
from conformance.suite.latency import Sample, StageTimer
from conformance.suite.masking import SecretValues
from conformance.suite.observation import Observation

_VARYING = (
    (re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{64}\b"), "<id>"),
    # The endings that Kubernetes generates for names have no vowels.
    (re.compile(r"-[bcdfghjklmnpqrstvwxz0-9]{5,10}(?![a-z0-9])"), "-<x>"),
    (re.compile(r"(?<![\w.])(\d+(\.\d+)?(ms|[µnmhs]))+\b"), "<time>"),
    (re.compile(r"(?<![\w.])\d+\b"), "<n>"),
)
# A property of a test report whose failure was ours or the cluster's, and not a wrong answer.
ERRORED = "conformance_errored"
# A property of a test report whose failure a waiver covers.
WAIVED = "conformance_waived"
# A property of a test report that failed for being unsupported, under --require.
REQUIRED = "conformance_required"


@dataclass
class Record:
    seconds: float = 0
    timeline: list[Moment] = field(default_factory=list)
    evidence: dict[str, None] = field(default_factory=dict)
    wordings: dict[str, set[str]] = field(default_factory=dict)
    additions: dict[str, None] = field(default_factory=dict)
    # How its images were changed.
    images: dict[str, None] = field(default_factory=dict)
    # What an `expect` of `ok` that names no workload has covered.
    judged: dict[str, None] = field(default_factory=dict)
    not_judged: dict[str, None] = field(default_factory=dict)
    nodes: list[NodeResult] = field(default_factory=list)
    latency: Sample = field(default_factory=dict)
    pull_seconds: float | None = None
    # For a failed scenario, as of the step that failed.
    snapshot: str = ""
    finding: Finding | None = None
    # The one that made the finding's object, as Helm names it, as in shop/templates/web.yaml.
    template: str = ""
    # To be masked in what the reports say of the whole run.
    secrets: set[str] = field(default_factory=set, repr=False)


class Recorder:
    def __init__(self, secrets: SecretValues) -> None:
        self._began, self._secrets = time.monotonic(), secrets
        self._record = Record()
        self._last: Observation | None = None
        self._timer = StageTimer()
        self.nodes = self._record.nodes
        # By KIND/NAME.
        self.templates: dict[str, str] = {}

    def noticed(self, item: Object) -> None:
        """For each change of an object, as it arrives."""
        self._timer.noticed(item, time.monotonic())

    def added(self, lines: Iterable[str]) -> None:
        """What the suite has added to the scenario's manifests or its namespace."""
        self._record.additions |= dict.fromkeys(lines)

    def changed_images(self, lines: Iterable[str]) -> None:
        self._record.images |= dict.fromkeys(lines)

    def saw(self, line: int, seen: Observation) -> None:
        finding = next(iter(seen.diagnosis.findings), None) if seen.diagnosis else None
        verdict = seen.diagnosis.verdict.value if seen.diagnosis else None
        code, cause = (finding.code, finding.cause) if finding else (None, None)
        moment = Moment(self._elapsed(), line, seen.expect.workload, verdict, code, cause)
        timeline = self._record.timeline
        if not timeline or replace(timeline[-1], seconds=moment.seconds) != moment:
            timeline.append(moment)

    def concluded(self, seen: Observation) -> None:
        self._last = seen
        if seen.expect.verdict is not Verdict.OK:
            self._timer.discard_unready()
        for finding in seen.diagnosis.findings if seen.diagnosis else ():
            self._record.evidence |= dict.fromkeys(map(self._secrets.mask, finding.evidence))
        self._record.judged |= dict.fromkeys(seen.judged)
        self._record.not_judged |= dict.fromkeys(seen.not_judged)
        for place, wording in wordings(seen.snapshot, self._secrets.mask):
            self._record.wordings.setdefault(place, set()).add(wording)

    def finish(self, failed: bool) -> Record:
        record, last = self._record, self._last
        record.seconds, record.latency = self._elapsed(), self._timer.sample()
        record.pull_seconds = self._timer.pull_seconds()
        record.secrets = self._secrets.texts
        if last and failed:
            record.snapshot = self._secrets.mask_snapshot(dump_snapshot(last.snapshot))
        if last and not last.met and not last.explanation:
            findings = (last.diagnosis.findings if last.diagnosis else ()) or last.of_namespace.findings
            # A server is often not ready because what it calls is down, and that is the one to name.
            worst = [one for one in findings if one.verdict is findings[0].verdict]
            record.finding = min(worst, key=lambda one: one.code == Code.NOT_READY, default=None)
        if finding := record.finding:
            record.template = self.templates.get(f"{finding.kind}/{finding.name}", "")
        return record

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._began, 1)


def wordings(snapshot: Snapshot, mask: Mask = str) -> Iterator[tuple[str, str]]:
    """Where each of Kubernetes' messages stood, and its text without what differs from run to run."""
    namespace = snapshot.scope.namespace
    nodes = sorted((node.name for node in snapshot.all(Node)), key=len, reverse=True)
    found = [
        (f"{event.subject.kind} event {event.reason}", event.text)
        for event in snapshot.all(Event)
        # The scheduler's event keeps its first text, whatever it says later. The pod's condition is current.
        if event.namespace == namespace and event.reason != "FailedScheduling"
        # Whether an image is there already depends on the scenarios that came before.
        if "already present on machine" not in event.text
        # Whether a probe fails before a program listens is a matter of luck.
        if event.reason != "Unhealthy"
    ]
    for pod in (pod for pod in snapshot.all(Pod) if pod.namespace == namespace):
        waits = (status.state.waiting for status in pod.status.all_containers)
        found += [(f"container state {waiting.reason}", waiting.message) for waiting in waits if waiting]
        if refusal := pod.status.condition("PodScheduled", "False"):
            found.append(("pod condition PodScheduled", refusal.message))
        found.append((f"pod status {pod.status.reason}", pod.status.message))
    return ((place, _general(mask(text), namespace, nodes)) for place, text in found if text)


def _general(text: str, namespace: str, nodes: Sequence[str]) -> str:
    text = text.replace(namespace, "<namespace>")
    for node in nodes:
        text = text.replace(node, "<node>")
    for pattern, stand_in in _VARYING:
        text = pattern.sub(stand_in, text)
    return text
