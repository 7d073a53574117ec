"""The step that changes a node until the scenario ends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from conformance.classifier.model.quantity import Quantity
from conformance.kube.permissions import Permission
from conformance.kube.writing import Writer
from conformance.suite.providers.node_changes import NodeChanges, Undo
from conformance.suite.steps.base import Need, Section, Step, StepContext

# Kubernetes' own taints come and go with a node's health, and are its to manage.
_MANAGED_TAINTS = "node.kubernetes.io/"
_NOT_READY = f"{_MANAGED_TAINTS}not-ready"


class NodeTaint(Section):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class ChangeNode(Step):
    key = "node"

    name: str = "${suite.node}"
    offers: dict[str, Quantity] = {}
    labels: dict[str, str] = {}
    taints: list[NodeTaint] | None = None
    cordoned: bool | None = None
    kubelet: Literal["stopped", "running"] | None = None
    network: Literal["broken", "unconfigured", "working"] | None = None
    rejoin: bool | None = None
    volume_limits: dict[str, int] | None = None

    def needs(self) -> set[Need]:
        is_drastic = self.kubelet or self.network or self.rejoin
        needs = {Need.DISRUPTION, Need.THROWAWAY, Need.NODE_TO_ITSELF} if is_drastic else {Need.DISRUPTION}
        felt_by_others = (self.taints, self.cordoned, self.volume_limits)
        return needs | {Need.NODE_TO_ITSELF for change in felt_by_others if change is not None}

    def permissions(self, earlier: Sequence[Step], writer: Writer) -> Iterator[Permission]:
        yield Permission("patch", "nodes")
        if self.offers:
            yield Permission("patch", "nodes/status")
        if self.volume_limits:
            yield from (Permission(verb, "csinodes", "storage.k8s.io") for verb in ("get", "patch"))

    def describe(self) -> Iterator[str]:
        keys = [key for key, value in self.fields().items() if key != "name" and value not in (None, {})]
        yield f"a change to node {self.name} ({', '.join(keys)})"

    def run(self, context: StepContext) -> None:
        node = context.shared((NodeChanges, self.name), lambda: self._begin(context))
        if self.offers:
            node.offer({name: amount.text for name, amount in self.offers.items()})
        if self.labels:
            node.label(self.labels)
        if self.cordoned is not None:
            node.cordon(self.cordoned)
        if self.taints is not None:
            node.taint(msgspec.to_builtins(self.taints))
        if self.kubelet:
            context.undo.callback(context.control.cluster.signal_kubelet, self.name, True)
            context.control.cluster.signal_kubelet(self.name, self.kubelet == "running")
        if self.network:
            context.undo.callback(self._set_network, context, node, "working")
            self._set_network(context, node, self.network)
        if self.rejoin:
            node.register_anew()
            self._await_report(context, node)
        if self.volume_limits:
            node.limit_volumes(self.volume_limits)

    def _begin(self, context: StepContext) -> NodeChanges:
        namespace = context.namespace
        node = NodeChanges(namespace.writer, self.name, namespace.name, Undo(context.cluster.run_id))
        before = _managed_taints(node)
        context.undo.callback(
            namespace.wait_until, lambda: _managed_taints(node) <= before, f"node {self.name} to recover"
        )
        context.undo.callback(node.restore)
        return node

    def _set_network(self, context: StepContext, node: NodeChanges, wanted: str) -> None:
        states = self._network_states(context)
        was = states[self.name]
        if (was == "broken") != (wanted == "broken"):
            context.control.cluster.set_network(self.name, wanted != "broken")
        states[self.name] = wanted
        if (was == "unconfigured") != (wanted == "unconfigured"):
            context.control.cluster.set_network_config(self.name, wanted != "unconfigured")
            self._await_report(context, node)

    def _await_report(self, context: StepContext, node: NodeChanges) -> None:
        """Until its kubelet has said how it is, and the control plane has closed or opened it to match."""
        is_ready = self._network_states(context)[self.name] != "unconfigured"

        def has_settled() -> bool:
            conditions = node.read()["status"].get("conditions") or ()
            said = [one["status"] for one in conditions if one["type"] == "Ready"]
            return said == [str(is_ready)] and is_ready != (_NOT_READY in _managed_taints(node))

        context.namespace.wait_until(has_settled, f"node {self.name} to report")

    @staticmethod
    def _network_states(context: StepContext) -> dict[str, str]:
        return context.shared("each node's network", lambda: defaultdict(lambda: "working"))


def _managed_taints(node: NodeChanges) -> set[str]:
    keys = (taint["key"] for taint in node.read()["spec"].get("taints", []))
    return {key for key in keys if key.startswith(_MANAGED_TAINTS)}
