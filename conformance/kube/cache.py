"""A snapshot of a live cluster, kept current by informers."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Self

from msgspec.structs import replace

from conformance.classifier.model.kinds import POD, Kind, is_judged
from conformance.classifier.model.objects import Event, Object
from conformance.classifier.model.snapshot import is_evidence
from conformance.errors import ConformanceError
from conformance.kube.client import Api
from conformance.kube.informer import Informer
from conformance.kube.live_snapshot import LiveSnapshot, Update
from conformance.kube.prerequisites import Lookups
from conformance.kube.sources import Source, first_sources, scope_of, sources_needed

# A verdict can change with no event, when a time limit runs out.
TICK_SECONDS = 0.5
# Lets a burst of changes arrive as one.
_SETTLE_SECONDS = 0.05
# An informer whose request has stalled is left behind.
_CLOSING_SECONDS = 0.2


class InformerCache:
    """Kinds are watched apart, so the copy can be a moment out of step with itself.

    With `alone`, the other namespaces are taken to be empty, which spares cluster-wide watches.
    So are the kinds in `absent`.
    `on_object` gets each object that is listed, added or modified, on its informer's thread.
    """

    def __init__(
        self,
        api: Api,
        namespace: str | None,
        *,
        alone: bool = False,
        absent: Iterable[Kind] = (),
        on_object: Callable[[Object], None] = lambda _item: None,
    ) -> None:
        self._api, self._namespace, self._alone = api, namespace, alone
        self._informers: dict[Source, Informer] = {}
        self._latest: LiveSnapshot | None = None
        self.lookups = Lookups(api)
        # Whether each source was refused, when the latest snapshot was made.
        self._refusals: dict[Source, bool] = {}
        self._taken_as_empty = {Source(POD, elsewhere=True)} if alone else set()
        self.absent = tuple(absent)
        self._taken_as_empty.update(map(Source, self.absent))
        self._changed, self._on_object = threading.Event(), on_object

    def __enter__(self) -> Self:
        for source in first_sources(self._api):
            if source not in self._taken_as_empty:
                self._follow(source)
        return self

    def __exit__(self, *_exception: object) -> None:
        for informer in self._informers.values():
            informer.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for informer in self._informers.values():
            informer.thread.join(max(deadline - time.monotonic(), 0))

    def follow(self, kind: Kind) -> Informer:
        """Only the kinds that the classifier knows enter a snapshot."""
        return self._follow(Source(kind))

    def _follow(self, source: Source) -> Informer:
        if source not in self._informers:
            namespace, query = source.place(self._namespace)
            self._informers[source] = Informer(
                self._api, source.kind, namespace, query, self._changed.set, self._on_object
            )
        return self._informers[source]

    @property
    def trouble(self) -> ConformanceError | None:
        return next(
            (
                informer.error
                for informer in self._informers.values()
                if informer.error and not informer.refused
            ),
            None,
        )

    @property
    def polls_because(self) -> ConformanceError | None:
        return next(filter(None, (informer.polls_because for informer in self._informers.values())), None)

    def wait_for_change(self, seconds: float = TICK_SECONDS) -> None:
        self._changed.wait(seconds)
        time.sleep(_SETTLE_SECONDS)
        self._changed.clear()

    def snapshot(self) -> LiveSnapshot | None:
        """None while any part is out of date, since a grace must not run out on stale objects."""
        if not all(informer.current for informer in self._informers.values()):
            return None
        snapshot = self._latest = self._next_snapshot()
        if (
            needed := sources_needed(snapshot, self._namespace)
            - self._informers.keys()
            - self._taken_as_empty
        ):
            for source in needed:
                if self._alone and source.elsewhere:
                    self._taken_as_empty.add(source)
                else:
                    self._follow(source)
            self._latest = None
            return self.snapshot()
        return snapshot

    def _next_snapshot(self) -> LiveSnapshot:
        refusals = {source: one.refused for source, one in self._informers.items() if is_judged(source.kind)}
        read = [
            source for source in refusals if not refusals[source] and not refusals.get(Source(source.kind))
        ]
        informers = [self._informers[source] for source in read]
        if self._latest and refusals == self._refusals:
            scope = replace(self._latest.scope, taken_at=self._api.now())
            updates = (Update(*map(_kept, update)) for one in informers for update in one.take_updates())
            return self._latest.updated(list(filter(any, updates)), scope)
        self._refusals = refusals
        refused = [source for source in refusals if refusals[source]]
        scope = scope_of(self._api, self._namespace, [*read, *self._taken_as_empty], refused)
        return LiveSnapshot((item for one in informers for item in one.take_objects() if _kept(item)), scope)


def _kept(item: Object | None) -> Object | None:
    return None if isinstance(item, Event) and not is_evidence(item) else item
