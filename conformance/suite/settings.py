"""A run's settings. `flags.read_flags` builds them, for `conformance run` and for pytest alike."""

from dataclasses import dataclass, field
from enum import StrEnum

from conformance.suite.profile import Profile
from pytest_conformance.flags import Flags

# Statically linked, so that our registry can build its images from it. CRI-O refuses a short name.
DEFAULT_WORKLOAD_IMAGE = "docker.io/library/busybox:1.37.0-musl"


class Addon(StrEnum):
    """What a chart expects of a cluster beyond nodes."""

    # kube-proxy and cluster DNS.
    SERVICES = "services"
    # A default StorageClass that provisions.
    STORAGE = "storage"
    # A way out to real registries, for the container runtime alone.
    PULLS = "pulls"


@dataclass(frozen=True, kw_only=True)
class Settings(Flags):
    profile: Profile = field(default_factory=Profile)
    # What the selected scenarios call for. Any addon that cannot be had is in `ClusterInfo.lacks`.
    nodes: int = 1
    addons: frozenset[Addon] = frozenset()
