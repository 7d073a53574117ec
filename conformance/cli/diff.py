"""`conformance diff`, which `conformance run --baseline` also does."""

import re
from contextlib import suppress
from pathlib import Path

import click
from msgspec.structs import replace

from conformance.errors import COULD_NOT_RUN, InputError
from conformance.files import load_snapshot
from conformance.files.documents import files_in
from conformance.files.reading import inflated, opened
from conformance.formatting import printable
from conformance.report.diff import compare, describe, section_lines
from conformance.report.files import read_report, refuse_to_overwrite, report_file, write_reports
from conformance.report.results import Report, partial_if_subset
from conformance.report.tenant_diff import compare_tenants
from conformance.report.tenants import Tenants, judge_tenants

_OPENS_AS_REPORT = re.compile(rb'\W*"(%b)"' % "|".join(Report.__struct_fields__).encode())


def _factor(_context: click.Context, _flag: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 1 < value <= 1000:
        raise click.BadParameter("give a factor above 1 and up to 1000, such as 2 for twice as slow.")
    return value


max_slowdown_flag = click.option(
    "--max-slowdown",
    metavar="FACTOR",
    type=float,
    callback=_factor,
    help="Exit 1 if a stage takes this many times as long as in the earlier run, beyond noise.",
)


def show_comparison(
    before: Report, after: Report, max_slowdown: float | None, folder: Path | None, lead: str = ""
) -> int:
    """Writes the later run's reports to the folder, with the comparison in them. Returns the exit code."""

    baseline = compare(before, after, max_slowdown)
    # The files first, since a terminal that has hung up takes no output.
    if folder:
        write_reports(replace(partial_if_subset(after), baseline=baseline), {}, folder)
    click.echo(lead + describe(before, after, baseline))
    return 1 if baseline.is_worse else COULD_NOT_RUN if baseline.inconclusive else 0


@click.command()
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@max_slowdown_flag
@click.option(
    "--report-dir",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Write AFTER's reports there, led by what changed.",
)
def diff(before: Path, after: Path, max_slowdown: float | None, report_dir: Path | None) -> int:
    """Show what changed between two runs, or two snapshots.

    Each is a report.json, the folder that holds one, or a snapshot. Exits 1 on a regression or lost
    coverage, and 3 if they prove nothing, as when nothing passed.
    """

    old, new = _read(before), _read(after)
    if isinstance(old, Report) and isinstance(new, Report):
        if report_dir:
            refuse_to_overwrite(before, report_dir)
        return show_comparison(old, new, max_slowdown, report_dir)
    for name in ("max_slowdown", "report_dir"):
        if click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} is for two runs, not for a snapshot. Leave it out.")
    return _show_tenants(_tenants_of(old, before), _tenants_of(new, after))


def _read(path: Path) -> Report | Tenants:
    if str(path) != "-" and _is_report(path):
        return read_report(path)
    return judge_tenants(load_snapshot(str(path)), with_facts=True)


def _is_report(path: Path) -> bool:
    """A pipe can be read only once, so a snapshot in one is given as `-`."""
    if path.is_dir():
        return report_file(path).exists() or not files_in(path, (".json", ".yaml", ".yml"))
    if path.is_file():
        with suppress(InputError), opened(path) as file:
            # The NUL bytes are those of UTF-16.
            return bool(_OPENS_AS_REPORT.match(inflated(file).head.replace(b"\0", b"")))
    return True


def _tenants_of(side: Report | Tenants, path: Path) -> Tenants:
    if tenants := side.tenants if isinstance(side, Report) else side:
        return tenants
    raise InputError(
        f"{path} is a report that holds no workloads to compare with a snapshot."
        " Give two snapshots, or a report of `conformance run --cluster existing` by this release."
    )


def _show_tenants(before: Tenants, after: Tenants) -> int:
    changes = compare_tenants(before, after)
    if not changes.conclusion and not before.nodes:
        changes.inconclusive = "BEFORE holds no node and no workload that is ok, so it is no baseline."
    lines = [f"Before: {before}", f"After: {after}", *section_lines(changes.sections), ""]
    click.echo("\n".join(map(printable, [*lines, changes.conclusion or "No regression."])))
    return 1 if changes.is_worse else COULD_NOT_RUN if changes.inconclusive else 0
