"""A copy of a cluster's objects, kept current by list and watch."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus
from types import TracebackType
from typing import Self

import msgspec

from conformance.classifier.decoding import decode_object
from conformance.classifier.kinds import POD, Kind
from conformance.classifier.objects import Object
from conformance.classifier.snapshot import Scope, Snapshot
from conformance.errors import ConformanceError
from conformance.kube.api import Api, ApiError, Query, Stream
from conformance.kube.listing import list_objects, path_of

# Shorter than the read timeout, so that a quiet watch ends cleanly and a dead one is noticed.
_WATCH_SECONDS = 25
_PAUSE_AFTER_ERROR_SECONDS = 0.5


class _Change(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Mirror:
    """Kinds are watched apart, so the copy can be a moment out of step with itself."""

    def __init__(self, api: Api, kinds: Sequence[Kind]) -> None:
        self._api = api
        self._objects: dict[Kind, dict[str, Object]] = {kind: {} for kind in kinds}
        self._streams: dict[Kind, Stream] = {}
        self._threads: list[threading.Thread] = []
        self._changed: dict[str, threading.Event] = defaultdict(threading.Event)
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        versions = {kind: self._list(kind) for kind in self._objects}
        self._threads = [
            threading.Thread(target=self._follow, args=item, daemon=True) for item in versions.items()
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, _type: object, _error: object, _traceback: TracebackType | None) -> None:
        self._closed.set()
        for stream in list(self._streams.values()):
            stream.interrupt()
        for thread in self._threads:
            thread.join(timeout=1)

    def wait_for_change(self, namespace: str, seconds: float) -> None:
        self._changed[namespace].wait(seconds)
        self._changed[namespace].clear()

    def snapshot(self, namespace: str) -> Snapshot:
        """One namespace, with the nodes and everyone's pods, since those hold room."""
        objects = [
            item
            for kind, items in list(self._objects.items())
            for item in list(items.values())
            if kind is POD or item.namespace in (namespace, "")
        ]
        read = frozenset(kind.plural for kind in self._objects)
        return Snapshot(objects, Scope(self._api.now(), namespace, read))

    def _list(self, kind: Kind) -> str:
        listing = list_objects(self._api, kind)
        self._objects[kind] = {item.metadata.uid: item for item in listing.objects}
        return listing.resource_version

    def _follow(self, kind: Kind, version: str | None) -> None:
        while not self._closed.is_set():
            try:
                version = self._watch(kind, version or self._list(kind))
            except ConformanceError:
                version = None
                self._closed.wait(_PAUSE_AFTER_ERROR_SECONDS)

    def _watch(self, kind: Kind, version: str) -> str:
        query: Query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": _WATCH_SECONDS,
        }
        stream = self._streams[kind] = self._api.stream(path_of(self._api, kind, None), query)
        if self._closed.is_set():
            stream.interrupt()
        for line in stream:
            change: _Change = self._api.decode(line, _Change)
            if change.type == "ERROR":
                raise ApiError("The watch has expired.", HTTPStatus.GONE)
            item = decode_object(kind, change.object)
            version = item.metadata.resource_version
            if change.type == "DELETED":
                self._objects[kind].pop(item.metadata.uid, None)
            elif change.type != "BOOKMARK":
                self._objects[kind][item.metadata.uid] = item
            self._changed[item.namespace].set()
        return version
