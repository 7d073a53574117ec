"""Device claims, in `doctor` and `fit`. The real scheduler checks the sums in tests/oracle."""

import pytest

from conformance.classifier.model.devices import Device
from conformance.classifier.model.kinds import convert
from conformance.classifier.scheduling.device_selectors import matches, required_values
from conformance.classifier.simulate.fit import fit
from conformance.classifier.simulate.manifests import parse_manifests
from tests.objects import (
    NOW,
    ago,
    answer,
    bound,
    container,
    ended,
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

DRIVER = "gpu.test"
TAKEN = "0/1 nodes are available: 1 cannot allocate all claims. still not schedulable"
LARGE = f"device.attributes['{DRIVER}'].model == 'large'"
EXOTIC = f"device.attributes['{DRIVER}'].firmware.isGreaterThan(semver('1.0.0'))"
QUOTA_NAME = f"{DRIVER}.deviceclass.resource.k8s.io/devices"


def selectors(*expressions):
    return [{"cel": {"expression": one}} for one in expressions]


def cluster_wide(kind, name, **spec):
    return thing(kind, name, meta={"namespace": ""}, spec=spec)


def device_class(**more):
    return cluster_wide("DeviceClass", DRIVER, selectors=selectors(f"device.driver == '{DRIVER}'"), **more)


def offer(*models, name="n1", generation=1, driver=DRIVER, each=None, **reach):
    devices = [
        {"name": f"d{n}", "attributes": {"model": {"string": m}}} | (each or {}) for n, m in enumerate(models)
    ]
    spec = {"driver": driver, "pool": {"name": name, "generation": generation}, "devices": devices}
    return cluster_wide(
        "ResourceSlice", f"{name}-{driver}-{generation}", **spec, **(reach or {"nodeName": name})
    )


def ask(*expressions, **more):
    return {"exactly": {"deviceClassName": DRIVER, "selectors": selectors(*expressions)} | more}


def claim(*requests, name="mine", **fields):
    return thing("ResourceClaim", name, spec={"devices": {"requests": requests or [ask()]}}, **fields)


def template(*requests):
    return thing(
        "ResourceClaimTemplate", "gpu", spec={"spec": {"devices": {"requests": requests or [ask()]}}}
    )


def holding(pod, device="d0", name=None, owned=False, **result):
    """The pod, and a claim that gives it one device of n1."""
    metadata = pod["metadata"]
    allocation = {
        "devices": {"results": [{"driver": DRIVER, "pool": "n1", "device": device} | result]},
        "nodeSelector": {
            "nodeSelectorTerms": [
                {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
            ]
        },
    }
    users = [{"resource": "pods", "name": metadata["name"], "uid": metadata["uid"]}]
    status = {"allocation": allocation, "reservedFor": users}
    meta = {"namespace": metadata["namespace"]}
    return [pod, claim(name=name or metadata["name"], meta=meta, owner=pod if owned else None, status=status)]


def waiter(message=TAKEN, source="resourceClaimName", name="mine", **more):
    return unscheduled(message=message, resourceClaims=[{"name": "gpu", source: name}], **{"cpu": "0"} | more)


def said(*objects, pod=None, **options):
    return answer(node(), device_class(), *objects, pod or waiter(), target="pod/work", **options)


JOB, SERVICE = holding(running_job(cpu="0")), holding(service(cpu="0"), "d1")
BOTH = [offer("large", "small"), *JOB, *SERVICE]


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([ask()], "wait HeldByRunningJob"),
        ([ask(LARGE)], "wait HeldByRunningJob"),
        ([ask(f"!({LARGE})")], "stuck HeldByServices"),
        ([ask(count=2)], "stuck HeldByServices"),
        ([ask(), ask(LARGE)], "stuck HeldByServices"),
        ([ask(allocationMode="All")], "stuck HeldByServices"),
        ([ask(LARGE, allocationMode="All")], "wait HeldByRunningJob"),
        ([ask(LARGE), ask(LARGE)], "stuck RequestsExceedEveryNode"),
        ([ask(count=3)], "stuck RequestsExceedEveryNode"),
        ([ask("device.driver == 'other'")], "stuck ResourceNotOffered"),
        ([{"firstAvailable": [ask("false")["exactly"], ask(LARGE)["exactly"]]}], "wait HeldByRunningJob"),
        ([{"deviceClassName": DRIVER, "count": 2}], "stuck HeldByServices"),
        ([ask(deviceClassName="absent")], "stuck DeviceClassMissing"),
        ([ask(adminAccess=True)], "unknown InsufficientResources"),
    ],
)
def test_a_job_holds_the_large_device_and_a_service_the_small(requests, expected):
    assert said(*BOTH, claim(*requests)) == expected


@pytest.mark.parametrize(
    ("holder", "expected"),
    [
        (holding(running_job(cpu="0", meta={"namespace": "other"})), "wait HeldByRunningJob"),
        (holding(wedged("holder", restartPolicy="Never")), "stuck HeldByStuckPod"),
        (
            holding(bound("holder", ended(end="2s", code=0), status={"phase": "Succeeded"})),
            "wait HeldByTerminatingPod",
        ),
        (
            holding(bound("holder", ended(code=0), status={"phase": "Succeeded"})),
            "unknown HeldByTerminatingPod",
        ),
        (JOB[1:], "unknown InsufficientResources"),
        (holding(service(cpu="0"), adminAccess=True), "unknown InsufficientResources"),
    ],
)
def test_who_holds_the_only_device(holder, expected):
    assert said(offer("large"), *holder, claim()) == expected


def test_the_evidence_shows_the_sum_and_the_root():
    stuck = holding(wedged("holder", restartPolicy="Never", meta={"namespace": "other"}))
    (finding,) = judged(
        node(), device_class(), offer("large"), *stuck, claim(), waiter(), target="pod/work"
    ).findings
    assert (
        f"It needs 1 of the devices of class {DRIVER}. Node n1 has 1 - 1 (stuck pods) = 0 free."
        in finding.evidence
    )
    assert finding.chain == ("Pod other/holder holds devices on node n1, and is stuck (ImageNotFound).",)


@pytest.mark.parametrize(
    ("offers", "expected"),
    [
        ([offer("large", "large"), offer("large", generation=2)], "stuck RequestsExceedEveryNode"),
        ([offer("large"), offer("large", driver="other")], "stuck RequestsExceedEveryNode"),
        ([offer("large"), offer("large", name="n2"), node("n2")], "stuck RequestsExceedEveryNode"),
        (
            [offer("large", "large", each={"taints": [{"key": "hot", "effect": "NoSchedule"}]})],
            "stuck ResourceNotOffered",
        ),
        ([offer("large"), offer("large", name="rack", allNodes=True)], "wait HeldByRunningJob"),
        ([offer("large", each={"allowMultipleAllocations": True})], "wait HeldByRunningJob"),
    ],
)
def test_a_lack_of_cpu_does_not_hide_a_lack_of_devices(offers, expected):
    pod = waiter("0/1 nodes are available: 1 Insufficient cpu.", cpu="2")
    assert said(*offers, running_job(), claim(ask(count=2)), pod=pod) == expected


def test_a_selector_that_cannot_be_evaluated_is_said_and_rules_out_no_device():
    diagnosis = judged(node(), device_class(), offer("small"), claim(ask(EXOTIC)), waiter())
    assert diagnosis.verdict == "unknown"
    assert f"Not evaluated: the selector {EXOTIC}." in diagnosis.findings[0].evidence


def test_a_shared_claim_keeps_a_pod_beside_its_other_users():
    others = node("n2"), offer("large"), offer("large", name="n2")
    pod = waiter(
        "0/2 nodes are available: 1 Insufficient cpu, 1 resourceclaim not available on the node.", cpu="2"
    )
    assert said(*others, *holding(service(), name="mine"), pod=pod) == "stuck HeldByServices"
    assert said(*others, *holding(running_job(), name="mine"), pod=pod) == "wait HeldByRunningJob"


def test_a_class_can_back_an_extended_resource():
    pod = unscheduled(message=TAKEN, containers=[container(**{"a.test/gpu": "1"})])
    backing = device_class(extendedResourceName="a.test/gpu")
    assert answer(node(), backing, offer("large"), *JOB, pod) == "wait HeldByRunningJob"


def test_the_scheduler_is_silent_about_a_missing_claim_or_template():
    assert said(pod=waiter(""), scope=live()) == "stuck DeviceClaimMissing"
    assert said(pod=waiter("", "resourceClaimTemplateName"), scope=live()) == "stuck DeviceClaimMissing"
    assert said(pod=waiter("")) == "stuck DeviceClaimMissing"
    assert answer(waiter("", "resourceClaimTemplateName")) == "stuck DeviceClaimMissing"
    assert answer(waiter("")) == "unknown Unrecognized"
    assert "resourceclaims" in judged(node(), waiter("")).unread


def test_a_device_that_is_being_attached_is_a_bounded_wait():
    def attaching(age):
        pod, given = holding(waiter(), name="mine", bindingConditions=["attached"])
        given["status"]["allocation"]["allocationTimestamp"] = ago(age)
        return said(offer("large"), given, pod=pod)

    assert (attaching("8m"), attaching("40m")) == ("wait BindingInProgress", "unknown BindingInProgress")


def device_quota(used):
    return thing(
        "ResourceQuota", "gpus", spec={"hard": {QUOTA_NAME: "1"}}, status={"used": {QUOTA_NAME: used}}
    )


@pytest.mark.parametrize(("owned", "expected"), [(True, "wait QuotaFull"), (False, "stuck QuotaFull")])
def test_only_a_generated_claim_gives_its_quota_back(owned, expected):
    pod = waiter("", "resourceClaimTemplateName", "gpu")
    sums = ", ".join(f"{word}: {QUOTA_NAME}=1" for word in ("requested", "used", "limited"))
    refusal = event(
        pod, "FailedResourceClaimCreation", f'"work-gpu-" is forbidden: exceeded quota: gpus, {sums}'
    )
    assert (
        said(template(), device_quota("1"), refusal, *holding(running_job(), owned=owned), pod=pod)
        == expected
    )


def job(name="new", pods=1, source="resourceClaimTemplateName"):
    spec = {
        "containers": [container()],
        "resourceClaims": [{"name": "gpu", source: "gpu"}],
        "restartPolicy": "Never",
    }
    return thing("Job", name, spec={"parallelism": pods, "template": {"spec": spec}})


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        ([template(), job(pods=2)], "ok"),
        ([template(), job(pods=3)], "wait HeldByRunningJob"),
        ([template(), job("a"), job("b", 2)], "wait HeldByRunningJob"),
        ([template(ask(LARGE)), job()], "wait HeldByRunningJob"),
        ([template(ask(count=4)), job()], "stuck RequestsExceedEveryNode"),
        ([template(ask(EXOTIC)), job()], "unknown Unrecognized"),
        ([template(ask(deviceClassName="absent")), job()], "stuck DeviceClassMissing"),
        ([job()], "stuck DeviceClaimMissing"),
        ([claim(name="gpu"), job(source="resourceClaimName")], "ok"),
        ([claim(name="gpu"), job(pods=2, source="resourceClaimName")], "unknown Unrecognized"),
        ([template(ask(count=2)), device_quota("0"), job()], "stuck RequestExceedsQuota"),
    ],
)
def test_fit(manifests, expected):
    cluster = snapshot_of([node(), device_class(), offer("large", "small", "small"), *JOB], live())
    diagnosis = fit(cluster, NOW, parse_manifests(manifests, None))
    assert " ".join([diagnosis.verdict, *(finding.cause for finding in diagnosis.findings)]) == expected


def test_fit_is_not_ok_while_the_claims_of_other_namespaces_are_unread():
    cluster = snapshot_of([node(), device_class(), offer("large")], live(namespace="team"))
    assert fit(cluster, NOW, parse_manifests([template(), job()], None)).verdict == "unknown"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f'device.driver == "{DRIVER}" &&\n  {LARGE}', True),
        ("device.attributes['other.test']['cores'] >= 8", True),
        (f"!device.attributes['{DRIVER}'].spare == false", True),
        (f"device.attributes['{DRIVER}'].model in ['a && b', '!']", False),
        (f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity('80G'))", True),
        (f"device.capacity['{DRIVER}'].memory.compareTo(quantity('81Gi')) >= 0", False),
        (f"{EXOTIC} && false", False),
        (f"{EXOTIC} || true", True),
        (f"{EXOTIC} && true", None),
        (f"device.attributes['{DRIVER}'].absent == 1", None),
        (f"device.attributes['{DRIVER}'].spare == 1", False),
        (f"has(device.attributes['{DRIVER}'].firmware)", True),
        (f"device.attributes['{DRIVER}'].firmware == semver('2.0.0')", None),
        (f"device.attributes['{DRIVER}'].?absent.orValue(1) == 2", False),
        (f"device.attributes['{DRIVER}'].model.upperAscii().matches('^L')", True),
        (f"device.capacity['{DRIVER}'].memory == quantity('81920Mi')", True),
        (f"device.capacity['{DRIVER}'].memory.isLessThan(quantity('9Gi'))", False),
        ("cel.bind(a, 1, a == 1 && device.driver == 'other' && true)", False),
        ("device.driver == 'gpu\\x2etest'", True),
        ("device.driver", None),
        ("quantity('many') == 1u", None),
        ("(" * 3000, None),
        ("lists.range(999).all(a, lists.range(999).all(b, true))", None),
        ("\0", None),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_selector(expression, expected):
    attributes = {"model": {"string": "large"}, "spare": {"bool": True}, "other.test/cores": {"int": 8}}
    attributes["firmware"] = {"version": "2.0.0"}
    device = convert({"attributes": attributes, "capacity": {"memory": {"value": "80Gi"}}}, Device)
    assert matches(expression, DRIVER, device) is expected


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        (f'device.driver == "d" &&\n {LARGE} && {EXOTIC}', ["d", "large"]),
        (f"{LARGE} && true || true", []),
        (f"{LARGE} && true ? true : true", []),
        (f"!(true && {LARGE} && true)", []),
    ],
)
def test_only_what_every_match_must_have_narrows_the_search(expression, values):
    assert [value for _, value in required_values(expression)] == values
