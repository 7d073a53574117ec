"""A scenario's changes to nodes, each undone when it ends."""

from contextlib import ExitStack
from http import HTTPStatus

import msgspec

from conformance.errors import InputError
from conformance.kube.api import Api, ApiError
from conformance.kube.writing import Address, Writer
from conformance.scenario.controls import Controls
from conformance.scenario.format import Manifest, NodeChange
from conformance.scenario.objects import Await

# Kubernetes' own taints come and go with a node's health, and are its to manage.
_MANAGED_TAINTS = "node.kubernetes.io/"


class Nodes:
    def __init__(self, api: Api, controls: Controls, await_: Await) -> None:
        self._writer, self._controls, self._await = Writer(api), controls, await_
        self._undo = ExitStack()
        self._our_taints: dict[str, set[str]] = {}
        self._without_network: set[str] = set()

    def change(self, change: NodeChange) -> None:
        address = Address("v1", "nodes", None, change.name)
        before = self._read(address)
        if change.affects_others and change.name not in self._our_taints:
            self._our_taints[change.name] = set()
            self._undo.callback(self._await_recovery, address)
        if change.offers:
            old = {name: before["status"]["capacity"].get(name) for name in change.offers}
            self._undo.callback(self._offer, address, old)
            self._offer(address, {name: amount.text for name, amount in change.offers.items()})
        if change.labels:
            old = {key: before["metadata"]["labels"].get(key) for key in change.labels}
            self._undo.callback(self._writer.patch, address, {"metadata": {"labels": old}})
            self._writer.patch(address, {"metadata": {"labels": change.labels}})
        if change.cordoned is not None:
            old = {"unschedulable": before["spec"].get("unschedulable")}
            self._undo.callback(self._writer.patch, address, {"spec": old})
            self._writer.patch(address, {"spec": {"unschedulable": change.cordoned}})
        if change.taints is not None:
            self._undo.callback(self._taint, address, [])
            self._taint(address, msgspec.to_builtins(change.taints))
        if change.kubelet:
            self._undo.callback(self._controls.signal_kubelet, change.name, True)
            self._controls.signal_kubelet(change.name, change.kubelet == "running")
        if change.network:
            self._undo.callback(self._set_network, change.name, True)
            self._set_network(change.name, change.network == "working")
        if change.volume_limits:
            self._limit_volumes(change.name, change.volume_limits)

    def restore(self) -> None:
        self._undo.close()

    def _read(self, address: Address) -> Manifest:
        if node := self._writer.get(address):
            return node
        raise InputError(f"There is no node '{address.name}'. Use ${{suite.node}} or ${{suite.otherNode}}.")

    def _offer(self, address: Address, amounts: Manifest) -> None:
        self._writer.patch(address, {"status": {"capacity": amounts, "allocatable": amounts}}, "status")

    def _set_network(self, node: str, working: bool) -> None:
        if working == (node in self._without_network):
            self._controls.set_network(node, working)
            self._without_network ^= {node}

    def _limit_volumes(self, node: str, limits: dict[str, int]) -> None:
        """As a CSI driver would, when it registers."""
        address = Address("storage.k8s.io/v1", "csinodes", None, node)
        old = self._read(address)["spec"].get("drivers") or []
        new = [
            {"name": name, "nodeID": node, "allocatable": {"count": count}} for name, count in limits.items()
        ]
        self._undo.callback(self._writer.patch, address, {"spec": {"drivers": old}})
        self._writer.patch(address, {"spec": {"drivers": old + new}})

    def _taint(self, address: Address, taints: list[Manifest]) -> None:
        """Replaces this scenario's taints. A patch replaces the whole list, so it must be a current one."""
        ours = self._our_taints[address.name]
        ours.update(taint["key"] for taint in taints)

        def attempt() -> bool:
            node = self._read(address)
            others = [taint for taint in node["spec"].get("taints", []) if taint["key"] not in ours]
            version = {"resourceVersion": node["metadata"]["resourceVersion"]}
            try:
                self._writer.patch(address, {"metadata": version, "spec": {"taints": others + taints}})
            except ApiError as error:
                if error.status == HTTPStatus.CONFLICT:
                    return False
                raise
            return True

        self._await(attempt, f"node {address.name} to take its taints")

    def _await_recovery(self, address: Address) -> None:
        def is_open() -> bool:
            taints = self._read(address)["spec"].get("taints", [])
            return not any(taint["key"].startswith(_MANAGED_TAINTS) for taint in taints)

        self._await(is_open, f"node {address.name} to recover")
