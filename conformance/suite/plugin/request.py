"""What the selected tests need of the run's cluster."""

from collections.abc import Collection, Mapping
from typing import Self

import msgspec

from conformance.suite.scenario.model import Scenario
from conformance.suite.settings import Addon

# Fewer take less time in turn than a second cluster does to start.
_WORTH_A_SPARE = 4


class ClusterSize(msgspec.Struct):
    nodes: int
    addons: frozenset[Addon]

    @classmethod
    def of(cls, scenarios: Collection[Scenario]) -> Self:
        # What Helm or a script will create is not known yet.
        is_opaque = any(step.is_opaque for one in scenarios for _, step in one.steps)
        addons = Addon if is_opaque else (addon for one in scenarios for addon in one.addons)
        return cls(max((one.nodes for one in scenarios), default=1), frozenset(addons))


class ClusterRequest(msgspec.Struct):
    """Tests are named by their node ids."""

    # The id and title of each test's scenario.
    scenarios: dict[str, tuple[str, str]]
    # The file of each folder's set-up.
    setups: list[str]
    main: ClusterSize
    # A second cluster, where the scenarios that run alone run beside the rest.
    spare: ClusterSize | None
    plain_tests: list[str] = []
    uses_pytest_kind: bool = False

    @classmethod
    def of(cls, scenarios: Mapping[str, Scenario], may_have_spare: bool) -> Self:
        setups = {str(one.setup.path): one.setup for one in scenarios.values() if one.setup}
        alone = [one for one in scenarios.values() if one.runs_alone]
        # A set-up is played on one cluster.
        has_spare = may_have_spare and not setups and len(alone) >= _WORTH_A_SPARE
        return cls(
            {test: (one.id, one.title) for test, one in scenarios.items()},
            list(setups),
            ClusterSize.of([*scenarios.values(), *setups.values()]),
            ClusterSize.of(alone) if has_spare else None,
        )
