"""A run's results. The field names are those of report.json."""

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

import msgspec


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    UNSUPPORTED = "unsupported"


class Result(StrEnum):
    CONFORMANT = "conformant"
    PARTIAL = "partial"
    FAILED = "failed"


class ScenarioResult(msgspec.Struct, frozen=True):
    id: str
    outcome: Outcome
    seconds: float = 0
    # Why it did not pass.
    message: str = ""


class ClusterSummary(msgspec.Struct, frozen=True):
    provider: str
    # None if the cluster never started.
    version: str | None


class Report(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    result: Result
    cluster: ClusterSummary
    scenarios: tuple[ScenarioResult, ...]


def summarize(cluster: ClusterSummary, scenarios: Sequence[ScenarioResult]) -> Report:
    """A run in which nothing passed has proved nothing, and is never `partial`."""
    outcomes = {scenario.outcome for scenario in scenarios}
    result = {
        frozenset({Outcome.PASSED}): Result.CONFORMANT,
        frozenset({Outcome.PASSED, Outcome.UNSUPPORTED}): Result.PARTIAL,
    }.get(frozenset(outcomes), Result.FAILED)
    return Report(result=result, cluster=cluster, scenarios=tuple(sorted(scenarios, key=lambda s: s.id)))


def write_report(report: Report, folder: Path) -> None:
    (folder / "report.json").write_text(json.dumps(msgspec.to_builtins(report), indent=2) + "\n")
