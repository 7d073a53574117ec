"""What a scenario saw on its way, kept for the reports."""

import time
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from conformance.files import dump_snapshot
from conformance.scenario.observation import Observation
from conformance.scenario.wordings import wordings


class Moment(Struct, frozen=True):
    """A change in the classifier's answer, or in the step that waits on it."""

    seconds: float
    line: int
    workload: str | None
    # None while the workload does not exist.
    verdict: str | None
    code: str | None
    cause: str | None


@dataclass
class Record:
    seconds: float = 0
    timeline: list[Moment] = field(default_factory=list)
    evidence: dict[str, None] = field(default_factory=dict)
    wordings: dict[str, set[str]] = field(default_factory=dict)
    # For a failed scenario, as of the `expect` that failed.
    snapshot: str = ""


class Recorder:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._record = Record()
        self._last: Observation | None = None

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
        for finding in seen.diagnosis.findings if seen.diagnosis else ():
            self._record.evidence |= dict.fromkeys(finding.evidence)
        for place, wording in wordings(seen.snapshot):
            self._record.wordings.setdefault(place, set()).add(wording)

    def finish(self, failed: bool) -> Record:
        self._record.seconds = self._elapsed()
        self._record.snapshot = dump_snapshot(self._last.snapshot) if self._last and failed else ""
        return self._record

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._began, 1)
