"""Turns scenarios into tests: an ordinary test is parametrized over the files, with their tags as markers."""

import importlib.util
import re
from collections.abc import Callable, Generator
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from conformance.errors import ConformanceError
from conformance.formatting import printable_lines
from conformance.suite import CHECKS, SCENARIOS
from conformance.suite.plugin.settings import Plan, flagged_scenarios
from conformance.suite.scenario.loading import scenario_files
from conformance.suite.scenario.model import Scenario
from conformance.suite.selection import select
from conformance.suite.settings import Settings
from pytest_conformance.config import named_scenarios

_PARAMETER = "conformance_scenario"


def scenario_of(item: pytest.Item) -> Scenario | None:
    found = item.callspec.params.get(_PARAMETER) if hasattr(item, "callspec") else None
    return found if isinstance(found, Scenario) else None


@cache
def _checks() -> ModuleType:
    spec: Any = importlib.util.spec_from_file_location("conformance_checks", CHECKS / "test_scenarios.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class ScenarioFile(pytest.Module):
    """A YAML file, collected as the shipped checks with that one scenario."""

    def funcnamefilter(self, name: str) -> bool:
        # Whatever the project's `python_functions` says.
        return True

    def collect(self) -> list[pytest.Item]:
        name = "test_scenario"
        tests = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=getattr(self.obj, name))
        return list(filter(scenario_of, tests))


class Collection:
    def __init__(self, config: pytest.Config, plan: Plan | None, settings: Callable[[], Settings]) -> None:
        self._config, self._settings = config, settings
        self._selected = plan.scenarios if plan else None
        here = config.invocation_params.dir
        self._by_flag = (
            [path.resolve() for path in plan.settings.scenarios] if plan else flagged_scenarios(config)
        )
        self._named = [path.resolve() for path in named_scenarios(config)]
        self._marker = cache(self._find_marker)
        for path in (path for path in self._by_flag if not path.exists()):
            raise pytest.UsageError(f"--conformance-scenarios: there is no {path}. Check the path.")
        # The shipped checks, where they are named, play the flag's scenarios themselves.
        if not any((here / text.partition("::")[0]).resolve().is_relative_to(CHECKS) for text in config.args):
            config.args += map(str, scenario_files(self._by_flag))

    @cached_property
    def _files(self) -> set[Path]:
        arguments = set(map(Path, self._config.args))
        return {*scenario_files(self._named), *arguments.intersection(scenario_files(self._by_flag))}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest drops an argument that lies within another, and would then pass over a hidden folder."""
        path = collection_path.resolve()
        return False if path.is_dir() and any(one.is_relative_to(path) for one in self._by_flag) else None

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        others = yield
        if others or file_path.resolve() not in self._files:
            return others
        file = ScenarioFile.from_parent(parent, path=file_path)
        file.obj = _checks()
        return [file]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        scenarios = self._select()
        if file := metafunc.definition.getparent(ScenarioFile):
            scenarios = [scenario for scenario in scenarios if scenario.path == file.path.resolve()]
        elif self._named:
            flagged = set(scenario_files(self._by_flag))
            scenarios = [scenario for scenario in scenarios if scenario.path in flagged]
        parameters = [pytest.param(one, id=one.test_id, marks=self._markers(one)) for one in scenarios]
        # With no parameter at all, pytest may be set to fail.
        metafunc.parametrize(_PARAMETER, parameters or [None] * bool(file))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # A project's own test that plays the flag's scenarios takes the place of the shipped checks.
        players = (item for item in items if "conformance_runner" in getattr(item, "fixturenames", ()))
        if any(not item.getparent(ScenarioFile) for item in players):
            named = set(scenario_files(self._named))
            items[:] = [i for i in items if not i.getparent(ScenarioFile) or i.path.resolve() in named]
        folders = cache(self._folders)
        for item in items:
            if scenario := scenario_of(item):
                item.extra_keyword_matches.update(folders(scenario.path.parent))

    def _select(self) -> list[Scenario]:
        """A mistake is raised once, and not again for each file."""
        if self._selected is None:
            self._selected = []
            try:
                self._selected = select(self._settings())
            except ConformanceError as error:
                raise pytest.Collector.CollectError(printable_lines(str(error))) from None
        return self._selected

    def _markers(self, scenario: Scenario) -> list[pytest.MarkDecorator]:
        """A marker that takes arguments, such as `skip`, has an effect that a tag never asked for."""
        return list(filter(None, map(self._marker, scenario.tags)))

    def _find_marker(self, tag: str) -> pytest.MarkDecorator | None:
        known = {re.split(r"[:\s]", line)[0].partition("(")[:2] for line in self._config.getini("markers")}
        if (tag, "(") in known or not re.fullmatch(r"[A-Za-z0-9][\w.+-]*", tag):
            return None
        if (tag, "") not in known:
            self._config.addinivalue_line("markers", f"{tag}: a tag of scenarios")
        marker: pytest.MarkDecorator = getattr(pytest.mark, tag)
        return marker

    def _folders(self, folder: Path) -> set[str]:
        roots = (root for root in (*self._named, *self._by_flag, SCENARIOS) if folder.is_relative_to(root))
        return {folder.name, *chain.from_iterable(folder.relative_to(root).parts for root in roots)}
