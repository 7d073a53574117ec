"""Folds pytest's reports into one result for each scenario."""

from collections.abc import Mapping

import msgspec
import pytest

from conformance.report.results import Outcome, ScenarioResult

# Properties that a test's reports carry from its worker.
SECONDS = "conformance_seconds"
ERRORED = "conformance_errored"


class Tally:
    def __init__(self, scenarios: Mapping[str, str]) -> None:
        self._scenarios = scenarios
        self._results: dict[str, ScenarioResult] = {}

    def add(self, report: pytest.TestReport) -> ScenarioResult | None:
        """Returns the scenario's result once its test has ended."""
        scenario_id = self._scenarios.get(report.nodeid)
        if scenario_id is None:
            return None
        earlier = self._results.get(report.nodeid)
        properties = dict(report.user_properties)
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            result = ScenarioResult(
                scenario_id, Outcome.UNSUPPORTED, message=reason.removeprefix("Skipped: ")
            )
        elif report.failed and (earlier is None or earlier.outcome is Outcome.PASSED):
            disproved = report.when == "call" and ERRORED not in properties
            outcome = Outcome.FAILED if disproved else Outcome.ERROR
            result = ScenarioResult(scenario_id, outcome, message=report.longreprtext)
        elif earlier or report.when == "call":
            result = earlier or ScenarioResult(scenario_id, Outcome.PASSED)
        else:
            return None
        seconds = float(str(properties.get(SECONDS, 0)))
        self._results[report.nodeid] = result = msgspec.structs.replace(result, seconds=seconds)
        # A worker that crashes leaves one report, of no known phase.
        return result if report.when not in ("setup", "call") else None

    def results(self, why_unfinished: str) -> list[ScenarioResult]:
        return [
            self._results.get(test) or ScenarioResult(scenario_id, Outcome.ERROR, message=why_unfinished)
            for test, scenario_id in self._scenarios.items()
        ]
