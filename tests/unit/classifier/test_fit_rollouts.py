"""`fit` on a manifest that replaces a running workload. Each node has 4 CPUs."""

import copy

import pytest

from tests.objects import node, ready, running_job, thing, unscheduled, wedged
from tests.unit.classifier import test_fit
from tests.unit.classifier.test_fit import APART, REQUIRED, quota, said, workload

fit = test_fit.fit

RECREATE = {"strategy": {"type": "Recreate"}}
ONE, TWO = [node()], [node(), node("n2")]
DISK = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def rolling(field="strategy", **limits):
    return {field: {"rollingUpdate": limits}}


def running(manifest, nodes=("n1",), pod=ready):
    """The workload and its pods, which are dealt out to the nodes."""
    kind, spec = manifest["kind"], manifest["spec"]
    top = owner = thing(kind, "new", spec=spec)
    made = [top]
    if kind == "Deployment":
        made.append(owner := thing("ReplicaSet", "new-old", owner=top))
    for index in range(len(nodes) if kind == "DaemonSet" else spec.get("replicas", 1)):
        meta = {"labels": {"app": "new", "pod-template-hash": "old"}}
        fields = spec["template"]["spec"] | {"nodeName": nodes[index % len(nodes)]}
        made.append(pod(f"new-{index}", owner=owner, meta=meta, **fields))
    return made


def revised(manifest, cpu=None, **spec):
    manifest = copy.deepcopy(manifest)
    main = manifest["spec"]["template"]["spec"]["containers"][0]
    main["image"] = "images.test/app:2"
    if cpu:
        main["resources"] = {"requests": {"cpu": cpu}}
    return scaled(manifest, **spec)


def scaled(manifest, **spec):
    return manifest | {"spec": manifest["spec"] | spec}


def claim(name="data", mode="ReadWriteOnce", **volume):
    spec = {"volumeName": name, "accessModes": [mode]}
    return [thing("PersistentVolumeClaim", name, spec=spec), thing("PersistentVolume", name, spec=volume)]


LARGE, FOUR, PORT = workload(cpu="3"), workload(count=4), workload(port=80)
SET, DAEMON = workload("StatefulSet", 2, cpu="2"), workload("DaemonSet", cpu="3")
SHY = workload(affinity={"podAntiAffinity": {REQUIRED: [APART]}})
HASH = {"key": "pod-template-hash", "operator": "In", "values": ["old"]}
NO_ROOM = "stuck HeldByServices"
CASES = {
    "recreate": (LARGE, revised(LARGE, **RECREATE), ONE, "ok"),
    "recreate, too large": (LARGE, revised(LARGE, "5", **RECREATE), ONE, "stuck RequestsExceedEveryNode"),
    "a quarter of one pod is none": (LARGE, revised(LARGE), ONE, NO_ROOM),
    "room for the surge": (LARGE, revised(LARGE), TWO, "ok"),
    "a job has the surge's room": (
        LARGE,
        revised(LARGE),
        [*TWO, running_job(nodeName="n2")],
        "wait HeldByRunningJob",
    ),
    "one unavailable": (LARGE, revised(LARGE, **rolling(maxUnavailable=1)), ONE, "ok"),
    "no surge allows one unavailable": (LARGE, revised(LARGE, **rolling(maxSurge=0)), ONE, "ok"),
    "a quarter of four is one": (FOUR, revised(FOUR), ONE, "ok"),
    "none of four": (FOUR, revised(FOUR, **rolling(maxUnavailable=0)), ONE, NO_ROOM),
    "growing past the end": (FOUR, revised(FOUR, "1100m"), ONE, NO_ROOM),
    "unchanged": (LARGE, LARGE, ONE, "ok"),
    "scaled up": (workload(), scaled(workload(), replicas=4), ONE, "ok"),
    "scaled too far": (workload(), scaled(workload(), replicas=5), ONE, NO_ROOM),
    "scaled down and changed": (FOUR, revised(FOUR, replicas=2), ONE, "ok"),
    "the old pods scale up first": (workload(cpu="2"), revised(workload(cpu="2"), replicas=2), ONE, NO_ROOM),
    "no replicas keeps the count": (FOUR, revised(FOUR, "2", replicas=None, **RECREATE), ONE, NO_ROOM),
    "quota for the surge": (LARGE, revised(LARGE), [*TWO, quota(cpu="5")], "stuck QuotaFull"),
    "quota is given back": (LARGE, revised(LARGE, **RECREATE), [*ONE, quota(cpu="3")], "ok"),
    "counted once": (LARGE, LARGE, [*ONE, quota("1", **{"count/deployments.apps": "1"})], "ok"),
    "its own port": (PORT, revised(PORT), ONE, "stuck HostPortInUse"),
    "its own port, recreated": (PORT, revised(PORT, **RECREATE), ONE, "ok"),
    "its own anti-affinity": (SHY, revised(SHY), ONE, "stuck PodAffinity"),
    "stateful": (SET, revised(SET), ONE, "ok"),
    "stateful, growing": (SET, revised(SET, "3"), ONE, NO_ROOM),
    "stateful, in part": (
        SET,
        revised(SET, "3", **rolling("updateStrategy", partition=1)),
        [node(cpu="5")],
        "ok",
    ),
    "daemon": (DAEMON, revised(DAEMON), TWO, "ok"),
    "daemon, surging": (DAEMON, revised(DAEMON, **rolling("updateStrategy", maxSurge="10%")), TWO, NO_ROOM),
    "daemon, unchanged": (DAEMON, scaled(DAEMON, **rolling("updateStrategy", maxSurge=1)), TWO, "ok"),
    "daemon, on a full cordoned node": (
        DAEMON,
        revised(DAEMON),
        [node(), node("n2", spec={"unschedulable": True}), ready(cpu="2", nodeName="n2")],
        NO_ROOM,
    ),
    "replica set": (workload("ReplicaSet", cpu="3"), workload("ReplicaSet", cpu="9"), ONE, "ok"),
    "job": (workload("Job", cpu="3"), workload("Job", cpu="3"), ONE, "ok"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_rollout(fit, case):
    old, new, others, expected = CASES[case]
    assert said(fit(new, cluster=[*others, *running(old)])) == expected


def test_the_evidence_names_the_step(fit):
    assert (
        "until 1 new and 1 old run side by side" in fit(revised(LARGE), cluster=[*ONE, *running(LARGE)]).out
    )


def test_a_broken_old_pod_keeps_its_room_too(fit):
    assert said(fit(revised(LARGE), cluster=[*ONE, *running(LARGE, pod=wedged)])) == NO_ROOM


def test_applying_a_stuck_rollout_again_does_not_mend_it(fit):
    top, *rest = running(LARGE)
    top["metadata"]["annotations"] = revision = {"deployment.kubernetes.io/revision": "2"}
    latest = thing("ReplicaSet", "new-latest", owner=top, meta={"annotations": revision})
    assert said(fit(LARGE, cluster=[*ONE, top, *rest, latest, unscheduled(cpu="3", owner=latest)])) == NO_ROOM


def test_two_rollouts_do_not_each_count_on_the_others_end(fit):
    other = workload(name="other", cpu="2")
    top = thing("Deployment", "other", spec=other["spec"])
    cluster = [
        *ONE,
        *running(workload(cpu="2")),
        top,
        ready(cpu="2", owner=thing("ReplicaSet", "o")),
        thing("ReplicaSet", "o", owner=top),
    ]
    assert said(fit(revised(workload()), revised(other, "1"), cluster=cluster)).startswith(NO_ROOM)


def test_anti_affinity_within_a_revision_lets_the_next_one_in(fit):
    stored = APART | {"labelSelector": APART["labelSelector"] | {"matchExpressions": [HASH]}}
    written = APART | {"matchLabelKeys": ["pod-template-hash"]}
    old, new = (workload(affinity={"podAntiAffinity": {REQUIRED: [term]}}) for term in (stored, written))
    assert said(fit(new, cluster=[*ONE, *running(old)])) == "ok"
    assert (
        said(fit(scaled(new, replicas=2, **RECREATE), cluster=[*ONE, *running(old)])) == "stuck PodAffinity"
    )


@pytest.mark.parametrize(
    ("cpu", "storage", "strategy", "expected"),
    [
        ("3", claim(), {}, "stuck AttachConflict"),
        ("1", claim(), {}, "unknown AttachConflict"),
        ("3", claim(), RECREATE, "ok"),
        ("3", claim(nfs={}), {}, "ok"),
        ("3", claim(mode="ReadWriteMany"), {}, "ok"),
        ("1", claim(mode="ReadWriteOncePod"), {}, "stuck ClaimInUse"),
        ("1", [], {}, "unknown Unrecognized"),
    ],
)
def test_the_old_pod_keeps_its_disk(fit, cpu, storage, strategy, expected):
    old = workload(cpu=cpu, **DISK)
    assert said(fit(revised(old, **strategy), cluster=[*TWO, *storage, *running(old)])) == expected


def test_a_stateful_pod_stays_with_its_volume(fit):
    old = workload("StatefulSet")
    top, pod = running(old)
    pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data-new-0"}}]
    here = {"matchExpressions": [{"key": "host", "operator": "In", "values": ["n1"]}]}
    storage = claim("data-new-0", nodeAffinity={"required": {"nodeSelectorTerms": [here]}})
    cluster = [*TWO, *storage, top, pod, ready(cpu="2")]
    assert [said(fit(revised(old, cpu), cluster=cluster)) for cpu in "23"] == ["ok", NO_ROOM]


def test_a_surging_daemon_set_needs_quota_for_one_more_pod(fit):
    old = workload("DaemonSet")
    new, cluster = revised(old, **rolling("updateStrategy", maxSurge=1)), [*TWO, *running(old, ("n1", "n2"))]
    assert [said(fit(new, cluster=[*cluster, quota("2", pods=n)])) for n in "32"] == ["ok", "stuck QuotaFull"]


def test_a_surge_that_is_no_number_is_refused(fit):
    ran = fit(scaled(LARGE, **rolling(maxUnavailable="half")))
    assert (ran.code, "maxUnavailable" in ran.err) == (3, True)
