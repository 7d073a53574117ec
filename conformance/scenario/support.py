"""Whether a cluster can host a scenario."""

import re

from conformance.clusters.info import ClusterInfo
from conformance.scenario.loading import Scenario


def why_unsupported(scenario: Scenario, cluster: ClusterInfo) -> str | None:
    version = tuple(int(number) for number in re.findall(r"\d+", cluster.version)[:2])
    if scenario.least_version and version < scenario.least_version:
        return "It needs Kubernetes {}.{} or newer, and this is {}.".format(
            *scenario.least_version, cluster.version
        )
    if len(cluster.nodes) < scenario.nodes:
        return "It needs two nodes, and this cluster has one."
    return None
