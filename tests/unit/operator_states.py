"""States of operators' workloads, written from each project's source. The answers are model-labelled."""

from tests.objects import (
    ago,
    bound,
    condition,
    ended,
    event,
    node,
    running_job,
    service,
    thing,
    waiting,
    wedged,
)

DENIED = 'admission webhook "policy.test" denied the request: a team label is required'
OVER_QUOTA = (
    'pods "x" is forbidden: exceeded quota: cap, requested: requests.cpu=9, used: requests.cpu=0,'
    " limited: requests.cpu=4"
)
QUOTA = thing("ResourceQuota", "cap", status={"hard": {"requests.cpu": "4"}, "used": {"requests.cpu": "0"}})
LOCK = "team/Mutex/deploy"
ASSISTANT = {"labels": {"app.kubernetes.io/component": "affinity-assistant"}}


def ray_cluster(*conditions, workers=0, owner=None, **spec):
    spec = {"workerGroupSpecs": [{"replicas": workers}]} | spec
    return thing("RayCluster", "ray", owner=owner, spec=spec, status={"conditions": conditions})


def ray_job(deployment, job="", **status):
    return thing("RayJob", "work", status={"jobDeploymentStatus": deployment, "jobStatus": job} | status)


def workflow(phase, *steps, name="work", age="1h", **status):
    nodes = {str(i): {"type": "Pod", "startedAt": ago(age)} | step for i, step in enumerate(steps)}
    return thing("Workflow", name, age, status={"phase": phase, "nodes": nodes} | status)


def run(kind, status, reason, message="", age="1h", **fields):
    outcome = condition("Succeeded", status, age, reason=reason, message=message)
    return thing(kind, "work", age, status={"conditions": [outcome]}, **fields)


def volcano_job(phase, *tasks, **status):
    fields = {"spec": {"tasks": tasks or [{"replicas": 1}]}, "status": {"state": {"phase": phase}} | status}
    return thing("Job", "work", **fields) | {"apiVersion": "batch.volcano.sh/v1alpha1"}


def job_set(*groups, **spec):
    return thing("JobSet", "work", spec={"replicatedJobs": groups or [{"replicas": 1}]} | spec)


def other(*conditions, kind="TrainingJob", age="1h", spec=None, **status):
    return thing(kind, "work", age, spec=spec or {}, status={"conditions": conditions} | status)


def with_pod(owner, pod=running_job, name="pod"):
    return [owner, pod(name, owner=owner)]


def init_failed(name, owner):
    status = {"phase": "Failed", "initContainerStatuses": [{"name": "prepare", "state": ended()}]}
    return bound(name, waiting("PodInitializing"), owner=owner, status=status, restartPolicy="Never")


def refused(owner, reason, message):
    return event(owner, reason, message, first="1h")


def behind_lock(pod):
    holding = {"mutex": {"holding": [{"mutex": LOCK}]}}
    holder = workflow("Running", {"phase": "Running"}, name="holder", synchronization=holding)
    message = f"Waiting for {LOCK} lock. Lock status: 0/1"
    return [workflow("Pending", message=message), *(with_pod(holder, pod) if pod else ())]


def _states():
    failure = condition("ReplicaFailure", "True", message=f"FailedCreateWorkerPod\n{OVER_QUOTA}")
    yield "ray: no status", "unknown Unrecognized", [ray_cluster()]
    yield "ray: a head and no workers", "ok", with_pod(ray_cluster(), service)
    yield "ray: workers missing", "unknown Unrecognized", with_pod(ray_cluster(workers=2), service)
    refusing = ray_cluster(failure, workers=1)
    yield (
        "ray: the head runs, workers refused",
        "stuck RequestExceedsQuota",
        [*with_pod(refusing, service), QUOTA],
    )
    ray = ray_cluster()
    yield "ray: only an event", "stuck PolicyDenied", [ray, refused(ray, "FailedToCreateHeadPod", DENIED)]
    yield "ray: suspended", "wait Suspended", [ray_cluster(suspend=True)]
    job = ray_job("Initializing")
    yield "ray job: no cluster", "unknown Unrecognized", [job]
    yield (
        "ray job: its head is wedged",
        "stuck ImageNotFound",
        [job, *with_pod(ray_cluster(owner=job), wedged)],
    )
    yield "ray job: ran and failed", "ok", [ray_job("Failed", "FAILED", reason="AppFailed")]

    yield "argo: no status", "unknown Unrecognized", [workflow("")]
    yield "argo: just made", "wait Unrecognized", [workflow("", age="2s")]
    pending = {"phase": "Pending", "message": OVER_QUOTA}
    yield (
        "argo: a later step refused",
        "stuck RequestExceedsQuota",
        [workflow("Running", {"phase": "Succeeded"}, pending), QUOTA],
    )
    yield "argo: between steps", "ok", [workflow("Running", {"phase": "Succeeded"})]
    yield "argo: nodes offloaded", "ok", [workflow("Running", progress="3/5")]
    yield (
        "argo: refused for good",
        "stuck PolicyDenied",
        [workflow("Error", {"phase": "Error", "message": DENIED})],
    )
    yield (
        "argo: awaits approval",
        "wait Suspended",
        [workflow("Running", {"type": "Suspend", "phase": "Running"})],
    )
    yield "argo: lock held by a healthy run", "wait WaitingInQueue", behind_lock(running_job)
    yield "argo: lock held by a wedged run", "stuck QueueHeldByStuckWork", behind_lock(wedged)
    queued = {"phase": "Pending", "message": f"Waiting for {LOCK} lock. Lock status: 0/1"}
    own = workflow(
        "Running", {"phase": "Running"}, queued, synchronization={"mutex": {"holding": [{"mutex": LOCK}]}}
    )
    yield "argo: lock held by its own step", "wait WaitingInQueue", with_pod(own)
    yield "argo: lock held by nothing in sight", "unknown WaitingInQueue", behind_lock(None)

    message = f"TaskRun Pod exceeded available resources: {OVER_QUOTA}"
    yield (
        "tekton: over quota",
        "stuck RequestExceedsQuota",
        [run("TaskRun", "Unknown", "ExceededResourceQuota", message), QUOTA],
    )
    message = 'pods "x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true'
    yield (
        "tekton: refused for good",
        "stuck PodSecurity",
        [run("TaskRun", "False", "PodAdmissionFailed", message, "1s")],
    )
    yield "tekton: init failed", "stuck CrashLoop", with_pod(run("TaskRun", "False", "Failed"), init_failed)
    yield (
        "tekton: never resolved",
        "unknown Unrecognized",
        [run("PipelineRun", "Unknown", "ResolvingPipelineRef")],
    )
    yield (
        "tekton: held",
        "wait Suspended",
        [run("TaskRun", "Unknown", "TaskRunPending", spec={"status": "TaskRunPending"})],
    )
    yield "tekton: pruned after success", "ok", [run("PipelineRun", "True", "Succeeded")]
    pipeline = run("PipelineRun", "Unknown", "Running")
    assistant = thing("StatefulSet", "assistant", owner=pipeline, meta=ASSISTANT)
    yield (
        "tekton: only its assistant runs",
        "unknown Unrecognized",
        [pipeline, assistant, service(owner=assistant, meta=ASSISTANT)],
    )

    job = volcano_job("Pending")
    error = f'&errors.StatusError{{Message:"{OVER_QUOTA}", Code:403}}'
    dump = f"Error creating pods: [failed to create pod x, err: {error}]"
    yield (
        "volcano: refusal in a struct dump",
        "stuck RequestExceedsQuota",
        [job, refused(job, "FailedCreate", dump), QUOTA],
    )
    job = volcano_job("Running", {"replicas": 1}, {"replicas": 4, "dependsOn": {"name": ["a"]}}, running=1)
    yield "volcano: a task waits for another", "ok", with_pod(job)
    yield "volcano: completed", "ok", [volcano_job("Completed", succeeded=1)]

    yield "jobset: no jobs", "unknown Unrecognized", [job_set()]
    for title, groups, answer in (
        ("one job of two", [{"replicas": 2}], "unknown Unrecognized"),
        ("the second depends on the first", [{}, {"dependsOn": [{"name": "a"}]}], "ok"),
    ):
        parent = job_set(*groups)
        yield f"jobset: {title}", answer, [parent, *with_pod(thing("Job", "a", owner=parent))]
    parent = job_set(suspend=True)
    yield (
        "jobset: suspended",
        "wait Suspended",
        [parent, thing("Job", "a", owner=parent, spec={"suspend": True})],
    )
    parent = job_set()
    child = thing("Job", "a", owner=parent, spec={"parallelism": 2, "completions": 2})
    follower = 'admission webhook "vpod.kb.io" denied the request: follower pod node selector not set'
    yield (
        "jobset: the leader is the obstacle",
        "stuck ImageNotFound",
        [parent, *with_pod(child, wedged), refused(child, "FailedCreate", follower)],
    )

    yield "other: only created", "unknown Unrecognized", [other(condition("Created", "True"))]
    yield "other: running", "ok", [other(condition("Running", "True"))]
    yield "other: succeeded", "ok", [other(condition("Succeeded", "True"))]
    yield "other: says why not", "stuck PolicyDenied", [other(condition("Ready", "False", message=DENIED))]
    yield "other: suspended", "wait Suspended", [other(spec={"runPolicy": {"suspend": True}})]
    yield "other: scaled to nothing", "ok", [other(kind="Server", spec={"replicas": 0, "image": "x"})]
    yield (
        "other: a state of its own",
        "ok",
        [other(kind="SparkApplication", applicationState={"state": "COMPLETED"})],
    )
    yield (
        "other: a status of another shape",
        "unknown Unrecognized",
        [other() | {"status": {"conditions": "none"}}],
    )
    down = condition("Ready", "False", reason="RevisionMissing")
    yield "other: a service that is down", "stuck Failing", [other(down, kind="InferenceService")]
    failure = condition("ReplicaFailure", "True", message=DENIED)
    yield "other: only its conditions show pods", "stuck PolicyDenied", [other(failure, kind="Sandbox")]
    spark = other(kind="SparkApplication", applicationState={"state": "SUBMISSION_FAILED"})
    yield (
        "other: a group in k8s.io",
        "stuck Failing",
        [spark | {"apiVersion": "sparkoperator.k8s.io/v1beta2"}],
    )
    yield "ray job: invalid", "stuck AbandonedByOperator", [ray_job("ValidationFailed")]
    yield (
        "argo: invalid",
        "stuck AbandonedByOperator",
        [workflow("Failed", message="invalid spec: no entrypoint")],
    )
    yield "tekton: no such task", "stuck AbandonedByOperator", [run("PipelineRun", "False", "CouldntGetTask")]
    message = 'the step "a" in TaskRun "work" failed to pull the image "". The pod errored: manifest unknown.'
    yield (
        "tekton: no such image",
        "stuck ImageNotFound",
        [run("TaskRun", "False", "TaskRunImagePullFailed", message)],
    )
    job = other()
    yield "other: an event says why", "stuck PolicyDenied", [job, refused(job, "FailedCreatePod", DENIED)]


# By title: the answer for the first object, and the objects.
STATES = {title: (answer, [*objects, node()]) for title, answer, objects in _states()}
