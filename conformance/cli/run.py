"""`conformance run`, which is pytest aimed at the shipped checks."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from conformance.cli.diff import max_slowdown_flag, show_comparison
from conformance.errors import INTERRUPTED, InputError
from conformance.suite.providers.options import PROVIDERS
from conformance.suite.providers.versions import parse_versions
from pytest_conformance.flags import FLAGS

if TYPE_CHECKING:
    from conformance.report.results import Report
    from conformance.suite.plugin.settings import Settings

# Workers mostly wait, so there are more of them than a small machine has cores.
_MOST_WORKERS = 24
# Each reads all nodes and pods now and then, which a large cluster would feel.
_MOST_WORKERS_ON_EXISTING = 6
_PYTEST_ARGUMENTS = "pytest_arguments"


class _PassesOn(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_PYTEST_ARGUMENTS] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


def shared_flags(names: Collection[str] = ()) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Those that pytest takes too: the named ones, or else all."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for flag in (flag for flag in reversed(FLAGS) if not names or flag.name in names):
            form: dict[str, Any] = {"metavar": flag.metavar, "multiple": flag.repeats}
            if flag.name == "cluster":
                form = {"type": click.Choice(PROVIDERS)}
            elif not flag.metavar:
                form = {"is_flag": True}
            command = click.option(f"--{flag.name}", help=flag.help, **form)(command)
        return command

    return decorate


@click.command(cls=_PassesOn)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--baseline",
    metavar="REPORT",
    type=click.Path(path_type=Path),
    help="Then compare with this earlier run.",
)
@max_slowdown_flag
@shared_flags()
@click.option("--dry-run", is_flag=True, help="existing: try on the server what it would create, and stop.")
def run(
    paths: tuple[Path, ...], baseline: Path | None, max_slowdown: float | None, dry_run: bool, **texts: Any
) -> int:
    """Prove each verdict on a real cluster. That is a throwaway one, unless --cluster existing is given.

    With no PATH it runs the bundled scenarios. Exits 0 if all passed, 1 if one failed or coverage was
    lost since the baseline, and 3 if it could not run or nothing ran.

    With a list, as in --kubernetes-version 1.33,1.34, it runs on each in turn and shows one table.
    """
    if max_slowdown and not baseline and _was_typed("max_slowdown"):
        raise InputError("--max-slowdown compares two runs. Name the earlier one with --baseline.")
    versions = _versions(texts["kubernetes_version"])
    run_once = partial(_run_once, paths, max_slowdown, dry_run)
    if len(versions) > 1:
        return _run_each(versions, run_once, baseline, texts)
    return run_once(baseline, texts | {"kubernetes_version": "".join(versions)})[0]


def _was_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def _versions(text: str | None) -> list[str]:
    try:
        return parse_versions(text) if text else []
    except ValueError as error:
        raise InputError(f"--kubernetes-version: {error}") from None


def _run_each(
    versions: list[str],
    run_once: Callable[[Path | None, dict[str, Any]], tuple[int, Report | None]],
    baseline: Path | None,
    texts: dict[str, Any],
) -> int:
    """Each has a folder in --report-dir, and is compared with the baseline's folder of that name, if any."""
    from conformance.report.files import read_report, refuse_to_overwrite
    from conformance.report.versions import version_table
    from conformance.suite.plugin.settings import Settings

    if texts["node_image"]:
        raise InputError("A node image has one version. Leave out --node-image, or give one version.")
    baselines = {
        version: baseline / version if baseline and (baseline / version).is_dir() else baseline
        for version in versions
    }
    # What would be refused is refused before the first run, and not before the last.
    for version, path in baselines.items():
        if path:
            read_report(path)
            for other in versions if texts["report_dir"] else ():
                refuse_to_overwrite(path, Path(texts["report_dir"], other))
        Settings.parse(texts | {"kubernetes_version": version}).provider()
    reports: dict[str, Report | None] = dict.fromkeys(versions)
    worst = 0
    for version in versions:
        folder = texts["report_dir"] and str(Path(texts["report_dir"], version))
        own = texts | {"kubernetes_version": version, "report_dir": folder}
        code, reports[version] = run_once(baselines[version], own)
        if (worst := max(worst, code)) == INTERRUPTED:
            break
    click.echo(f"\n{version_table(reports)}")
    return worst


def _run_once(
    paths: tuple[Path, ...],
    max_slowdown: float | None,
    dry_run: bool,
    baseline: Path | None,
    texts: dict[str, Any],
) -> tuple[int, Report | None]:
    from conformance.cli.pytest_main import run_pytest
    from conformance.report.files import read_report, refuse_to_overwrite
    from conformance.suite.plugin.settings import Settings
    from conformance.suite.providers.processes import stops_as_interrupts
    from conformance.suite.scenario.loading import rehearse

    # The plugin checks all this too, but only once the workers have started.
    settings = Settings.parse(texts | {"scenarios": paths})
    scenarios = settings.select(paths)
    settings.external_classifier()
    before = read_report(baseline) if baseline else None
    if baseline and settings.report_dir:
        refuse_to_overwrite(baseline, settings.report_dir)
    if dry_run and settings.cluster != "existing":
        raise InputError(
            "--dry-run is for --cluster existing. `conformance list` shows what any other would run."
        )
    provider = settings.provider().provider
    with stops_as_interrupts():
        rehearse(scenarios)
    if dry_run:
        from conformance.cli.dry_run import print_plan

        print_plan(settings, scenarios)
        return 0, None

    workers = min(_MOST_WORKERS_ON_EXISTING if provider == "existing" else _MOST_WORKERS, len(scenarios))
    chosen = {"cluster": settings.cluster if settings.reuse else provider, "scenarios": paths}
    passed_on = click.get_current_context().meta[_PYTEST_ARGUMENTS]
    code, report = run_pytest(scenarios, workers, texts | chosen, passed_on)
    if before and report and report.cluster.version:
        before = _without_unselected(before, report, settings)
        compared = show_comparison(before, report, max_slowdown, settings.report_dir, lead="\n")
        return code or compared, report
    return code, report


def _without_unselected(before: Report, after: Report, settings: Settings) -> Report:
    """A scenario that is still there to run is not lost, whatever left it out: --tag, --shard or -k."""
    from msgspec.structs import replace

    left_out = {one.id for one in settings.catalogue()} - {one.id for one in after.scenarios}
    return replace(before, scenarios=tuple(one for one in before.scenarios if one.id not in left_out))
