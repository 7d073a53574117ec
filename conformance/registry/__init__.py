"""An OCI registry that makes its images on the fly, and fails, throttles or stalls on request."""

from conformance.registry.behaviour import HOST, PORT, Behaviour, Serving
from conformance.registry.images import Base
from conformance.registry.server import Registry

__all__ = ["HOST", "PORT", "Base", "Behaviour", "Registry", "Serving"]
