"""(snapshot, now, policy) -> diagnosis."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from conformance.classifier import causes
from conformance.classifier.blockers import Blocker, find_blockers
from conformance.classifier.conditions import workload_conditions
from conformance.classifier.diagnosis import Diagnosis, Workload
from conformance.classifier.findings import Headed, findings_of
from conformance.classifier.named import examine_quiet_target, resolve_namespace, resolve_target
from conformance.classifier.objects import Pod
from conformance.classifier.patience import Policy
from conformance.classifier.snapshot import Snapshot
from conformance.classifier.survey import Key, Survey
from conformance.classifier.target import Target
from conformance.classifier.unread import could_hide_a_workload, list_unread
from conformance.classifier.vocabulary import Headline, Verdict
from conformance.errors import InputError


def diagnose(
    snapshot: Snapshot,
    now: datetime,
    policy: Policy | None = None,
    *,
    namespace: str | None = None,
    target: Target | None = None,
) -> Diagnosis:
    """Judges one workload, one namespace, or everything that the snapshot was taken of."""
    namespace = resolve_namespace(snapshot, namespace)
    try:
        return _diagnose(Survey(snapshot, now, policy or Policy()), namespace, target)
    except OverflowError:
        raise InputError("A time among these objects is at the edge of the calendar. Correct it.") from None


def _diagnose(survey: Survey, namespace: str | None, target: Target | None) -> Diagnosis:
    snapshot = survey.snapshot
    blockers = list(find_blockers(survey, namespace))
    by_workload: dict[Key, list[Blocker]] = defaultdict(list)
    doubt = None
    if target:
        key = resolve_target(survey, namespace, target, blockers)
        by_workload[key] = [blocker for blocker in blockers if key in blocker.lineage]
    else:
        for blocker in blockers:
            by_workload[blocker.lineage[-1]].append(blocker)
        doubt = causes.NOT_ENOUGH_READ if could_hide_a_workload(snapshot) else None
    pods = _pods_by_workload(survey, set(by_workload))
    if target and not by_workload[key]:
        quiet = examine_quiet_target(survey, key, pods[key])
        by_workload[key], doubt = ([quiet], None) if isinstance(quiet, Blocker) else ([], quiet)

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
    return Diagnosis(
        verdict=verdict,
        headline=headline,
        code=(headed[0] if target else lead).finding.code if lead else None,
        summary=summary,
        unread=list_unread(snapshot, namespace),
        findings=tuple(item.finding for item in headed),
        workloads=tuple(_workload(key, found[key], pods[key], verdict) for key in order),
    )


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
