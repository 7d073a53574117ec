"""What each kind says of itself, in the one result type."""

import json

import pytest

from conformance.classifier.model.kinds import decode_object, find_kind
from conformance.classifier.status import State, status_of
from tests.objects import condition, thing

API_VERSIONS = {"VolcanoJob": "batch.volcano.sh/v1alpha1"}


def conditions(type, status):
    return {"conditions": [condition(type, status, reason="Why", message="Words.")]}


def read(kind, status):
    item = thing(kind.removeprefix("Volcano"), "it", meta={"generation": 2}, status=status)
    name, version, data = item["kind"], API_VERSIONS.get(kind, item["apiVersion"]), json.dumps(item).encode()
    return status_of(decode_object(find_kind(name, version), data))


@pytest.mark.parametrize(
    ("kind", "status", "state", "final"),
    [
        ("Job", {}, State.IN_PROGRESS, False),
        ("Job", conditions("SuccessCriteriaMet", "True"), State.CURRENT, True),
        ("Job", conditions("FailureTarget", "True"), State.FAILED, True),
        ("JobSet", conditions("Completed", "True"), State.CURRENT, True),
        ("TaskRun", conditions("Succeeded", "Unknown"), State.IN_PROGRESS, False),
        ("PipelineRun", conditions("Succeeded", "False"), State.FAILED, True),
        ("RayCluster", {"state": "failed"}, State.FAILED, False),
        ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "FAILED"}, State.FAILED, True),
        ("Workflow", {"phase": "Error"}, State.FAILED, True),
        ("VolcanoJob", {"state": {"phase": "Completing"}}, State.CURRENT, True),
        ("Deployment", {}, State.UNKNOWN, False),
    ],
)
def test_each_kind_is_read(kind, status, state, final):
    found = read(kind, status)
    assert (found.state, found.final) == (state, final)


def test_a_failure_keeps_its_controllers_words():
    found = read("Job", conditions("Failed", "True"))
    assert (found.reason, found.message, found.since.hour) == ("Why", "Words.", 11)
