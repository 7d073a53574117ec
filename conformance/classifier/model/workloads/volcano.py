"""Volcano's Job, which makes its pods once its PodGroup has been let into the queue."""

from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar

from conformance.classifier.model.objects import Pod, Status, Time, View
from conformance.classifier.model.workloads.base import Replicas
from conformance.classifier.model.workloads.custom import CustomWorkload


class Task(View):
    replicas: int = 0
    # Such a task gets its pods only once others are running.
    depends_on: View | None = None


class JobSpec(View):
    queue: str = ""
    tasks: tuple[Task, ...] = ()


class State(View):
    phase: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time = None


class JobStatus(Status):
    state: State = State()
    pending: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0


class VolcanoJob(CustomWorkload):
    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()
    ends: ClassVar = True

    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        status = self.status
        # A pod that has ended stays, and is not replaced unless the whole job restarts.
        ended = max(status.succeeded + status.failed, sum(pod.ended for pod in pods))
        wanted = sum(task.replicas for task in self.spec.tasks if task.depends_on is None) - ended
        return Replicas(wanted, status.pending + status.running, status.running)

    def began(self) -> datetime:
        return max(self.created, self.status.state.last_transition_time or self.created)

    def has_begun(self) -> bool:
        return bool(self.status.running or self.status.succeeded)

    def waits_for_leaving_pods(self) -> bool:
        return True

    def is_suspended(self) -> bool:
        """`vcctl job suspend` aborts it, and it can be resumed."""
        return self.status.state.phase in ("Aborting", "Aborted")

    @property
    def ended(self) -> bool:
        return self.status.state.phase in ("Completing", "Completed", "Failed", "Terminating", "Terminated")

    def ended_pods(self) -> tuple[int, int]:
        return self.status.succeeded, self.status.failed
