"""The commands that read a cluster once: `doctor`, `fit` and `snapshot`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from conformance.cli import options
from conformance.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from conformance.classifier import Diagnosis, Snapshot
    from conformance.library.clock import Now

_BUILT_IN = ("cpu", "memory", "ephemeral-storage")
_LARGEST_REQUEST = 2**63 - 1


def _load(source: str, now: Now) -> Snapshot:
    from conformance.files import load_snapshot

    return load_snapshot(source, pasted_at=now if isinstance(now, datetime) else None)


def _warn_of_age(saved: Snapshot, now: Now, diagnosis: Diagnosis, judge: Callable[[Now], Diagnosis]) -> None:
    from conformance.library.clock import worse_at_present

    if verdict := worse_at_present(saved, now, diagnosis, judge):
        when = "the newest time in the file" if now == "newest" else "when the file was saved"
        click.echo(
            f"\nThis is as of {diagnosis.now:%Y-%m-%dT%H:%M:%SZ}, {when}. "
            f"If nothing has changed since, it is {verdict} by now: see --now now."
        )


@click.command()
@click.argument("workload", metavar="[KIND/NAME]", type=options.object_name, required=False)
@options.namespace
@options.all_namespaces
@options.cluster
@options.source
@options.grace()
@options.now
@options.until
@options.output
@options.verbose
@options.in_one_pass()
def doctor(
    workload: str | None,
    namespace: str | None,
    all_namespaces: bool,
    source: str | None,
    grace: timedelta,
    now: Now,
    until: str,
    output: str,
    verbose: bool,
    **cluster: Any,
) -> int:
    """Say why workloads are not ready, and whether to wait.

    It only reads. Exits 0 for ok or wait, 2 for stuck, 4 for unknown, and 3 if it could do nothing.
    """
    from conformance import library
    from conformance.classifier import Target
    from conformance.library.clock import moment_for
    from conformance.report.diagnosis import print_diagnosis

    options.refuse_both(namespace, all_namespaces)
    if workload is not None:
        Target.parse(workload)  # A mistake shows before the slow part.
    if source is None:
        read, workload = library.read_workload(workload, namespace, all_namespaces, **cluster)
    else:
        read = _load(source, now)

    def judge(at: Now) -> Diagnosis:
        return library.diagnose(read, workload, namespace=namespace or None, grace=grace, now=at, until=until)

    diagnosis = judge(moment_for(read, now))
    print_diagnosis(diagnosis, output, verbose)
    if output == "text":
        _warn_of_age(read, now, diagnosis, judge)
    return diagnosis.exit_code


@click.command()
@options.namespace
@options.all_namespaces
@options.cluster
@click.option("-o", "--output", metavar="FILE", default="-", help="In place of standard output.")
def snapshot(namespace: str | None, all_namespaces: bool, output: str, **cluster: Any) -> None:
    """Save what doctor and fit read, for --from or a bug report.

    It holds no Secrets, env values, commands or unused annotations.
    """
    from conformance import library
    from conformance.files import dump_snapshot

    options.refuse_both(namespace, all_namespaces)
    text = dump_snapshot(library.read_cluster(namespace, all_namespaces, **cluster))
    try:
        with click.open_file(output, "w") as file:
            file.write(text)
    except OSError as error:
        raise click.FileError(output, error.strerror) from None


def _parse_requests(text: str) -> dict[str, str]:
    from conformance.classifier.model.quantity import parse_quantity

    requests = {}
    for entry in text.split(","):
        resource, equals, amount = (part.strip() for part in entry.partition("="))
        if not equals or resource in requests:
            raise ValueError(f"'{entry}' is not one more request. Write them as in cpu=2,memory=8Gi.")
        if resource not in _BUILT_IN and "/" not in resource and not resource.startswith("hugepages-"):
            hint = did_you_mean(resource, _BUILT_IN) if resource != "gpu" else None
            raise ValueError(
                f"'{resource}' is not a resource. {hint or 'A device has a domain, as in nvidia.com/gpu.'}"
            )
        # Kubernetes takes a bare unit as zero, but here it is what `${SIZE}Gi` leaves when SIZE is unset.
        if not re.match(r"[+-]?\.?[0-9]", amount):
            raise ValueError(f"'{entry}' is not a quantity, since it has no number. Write it as in 2 or 8Gi.")
        if (milli := parse_quantity(amount).milli) > _LARGEST_REQUEST * 1000:
            raise ValueError(f"'{amount}' is too large for Kubernetes to count. Ask for less.")
        if milli < 0:
            raise ValueError(f"'{amount}' is below zero. Ask for nothing, or more.")
        requests[resource] = amount
    return requests


@click.command(short_help="Say whether a workload would start, before creating it.")
@click.option(
    "-f", "--filename", "files", metavar="FILE|DIR|-", multiple=True, help="The manifest to ask about."
)
@click.option("--requests", metavar="cpu=2,memory=8Gi", help="Or one pod of this size.")
@options.namespace
@options.cluster
@options.source
@options.grace()
@options.now
@options.output
@options.in_one_pass()
def fit(
    files: tuple[str, ...],
    requests: str | None,
    source: str | None,
    now: Now,
    output: str,
    **settings: Any,
) -> int:
    """Say whether a workload would start now, after the running jobs, or never.

    It creates nothing. Exits 0 for ok or wait, 2 for stuck, 4 for unknown, and 3 if it could do nothing.
    """
    from conformance import library
    from conformance.classifier.simulate.manifests import requests_as_manifest
    from conformance.files.documents import load_manifests
    from conformance.report.diagnosis import print_diagnosis

    if bool(files) == (requests is not None):
        raise click.UsageError("Give either -f or --requests.")
    if source == "-" and "-" in files:
        raise click.UsageError("Only one of -f and --from can read standard input.")
    manifests = [manifest for file in files for manifest in load_manifests(file)]
    if requests is not None:
        try:
            manifests.append(requests_as_manifest(_parse_requests(requests)))
        except ValueError as error:
            raise InputError(f"--requests: {error}") from None
    saved = None if source is None else _load(source, now)

    def judge(at: Now) -> Diagnosis:
        return library.fit(manifests, saved, now=at, **settings)

    diagnosis = judge(now)
    print_diagnosis(diagnosis, output, verbose=True, planned=True)
    if saved and output == "text":
        _warn_of_age(saved, now, diagnosis, judge)
    return diagnosis.exit_code
