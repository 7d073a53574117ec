"""A scenario's steps as methods, for a test that is written in Python."""

import inspect
from collections.abc import Callable
from dataclasses import replace

import msgspec

from conformance.classifier import Diagnosis
from conformance.errors import InputError
from conformance.scenario.format import Manifest, Need, Step, decode_value
from conformance.scenario.loading import Scenario, needs_of_step
from conformance.scenario.observation import Observation
from conformance.scenario.runner import Runner
from conformance.scenario.sense import problem_with


class Sandbox:
    """A namespace of the test's own. Placeholders are filled in, as they are in a file."""

    def __init__(
        self,
        runner: Runner,
        scenario: Scenario,
        require: Callable[[Scenario], None],
        demand: Callable[[Observation], None],
    ) -> None:
        self._runner, self._scenario, self._require, self._demand = runner, scenario, require, demand
        self.name = runner.namespace

    def apply(self, *manifests: Manifest) -> None:
        self._perform({"apply": manifests})

    def step(self, **step: object) -> None:
        """Any other step, as in `step(delete="Job/work")`."""
        self._perform(step)

    def expect(self, **claims: object) -> Diagnosis:
        """Waits for the classifier's answer, and fails the test with the evidence if it does not come."""
        seen = self._perform({"expect": claims})
        assert seen
        return seen.diagnosis or seen.of_namespace

    def _perform(self, fields: dict[str, object]) -> Observation | None:
        line = inspect.stack(0)[2].lineno
        where = self._scenario.location(line)
        try:
            step = msgspec.convert(fields, Step, dec_hook=decode_value)
            needs = needs_of_step(step)
        except (msgspec.ValidationError, ValueError) as error:
            raise InputError(f"{where}: {error}") from None
        if problem := problem_with(step):
            raise InputError(f"{where}: {problem[1]}")
        if step.finish or needs & {Need.NODE_TO_ITSELF, Need.TWO_NODES, Need.LARGE_IMAGE}:
            raise InputError(
                f"{where}: This step must be known before the test begins. Put it in a scenario file."
            )
        self._require(replace(self._scenario, needs=frozenset(needs), steps=((line, step),)))
        if seen := self._runner.perform(line, step):
            self._demand(seen)
        return seen
