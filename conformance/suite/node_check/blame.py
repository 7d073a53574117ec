"""A check that fails on the network has two ends. This decides which nodes are at fault."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from conformance.formatting import first_few
from conformance.report.nodes import NodeOutcome, NodeResult
from conformance.suite.node_check.probe import NO_DNS, NO_PEER

CLUSTER_DNS = "ClusterDNS"


@dataclass(frozen=True)
class Attempt:
    """How one pod ended."""

    result: NodeResult
    # Of a pod that ran to its end: which of its checks failed.
    failed: Collection[str] = field(default_factory=set)
    # The nodes whose servers it was to reach.
    peers: Collection[str] = ()

    @property
    def has_run(self) -> bool:
        return bool(self.failed) or self.result.outcome is NodeOutcome.PASSED

    @property
    def reached_a_peer(self) -> bool:
        return self.has_run and bool(self.peers) and NO_PEER not in self.failed

    @property
    def resolved(self) -> bool:
        return self.has_run and NO_DNS not in self.failed


def assign_blame(attempts: Mapping[str, Attempt], dns_hosts: Collection[str]) -> list[NodeResult]:
    """`attempts` is by node, and `dns_hosts` are the nodes of the cluster's DNS pods."""
    cut_off = {name for name, one in attempts.items() if NO_PEER in one.failed}
    is_network_proven = any(one.reached_a_peer for one in attempts.values())
    # Where no pod reached another, an answer from DNS still shows that a node's traffic gets out.
    gets_out = {name for name in cut_off if attempts[name].resolved and name not in dns_hosts}
    excused = gets_out if not is_network_proven and gets_out != cut_off else set()
    unresolved = {name for name, one in attempts.items() if NO_DNS in one.failed} - cut_off
    resolvers = {name for name, one in attempts.items() if one.resolved}
    is_dns_at_fault = (
        not resolvers
        or not (cut_off - excused).isdisjoint(dns_hosts)
        or (len(unresolved) > 1 and resolvers <= set(dns_hosts))
    )

    def judge(name: str, attempt: Attempt) -> NodeResult:
        result = attempt.result
        if name in excused:
            why = "It resolved a name, and its only peers are on nodes that failed."
            return replace(result, outcome=NodeOutcome.INCONCLUSIVE, cause="PeerFailed", why=why)
        if name in cut_off:
            why = "Its pod reached no pod on another node."
            if not attempt.resolved:
                why += " It resolved no name either."
            if not is_network_proven and not excused:
                why += " No node's pod reached another, so the fault may be at either end."
            return replace(result, cause=NO_PEER, why=why)
        if name in unresolved and is_dns_at_fault:
            hosts = sorted(cut_off.intersection(dns_hosts) or dns_hosts)
            where = f" Its pods are on {first_few(hosts)}." if hosts else ""
            why = f"The cluster's DNS did not answer.{where}"
            return replace(result, outcome=NodeOutcome.INCONCLUSIVE, cause=CLUSTER_DNS, why=why)
        if name in unresolved:
            return replace(result, cause=NO_DNS, why="Its pod resolved no name, and other nodes' pods did.")
        return result

    return [judge(name, attempt) for name, attempt in attempts.items()]
