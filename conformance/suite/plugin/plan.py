"""How a command hands a run to pytest, and pytest hands it to each worker."""

import pickle
from dataclasses import dataclass
from typing import Any, cast

import pytest

from conformance.suite.scenario.model import Scenario
from conformance.suite.settings import Settings
from pytest_conformance.config import PLAN


@dataclass(frozen=True, eq=False)
class Plan:
    """A run that a command has chosen and checked. It is registered as a plugin."""

    settings: Settings
    scenarios: list[Scenario]

    @property
    def allows_spare(self) -> bool:
        """Only an embedded cluster is cheap enough to start twice, and --keep counts on one."""
        return self.settings.cluster == "embedded" and not (self.settings.reuse or self.settings.keep)

    def scenarios_for(self, test: pytest.Item) -> list[Scenario]:
        return self.scenarios

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[PLAN] = pickle.dumps(self)


def plan_of(config: pytest.Config) -> Plan:
    pickled = getattr(config, "workerinput", {}).get(PLAN)
    return cast("Plan", pickle.loads(pickled) if pickled else config.pluginmanager.get_plugin(PLAN))
