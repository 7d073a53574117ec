"""The order in which a run takes its scenarios."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from conformance.scenario.loading import Scenario

SLOW_TAG = "slow"


def in_running_order(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Slow ones first, and last those that must run alone, so that neither holds the others up."""
    shared = [scenario for scenario in scenarios if not scenario.runs_alone]
    slow = [scenario for scenario in shared if SLOW_TAG in scenario.tags]
    rest = sorted((s for s in shared if SLOW_TAG not in s.tags), key=lambda s: -_likely_length(s))
    # xdist hands each worker two neighbours at the start, so no two slow ones may stand together.
    quickest = [rest.pop() for _ in range(min(len(slow), len(rest)))]
    paired = filter(None, chain.from_iterable(zip_longest(slow, quickest)))
    return [*paired, *rest, *(scenario for scenario in scenarios if scenario.runs_alone)]


def _likely_length(scenario: Scenario) -> int:
    """A failed pull is retried only after 10 s or more, which is the time of several steps."""
    return len(scenario.steps) + 5 * any(step.serve for _, step in scenario.steps)
