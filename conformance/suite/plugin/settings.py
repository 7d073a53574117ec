"""Where a process of a run gets the run's settings: from a command's plan, or else from pytest's flags."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest

from conformance.errors import InputError
from conformance.suite.flags import read_flags
from conformance.suite.scenario.model import Scenario
from conformance.suite.settings import Settings
from pytest_conformance.config import PLAN, given_flags, named_scenarios

# pytest-kind's flags that stand for none of ours, with the way out of each.
_KIND_REFUSALS = {
    "--cluster-name": "Each run's cluster has a name of its own, so leave it out.",
    "--keep-cluster": "Use --conformance-keep, or `conformance up` with --conformance-reuse.",
    "--kind-bin": "Put that kind on PATH.",
    "--kind-kubectl-bin": "The suite uses no kubectl, so leave it out.",
}


@dataclass(frozen=True, eq=False)
class Plan:
    """A run that a command has chosen and checked. Registered as a plugin, it hands itself to each worker."""

    settings: Settings
    scenarios: list[Scenario]

    @property
    def allows_spare(self) -> bool:
        """Only an embedded cluster is cheap enough to start twice, and --keep counts on one."""
        return self.settings.cluster == "embedded" and not (self.settings.reuse or self.settings.keep)

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[PLAN] = pickle.dumps(self)


def plan_of(config: pytest.Config) -> Plan | None:
    pickled = getattr(config, "workerinput", {}).get(PLAN)
    plan: Plan | None = pickle.loads(pickled) if pickled else config.pluginmanager.get_plugin(PLAN)
    return plan


def settings_from_flags(config: pytest.Config) -> Settings:
    """Collecting reads an existing cluster, so pytest-kind's --kubeconfig must count from the start."""
    texts, kubeconfig = given_flags(config), config.getoption("--kubeconfig", None)
    applies = texts.get("cluster") == "existing" and kubeconfig is not None
    if applies and texts.setdefault("kubeconfig", kubeconfig) != kubeconfig:
        raise InputError("--kubeconfig and --conformance-kubeconfig differ. Give only one.")
    texts["scenarios"] = [*named_scenarios(config), *flagged_scenarios(config)]
    return read_flags(texts)


def flagged_scenarios(config: pytest.Config) -> list[Path]:
    return [
        (config.invocation_params.dir / text).resolve() for text in given_flags(config).get("scenarios", ())
    ]


def with_kind_flags(settings: Settings, config: pytest.Config) -> Settings:
    """pytest-kind's flags come with it into every run, and one that nobody read would be taken to apply."""
    for flag, way_out in _KIND_REFUSALS.items():
        if config.getoption(flag) not in (None, False, "pytest-kind"):
            raise InputError(f"{flag} is pytest-kind's, and does nothing for these tests. {way_out}")
    image, kubeconfig = config.getoption("--kind-image"), config.getoption("--kubeconfig")
    if image and settings.node_image not in (None, image):
        raise InputError("--kind-image and --conformance-node-image differ. Give only one.")
    return replace(
        settings, node_image=settings.node_image or image, kubeconfig=settings.kubeconfig or kubeconfig
    )
