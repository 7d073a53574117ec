"""Rehearses a drain on objects in hand."""

from collections.abc import Sequence
from datetime import timedelta

from conformance.classifier.simulate.rehearsal import rehearse as simulate
from conformance.classifier.simulate.rehearsal.plan import Rehearsal
from conformance.classifier.simulate.rehearsal.question import Question
from conformance.durations import GRACE
from conformance.library.clock import Now, moment_for
from conformance.library.objects import as_snapshot
from conformance.library.rules import policy_with


def rehearse(
    objects: object,
    *,
    drain: str | Sequence[str] = (),
    drain_selector: str | None = None,
    rolling: bool = False,
    surge: int = 0,
    namespace: str | None = None,
    grace: timedelta = GRACE,
    now: Now = None,
) -> Rehearsal:
    """As `conformance rehearse --from`. It takes the same objects as `diagnose`."""
    question = Question(drain, drain_selector, rolling, surge, namespace)
    snapshot = as_snapshot(objects)
    return simulate.rehearse(snapshot, moment_for(snapshot, now), question, policy_with(grace))
