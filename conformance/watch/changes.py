"""A workload's answer, each time that it changes."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from conformance.classifier import Policy, Verdict
from conformance.classifier.model.objects import LONG_AGO
from conformance.classifier.model.workloads import Key
from conformance.classifier.stages.analysis import Analysis
from conformance.kube.cache import InformerCache
from conformance.kube.client import Api
from conformance.kube.snapshots import read_snapshot
from conformance.watch.answers import Answers
from conformance.watch.conditions import ConditionWriter
from conformance.watch.looks import Look, Notify, looks

_GONE = "This workload no longer exists."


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
    def of(cls, key: Key, examination: Analysis, time: datetime) -> Self:
        diagnosis = examination.diagnose([key]) if examination.knows(key) else None
        first = diagnosis.findings[0] if diagnosis and diagnosis.findings else None
        return cls(
            time=time,
            **key._asdict(),
            verdict=diagnosis.verdict if diagnosis else None,
            code=first.code if first else None,
            cause=first.cause if first else None,
            summary=first.summary if first else diagnosis.summary if diagnosis else _GONE,
        )

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.kind, self.name, self.group)

    def repeats(self, other: "Change | None") -> bool:
        answer = self.verdict, self.code, self.cause
        return other is not None and answer == (other.verdict, other.code, other.cause)


def undated(analysis: Analysis, key: Key) -> Change:
    """An answer is kept for many looks, and gets its time when it is reported."""
    return Change.of(key, analysis, LONG_AGO)


class _Answer(NamedTuple):
    change: Change
    has_finding: bool
    # The workloads that its chains lead through, as they are written there.
    holders: frozenset[str]

    @classmethod
    def of(cls, analysis: Analysis, key: Key) -> Self:
        problems = analysis.problems_of(key)
        holders = frozenset(link.partition(" holds ")[0] for problem in problems for link in problem.chain)
        return cls(undated(analysis, key), bool(problems), holders)


class ChangeTracker:
    """Follows every top-level workload. One is spoken of from its first finding until it starts or goes."""

    def __init__(self) -> None:
        self._answers = Answers(_Answer.of)
        self._unstarted: dict[Key, Change] = {}
        self._holders: dict[Key, frozenset[str]] = {}

    def changes(self, look: Look) -> Iterator[Change]:
        news = self._answers.advance(look) | {owners[-1] for owners in look.touched}
        news.update(one.owner_chain[-1] for found in look.analysis.refusals.values() for one in found)
        # At the start, what has something to say goes before the many that have not.
        first = look.analysis.unstarted.keys() if look.changed is None else set()
        changed: set[str] = set()
        for key in (*sorted(first), *sorted(news.difference(first))):
            for change in self._change_of(look, key):
                changed.add(str(key))
                yield change
        # Of the answers that could wait, these are the likeliest to have changed.
        behind = [key for key, holders in self._holders.items() if not changed.isdisjoint(holders)]
        for key in self._answers.catch_up(look, first=behind):
            yield from self._change_of(look, key)

    def _change_of(self, look: Look, key: Key) -> Iterator[Change]:
        answer, has_finding, holders = self._answers.get(look, key)
        self._holders.pop(key, None)
        if holders:
            self._holders[key] = holders
        if (has_finding or key in self._unstarted) and not answer.repeats(self._unstarted.get(key)):
            self._unstarted[key] = replace(answer, time=look.now)
            yield self._unstarted[key]
        if answer.verdict in (Verdict.OK, None):
            self._unstarted.pop(key, None)
        if answer.verdict is None:
            self._answers.forget(key)


def watch_changes(
    api: Api, namespace: str | None, policy: Policy, surface: str | None, notify: Notify
) -> Iterator[Change]:
    """It begins with whatever has not started, and never ends."""
    # A cluster that cannot be read at the start is an error. Later, it is waited for.
    if refused := read_snapshot(api, namespace).scope.refused:
        notify(f"Not read: {', '.join(sorted(refused))}.")
    tracker = ChangeTracker()
    with InformerCache(api, namespace) as cache:
        owners = ConditionWriter(api, cache, surface, namespace, notify) if surface else None
        for look in looks(cache, policy, notify):
            if owners:
                owners.update(look)
            yield from tracker.changes(look)
