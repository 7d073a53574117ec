"""Causes that only a rehearsal finds: a drain that would hang, and work that nothing would start again."""

from conformance.classifier.model.causes.base import Cause, Stage, Wording
from conformance.classifier.model.diagnosis import Code


class BlocksDrain(Stage, code=Code.BLOCKS_DRAIN, summary="This workload may hold up the machine's emptying"):
    DisruptionBudget = Cause(
        "This workload's disruption budget does not let it be moved off the machine.",
        "Run more healthy copies, or loosen the budget.",
        summary_if_clearing="This workload's disruption budget lets it move once other copies are ready.",
    )
    OverlappingBudgets = Cause(
        "This workload is covered by more than one disruption budget, so it can never be moved.",
        "Remove or narrow the budgets until only one covers it.",
    )
    NeverTerminates = Cause(
        "This workload would not finish shutting down, so the machine would never be empty.",
        "Bring the machine back, or find what keeps the workload from shutting down.",
    )


class NotRecreated(Stage, code=Code.NOT_RECREATED, summary="This workload may not be started again"):
    BarePod = Cause(
        "Nothing would start this workload again once it has been stopped.",
        "Run it under something that replaces it, or remove it yourself beforehand.",
    )
    NoRetriesLeft = Cause(
        "Stopping this job counts as a failure, and it has no retries left.",
        "Let it finish first, or allow it more retries.",
    )


DOWN_MEANWHILE = Wording(
    "This workload cannot start elsewhere, and would be down until its machine is back.",
    "Accept the gap, or make a place for it on another machine first.",
)
