"""(snapshot, now, policy) -> diagnosis."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from conformance.classifier import causes
from conformance.classifier.blockers import Blocker, find_blockers
from conformance.classifier.conditions import workload_conditions
from conformance.classifier.diagnosis import Diagnosis, Workload
from conformance.classifier.findings import Headed, findings_of
from conformance.classifier.objects import Job, Pod
from conformance.classifier.patience import Policy
from conformance.classifier.rules.bound import has_started
from conformance.classifier.rules.ended import NothingLeftToShow, failed_job_obstacle, failed_pod_obstacle
from conformance.classifier.snapshot import Snapshot
from conformance.classifier.survey import Key, Survey, key_of
from conformance.classifier.target import Target
from conformance.classifier.unread import could_hide_a_workload, list_unread
from conformance.classifier.vocabulary import Headline, Verdict
from conformance.errors import InputError, TargetNotFoundError, did_you_mean


def diagnose(
    snapshot: Snapshot,
    now: datetime,
    policy: Policy | None = None,
    *,
    namespace: str | None = None,
    target: Target | None = None,
) -> Diagnosis:
    """Judges one workload, one namespace, or everything that the snapshot was taken of."""
    saved = snapshot.scope.namespace
    if saved and namespace not in (None, saved):
        raise InputError(
            f"This snapshot is of namespace '{saved}', not '{namespace}'. Leave the namespace out."
        )
    namespace = namespace or saved or None
    survey = Survey(snapshot, now, policy or Policy())
    blockers = list(find_blockers(survey, namespace))
    by_workload: dict[Key, list[Blocker]] = defaultdict(list)
    if target:
        key = _resolve(survey, namespace, target, blockers)
        by_workload[key] = [blocker for blocker in blockers if key in blocker.lineage]
        doubt = None if by_workload[key] else _examine_quiet_target(survey, key, by_workload[key])
    else:
        for blocker in blockers:
            by_workload[blocker.lineage[-1]].append(blocker)
        doubt = causes.NOT_ENOUGH_READ if could_hide_a_workload(snapshot) else None

    found = {key: findings_of(survey, key, blockers) for key, blockers in by_workload.items()}
    order = sorted(found, key=lambda key: (min((h.headline.rank for h in found[key]), default=0), key))
    headed = [item for key in order for item in found[key]]
    lead = min(headed, key=lambda item: item.headline.rank, default=None)
    if lead and not (doubt and lead.finding.verdict is Verdict.WAIT and snapshot.scope.refused):
        verdict, headline, summary = lead.finding.verdict, lead.headline, lead.finding.summary
    elif doubt:
        verdict, headline, summary = Verdict.UNKNOWN, Headline.CANNOT_TELL, doubt
    else:
        verdict, headline, summary = Verdict.OK, Headline.READY, causes.ALL_STARTED
    pods = _pods_by_workload(survey, set(order))
    return Diagnosis(
        verdict=verdict,
        headline=headline,
        code=(headed[0] if target else lead).finding.code if lead else None,
        summary=summary,
        unread=list_unread(snapshot, namespace),
        findings=tuple(item.finding for item in headed),
        workloads=tuple(_workload(key, found[key], pods[key], verdict) for key in order),
    )


def _resolve(survey: Survey, namespace: str | None, target: Target, blockers: list[Blocker]) -> Key:
    items = [i for i in (*survey.snapshot.all(Pod), *survey.controllers) if namespace in (None, i.namespace)]
    known = {key for item in items for key in survey.lineage(item)}
    known.update(key for blocker in blockers for key in blocker.lineage)
    matches = sorted(key for key in known if target.matches(key.kind, key.name))
    if len(matches) > 1:
        places = ", ".join(key.namespace for key in matches[:5])
        raise InputError(f"{target} is in several namespaces ({places}). Choose one with -n.")
    if not matches:
        where = f" in namespace '{namespace}'" if namespace else ""
        names = (f"{key.kind}/{key.name}" for key in known)
        hint = did_you_mean(str(target), names) or "Check its name and namespace."
        unread = ", ".join(list_unread(survey.snapshot, namespace))
        raise TargetNotFoundError(
            f"{target} was not found{where}. {hint}" + f" Not read: {unread}." * bool(unread)
        )
    return matches[0]


def _examine_quiet_target(survey: Survey, key: Key, blockers: list[Blocker]) -> str | None:
    """No finding does not yet mean started. Adds the failure, or returns the reason for doubt."""
    pod = survey.get(Pod, key.namespace, key.name) if key.kind == "Pod" else None
    job = survey.get(Job, key.namespace, key.name) if key.kind == "Job" else None
    try:
        obstacle = (pod and failed_pod_obstacle(survey, pod)) or (job and failed_job_obstacle(survey, job))
    except NothingLeftToShow:
        return causes.ENDED_UNSEEN
    item = pod or next((controller for controller in survey.controllers if key_of(controller) == key), None)
    if item and item.deleting:
        pods = [pod] if pod else survey.pods_of(item)
        return None if pods and all(map(has_started, pods)) else causes.REMOVED_UNSTARTED
    if obstacle:
        blockers.append(Blocker(obstacle, [key], pod))
    elif pod and not pod.ended and not has_started(pod):
        return causes.REMOVED_UNSTARTED
    return None if item or survey.snapshot.has(Pod) else causes.NOT_ENOUGH_READ


def _pods_by_workload(survey: Survey, workloads: set[Key]) -> dict[Key, list[Pod]]:
    namespaces = {key.namespace for key in workloads}
    found: dict[Key, list[Pod]] = defaultdict(list)
    for pod in survey.snapshot.all(Pod):
        if pod.namespace in namespaces:
            for key in workloads.intersection(survey.lineage(pod)):
                found[key].append(pod)
    return found


def _workload(key: Key, headed: list[Headed], pods: Sequence[Pod], if_no_finding: Verdict) -> Workload:
    verdicts = (item.finding.verdict for item in headed)
    return Workload(
        namespace=key.namespace,
        kind=key.kind,
        name=key.name,
        verdict=min(verdicts, key=lambda verdict: verdict.rank, default=if_no_finding),
        code=headed[0].finding.code if headed else None,
        conditions=workload_conditions(pods),
    )
