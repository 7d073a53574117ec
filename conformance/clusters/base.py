"""What the suite needs of a cluster, whoever provides it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeVar

from conformance.clusters.info import ClusterInfo
from conformance.clusters.wishes import Wishes
from conformance.clusters.workspace import Workspace
from conformance.errors import ClusterError
from conformance.registry import HOST, PORT, Registry
from conformance.time_limits import NODE_SILENCE_SECONDS, START_SECONDS
from conformance.waiting import wait_until

T = TypeVar("T")


# Without `server`, a 404 would send containerd on to the real host name. 1.6 also wants the `host` table.
REGISTRY_HOSTS_FILE = f'server = "http://127.0.0.1:{PORT}"\n[host."http://127.0.0.1:{PORT}"]\n'
REGISTRY_HOSTS_DIR = "/etc/containerd/certs.d"
REGISTRY_HOSTS_PATH = f"{REGISTRY_HOSTS_DIR}/{HOST}/hosts.toml"
KUBELET_SETTINGS = {
    # One scenario's held pull must not queue or ration another's.
    "serializeImagePulls": False,
    "registryPullQPS": 0,
    # It reports every 2 s, so that its silence is soon noticed.
    "nodeLeaseDurationSeconds": 8,
    # And it is seen to be back after 2 s and not 10.
    "nodeStatusUpdateFrequency": "2s",
    "nodeStatusReportFrequency": "5m",
}
CONTROLLER_MANAGER_FLAGS = {
    "node-monitor-period": "1s",
    # A claim that is made a moment before its volume is ready waits for the next round.
    "pvclaimbinder-sync-period": "2s",
    "kube-api-qps": "200",
    "kube-api-burst": "400",
    # There is one copy, and on a busy machine it would exit on losing its lease.
    "leader-elect": "false",
}


def controller_manager_flags(patience: int) -> dict[str, str]:
    return CONTROLLER_MANAGER_FLAGS | {"node-monitor-grace-period": f"{NODE_SILENCE_SECONDS * patience}s"}


class Cluster(ABC):
    """`stop` is always called, even after a `start` that failed or was interrupted."""

    provider: ClassVar[str]
    registry: Registry

    def __init__(self, wishes: Wishes, workspace: Workspace) -> None:
        self.wishes, self.workspace = wishes, workspace

    @property
    def label(self) -> str:
        """What the user is told before it starts."""
        release = self.wishes.node_image or f"Kubernetes {self.wishes.version}"
        return f"Starting a cluster: {self.provider}, {release}"

    @property
    def kubeconfig(self) -> Path:
        return self.workspace.path / "kubeconfig"

    @classmethod
    @abstractmethod
    def check_host(cls) -> None:
        """Says quickly what the host lacks, and how to get it."""

    @classmethod
    @abstractmethod
    def prefetch(cls, wishes: Wishes) -> None:
        """Downloads whatever `start` would."""

    @abstractmethod
    def start(self) -> None:
        """Returns once the API answers, and every node can reach `registry`."""

    @abstractmethod
    def ready(self) -> ClusterInfo:
        """Returns once it can run the workload image."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def failure(self) -> str | None:
        """Says which part has died, with the end of its log."""

    @abstractmethod
    def signal_kubelet(self, node: str, running: bool) -> None:
        """Freezes or thaws a kubelet, which to the control plane is a node that is lost or back."""

    @abstractmethod
    def set_network(self, node: str, working: bool) -> None:
        """Hides or restores the node's CNI plugin, so that no new pod there gets a network."""

    def await_(self, probe: Callable[[], T | None], what: str) -> T:
        """Gives up as soon as a part of the cluster has died."""
        return wait_until(probe, START_SECONDS * self.wishes.patience, what, self._check)

    def _check(self) -> None:
        if failure := self.failure():
            raise ClusterError(failure)


def log_tail(path: Path, lines: int = 15) -> str:
    text = path.read_text(errors="replace") if path.exists() else ""
    return "\n".join(f"  {line[:400]}" for line in text.splitlines()[-lines:])
