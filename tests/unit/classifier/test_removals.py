"""Whatever is missing from what was read, nothing unstarted becomes `ok` and no `wait` becomes endless."""

import gzip
import json
import random
from datetime import timedelta
from pathlib import Path

import pytest

from conformance.classifier import Policy, Scope, Snapshot, Verdict
from conformance.classifier.model import wiring
from conformance.classifier.model.index import key_of
from conformance.classifier.model.kinds import KINDS, kind_of
from conformance.classifier.model.objects import Event, Node, Pod
from conformance.classifier.stages.analysis import Analysis
from conformance.files import snapshot_of
from conformance.files.yaml_loader import load_yaml
from tests.checkout import SAVED
from tests.objects import NOW, node, running_job, service, thing, unscheduled, wedged
from tests.queues import KUEUE, admitted, cluster_queue, custom, queued, volcano_job, volcano_queue
from tests.tooling.record_states import RECORDED
from tests.unit.classifier.test_gangs import GANGS, IN_KAI, JOB, OVER_LIMIT, group, members
from tests.unit.classifier.test_scale_up import KARPENTER, node_claim, young
from tests.unit.operator_states import STATES

MUCH_LATER = timedelta(days=400)
DELIBERATE = ("Suspended", "SchedulingGated", "AwaitingPodDeletion")
REMOVALS_PER_OBJECT = 1


def _behind_holders():
    """Each gang and queue, behind a job that runs and behind one that is wedged."""
    flavor = custom(KUEUE, "ResourceFlavor", "default", "")
    cohort = [*cluster_queue(cohortName="all"), custom(KUEUE, "Cohort", "all", ""), flavor]
    kai = [custom("scheduling.run.ai/v2", "Queue", "research", ""), group("scheduling.run.ai/v2alpha2")]
    in_kai = {"labels": IN_KAI["labels"], "annotations": {"pod-group-name": "work"}}
    for pod in (running_job, wedged):
        holder = pod("holder", cpu="3")
        states = {name: [node(), JOB, holder, *gang] for name, gang in GANGS.items()}
        states["kueue"] = [node(cpu="64"), *cohort, *admitted(pod), *queued()]
        ahead = volcano_job("holder", "4", phase="Running", pod=pod, namespace="ml")
        states["volcano queue"] = [node(cpu="64"), volcano_queue(cpu="4"), *ahead, *volcano_job()]
        over_limit = members(OVER_LIMIT.format("research", 2), in_kai)
        states["kai queue"] = [node(cpu="64"), JOB, *kai, *over_limit, pod("holder", cpu="4", meta=IN_KAI)]
        yield from ((f"{name} behind {pod.__name__}", objects) for name, objects in states.items())
    taint = "any.test/key"
    claim = node_claim(spec={"startupTaints": [{"key": taint}]})
    yield "karpenter", [node(), service(), unscheduled(), young(taint, labels=KARPENTER), claim]
    yield "namespace", [node(), unscheduled(cpu="9"), thing("Namespace", "team")]
    schedule = thing("CronJob", "nightly")
    yield "cron", [node(), schedule, run := thing("Job", "nightly-1", owner=schedule), wedged(owner=run)]


def _states():
    saved = {"snapshot-1": (SAVED / "snapshot-1.json").read_text()} | json.loads(
        gzip.decompress(RECORDED.read_bytes())
    )
    for title, text in saved.items():
        recorded = snapshot_of([text.encode()])
        yield title, (list(recorded), recorded.newest_time())
    written = {title: objects for title, (_, objects) in STATES.items()} | dict(_behind_holders())
    for path in sorted(Path(__file__).parents[1].joinpath("specimens").glob("*.yaml")):
        written |= {one["name"]: one["objects"] for one in load_yaml(path.read_bytes())[0]}
    for title, objects in written.items():
        yield title, (list(snapshot_of(json.dumps(item).encode() for item in objects)), NOW)


ALL_STATES = dict(_states())


def removals(title):
    """Each as a file would hold it, and as a live reading would in which some kinds were refused."""
    objects, now = ALL_STATES[title]
    chance, views = random.Random(title), list(dict.fromkeys(map(type, objects)))
    for turn in range(REMOVALS_PER_OBJECT * min(len(objects), 50) + 2):
        share = chance.choice([0.1, 0.3, 0.6]) if turn else 0
        lost = [view for view in views if chance.random() < share / 2]
        lost += [Event] if chance.random() < share else []
        kept = [item for item in objects if type(item) not in lost and chance.random() >= share]
        refused = frozenset(kind_of(view).resource for view in lost)
        read = frozenset(kind.resource for kind in KINDS) - refused
        yield kept, Snapshot(kept)
        yield kept, Snapshot(kept, Scope(now, read=read, refused=refused))


def test_the_states_hold_every_kind_that_a_diagnosis_reads():
    held = {type(item) for objects, _ in ALL_STATES.values() for item in objects}
    of_workloads = [kind.name for kind in KINDS if kind.view not in held and kind not in wiring.KINDS]
    assert of_workloads == ["LimitRange"], "Only `fit` reads that"


def has_run(pod):
    states = [state for one in pod.status.container_statuses for state in (one.state, one.last_state)]
    return pod.status.phase in ("Running", "Succeeded") or any(s.running or s.terminated for s in states)


def never_ran(objects, now):
    whole = Analysis(Snapshot(objects), now, Policy())
    # A CronJob wants no pods itself, so with its Job gone nothing of it is left unstarted.
    tops = [top for top in whole.unstarted if top.kind != "CronJob"]
    unstarted = {top for top in tops if not any(map(has_run, whole.cluster.pods_under(top)))}
    unstarted |= {
        key_of(p.pod) for found in whole.unstarted.values() for p in found if p.pod and not has_run(p.pod)
    }
    return unstarted


UNSTARTED = {title: keys for title, state in ALL_STATES.items() if (keys := never_ran(*state))}


@pytest.mark.parametrize("title", UNSTARTED)
def test_no_removal_makes_an_unstarted_workload_ok(title):
    _, now = ALL_STATES[title]
    tried = set()
    for kept, snapshot in removals(title):
        analysis, there = Analysis(snapshot, now, Policy()), UNSTARTED[title].intersection(map(key_of, kept))
        for key in sorted(there):
            assert analysis.diagnose([key]).verdict is not Verdict.OK, (key, [*map(key_of, kept)])
        assert not there or analysis.diagnose_all().verdict is not Verdict.OK, [*map(key_of, kept)]
        tried |= there
    assert tried == UNSTARTED[title]


def runs_healthily(kept):
    silent = {
        node.name for node in kept if isinstance(node, Node) and node.status.condition("Ready", "Unknown")
    }
    pods = (pod for pod in kept if isinstance(pod, Pod) and pod.live and pod.spec.node_name not in silent)
    return [pod for pod in pods if pod.status.phase == "Running"]


def may_last(wait, healthy_owners):
    root = wait.chain[-1] if wait.chain else ""
    is_held_on_purpose = wait.cause in DELIBERATE or any(cause in root for cause in DELIBERATE)
    return is_held_on_purpose or any(root.startswith(f"{owner} ") for owner in healthy_owners)


@pytest.mark.parametrize("title", ALL_STATES)
def test_only_a_healthy_job_or_a_deliberate_hold_is_waited_for_without_end(title):
    _, now = ALL_STATES[title]
    for kept, snapshot in removals(title):
        analysis = Analysis(snapshot, now + MUCH_LATER, Policy())
        owners = {str(key) for pod in runs_healthily(kept) for key in analysis.cluster.owner_chain(pod)}
        # Where its pods may be out of sight, a controller's count of them is evidence.
        has_every_pod = snapshot.declared and snapshot.has(Pod)
        counted = (one for one in analysis.cluster.controllers if one.runs_elsewhere() or not has_every_pod)
        owners |= {str(one.key) for one in counted if one.replicas(()).ready}
        diagnosis = analysis.diagnose_all()
        waits = [finding for finding in diagnosis.findings if finding.verdict is Verdict.WAIT]
        assert waits or diagnosis.verdict is not Verdict.WAIT, [*map(key_of, kept)]
        assert [wait for wait in waits if not may_last(wait, owners)] == [], [*map(key_of, kept)]
