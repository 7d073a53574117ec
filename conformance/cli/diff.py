"""`conformance diff`."""

from pathlib import Path

import click


@click.command()
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
def diff(before: Path, after: Path) -> int:
    """Show what changed between two runs.

    Each is a report.json, or the folder that holds one. Exits 1 on a regression or lost coverage.
    """
    from conformance.report.diff import compare, describe
    from conformance.report.files import read_report

    old, new = read_report(before), read_report(after)
    difference = compare(old, new)
    click.echo(describe(old, new, difference))
    return int(difference.is_worse)
