"""The cluster as it would be with some objects applied and some pods gone."""

from collections.abc import Collection

from msgspec.structs import replace

from conformance.classifier.model.devices import ResourceClaim
from conformance.classifier.model.index import key_of
from conformance.classifier.model.objects import Namespace, Object, PersistentVolumeClaim, Pod, ResourceQuota
from conformance.classifier.model.snapshot import Snapshot
from conformance.classifier.model.workloads import Controller, key_to
from conformance.classifier.scheduling.holders import ClusterState
from conformance.classifier.scheduling.quota import count_existing_use, refund_quotas
from conformance.classifier.stages.holders import DiagnosedCluster


def changed(cluster: ClusterState, applied: Collection[Object], leaving: Collection[Object]) -> ClusterState:
    """A new index, to place pods on. What leaves takes its device claims and queue entries along."""
    if not applied and not leaving:
        return DiagnosedCluster(cluster.snapshot, cluster.now, cluster.policy)
    gone, owners = set(leaving), set(map(key_of, leaving))

    def leaves(item: Object) -> bool:
        if isinstance(item, Pod | Controller | PersistentVolumeClaim):
            return item in gone
        return any(key_to(owner, item.namespace) in owners for owner in item.metadata.owner_references)

    new = {(type(item), item.namespace, item.name): item for item in applied}
    kept = [
        _applied_again(item, new.pop((type(item), item.namespace, item.name), None))
        for item in cluster.snapshot
        if not leaves(item)
    ]
    snapshot = Snapshot([*kept, *new.values()], cluster.snapshot.scope)
    snapshot.declared = cluster.snapshot.declared
    after = DiagnosedCluster(snapshot, cluster.now, cluster.policy)
    refund_quotas(after, (item for item in gone if isinstance(item, Pod)))
    count_existing_use(after, [item for item in new.values() if isinstance(item, ResourceQuota)])
    return after


def _applied_again(item: Object, manifest: Object | None) -> Object:
    """It keeps its status."""
    if manifest is None or isinstance(item, PersistentVolumeClaim | ResourceClaim):
        return item
    if isinstance(item, Namespace):
        labels = item.metadata.labels | manifest.metadata.labels
        return replace(item, metadata=replace(item.metadata, labels=labels))
    return replace(item, spec=getattr(manifest, "spec"))  # noqa: B009
