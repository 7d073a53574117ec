"""One model of holders: a quota, a single-pod claim and a disk are judged as a node's room is."""

import json
from datetime import timedelta

import pytest

from conformance.classifier import Policy
from conformance.classifier.model.objects import Pod
from conformance.classifier.scheduling.account import Account, Hold
from conformance.classifier.stages.holders import DiagnosedCluster
from conformance.classifier.stages.room import fit_together
from conformance.classifier.stages.waits import wait_for
from tests.objects import (
    NOW,
    answer,
    bound,
    container,
    deleting,
    event,
    judged,
    live,
    node,
    running_job,
    service,
    snapshot_of,
    thing,
    unscheduled,
    wedged,
)
from tests.unit.fake_cluster import FakeCluster

IN_USE = (
    "0/1 nodes are available: 1 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod"
    " access mode already in-use by another pod."
)
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def mounting(*claims):
    return {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]}


def storage(name, mode="ReadWriteOnce"):
    spec = {"volumeName": f"pv-{name}", "accessModes": [mode]}
    return [
        thing("PersistentVolumeClaim", name, spec=spec, status={"phase": "Bound"}),
        thing("PersistentVolume", f"pv-{name}", spec={"csi": {"driver": "disks.test"}}),
    ]


def behind_quota(*holders, hard=None, **scope):
    hard = hard or {"pods": "1"}
    job = thing("Job", "work", spec={"template": {"spec": {"containers": [container()]}}})
    sums = "requested: pods=1, used: pods=1, limited: pods=1"
    refusal = event(job, "FailedCreate", f'pods "x" is forbidden: exceeded quota: q, {sums}', first="1h")
    quota = thing("ResourceQuota", "q", spec={"hard": hard, **scope}, status={"used": hard})
    return judged(node(), job, refusal, quota, *holders, target="job/work")


def behind_claim(holder):
    pod = unscheduled(message=IN_USE, cpu="0", **mounting("data"))
    return judged(node(), *storage("data", "ReadWriteOncePod"), holder, pod, target="pod/work")


def behind_unread_claim(holder):
    return judged(holder, unscheduled(message=IN_USE, **mounting("data")), target="pod/work")


def behind_attachment(holder):
    pod = bound(nodeName="n2", **mounting("data"))
    message = 'Multi-Attach error for volume "pv-data" Volume is already used by pod(s) holder'
    return judged(
        node(), node("n2"), holder, pod, event(pod, "FailedAttachVolume", message), target="pod/work"
    )


def behind_disk_limit(holder):
    pod = unscheduled(
        message="0/1 nodes are available: 1 node(s) exceed max volume count.", cpu="0", **mounting("own")
    )
    return judged(node(), *storage("data"), *storage("own"), holder, pod, target="pod/work")


HOLDERS = {
    "job": (running_job("holder", **mounting("data")), "wait"),
    "leaving": (service("holder", meta=deleting("-50m"), **mounting("data")), "wait"),
    "starting": (wedged("holder", age="1m", restartPolicy="Never", **mounting("data")), "wait"),
    "stuck": (wedged("holder", restartPolicy="Never", **mounting("data")), "stuck"),
    "service": (service("holder", **mounting("data")), "stuck"),
    "starting service": (wedged("holder", age="1m", **mounting("data")), "stuck"),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "behind", [behind_quota, behind_claim, behind_unread_claim, behind_attachment, behind_disk_limit]
)
def test_the_holder_decides(behind, holder):
    pod, verdict = HOLDERS[holder]
    (finding,) = behind(pod).findings
    assert finding.verdict == verdict
    assert finding.chain[0].startswith("Pod team/holder holds ")


def test_a_claim_of_the_same_name_in_another_namespace_is_not_in_the_way():
    stranger = service("holder", cpu="0", meta={"namespace": "other"}, **mounting("data"))
    assert behind_claim(stranger).findings[0].chain == ()


def test_the_chain_crosses_namespaces_to_its_root():
    root = wedged("root", cpu="3", restartPolicy="Never", meta={"namespace": "other"})
    (finding,) = behind_quota(unscheduled("middle", restartPolicy="Never"), root).findings
    assert finding.verdict == "stuck"
    assert finding.chain == (
        "Pod team/middle holds quota q, and is stuck (HeldByStuckPod).",
        "Pod other/root holds cpu on node n1, and is stuck (ImageNotFound).",
    )


def test_a_chain_that_ends_in_a_running_job_has_no_limit():
    root = running_job(meta={"namespace": "other"})
    assert behind_quota(unscheduled("middle", restartPolicy="Never"), root).verdict == "wait"


def test_pods_that_each_hold_the_others_disk_are_stuck():
    objects = []
    for name, other, place in (("a", "b", "n1"), ("b", "a", "n2")):
        pod = bound(name, nodeName=place, restartPolicy="Never")
        message = f'Multi-Attach error for volume "{other}" Volume is already used by pod(s) {other}'
        objects += [node(place), pod, event(pod, "FailedAttachVolume", message)]
    assert answer(*objects) == "stuck AttachConflict AttachConflict"


def test_a_chain_of_any_length_ends():
    pods = [bound(f"p{n}", nodeName=f"n{n}", restartPolicy="Never") for n in range(300)]
    message = 'Multi-Attach error for volume "v" Volume is already used by pod(s) p{}'
    events = [event(pod, "FailedAttachVolume", message.format(n + 1)) for n, pod in enumerate(pods)]
    assert judged(*pods, *events, target="pod/p0").verdict != "wait"


CROSS = {"topologyKey": "host", "namespaceSelector": {}}
LIMITED = {"name": "main", "resources": {"requests": {"cpu": "0"}, "limits": {"cpu": "1"}}}


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ("CrossNamespacePodAffinity", {"affinity": {"podAntiAffinity": {REQUIRED: [CROSS]}}}, {}),
        ("Terminating", {"activeDeadlineSeconds": 60}, {}),
        ("NotBestEffort", {"containers": [LIMITED]}, {"overhead": {"cpu": "1"}}),
        ("PriorityClass", {"priorityClassName": "high"}, {}),
    ],
)
def test_only_a_job_in_the_quotas_scope_frees_it(scope, inside, outside):
    assert behind_quota(running_job(cpu="0", **inside), scopes=[scope]).verdict == "wait"
    assert behind_quota(running_job(cpu="0", **outside), scopes=[scope]).verdict == "stuck"


def index_of(*objects):
    return DiagnosedCluster(snapshot_of(objects, live()), NOW, Policy(timedelta(minutes=5)))


def test_a_workload_that_runs_on_another_cluster_is_a_running_job():
    remote = thing(
        "Job", "remote", spec={"managedBy": "kueue.x-k8s.io/multikueue"}, status={"active": 1, "ready": 1}
    )
    cluster = index_of(remote)
    account = Account(cluster, "queue q", [Hold([cluster.controllers[0].key], {"cpu": 1})])
    assert wait_for(account, {"cpu": 1}).problem.cause.name == "HeldByRunningJob"


@pytest.mark.parametrize(
    ("sizes", "own", "expected"),
    [
        ({"1": 5}, False, None),
        ({"1": 7}, False, "HeldByRunningJob"),
        ({"1": 8}, False, "HeldByServices"),
        ({"3": 3}, False, "GangTooLarge"),
        ({"1": 1, "4": 1}, False, None),
        ({"3": 1, "4": 1}, False, "HeldByRunningJob"),
        ({"1": 7}, True, "GangTooLarge"),
    ],
)
def test_several_pods_at_once(sizes, own, expected):
    members = [unscheduled(f"member-{cpu}", cpu=cpu) for cpu in sizes]
    cluster = index_of(node(), node("n2"), service(cpu="1"), running_job(cpu="2"), *members)
    parts = [(cluster.get(Pod, "team", f"member-{cpu}"), count) for cpu, count in sizes.items()]
    problem, fits_since = fit_together(cluster, parts, [cluster.get(Pod, "team", "batch")] * own)
    assert (problem and problem.cause.name, fits_since is None) == (expected, expected is not None)


def restarted_after(code):
    rule = {"action": "Restart", "exitCodes": {"operator": "In", "values": [code]}}
    return {"restartPolicy": "Never", "restartPolicyRules": [rule]}


@pytest.mark.parametrize("owner", [thing("Job", "batch"), None])
@pytest.mark.parametrize(
    ("restarts", "expected"),
    [
        (restarted_after(42), "wait HeldByRunningJob"),
        (restarted_after(0), "stuck HeldByServices"),
        ({"restartPolicy": "Always"}, "stuck HeldByServices"),
    ],
)
def test_a_pod_never_ends_if_a_container_is_restarted_after_it_succeeds(owner, restarts, expected):
    holder = running_job(owner=owner, containers=[container(cpu="3") | restarts])
    assert answer(node(), holder, unscheduled()) == expected


def _volume(name, namespace, handle):
    spec = {
        "csi": {"driver": "disks.test", "volumeHandle": handle},
        "claimRef": {"namespace": namespace, "name": name},
    }
    return thing("PersistentVolume", f"{namespace}-{name}", spec=spec)


@pytest.mark.parametrize(("holder", "verdict"), [(running_job, "wait"), (service, "stuck")])
@pytest.mark.parametrize("cause", ["AttachConflict", "VolumeLimit"])
def test_a_disks_holder_is_followed_into_another_namespace(cli, server, cause, holder, verdict):
    if cause == "AttachConflict":
        message = 'Waiting for detach for volume "team-data" Volume is already used by'
        message += " 1 pod(s) in different namespaces"
        waiting = [pod := bound(nodeName="n2", **mounting("data")), event(pod, "FailedAttachVolume", message)]
        assert (
            answer(node("n2"), *waiting, scope=live(namespace="team", all_pods=False))
            == "unknown AttachConflict"
        )
    else:
        waiting = [
            unscheduled(
                message="0/1 nodes are available: 1 node(s) exceed max volume count.",
                cpu="0",
                **mounting("data"),
            )
        ]
    other = holder("holder", meta={"namespace": "other"}, **mounting("theirs"))
    FakeCluster(
        server,
        node(),
        node("n2", cpu="0", pods="0"),
        *waiting,
        other,
        _volume("data", "team", "disk"),
        _volume("theirs", "other", "disk"),
    )
    (finding,) = json.loads(cli("doctor", "-nteam", "-ojson").out)["findings"]
    assert (finding["verdict"], finding["cause"]) == (verdict, cause)
    assert finding["chain"][0].startswith("Pod other/holder holds ")
