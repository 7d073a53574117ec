"""`${suite.NAME}` in a scenario. Any other `${...}` belongs to a shell, and is left alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from conformance.clusters.info import NodeRoom
from conformance.errors import suggest
from conformance.registry.behaviour import HOST
from conformance.scenario.format import Need

PLACEHOLDER = re.compile(r"\$\{suite\.([^}]*)\}")
WORKLOAD_IMAGE = "workload"
_SHARE = re.compile(r"(cpu|memory):(\d{1,4}(?:\.\d+)?)%")
_NAMES: dict[str, set[Need]] = {
    "image": set(),
    "namespace": set(),
    "node": set(),
    "resource": set(),
    "registry": {Need.REGISTRY},
    "otherNode": {Need.TWO_NODES},
}


def needs_of(name: str) -> set[Need]:
    """Raises ValueError for a name that is no placeholder."""
    if _SHARE.fullmatch(name):
        return {Need.NODE_TO_ITSELF, Need.DISRUPTION}
    if name not in _NAMES:
        hint = suggest(name, [*_NAMES, "cpu:50%", "memory:50%"])
        raise ValueError(f"'${{suite.{name}}}' is not a placeholder. {hint}")
    return _NAMES[name]


@dataclass(frozen=True)
class Placeholders:
    namespace: str
    nodes: tuple[NodeRoom, ...]

    def value(self, name: str) -> str:
        if share := _SHARE.fullmatch(name):
            milli = int(self.nodes[0].free[share[1]] * Fraction(share[2]) / 100)
            return f"{milli}m" if share[1] == "cpu" else f"{milli // 1000 >> 20}Mi"
        if name in ("node", "otherNode"):
            return self.nodes[name == "otherNode"].name
        return {
            "image": f"{HOST}/{WORKLOAD_IMAGE}:1",
            "namespace": self.namespace,
            "registry": f"{HOST}/{self.namespace}",
            "resource": f"conformance.test/{self.namespace}",
        }[name]

    def fill(self, fields: object) -> Any:
        return _map_text(fields, lambda text: PLACEHOLDER.sub(lambda match: self.value(match[1]), text))


def _map_text(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {_map_text(key, change): _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
