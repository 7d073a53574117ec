"""Rules as data, in the form of Flux's `healthCheckExprs`, and the choice between a rule and the default."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from conformance.classifier.model.cel import CelError, Program, Variables
from conformance.classifier.model.objects import group_of
from conformance.classifier.status.default import earlier_generation, read_default
from conformance.classifier.status.result import ObjectStatus, State
from conformance.classifier.status.signals import Fields, fields_in, text_in

# In the order of asking. Flux stops waiting at `failed`, so that is final.
# `suspended` and `retrying` are not in Flux.
CHECKS = {
    "suspended": State.SUSPENDED,
    "inProgress": State.IN_PROGRESS,
    "failed": State.FAILED,
    "retrying": State.FAILED,
    "current": State.CURRENT,
}


class Rule(NamedTuple):
    # Its file and line.
    origin: str
    # By their keys in the file: `message`, and those of CHECKS.
    programs: Mapping[str, Program]


# From an API group and a kind.
Rules = Callable[[str, str], Rule | None]


def read_object(raw: Fields, rules: Rules, has_status: bool | None = None) -> ObjectStatus:
    """What a decoded object of any kind reports of itself."""
    rule = rules(group_of(text_in(raw, "apiVersion")), text_in(raw, "kind"))
    if rule is None or earlier_generation(raw) or text_in(fields_in(raw, "metadata"), "deletionTimestamp"):
        return read_default(raw, has_status)
    variables = Variables({"spec": {}, **raw})
    check, error = _first_that_holds(rule, variables)
    if check == "current":
        return ObjectStatus(State.CURRENT)
    # The rule decides. The default reader knows where a reason and its time usually stand.
    usual = read_default(raw, has_status=True)
    if check is None and not fields_in(raw, "status"):
        return usual
    if check is None and error:
        return ObjectStatus(State.IN_PROGRESS, False, "RuleError", error, usual.since)
    if usual.state is State.CURRENT:
        usual = usual._replace(reason="", message="")
    state = CHECKS[check or "inProgress"]
    reason = usual.reason or f"The rule at {rule.origin} says {check or 'not current'}"
    return ObjectStatus(
        state, check == "failed", reason, _message(rule, variables) or usual.message, usual.since
    )


def _first_that_holds(rule: Rule, variables: Variables) -> tuple[str | None, str]:
    """Also the first error. After one, the object can still be found at fault, but never current."""
    error = ""
    for check in CHECKS:
        if check not in rule.programs:
            continue
        try:
            holds = rule.programs[check].evaluate(variables)
            if not isinstance(holds, bool):
                raise CelError("It is neither true nor false")
        except CelError as problem:
            error = error or f"`{check}` of the rule at {rule.origin} cannot be evaluated: {problem}."
        else:
            if holds and not (error and check == "current"):
                return check, error
    return None, error


def _message(rule: Rule, variables: Variables) -> str:
    try:
        message = rule.programs["message"].evaluate(variables) if "message" in rule.programs else None
    except CelError:
        return ""
    return "" if message is None else str(message)
