"""Nodes, namespaces, events, quotas, LimitRanges and storage."""

from datetime import datetime

from conformance.classifier.model.objects.base import Object, Reference, Resources, Status, Time, View
from conformance.classifier.model.objects.constraints import NodeSelector, Taint


class NodeSpec(View):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Status):
    allocatable: Resources = {}
    capacity: Resources = {}


class Node(Object):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Namespace(Object):
    pass


class Series(View):
    count: int = 0
    last_observed_time: Time = None


class Event(Object):
    """Both Events APIs: where they name a field differently, a property reads whichever is set."""

    reason: str = ""
    message: str = ""
    note: str = ""
    involved_object: Reference | None = None
    regarding: Reference | None = None
    event_time: Time = None
    series: Series = Series()
    first_timestamp: Time = None
    last_timestamp: Time = None
    deprecated_first_timestamp: Time = None
    deprecated_last_timestamp: Time = None

    @property
    def subject(self) -> Reference:
        return self.involved_object or self.regarding or Reference()

    @property
    def text(self) -> str:
        return (self.message or self.note).removeprefix("(combined from similar events): ")

    @property
    def last_seen(self) -> datetime:
        latest = self.series.last_observed_time or self.last_timestamp or self.deprecated_last_timestamp
        return latest or self.event_time or self.created

    @property
    def first_seen(self) -> datetime:
        first = self.first_timestamp or self.deprecated_first_timestamp or self.event_time
        return min(first or self.metadata.creation_timestamp or self.last_seen, self.last_seen)


class QuotaScope(View):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class QuotaScopes(View):
    match_expressions: tuple[QuotaScope, ...] = ()


class QuotaSpec(View):
    hard: Resources = {}
    scopes: tuple[str, ...] = ()
    scope_selector: QuotaScopes = QuotaScopes()


class QuotaStatus(View):
    hard: Resources = {}
    used: Resources = {}


class ResourceQuota(Object):
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()


class LimitItem(View):
    type: str = ""
    min: Resources = {}
    max: Resources = {}
    default: Resources = {}
    default_request: Resources = {}
    max_limit_request_ratio: Resources = {}


class LimitRangeSpec(View):
    limits: tuple[LimitItem, ...] = ()


class LimitRange(Object):
    spec: LimitRangeSpec = LimitRangeSpec()


class ClaimSpec(View):
    volume_name: str = ""
    storage_class_name: str = ""
    access_modes: tuple[str, ...] = ()


class ClaimStatus(View):
    phase: str = ""


class PersistentVolumeClaim(Object):
    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()


class VolumeAffinity(View):
    required: NodeSelector | None = None


class CsiSource(View):
    driver: str = ""
    volume_handle: str = ""


class PersistentVolumeSpec(View):
    claim_ref: Reference | None = None
    csi: CsiSource = CsiSource()
    # These are never attached to a node, so nothing enforces ReadWriteOnce.
    host_path: View | None = None
    nfs: View | None = None
    node_affinity: VolumeAffinity = VolumeAffinity()


class PersistentVolume(Object):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
