"""A workload's answer, each time that it changes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Self

from msgspec import Struct

from conformance.classifier import Code, Verdict
from conformance.classifier.model.index import ClusterIndex, key_of, subject_key
from conformance.classifier.model.objects import Event, Object, Pod
from conformance.classifier.model.workloads import Controller, Key
from conformance.classifier.stages.analysis import Analysis

_GONE = "This workload no longer exists."
# Of the waits that another workload, a node or a quota can end.
_HELD_BY_OTHERS = (Code.UNSCHEDULABLE, Code.QUOTA, Code.QUEUED)


class Change(Struct, frozen=True, kw_only=True):
    """The field names are those of `watch -o json`."""

    schema: int = 1
    time: datetime
    namespace: str
    group: str = ""
    kind: str
    name: str
    # None once the workload has gone.
    verdict: Verdict | None
    code: str | None
    cause: str | None
    summary: str

    @classmethod
    def of(cls, key: Key, analysis: Analysis) -> Self:
        diagnosis = analysis.judge([key]) if analysis.knows(key) else None
        first = diagnosis.findings[0] if diagnosis and diagnosis.findings else None
        return cls(
            time=analysis.cluster.now,
            **key._asdict(),
            verdict=diagnosis.verdict if diagnosis else None,
            code=first.code if first else None,
            cause=first.cause if first else None,
            summary=first.summary if first else diagnosis.summary if diagnosis else _GONE,
        )

    @property
    def key(self) -> Key:
        return Key.of(self)

    def repeats(self, other: "Change | None") -> bool:
        answer = self.verdict, self.code, self.cause
        return other is not None and answer == (other.verdict, other.code, other.cause)


def dirty_chains(cluster: ClusterIndex, changed: Sequence[Object]) -> list[Sequence[Key]]:
    """The owner chains of the workloads that changed or had an event, and of all that they own."""
    own = {item for item in changed if isinstance(item, Pod | Controller)}
    keys = {*map(key_of, own), *(subject_key(item) for item in changed if isinstance(item, Event))}
    return list(map(cluster.owner_chain, own.union(*map(cluster.members, keys))))


class ChangeTracker:
    """Follows every top-level workload. One is reported from its first finding until it is `ok` or gone."""

    def __init__(self) -> None:
        self._reported: dict[Key, Change] = {}

    def changes(self, analysis: Analysis, changed: Sequence[Object], is_resync: bool) -> Iterator[Change]:
        """The owners of what changed come first, so that they need not wait for the rest."""
        owners = {chain[-1] for chain in dirty_chains(analysis.cluster, changed)}
        yield from self._judge(analysis, owners)
        if is_resync:
            others = self._reported.keys() | analysis.unstarted.keys()
        else:
            # An object in no namespace, such as a node, concerns all of them.
            namespaces = {item.namespace for item in changed}
            held = (key for key, change in self._reported.items() if change.code in _HELD_BY_OTHERS)
            others = {key for key in held if "" in namespaces or key.namespace in namespaces}
        yield from self._judge(analysis, others - owners)

    def _judge(self, analysis: Analysis, keys: set[Key]) -> Iterator[Change]:
        for key in sorted(keys):
            if key in self._reported or analysis.problems_of(key):
                change, before = Change.of(key, analysis), self._reported.pop(key, None)
                if change.verdict not in (Verdict.OK, None):
                    self._reported[key] = change
                if not change.repeats(before):
                    yield change
