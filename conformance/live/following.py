"""A fresh look at a cluster each time that something changes, or a time limit may have run out."""

import time
from collections.abc import Callable, Iterator

from conformance.classifier import Snapshot
from conformance.kube.mirror import Mirror

Notify = Callable[[str], None]
# On a large cluster a look takes seconds, and looking must not fill a processor.
_REST_PER_SECOND_OF_WORK = 2


def looks(mirror: Mirror, notify: Notify, deadline: float = float("inf")) -> Iterator[Snapshot]:
    """It yields nothing while the cluster is out of reach, and says when that begins and ends."""
    lost = False
    while (began := time.monotonic()) < deadline:
        snapshot = mirror.snapshot()
        if snapshot is None and not lost and (trouble := mirror.trouble):
            lost = True
            notify(f"Lost the cluster, and trying again. {trouble}")
        if snapshot is not None:
            if lost:
                notify("The cluster answers again.")
            lost, cpu = False, time.thread_time()
            yield snapshot
            rest = (time.thread_time() - cpu) * _REST_PER_SECOND_OF_WORK
            time.sleep(max(min(rest, deadline - began), 0))
        mirror.wait_for_change()
