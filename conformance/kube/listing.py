"""Lists one kind, a page at a time."""

from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

import msgspec
import tenacity

from conformance.classifier.decoding import decode_object
from conformance.classifier.kinds import QUEUE_ENTRY, Kind
from conformance.classifier.objects import Object, View
from conformance.kube.api import Api, ApiError, Query

_PAGE_SIZE = 1000


class _ListMetadata(View):
    resource_version: str = ""
    continue_: str = msgspec.field(default="", name="continue")


class _Page(View):
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None


class Listing(NamedTuple):
    objects: list[Object]
    resource_version: str


def collection_path(api_version: str, plural: str, namespace: str | None) -> str:
    root = "/apis" if "/" in api_version else "/api"
    within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}/{api_version}{within}/{plural}"


def path_of(api: Api, kind: Kind, namespace: str | None) -> str:
    api_version = kind.api_version
    if kind is QUEUE_ENTRY:
        api_version = api.get(f"/apis/{kind.group}")["preferredVersion"]["groupVersion"]
    return collection_path(api_version, kind.plural, namespace if kind.namespaced else None)


def _is_expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == HTTPStatus.GONE


# Once the token has expired, the earlier pages belong to another moment and are dropped.
@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_expired), stop=tenacity.stop_after_attempt(3), reraise=True
)
def list_objects(api: Api, kind: Kind, namespace: str | None = None, query: Query | None = None) -> Listing:
    path = path_of(api, kind, namespace)
    objects: list[Object] = []
    paging: Query = {"limit": _PAGE_SIZE}
    while True:
        page: _Page = api.decode(api.request("GET", path, {**(query or {}), **paging}), _Page)
        objects += (decode_object(kind, item) for item in page.items or ())
        if not page.metadata.continue_:
            return Listing(objects, page.metadata.resource_version)
        paging = {"limit": _PAGE_SIZE, "continue": page.metadata.continue_}
