"""Workloads that run on a schedule: what the runs that are gone say of them."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from conformance.classifier.model.causes import Escalation, Queued, RunFailed, Starting
from conformance.classifier.model.diagnosis import Code, Until
from conformance.classifier.model.index import ClusterIndex, group_by, subject_key, subject_prefix
from conformance.classifier.model.objects import LONG_AGO, Event
from conformance.classifier.model.problem import Problem
from conformance.classifier.model.workloads import POD, Controller, Key, Schedule
from conformance.classifier.stages.controllers import run_failure
from conformance.classifier.stages.kubelet import warning_in
from conformance.classifier.stages.readiness import ending_of_deleted, is_on_its_way
from conformance.classifier.status import State, status_of

_CODES_BY_REASON = {"FailedCreate": (Code.QUOTA, Code.ADMISSION), "FailedScheduling": (Code.UNSCHEDULABLE,)}


def schedule_problem(cluster: ClusterIndex, controller: Controller, schedule: Schedule) -> Problem | None:
    """For one whose latest run is not there to speak for it."""
    until, last_run = cluster.policy.until, schedule.last_run
    runs = cluster.children(controller.key, schedule.run_type, controller.metadata.uid)
    latest = [
        run for run in runs if run.name == schedule.last_run_name or run.created >= (last_run or LONG_AGO)
    ]
    if any(not run.deleting for run in latest):
        return None
    if last_run is None:
        has_run = until is not Until.COMPLETED or schedule.last_success
        return None if has_run else _awaiting_a_run(controller, "It has never run.")

    key = schedule.run_type(metadata=replace(controller.metadata, name=schedule.last_run_name)).key
    ending = _ending(cluster, key, latest)
    if ending is not None:
        return ending[0] if ending and until is not Until.STARTED else None
    if schedule.is_active:
        if not (cluster.snapshot.declared and cluster.snapshot.has(schedule.run_type)):
            return _awaiting_a_run(controller, "Its run was not read.") if until is Until.COMPLETED else None
        return Problem(
            Starting.AwaitingSchedule, last_run, ("It is between two runs.",), Escalation.TRANSIENT
        )
    if until is Until.STARTED or (schedule.last_success or LONG_AGO) >= last_run:
        return None
    evidence = f"Its last run, {key.name}, is gone or was not read, and it records no success of that run."
    if schedule.deletes_failed_runs and not schedule.may_miss_success:
        return Problem(RunFailed.JobFailed, last_run, (evidence,))
    if schedule.deletes_failed_runs or not cluster.snapshot.has(schedule.run_type):
        return Problem(RunFailed.Unrecognized, last_run, (evidence,))
    # Someone has cleared that run away.
    return _awaiting_a_run(controller, evidence) if until is Until.COMPLETED else None


def _awaiting_a_run(controller: Controller, evidence: str) -> Problem:
    cause = Starting.AwaitingSchedule if controller.last_run() else Queued.Suspended
    return Problem(cause, controller.created, (evidence,))


def _ending(cluster: ClusterIndex, key: Key, deleting: Sequence[Controller]) -> list[Problem] | None:
    """The problems of a run that is gone or going. None if nothing shows how it ended."""
    for run in deleting:
        if (status := status_of(run)).final:
            return [run_failure(key, status)] if status.state is State.FAILED else []
    return ending_of_deleted(cluster, key)


def with_earlier_runs(
    cluster: ClusterIndex, controller: Controller, schedule: Schedule, problem: Problem
) -> Problem:
    """Runs that fail alike, one after another, share the clock of the first."""
    if controller.key not in problem.owner_chain or problem.clears or is_on_its_way(problem):
        return problem
    since = problem.since
    runs = group_by(cluster.events_of_children(controller, schedule.run_type), subject_key)
    for key in sorted(runs, reverse=True):
        if key in problem.owner_chain or not key.name.rpartition("-")[2].isdigit():
            continue
        pods = key._replace(kind=POD.name, group=POD.group)
        of_pods = cluster.snapshot.index(Event, subject_prefix).get(pods, ())
        began = _first_sign(problem.cause.code, [*runs[key], *of_pods])
        if began is None or began < (schedule.last_success or LONG_AGO):
            break
        since = min(since, began)
    return replace(problem, since=since)


def _first_sign(code: Code, events: Sequence[Event]) -> datetime | None:
    """When a run first failed at this stage. None if it never did, or got past it."""
    passed = ("Completed",) if code is Code.CRASHING else ("Completed", "Started")
    if any(e.reason in passed and "initContainers" not in e.subject.field_path for e in events):
        return None
    return min((event.first_seen for event in events if code in _codes_of(event)), default=None)


def _codes_of(event: Event) -> tuple[Code, ...]:
    if event.reason == "BackOff" and "restarting" in event.text:
        return (Code.CRASHING,)
    cause = warning_in(event)
    return (cause.code,) if cause else _CODES_BY_REASON.get(event.reason, ())
