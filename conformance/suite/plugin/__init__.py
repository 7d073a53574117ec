"""The pytest plugin, as each process of a run has it. `pytest_conformance` loads it when it is needed."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property

import msgspec
import pytest

from conformance.errors import INTERRUPTED, ClusterError, ConformanceError
from conformance.formatting import printable_lines
from conformance.kube.client import Api
from conformance.report.results import Outcome
from conformance.suite import rpc
from conformance.suite.external_classifier import ExternalClassifier
from conformance.suite.plugin.collection import Collection, scenario_of
from conformance.suite.plugin.manager import ClusterManager, ClusterRequest, Control, wants_spare
from conformance.suite.plugin.sandbox import Sandbox
from conformance.suite.plugin.settings import settings_of
from conformance.suite.plugin.waivers import Waivers
from conformance.suite.providers.base import ClusterInfo
from conformance.suite.providers.processes import block_stops, stops_as_interrupts
from conformance.suite.record import ERRORED
from conformance.suite.runner import Runner
from conformance.suite.scenario.model import Scenario
from conformance.suite.steps.base import Need, UnsupportedError
from conformance.suite.support import Support, must_run_alone, why_no_device
from pytest_conformance.plugin import CHANNEL

_FAILED = pytest.StashKey[bool]()


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._worker = getattr(config, "workerinput", {})
        self._tests: list[pytest.Item] = []
        self._support: Support | None = None
        self._control = cache(self._find_control)
        self.collection = Collection(config)
        config.pluginmanager.register(self, "conformance-tests")
        config.pluginmanager.register(self.collection, "conformance-collection")
        config.pluginmanager.register(Waivers(config), "conformance-waivers")
        if self._worker:
            # A signal to the whole process group would otherwise end a worker with no clean-up.
            handlers = ExitStack()
            handlers.enter_context(stops_as_interrupts())
            config.add_cleanup(handlers.close)
        else:
            from conformance.suite.plugin.controller import Controller  # Slow to import, for every worker.

            self.controller = Controller(config)
            config.pluginmanager.register(self.controller, Controller.NAME)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """`conformance run` holds signals back in each process until here, where pytest can end in order."""
        try:
            if self._config.option.conformance_screen:
                block_stops(False)
        except KeyboardInterrupt:
            if self._worker:
                raise
            pytest.exit("stopped by a signal", INTERRUPTED)

    def request_cluster(self, tests: list[pytest.Item]) -> None:
        self._tests = tests
        scenarios = {test.nodeid: scenario for test in tests if (scenario := scenario_of(test))}
        request = ClusterRequest.of(
            scenarios,
            plain_tests=[test.nodeid for test in tests if test.nodeid not in scenarios],
            spare=wants_spare(self._config, scenarios.values()),
            uses_pytest_kind=any(
                "kind_cluster" in getattr(t, "fixturenames", ()) for t in tests[0].session.items
            ),
        )
        if self._worker:
            self._worker[CHANNEL].send(msgspec.to_builtins(request))
        else:
            self.controller.request = request

    @cached_property
    def manager(self) -> ClusterManager:
        if not self._tests:
            raise ClusterError("No cluster was started. Name the fixture among the test's arguments.")
        return rpc.proxy(self._endpoint, "manager") if self._worker else self.controller.manager

    @cached_property
    def _endpoint(self) -> rpc.Endpoint:
        endpoint: rpc.Endpoint = self._worker[CHANNEL].receive()
        return endpoint

    def _find_control(self, number: int) -> Control:
        return (
            rpc.proxy(self._endpoint, f"control{number}") if self._worker else self.manager.controls[number]
        )

    @contextmanager
    def runner(self, test: pytest.Item, scenario: Scenario, api: Api) -> Iterator[Runner]:
        manager, worker = self.manager, self._worker.get("workerid", "")
        self._skip_unless_supported(scenario, api)
        if self._external and scenario.steps and (reason := self._external.why_unsupported(scenario)):
            pytest.skip(reason)
        setup_namespace = self._setup_namespace(scenario)
        with ExitStack() as stack:
            alone, place = must_run_alone(scenario, self._cluster), test.session.items.index(test)
            number = manager.acquire_nodes(worker, alone, place)
            stack.callback(manager.release_nodes, worker)
            if reason := why_no_device(scenario, self._cluster, api):
                pytest.skip(reason)
            control = self._control(number)
            cluster = control.cluster_info()
            api = stack.enter_context(closing(cluster.open_api())) if number else api
            runner = Runner(scenario, cluster, api, control, self._external, setup_namespace)
            stack.callback(self._clean_up, test, scenario, runner)
            yield runner
            manager.record(test.nodeid, runner.recorder.finish(test.stash.get(_FAILED, False)))

    def _setup_namespace(self, scenario: Scenario) -> str:
        if not scenario.setup:
            return ""
        result = self.manager.setup_result(str(scenario.setup.path))
        if result.outcome is not Outcome.PASSED:
            raise (UnsupportedError if result.outcome is Outcome.UNSUPPORTED else ClusterError)(
                result.message
            )
        return result.namespace

    def _clean_up(self, test: pytest.Item, scenario: Scenario, runner: Runner) -> None:
        if not (test.stash.get(_FAILED, False) and settings_of(self._config).keep):
            runner.clean_up()
            return
        runner.stop_watching()
        self.manager.keep(scenario.id, runner.namespace)
        if runner.takes_room or scenario.needs & {Need.CLUSTER_WIDE, Need.DISRUPTION}:
            self.manager.refuse_nodes(f"Not run: {scenario.id} was kept, and could disturb it.")

    @contextmanager
    def sandbox(self, test: pytest.Item, api: Api) -> Iterator[Sandbox]:
        scenario = Scenario(test.path)
        with self.runner(test, scenario, api) as runner:
            runner.open()
            yield Sandbox(runner, scenario, lambda so_far: self._skip_unless_supported(so_far, api))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Our errors are written for people, and need no traceback."""
        if call.excinfo and isinstance(call.excinfo.value, UnsupportedError):
            reason = str(call.excinfo.value)
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.skip(reason), call.when).excinfo
        report = yield
        if report.failed:
            item.stash[_FAILED] = True
            if call.excinfo and isinstance(call.excinfo.value, ConformanceError):
                report.longrepr = printable_lines(str(call.excinfo.value))
                report.user_properties.append((ERRORED, True))
            if item in self._tests and self.manager.is_down():
                item.session.shouldstop = "the cluster is down"
        return report

    @cached_property
    def _cluster(self) -> ClusterInfo:
        return self.manager.cluster_info()

    @cached_property
    def _external(self) -> ExternalClassifier | None:
        return settings_of(self._config).external_classifier()

    def _skip_unless_supported(self, scenario: Scenario, api: Api) -> None:
        self._support = self._support or Support(self._cluster, api)
        if reason := self._support.why_unsupported(scenario):
            pytest.skip(reason)
