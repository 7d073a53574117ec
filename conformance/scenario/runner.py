"""Plays a scenario's steps on a cluster, in a namespace of its own."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import msgspec

from conformance.classifier import Snapshot, Target
from conformance.clusters.info import ClusterInfo
from conformance.errors import ClusterError, ConformanceError
from conformance.kube.api import Api
from conformance.kube.mirror import Mirror
from conformance.kube.reading import read_snapshot
from conformance.registry.behaviour import Serving
from conformance.scenario.controls import Controls
from conformance.scenario.finishing import finishable
from conformance.scenario.format import Delete, Expect, Manifest, Need, Step, decode_value, encode_value
from conformance.scenario.loading import Scenario
from conformance.scenario.nodes import Nodes
from conformance.scenario.objects import Objects
from conformance.scenario.observation import Observation, observe
from conformance.scenario.placeholders import Placeholders
from conformance.scenario.record import Recorder
from conformance.scenario.watching import Watch
from conformance.waiting import wait_until

# For what a step waits on by the way: an object to go, a quota to be counted.
_STEP_SECONDS = 90


class Runner:
    def __init__(
        self, scenario: Scenario, cluster: ClusterInfo, api: Api, mirror: Mirror, controls: Controls
    ) -> None:
        self._scenario, self._api, self._mirror, self._controls = scenario, api, mirror, controls
        # It does not hold the scenario's name, since the classifier sees it.
        self.namespace = f"conformance-{secrets.token_hex(5)}"
        self.recorder = Recorder()
        self._placeholders = Placeholders(self.namespace, cluster.nodes)
        self._objects = Objects(
            api, self.namespace, cluster.run_id, Need.CLUSTER_WIDE in scenario.needs, self._await
        )
        self._nodes = Nodes(api, controls, self._await)
        self._to_finish = [Target.parse(step.finish) for _, step in scenario.steps if step.finish]

    def play(self) -> Iterator[Observation]:
        """Yields how each `expect` ended. The cluster stays as it is until the caller asks for more."""
        self._objects.open()
        for line, written in self._scenario.steps:
            fields = self._placeholders.fill(msgspec.to_builtins(written, enc_hook=encode_value))
            step = msgspec.convert(fields, Step, dec_hook=decode_value)
            try:
                if step.expect:
                    yield self._expect(line, step.expect)
                else:
                    self._act(step)
            except ConformanceError as error:
                raise ClusterError(f"{self._scenario.location(line)}: {error}") from None

    def clean_up(self) -> None:
        """Pods cannot go while a pull is held or a kubelet is frozen, so those come first."""
        try:
            self._controls.check_cluster()
        except ClusterError:
            # The cluster is going, and takes everything with it.
            return
        with ExitStack() as rest:
            rest.callback(self._objects.close)
            rest.callback(self._nodes.restore)
            self._controls.withdraw_images(f"{self.namespace}/")

    def _act(self, step: Step) -> None:
        for manifest in step.apply or ():
            self._objects.apply(self._prepared(manifest))
        for manifest in step.replace or ():
            self._objects.replace(self._prepared(manifest))
        if step.patch:
            self._objects.patch(step.patch.object, step.patch.merge)
        elif step.delete:
            delete = Delete(step.delete) if isinstance(step.delete, str) else step.delete
            self._objects.delete(delete.object, delete.wait)
        elif step.finish:
            self._objects.finish(step.finish)
        elif step.serve:
            serving = Serving(step.serve.behaviour, step.serve.size.milli // 1000)
            self._controls.serve_image(self._repository(step.serve.image), serving)
        elif step.release:
            self._controls.release_image(self._repository(step.release))
        elif step.node:
            self._nodes.change(step.node)

    def _prepared(self, manifest: Manifest) -> Manifest:
        will_finish = any(t.matches(manifest["kind"], manifest["metadata"]["name"]) for t in self._to_finish)
        return finishable(manifest) if will_finish else manifest

    def _repository(self, image: str) -> str:
        return f"{self.namespace}/{image}"

    def _expect(self, line: int, expect: Expect) -> Observation:
        def look(snapshot: Snapshot) -> Observation:
            self._controls.check_cluster()
            sent = {image: self._controls.bytes_sent(self._repository(image)) for image in expect.downloaded}
            seen = observe(self._scenario.location(line), expect, snapshot, sent)
            self.recorder.saw(line, seen)
            self._controls.show(self._scenario.id, f"line {line}: {seen.status}")
            return seen

        read = partial(read_snapshot, self._api, self.namespace)
        outcome = Watch(self._mirror, self.namespace, read, look).outcome(expect)
        self.recorder.concluded(outcome)
        return outcome

    def _await(self, probe: Callable[[], object], what: str) -> object:
        def checked() -> object:
            self._controls.check_cluster()
            return probe()

        return wait_until(checked, _STEP_SECONDS, what)
