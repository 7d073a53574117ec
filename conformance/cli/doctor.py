"""`conformance doctor` and `conformance snapshot`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

import click

from conformance.durations import parse_duration

if TYPE_CHECKING:
    from conformance.classifier import Snapshot

Command = TypeVar("Command", bound=Callable[..., object])


def _rfc3339(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError(f"'{text}' is not an RFC 3339 time. Write it as in 2026-06-01T12:00:00Z.")
    return moment


def _cluster_options(command: Command) -> Command:
    options = (
        click.option("-n", "--namespace", metavar="NAME", help="In place of the context's namespace."),
        click.option("-A", "--all-namespaces", is_flag=True, help="Look at every namespace."),
        click.option("--kubeconfig", metavar="FILE", help="In place of KUBECONFIG or ~/.kube/config."),
        click.option("--context", metavar="NAME", help="In place of the current context."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _read_live(
    namespace: str | None, all_namespaces: bool, kubeconfig: str | None, context: str | None
) -> Snapshot:
    from conformance.kube.api import Api
    from conformance.kube.connecting import connect
    from conformance.kube.reading import read_snapshot

    with closing(Api(connect(kubeconfig, context))) as api:
        return read_snapshot(api, None if all_namespaces else namespace or api.default_namespace)


def _refuse_both(namespace: str | None, all_namespaces: bool) -> None:
    if namespace and all_namespaces:
        raise click.UsageError("Give -n or -A, not both.")


@click.command()
@click.argument("workload", metavar="[KIND/NAME]", required=False)
@_cluster_options
@click.option("--from", "source", metavar="FILE|DIR|-", help="Read what kubectl or `snapshot` saved.")
@click.option(
    "--grace",
    type=parse_duration,
    metavar="DURATION",
    default="5m",
    show_default=True,
    help="How long a failure may yet clear by itself.",
)
@click.option("--now", type=_rfc3339, metavar="TIME", help="Judge as of this time, not that of the reading.")
@click.option("-o", "--output", type=click.Choice(["text", "json", "yaml"]), default="text")
@click.option("-v", "--verbose", is_flag=True, help="Show every finding, with its evidence.")
def doctor(
    workload: str | None,
    namespace: str | None,
    all_namespaces: bool,
    kubeconfig: str | None,
    context: str | None,
    source: str | None,
    grace: timedelta,
    now: datetime | None,
    output: str,
    verbose: bool,
) -> int:
    """Say why workloads have not started, and whether to wait.

    It only reads. Exits 0 for ok or wait, 2 for stuck, 4 for unknown, and 3 if it could do nothing.
    """
    from rich.console import Console

    from conformance.classifier import Policy, Target, diagnose
    from conformance.files import load_snapshot
    from conformance.report.diagnosis import as_data, print_diagnosis

    _refuse_both(namespace, all_namespaces)
    target = None if workload is None else Target.parse(workload)
    read = (
        _read_live(namespace, all_namespaces, kubeconfig, context)
        if source is None
        else load_snapshot(source)
    )
    diagnosis = diagnose(
        read, now or read.newest_time(), Policy(grace), namespace=namespace or None, target=target
    )
    if output == "text":
        console = Console(highlight=False)
        console.soft_wrap = not console.is_terminal
        print_diagnosis(console, diagnosis, verbose)
    else:
        click.echo(as_data(diagnosis, output))
    return diagnosis.exit_code


@click.command()
@_cluster_options
@click.option("-o", "--output", metavar="FILE", default="-", help="In place of standard output.")
def snapshot(
    namespace: str | None, all_namespaces: bool, kubeconfig: str | None, context: str | None, output: str
) -> None:
    """Save what doctor reads, for `doctor --from` or a bug report.

    It holds no Secrets, env values, commands or unused annotations.
    """
    from conformance.files import dump_snapshot

    _refuse_both(namespace, all_namespaces)
    text = dump_snapshot(_read_live(namespace, all_namespaces, kubeconfig, context))
    try:
        with click.open_file(output, "w") as file:
            file.write(text)
    except OSError as error:
        raise click.FileError(output, error.strerror) from None
