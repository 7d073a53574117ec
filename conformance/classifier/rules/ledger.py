"""Who holds what on each node."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property

from conformance.classifier.objects import LONG_AGO, Node, Pod
from conformance.classifier.requests import Amounts, allocatable, effective_requests
from conformance.classifier.rules.holders import Hold, ended_at, hold_of
from conformance.classifier.survey import Survey


class Account:
    """One node's room. The sums are worked out when a pod first asks about this node."""

    def __init__(self, survey: Survey, node: Node, pods: list[Pod]) -> None:
        self._survey, self._pods = survey, pods
        self.node = node
        self.allocatable = allocatable(node)
        self.residents = [pod for pod in pods if not pod.ended]

    @cached_property
    def holds(self) -> dict[Pod, Hold]:
        return {pod: hold_of(self._survey, pod) for pod in self.residents}

    @cached_property
    def held(self) -> dict[Hold, Amounts]:
        totals: dict[Hold, Amounts] = defaultdict(Counter)
        for pod, hold in self.holds.items():
            totals[hold].update(effective_requests(pod))
        return dict(totals)

    @cached_property
    def last_freed(self) -> datetime:
        return max((ended_at(pod) for pod in self._pods if pod.ended), default=LONG_AGO)


class Ledger:
    def __init__(self, survey: Survey) -> None:
        by_node: dict[str, list[Pod]] = defaultdict(list)
        self.nominees: dict[str, list[Pod]] = defaultdict(list)
        for pod in survey.snapshot.all(Pod):
            if pod.spec.node_name:
                by_node[pod.spec.node_name].append(pod)
            elif pod.status.nominated_node_name and pod.live:
                self.nominees[pod.status.nominated_node_name].append(pod)
        self.accounts = {
            node: Account(survey, node, by_node[node.name]) for node in survey.snapshot.all(Node)
        }
        self.residents = [pod for account in self.accounts.values() for pod in account.residents]
