"""A workload's conditions, in the form that an operator would put in its status."""

from collections.abc import Sequence

from conformance.classifier.diagnosis import WorkloadCondition
from conformance.classifier.objects import Pod


def workload_conditions(pods: Sequence[Pod]) -> tuple[WorkloadCondition, ...]:
    """PodScheduled is False if the scheduler refuses any live pod, and absent until it has answered."""
    live = [pod for pod in pods if pod.live]
    for pod in live:
        if not pod.spec.node_name and (refusal := pod.status.condition("PodScheduled", "False")):
            since = refusal.last_transition_time or pod.created
            reason = refusal.reason or "Unschedulable"
            return (WorkloadCondition("PodScheduled", "False", reason, refusal.message, since),)
    judged = live or pods
    if not judged or not all(pod.spec.node_name for pod in judged):
        return ()
    newest = max(judged, key=lambda pod: pod.created)
    scheduled = newest.status.condition("PodScheduled", "True")
    since = (scheduled and scheduled.last_transition_time) or newest.created
    message = f"Pod {newest.name} is assigned to node {newest.spec.node_name}"
    return (WorkloadCondition("PodScheduled", "True", "Scheduled", message, since),)
