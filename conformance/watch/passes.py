"""When the informer cache is judged: soon after each change, and in full from time to time."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from conformance.classifier import Snapshot
from conformance.classifier.model.objects import Object
from conformance.kube.cache import TICK_SECONDS, InformerCache
from conformance.kube.prerequisites import Lookups

Notify = Callable[[str], None]
# Changes that come together are cheaper to judge.
_LEAST_SECONDS_APART = 0.2
# Passes are spaced so that they keep to these shares of a core, however large the cluster is.
# On a small one, every pass is then a resync.
_SHARE_FOR_CHANGES, _SHARE_FOR_RESYNCS = 0.33, 0.1


class Pass(NamedTuple):
    snapshot: Snapshot
    # Since the pass before, each as it was and as it is.
    changed: list[Object]
    # Whether to judge everything, since a time limit runs out with no change to any object.
    is_resync: bool


def passes(
    cache: InformerCache,
    notify: Notify,
    deadline: float = math.inf,
    is_over: Callable[[], bool] = lambda: False,
    on_loss: Callable[[], None] = lambda: None,
) -> Iterator[Pass]:
    """It yields nothing while the cluster is out of reach, and says when that begins and ends."""
    lookups, is_lost, is_polling = Lookups(cache.api), False, False
    resync_at, seconds_apart = 0.0, _LEAST_SECONDS_APART
    while (began := time.monotonic()) < deadline and not is_over():
        if not is_lost and (error := cache.error):
            is_lost, resync_at = True, 0
            on_loss()
            notify(f"Lost the cluster, and trying again. {error}")
        if not is_polling and (error := cache.polls_because):
            is_polling = True
            notify(f"Watches keep failing, so it lists every few seconds instead. {error}")
        # Taken before the snapshot, so that one that comes in between is not lost.
        changed, is_resync, cpu = cache.take_changes(), began >= resync_at, time.thread_time()
        snapshot = cache.snapshot() if changed or is_resync else None
        if snapshot is not None:
            if is_lost:
                is_lost = False
                notify("The cluster answers again.")
            lookups.add_to(snapshot)
            yield Pass(snapshot, changed, is_resync)
            cost = time.thread_time() - cpu
            if is_resync:
                resync_at = began + cost / _SHARE_FOR_RESYNCS
            else:
                seconds_apart = max(cost / _SHARE_FOR_CHANGES, _LEAST_SECONDS_APART)
            time.sleep(_seconds_until(min(began + seconds_apart, deadline)))
        elif changed:
            resync_at = 0
        cache.wait_for_change(min(TICK_SECONDS, _seconds_until(deadline)))


def _seconds_until(moment: float) -> float:
    return max(moment - time.monotonic(), 0)
