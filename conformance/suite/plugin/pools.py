"""A run on an existing cluster signs off only the pools in which it has seen a pod start."""

from collections.abc import Iterator, Mapping, Sequence

from conformance.classifier import Verdict
from conformance.classifier.model.index import group_by
from conformance.report.results import Outcome, ScenarioResult, Stage, UnprovenPool
from conformance.suite.plugin.waivers import has_expired
from conformance.suite.profile import Waiver
from conformance.suite.providers.base import ClusterInfo
from conformance.suite.scenario.model import PLATFORM, Scenario
from conformance.suite.selection import catalogue
from conformance.suite.settings import Settings

_POD_STARTS = "pod-starts"


def unproven_pools(
    scenarios: Sequence[Scenario],
    results: Mapping[str, ScenarioResult],
    cluster: ClusterInfo,
    settings: Settings,
) -> Iterator[tuple[UnprovenPool, Waiver | None]]:
    """Each with the waiver that accepts it. `scenarios` are the selected ones, and `results` is by their ids.

    Where `pod-starts` was selected, a platform scenario must pass. Otherwise any that starts a pod will do.
    """

    def having(outcome: Outcome, some: Sequence[Scenario]) -> list[Scenario]:
        return [one for one in some if results[one.id].outcome is outcome]

    # A row that only says that there is nothing to run for asks about no pool.
    asking = [one for one in scenarios if one.subject or not one.for_each]
    for pool, own in group_by(asking, lambda one: one.pool).items():
        if plainest := [one for one in own if _is_pod_starts(one)]:
            untried, witnesses = plainest, [one for one in own if PLATFORM in one.tags]
        elif _is_left_to_another_shard(settings):
            continue
        else:
            # The nodes of the scenarios that are for no pool may be those of any.
            untried, witnesses = own, asking if not pool and cluster.in_pool(None).nodes else own
        untried = having(Outcome.UNSUPPORTED, untried)
        passed = having(Outcome.PASSED, witnesses)
        is_shown = any(_starts_a_pod(one) or Stage.STARTED in results[one.id].latency for one in passed)
        if is_shown or not untried or having(Outcome.NOT_RUN, witnesses):
            continue
        first = next(filter(_starts_a_pod, untried), untried[0])
        place = f"in the pool {pool}" if pool else "outside the pools" if cluster.pools else "on this cluster"
        message = (
            f"No pod was shown to start {place}. {first.id} is unsupported: {results[first.id].first_line}"
            f" Fix that, or accept it with a waiver of {first.id} in the profile."
        )
        names = {*first.names, _POD_STARTS, f"{_POD_STARTS}[{pool}]"}
        waivers = (one for one in settings.profile.waivers if one.scenario in names and not has_expired(one))
        yield UnprovenPool(pool, first.id, message), next(waivers, None)


def _is_pod_starts(scenario: Scenario) -> bool:
    return scenario.path.stem == _POD_STARTS and PLATFORM in scenario.tags


def _is_left_to_another_shard(settings: Settings) -> bool:
    """A shard's share of a pool is a matter of chance, and one of them has the pool's `pod-starts`."""
    return settings.shard[1] > 1 and not settings.tag and any(map(_is_pod_starts, catalogue(settings)))


def _starts_a_pod(scenario: Scenario) -> bool:
    return any(one.verdict is Verdict.OK or one.exit == 0 for one in scenario.expectations)
