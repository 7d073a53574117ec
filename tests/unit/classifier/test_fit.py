"""`fit` on saved objects."""

import json

import pytest
import yaml

from tests.objects import ago, event, node, running_job, service, thing, wedged
from tests.unit.fake_cluster import FakeCluster

CLUSTER = [node("n1"), node("n2"), service(cpu="1"), running_job(cpu="2")]
APART = {"topologyKey": "host", "labelSelector": {"matchLabels": {"app": "new"}}}
NO_CLASSES = {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClassList", "items": []}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def workload(kind="Deployment", count=1, name="new", resources=None, cpu="1", port=0, **spec):
    main = {
        "name": "main",
        "resources": resources or {"requests": {"cpu": cpu}},
        "ports": [{"hostPort": port}],
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [main], **spec}}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "team"},
        "spec": {"parallelism" if kind == "Job" else "replicas": count, "template": template},
    }


def spread(count, **rule):
    return workload(count=count, topologySpreadConstraints=[APART | {"maxSkew": 1} | rule])


def quota(used="3", **hard):
    return thing("ResourceQuota", "team", spec={"hard": hard}, status={"used": dict.fromkeys(hard, used)})


def limit_range(**item):
    return thing("LimitRange", "sizes", spec={"limits": [{"type": "Container", **item}]})


@pytest.fixture
def fit(cli, tmp_path):
    def run(*manifests, cluster=CLUSTER, flags=("-ojson",)):
        (tmp_path / "cluster.json").write_text(json.dumps(cluster))
        (tmp_path / "new.yaml").write_text(yaml.safe_dump_all(manifests))
        file = ("-f", tmp_path / "new.yaml") if manifests else ()
        return cli("fit", "--from", tmp_path / "cluster.json", "--now", ago("0s"), *file, *flags)

    return run


def said(ran):
    found = json.loads(ran.out)
    assert ran.code == {"stuck": 2, "unknown": 4}.get(found["verdict"], 0)
    return " ".join([found["verdict"], *(finding["cause"] for finding in found["findings"])])


@pytest.mark.parametrize(
    ("manifest", "more", "expected", "evidence"),
    [
        (workload(count=5), [], "ok", ""),
        (workload(count=0, cpu="99"), [], "ok", ""),
        (workload(count=7), [], "wait HeldByRunningJob", "Pod team/batch"),
        (workload(count=8), [], "stuck HeldByServices", "ended: cpu=800m"),
        (workload(count=2, cpu="3500m"), [], "stuck HeldByServices", "ended: cpu=3"),
        (workload(resources={"limits": {"cpu": "5"}}), [], "stuck RequestsExceedEveryNode", "ended: cpu=4"),
        (
            workload(resources={"limits": {"a.test/gpu": 1}}),
            [NO_CLASSES],
            "stuck ResourceNotOffered",
            "a.test/gpu=0",
        ),
        (workload(resources={"limits": {"a.test/gpu": 1}}), [], "unknown Unrecognized", "A DRA driver may"),
        (workload("Job", 9), [], "wait HeldByRunningJob", "At most 7 would ever run at once"),
        (workload("Job", 2, cpu="5"), [], "stuck RequestsExceedEveryNode", "cpu=4"),
        (workload(count=2, port=80), [], "ok", ""),
        (workload(count=3, port=80), [], "stuck HostPortInUse", ""),
        (workload(count=3, affinity={"podAntiAffinity": {REQUIRED: [APART]}}), [], "stuck PodAffinity", ""),
        (workload(nodeSelector={"host": "n9"}), [], "stuck NoNodeMatchesSelector", ""),
        (workload(cpu="2"), [wedged(cpu="4", nodeName="n2")], "wait HeldByRunningJob", ""),
        (workload(cpu="4"), [wedged(cpu="4", nodeName="n2")], "stuck HeldByStuckPod", "cpu=3"),
        (workload(count=2), [quota(cpu="5")], "ok", ""),
        (workload(count=4), [quota(cpu="5")], "wait QuotaFull", "Pod team/batch"),
        (workload(count=5), [quota(cpu="5")], "stuck QuotaFull", "cpu=800m"),
        (workload(count=3), [quota("0", pods="2")], "stuck RequestExceedsQuota", "No smaller request"),
        (workload("Job", 3), [quota("0", pods="2")], "wait QuotaFull", "take turns"),
        (workload("Job", 3), [quota("0", **{"count/pods": "2"})], "stuck RequestExceedsQuota", ""),
        (workload(count=5, affinity={"podAffinity": {REQUIRED: [APART]}}), [], "unknown Unrecognized", ""),
        (workload(), [quota(memory="1Gi")], "stuck QuotaNeedsLimits", "memory"),
        (
            workload(resources={"x": 1}),
            [limit_range(default={"cpu": "5"})],
            "stuck RequestsExceedEveryNode",
            "",
        ),
        (
            workload(resources={"limits": {"cpu": "5"}}),
            [limit_range(defaultRequest={"cpu": "1"})],
            "stuck RequestsExceedEveryNode",
            "",
        ),
        (workload(cpu="2"), [limit_range(default={"cpu": "1"})], "stuck LimitRange", "than its limit"),
        (workload(), [limit_range(min={"cpu": "2"})], "stuck LimitRange", "at least 2"),
        (spread(3), [], "ok", ""),
        (spread(4), [], "wait HeldByRunningJob", ""),
        (spread(3, minDomains=3), [], "stuck TopologySpread", "maxSkew is 1"),
        (spread(1, topologyKey="zone"), [], "stuck TopologySpread", "no such label"),
        (spread(3), [node("n3", spec={"unschedulable": True})], "stuck TopologySpread", "counts as 0"),
        (spread(3, nodeTaintsPolicy="Honor"), [node("n3", spec={"unschedulable": True})], "ok", ""),
        (spread(5, whenUnsatisfiable="ScheduleAnyway", topologyKey="zone"), [], "ok", ""),
        (workload(count=8, priorityClassName="high"), [], "unknown Unrecognized", "preempt"),
    ],
)
def test_the_answer(fit, manifest, more, expected, evidence):
    ran = fit(manifest, cluster=[*CLUSTER, *more])
    assert (said(ran), evidence in ran.out) == (expected, True)


def test_the_workloads_of_one_manifest_add_up(fit):
    one, other = workload(cpu="4"), workload(name="other", cpu="4")
    assert (said(fit(other)), said(fit(one, other))) == ("ok", "stuck HeldByServices")
    alone = [node(), service(cpu="1")]
    assert said(fit(quota(cpu="2"), workload(), cluster=alone)) == "ok"
    assert said(fit(quota(cpu="2"), workload(), workload(name="other"), cluster=alone)) == "stuck QuotaFull"


@pytest.mark.parametrize("cluster", [[node()], [service()]], ids=["no pods", "no nodes"])
def test_too_little_in_the_file_is_never_ok(fit, cluster):
    assert said(fit(workload(), cluster=cluster)) == "unknown Unrecognized"


def test_requests_in_place_of_a_manifest(fit):
    assert fit(flags=("--requests", "cpu=4")).out.startswith("ok (Started): There is room for it now.")
    assert "would not start now" in fit(flags=("--requests", "cpu=4.1")).out


@pytest.mark.parametrize(
    ("manifests", "flags", "hint"),
    [
        ([], [], "either -f or --requests"),
        ([], ["--requests", "cpu"], "cpu=2,memory=8Gi"),
        ([], ["--requests", "memory=8GB"], "not a quantity"),
        ([], ["--requests", "memroy=1"], "Did you mean 'memory'"),
        ([], ["--requests", "cpu=-1"], "below zero"),
        ([thing("Service", "web")], [], "holds no workload"),
        ([workload(), workload("Rollout")], [], "cannot be counted"),
        ([workload(cpu="lots")], [], "not a quantity"),
        ([workload() | {"spec": {}}], [], "has no containers"),
        ([workload(name="")], [], "name of its own"),
        ([workload(), workload()], [], "name of its own"),
        (["text"], [], "no `kind`"),
        ([workload()], ["-n", "other"], "Leave out -n"),
    ],
)
def test_bad_input_is_exit_3_with_the_way_out(fit, manifests, flags, hint):
    code, _, err = fit(*manifests, flags=flags)
    assert (code, hint in err) == (3, True), err


@pytest.mark.parametrize(
    ("manifest", "more"),
    [
        (workload(cpu="1e999"), []),
        (workload(count=10**30), []),
        (workload(resources={"requests": {}}), [limit_range(default={"cpu": "1e61"})]),
        (workload(), [quota(used="1e999", cpu="4")]),
    ],
)
def test_a_number_that_kubernetes_cannot_count_is_refused(fit, manifest, more):
    ran = fit(manifest, cluster=[*CLUSTER, *more])
    assert (ran.code, "is too large" in ran.err) == (3, True)


@pytest.mark.parametrize(
    "sign",
    [
        node("n3", {"karpenter.sh/nodepool": "a", "karpenter.sh/initialized": "true"}, cpu="1"),
        node("n3", {"cloud.google.com/gke-nodepool": "a"}, cpu="1"),
        node("n3", spec={"taints": [{"key": "DeletionCandidateOfClusterAutoscaler"}]}, cpu="1"),
        service("scaler", containers=[{"name": "main", "image": "images.test/cluster-autoscaler:v1"}]),
        event(service(), "TriggeredScaleUp"),
    ],
)
def test_an_autoscaler_may_add_a_node_but_no_quota(fit, sign):
    for manifest in (workload(count=20), workload(cpu="9"), workload(nodeSelector={"pool": "empty"})):
        ran = fit(manifest, cluster=[*CLUSTER, sign])
        assert (said(ran), "An autoscaler may add a node" in ran.out) == ("unknown Unrecognized", True)
    assert said(fit(workload(), cluster=[*CLUSTER, sign])) == "ok"
    assert said(fit(workload(cpu="9"), cluster=[*CLUSTER, sign, quota(cpu="5")])).startswith("stuck")
    assert said(fit(workload("DaemonSet", cpu="9"), cluster=[*CLUSTER, sign])).startswith("stuck")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [((200, '{"items": [{}]}'), "unknown"), ((200, '{"items": []}'), "stuck"), ((403, ""), "unknown")],
)
def test_a_clouds_autoscaler_shows_in_its_status(cli, server, tmp_path, answer, expected):
    cluster = FakeCluster(server, node(labels={"cloud.google.com/gke-nodepool": "a"}), service())
    server.answer = lambda request: answer if "autoscaler-status" in request.path else cluster.answer(request)
    cli("snapshot", "-A", "-o", tmp_path / "saved.json")
    for source in ((), ("--from", tmp_path / "saved.json")):
        ran = cli("fit", "-nteam", "--requests", "a.test/gpu=1", "-ojson", *source)
        assert said(ran).split()[0] == expected


def namespace(name, **labels):
    return thing("Namespace", name, meta={"labels": labels})


AWAY_FROM_PROD = {
    "podAntiAffinity": {
        REQUIRED: [
            {
                "topologyKey": "host",
                "labelSelector": {},
                "namespaceSelector": {"matchLabels": {"env": "prod"}},
            }
        ]
    }
}


@pytest.mark.parametrize("whose", ["own", "neighbour's"])
def test_a_namespace_selector_goes_by_labels(fit, cli, server, tmp_path, whose):
    own, theirs = (AWAY_FROM_PROD, {}) if whose == "own" else ({}, AWAY_FROM_PROD)
    manifest, cluster = workload(affinity=own), [node(), service(cpu="1", affinity=theirs)]
    assert said(fit(manifest, cluster=cluster)) == "unknown Unrecognized"
    assert said(fit(manifest, cluster=[*cluster, namespace("team", env="test")])) == "ok"
    assert (
        said(fit(namespace("team", env="prod"), manifest, cluster=[*cluster, namespace("team")]))
        == "stuck PodAffinity"
    )
    fit(manifest)
    FakeCluster(server, *cluster, namespace("team", env="prod"))
    assert said(cli("fit", "-f", tmp_path / "new.yaml", "-ojson")) == "stuck PodAffinity"


def test_snapshots_of_a_namespace_each_are_not_the_whole_cluster(cli, server, tmp_path):
    pods = [
        service(name, cpu, meta={"namespace": name}) for name, cpu in (("a", "0"), ("b", "0"), ("c", "4"))
    ]
    FakeCluster(server, node(), *pods)
    (folder := tmp_path / "saved").mkdir()
    verdicts = []
    for flag in ("-na", "-nb", "-A"):
        cli("snapshot", flag, "-o", folder / f"saved{flag}.json")
        verdicts.append(said(cli("fit", "-na", "--requests", "cpu=1", "--from", folder, "-ojson")))
    assert verdicts == ["unknown Unrecognized", "unknown Unrecognized", "stuck HeldByServices"]
