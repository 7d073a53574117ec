"""A workload that was asked about by name and has already failed: had it started?"""

from dataclasses import replace

from conformance.classifier import causes
from conformance.classifier.causes import Course
from conformance.classifier.objects import Event, Job, Pod
from conformance.classifier.patience import Obstacle
from conformance.classifier.rules.bound import bound_obstacles, has_started
from conformance.classifier.rules.controllers import UNEXPLAINED
from conformance.classifier.rules.failed import complaint_in, failure_of, init_failure_of
from conformance.classifier.rules.refusals import latest_refusal, standing_refusals
from conformance.classifier.survey import Survey
from conformance.classifier.vocabulary import Code

# A kubelet gives these to a pod that it stops while it is running, and may clear its statuses.
_STOPPED_WHILE_RUNNING = ("The node was low on resource", "Pod was terminated in response to")


class NothingLeftToShow(Exception):
    """The workload has failed, and whatever would show whether it started is gone."""


def failed_pod_obstacle(survey: Survey, pod: Pod) -> Obstacle | None:
    if (
        pod.status.phase != "Failed"
        or has_started(pod)
        or pod.status.message.startswith(_STOPPED_WHILE_RUNNING)
    ):
        return None
    last_words = [o for o in bound_obstacles(survey, pod) if o.cause.code is not Code.STARTING]
    # A kubelet that ends a pod overwrites the reason for which its containers were waiting.
    last_words += _complaints(survey.events(pod)[::-1])
    unexplained = Obstacle(
        UNEXPLAINED, pod.created, (f"The pod failed: {pod.status.reason} {pod.status.message}",)
    )
    obstacle = failure_of(survey, pod) or init_failure_of(pod) or next(iter(last_words), unexplained)
    return _final(obstacle)


def failed_job_obstacle(survey: Survey, job: Job) -> Obstacle | None:
    failed = job.status.condition("Failed", "True") or job.status.condition("FailureTarget", "True")
    pods = survey.pods_of(job)
    if not failed or job.status.succeeded or any(map(has_started, pods)):
        return None
    obstacles = [failed_pod_obstacle(survey, pod) for pod in pods if pod.ended]
    if None in obstacles:
        return None
    # A Job deletes its unfinished pods when it fails, which leaves only their events.
    traces = [
        event
        for key, events in survey.events_by_subject.items()
        if (key.namespace, key.kind, key.name.rpartition("-")[0]) == (job.namespace, "Pod", job.name)
        for event in events
        if event.last_seen >= job.created
    ]
    if not obstacles and any(
        e.reason == "Started" and "initContainers" not in e.subject.field_path for e in traces
    ):
        return None
    obstacles += _complaints(traces[::-1])
    obstacles.append(
        latest_refusal(survey, job.namespace, standing_refusals(survey.events(job), pods), job.created)
    )
    found = next(filter(None, obstacles), None)
    if found is None and failed.reason != "DeadlineExceeded":
        raise NothingLeftToShow
    obstacle = found or Obstacle(UNEXPLAINED, job.created, ())
    evidence = (f"The Job failed ({failed.reason}): {failed.message}", *obstacle.evidence)
    return _final(replace(obstacle, evidence=evidence))


def _complaints(events: list[Event]) -> list[Obstacle]:
    return [Obstacle(cause, e.first_seen, (e.text,)) for e in events if (cause := complaint_in(e))]


def _final(obstacle: Obstacle) -> Obstacle:
    """The text of a cause that passes would promise something that can no longer happen."""
    cause = obstacle.cause
    if cause.course in (Course.PASSING, Course.HOLD):
        cause = causes.UNRECOGNIZED[cause.code]
    return replace(obstacle, cause=cause, course=Course.FINAL)
