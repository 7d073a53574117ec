"""From a first dry run to a passing report, on a cluster with house rules."""

import json
import threading

import pytest
import yaml

from conformance.suite.timeouts import wait_until
from tests.checkout import ROOT, bundled
from tests.tooling.existing import outcomes, results, state, why_not
from tests.tooling.governed import DEVICE, IMAGE, SECRETS, listed, policy

POLICIES = ("owned-namespaces", "billed-pods", "sized-pods", "mirror-only")
CONTAINERS = [{"name": "main", "image": "${suite.image}"}]


def workload(kind, fields=None, **spec):
    template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": CONTAINERS, **spec}}
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template, **(fields or {})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec}


def scenarios(folder, **steps_of):
    folder.mkdir()
    for name, steps in steps_of.items():
        (folder / f"{name}.yaml").write_text(json.dumps({"title": name, "tags": ["mine"], "steps": steps}))
    return folder


def starts(*manifests, **expect):
    return [{"apply": manifests}, {"expect": {"verdict": "ok", **expect}}]


def is_as(before, sh):
    """A volume is deleted a moment after its claim."""
    wait_until(lambda: state(sh).keys() == before.keys(), 30, "the volumes to go")
    return state(sh) == before


def test_a_dry_run_names_every_rule_in_the_way_and_the_lines_that_satisfy_it(governed, sh):
    said = sh(f"{governed.run} --dry-run", codes=[3]).stderr
    assert [said.count(f"ValidatingAdmissionPolicy {name}:") for name in POLICIES] == [1, 1, 1, 1]
    lines = ("team: conformance", "cost-center: '42'", "memory: 64Mi", f"workloadImage: {IMAGE}")
    assert [line for line in (*lines, "key: dedicated", "pullSecret: ") if line not in said] == []
    # A run stops with the same words.
    assert sh(f"{governed.run} {bundled('healthy-job')}", codes=[3]).stderr.count("billed-pods") == 1


def test_the_draft_holds_what_is_needed_and_no_more(profile):
    general, gpu = (
        [{"key": "dedicated", "value": one, "effect": "NoSchedule"}] for one in ("general", "gpu")
    )
    assert yaml.safe_load(profile.read_text()) == {
        "format": 1,
        "namespace": {"labels": {"team": "conformance"}},
        "pod": {"labels": {"cost-center": "42"}, "tolerations": general},
        "resources": {
            "requests": {"cpu": "10m", "memory": "16Mi"},
            "limits": {"cpu": "100m", "memory": "64Mi"},
        },
        "workloadImage": IMAGE,
        "pullSecret": "./dockerconfig.json",
        "pools": {
            "general": {"nodeSelector": {"pool": "general"}, "tolerations": general},
            "gpu": {"nodeSelector": {"pool": "gpu"}, "tolerations": gpu},
        },
    }


@pytest.mark.parametrize(
    ("tags", "least"),
    [("pool admission config image quota mine", 35), pytest.param("", 60, marks=pytest.mark.long)],
    ids=["some", "all"],
)
def test_with_the_draft_it_passes_and_leaves_nothing(sh, run, tmp_path, tags, least):
    anywhere = [{"key": "dedicated", "operator": "Exists"}]
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    claim["spec"] = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    balancer = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}
    balancer["spec"] = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    mine = scenarios(
        tmp_path / "mine",
        on_the_gpus=starts(workload("Deployment", nodeSelector={"pool": "gpu"}, tolerations=anywhere)),
        on_every_node=[
            *starts(workload("DaemonSet", tolerations=anywhere)),
            {"assert": {"object": "DaemonSet/a", "matches": {"status": {"desiredNumberScheduled": 2}}}},
        ],
        claim=starts(claim, workload("Deployment", volumes=volumes), workload="PersistentVolumeClaim/data"),
        balancer=starts(balancer),
        tests_the_policy=starts(
            workload("Deployment", containers=[{"name": "main", "image": "elsewhere.test/a:1"}]),
            verdict="stuck",
            cause="PolicyDenied",
        ),
    )
    before, command = state(sh), " --tag ".join([f"{run} {ROOT}/scenarios {mine}", *tags.split()])
    plan = sh(f"{command} --dry-run").stdout
    done = sh(f"{command} --report-dir {tmp_path}/out -- -n12")

    found, outcome = results(tmp_path / "out"), outcomes(tmp_path / "out")
    passed = {name for name in outcome if outcome[name] == "passed"}
    assert len(passed) >= least
    asked = ("bad-image", "pod-starts", "storage-class[standard]", "service-and-dns")
    assert passed >= {f"{name}[{pool}]" for name in asked for pool in ("general", "gpu")}
    assert passed >= {"runtime-class[accelerated][gpu]", f"device[{DEVICE}][gpu]"}
    assert passed >= {"on_the_gpus", "on_every_node", "claim", "tests_the_policy"}
    forbidden = {"refused-connection": "mirror-only", "balancer": "ResourceQuota house"}
    for name, rule in forbidden.items():
        assert (outcome[name], rule in found[name]["message"]) == ("unsupported", True)
        assert rule in why_not(name, plan)
    assert outcome["quota-needs-limits"] == outcome["autoscaler"] == "unsupported"
    assert done.stdout.count("Images must come from the mirror") == 1
    assert 'Job/work: nodeSelector: {"pool": "gpu"}' in found["bad-image[gpu]"]["additions"]

    written = [plan, done.stdout, done.stderr, *(path.read_text() for path in tmp_path.glob("out/**/*.*"))]
    assert [secret for secret in SECRETS if any(secret in text for text in written)] == []
    assert is_as(before, sh)


@pytest.mark.long
def test_a_pool_in_which_no_pod_starts_fails_the_run_unless_it_is_waived(governed, sh, profile, tmp_path):
    """The general pool is cordoned, as if scaled to nothing, and the other has one free device."""
    rules = yaml.safe_load(profile.read_text()) | {"pullSecret": str(governed.pull_secret)}
    rules["pools"]["general"]["autoscales"] = True
    path = tmp_path / "profile.yaml"
    path.write_text(yaml.safe_dump(rules))
    names = " ".join(str(bundled(name)) for name in ("pod-starts", "service-and-dns", "device"))
    mine = scenarios(tmp_path / "mine", anywhere=starts(workload("Deployment")))
    command = f"{governed.run} --profile {path} {names} --report-dir {tmp_path}"
    sh("kubectl cordon node1")
    governed.offer_devices(1)
    try:
        said = sh(f"{command} {mine}", codes=[1]).stdout
        first = results(tmp_path)
        governed.offer_devices(2)
        path.write_text(
            yaml.safe_dump(rules | {"waivers": [{"scenario": "pod-starts[general]", "reason": "Idle"}]})
        )
        sh(f"{command} -- -k 'not dns'")
    finally:
        sh("kubectl uncordon node1")
        governed.offer_devices(2)
    assert "No pod was shown to start in the pool general." in said
    assert {name for name, one in first.items() if one["outcome"] != "unsupported"} == {
        "pod-starts[gpu]",
        "service-and-dns[gpu]",
    }
    assert "the last free" in first[f"device[{DEVICE}][gpu]"]["message"]
    assert outcomes(tmp_path) == {
        "pod-starts[general]": "waived",
        "pod-starts[gpu]": "passed",
        f"device[{DEVICE}][gpu]": "passed",
    }


@pytest.fixture
def stricter(governed, sh):
    """As Autopilot and OpenShift are, with a stamped LimitRange, a small quota and a careless mirror."""
    rules = listed(
        [
            *policy("no-servers", "deployments", "false", "Only batch work runs here."),
            *policy("no-hostnames", "pods", "!has(object.spec.affinity)", "No affinity to a hostname."),
            *policy("user-range", "pods", "object.spec.securityContext.runAsUser >= 50000", "Not your id."),
        ]
    )
    stamps, sizes = governed.stamps, {"type": "Container", "max": {"cpu": "1", "memory": "1Gi"}}
    governed.stamps = {
        "limitranges": ("LimitRange", {"limits": [sizes]}),
        "resourcequotas": ("ResourceQuota", {"hard": {"pods": "3"}}),
    }
    sh("kubectl apply -f -", rules)
    with governed.mirror_serving_any_tag():
        yield
    sh("kubectl delete -f -", rules)
    governed.stamps = stamps


@pytest.mark.long
def test_what_stricter_rules_forbid_is_unsupported_and_the_rest_passes(
    governed, sh, profile, stricter, tmp_path
):
    rules = yaml.safe_load(profile.read_text()) | {"pools": {}, "pullSecret": str(governed.pull_secret)}
    rules["namespace"]["annotations"] = {"openshift.io/sa.scc.uid-range": "50000/10000"}
    (tmp_path / "profile.yaml").write_text(yaml.safe_dump(rules))
    mine = scenarios(
        tmp_path / "mine", many=starts(workload("ReplicaSet", {"replicas": 4}), giveUpAfter="3s")
    )
    names = " ".join(
        str(bundled(name)) for name in ("healthy-job", "oversized-requests", "bad-image", "crash-loop")
    )
    sh(f"{governed.run} --profile {tmp_path}/profile.yaml {names} {mine} --report-dir {tmp_path}")

    found = results(tmp_path)
    healthy = found.pop("healthy-job")
    added = " ".join(healthy["additions"])
    assert (healthy["outcome"], "affinity" in added, '"runAsUser": 50000' in added) == (
        "passed",
        False,
        True,
    )
    reasons = {
        "oversized-requests": "LimitRange house",
        "many": "ResourceQuota house",
        "bad-image": "any tag",
        "crash-loop": "no-servers",
    }
    assert {name: one["outcome"] for name, one in found.items()} == dict.fromkeys(reasons, "unsupported")
    assert [name for name, reason in reasons.items() if reason not in found[name]["message"]] == []


@pytest.mark.long
def test_a_mirror_that_needs_a_login_stops_the_run_once(governed, sh, profile, tmp_path):
    rules = yaml.safe_load(profile.read_text()) | {"pools": {}, "pullSecret": ""}
    (tmp_path / "profile.yaml").write_text(yaml.safe_dump(rules))
    image = IMAGE.replace("busybox", "shop")
    command = f"{governed.run} --profile {tmp_path}/profile.yaml --workload-image {image} --tag core"
    assert sh(command, codes=[3]).stderr.count("pullSecret: FILE") == 1


@pytest.mark.long
def test_each_platform_failure_carries_its_cause(governed, sh, run, tmp_path):
    names = " ".join(str(bundled(name)) for name in ("pod-starts", "storage-class", "device"))
    limits = "--var giveUpAfter=3s --var volumeWithin=15s --var deviceWithin=15s"
    governed.offer_devices(0)
    with governed.pool_cannot_pull("general"), governed.storage_stops_provisioning():
        sh(f"{run} {names} {limits} --report-dir {tmp_path}", codes=[1])
    governed.offer_devices(2)
    causes = {name: one.get("cause") for name, one in results(tmp_path).items()}
    # Which it is depends on the node's age.
    assert causes.pop(f"device[{DEVICE}][gpu]") in ("ScaleUpInProgress", "ResourceNotOffered")
    assert causes == {
        "pod-starts[general]": "RegistryUnreachable",
        "pod-starts[gpu]": None,
        "storage-class[standard][general]": "ClaimUnbound",
        "storage-class[standard][gpu]": "ClaimUnbound",
    }


@pytest.mark.long
def test_the_autoscaler_must_bring_a_node(governed, sh, profile, tmp_path):
    """A cordoned node stands for one that does not exist yet."""
    pool = {"nodeSelector": {"kubernetes.io/os": "linux"}, "autoscales": True}
    pool["tolerations"] = [{"key": "dedicated", "operator": "Exists"}]
    rules = yaml.safe_load(profile.read_text()) | {
        "pools": {"all": pool},
        "pullSecret": str(governed.pull_secret),
    }
    (tmp_path / "profile.yaml").write_text(yaml.safe_dump(rules))
    command = (
        f"{governed.run} --profile {tmp_path}/profile.yaml {bundled('autoscaler')} --report-dir {tmp_path}"
    )

    def autoscale():
        pending = "kubectl get pods -A -l app=web --field-selector spec.nodeName= -o name"
        wait_until(lambda: sh(pending).stdout, 120, "a pod that no node takes")
        sh("kubectl uncordon node2")

    sh("kubectl cordon node2")
    assert "--allow-disruptive" in sh(f"{command} --dry-run", codes=[3]).stdout
    sh(f"{command} --allow-disruptive --var giveUpAfter=3s", codes=[1])
    assert results(tmp_path)["autoscaler[all]"]["code"] == "WORKLOAD_UNSCHEDULABLE"
    autoscaler = threading.Thread(target=autoscale)
    autoscaler.start()
    sh(f"{command} --allow-disruptive")
    autoscaler.join()
    assert outcomes(tmp_path) == {"autoscaler[all]": "passed"}
