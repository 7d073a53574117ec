"""The only code that talks to an API server."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from conformance.kube.api import Api


def connected(kubeconfig: str | Path | None, context: str | None) -> closing[Api]:
    """The user's cluster. The transport is slow to import, so that waits until this is called."""
    from conformance.kube.api import Api
    from conformance.kube.connecting import connect

    return closing(Api(connect(kubeconfig, context)))
