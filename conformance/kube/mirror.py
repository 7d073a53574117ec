"""What `read_snapshot` reads, kept current by list and watch."""

import threading
import time
from typing import Self

from conformance.classifier.kinds import EVENT, KINDS, POD, Kind
from conformance.classifier.snapshot import Scope, Snapshot
from conformance.classifier.unread import awaits_a_node, kinds_in_demand
from conformance.errors import ConformanceError
from conformance.kube.api import Api, Query
from conformance.kube.feed import Feed
from conformance.kube.reading import elsewhere, worth_keeping

# A verdict can change with no event, when a time limit runs out.
TICK_SECONDS = 0.5
# Lets a burst of changes arrive as one.
_SETTLE_SECONDS = 0.05


class Mirror:
    """Kinds are watched apart, so the copy can be a moment out of step with itself.

    With `alone`, the namespace's pods are taken to be all the pods, which spares a cluster-wide watch.
    """

    def __init__(self, api: Api, namespace: str | None, *, alone: bool = False) -> None:
        self._api, self._namespace, self._alone = api, namespace, alone
        self._feeds: dict[tuple[Kind, bool], Feed] = {}
        self._changed = threading.Event()

    def __enter__(self) -> Self:
        for kind in KINDS:
            if not kind.on_demand:
                self.follow(kind)
        return self

    def __exit__(self, *_exception: object) -> None:
        for feed in self._feeds.values():
            feed.close()
        deadline = time.monotonic() + 1
        for feed in self._feeds.values():
            feed.thread.join(max(deadline - time.monotonic(), 0))

    def follow(self, kind: Kind, other_namespaces: bool = False) -> Feed:
        if (kind, other_namespaces) not in self._feeds:
            query: Query = elsewhere(kind, self._namespace) if other_namespaces and self._namespace else {}
            namespace = None if other_namespaces else self._namespace
            self._feeds[kind, other_namespaces] = Feed(self._api, kind, namespace, query, self._changed.set)
        return self._feeds[kind, other_namespaces]

    @property
    def trouble(self) -> ConformanceError | None:
        return next((feed.error for feed in self._feeds.values() if feed.error and not feed.refused), None)

    def wait_for_change(self, seconds: float = TICK_SECONDS) -> None:
        self._changed.wait(seconds)
        time.sleep(_SETTLE_SECONDS)
        self._changed.clear()

    def snapshot(self) -> Snapshot | None:
        """None while any part is out of date, since a grace must not run out on stale objects."""
        own = [
            item
            for (_, other_namespaces), feed in self._feeds.items()
            if not other_namespaces
            for item in list(feed.objects.values())
        ]
        for kind in kinds_in_demand(own):
            self.follow(kind)
        if self._namespace and not self._alone and any(map(awaits_a_node, own)):
            self.follow(POD, True)
            self.follow(EVENT, True)
        if not all(feed.current for feed in self._feeds.values()):
            return None

        feeds = {key: feed for key, feed in self._feeds.items() if key[0] in KINDS}
        read = {key: feed for key, feed in feeds.items() if not feed.refused}
        scope = Scope(
            taken_at=self._api.now(),
            namespace=self._namespace or "",
            read=frozenset(kind.plural for kind, others in read if not others),
            refused=frozenset(kind.plural for kind, others in feeds.keys() - read.keys() if not others),
            all_pods=self._alone or not self._namespace or (POD, True) in read,
        )
        objects = (item for feed in read.values() for item in list(feed.objects.values()))
        return Snapshot(filter(worth_keeping, objects), scope)
