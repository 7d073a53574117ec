"""The suite's namespaces, and the label by which a cleanup knows what is the suite's own."""

from collections.abc import Callable
from functools import partial

from conformance.kube.writing import Address, Manifest, Writer
from conformance.time_limits import STEP_SECONDS
from conformance.waiting import wait_until

RUN_LABEL = "conformance.test/run"
NAMESPACE_PREFIX = "conformance-"
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"


def marked(manifest: Manifest, run_id: str) -> Manifest:
    labels = {**(manifest["metadata"].get("labels") or {}), RUN_LABEL: run_id}
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels}}


def namespace_address(name: str) -> Address:
    return Address("v1", "namespaces", None, name)


def await_namespace(
    writer: Writer, name: str, check: Callable[[], None] = lambda: None, patience: int = 1
) -> None:
    """Until both of these exist, a pod is refused or cannot mount its credentials."""
    for plural, needed in (("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")):
        address = Address("v1", plural, name, needed)
        wait_until(partial(writer.get, address), STEP_SECONDS * patience, f"{address} to appear", check)
