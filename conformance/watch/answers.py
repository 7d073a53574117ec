"""Answers about workloads, each kept until something that it was read from changes, or its time comes.

Most are recorded, and rest on a few objects. One that takes a survey of the cluster, as a wait for room does,
rests on everything. It is worked out again at once if its own objects change, and else in spare time.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from conformance.classifier.model.objects import Object
from conformance.classifier.model.policy import Problem
from conformance.classifier.model.workloads import Key
from conformance.classifier.stages.analysis import Analysis
from conformance.watch.looks import Look, Verdicts
from conformance.watch.recording import Read, Readers, Recording, SurveyError

T = TypeVar("T")
_MOST_HURRIED = 100


def _refusals_under(key: Key) -> Read:
    return Read(Object, None, key)


class _NoRefusals(dict[Key, list[Problem]]):
    """Finding the workloads that show only in events takes a survey, so the look does that for all."""

    def __init__(self, look: Look, recording: Recording) -> None:
        self._found, self._recording = look.analysis.refusals, recording

    def __contains__(self, key: Any) -> bool:
        if key in self._found:
            raise SurveyError
        self._recording.note(_refusals_under(key), 0)
        return False

    def get(self, key: Key, default: Any = None) -> Any:
        return key in self or default


class _Recorded(Verdicts):
    """It shares no table with another workload, so all that it reads is seen."""

    def __init__(self, look: Look, recording: Recording) -> None:
        super().__init__(recording, recording.expiry.now, look.policy)
        self._unread_refusals = _NoRefusals(look, recording)


class Answers(Generic[T]):
    def __init__(self, ask: Callable[[Analysis, Key], T]) -> None:
        self._ask = ask
        self._answers: dict[Key, T] = {}
        self._readers: Readers[Key] = Readers()
        self._surveyors: set[Key] = set()
        # As POSIX times: when the passing of time alone may change an answer. Zero is for any moment.
        self._expires: dict[Key, float] = {}
        # Those that may be out of date, and wait for spare time. The longest waiting comes first.
        self._due: dict[Key, None] = {}

    def advance(self, look: Look) -> set[Key]:
        """It must be given every look in turn. Returns the workloads whose answers it has dropped."""
        dropped = set(self._answers) if look.changed is None else self._outdated_by(look, look.changed)
        for key in dropped:
            self._answers.pop(key, None)
            self._due.pop(key, None)
        return dropped

    def get(self, look: Look, key: Key) -> T:
        if key not in self._answers:
            self._work_out(look, key)
        return self._answers[key]

    def catch_up(self, look: Look, first: Iterable[Key] = ()) -> Iterator[Key]:
        """Works out the answers that are due, for as long as the look has time. Yields whose they are.

        A few of `first` go before the others, and need no spare time.
        """
        for key in [key for key in first if key in self._due][:_MOST_HURRIED]:
            self._work_out(look, key)
            yield key
        spent = longest = 0.0
        for key in list(self._due) if look.spare_seconds else ():
            began = time.thread_time()
            self._work_out(look, key)
            took = time.thread_time() - began
            spent, longest, look.spent_seconds = spent + took, max(longest, took), look.spent_seconds + took
            yield key
            # The first pays for a survey that the rest share, so to stop after it would be the dearest way.
            if spent > max(look.spare_seconds, 2 * longest):
                return

    def forget(self, key: Key) -> None:
        for table in (self._answers, self._expires, self._due):
            table.pop(key, None)
        self._surveyors.discard(key)
        self._readers.discard(key)

    def _outdated_by(self, look: Look, changed: list[Object]) -> set[Key]:
        """Those that cannot wait. The others become due."""
        now, urgent = look.now.timestamp(), set[Key]()
        due = list(self._surveyors) if changed else []
        for key, expires in self._expires.items():
            if expires <= now:
                (urgent.add if expires and key in self._readers else due.append)(key)
        for read in self._readers.reads_of(changed).union(map(_refusals_under, look.analysis.refusals)):
            # Those that went through a whole kind may be many.
            (due.extend if read.value is None else urgent.update)(self._readers.of(read))
        self._due |= dict.fromkeys(due)
        return urgent.union(key for owners in look.stirred for key in owners if key in self._due)

    def _work_out(self, look: Look, key: Key) -> None:
        # One with a problem is likely to take a survey, and to try would then be a waste.
        is_local = look.is_repeatable and (key in self._readers or not look.analysis.problems_of(key))
        self.forget(key)
        expiry = look.expiry
        if is_local:
            recording = Recording(look.snapshot, look.now, len(look.analysis.cluster.members(key)))
            with suppress(SurveyError):
                self._answers[key] = self._ask(_Recorded(look, recording), key)
                self._readers.add(key, recording.reads)
                expiry = recording.expiry
        if key not in self._answers:
            self._answers[key] = self._ask(look.analysis, key)
            self._surveyors.add(key)
        if expiry.at < math.inf:
            self._expires[key] = expiry.at if expiry.at > expiry.began else 0
