"""Reads what the classifier needs from a live cluster, with list requests alone."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from conformance.classifier.kinds import CONTROLLERS, EVENT, KINDS, POD, Kind
from conformance.classifier.objects import Event, Object, Pod
from conformance.classifier.rules.bound import has_started
from conformance.classifier.snapshot import Scope, Snapshot
from conformance.classifier.unread import awaits_a_node, is_evidence, kinds_in_demand
from conformance.errors import ClusterError, InputError
from conformance.kube.api import Api, ApiError, Query
from conformance.kube.listing import collection_path, list_objects

_AT_ONCE = 4
_NOT_FOR_US = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class _Reader:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.found: dict[Kind, list[Object]] = {}
        self.refused: dict[Kind, ApiError] = {}

    def read(self, kinds: Iterable[Kind], namespace: str | None) -> None:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(lambda kind: self._read(kind, namespace), kinds))

    def _read(self, kind: Kind, namespace: str | None) -> None:
        try:
            self.found[kind] = list_objects(self.api, kind, namespace).objects
        except ApiError as error:
            if error.status not in _NOT_FOR_US:
                raise
            self.refused[kind] = error

    def widen(self, kind: Kind, namespace: str, selector: str) -> list[Object] | None:
        """Adds the objects of other namespaces, if we may see them."""
        query: Query = {"fieldSelector": f"metadata.namespace!={namespace},{selector}"}
        try:
            others = list_objects(self.api, kind, None, query).objects
        except ApiError as error:
            if error.status not in _NOT_FOR_US:
                raise
            return None
        self.found.setdefault(kind, []).extend(others)
        return others

    @property
    def objects(self) -> list[Object]:
        return [item for items in self.found.values() for item in items]


def read_snapshot(api: Api, namespace: str | None) -> Snapshot:
    """A kind that we may not list is left unread. Any other failure is an error."""
    reader = _Reader(api)
    # Alone and first, so that a cluster that is down costs one timeout.
    reader.read([POD], namespace)
    reader.read((kind for kind in KINDS if not kind.on_demand and kind is not POD), namespace)
    if all(kind in reader.refused for kind in (POD, *CONTROLLERS)):
        raise ClusterError(
            f"{reader.refused[POD]}\nName a namespace that you may read with -n, or ask for the `view` role."
        )
    reader.read(kinds_in_demand(reader.objects), namespace)

    all_pods = namespace is None
    if namespace and any(map(awaits_a_node, reader.found.get(POD, ()))):
        others = reader.widen(POD, namespace, "status.phase!=Succeeded,status.phase!=Failed")
        all_pods = others is not None
        if EVENT in reader.found and any(
            isinstance(pod, Pod) and not has_started(pod) for pod in others or ()
        ):
            reader.widen(EVENT, namespace, "involvedObject.kind=Pod")
    if namespace and not any(items for kind, items in reader.found.items() if kind.namespaced):
        _check_exists(api, namespace)

    scope = Scope(
        taken_at=api.now(),
        namespace=namespace or "",
        read=frozenset(kind.plural for kind in reader.found),
        refused=frozenset(kind.plural for kind in reader.refused),
        all_pods=all_pods,
    )
    return Snapshot(
        (item for item in reader.objects if not isinstance(item, Event) or is_evidence(item)), scope
    )


def _check_exists(api: Api, namespace: str) -> None:
    """A misspelt namespace lists as empty, which would read as all is well."""
    try:
        api.request("GET", collection_path("v1", "", namespace).rstrip("/"))
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise InputError(
                f"Namespace '{namespace}' does not exist. See `kubectl get namespaces`."
            ) from None
        if error.status != HTTPStatus.FORBIDDEN:
            raise
