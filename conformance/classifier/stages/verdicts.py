"""How a problem becomes a verdict: by its age, the grace and the user's rules."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from conformance.classifier.model import causes
from conformance.classifier.model.causes import Escalation, Queued, Starting
from conformance.classifier.model.diagnosis import Verdict
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.objects import Pod
from conformance.classifier.model.policy import LONGEST_WAIT, Policy
from conformance.classifier.model.problem import Problem


class Judgement(NamedTuple):
    verdict: Verdict
    summary: str
    remedy: str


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
        when = clock_time(min(problem.since, now) + grace)
        return Judgement(Verdict.WAIT, f"{summary} {causes.IN_GRACE.format(when=when)}", remedy)
    verdict = Verdict.UNKNOWN if escalation is Escalation.UNKNOWN else Verdict.STUCK
    return Judgement(verdict, summary, remedy)


def clock_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def with_rules(
    cluster: ClusterIndex, pod: Pod, problems: list[Problem], only_stuck: bool = False
) -> list[Problem]:
    """The first rule that applies stands in for a live pod's problems. None hides a failure that we name."""
    rules = cluster.policy.rules
    if not rules or any(
        p.escalation is Escalation.STUCK and p.cause.name != "Unrecognized" for p in problems
    ):
        return problems
    may_wait = not only_stuck and all(
        p.cause in (Starting.Initializing, Queued.SchedulingGated) for p in problems
    )
    for rule in sorted(rules, key=lambda rule: not rule.says_stuck):
        if (rule.says_stuck or may_wait) and (evidence := rule.evidence_in(pod, cluster.events(pod))):
            # Naming a failure that we do not recognize neither restarts its grace nor drops its message.
            failures = [problem for problem in problems if not problem.clears]
            since = min([pod.unready_since, *(failure.since for failure in failures)])
            return [Problem(rule.as_cause, since, (evidence, *(e for f in failures for e in f.evidence)))]
    return problems
