"""An authenticated connection pool."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import urllib3

# Each watch keeps a connection to itself.
POOL_SIZE = 32


@dataclass(frozen=True)
class Connection:
    server: str
    namespace: str
    pool: urllib3.PoolManager
    # Asked for at each request, since this is what refreshes a token that has expired.
    credentials: Callable[[], dict[str, str]]
    # None without a kubeconfig.
    context: str | None = None


@dataclass(frozen=True)
class TokenLogin:
    """For a cluster whose token we made. It spares each process the slow import of the client."""

    server: str
    authority: Path
    token: str = field(repr=False)

    def connect(self) -> Connection:
        pool = urllib3.PoolManager(maxsize=POOL_SIZE, ca_certs=str(self.authority))
        return Connection(self.server, "default", pool, lambda: {"Authorization": f"Bearer {self.token}"})


def connect(
    kubeconfig: str | Path | None = None, context: str | None = None, scratch: Path | None = None
) -> Connection:
    """Finds the cluster as kubectl does: this file, else KUBECONFIG, ~/.kube/config or the pod's account.

    The client writes inline certificates to files. They go in `scratch`, or else the temporary folder.
    """
    from conformance.kube.kubeconfig import log_in  # The client is slow to import.

    return log_in(kubeconfig, context, scratch)
