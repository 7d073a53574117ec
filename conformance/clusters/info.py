"""What a test needs to know about the run's cluster."""

from dataclasses import dataclass
from pathlib import Path

from conformance.kube.api import Api
from conformance.kube.connecting import TokenLogin, connect
from conformance.registry.behaviour import HOST, WORKLOAD


@dataclass(frozen=True)
class NodeRoom:
    name: str
    # What the cluster's own pods leave free, in thousandths.
    free: dict[str, int]
    # Its label kubernetes.io/hostname, which on some clouds is not its name.
    hostname: str = ""


@dataclass(frozen=True)
class Tenancy:
    """The terms of a run on a cluster that others use."""

    # The context and the server, as people know the cluster.
    name: str
    allow_disruptive: bool
    priority_class: str | None
    has_cold_node: bool


@dataclass(frozen=True)
class ClusterInfo:
    provider: str
    version: str
    kubeconfig: Path
    run_id: str
    # The roomiest first.
    nodes: tuple[NodeRoom, ...]
    # Set for an existing cluster, whose kubeconfig may have several.
    context: str | None = None
    image: str = f"{HOST}/{WORKLOAD}:1"
    large_image: str | None = None
    # Where the nodes find our registry, if they do.
    registry: str | None = HOST
    tenancy: Tenancy | None = None
    login: TokenLogin | None = None
    # How many times as long as usual to wait for it.
    patience: int = 1

    def open_api(self) -> Api:
        if self.login:
            return Api(self.login.connect())
        if self.tenancy:
            return Api(connect(self.kubeconfig if self.context else None, self.context))
        return Api(connect(self.kubeconfig, scratch=self.kubeconfig.parent))
