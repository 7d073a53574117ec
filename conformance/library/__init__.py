"""What each command does, as a function. Each imports the client only if it talks to a cluster."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conformance import classifier
from conformance.classifier import Diagnosis, Rule, Snapshot, Target, Until
from conformance.classifier.model import diagnosis as model
from conformance.classifier.model.diagnosis import WorkloadCondition
from conformance.classifier.model.policy import MIN_UPTIME
from conformance.durations import GRACE, WAIT_GRACE, WAIT_TIMEOUT
from conformance.errors import InputError
from conformance.files import snapshot_of
from conformance.files.documents import flatten
from conformance.kube import connected
from conformance.library.clock import Now, dated, moment_for
from conformance.library.rules import policy_with

if TYPE_CHECKING:
    from conformance.kube.logs import ContainerLog
    from conformance.watch.changes import Change
    from conformance.watch.installer import Installer

# Even the shortest wait must have time to log in and look.
_LEAST_READING_SECONDS = 5


def diagnose(
    objects: object,
    workload: str | None = None,
    *,
    namespace: str | None = None,
    grace: timedelta = GRACE,
    now: Now = None,
    rules: Sequence[Rule] = (),
    until: Until | str = Until.READY,
) -> Diagnosis:
    """Judges objects in hand: dicts, the client's models, or lists of either, such as a V1PodList.

    `now` is the present unless it is a time or "newest". A kind with no object and no typed list is unread.
    """
    snapshot = objects if isinstance(objects, Snapshot) else snapshot_of(map(_as_json, _each(objects)))
    target = Target.parse(workload) if workload else None
    moment, policy = moment_for(snapshot, now or "now"), policy_with(grace, rules, until)
    return dated(classifier.diagnose(snapshot, moment, policy, namespace=namespace, target=target), moment)


def diagnose_cluster(
    workload: str | None = None,
    *,
    namespace: str | None = None,
    all_namespaces: bool = False,
    grace: timedelta = GRACE,
    rules: Sequence[Rule] = (),
    until: Until | str = Until.READY,
    kubeconfig: str | Path | None = None,
    context: str | None = None,
) -> Diagnosis:
    """As `conformance doctor`. It only reads."""
    snapshot, workload = read_workload(workload, namespace, all_namespaces, kubeconfig, context)
    return diagnose(snapshot, workload, grace=grace, now=snapshot.newest_time(), rules=rules, until=until)


def read_cluster(
    namespace: str | None, all_namespaces: bool, kubeconfig: str | Path | None, context: str | None
) -> Snapshot:
    """As `conformance snapshot`: what doctor reads, and what fit may need besides."""
    from conformance.classifier.simulate.manifests import KINDS_TO_SAVE
    from conformance.kube.snapshots import read_for_fit

    with connected(kubeconfig, context) as api:
        return read_for_fit(
            api, None if all_namespaces else namespace or api.default_namespace, KINDS_TO_SAVE
        )


def read_workload(
    workload: str | None,
    namespace: str | None,
    all_namespaces: bool,
    kubeconfig: str | Path | None,
    context: str | None,
) -> tuple[Snapshot, str | None]:
    """With the workload's name in full, since only the cluster knows a custom resource's short name."""
    from conformance.kube.served import resolve_targets, unknown_kinds
    from conformance.kube.snapshots import read_snapshot

    with connected(kubeconfig, context) as api:
        targets = resolve_targets(api, [Target.parse(workload)] if workload else [])
        scope = None if all_namespaces else namespace or api.default_namespace
        snapshot = read_snapshot(api, scope, also=unknown_kinds(api, targets), look_up=True)
        return snapshot, str(targets[0]) if targets else None


def fit(
    manifests: Sequence[object],
    saved: Snapshot | None,
    *,
    namespace: str | None,
    grace: timedelta,
    now: Now,
    kubeconfig: str | Path | None,
    context: str | None,
) -> Diagnosis:
    """As `conformance fit`. With no `saved` snapshot, it reads the cluster."""
    from conformance.classifier.simulate import fit as simulate
    from conformance.classifier.simulate.manifests import parse_manifests

    if saved:
        snapshot, parsed = saved, parse_manifests(manifests, namespace, saved.scope.namespace or "default")
    else:
        from conformance.kube.snapshots import read_for_fit

        with connected(kubeconfig, context) as api:
            parsed = parse_manifests(manifests, namespace, api.default_namespace)
            first, *more = parsed.namespaces
            scope = None if more or first in parsed.new_namespaces else first
            snapshot = read_for_fit(api, scope, parsed.kinds_to_read, all_pods=True)
    moment = moment_for(snapshot, now)
    return dated(simulate.fit(snapshot, moment, parsed, policy_with(grace, until=Until.STARTED)), moment)


def wait(
    *workloads: str,
    command: Sequence[str] | Installer | None = None,
    manifests: Iterable[object] | None = None,
    selector: str | None = None,
    release: str | None = None,
    everything: bool = False,
    appear_within: timedelta = timedelta(),
    namespace: str | None = None,
    timeout: timedelta = WAIT_TIMEOUT,
    grace: timedelta = WAIT_GRACE,
    on_change: Callable[[Change], None] = lambda _change: None,
    on_warning: Callable[[str], None] | None = None,
    on_log: Callable[[ContainerLog], None] | None = None,
    rules: Sequence[Rule] = (),
    until: Until | str = Until.READY,
    kubeconfig: str | Path | None = None,
    context: str | None = None,
) -> Diagnosis:
    """As `conformance wait`. A verdict other than `ok` or `stuck` means that the time ran out.

    A `command` is run, and stopped if need be. An Installer is left to its maker to stop.
    """
    import logging

    from conformance.watch.gate import Gate
    from conformance.watch.installer import Destination, Installer
    from conformance.watch.selection import Selection

    notify = on_warning or logging.getLogger("conformance").warning
    installer = command if command is None or isinstance(command, Installer) else Installer(command, notify)
    destination = Destination(str(kubeconfig) if kubeconfig else None, context, namespace or None)
    if installer:
        destination = installer.agree_with(destination)
        everything |= not workloads and manifests is selector is release is None
    selection = Selection(
        [Target.parse(workload) for workload in workloads],
        selector=selector,
        release=release,
        everything=everything,
        namespace=destination.namespace,
    )
    if manifests is not None:
        selection.add_manifests(flatten([manifests] if isinstance(manifests, Mapping) else list(manifests)))
    if not (selection.targets or selection.claims or selection.is_open):
        raise InputError("There is nothing to wait for. Name a workload, as in 'job/train'.")
    if installer and not timeout:
        raise InputError("A timeout of zero leaves the command no time to run. Give a longer one.")
    deadline = time.monotonic() + timeout.total_seconds()
    # A timeout of zero asks for one reading, however long that takes.
    last_request = max(deadline, time.monotonic() + _LEAST_READING_SECONDS) if timeout else math.inf
    gate = Gate(
        connect=partial(connected, destination.kubeconfig, destination.context, last_request),
        selection=selection,
        policy=replace(policy_with(grace, rules, until), newest_revision=True, min_uptime=MIN_UPTIME),
        deadline=deadline,
        appear_within=appear_within,
        on_change=on_change,
        on_log=on_log,
        notify=notify,
    )
    if installer is None:
        return gate.run()
    with nullcontext() if installer is command else installer:
        return gate.run_beside(installer, destination)


def watch(
    *,
    namespace: str | None,
    all_namespaces: bool,
    grace: timedelta,
    until: Until | str,
    surface: str | None,
    on_warning: Callable[[str], None],
    kubeconfig: str | Path | None,
    context: str | None,
) -> Iterator[Change]:
    """As `conformance watch`. It never ends."""
    from conformance.watch.changes import watch_changes

    with connected(kubeconfig, context) as api:
        scope = None if all_namespaces else namespace or api.default_namespace
        yield from watch_changes(api, scope, policy_with(grace, until=until), surface, on_warning)


def conditions_of(diagnosis: Diagnosis, now: datetime | None = None) -> tuple[WorkloadCondition, ...]:
    """PodScheduled and PodsStarted, from the diagnosis of one named workload."""
    return model.conditions_of(diagnosis, now or datetime.now(UTC))


def merge_conditions(
    present: Iterable[object] | None, new: Iterable[WorkloadCondition]
) -> list[dict[str, Any]]:
    """The list to put in `status.conditions`. It equals a `present` of dicts if there is nothing to write."""
    as_dicts = [
        dict(one) if isinstance(one, Mapping) else _of_model(one, kind=False) for one in present or ()
    ]
    return model.merge_conditions(as_dicts, new)


def _each(objects: object) -> Iterator[Mapping[str, Any]]:
    if isinstance(objects, Mapping):
        yield objects
    # Some versions of the client make models that can be iterated.
    elif (
        isinstance(objects, Iterable)
        and not isinstance(objects, str | bytes)
        and not hasattr(objects, "to_dict")
    ):
        for item in objects:
            yield from _each(item)
    else:
        yield _of_model(objects, kind=True)


def _of_model(item: object, kind: bool) -> dict[str, Any]:
    from conformance.kube.models import as_fields

    return {key: value for key, value in as_fields(item).items() if kind or key != "kind"}


def _as_json(fields: Mapping[str, Any]) -> bytes:
    if "api_version" in fields:
        raise InputError("This dict has the snake_case keys of a model's to_dict(). Give the model itself.")
    return json.dumps(fields, default=_plain).encode()


def _plain(value: object) -> object:
    """A YAML loader makes times of timestamps, and some frameworks have mappings of their own."""
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    return dict(value) if isinstance(value, Mapping) else str(value)
