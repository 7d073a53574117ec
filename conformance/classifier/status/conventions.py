"""The default reader: the conditions, phases and counts that most operators write."""

from conformance.classifier.model.objects import LONG_AGO, Status
from conformance.classifier.model.workloads import UnknownWorkload
from conformance.classifier.model.workloads.custom import DONE, READY, UP
from conformance.classifier.status.result import ObjectStatus, State

_BAD = ("Failed", "Failure", "Error", "Degraded", "Stalled", "Unhealthy")
# Phases that are not good news, whatever a condition says.
_UNDER_WAY = ("Pending", "Creating", "Initializing", "Provisioning", "Progressing", "Updating", "Upgrading")
# Phases that hold nothing against pods which are ready.
_SETTLED = (*UP, *DONE, "Active", "Deployed", "Installed", "Created", "Reconciled", "Online", "Ok")


def read(item: UnknownWorkload, live_pods: int = 0) -> ObjectStatus:
    """`live_pods` stands in for a count of ready replicas that it does not give."""
    if found := _ending(item) or _outdated(item) or failure(item) or _shortfall(item, live_pods):
        return found
    state = State.CURRENT if item.has_begun() else State.UNKNOWN
    return ObjectStatus(state, message=latest_condition(item.status) or item.status.stage)


def latest_condition(status: Status) -> str:
    return str(max(status.conditions, key=lambda condition: condition.changed, default=""))


def _ending(item: UnknownWorkload) -> ObjectStatus | None:
    """An installer that has succeeded or failed still wants what it installed to run."""
    if not item.runs_to_completion():
        return None
    if failed := item.status.first_true("Failed") or item.status.condition("Succeeded", "False"):
        return ObjectStatus.ended(State.FAILED, failed)
    if item.status.stage == "Failed":
        return ObjectStatus(State.FAILED, final=True, reason="Failed")
    return ObjectStatus(State.CURRENT, final=True) if item.has_succeeded() else None


def _outdated(item: UnknownWorkload) -> ObjectStatus | None:
    of_readiness = (c.observed_generation for c in item.status.conditions if c.type in READY)
    stated = map(str, (item.status.observed_generation, *of_readiness))
    if any(one.isdecimal() and len(one) < 20 and 0 < int(one) < item.metadata.generation for one in stated):
        return ObjectStatus(State.OUTDATED, message=latest_condition(item.status) or item.status.stage)
    return None


def failure(item: UnknownWorkload) -> ObjectStatus | None:
    """Some operators keep their conditions as a history, so a later Ready retracts a failure."""
    ready, bad = item.status.first_true("Ready"), item.status.first_true(*_BAD)
    if bad and not (ready and ready.changed > bad.changed > LONG_AGO):
        return ObjectStatus(State.FAILED, message=str(bad), since=max(item.created, bad.changed))
    if item.status.stage in _BAD:
        return ObjectStatus(State.FAILED, message=item.status.stage, since=item.created)
    return None


def _shortfall(item: UnknownWorkload, live_pods: int) -> ObjectStatus | None:
    status = item.status
    if unready := item.unready():
        return ObjectStatus(State.IN_PROGRESS, message=str(unready), since=max(item.created, unready.changed))
    since = max([item.created, *(condition.changed for condition in status.conditions)])
    says_ready = status.first_true(*READY) is not None
    is_unsettled = status.stage and status.stage not in _SETTLED and not (says_ready or item.wants_no_pods)
    if is_unsettled or status.stage in _UNDER_WAY:
        return ObjectStatus(State.IN_PROGRESS, message=status.stage, since=since)
    wanted = status.replicas if item.spec.replicas is None else item.spec.replicas
    ready = (
        live_pods if status.ready_replicas is None and live_pods and not says_ready else status.ready_replicas
    )
    counts = {"ready": ready, "available": status.available_replicas, "updated": status.updated_replicas}
    for word, count in counts.items():
        if isinstance(wanted, int) and count is not None and count < wanted:
            message = f"It wants {wanted} replicas, and has {count} {word}."
            return ObjectStatus(State.IN_PROGRESS, message=message, since=since)
    return None
