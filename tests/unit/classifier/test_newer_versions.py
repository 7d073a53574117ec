"""What Kubernetes 1.35 to 1.37 and containerd 2 do otherwise than the versions that the scenarios run on."""

import pytest

from conformance.classifier.stages.messages.kubelet import pull_cause
from tests.objects import (
    NO_CPU,
    answer,
    bound,
    container,
    deleting,
    ended,
    event,
    judged,
    live,
    node,
    running,
    running_job,
    service,
    thing,
    unscheduled,
    waiting,
)

NO_VICTIMS = f"{NO_CPU} preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod."
CLAIM = thing("PersistentVolumeClaim", "data", status={"phase": "Pending"})
WITH_CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
GPU = "vendor.example/gpu"


def nominated(message, **fields):
    return unscheduled(message=message, age="10m", status={"nominatedNodeName": "n1"}, priority=10, **fields)


@pytest.mark.parametrize("message", ["", NO_CPU, NO_VICTIMS])
@pytest.mark.parametrize(
    ("reason", "expected"),
    [("ProvisioningFailed", "stuck ClaimUnbound"), ("Provisioning", "wait ClaimUnbound")],
)
def test_a_nominated_pod_may_be_waiting_for_its_volume(message, reason, expected):
    assert (
        answer(node(), nominated(message, **WITH_CLAIM), CLAIM, event(CLAIM, reason, first="9m")) == expected
    )


@pytest.mark.parametrize("message", ["", NO_VICTIMS])
def test_a_nominated_pod_with_no_victim_is_being_bound_but_not_for_ever(message):
    assert answer(node(), nominated(message)) == "wait BindingInProgress"
    pod = unscheduled(message=message, age="2h", status={"nominatedNodeName": "n1"})
    assert answer(node(), pod, event(pod, "FailedScheduling", NO_VICTIMS, first="2h")).startswith("unknown")
    assert answer(node(), pod, event(pod, "BindingConditionsPending")) == "wait BindingInProgress"


@pytest.mark.parametrize(
    ("message", "victims"),
    [
        (NO_VICTIMS, [service(meta=deleting("-20s"))]),
        (NO_CPU, []),
        (f"{NO_CPU} preemption: not eligible due to a terminating pod on the nominated node.", []),
    ],
)
def test_a_victim_or_the_schedulers_own_word_shows_a_preemption(message, victims):
    assert answer(node(), nominated(message), *victims) == "wait PreemptionInProgress"


def wanting_a_gpu(reasons):
    return unscheduled(
        message=f"0/2 nodes are available: {reasons}.", containers=[container(cpu="2", **{GPU: "1"})]
    )


@pytest.mark.parametrize(
    ("reasons", "others", "expected"),
    [
        ("1 cannot allocate all claims", [], "unknown InsufficientResources"),
        ("1 Insufficient cpu", [running_job()], "wait HeldByRunningJob"),
        (
            f"1 Insufficient {GPU}, 1 cannot allocate all claims",
            [node("n2", **{GPU: "1"}), service(nodeName="n2", containers=[container(**{GPU: "1"})])],
            "unknown InsufficientResources",
        ),
        (f"1 Insufficient cpu, 1 Insufficient {GPU}", [running_job()], "stuck ResourceNotOffered"),
    ],
)
def test_a_resource_that_a_dra_driver_backs_is_in_no_nodes_allocatable(reasons, others, expected):
    assert answer(node(), *others, wanting_a_gpu(reasons)) == expected


@pytest.mark.parametrize(
    "spec", [{"schedulingGroup": {}}, {"workloadRef": {}}, {"resourceClaims": [{"resourceClaimName": "a"}]}]
)
def test_a_scheduler_is_silent_about_a_pod_that_waits_for_its_gang_or_its_device_claim(spec):
    assert answer(node(), unscheduled(message="", **spec)) == "unknown Unrecognized"


def test_a_taint_with_no_name_may_be_that_of_a_sick_node():
    pod = unscheduled(message="0/1 nodes are available: 1 node(s) had untolerated taint(s).")
    assert "not healthy" in judged(pod).summary
    assert (
        answer(pod, node(spec={"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}))
        == "stuck NodesNotReady"
    )
    assert (
        "not healthy"
        not in judged(pod, node(spec={"taints": [{"key": "a", "effect": "NoSchedule"}]})).summary
    )


@pytest.mark.parametrize(
    ("operator", "value", "tolerated"),
    [
        ("Gt", "900", True),
        ("Gt", "950", False),
        ("Lt", "1000", True),
        ("Lt", "950", False),
        ("Gt", "0900", False),
    ],
)
def test_a_toleration_may_compare_numbers(operator, value, tolerated):
    tainted = node(spec={"taints": [{"key": "sla", "value": "950", "effect": "NoSchedule"}]})
    pod = unscheduled(tolerations=[{"key": "sla", "operator": operator, "value": value}])
    assert answer(tainted, running_job(), pod) == (
        "wait HeldByRunningJob" if tolerated else "stuck UntoleratedTaint"
    )


@pytest.mark.parametrize(
    ("state", "restarts", "expected"),
    [
        (waiting("RestartingAllContainers"), 1, "ok"),
        (waiting("RestartingAllContainers"), 3, "ok"),
        (waiting("RestartingAllContainers"), 60, "stuck CrashLoop"),
        (running("5s"), 60, "stuck CrashLoop"),
        (running("20m"), 60, "ok"),
    ],
)
def test_restarting_all_containers_is_a_failure_only_if_it_goes_on(state, restarts, expected):
    last = {"terminated": {"reason": "RestartingAllContainers", "exitCode": 137}}
    pod = bound(state=state, more={"lastState": last, "restartCount": restarts}, restartPolicy="Never")
    assert answer(pod) == expected


def test_a_containers_own_restart_policy_overrides_the_pods():
    def restarting(policy):
        return [container(cpu="3") | {"restartPolicy": policy}]

    assert (
        answer(node(), running_job(containers=restarting("Always")), unscheduled()) == "stuck HeldByServices"
    )
    assert answer(node(), service(containers=restarting("Never")), unscheduled()) == "wait HeldByRunningJob"
    crashing = bound(
        state=ended(), more={"restartCount": 4}, restartPolicy="Never", containers=restarting("OnFailure")
    )
    assert answer(crashing, scope=live(read=frozenset(["pods"]))) == "stuck CrashLoop"


@pytest.mark.parametrize(("code", "expected"), [(42, "stuck CrashLoop"), (1, "ok")])
def test_a_restart_rule_brings_a_container_back_though_the_pod_says_never(code, expected):
    rules = {"restartPolicyRules": [{"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}]}
    pod = bound(
        state=ended(code=code),
        more={"restartCount": 9},
        restartPolicy="Never",
        containers=[container() | rules],
    )
    assert answer(pod) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            'failed to get converter for "r.test/a:1": Pulling Schema 1 images have been deprecated and'
            " disabled by default since containerd v2.0.",
            "UnsupportedImageFormat",
        ),
        (
            'not implemented: media type "application/vnd.docker.distribution.manifest.v1+prettyjws" is no'
            " longer supported since containerd v2.1, please rebuild the image",
            "UnsupportedImageFormat",
        ),
        ("schema 1 image manifests are no longer supported: invalid argument", "UnsupportedImageFormat"),
        (
            "image verifier bindir blocked pull of r.test/a:1 with digest sha256:7b for reason: verifier sig"
            " rejected image (exit code 1): 401 Unauthorized: signature not found",
            "ImageRejected",
        ),
        (
            "blocking pull of r.test/a:1 with digest sha256:7b: image verifier bindir returned error:"
            " timed out",
            "ImageRejected",
        ),
        ("image pull failed for r.test/a:1 because the signature validation failed", "ImageRejected"),
    ],
)
def test_an_image_that_the_runtime_refuses(message, expected):
    assert pull_cause(f'failed to pull and unpack image "r.test/a:1": {message}').name == expected


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ("node(s) didn't match Pod's required features", "NodeLacksFeature"),
        ("disks.test CSI driver is not installed on the node", "VolumeDriverMissing"),
    ],
)
def test_a_node_that_lacks_a_feature_or_a_driver(refusal, cause):
    assert answer(node(), unscheduled(message=f"0/1 nodes are available: 1 {refusal}.")) == f"stuck {cause}"
