"""Which lines of a finding's evidence decide it."""

import pytest

from conformance.classifier import Policy, Snapshot, diagnose
from conformance.classifier.model.probes import as_evidence
from conformance.files import dump_snapshot
from tests.objects import (
    NO_CPU,
    NOT_FOUND,
    NOW,
    bound,
    container,
    ended,
    event,
    judged,
    node,
    running,
    running_job,
    service,
    snapshot_of,
    thing,
    unscheduled,
    waiting,
    wedged,
)

SUM = "It needs 2 of cpu. Node n1 has 4 - 3 ({}) = 1 free."


def test_a_measured_shortfall_decides_and_who_holds_it_is_background():
    (finding,) = judged(node(), service(), unscheduled()).findings
    assert finding.facts == (f"The scheduler says: {NO_CPU}", SUM.format("services"))
    assert finding.evidence[2].startswith("Held on node n1 by services")


def test_a_wait_needs_no_word_from_the_scheduler():
    assert judged(node(), running_job(), unscheduled()).findings[0].facts == (SUM.format("running jobs"),)


def test_with_nothing_measured_the_schedulers_message_decides():
    assert judged(unscheduled()).findings[0].facts == (
        f"The scheduler says: {NO_CPU}",
        "It requests 2 of cpu.",
    )


def test_a_hint_is_no_fact_and_can_be_left_out():
    (finding,) = judged(wedged()).findings
    assert NOT_FOUND in finding.facts[0]
    assert finding.evidence == (*finding.facts, "To see more: kubectl describe pod/work -n team")
    assert diagnose(snapshot_of([wedged()]), NOW, Policy(hints=False)).findings[0].evidence == finding.facts


def mount_error(volume, error):
    return event(bound(), "FailedMount", f'MountVolume.SetUp failed for volume "{volume}" : {error}')


def refused(reason, **spec):
    return unscheduled(message=f"0/1 nodes are available: 1 node(s) {reason}.", **spec)


PROBED = bound(
    state=running(),
    containers=[container() | {"readinessProbe": {"httpGet": {"port": 80, "path": "/up?k=hunter2"}}}],
)
UNLAUNCHED = {"terminated": {"reason": "StartError", "exitCode": 128, "message": 'exec: "serv": not found'}}
AWAY = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "db"}}}
CLAIM = thing("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"})
FACTS = {
    "each missing Secret": (
        [bound(), mount_error("a", 'secret "login" not found'), mount_error("bb", 'secret "tls" not found')],
        ['"login"', '"tls"'],
    ),
    "whose key is missing": (
        [
            bound(volumes=[{"name": "a", "secret": {"secretName": "login"}}]),
            mount_error("a", "references non-existent secret key: user"),
        ],
        ["Secret login with the key user"],
    ),
    "a missing pull secret": (
        [
            bound(state=waiting("ErrImagePull", "401 Unauthorized")),
            event(
                bound(),
                "FailedToRetrieveImagePullSecret",
                "Unable to retrieve some image pull secrets (hub);",
            ),
        ],
        ["(hub)"],
    ),
    "a selector": (
        [node(), refused("didn't match node selector", nodeSelector={"disk": "ssd"})],
        ["disk=ssd"],
    ),
    "each pool's taint": (
        [
            *(node(key, spec={"taints": [{"key": key, "effect": "NoSchedule"}]}) for key in "ab"),
            refused("had taint"),
        ],
        ["a:NoSchedule", "b:NoSchedule"],
    ),
    "an affinity": (
        [
            refused(
                "didn't match pod anti-affinity rules",
                affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [AWAY]}},
            )
        ],
        ["a zone with no pods that have app=db"],
    ),
    "a host port": (
        [refused("didn't have free ports", containers=[container() | {"ports": [{"hostPort": 443}]}])],
        ["host port 443"],
    ),
    "a provisioner's error": (
        [
            unscheduled(
                message="pod has unbound immediate PersistentVolumeClaims",
                volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}],
            ),
            CLAIM,
            event(CLAIM, "ProvisioningFailed", "no such zone", last="1m"),
            event(CLAIM, "ExternalProvisioning", "Waiting for a volume"),
        ],
        ["Claim data of class fast: no such zone"],
    ),
    "a command, with no event left": ([bound(state=UNLAUNCHED)], ['exec: "serv": not found']),
    "an answer to a probe": (
        [
            PROBED,
            event(PROBED, "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 404"),
        ],
        ["on port 80 at /up.", "statuscode: 404"],
    ),
    "a liveness probe's error": (
        [
            bound(state=waiting("CrashLoopBackOff"), more={"restartCount": 9, "lastState": ended(code=137)}),
            event(
                bound(),
                "Unhealthy",
                "Liveness probe failed: dial tcp 192.0.2.1:80: connect: connection refused",
            ),
        ],
        ["restarted 9 times", "exit code 137", "dial tcp 192.0.2.1:80: connection refused"],
    ),
    "a warning that no rule knows": ([bound(), event(bound(), "FailedToBless", "no priest")], ["no priest"]),
}


@pytest.mark.parametrize("name", FACTS)
def test_the_facts_name_what_to_fix(name):
    objects, wanted = FACTS[name]
    facts = " ".join(judged(*objects, until="ready").findings[0].facts)
    assert [text for text in wanted if text not in facts] == []


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        ("psql -W hunter2: connection refused", ": connection refused"),
        ('Get "http://192.0.2.1:80/up?k=hunter2": EOF', ': Get "http://192.0.2.1:80/up": EOF'),
        ('Get "http://me:1hunter2@db:80/": EOF', ": EOF"),
        ('command "login hunter2" timed out', ": timed out"),
        ("hunter2", ""),
    ],
)
def test_only_the_kubelets_own_words_about_a_probe_are_kept(output, kept):
    pod, said = snapshot_of([PROBED, event(PROBED, "Unhealthy", f"Readiness probe failed: {output}")])
    assert as_evidence(said).text == as_evidence(as_evidence(said)).text == f"Readiness probe failed{kept}"
    assert "hunter2" not in dump_snapshot(Snapshot([pod, as_evidence(said)]))
    assert diagnose(Snapshot([pod, said]), NOW).findings[0].facts[1] == f"Readiness probe failed{kept}"
