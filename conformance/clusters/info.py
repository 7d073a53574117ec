"""What a test needs to know about the run's cluster."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class NodeRoom:
    name: str
    # What the cluster's own pods leave free, in thousandths.
    free: dict[str, int]


@dataclass(frozen=True)
class ClusterInfo:
    provider: str
    version: str
    kubeconfig: Path
    run_id: str
    # The roomiest first.
    nodes: tuple[NodeRoom, ...]
