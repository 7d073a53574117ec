"""KubeRay. A RayJob owns a RayCluster, whose pods run until it is removed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import ClassVar

from msgspec.structs import force_setattr

from conformance.classifier.model.objects import Pod, Status, Time, View, bounded_seconds
from conformance.classifier.model.workloads.base import Replicas
from conformance.classifier.model.workloads.custom import CustomWorkload, Statement

# The operator acts on a job's end within seconds, and a cluster comes up within minutes.
_REMOVAL_SLACK = timedelta(minutes=5)
_LONGEST_START = timedelta(minutes=30)


class WorkerGroup(View):
    replicas: int = 0
    min_replicas: int = 0
    max_replicas: int = 2**31 - 1
    num_of_hosts: int = 1
    suspend: bool = False

    def wanted(self) -> int:
        replicas = max(min(self.replicas, self.max_replicas), self.min_replicas)
        return 0 if self.suspend else replicas * self.num_of_hosts


class ClusterSpec(View):
    suspend: bool = False
    managed_by: str = ""
    worker_group_specs: tuple[WorkerGroup, ...] = ()


class ClusterStatus(Status):
    state: str = ""
    # Before conditions, this held the error of a cluster whose state was `failed`.
    reason: str = ""
    ready_worker_replicas: int = 0


class RayCluster(CustomWorkload):
    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()

    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        head = self.status.condition("HeadPodReady")
        has_head = head.status == "True" if head else self.status.state == "ready"
        ready = has_head + self.status.ready_worker_replicas
        return Replicas(1 + sum(group.wanted() for group in self.spec.worker_group_specs), ready, ready)

    def complaints(self) -> list[Statement]:
        if failure := self.status.condition("ReplicaFailure", "True"):
            return [Statement(failure.message, max(failure.changed, self.created))]
        return [Statement(self.status.reason, self.created)] if self.status.state == "failed" else []

    def is_suspended(self) -> bool:
        return self.spec.suspend

    def runs_elsewhere(self) -> bool:
        return self.spec.managed_by not in ("", "ray.io/kuberay-operator")


class DeletionRule(View):
    policy: str = ""


class DeletionStrategy(View):
    on_success: DeletionRule = DeletionRule()
    deletion_rules: tuple[DeletionRule, ...] = ()


class JobSpec(View):
    suspend: bool = False
    shutdown_after_job_finishes: bool = False
    ttl_seconds_after_finished: int = 0
    deletion_strategy: DeletionStrategy = DeletionStrategy()


class JobStatus(Status):
    job_deployment_status: str = ""
    job_status: str = ""
    reason: str = ""
    message: str = ""
    start_time: Time = None
    end_time: Time = None

    def __post_init__(self) -> None:
        # That of a job which ran ends with the driver's log.
        if self.job_status:
            force_setattr(self, "message", "")


class RayJob(CustomWorkload):
    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()
    ends: ClassVar = True

    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        return Replicas(0, 0, int(self.status.job_status == "RUNNING"))

    def began(self) -> datetime:
        return max(self.created, self.status.start_time or self.created)

    def has_begun(self) -> bool:
        return self.status.job_status in ("RUNNING", "SUCCEEDED", "FAILED", "STOPPED")

    def is_suspended(self) -> bool:
        return self.spec.suspend

    @property
    def ended(self) -> bool:
        return self.status.job_deployment_status in ("Complete", "Failed", "ValidationFailed")

    @classmethod
    def may_take_down(cls, pod: Pod) -> bool:
        return any(owner.kind == "RayCluster" for owner in pod.metadata.owner_references)

    def takes_down(self, pod: Pod, now: datetime) -> bool:
        strategy = self.spec.deletion_strategy
        policies = {rule.policy for rule in (strategy.on_success, *strategy.deletion_rules)}
        is_worker = pod.metadata.labels.get("ray.io/node-type") == "worker"
        is_removed = policies & {"DeleteCluster", "DeleteSelf"} or (is_worker and "DeleteWorkers" in policies)
        if not (self.may_take_down(pod) and (self.spec.shutdown_after_job_finishes or is_removed)):
            return False
        if self.ended:
            kept = bounded_seconds(self.spec.ttl_seconds_after_finished) + _REMOVAL_SLACK
            return now - (self.status.end_time or self.created) < kept
        return self.status.job_deployment_status == "Running" or now - self.began() < _LONGEST_START
