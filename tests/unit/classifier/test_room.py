"""The sums. The real scheduler checks them at large in tests/oracle."""

import pytest

from tests.objects import (
    answer,
    bound,
    deleting,
    ended,
    judged,
    live,
    node,
    running_job,
    service,
    thing,
    unscheduled,
    wedged,
)

TAINT = {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}


def test_a_pod_that_is_being_shrunk_still_holds_its_old_size():
    resized = service(cpu="1", more={"resources": {"requests": {"cpu": "3"}}})
    assert answer(node(), resized, unscheduled()) == "stuck HeldByServices"


@pytest.mark.parametrize(
    ("holders", "expected"),
    [
        ([running_job()], "wait HeldByRunningJob"),
        ([running_job(meta={"namespace": "other"})], "wait HeldByRunningJob"),
        ([running_job(cpu="2"), service(cpu="2")], "wait HeldByRunningJob"),
        ([running_job(cpu="1999m"), service(cpu="2001m")], "stuck HeldByServices"),
        ([service(meta=deleting("-20s"))], "wait HeldByTerminatingPod"),
        ([service(meta=deleting("10m"))], "stuck HeldByTerminatingPod"),
        ([wedged("holder", cpu="3", restartPolicy="Never")], "stuck HeldByStuckPod"),
        ([wedged("holder", cpu="3", age="1m")], "wait HeldByStartingPod"),
        ([running_job(status={"phase": "Succeeded"})], "unknown InsufficientResources"),
        (
            [unscheduled("nominee", cpu="3", status={"nominatedNodeName": "n1"}, age="1m")],
            "wait HeldByStartingPod",
        ),
    ],
)
def test_who_holds_the_room(holders, expected):
    assert answer(node(), *holders, unscheduled(), target="pod/work") == expected


def test_a_job_on_a_lost_node_will_not_end():
    anywhere = unscheduled(tolerations=[{"operator": "Exists"}])
    assert answer(node(ready="Unknown"), running_job(), anywhere) == "stuck NodeLost HeldByStuckPod"


def test_room_that_has_just_come_free_raises_no_alarm():
    done = bound("batch", ended("1h", "1s", 0), "3", status={"phase": "Succeeded"})
    assert answer(node(), done, unscheduled()) == "wait InsufficientResources"


def test_the_pod_limit_is_room_too():
    assert answer(node(pods="1"), running_job(cpu="0"), unscheduled(cpu="0")) == "wait HeldByRunningJob"


def test_a_node_that_the_pod_may_not_use_offers_no_hope():
    others = node("n2", spec=TAINT), running_job(nodeName="n2")
    assert answer(node(), service(), *others, unscheduled()) == "stuck HeldByServices"
    tolerant = unscheduled(tolerations=[{"key": "gpu", "operator": "Exists"}])
    assert answer(node(), service(), *others, tolerant) == "wait HeldByRunningJob"


def test_each_node_is_judged_by_the_taints_that_remain_untolerated():
    tainted = [
        node(name, spec={"taints": [{"key": "for", "value": name, "effect": "NoSchedule"}]}) for name in "ab"
    ]
    tainted[0]["spec"]["unschedulable"] = True
    for value, expected in (
        ("a", "stuck NodesCordoned"),
        ("b", "stuck RequestsExceedEveryNode"),
        ("c", "stuck UntoleratedTaint"),
    ):
        assert (
            answer(*tainted, unscheduled(cpu="5", tolerations=[{"key": "for", "value": value}])) == expected
        )


def test_a_node_that_its_volume_cannot_reach_offers_no_hope():
    reach = {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": "host", "operator": "In", "values": ["n1"]}]}]
    }
    storage = (
        thing("PersistentVolume", "disk", spec={"nodeAffinity": {"required": reach}}),
        thing("PersistentVolumeClaim", "data", spec={"volumeName": "disk"}, status={"phase": "Bound"}),
    )
    pod = unscheduled(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    assert (
        answer(node(), node("n2"), service(), running_job(nodeName="n2"), *storage, pod)
        == "stuck HeldByServices"
    )


def test_a_job_is_no_hope_when_the_scheduler_objects_to_something_else():
    pod = unscheduled(
        message="0/1 nodes are available: 1 node(s) didn't match pod topology spread constraints."
    )
    assert answer(node(), running_job(), pod) == "stuck TopologySpread"


def test_a_cordoned_worker_is_nearer_the_truth_than_a_tainted_control_plane():
    assert (
        answer(node(spec=TAINT), node("n2", spec={"unschedulable": True}), unscheduled())
        == "stuck NodesCordoned"
    )


def test_the_evidence_shows_the_sum_and_the_holders():
    (finding,) = judged(node(), running_job(cpu="2"), service(cpu="1500m"), unscheduled()).findings
    assert finding.evidence[1:4] == (
        "It needs 2 of cpu. Node n1 has 4 - 2 (running jobs) - 1500m (services) = 500m free.",
        "Held on node n1 by running jobs, for 1h: Pod team/batch.",
        "Held on node n1 by services, for 1h: Pod team/web.",
    )


def test_with_other_namespaces_unread_only_the_nodes_can_decide():
    scope = live(namespace="team", all_pods=False)
    assert answer(node(), running_job(), unscheduled(), scope=scope) == "unknown InsufficientResources"
    assert answer(node(), unscheduled(cpu="5"), scope=scope) == "stuck RequestsExceedEveryNode"
    assert judged(node(), unscheduled(), scope=scope).unread == ("pods in other namespaces",)
