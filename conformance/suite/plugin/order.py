"""The order in which scenarios begin, so that a run ends as early as it can."""

import re
from collections.abc import Mapping
from itertools import groupby, zip_longest
from typing import TypeVar

from conformance.suite.scenario.model import Scenario
from conformance.suite.steps.base import Need

T = TypeVar("T")
_SLOW_TAG = "slow"


def in_running_order(tests: Mapping[T, Scenario], has_spare: bool) -> list[T]:
    """Round by round, where they are repeated."""
    rounds = groupby(sorted(tests, key=lambda test: tests[test].repeat), lambda test: tests[test].repeat)
    return [test for _, some in rounds for test in _one_round({one: tests[one] for one in some}, has_spare)]


def _one_round(tests: Mapping[T, Scenario], has_spare: bool) -> list[T]:
    """Slow ones first. Those that run alone come last, or at intervals if they have a spare cluster."""
    longest_first = sorted(tests, key=lambda test: -_likely_length(tests[test]))
    alone = [test for test in longest_first if tests[test].runs_alone]
    shared = [test for test in longest_first if not tests[test].runs_alone]
    slow = [test for test in shared if _is_slow(tests[test])]
    if has_spare and alone:
        slow.insert(0, alone.pop(0))
    rest = [test for test in shared if not _is_slow(tests[test])]
    # xdist hands each worker two neighbours at the start, so no two slow ones may stand together.
    quickest = [rest.pop() for _ in range(min(len(slow), len(rest)))]
    pairs = [test for pair in zip_longest(slow, quickest) for test in pair if test is not None]
    if not has_spare:
        return pairs + rest + alone
    # They take turns, so the last must begin well before the end.
    span = len(rest) * 2 // 3 + len(alone)
    for number, test in enumerate(alone):
        rest.insert(span * number // len(alone), test)
    return pairs + rest


def _is_slow(scenario: Scenario) -> bool:
    return _SLOW_TAG in scenario.tags or bool(Need.REGISTRY in scenario.needs and _is_retried(scenario))


def _is_retried(scenario: Scenario) -> bool:
    return any(
        one.holds.length and re.search("IMAGE|CRASH|CONFIG", one.code or "") for one in scenario.expectations
    )


def _likely_length(scenario: Scenario) -> int:
    """In steps. A kubelet retries after 10 s, and a pull that `serve` has cured after 20 s more."""
    return len(scenario.steps) + 5 * _is_retried(scenario) + 10 * _is_slow(scenario)
