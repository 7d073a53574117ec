"""Whether the tenants can spare a device, such as a GPU, for a scenario."""

from collections.abc import Mapping, Sequence

from conformance.classifier.model.objects import Node
from conformance.classifier.scheduling.requests import ONE, allocatable
from conformance.suite.providers.existing.nodes import is_open


def why_not_spared(
    device: str,
    nodes: Sequence[Node],
    free: Mapping[str, Mapping[str, int]],
    allow_disruptive: bool,
    wanted: int = 1,
) -> str:
    """`free` is by node. A plugin that has died offers none, which is for the scenario to report."""
    offering = [node for node in nodes if is_open(node) and allocatable(node)[device] >= ONE]
    unused = sum(max(free[node.name][device], 0) // ONE for node in offering)
    if offering and not unused:
        return f"Every {device} is in use."
    if offering and unused <= wanted and not allow_disruptive:
        return f"It would take the last free {device}, so it needs --allow-disruptive."
    return ""
