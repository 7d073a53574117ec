"""Waits until workloads have started, are ready or have completed, or until one of them never will."""

import dataclasses
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import structs

from conformance.classifier import Diagnosis, Policy, Snapshot, Target, Until, Verdict
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.kinds import CLAIM
from conformance.classifier.model.workloads import Controller, Key
from conformance.classifier.stages.analysis import Analysis
from conformance.errors import InputError, TargetNotFoundError
from conformance.kube.cache import InformerCache
from conformance.kube.client import ApiError
from conformance.watch.answers import Answers
from conformance.watch.changes import Change, undated
from conformance.watch.looks import Look, Notify, looks
from conformance.watch.reader import Reader
from conformance.watch.second_chance import with_second_chance
from conformance.watch.selection import Selection, is_hook

# An installer creates objects one after another, and Helm its last hooks after all the rest.
_SETTLE_SECONDS = 2
# Seconds before the next search, for each second of processor time that one took.
_REST_AFTER_A_SEARCH = 20
_GOALS = {Until.STARTED: "start", Until.READY: "be ready", Until.COMPLETED: "complete"}


class _Progress(NamedTuple):
    look: Look
    answers: dict[Key, Change]
    # Why it cannot pass as things stand: something has not appeared, or has gone too soon.
    error: InputError | None
    ends: bool


def wait_for(
    reader: Reader,
    *,
    deadline: float,
    appear_within: timedelta,
    policy: Policy,
    on_change: Callable[[Change], None],
    notify: Notify,
    installed_at: datetime | None = None,
) -> tuple[Diagnosis, Snapshot]:
    """The last diagnosis, and what it is of. Any verdict but `ok` or `stuck` means that the time ran out.

    `installed_at` is when an installer ended, which may have mended what was failing before.
    """
    waiter = _Waiter(reader.namespace, reader.selection, appear_within, on_change, installed_at)
    first = reader.read_first(may_be_absent=bool(appear_within))
    # By now the cluster's clock is known.
    policy = dataclasses.replace(policy, waiting_since=reader.api.now())
    if CLAIM.resource in first.scope.refused:
        notify(f"Not read: {CLAIM.resource}.")
    last = waiter.report(waiter.judge_afresh(first, policy))
    if not last.ends:
        with InformerCache(reader.api, reader.namespace) as cache:
            for kind in reader.kinds:
                cache.follow(kind)
            for look in looks(cache, policy, notify, deadline):
                if not (progress := waiter.judge(look)).ends:
                    last = waiter.report(progress)
                    continue
                # The cache can be a moment out of step with itself, so an ending rests on a fresh reading.
                with suppress(ApiError):
                    fresh = reader.read()
                    # An API server that has just started refuses everyone, until it has loaded the roles.
                    if fresh.scope.refused <= look.snapshot.scope.refused:
                        last = waiter.report(waiter.judge_afresh(fresh, policy))
                if last.ends:
                    break
    if last.error:
        raise last.error
    return Analysis(last.look.snapshot, last.look.now, policy).diagnose(last.answers), last.look.snapshot


class _Waiter:
    def __init__(
        self,
        namespace: str,
        selection: Selection,
        appear_within: timedelta,
        on_change: Callable[[Change], None],
        installed_at: datetime | None,
    ) -> None:
        self._namespace, self._selection, self._installed_at = namespace, selection, installed_at
        self._on_change, self._appear_seconds = on_change, appear_within.total_seconds()
        self._answers = Answers(undated)
        self._named: dict[Target, Key] = {}
        # What the last search found and did not, and whether any object has changed since.
        self._matching: list[Key] = []
        self._missing: InputError | None = None
        self._may_match_otherwise, self._next_search = True, 0.0
        self._last: dict[Key, Change] = {}
        # The workloads that wanted pods and have not been seen to get there, each with its generation then.
        self._owing: dict[Key, int] = {}
        # When something was last unfinished or new.
        self._busy_at = time.monotonic()
        self._appear_by = self._busy_at + self._appear_seconds

    def judge(self, look: Look) -> _Progress:
        self._answers.advance(look)
        list(self._answers.catch_up(look))
        self._may_match_otherwise |= look.changed != []
        may_search = time.monotonic() >= self._next_search
        progress = self._judge(look, self._answers, may_search)
        return self._judge(look, self._answers, True) if progress.ends and not may_search else progress

    def judge_afresh(self, snapshot: Snapshot, policy: Policy) -> _Progress:
        """It takes nothing from the looks at the cache, and leaves them nothing."""
        self._may_match_otherwise = True
        progress = self._judge(Look(snapshot, policy), Answers(undated), True)
        self._may_match_otherwise, self._next_search = True, 0
        return progress

    def _judge(self, look: Look, known: Answers[Change], may_search: bool) -> _Progress:
        cluster, goal = look.analysis.cluster, _GOALS[look.policy.until]
        missing = self._search(look) if may_search and self._may_match_otherwise else self._missing
        keys = dict.fromkeys((*self._named.values(), *self._matching))
        # What matched once and is gone still counts if it left word of its ending, as a hook may.
        keys |= dict.fromkeys(key for key in self._last if key not in keys and not cluster.members(key))
        answers = {key: answer for key in keys if (answer := known.get(look, key)).verdict}
        if since := self._installed_at:
            answers = {key: with_second_chance(cluster, answer, since) for key, answer in answers.items()}
        verdicts, now = {answer.verdict for answer in answers.values()}, time.monotonic()

        for key in self._named.values():
            # A workload may go once it is done, as a Job with a short TTL does.
            if key not in answers and not (key in self._last and self._last[key].verdict is Verdict.OK):
                lost = f"{key} was deleted before it was seen to {goal}. Create it again."
                return _Progress(look, answers, TargetNotFoundError(lost), True)
        for key, generation in self._owing.items():
            if (
                key in answers
                and answers[key].verdict is Verdict.OK
                and _was_emptied(cluster, key, generation)
            ):
                emptied = f"{key} was scaled to zero before it was seen to {goal}. Scale it up again."
                return _Progress(look, answers, InputError(emptied), True)
        if missing and now >= self._appear_by and not _hooks_are_at_work(cluster, answers):
            return _Progress(look, answers, missing, True)
        if verdicts - {Verdict.OK}:
            return _Progress(look, answers, None, Verdict.STUCK in verdicts)
        may_grow = self._selection.is_open and bool(self._appear_seconds)
        is_settled = not may_grow or (
            self._last.keys() >= answers.keys() and now - self._busy_at >= _SETTLE_SECONDS
        )
        return _Progress(look, answers, missing, is_settled and not missing)

    def _search(self, look: Look) -> InputError | None:
        """Finds the workloads, which takes a pass over the namespace. Returns what has yet to appear."""
        began = time.thread_time()
        self._matching, absent = self._selection.matching(look.analysis.cluster, self._namespace)
        self._missing, self._may_match_otherwise = None, False
        if absent:
            way_out = "Check the name and namespace, or allow it time with --appear-within."
            self._missing = TargetNotFoundError(f"{absent} in namespace '{self._namespace}'. {way_out}")
        # Unlike the look's own, it says what was not read.
        analysis = Analysis(look.snapshot, look.now, look.policy)
        for target in self._selection.targets:
            try:
                self._named[target] = self._named.get(target) or analysis.find(target)
            except TargetNotFoundError as error:
                self._missing = error
        self._next_search = time.monotonic() + (time.thread_time() - began) * _REST_AFTER_A_SEARCH
        return self._missing

    def report(self, progress: _Progress) -> _Progress:
        look, answers = progress.look, progress.answers
        cluster = look.analysis.cluster
        if any(answer.verdict is not Verdict.OK or key not in self._last for key, answer in answers.items()):
            self._busy_at = time.monotonic()
        if self._appear_seconds and _hooks_are_at_work(cluster, answers):
            self._appear_by = time.monotonic() + self._appear_seconds
        # A mistake in one name is said alone.
        for key, answer in () if progress.ends and progress.error else answers.items():
            if answer.verdict is Verdict.OK:
                self._owing.pop(key, None)
            elif (
                key not in self._owing
                and (controller := cluster.controller(key))
                and _wants_pods(cluster, controller)
            ):
                self._owing[key] = controller.metadata.generation
            if not answer.repeats(self._last.get(key)):
                self._last[key] = structs.replace(answer, time=look.now)
                self._on_change(self._last[key])
        return progress


def _hooks_are_at_work(cluster: ClusterIndex, answers: dict[Key, Change]) -> bool:
    """Helm creates nothing else until they end, so the time to appear counts from then."""
    return any(answer.code and is_hook(cluster, key) for key, answer in answers.items())


def _wants_pods(cluster: ClusterIndex, controller: Controller) -> bool:
    return controller.replicas(cluster.pods_of(controller)).wanted > 0


def _was_emptied(cluster: ClusterIndex, key: Key, generation: int) -> bool:
    """Whether it has ceased to want pods, and not because its work is done."""
    controller = cluster.controller(key)
    if not controller or controller.is_finished() or _wants_pods(cluster, controller):
        return False
    pods = cluster.pods_under(key)
    if controller.ended_pods()[0] or (
        controller.ends and any(pod.status.phase == "Succeeded" for pod in pods)
    ):
        return False
    return controller.metadata.generation != generation or not any(pod.live for pod in pods)
