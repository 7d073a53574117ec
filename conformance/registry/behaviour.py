"""What a scenario can ask of the registry, and where nodes find it."""

from dataclasses import dataclass
from enum import StrEnum

# The name is reserved for tests, so it never resolves. Each node maps it to this port on its own loopback.
HOST = "registry.test"
PORT = 5000
# The repository of the image that sleeps.
WORKLOAD = "workload"


class Behaviour(StrEnum):
    READY = "ready"
    MISSING = "missing"
    UNAUTHORIZED = "unauthorized"
    THROTTLED = "throttled"
    FAILING = "failing"
    FOREIGN = "foreign"
    HELD = "held"
    TRICKLED = "trickled"


@dataclass(frozen=True)
class Serving:
    behaviour: Behaviour = Behaviour.READY
    # Bytes of a layer that no node has seen. An image that is held or trickled always has one.
    size: int = 0
    # Without it, every tag is the same image.
    only_tag: str = ""
