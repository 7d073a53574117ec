"""`${suite.NAME}` in a scenario. Any other `${...}` belongs to a shell, and is left alone."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from conformance.errors import suggest
from conformance.files.source import Place, map_text
from conformance.suite.providers.base import ClusterInfo, NodeRoom
from conformance.suite.scenario.format import decode
from conformance.suite.steps.base import Need, Step

PLACEHOLDER = re.compile(r"\$\{suite\.([^}]*)\}")
EACH = "${suite.each}"
# What the registry serves as ${suite.largeImage} where no real one is named.
LARGE_STAND_IN = "large-image"
_SHARE = re.compile(r"(cpu|memory):(\d{1,4}(?:\.\d+)?)%")
_NAMES: dict[str, set[Need]] = {
    "image": set(),
    "each": set(),
    "busybox": set(),
    "missingImage": set(),
    "largeImage": {Need.LARGE_IMAGE},
    "namespace": set(),
    "setupNamespace": set(),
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
    cluster: ClusterInfo
    setup_namespace: str = "conformance-<setup>"
    each: str | int = "each"

    @classmethod
    def stand_ins(cls) -> "Placeholders":
        """For looking at a step before there is a cluster."""
        nodes = tuple(NodeRoom(name, {"cpu": 1000, "memory": 1000 << 30}) for name in ("node1", "node2"))
        return cls("conformance-lint", ClusterInfo("", "", Path(), "", nodes), "conformance-setup")

    def value(self, name: str) -> str:
        if share := _SHARE.fullmatch(name):
            milli = int(self.cluster.nodes[0].free[share[1]] * Fraction(share[2]) / 100)
            return f"{milli}m" if share[1] == "cpu" else f"{milli // 1000 >> 20}Mi"
        if name in ("node", "otherNode"):
            return self.cluster.nodes[name == "otherNode"].name
        registry = f"{self.cluster.registry}/{self.namespace}"
        return {
            "image": self.cluster.image,
            "each": str(self.each),
            "busybox": self.cluster.busybox or self.cluster.image,
            "missingImage": self.cluster.missing_image(self.namespace),
            "largeImage": self.cluster.large_image or f"{registry}/{LARGE_STAND_IN}:1",
            "namespace": self.namespace,
            "setupNamespace": self.setup_namespace,
            "registry": registry,
            "resource": f"conformance.test/{self.namespace}",
        }[name]

    def fill(self, fields: object) -> Any:
        def filled(text: str, _place: Place) -> object:
            return self.each if text == EACH else PLACEHOLDER.sub(lambda match: self.value(match[1]), text)

        return map_text(fields, filled)

    def fill_step(self, step: Step) -> Step:
        filled: Step = decode(self.fill(step.fields()), type(step))
        return filled


def needs_of_step(step: Step) -> set[Need]:
    """Its own needs and its placeholders'. Raises ValueError for an unknown placeholder."""
    texts: list[str] = []
    map_text(step.fields(), lambda text, _place: texts.append(text))
    return step.needs().union(*(needs_of(name) for text in texts for name in PLACEHOLDER.findall(text)))
