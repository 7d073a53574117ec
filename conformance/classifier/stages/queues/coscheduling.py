"""The scheduler-plugins project: coscheduling's pod groups, and the ElasticQuota that is run with them."""

from conformance.classifier.model.gangs import COSCHEDULING_GROUP, CoschedulingPodGroup
from conformance.classifier.model.objects import LONG_AGO, Pod
from conformance.classifier.model.problem import Problem
from conformance.classifier.scheduling.holders import ClusterState
from conformance.classifier.stages.queues.base import Gang, Queue, behind_any, scheduler_says


class Coscheduling(Queue):
    def gang_of(self, cluster: ClusterState, pod: Pod) -> Gang | None:
        if (place := _group(pod)) is None:
            return Gang.of_one(pod) if _is_over_quota(cluster, pod) else None
        group, members = cluster.get(CoschedulingPodGroup, *place), cluster.snapshot.index(Pod, _group)
        undefined = group is None and cluster.snapshot.has(CoschedulingPodGroup)
        return Gang(*place, members.get(place, ()), group.spec.min_member if group else None, undefined)

    def refusal(self, cluster: ClusterState, gang: Gang) -> Problem | None:
        if not any(_is_over_quota(cluster, pod) for pod in gang.pending):
            return None
        what = f"the ElasticQuota of namespace {gang.namespace}"
        return behind_any(cluster, what, cluster.pods_in(gang.namespace), LONG_AGO)


def _group(pod: Pod) -> tuple[str, str] | None:
    name = pod.metadata.labels.get(COSCHEDULING_GROUP)
    return (pod.namespace, name) if name else None


def _is_over_quota(cluster: ClusterState, pod: Pod) -> bool:
    message = scheduler_says(cluster, pod)
    return "ElasticQuota" in message and "is more than Max" in message
