"""Empties one of the suite's namespaces of pods, without waiting out their grace periods."""

from http import HTTPStatus

from conformance.classifier.kinds import POD
from conformance.kube.api import Api, ApiError
from conformance.kube.listing import list_objects
from conformance.kube.writing import Address, Writer

# A kubelet goes on counting a pod that was force-deleted, and would turn the next scenario's pod away.
_GRACE_SECONDS = 1


def remove_pods(api: Api, namespace: str) -> bool:
    """One step towards that. True once there is none."""
    writer = Writer(api)
    pods = list_objects(api, POD, namespace).objects
    for pod in pods:
        address = Address("v1", POD.plural, namespace, pod.name)
        if not pod.deleting or pod.metadata.deletion_grace_period_seconds > _GRACE_SECONDS:
            writer.delete(address, _GRACE_SECONDS)
        elif not pod.metadata.deletion_grace_period_seconds:
            try:
                writer.patch(address, {"metadata": {"finalizers": None}})
            except ApiError as error:
                if error.status != HTTPStatus.NOT_FOUND:
                    raise
    return not pods
