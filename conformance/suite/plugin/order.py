"""The order in which scenarios begin, so that a run ends as early as it can."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import TypeVar

from conformance.suite.scenario.model import Scenario
from conformance.suite.steps.base import Need

T = TypeVar("T")
_SLOW_TAG = "slow"


def in_running_order(tests: Mapping[T, Scenario], has_spare: bool) -> list[T]:
    """Round by round, the longest first. Those that run alone come last, unless they have a spare."""
    ordered: list[T] = []
    longest_first = sorted(tests, key=lambda test: (tests[test].repeat, -_likely_length(tests[test])))
    for _, members in groupby(longest_first, lambda test: tests[test].repeat):
        one_round = list(members)
        alone = [test for test in one_round if tests[test].runs_alone]
        shared = [test for test in one_round if not tests[test].runs_alone]
        for number, test in enumerate(alone):
            # On the spare they take turns, so the last must begin well before the end.
            shared.insert(len(one_round) * 2 // 3 * number // len(alone) if has_spare else len(shared), test)
        ordered += shared
    return ordered


def _likely_length(scenario: Scenario) -> int:
    """In steps. A kubelet retries after 10 s, and a pull that `serve` has cured after 20 s more."""
    is_retried = any(
        one.holds.length and re.search("IMAGE|CRASH|CONFIG", one.code or "") for one in scenario.expectations
    )
    is_slow = _SLOW_TAG in scenario.tags or (is_retried and Need.REGISTRY in scenario.needs)
    is_slow |= scenario.checks_nodes
    return len(scenario.steps) + (5 if is_retried else 0) + (10 if is_slow else 0)
