"""The only code that talks to an API server."""

from __future__ import annotations

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from conformance.kube.client import Api
    from conformance.kube.transport import Connection


def connect(
    kubeconfig: str | Path | None = None, context: str | None = None, *, deadline: float = math.inf
) -> Connection:
    """Finds the cluster as kubectl does: this file, else KUBECONFIG, ~/.kube/config or the pod's account."""
    from conformance.kube.kubeconfig import log_in  # The client is slow to import.

    return log_in(kubeconfig, context, deadline)


def connected(kubeconfig: str | Path | None, context: str | None, deadline: float = math.inf) -> closing[Api]:
    """The user's cluster. The transport is slow to import, so that waits until this is called."""
    from conformance.kube.client import Api

    return closing(Api(connect(kubeconfig, context, deadline=deadline), deadline))
