"""Chooses a provider, and sees a cluster through from sweep to teardown."""

import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from conformance.clusters.base import Cluster
from conformance.clusters.kind import cluster as kind
from conformance.clusters.kind.engine import find_engine
from conformance.clusters.signals import uninterrupted
from conformance.clusters.wishes import Wishes
from conformance.clusters.workspace import Workspace
from conformance.errors import ClusterError

# Imported only when chosen, since the embedded one is for Linux alone.
_PROVIDERS = {
    "kind": "conformance.clusters.kind.cluster:KindCluster",
    "embedded": "conformance.clusters.embedded.cluster:EmbeddedCluster",
    "existing": "conformance.clusters.existing.cluster:ExistingCluster",
}


def choose_provider(name: str, wishes: Wishes) -> type[Cluster]:
    """`auto` never means the user's current cluster. Raises if this host cannot run the choice."""
    wishes.check(name)
    if name == "auto":
        has_kind = shutil.which("kind") and kind.is_installed() and find_engine()
        name = "kind" if wishes.node_image or sys.platform != "linux" or has_kind else "embedded"
    provider: type[Cluster] = pkgutil.resolve_name(_PROVIDERS[name])
    provider.check_host()
    return provider


def sweep() -> None:
    """Removes what killed runs left. A cluster that cannot be deleted now keeps its record for next time."""
    for workspace in Workspace.abandoned():
        try:
            kind.delete_recorded(workspace)
        except ClusterError as error:
            print(f"An earlier run's cluster could not be removed: {error}", file=sys.stderr)
            workspace.release()
        else:
            workspace.remove()


@contextmanager
def provide(
    provider: type[Cluster], wishes: Wishes, announce: Callable[[str], None] = lambda _text: None
) -> Iterator[Cluster]:
    sweep()
    with ExitStack() as stack:
        with uninterrupted():
            cluster = provider(wishes, Workspace.create())
            stack.callback(_tear_down, cluster)
        announce(cluster.label)
        cluster.start()
        yield cluster


def _tear_down(cluster: Cluster) -> None:
    with uninterrupted():
        try:
            cluster.stop()
        except ClusterError:
            cluster.workspace.release()
            raise
        cluster.workspace.remove()
