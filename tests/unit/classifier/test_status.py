"""What each kind says of itself, in the one result type."""

import json

import pytest

from conformance.classifier.model.kinds import decode_object, decode_unknown, find_kind
from conformance.classifier.status import State, status_of
from tests.objects import condition, thing

API_VERSIONS = {"VolcanoJob": "batch.volcano.sh/v1alpha1"}


def conditions(type, status):
    return {"conditions": [condition(type, status, reason="Why", message="Words.")]}


def read(kind, status):
    item = thing(kind.removeprefix("Volcano"), "it", meta={"generation": 2}, status=status)
    name, version, data = item["kind"], API_VERSIONS.get(kind, item["apiVersion"]), json.dumps(item).encode()
    known = find_kind(name, version)
    return status_of(decode_object(known, data) if known else decode_unknown(name, version, data))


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
        ("Database", conditions("Ready", "True"), State.CURRENT, False),
        ("Database", conditions("Ready", "False"), State.IN_PROGRESS, False),
        ("Database", conditions("Degraded", "True"), State.FAILED, False),
        ("Database", conditions("Ready", "True") | {"observedGeneration": 1}, State.OUTDATED, False),
        ("Database", conditions("Polished", "True"), State.UNKNOWN, False),
        ("TrainingJob", conditions("Failed", "True"), State.FAILED, True),
    ],
)
def test_each_kind_is_read(kind, status, state, final):
    found = read(kind, status)
    assert (found.state, found.final) == (state, final)


def test_a_failure_keeps_its_controllers_words():
    found = read("Job", conditions("Failed", "True"))
    assert (found.reason, found.message, found.since.hour) == ("Why", "Words.", 11)
