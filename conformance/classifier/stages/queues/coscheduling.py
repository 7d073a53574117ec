"""The scheduler-plugins project: coscheduling's pod groups, and the ElasticQuota that is run with them."""

from conformance.classifier.model.gangs import CoschedulingPodGroup
from conformance.classifier.model.objects import Pod
from conformance.classifier.model.problem import Problem
from conformance.classifier.scheduling.holders import ClusterState
from conformance.classifier.stages.queues.base import Gang, Queue, behind_any, gang_in_group, scheduler_says


class Coscheduling(Queue):
    def gang_of(self, cluster: ClusterState, pod: Pod) -> Gang | None:
        if gang := gang_in_group(cluster, pod, CoschedulingPodGroup, trust_absence=True):
            return gang
        return Gang.of_one(pod) if _is_over_quota(cluster, pod) else None

    def refusal(self, cluster: ClusterState, gang: Gang) -> Problem | None:
        if not any(_is_over_quota(cluster, pod) for pod in gang.pending):
            return None
        what = f"the ElasticQuota of namespace {gang.namespace}"
        return behind_any(cluster, what, cluster.pods_in(gang.namespace))


def _is_over_quota(cluster: ClusterState, pod: Pod) -> bool:
    message = scheduler_says(cluster, pod)
    return "ElasticQuota" in message and "is more than Max" in message
