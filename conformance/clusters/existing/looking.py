"""What can be learnt about an existing cluster without creating anything."""

from pathlib import Path

from conformance.classifier.kinds import KINDS
from conformance.classifier.requests import ONE
from conformance.clusters.info import ClusterInfo, Tenancy
from conformance.clusters.readiness import measure, open_nodes
from conformance.clusters.wishes import Visit
from conformance.errors import ClusterError
from conformance.kube.api import Api
from conformance.kube.kubeconfig import kubeconfig_paths
from conformance.kube.listing import list_raw
from conformance.kube.permissions import Permission, is_allowed
from conformance.kube.writing import Address, Writer

PRIORITY_CLASS = "pending-conformance"
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
_MOST_NODES = 5
_ARCHITECTURE = "kubernetes.io/arch"
# Without these no scenario can be played, or cleaned up after.
_ESSENTIAL = (
    *(Permission(verb, "namespaces") for verb in ("create", "get", "list", "patch", "delete")),
    *(Permission(verb, "pods") for verb in ("create", "get", "patch", "delete")),
    Permission("get", "nodes"),
    Permission("list", "priorityclasses", "scheduling.k8s.io"),
    *(Permission("list", kind.plural, kind.group) for kind in KINDS if not kind.on_demand),
)


def name_of(api: Api) -> str:
    return f"context {api.context} at {api.server}" if api.context else f"this pod's cluster at {api.server}"


def look_around(api: Api, visit: Visit, run_id: str) -> ClusterInfo:
    version = api.get("/version")["gitVersion"]
    if lacking := [str(permission) for permission in _ESSENTIAL if not is_allowed(api, permission)]:
        raise ClusterError(
            f"These credentials may not {', '.join(lacking)}. The role in deploy/suite.yaml grants that."
        )
    nodes = {n.name: n for n in open_nodes(api) if n.metadata.labels.get("kubernetes.io/os") != "windows"}
    rooms = [
        room for room in measure(api, list(nodes.values())) if room.hostname and room.free["pods"] >= ONE
    ]
    if not rooms:
        raise ClusterError("No Linux node is ready, untainted and able to take another pod. Add or free one.")
    # Our registry builds its images for one processor.
    architecture = nodes[rooms[0].name].metadata.labels.get(_ARCHITECTURE)
    rooms = [room for room in rooms if nodes[room.name].metadata.labels.get(_ARCHITECTURE) == architecture]
    rooms = rooms[:_MOST_NODES]

    cold = [room for room in rooms if visit.large_image and not _holds(api, room.name, visit.large_image)]
    classes = list_raw(api, PRIORITY_CLASSES, {"fieldSelector": f"metadata.name={PRIORITY_CLASS}"})
    tenancy = Tenancy(name_of(api), visit.allow_disruptive, PRIORITY_CLASS if classes else None, bool(cold))
    return ClusterInfo(
        "existing",
        version,
        Path(kubeconfig_paths(visit.kubeconfig)),
        run_id,
        (*cold[:1], *(room for room in rooms if room not in cold[:1])),
        context=api.context,
        image=visit.workload_image,
        large_image=visit.large_image,
        registry=visit.registry_address,
        tenancy=tenancy,
    )


def _holds(api: Api, node: str, image: str) -> bool:
    """A node lists its images with the default registry's name in front, and always with a tag or digest."""
    status = (Writer(api).get(Address("v1", "nodes", None, node)) or {}).get("status", {})
    names = (name for entry in status.get("images", ()) for name in entry.get("names") or ())
    return any(f"/{name}".endswith((f"/{image}", f"/{image}:latest")) for name in names)
