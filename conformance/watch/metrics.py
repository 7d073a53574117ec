"""What `watch` has found, and whether that is current, as Prometheus metrics."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client import Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from conformance.classifier import Snapshot, Verdict
from conformance.classifier.model.snapshot import could_hide_a_workload
from conformance.classifier.model.workloads import Key, qualified_kind
from conformance.formatting import first_few
from conformance.watch.changes import Change

# Even a quiet cluster is judged again within seconds.
_STALLED_SECONDS = 60
_BUCKETS = (1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 14400)


class _Answer(NamedTuple):
    verdict: Verdict
    code: str
    cause: str


class _Reading(NamedTuple):
    """One whole pass, so that a scrape never sees half of one."""

    # The oldest first.
    answers: dict[Key, _Answer]
    unread: frozenset[str]
    is_blind: bool
    timestamp: float
    monotonic: float


class Metrics(Collector):
    """The watch loop writes, and scrapes read on other threads.

    The last answers stay while the watcher is down, or alerts would resolve as if all were fixed.
    """

    def __init__(self, max_series: int) -> None:
        self._max_series = max_series
        self._reading: _Reading | None = None
        self._is_lost = False
        self._since: dict[Key, float] = {}
        self._time_to_ready = Histogram(
            "conformance_workload_time_to_ready_seconds",
            "Time from when a workload was first seen not to be ok until it was.",
            buckets=_BUCKETS,
            registry=None,
        )

    def recording(
        self, snapshot: Snapshot, changes: Iterable[Change], also_refused: Iterable[str] = ()
    ) -> Iterator[Change]:
        """Hands on the changes of one pass, and publishes them once it has ended."""
        now, answers = time.monotonic(), dict(self._reading.answers if self._reading else {})
        for change in changes:
            yield change
            key = change.key
            if change.verdict is None or change.verdict is Verdict.OK:
                answers.pop(key, None)
                if (since := self._since.pop(key, None)) is not None and change.verdict:
                    self._time_to_ready.observe(now - since)
                continue
            # The first pass cannot tell how long a workload has been waiting.
            if self._reading and key not in answers:
                self._since[key] = now
            answers[key] = _Answer(change.verdict, change.code or "", change.cause or "")
        is_blind = could_hide_a_workload(snapshot, None)
        unread = snapshot.scope.refused.union(also_refused) - snapshot.scope.read
        self._reading = _Reading(answers, unread, is_blind, time.time(), time.monotonic())
        self._is_lost = False

    def record_loss(self) -> None:
        self._is_lost = True

    def why_down(self) -> str | None:
        if self._is_lost:
            return "The cluster does not answer."
        if not (reading := self._reading):
            return "The cluster has not been read yet."
        if (age := time.monotonic() - reading.monotonic) > _STALLED_SECONDS:
            return f"Nothing has been judged for {age:.0f} s."
        if reading.is_blind:
            return f"Workloads may be missed. Not read: {first_few(sorted(reading.unread))}."
        return None

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "conformance_watch_up", "1 if the other metrics are current, else 0.", int(not self.why_down())
        )
        # A count of zero before the first pass would read as all is well.
        if reading := self._reading:
            yield GaugeMetricFamily(
                "conformance_watch_last_sync_timestamp_seconds",
                "When the cluster was last judged.",
                reading.timestamp,
            )
            yield _gauge(
                "conformance_watch_unread",
                "1 for each resource that the watcher may not list.",
                ["resource"],
                {(resource,): 1 for resource in sorted(reading.unread)}.items(),
            )
            yield from self._workloads(reading.answers)
        yield from self._time_to_ready.collect()

    def _workloads(self, answers: dict[Key, _Answer]) -> Iterator[Metric]:
        yield _gauge(
            "conformance_workloads",
            "Workloads that are not ok, including those over the limit of series.",
            _Answer._fields,
            Counter(answers.values()).items(),
        )
        # The worst first, and then the oldest, so that a flood does not displace what is already alerting.
        shown = sorted(answers, key=lambda key: answers[key].verdict.rank)[: self._max_series]
        series = {
            (key.namespace, qualified_kind(key.kind, key.group), key.name, *answers[key]): 1 for key in shown
        }
        yield _gauge(
            "conformance_workload_status",
            "1 for each workload that is not ok.",
            ["namespace", "kind", "name", *_Answer._fields],
            series.items(),
        )
        yield GaugeMetricFamily(
            "conformance_workloads_omitted",
            "Workloads that are not ok and have no series of their own, because of --max-series.",
            len(answers) - len(series),
        )


def _gauge(
    name: str, help: str, labels: Iterable[str], samples: Iterable[tuple[Iterable[str], int]]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, help, labels=list(labels))
    for values, value in samples:
        family.add_metric(list(map(str, values)), value)
    return family
