"""The kinds that the classifier reads, and where the API serves them."""

from dataclasses import dataclass

from conformance.classifier import objects


@dataclass(frozen=True)
class Kind:
    name: str
    view: type[objects.Object]
    api_version: str
    plural: str
    short: str = ""
    namespaced: bool = True
    # Read, and reported as unread, only where a waiting workload refers to it.
    on_demand: bool = False
    other_groups: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return group_of(self.api_version)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


POD = Kind("Pod", objects.Pod, "v1", "pods", "po")
NODE = Kind("Node", objects.Node, "v1", "nodes", namespaced=False)
EVENT = Kind("Event", objects.Event, "v1", "events", other_groups=("events.k8s.io",))
QUOTA = Kind("ResourceQuota", objects.ResourceQuota, "v1", "resourcequotas")
CLAIM = Kind(
    "PersistentVolumeClaim", objects.PersistentVolumeClaim, "v1", "persistentvolumeclaims", on_demand=True
)
VOLUME = Kind(
    "PersistentVolume", objects.PersistentVolume, "v1", "persistentvolumes", namespaced=False, on_demand=True
)
LIMIT_RANGE = Kind("LimitRange", objects.LimitRange, "v1", "limitranges", on_demand=True)
QUEUE_ENTRY = Kind("Workload", objects.QueueEntry, "kueue.x-k8s.io/v1beta2", "workloads", on_demand=True)
CONTROLLERS = (
    Kind("Job", objects.Job, "batch/v1", "jobs"),
    Kind("CronJob", objects.CronJob, "batch/v1", "cronjobs", "cj"),
    Kind("Deployment", objects.Deployment, "apps/v1", "deployments", "deploy"),
    Kind("ReplicaSet", objects.ReplicaSet, "apps/v1", "replicasets", "rs"),
    Kind("StatefulSet", objects.StatefulSet, "apps/v1", "statefulsets", "sts"),
    Kind("DaemonSet", objects.DaemonSet, "apps/v1", "daemonsets", "ds"),
)
KINDS = (POD, NODE, EVENT, *CONTROLLERS, QUOTA, CLAIM, VOLUME, QUEUE_ENTRY, LIMIT_RANGE)

_BY_NAME = {kind.name: kind for kind in KINDS}
_BY_VIEW = {kind.view: kind for kind in KINDS}


def find_kind(name: str, api_version: str) -> Kind | None:
    """None for a kind that is not read, which includes another API group's kind of the same name."""
    kind = _BY_NAME.get(name)
    if kind and (not api_version or group_of(api_version) in (kind.group, *kind.other_groups)):
        return kind
    return None


def kind_of(view: type[objects.Object]) -> Kind:
    return _BY_VIEW[view]
