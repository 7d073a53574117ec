"""The one result of every reader."""

from datetime import datetime
from enum import Enum
from typing import NamedTuple, Self

from conformance.classifier.model.objects import LONG_AGO, Condition


class State(Enum):
    CURRENT = "current"
    IN_PROGRESS = "in progress"
    FAILED = "failed"
    # Its status is of an earlier spec.
    OUTDATED = "outdated"
    # It says nothing either way.
    UNKNOWN = "unknown"
    # It is held on purpose.
    SUSPENDED = "suspended"
    # Its kind never says anything.
    NO_STATUS = "no status"


class ObjectStatus(NamedTuple):
    state: State
    # Whether it has ended, so that its controller will do no more for it.
    final: bool = False
    reason: str = ""
    message: str = ""
    since: datetime = LONG_AGO
    # For a final failure: whether it shows that nothing of it ever ran.
    never_ran: bool = False

    @classmethod
    def ended(cls, state: State, condition: Condition) -> Self:
        return cls(state, True, condition.reason, condition.message, condition.changed)

    @property
    def has_failed_for_good(self) -> bool:
        return self.final and self.state is State.FAILED

    def __str__(self) -> str:
        return f"{self.reason} {self.message}".strip()
