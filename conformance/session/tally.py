"""Folds pytest's reports, and what each scenario recorded, into one result for each scenario."""

from collections.abc import Mapping

import pytest

from conformance.report.results import Outcome, ScenarioResult
from conformance.scenario.record import Record

# A property of a report whose failure was ours or the cluster's, and not a wrong answer.
ERRORED = "conformance_errored"


class Tally:
    def __init__(self, scenarios: Mapping[str, tuple[str, str]], records: Mapping[str, Record]) -> None:
        self._scenarios, self._records = scenarios, records
        self._outcomes: dict[str, tuple[Outcome, str]] = {}
        self.snapshots: dict[str, str] = {}

    def add(self, report: pytest.TestReport) -> ScenarioResult | None:
        """Returns the scenario's result once its test has ended."""
        test = report.nodeid
        if test not in self._scenarios:
            return None
        # The first thing to go wrong is the one to report.
        if self._outcomes.get(test, (Outcome.PASSED,))[0] is Outcome.PASSED and (outcome := _outcome(report)):
            self._outcomes[test] = outcome
        # A worker that crashes leaves one report, of no known phase.
        ended = report.when not in ("setup", "call") and test in self._outcomes
        return self._result(test, *self._outcomes[test]) if ended else None

    def results(self, why_unfinished: str) -> list[ScenarioResult]:
        unfinished = (Outcome.ERROR, why_unfinished)
        return [self._result(test, *self._outcomes.get(test, unfinished)) for test in self._scenarios]

    def _result(self, test: str, outcome: Outcome, message: str) -> ScenarioResult:
        scenario_id, title = self._scenarios[test]
        record = self._records.get(test) or Record()
        snapshot = f"snapshots/{scenario_id}.json" if outcome is Outcome.FAILED and record.snapshot else None
        if snapshot:
            self.snapshots[snapshot] = record.snapshot
        wordings = {place: sorted(texts) for place, texts in sorted(record.wordings.items())}
        timeline, evidence = tuple(record.timeline), tuple(record.evidence)
        return ScenarioResult(
            scenario_id, outcome, record.seconds, title, message, snapshot, timeline, evidence, wordings
        )


def _outcome(report: pytest.TestReport) -> tuple[Outcome, str] | None:
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        return Outcome.UNSUPPORTED, reason.removeprefix("Skipped: ")
    if report.failed:
        disproved = report.when == "call" and ERRORED not in dict(report.user_properties)
        return Outcome.FAILED if disproved else Outcome.ERROR, str(report.longrepr)
    return (Outcome.PASSED, "") if report.when == "call" else None
