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
_ELSEWHERE = {POD: "status.phase!=Succeeded,status.phase!=Failed", EVENT: "involvedObject.kind=Pod"}


def elsewhere(kind: Kind, namespace: str) -> Query:
    """Selects what matters of other namespaces: the pods that hold room, and their events."""
    return {"fieldSelector": f"metadata.namespace!={namespace},{_ELSEWHERE[kind]}"}


def worth_keeping(item: Object) -> bool:
    return not isinstance(item, Event) or is_evidence(item)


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
            if not error.is_not_for_us:
                raise
            self.refused[kind] = error

    def widen(self, kind: Kind, namespace: str) -> list[Object] | None:
        """Adds the objects of other namespaces, if we may see them."""
        try:
            others = list_objects(self.api, kind, None, elsewhere(kind, namespace)).objects
        except ApiError as error:
            if not error.is_not_for_us:
                raise
            return None
        self.found.setdefault(kind, []).extend(others)
        return others

    @property
    def objects(self) -> list[Object]:
        return [item for items in self.found.values() for item in items]


def read_snapshot(
    api: Api, namespace: str | None, *, also: Iterable[Kind] = (), all_pods: bool = False
) -> Snapshot:
    """A kind that we may not list is left unread. Any other failure is an error.

    `also` and `all_pods` ask for what is otherwise read only where a waiting workload needs it.
    """
    reader = _Reader(api)
    # Alone and first, so that a cluster that is down costs one timeout.
    reader.read([POD], namespace)
    reader.read((kind for kind in KINDS if not kind.on_demand and kind is not POD), namespace)
    if all(kind in reader.refused for kind in (POD, *CONTROLLERS)):
        raise ClusterError(
            f"{reader.refused[POD]}\nName a namespace that you may read with -n, or ask for the `view` role."
        )
    reader.read(kinds_in_demand(reader.objects) | set(also), namespace)

    all_pods = all_pods or namespace is None or any(map(awaits_a_node, reader.found.get(POD, ())))
    if namespace and all_pods:
        others = reader.widen(POD, namespace)
        all_pods = others is not None
        if EVENT in reader.found and any(
            isinstance(pod, Pod) and not has_started(pod) for pod in others or ()
        ):
            reader.widen(EVENT, namespace)
    if namespace and not any(items for kind, items in reader.found.items() if kind.namespaced):
        _check_exists(api, namespace)

    scope = Scope(
        taken_at=api.now(),
        namespace=namespace or "",
        read=frozenset(kind.plural for kind in reader.found),
        refused=frozenset(kind.plural for kind in reader.refused),
        all_pods=all_pods,
    )
    return Snapshot(filter(worth_keeping, reader.objects), scope)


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
