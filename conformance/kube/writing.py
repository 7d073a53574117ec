"""Creates, changes and deletes objects of any kind that the cluster serves."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from conformance.errors import ClusterError, suggest
from conformance.kube.api import Api, ApiError, Query
from conformance.kube.listing import collection_path

Manifest = dict[str, Any]
_OPTIONS: Query = {"fieldManager": "pending-conformance", "fieldValidation": "Strict"}


@dataclass(frozen=True)
class Address:
    """Where one object lives. `namespace` is None for a cluster-wide kind."""

    api_version: str
    plural: str
    namespace: str | None
    name: str

    @property
    def collection(self) -> str:
        return collection_path(self.api_version, self.plural, self.namespace)

    @property
    def path(self) -> str:
        return f"{self.collection}/{quote(self.name, safe='')}"


class Writer:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._served: dict[str, dict[str, tuple[str, bool]]] = {}

    def address(self, api_version: str, kind: str, namespace: str, name: str) -> Address:
        if kind not in self._served.get(api_version, {}):
            self._served[api_version] = self._discover(api_version)
        served = self._served[api_version]
        if kind not in served:
            hint = suggest(kind, served) if served else "Check the apiVersion."
            raise ClusterError(f"The cluster does not serve {kind} in {api_version}. {hint}")
        plural, namespaced = served[kind]
        return Address(api_version, plural, namespace if namespaced else None, name)

    def _discover(self, api_version: str) -> dict[str, tuple[str, bool]]:
        listing = self._unless_missing("GET", collection_path(api_version, "", None).rstrip("/"))
        resources = listing["resources"] if listing else ()
        return {r["kind"]: (r["name"], r["namespaced"]) for r in resources if "/" not in r["name"]}

    def get(self, address: Address) -> Manifest | None:
        return self._unless_missing("GET", address.path)

    def create(self, address: Address, manifest: Manifest) -> None:
        self._api.request("POST", address.collection, _OPTIONS, manifest)

    def patch(self, address: Address, changes: Manifest, subresource: str = "") -> None:
        path = f"{address.path}/{subresource}".rstrip("/")
        self._api.request("PATCH", path, _OPTIONS, changes, "application/merge-patch+json")

    def delete(self, address: Address, grace_seconds: int | None = None) -> None:
        """Dependents go in the background. An object that is already gone is no error."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": grace_seconds}
        self._unless_missing("DELETE", address.path, options)

    def _unless_missing(self, method: str, path: str, body: object = None) -> Manifest | None:
        try:
            reply: Manifest = self._api.decode(self._api.request(method, path, body=body), dict)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        return reply
