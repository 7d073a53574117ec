"""What a stage found, before its age makes a verdict of it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from conformance.classifier.model.causes import Cause, Escalation, Wording
from conformance.classifier.model.evidence import Detail, Evidence, Link, Quote, SchedulerMessage
from conformance.classifier.model.objects import Pod
from conformance.classifier.model.workloads import Key


class Problem(Struct, frozen=True):
    cause: Cause
    since: datetime
    evidence: tuple[Evidence, ...] = ()
    # In place of the cause's usual escalation.
    override: Escalation | None = None
    least_grace: timedelta = timedelta()
    # The object that shows it, then that object's owners. It is empty until the problem is reported.
    owner_chain: Sequence[Key] = ()
    pod: Pod | None = None
    wording: Wording | None = None
    # Who holds what it waits for: the nearest holder first, and the root last.
    chain: tuple[Link, ...] = ()

    @property
    def escalation(self) -> Escalation:
        return self.override or self.cause.escalation

    @property
    def clears(self) -> bool:
        return self.escalation.clears

    @property
    def message(self) -> str:
        """The words of the component that reported it."""
        return next((one.message for one in self.evidence if isinstance(one, Quote)), "")

    @property
    def deciding_facts(self) -> Sequence[Evidence]:
        """Where there is only background, the first of that."""
        facts = [
            one
            for one in self.evidence
            if not isinstance(one, Detail) or (isinstance(one, SchedulerMessage) and not self.clears)
        ]
        return facts or self.evidence[:1]

    def preceded_by(self, *evidence: Evidence) -> Self:
        return replace(self, evidence=(*evidence, *self.evidence))

    def followed_by(self, *evidence: Evidence) -> Self:
        return replace(self, evidence=(*self.evidence, *evidence))

    def not_before(self, since: datetime) -> Self:
        return replace(self, since=max(since, self.since))


# What a check of a resource comes to. Text is why it was not judged.
Outcome = Problem | str | None
