"""`conformance snapshot`."""

from typing import Any

import click

from conformance.cli import options
from conformance.files import dump_snapshot
from conformance.library.cluster import read_cluster


@click.command()
@options.namespace
@options.all_namespaces
@options.cluster
@click.option("-o", "--output", metavar="FILE", default="-", help="In place of standard output.")
def snapshot(namespace: str | None, all_namespaces: bool, output: str, **cluster: Any) -> None:
    """Save what doctor, fit and rehearse read, for --from or a bug report.

    It holds no Secrets, env values, commands or unused annotations.
    """
    options.refuse_both(namespace, all_namespaces)
    text = dump_snapshot(read_cluster(namespace, all_namespaces, **cluster))
    try:
        with click.open_file(output, "w") as file:
            file.write(text)
    except OSError as error:
        raise click.FileError(output, error.strerror) from None
