"""A scenario's namespace and the objects that it makes. It touches nothing else, and removes them all."""

from collections.abc import Callable
from http import HTTPStatus

from conformance.classifier import Target
from conformance.classifier.kinds import KINDS, POD
from conformance.classifier.objects import Pod
from conformance.classifier.survey import owner_of
from conformance.errors import InputError
from conformance.kube.api import Api, ApiError
from conformance.kube.listing import list_objects
from conformance.kube.writing import Address, Writer
from conformance.scenario.finishing import FINISH_PATCH
from conformance.scenario.format import Manifest

RUN_LABEL = "conformance.test/run"
# A kubelet goes on counting a pod that was force-deleted, and would turn the next scenario's pod away.
_TEARDOWN_GRACE_SECONDS = 1

Await = Callable[[Callable[[], object], str], object]


class Objects:
    def __init__(self, api: Api, namespace: str, run_id: str, cluster_wide: bool, await_: Await) -> None:
        self._api, self._writer, self._await = api, Writer(api), await_
        self._namespace, self._run_id, self._cluster_wide = namespace, run_id, cluster_wide
        self._home = Address("v1", "namespaces", None, namespace)
        self._made: dict[Address, str] = {}

    def open(self) -> None:
        self._create(
            self._home, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self._namespace}}
        )
        # Until both exist, a pod is refused or cannot mount its credentials.
        for plural, name in (("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")):
            self._await_presence(Address("v1", plural, self._namespace, name), True)

    def apply(self, manifest: Manifest) -> None:
        address = self._address(manifest)
        if address in self._made:
            self._writer.patch(address, manifest)
        else:
            self._create(address, manifest)
        if manifest["kind"] == "ResourceQuota":
            # A quota is not enforced until its use has been counted.
            self._await(lambda: self._has_status(address, "used"), f"quota {address.name} to be counted")
        elif manifest["kind"] == "CustomResourceDefinition":
            self._await(lambda: self._is_established(address), f"{address.name} to be served")

    def replace(self, manifest: Manifest) -> None:
        self.delete(f"{manifest['kind']}/{manifest['metadata']['name']}", wait=True)
        self.apply(manifest)

    def patch(self, name: str, changes: Manifest) -> None:
        self._writer.patch(self._find(name), changes)

    def delete(self, name: str, wait: bool) -> None:
        address = self._find(name)
        if self._writer.get(address) is None:
            raise InputError(f"There is no {name} to delete. Check its name.")
        self._writer.delete(address)
        if wait:
            self._await_presence(address, False)
            self._made.pop(address, None)

    def finish(self, name: str) -> None:
        pods = [pod for pod in self._pods() if pod.live and _belongs_to(pod, Target.parse(name))]
        if not pods:
            raise InputError(f"{name} has no live pod to finish. Expect it to be ok first.")
        for pod in pods:
            self._writer.patch(self._pod_address(pod), FINISH_PATCH)

    def close(self) -> None:
        """Returns once the pods have given their room back. The namespace goes in its own time."""
        if self._made.pop(self._home, None) is None:
            return
        # From here on no controller can make a pod in it.
        self._writer.delete(self._home)
        for address in reversed(self._made):
            if address.plural != POD.plural:
                self._writer.delete(address)
        self._await(self._remove_pods, "the scenario's pods to go")

    def _remove_pods(self) -> bool:
        pods = self._pods()
        for pod in pods:
            if not pod.deleting or pod.metadata.deletion_grace_period_seconds > _TEARDOWN_GRACE_SECONDS:
                self._writer.delete(self._pod_address(pod), _TEARDOWN_GRACE_SECONDS)
            elif not pod.metadata.deletion_grace_period_seconds:
                self._drop_finalizers(pod)
        return not pods

    def _drop_finalizers(self, pod: Pod) -> None:
        try:
            self._writer.patch(self._pod_address(pod), {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def _address(self, manifest: Manifest) -> Address:
        metadata = manifest["metadata"]
        namespace = metadata.get("namespace") or self._namespace
        address = self._writer.address(manifest["apiVersion"], manifest["kind"], namespace, metadata["name"])
        if address.namespace != self._namespace and address != self._home and not self._cluster_wide:
            raise InputError(
                f"{manifest['kind']}/{address.name} is outside the scenario's namespace."
                " Leave its namespace out, or add 'cluster-wide' to 'requires'."
            )
        return address

    def _create(self, address: Address, manifest: Manifest) -> None:
        labels = {**(manifest["metadata"].get("labels") or {}), RUN_LABEL: self._run_id}
        self._writer.create(address, manifest | {"metadata": manifest["metadata"] | {"labels": labels}})
        self._made[address] = manifest["kind"]

    def _find(self, name: str) -> Address:
        target = Target.parse(name)
        for address, kind_name in self._made.items():
            if target.matches(kind_name, address.name):
                return address
        for kind in KINDS:
            if kind.namespaced and kind.name == target.kind:
                return Address(kind.api_version, kind.plural, self._namespace, target.name)
        raise InputError(f"This scenario has not applied {name}. Check its kind and name.")

    def _pods(self) -> list[Pod]:
        return [pod for pod in list_objects(self._api, POD, self._namespace).objects if isinstance(pod, Pod)]

    def _pod_address(self, pod: Pod) -> Address:
        return Address("v1", POD.plural, self._namespace, pod.name)

    def _await_presence(self, address: Address, present: bool) -> None:
        what = f"{address.plural}/{address.name} to {'appear' if present else 'go'}"
        self._await(lambda: (self._writer.get(address) is not None) == present, what)

    def _has_status(self, address: Address, key: str) -> object:
        return (self._writer.get(address) or {}).get("status", {}).get(key)

    def _is_established(self, address: Address) -> bool:
        conditions = self._has_status(address, "conditions")
        return isinstance(conditions, list) and any(
            (condition["type"], condition["status"]) == ("Established", "True") for condition in conditions
        )


def _belongs_to(pod: Pod, target: Target) -> bool:
    owner = owner_of(pod)
    return target.matches("Pod", pod.name) or (owner is not None and target.matches(owner.kind, owner.name))
