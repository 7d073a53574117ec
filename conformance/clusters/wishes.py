"""What the user asked of the run's cluster."""

from dataclasses import dataclass, field, fields
from datetime import timedelta

from conformance.clusters.versions import DEFAULT_VERSION
from conformance.errors import InputError
from conformance.time_limits import CLEANUP_TIMEOUT

# Statically linked, so that our registry can build its images from it.
DEFAULT_WORKLOAD_IMAGE = "busybox:1.37.0-musl"


@dataclass(frozen=True)
class Visit:
    """The flags of `--cluster existing`, each named for its flag."""

    kubeconfig: str | None = None
    context: str | None = None
    allow_disruptive: bool = False
    workload_image: str = DEFAULT_WORKLOAD_IMAGE
    large_image: str | None = None
    registry_address: str | None = None
    registry_listen: str | None = None
    cleanup_timeout: timedelta = CLEANUP_TIMEOUT


@dataclass(frozen=True)
class Wishes:
    version: str = DEFAULT_VERSION
    nodes: int = 1
    node_image: str | None = None
    visit: Visit = field(default_factory=Visit)
    patience: int = 1

    def check(self, provider: str) -> None:
        """A flag that would be ignored is refused, since its author believes that it applies."""
        if self.node_image and provider not in ("auto", "kind"):
            raise InputError("--node-image is for kind. Leave it out, or use --cluster kind.")
        for one in fields(Visit):
            if provider != "existing" and getattr(self.visit, one.name) != one.default:
                raise InputError(
                    f"--{one.name.replace('_', '-')} is for --cluster existing. Add that, or leave it out."
                )
        if self.visit.registry_listen and not self.visit.registry_address:
            raise InputError("--registry-listen also needs --registry-address: where the nodes will find it.")
