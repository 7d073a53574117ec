"""Each kind of workload, in one table by API group and kind.

One class is the view of each kind and knows its habits: which pods it wants, and whether it ends.
"""

from functools import partial

from conformance.classifier.model.objects import Kind
from conformance.classifier.model.workloads import argo, built_in, jobset, ray, tekton, volcano
from conformance.classifier.model.workloads.base import Controller, Rollout, Schedule, pod_specs
from conformance.classifier.model.workloads.custom import CustomWorkload, UnknownWorkload
from conformance.classifier.model.workloads.names import (
    POD,
    WORKLOADS,
    Key,
    Target,
    group_named_by,
    is_pod,
    key_to,
    qualified_kind,
    register,
)

__all__ = [
    "BUILT_IN",
    "CONTROLLERS",
    "CUSTOM",
    "OTHER",
    "POD",
    "TEMPLATE_HASH",
    "WORKLOADS",
    "Controller",
    "CustomWorkload",
    "Key",
    "Rollout",
    "Schedule",
    "Target",
    "UnknownWorkload",
    "controller_type",
    "group_named_by",
    "implied_owner",
    "is_pod",
    "key_to",
    "pod_specs",
    "qualified_kind",
]

TEMPLATE_HASH = "pod-template-hash"

BUILT_IN = (
    Kind("Job", built_in.Job, "batch/v1", "jobs"),
    Kind("CronJob", built_in.CronJob, "batch/v1", "cronjobs", "cj"),
    Kind("Deployment", built_in.Deployment, "apps/v1", "deployments", "deploy"),
    Kind("ReplicaSet", built_in.ReplicaSet, "apps/v1", "replicasets", "rs"),
    Kind("StatefulSet", built_in.StatefulSet, "apps/v1", "statefulsets", "sts"),
    Kind("DaemonSet", built_in.DaemonSet, "apps/v1", "daemonsets", "ds"),
)
# Read wherever a cluster serves them.
_custom = partial(Kind, on_demand=True, any_version=True)
CUSTOM = (
    _custom("RayCluster", ray.RayCluster, "ray.io/v1", "rayclusters"),
    _custom("RayJob", ray.RayJob, "ray.io/v1", "rayjobs"),
    _custom("Workflow", argo.Workflow, "argoproj.io/v1alpha1", "workflows", "wf"),
    _custom("PipelineRun", tekton.PipelineRun, "tekton.dev/v1", "pipelineruns", "pr"),
    _custom("TaskRun", tekton.TaskRun, "tekton.dev/v1", "taskruns", "tr"),
    _custom("Job", volcano.VolcanoJob, "batch.volcano.sh/v1alpha1", "jobs", "vcjob", qualified=True),
    _custom("JobSet", jobset.JobSet, "jobset.x-k8s.io/v1alpha2", "jobsets"),
)
CONTROLLERS = (*BUILT_IN, *CUSTOM)
register(POD, *CONTROLLERS)
# Stands for every other kind of workload. Each of its objects holds its own kind.
OTHER = Kind("", UnknownWorkload, "", "other workloads", on_demand=True)


def controller_type(kind: Kind | None) -> type[Controller]:
    """For a pod or a kind that we do not know, the class that has no traits."""
    return kind.view if kind and issubclass(kind.view, Controller) else Controller


def implied_owner(key: Key, template_hash: str) -> Key | None:
    """The owner of a delegate that was not read, going by its name."""
    own = controller_type(WORKLOADS.get((key.group, key.kind)))
    kind = next((kind for kind in BUILT_IN if controller_type(kind).delegate is own), None)
    name = key.name.removesuffix(f"-{template_hash}")
    return Key(key.namespace, kind.name, name, kind.group) if kind and name != key.name else None
