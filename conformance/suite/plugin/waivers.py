"""What --require and a profile's waivers make of a scenario's outcome."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import pytest

from conformance.formatting import printable
from conformance.report.results import Outcome, ScenarioResult, WaiverResult, WaiverState
from conformance.suite.profile import Waiver
from conformance.suite.record import REQUIRED, WAIVED
from conformance.suite.scenario.model import Scenario
from conformance.suite.settings import Settings


def apply_waivers(report: pytest.TestReport, scenario: Scenario, settings: Settings) -> None:
    """pytest's own count and exit code follow."""
    if report.skipped and is_required(scenario, settings):
        report.outcome, report.longrepr = "failed", f"Required, but unsupported: {skip_reason(report)}"
        report.user_properties.append((REQUIRED, True))
    waivers = waivers_of(scenario, settings) if report.failed else []
    if waiver := next((waiver for waiver in waivers if not has_expired(waiver)), None):
        reason = printable(waiver.reason)
        report.user_properties.append((WAIVED, f"{reason}\n\n{report.longrepr}"))
        report.outcome, report.longrepr = "skipped", (str(scenario.path), 0, f"Waived: {reason}")
    elif waivers:
        report.longrepr = f"{report.longrepr}\n\nIts waiver expired on {waivers[0].expires}."


def skip_reason(report: pytest.TestReport) -> str:
    return report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""


def is_required(scenario: Scenario, settings: Settings) -> bool:
    return not {"all", *scenario.names, *scenario.tags}.isdisjoint(settings.require)


def waivers_of(scenario: Scenario, settings: Settings) -> list[Waiver]:
    """Those that have expired too."""
    return [waiver for waiver in settings.profile.waivers if waiver.scenario in scenario.names]


def has_expired(waiver: Waiver) -> bool:
    return waiver.expires is not None and waiver.expires < datetime.now(UTC).date()


def waiver_results(
    waivers: Sequence[Waiver], catalogue: Mapping[str, Scenario], results: Sequence[ScenarioResult]
) -> tuple[WaiverResult, ...]:
    """A waiver can go only if every scenario that it covers has run and passed."""
    outcomes = {result.id: result.outcome for result in results}

    def state(waiver: Waiver) -> WaiverState:
        covered = {outcomes.get(name) for name, one in catalogue.items() if waiver.scenario in one.names}
        if has_expired(waiver):
            return WaiverState.EXPIRED
        if Outcome.WAIVED in covered:
            return WaiverState.USED
        return WaiverState.CAN_GO if covered == {Outcome.PASSED} else WaiverState.NOT_RUN

    return tuple(WaiverResult(one.scenario, one.reason, one.expires, state(one)) for one in waivers)
