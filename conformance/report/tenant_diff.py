"""What became of a cluster's workloads and nodes between two readings."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from conformance.classifier import Verdict
from conformance.classifier.model.index import group_by
from conformance.classifier.model.kinds import POD
from conformance.classifier.model.quantity import format_amount
from conformance.classifier.model.workloads import WORKLOADS, Key
from conformance.formatting import first_few
from conformance.report.tenants import NodeState, Tenant, Tenants

# A new kernel or kubelet reserves a little more or less of these. Of a device, one less is a loss.
_APPROXIMATE = ("cpu", "memory", "ephemeral-storage", "pods")
_TOLERANCE = 0.1


class TenantChanges(msgspec.Struct, kw_only=True):
    # How many workloads were `ok` before, and could be looked up afterwards.
    compared: int = 0
    regressions: list[str] = []
    node_regressions: list[str] = []
    waiting: list[str] = []
    # They are not `ok`, and were not before.
    failing: list[str] = []
    fixes: list[str] = []
    notes: list[str] = []
    # Why the comparison proves too little, if that is so.
    inconclusive: str | None = None

    @property
    def is_worse(self) -> bool:
        return bool(self.regressions or self.node_regressions)

    @property
    def sections(self) -> dict[str, list[str]]:
        sections = {
            "Workloads that regressed": self.regressions,
            "Nodes that regressed": self.node_regressions,
            "Workloads that are not ready yet": self.waiting,
            "Workloads that are failing, and were not ok before": self.failing,
            "Workloads that recovered": self.fixes,
            "Notes on workloads and nodes": self.notes,
        }
        return {heading: entries for heading, entries in sections.items() if entries}

    @property
    def conclusion(self) -> str:
        if self.is_worse:
            workloads, nodes = len(self.regressions), len(self.node_regressions)
            return f"Workloads: {workloads} regressed. Nodes: {nodes} regressed."
        if self.inconclusive:
            return self.inconclusive
        if self.waiting:
            return f"Workloads: {len(self.waiting)} not ready yet, so compare again later."
        return f"Workloads: none of {self.compared} regressed." if self.compared else ""


def compare_runs(before: Tenants | None, after: Tenants | None) -> TenantChanges | None:
    """A run's baseline may be of a throwaway cluster, of another cluster, or of an earlier release."""
    if not before and not after:
        return None
    if not before or not after:
        why = f"the {'later' if before else 'earlier'} run did not record them."
    elif before.error:
        why = f"the earlier run could not read them. {before.error}"
    elif before.cluster_id and after.cluster_id and before.cluster_id != after.cluster_id:
        why = "the runs are of different clusters."
    else:
        return compare_tenants(before, after)
    return TenantChanges(notes=[f"The cluster's own workloads were not compared: {why}"])


def compare_tenants(before: Tenants, after: Tenants) -> TenantChanges:
    if error := before.error or after.error:
        return TenantChanges(inconclusive=f"The cluster's own workloads could not be read. {error}")
    changes, unread = TenantChanges(), []
    kept_nodes = {one.name for one in before.nodes} & {one.name for one in after.nodes}
    old, new = _by_key(before.workloads, kept_nodes), _by_key(after.workloads, kept_nodes)
    for key in sorted(old | new):
        was, now = old.get(key), new.get(key)
        if was and was.verdict is Verdict.OK:
            if now or not _could_hide(after, was):
                changes.compared += 1
                _follow(changes, key, was, now)
            elif not was.has_ended:
                unread.append(str(key))
        elif now and now.verdict in (Verdict.STUCK, Verdict.UNKNOWN) and not _could_hide(before, now):
            changes.failing.append(_line(key, was, now))
        elif was and now and now.verdict is Verdict.OK:
            changes.fixes.append(_line(key, was, now))
    _compare_nodes(changes, before.nodes, after.nodes)
    if before.namespace and not after.namespace:
        changes.notes.append(f"Only namespace {before.namespace} was read before, so only it is compared.")
    if before.nodes and not after.nodes:
        unread.append("the nodes")
    if unread:
        changes.inconclusive = (
            f"Not compared, since the later reading does not cover them: {first_few(unread)}."
            " Read both with the same -n or -A, and the same rights."
        )
    return changes


def _by_key(workloads: Sequence[Tenant], kept_nodes: set[str]) -> dict[Key, Tenant]:
    """A static pod is named after its node. Where the nodes were replaced, the worst stands for them all."""

    def key(one: Tenant) -> Key:
        if not one.node or one.node in kept_nodes:
            return one.key
        return one.key._replace(name=one.name.removesuffix(one.node) + "*")

    return {k: min(alike, key=lambda one: one.verdict.rank) for k, alike in group_by(workloads, key).items()}


def _could_hide(reading: Tenants, workload: Tenant) -> bool:
    if reading.namespace not in ("", workload.namespace) or workload.namespace in reading.incomplete:
        return True
    kind = WORKLOADS.get((workload.group, workload.kind), POD)
    return kind.resource in reading.refused and (POD.resource in reading.refused or not workload.live_pods)


def _follow(changes: TenantChanges, key: Key, was: Tenant, now: Tenant | None) -> None:
    """For a workload that was `ok`."""
    line = _line(key, was, now)
    if now is None:
        if was.has_ended:
            return
        if was.ends or key != was.key:
            why = "It was a run, and may have finished" if was.ends else "Its nodes have gone too"
            changes.notes.append(f"{line}: {why}.")
        else:
            changes.regressions.append(line)
    elif now.verdict is not Verdict.OK:
        (changes.waiting if now.verdict is Verdict.WAIT else changes.regressions).append(line)
    elif was.live_pods and not now.live_pods:
        # It has all the pods that it wants, but nobody scales a DaemonSet.
        if key.kind == "DaemonSet":
            changes.regressions.append(f"{key} (ok -> no pods): It no longer matches any node.")
        elif not now.ends and not now.has_ended and key.kind != "CronJob":
            changes.notes.append(f"{key} (ok -> no pods): It was scaled to zero.")


def _line(key: Key, was: Tenant | None, now: Tenant | None) -> str:
    line = f"{key} ({was.verdict if was else 'absent'} -> {now.verdict if now else 'gone'})"
    return f"{line}: {now.fact}".rstrip() + f" [{now.code}: {now.cause}]" if now and now.cause else line


def _compare_nodes(changes: TenantChanges, before: Sequence[NodeState], after: Sequence[NodeState]) -> None:
    if not before or not after:
        return
    old, new = ({one.name: one for one in nodes} for nodes in (before, after))
    gone = [one for one in before if one.name not in new]
    # An autoscaler's newest node is not ready for a while, and takes nothing away.
    has_fewer_ready = sum(one.ready for one in after) < sum(one.ready for one in before)
    replaced = group_by((one for one in gone if one.instance_type), lambda one: one.instance_type)
    least = {instance_type: _least_of(alike) for instance_type, alike in replaced.items()}
    for node in after:
        was = old.get(node.name)
        if not node.ready:
            if was.ready if was else gone and has_fewer_ready:
                changes.node_regressions.append(f"{node.name} ({'ready' if was else 'absent'} -> not ready)")
        elif losses := list(_losses(was.allocatable if was else least.get(node.instance_type, {}), node)):
            against = "" if was else f", against the {node.instance_type} nodes that have gone"
            changes.node_regressions.append(f"{node.name} ({', '.join(losses)}{against})")
    offered = {name for one in after for name in one.allocatable}
    for name in sorted({name for one in gone for name in one.allocatable} - offered):
        owners = first_few([one.name for one in gone if name in one.allocatable])
        changes.node_regressions.append(f"{owners} (gone, and no node offers {name} now)")
    cordoned = [one for one in after if one.cordoned and not (one.name in old and old[one.name].cordoned)]
    added = [one for one in after if one.name not in old]
    for words, nodes in (("that have gone", gone), ("that are new", added), ("now cordoned", cordoned)):
        if nodes:
            changes.notes.append(f"Nodes {words}: {first_few([one.name for one in nodes])}.")


def _least_of(nodes: Sequence[NodeState]) -> dict[str, int]:
    return {name: min(one.allocatable.get(name, 0) for one in nodes) for name in nodes[0].allocatable}


def _losses(before: Mapping[str, int], node: NodeState) -> Iterator[str]:
    for name, was in sorted(before.items()):
        now = node.allocatable.get(name, 0)
        if now < (was * (1 - _TOLERANCE) if name in _APPROXIMATE else was):
            yield f"{name}: {format_amount(name, was)} -> {format_amount(name, now)}"
