"""How a problem becomes a verdict: by its age, the grace, our fixed time limits and the user's rules."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from conformance.classifier.model import causes
from conformance.classifier.model.causes import Cause, Escalation, Queued, Starting, Wording
from conformance.classifier.model.diagnosis import Code, Until, Verdict
from conformance.classifier.model.objects import Event, Pod
from conformance.classifier.model.workloads import Key
from conformance.durations import GRACE
from conformance.errors import InputError

# No wait is endless: past this, something that should have passed is `unknown`.
LONGEST_WAIT = timedelta(minutes=30)
# A busy scheduler may take this long to look at a pod for the first time.
SCHEDULER_SILENCE = timedelta(seconds=15)
# cluster-autoscaler's own allowance for a new node.
SCALE_UP_ALLOWANCE = timedelta(minutes=15)
# A kubelet needs a moment after a pod's deadline to kill it and report that.
DELETION_SLACK = timedelta(seconds=10)
# The kubelet forgets a container's crashes once it has stayed up this long.
STABLE_RUN = timedelta(minutes=10)
# A restarted container that has not outlived its last run by this much still counts as crashing.
RESTART_MARGIN = timedelta(seconds=10)
# After one run shorter than this, being ready with no probe counts only once it has outlived that run.
SHORT_RUN = timedelta(minutes=1)
# How long a program with no readiness probe must have run before `wait` and `expect` call it ready.
MIN_UPTIME = timedelta(seconds=5)
# A probe's result takes a moment to reach the pod's status, whose times are in whole seconds.
PROBE_SLACK = timedelta(seconds=3)
# Controllers retry at least this often, so failures further apart are separate episodes.
LONGEST_RETRY = timedelta(minutes=20)
# A kubelet tries a container's settings again within 15 s, and a volume within 2 min 2 s.
CONFIG_RETRY, MOUNT_RETRY = timedelta(seconds=30), timedelta(seconds=135)
# A node hears of a new object late, and its clock may be ahead. So a message may miss one this new.
CACHE_LAG = timedelta(seconds=30)


# It must also do as the `reason` of a condition.
_WORD = re.compile(r"[A-Za-z]([A-Za-z0-9_]{0,62}[A-Za-z0-9])?")


class Problem(msgspec.Struct, frozen=True):
    """What a stage found, before its age makes a verdict of it."""

    cause: Cause
    since: datetime
    evidence: tuple[str, ...]
    # In place of the cause's usual escalation.
    override: Escalation | None = None
    least_grace: timedelta = timedelta()
    # The object that shows it, then that object's owners. It is empty until the problem is reported.
    owner_chain: Sequence[Key] = ()
    pod: Pod | None = None
    wording: Wording | None = None
    # Who holds what it waits for: the nearest holder first, and the root last.
    chain: tuple[str, ...] = ()

    @property
    def escalation(self) -> Escalation:
        return self.override or self.cause.escalation


class Judgement(NamedTuple):
    verdict: Verdict
    summary: str
    remedy: str


@dataclass(frozen=True, kw_only=True)
class Rule:
    """What an application knows about one of its pods, and Kubernetes does not.

    `applies` takes a live pod and, if it needs a second argument, the pod's events, oldest first.
    Text that it returns becomes evidence.
    """

    code: str
    cause: str
    summary: str
    applies: Callable[[Pod], bool | str | None] | Callable[[Pod, Sequence[Event]], bool | str | None]
    remedy: str = causes.CLEARING_REMEDY
    verdict: Verdict | Literal["wait", "stuck"] = Verdict.WAIT

    def __post_init__(self) -> None:
        for word in (self.code, self.cause):
            if not _WORD.fullmatch(word):
                raise InputError(f"'{word}' cannot be a code or cause. Use up to 64 letters, digits and '_'.")
        if self.code in list(Code):
            raise InputError(f"The code {self.code} is built in. Give the rule one of its own.")
        if self.verdict not in (Verdict.WAIT, Verdict.STUCK):
            raise InputError(f"The rule {self.code} cannot say '{self.verdict}'. Give it 'wait' or 'stuck'.")
        if self.says_stuck and self.remedy == causes.CLEARING_REMEDY:
            raise InputError(f"The rule {self.code} says 'stuck', so someone must act. Give it a remedy.")

    @property
    def says_stuck(self) -> bool:
        return self.verdict == Verdict.STUCK

    @cached_property
    def as_cause(self) -> Cause:
        escalation = Escalation.STUCK if self.says_stuck else Escalation.TRANSIENT
        return Cause(self.summary, self.remedy, escalation, name=self.cause, own_code=self.code)

    @cached_property
    def _takes_events(self) -> bool:
        """A second parameter that has a default is the function's own business."""
        try:
            inspect.signature(self.applies).bind(None)
        except (TypeError, ValueError) as error:
            # A ValueError is for a built-in function that has no signature.
            return isinstance(error, TypeError)
        return False

    def evidence_in(self, pod: Pod, events: Sequence[Event] = ()) -> str | None:
        applies: Callable[..., object] = self.applies
        try:
            answer = applies(pod, tuple(events)) if self._takes_events else applies(pod)
        # It is the application's code, which can raise anything.
        except Exception as error:
            raise InputError(
                f"The rule {self.code} raised {error!r} on pod {pod.name}. Mend or remove it."
            ) from error
        if not answer:
            return None
        return answer if isinstance(answer, str) else f"The rule {self.code} applies to pod {pod.name}."


@dataclass(frozen=True)
class Policy:
    grace: timedelta = GRACE
    rules: tuple[Rule, ...] = ()
    # Whether a workload in mid-rollout is judged by its new revision alone.
    newest_revision: bool = False
    until: Until = Until.READY
    # Beyond starting: how long a container with no readiness probe must have run to count as ready.
    min_uptime: timedelta = timedelta()
    # When a wait began. An earlier message about an object that cannot be looked up may be out of date.
    waiting_since: datetime | None = None


def judge(problem: Problem, now: datetime, policy: Policy) -> Judgement:
    cause, escalation = problem.cause, problem.escalation
    # A clock that runs ahead must not hold back a verdict at zero grace.
    age = max(now - problem.since, timedelta())
    grace = max(policy.grace, problem.least_grace)

    if escalation.clears:
        summary = cause.summary_if_clearing or cause.summary
        if escalation is Escalation.TRANSIENT and age >= max(LONGEST_WAIT, grace):
            return Judgement(Verdict.UNKNOWN, f"{summary} {causes.OVERDUE}", causes.OVERDUE_REMEDY)
        remedy = causes.CLEARING_REMEDY if cause.summary_if_clearing else cause.remedy
        return Judgement(Verdict.WAIT, summary, remedy)
    summary, remedy = problem.wording or (cause.summary, cause.remedy)
    if escalation is not Escalation.TERMINAL and age < grace:
        when = f"{(min(problem.since, now) + grace).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        return Judgement(Verdict.WAIT, f"{summary} {causes.IN_GRACE.format(when=when)}", remedy)
    verdict = Verdict.UNKNOWN if escalation is Escalation.UNKNOWN else Verdict.STUCK
    return Judgement(verdict, summary, remedy)


def apply_rules(
    rules: Sequence[Rule], pod: Pod, events: Sequence[Event], problems: list[Problem]
) -> list[Problem]:
    """The first rule that applies stands in for the pod's problems. None hides a failure that we name."""
    if any(p.escalation is Escalation.STUCK and p.cause.name != "Unrecognized" for p in problems):
        return problems
    may_wait = all(problem.cause in (Starting.Initializing, Queued.SchedulingGated) for problem in problems)
    for rule in sorted(rules, key=lambda rule: not rule.says_stuck):
        if (rule.says_stuck or may_wait) and (evidence := rule.evidence_in(pod, events)):
            unready = pod.status.condition("Ready", "False")
            since = max(pod.held_since, unready.changed) if unready else pod.held_since
            # Naming a failure that we do not recognize neither restarts its grace nor drops its message.
            failures = [problem for problem in problems if not problem.escalation.clears]
            since = min([since, *(failure.since for failure in failures)])
            return [Problem(rule.as_cause, since, (evidence, *(e for f in failures for e in f.evidence)))]
    return problems
