"""`conformance run`, which is pytest aimed at the shipped checks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from conformance.cli.diff import max_slowdown_flag, show_comparison
from conformance.cli.dry_run import print_plan
from conformance.cli.options import run_flags
from conformance.cli.pytest_main import run_pytest
from conformance.errors import INTERRUPTED, InputError
from conformance.report.files import read_report, refuse_to_overwrite
from conformance.report.results import Report
from conformance.report.versions import version_table
from conformance.suite.external_classifier import external_classifier
from conformance.suite.flags import read_flags
from conformance.suite.plugin.plan import Plan
from conformance.suite.providers.lifecycle import choose_provider
from conformance.suite.providers.processes import stops_as_interrupts
from conformance.suite.providers.versions import parse_versions
from conformance.suite.scenario.loading import rehearse
from conformance.suite.selection import catalogue, select
from conformance.suite.settings import Settings

_PYTEST_ARGUMENTS = "pytest_arguments"


class _PassesOn(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_PYTEST_ARGUMENTS] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


@click.command(cls=_PassesOn)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--baseline",
    metavar="REPORT",
    type=click.Path(path_type=Path),
    help="Then compare with this earlier run.",
)
@max_slowdown_flag
@run_flags()
@click.option("--dry-run", is_flag=True, help="existing: try on the server what it would create, and stop.")
def run(
    paths: tuple[Path, ...], baseline: Path | None, max_slowdown: float | None, dry_run: bool, **texts: Any
) -> int:
    """Prove each verdict on a real cluster. That is a throwaway one, unless --cluster existing is given.

    With no PATH it runs the bundled scenarios. Exits 0 if all passed, 1 if one failed or coverage was
    lost since the baseline, and 3 if it could not run or nothing ran.

    With a list, as in --kubernetes-version 1.33,1.34, it runs on each in turn and shows one table.
    """
    source = click.get_current_context().get_parameter_source("max_slowdown")
    if not baseline and source is click.core.ParameterSource.COMMANDLINE:
        raise InputError("--max-slowdown compares two runs. Name the earlier one with --baseline.")
    versions = _versions(texts["kubernetes_version"])
    settings = read_flags(texts | {"scenarios": paths, "kubernetes_version": versions and versions[0]})
    if dry_run:
        print_plan(settings, _plan(settings, is_dry_run=True).scenarios)
        return 0
    if len(versions) > 1:
        return _run_each(versions, settings, baseline, max_slowdown)
    return run_once(settings, baseline, max_slowdown)[0]


def _versions(text: str | None) -> list[str]:
    try:
        return parse_versions(text) if text else []
    except ValueError as error:
        raise InputError(f"--kubernetes-version: {error}") from None


def _run_each(
    versions: list[str], settings: Settings, baseline: Path | None, max_slowdown: float | None
) -> int:
    """Each has a folder in --report-dir, and is compared with the baseline's folder of that name, if any."""
    if settings.node_image:
        raise InputError("A node image has one version. Leave out --node-image, or give one version.")
    folders = {version: settings.report_dir and settings.report_dir / version for version in versions}
    runs = {}
    # What would be refused is refused before the first run, and not before the last.
    for version in versions:
        own = replace(settings, kubernetes_version=version, report_dir=folders[version])
        earlier = baseline / version if baseline and (baseline / version).is_dir() else baseline
        _read_baseline(earlier, list(folders.values()))
        choose_provider(own)
        runs[version] = own, earlier
    reports: dict[str, Report | None] = dict.fromkeys(versions)
    worst = 0
    for version, (own, earlier) in runs.items():
        code, reports[version] = run_once(own, earlier, max_slowdown)
        if (worst := max(worst, code)) == INTERRUPTED:
            break
    click.echo(f"\n{version_table(reports)}")
    return worst


def run_once(
    settings: Settings, baseline: Path | None, max_slowdown: float | None
) -> tuple[int, Report | None]:
    before = _read_baseline(baseline, [settings.report_dir])
    code, report = run_pytest(_plan(settings), click.get_current_context().meta.get(_PYTEST_ARGUMENTS, []))
    if before and report and report.cluster.version:
        before = _without_unselected(before, report, settings)
        compared = show_comparison(before, report, max_slowdown, settings.report_dir, lead="\n")
        return code or compared, report
    return code, report


def _plan(settings: Settings, is_dry_run: bool = False) -> Plan:
    """Whatever can be refused is refused here, before a worker or a cluster starts."""
    scenarios = select(settings)
    external_classifier(settings)
    if is_dry_run and settings.cluster != "existing":
        raise InputError(
            "--dry-run is for --cluster existing. `conformance list` shows what any other would run."
        )
    provider = choose_provider(settings).provider
    with stops_as_interrupts():
        rehearse(scenarios)
    return Plan(settings if settings.reuse else replace(settings, cluster=provider), scenarios)


def _read_baseline(path: Path | None, report_dirs: Sequence[Path | None]) -> Report | None:
    if not path:
        return None
    report = read_report(path)
    for folder in filter(None, report_dirs):
        refuse_to_overwrite(path, folder)
    return report


def _without_unselected(before: Report, after: Report, settings: Settings) -> Report:
    """A scenario that is still there to run is not lost, whatever left it out: --tag, --shard or -k."""
    left_out = {one.id for one in catalogue(settings)} - {one.id for one in after.scenarios}
    kept = tuple(one for one in before.scenarios if one.id not in left_out)
    return msgspec.structs.replace(before, scenarios=kept)
