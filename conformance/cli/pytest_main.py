"""How `conformance run` calls pytest: on the shipped checks, without the project's configuration."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pytest

from conformance.cli.forked_workers import forked_workers
from conformance.errors import COULD_NOT_RUN, INTERRUPTED, OutputError
from conformance.report.results import Report
from conformance.suite import CHECKS
from conformance.suite.plugin.collection import SELECTED
from conformance.suite.plugin.controller import Controller
from conformance.suite.plugin.manager import ClusterRequest, wants_spare
from conformance.suite.providers.cache import PYTEST_CACHE, cache_dir
from conformance.suite.providers.processes import block_stops, stops_as_interrupts
from conformance.suite.scenario.model import Scenario

# These need the tests to run one by one, in this process.
_SERIAL = {"--pdb", "--trace", "--sw", "--stepwise", "--sw-skip", "--stepwise-skip", "--sw-reset"}


def _as_flags(texts: dict[str, Any]) -> Iterator[str]:
    for attribute, given in texts.items():
        flag = f"--conformance-{attribute.replace('_', '-')}"
        for value in given if isinstance(given, tuple) else [given]:
            if value:
                yield flag if value is True else f"{flag}={value}"


def run_pytest(
    scenarios: list[Scenario], workers: int, texts: dict[str, Any], passed_on: list[str]
) -> tuple[int, Report | None]:
    """`texts` has each flag's value as it was typed. Returns our exit code."""
    # What --lf and --sw remember is kept for each working folder, and not in it.
    memory = cache_dir() / PYTEST_CACHE / hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]
    workers = workers if workers > 1 and _SERIAL.isdisjoint(passed_on) else 0
    arguments = [
        str(CHECKS),
        *("-c", os.devnull, f"--rootdir={CHECKS}", "--noconftest", "--import-mode=importlib"),
        # Each worker would otherwise list every folder above the checks.
        f"--confcutdir={CHECKS}",
        *("-o", f"cache_dir={memory}", "-W", "ignore::pytest.PytestCacheWarning"),
        # The first would leave a folder behind. The second is slow to import, and only its class is used.
        *("-p", "no:tmpdir", "-p", "no:pytest-kind"),
        # Each worker would otherwise compile this package anew, and collect garbage five times as it ends.
        *("--assert=plain", "-p", "no:unraisableexception"),
        *("--no-header", "-rN", "-o", "console_output_style=classic", "-o", "verbosity_test_cases=-1"),
        "--conformance-screen",
        f"--numprocesses={workers}",
        "--maxschedchunk=1",
        *_as_flags(texts),
        *passed_on,
    ]
    result = _RunResult([] if passed_on else scenarios)
    if not any(argument.startswith("--conformance-") for argument in passed_on):
        SELECTED[tuple(path.resolve() for path in texts["scenarios"])] = scenarios
    try:
        block_stops(True)
        with forked_workers(workers), stops_as_interrupts():
            status = pytest.main(arguments, plugins=[result])
    finally:
        SELECTED.clear()
        block_stops(False)
    if result.output_error:
        raise result.output_error
    if result.saw_ctrl_c:
        return INTERRUPTED, result.report
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        click.echo("error: No scenario was selected. Check the arguments after `--`.", err=True)
    if status in (pytest.ExitCode.OK, INTERRUPTED):
        return int(status), result.report
    # xdist reports a stop at the first failure (-x) as an interruption.
    has_cause = result.saw_a_failure or (result.report and result.report.unproven_pools)
    failed = has_cause and status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)
    return 1 if failed else COULD_NOT_RUN, result.report


class _RunResult:
    saw_a_failure = saw_ctrl_c = False
    report: Report | None = None
    output_error: OutputError | None = None
    _controller: Any = None

    def __init__(self, certain_to_run: list[Scenario]) -> None:
        self._scenarios = {scenario.id: scenario for scenario in certain_to_run}

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """The cluster then starts while the workers do."""
        self._controller = session.config.pluginmanager.get_plugin(Controller.NAME)
        if self._scenarios:
            spare = wants_spare(session.config, self._scenarios.values())
            self._controller.request = ClusterRequest.of(self._scenarios, spare=spare)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """pytest and xdist stop a run with subclasses, and a signal is the plain thing."""
        self.saw_ctrl_c = excinfo.type is KeyboardInterrupt

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """pytest would tell of this one only on the output that has failed."""
        if isinstance(excinfo.value, OutputError):
            self.output_error = excinfo.value

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.saw_a_failure = self.saw_a_failure or report.failed

    def pytest_unconfigure(self) -> None:
        self.report = getattr(self._controller, "report", None)
        self.output_error = self.output_error or getattr(self._controller, "output_error", None)
