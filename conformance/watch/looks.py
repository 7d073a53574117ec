"""Looks at a cluster that keeps changing: what each has to go by, and when the next is taken."""

import math
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from conformance.classifier import Policy, Snapshot
from conformance.classifier.model.index import ClusterIndex, key_of, subject_key
from conformance.classifier.model.objects import Event, Object, Pod
from conformance.classifier.model.policy import Problem
from conformance.classifier.model.workloads import Controller, Key
from conformance.classifier.stages.analysis import Analysis
from conformance.kube.cache import TICK_SECONDS, InformerCache
from conformance.kube.live_snapshot import LiveSnapshot, Update
from conformance.watch.expiry import Expiry
from conformance.watch.recording import Readers, Recording, SurveyError

T = TypeVar("T")
Notify = Callable[[str], None]
# The cluster's time is known only to the second. If it goes back by more, a clock was set.
_CLOCK_JITTER = timedelta(seconds=5)
# Changes that come together are cheaper to judge.
_LEAST_SECONDS_APART = 0.2
# The shares of a core that are aimed at: for news, and for the answers that can wait.
_FOR_NEWS, _FOR_CATCHING_UP = 0.08, 0.06
# To keep news prompt, looks are this close whatever they cost, up to half of a core.
_MOST_SECONDS_APART = 0.5
# In processor time. No news is seen meanwhile.
_CATCH_UP_SECONDS = 0.25
# A sum is over one node's pods, of which Kubernetes supports about this many.
_PODS_IN_A_SUM = 250


class Verdicts(Analysis):
    """What was not read is a matter of the whole namespace, and changes no workload's answer."""

    _unread = ()

    @property
    def refusals(self) -> dict[Key, list[Problem]]:
        """Those of the workloads that show only in events."""
        return self._unread_refusals


class _Sums:
    """The results of `ClusterIndex.reusable`, each kept until something that it was read from changes."""

    def __init__(self) -> None:
        self.kept: dict[Hashable, tuple[Any, float]] = {}
        self.readers: Readers[Hashable] = Readers()

    def drop_outdated_by(self, changed: Sequence[Object]) -> None:
        for key in {key for read in self.readers.reads_of(changed) for key in self.readers.of(read)}:
            del self.kept[key]
            self.readers.discard(key)


class _SharedIndex(ClusterIndex):
    def __init__(self, snapshot: Snapshot, expiry: Expiry, policy: Policy, sums: _Sums) -> None:
        super().__init__(snapshot, expiry.now, policy)
        self._expiry, self._sums = expiry, sums

    def reusable(self, compute: Callable[[ClusterIndex, str], T], name: str) -> T:
        key, sums, expiry = (compute, name), self._sums, self._expiry
        if key not in sums.kept or sums.kept[key][1] <= expiry.began:
            sums.kept.pop(key, None)
            sums.readers.discard(key)
            recording = Recording(self.snapshot, expiry.plain_now, _PODS_IN_A_SUM)
            cluster = ClusterIndex(recording, recording.expiry.now, self.policy)
            # So that the sum goes when its node does.
            cluster.node(name)
            try:
                value = compute(cluster, name)
            except SurveyError:
                return compute(self, name)
            sums.kept[key] = value, recording.expiry.at
            sums.readers.add(key, recording.reads)
        found: T
        found, expires = sums.kept[key]
        expiry.within(expires - expiry.began)
        return found


class Look:
    """A snapshot, and how it differs from the one that was looked at before.

    `spare_seconds` is the processor time that it may spend on answers that could wait.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        policy: Policy,
        before: "Look | None" = None,
        spare_seconds: float = math.inf,
    ) -> None:
        self.snapshot, self.policy, self.now = snapshot, policy, snapshot.newest_time()
        self.spare_seconds, self.spent_seconds = spare_seconds, 0.0
        self._version = snapshot.version if isinstance(snapshot, LiveSnapshot) else None
        # A user's rule may consult a clock, or anything else.
        self.is_repeatable = self._version is not None and not policy.rules
        # Each changed object as it was and as it is. None where anything may have changed.
        self.changed: list[Object] | None = None
        self._sums = _Sums()
        if before and isinstance(snapshot, LiveSnapshot) and self.now > before.now - _CLOCK_JITTER:
            updates = snapshot.updates_since(before._version)
            if updates is not None and snapshot.scope.lookups == before.snapshot.scope.lookups:
                self.changed = [item for update in updates if _matters(update) for item in update if item]
                self._sums = before._sums
                self._sums.drop_outdated_by(self.changed)

        # Of all that has been asked of `analysis` so far.
        self.expiry = Expiry(self.now)
        timed = copy(snapshot)
        timed.scope = replace(snapshot.scope, taken_at=self.expiry.now)
        self.analysis = Verdicts(timed, self.expiry.now, policy)
        if self.is_repeatable:
            self.analysis.cluster = _SharedIndex(timed, self.expiry, policy, self._sums)
        else:
            self.expiry.within(0)

    @cached_property
    def touched(self) -> list[Sequence[Key]]:
        """The owner chains of what changed or had an event, and of all that it owns."""
        cluster = self.analysis.cluster
        if self.changed is None:
            return list(map(cluster.owner_chain, (*self.snapshot.all(Pod), *cluster.controllers)))
        return self._owner_chains(self.changed)

    @cached_property
    def stirred(self) -> list[Sequence[Key]]:
        """Those of `touched` that had more than an event said again, which is seldom news."""
        changed = self.changed or ()
        said = Counter((one.metadata.uid, one.text) for one in changed if isinstance(one, Event))
        return self._owner_chains(
            [one for one in changed if not isinstance(one, Event) or said[one.metadata.uid, one.text] == 1]
        )

    def _owner_chains(self, changed: list[Object]) -> list[Sequence[Key]]:
        cluster = self.analysis.cluster
        keys = {subject_key(item) if isinstance(item, Event) else key_of(item) for item in changed}
        own = {item for item in changed if isinstance(item, Pod | Controller)}
        return list(map(cluster.owner_chain, own.union(*map(cluster.members, keys))))


def _matters(update: Update) -> bool:
    """A change to a field that is not read does not."""
    old, new = (
        item and replace(item, metadata=replace(item.metadata, resource_version="")) for item in update
    )
    return not (old and new) or _as_json(old) != _as_json(new)


def _as_json(item: Object) -> bytes:
    return msgspec.json.encode(item, enc_hook=lambda quantity: quantity.text)


def looks(
    cache: InformerCache,
    policy: Policy,
    notify: Notify,
    deadline: float = math.inf,
    is_over: Callable[[], bool] = lambda: False,
) -> Iterator[Look]:
    """It yields nothing while the cluster is out of reach, and says when that begins and ends."""
    look, lost, polls, rested_at = None, False, False, 0.0
    while (began := time.monotonic()) < deadline and not is_over():
        cpu, snapshot = time.thread_time(), cache.snapshot()
        if snapshot is None and not lost and (trouble := cache.trouble):
            lost = True
            notify(f"Lost the cluster, and trying again. {trouble}")
        if not polls and (reason := cache.polls_because):
            polls = True
            notify(f"Watches keep failing, so it lists every few seconds instead. {reason}")
        if snapshot is not None:
            if lost:
                notify("The cluster answers again.")
            cache.lookups.add_to(snapshot)
            lost, look = False, Look(snapshot, policy, look, _CATCH_UP_SECONDS * (began >= rested_at))
            yield look
            on_news = time.thread_time() - cpu - look.spent_seconds
            apart = _LEAST_SECONDS_APART
            # The first look does what no later one does again.
            if look.changed is not None:
                rested_at = max(rested_at, began + look.spent_seconds / _FOR_CATCHING_UP)
                apart = max(apart, min(on_news / _FOR_NEWS, _MOST_SECONDS_APART), 2 * on_news)
            time.sleep(max(min(began + apart, deadline) - time.monotonic(), 0))
        cache.wait_for_change(min(TICK_SECONDS, max(deadline - time.monotonic(), 0)))
