"""The pytest plugin. Every pytest run loads it, so it imports nothing slow until a test uses its fixtures."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, cast

import pytest

from conformance.errors import ConformanceError
from conformance.printable import printable_lines
from conformance.session.conductor import TICKET, Conductor
from conformance.session.options import add_options
from conformance.session.owner import Demand, Owner

if TYPE_CHECKING:
    from conformance.clusters.info import ClusterInfo
    from conformance.kube.api import Api
    from conformance.kube.mirror import Mirror
    from conformance.scenario.loading import Scenario
    from conformance.scenario.runner import Runner

_OWNER = pytest.StashKey[Owner]()
_SCENARIO = "conformance_scenario"


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, prefix="conformance-")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        conductor = Conductor(config)
        config.stash[_OWNER] = conductor.owner
        config.pluginmanager.register(conductor, "conformance-conductor")


def _owner(config: pytest.Config) -> Owner:
    if _OWNER not in config.stash:
        from conformance.session.link import LinkClient

        link = LinkClient(getattr(config, "workerinput")[TICKET])  # noqa: B009
        config.add_cleanup(link.close)
        config.stash[_OWNER] = cast("Owner", link)
    return config.stash[_OWNER]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _SCENARIO not in metafunc.fixturenames:
        return
    from conformance.scenario.loading import load_scenarios
    from conformance.scenario.sharding import shard_of

    option = metafunc.config.option
    try:
        scenarios = load_scenarios(option.conformance_scenarios or (), option.conformance_tags or ())
        scenarios = shard_of(scenarios, option.conformance_shard)
    except ConformanceError as error:
        raise pytest.Collector.CollectError(printable_lines(str(error))) from None
    # Those that must run alone come last, so that they do not hold the others up.
    scenarios.sort(key=lambda scenario: scenario.runs_alone)
    metafunc.parametrize(_SCENARIO, scenarios, ids=[scenario.id for scenario in scenarios])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    tests = [item for item in session.items if "conformance_cluster" in getattr(item, "fixturenames", ())]
    if not tests:
        return
    played: dict[str, Scenario] = {
        test.nodeid: test.callspec.params[_SCENARIO]
        for test in tests
        if hasattr(test, "callspec") and _SCENARIO in test.callspec.params
    }
    nodes = max((scenario.nodes for scenario in played.values()), default=1)
    _owner(session.config).ask_for(Demand(nodes, {test: (s.id, s.title) for test, s in played.items()}))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Our errors are written for people, and need no traceback."""
    report = yield
    if call.excinfo and isinstance(call.excinfo.value, ConformanceError) and report.failed:
        from conformance.session.tally import ERRORED

        report.longrepr = printable_lines(str(call.excinfo.value))
        report.user_properties.append((ERRORED, True))
    return report


@pytest.fixture(scope="session")
def conformance_cluster(pytestconfig: pytest.Config) -> ClusterInfo:
    """The run's one cluster: its provider, version, kubeconfig and nodes."""
    return _owner(pytestconfig).cluster_info()


@pytest.fixture(scope="session")
def conformance_api(conformance_cluster: ClusterInfo) -> Iterator[Api]:
    """A client of the run's cluster."""
    from conformance.clusters.readiness import open_api

    with closing(open_api(conformance_cluster.kubeconfig)) as api:
        yield api


@pytest.fixture(scope="session")
def _conformance_mirror(conformance_api: Api) -> Iterator[Mirror]:
    from conformance.classifier.kinds import KINDS, QUEUE_ENTRY
    from conformance.kube.mirror import Mirror

    with Mirror(conformance_api, [kind for kind in KINDS if kind is not QUEUE_ENTRY]) as mirror:
        yield mirror


@pytest.fixture
def conformance_runner(
    request: pytest.FixtureRequest,
    conformance_scenario: Scenario,
    conformance_cluster: ClusterInfo,
    conformance_api: Api,
    _conformance_mirror: Mirror,
) -> Iterator[Runner]:
    """Plays the scenario that the test is parametrized with, and cleans up after it."""
    from conformance.scenario.runner import Runner
    from conformance.scenario.support import why_unsupported

    if reason := why_unsupported(conformance_scenario, conformance_cluster):
        pytest.skip(reason)
    owner = _owner(request.config)
    worker = getattr(request.config, "workerinput", {}).get("workerid", "only")
    owner.take_turn(worker, conformance_scenario.runs_alone)
    try:
        runner = Runner(
            conformance_scenario, conformance_cluster, conformance_api, _conformance_mirror, owner
        )
        yield runner
        owner.keep(request.node.nodeid, runner.recorder.finish())
        runner.clean_up()
    finally:
        owner.end_turn(worker)
