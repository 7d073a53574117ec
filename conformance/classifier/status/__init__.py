"""What an object says of itself, as kstatus reads it: no clock, no other object and no verdict."""

from collections.abc import Callable
from typing import Any

from conformance.classifier.model.objects import Object
from conformance.classifier.model.status import ObjectStatus, State
from conformance.classifier.model.workloads import (
    CustomResource,
    argo,
    built_in,
    jobset,
    ray,
    tekton,
    volcano,
)
from conformance.classifier.status import readers

__all__ = ["ObjectStatus", "State", "status_of"]

_READERS: dict[type[Object], Callable[[Any], ObjectStatus]] = {
    built_in.Job: readers.job,
    jobset.JobSet: readers.job_set,
    ray.RayCluster: readers.ray_cluster,
    ray.RayJob: readers.ray_job,
    argo.Workflow: readers.workflow,
    tekton.PipelineRun: readers.tekton_run,
    tekton.TaskRun: readers.tekton_run,
    volcano.VolcanoJob: readers.volcano_job,
    # The view of every kind that has none of its own.
    CustomResource: readers.custom_resource,
}
_LEFT_TO_ITS_PODS = ObjectStatus(State.UNKNOWN)


def status_of(item: Object) -> ObjectStatus:
    reader = _READERS.get(type(item))
    return reader(item) if reader else _LEFT_TO_ITS_PODS
