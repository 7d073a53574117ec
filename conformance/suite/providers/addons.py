"""Which addons a manifest calls for."""

from collections.abc import Iterator
from typing import Any

from conformance.suite.providers.images import registry_of
from conformance.suite.settings import Addon

# As on kind.
DEFAULT_STORAGE_CLASS = "standard"
# No real registry is behind these. The suite's own is among them.
_RESERVED = ("test", "invalid", "example", "localhost")


def addons_for(value: Any, key: str = "") -> Iterator[Addon]:
    """For a manifest, a patch or a list of them, however malformed. `key` is the one that holds it."""
    if isinstance(value, list):
        for item in value:
            yield from addons_for(item, key)
    elif isinstance(value, dict):
        kind = value.get("kind") if value.get("apiVersion") == "v1" and "metadata" in value else None
        if kind == "Service":
            yield Addon.SERVICES
        is_claim = kind == "PersistentVolumeClaim" or key in ("volumeClaimTemplate", "volumeClaimTemplates")
        if is_claim and _takes_the_default_class(value.get("spec")):
            yield Addon.STORAGE
        if key in ("containers", "initContainers") and _is_real(value.get("image")):
            yield Addon.PULLS
        for name, item in value.items():
            yield from addons_for(item, name)


def _takes_the_default_class(claim: object) -> bool:
    if not isinstance(claim, dict) or claim.get("volumeName"):
        return False
    return claim.get("storageClassName") in (None, DEFAULT_STORAGE_CLASS)


def _is_real(image: object) -> bool:
    host = registry_of(image).partition(":")[0] if isinstance(image, str) else ""
    return bool(host) and not host.startswith("127.") and host.rpartition(".")[2] not in _RESERVED
