"""`conformance diff`, which `conformance run --baseline` also does."""

from pathlib import Path

import click
from msgspec.structs import replace

from conformance.errors import COULD_NOT_RUN
from conformance.report.diff import compare, describe
from conformance.report.files import read_report, refuse_to_overwrite, write_reports
from conformance.report.results import Report, partial_if_subset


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
    """Show what changed between two runs.

    Each is a report.json, or the folder that holds one. Exits 1 on a regression or lost coverage, and 3 if
    the runs prove nothing, as when nothing passed.
    """

    old, new = read_report(before), read_report(after)
    if report_dir:
        refuse_to_overwrite(before, report_dir)
    return show_comparison(old, new, max_slowdown, report_dir)
