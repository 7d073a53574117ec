"""`conformance init`."""

import shlex
from pathlib import Path

import click

from conformance.errors import InputError
from conformance.files.source import shown
from conformance.formatting import printable, printable_lines
from conformance.suite.scenario.drafting import draft
from conformance.suite.scenario.loading import load_scenarios, rehearse


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a first scenario and a GitHub workflow. They test the charts or manifests in a folder.

    It overwrites nothing.
    """

    try:
        drafts = draft(folder.resolve())
        for path, text in drafts.items():
            if is_new := not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            click.echo(printable(f"Wrote {shown(path)}" if is_new else f"Left {shown(path)} as it is"))
    except OSError as error:
        raise InputError(f"Cannot use {error.filename}: {error.strerror}. Check its permissions.") from None
    scenarios = next(iter(drafts)).parent
    try:
        rehearse(load_scenarios([scenarios]))
    except InputError as error:
        click.echo(printable_lines(f"\nFirst, mend this:\n{error}\n"))
    click.echo(printable(f"Run it with: conformance run {shlex.quote(shown(scenarios))}"))
