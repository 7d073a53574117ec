"""Tekton's runs. Each has one condition, Succeeded, which is Unknown until the run ends."""

from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar

from conformance.classifier.model.objects import Condition, Object, Pod, View
from conformance.classifier.model.workloads.base import Replicas
from conformance.classifier.model.workloads.custom import CustomWorkload, Statement


class RunSpec(View):
    status: str = ""


class Run(CustomWorkload):
    spec: RunSpec = RunSpec()
    ends: ClassVar = True

    @property
    def outcome(self) -> Condition:
        return self.status.condition("Succeeded") or Condition()

    def began(self) -> datetime:
        """Creation, or the last change of reason, such as from resolving a reference to running."""
        return max(self.created, self.outcome.changed)

    def complaints(self) -> list[Statement]:
        # A refusal that is retried is written anew whenever the quota's use changes, so its time is no clock.
        return [Statement(self.outcome.message, self.created)]

    def is_suspended(self) -> bool:
        return self.spec.status.endswith("Pending")

    @property
    def ended(self) -> bool:
        return self.outcome.status in ("True", "False")


class TaskRun(Run):
    def replicas(self, pods: Sequence[Pod]) -> Replicas:
        return Replicas(
            int(not any(pod.status.phase == "Succeeded" for pod in pods)), 0, int(self.has_begun())
        )

    def has_begun(self) -> bool:
        return self.outcome.reason in ("Running", "Succeeded")


class PipelineRun(Run):
    """Its reason is Running as soon as it has made a TaskRun, so only those show that anything started."""

    @classmethod
    def may_take_down(cls, pod: Pod) -> bool:
        return cls().is_helper(pod)

    def is_helper(self, part: Object) -> bool:
        return part.metadata.labels.get("app.kubernetes.io/component") == "affinity-assistant"

    def takes_down(self, pod: Pod, now: datetime) -> bool:
        return self.is_helper(pod) and not self.ended
