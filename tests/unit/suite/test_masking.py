"""The values of a scenario's Secrets appear in nothing that it prints or saves."""

import json
from base64 import b64encode, encodebytes
from dataclasses import replace

import pytest

from conformance.classifier import Verdict
from conformance.kube.logs import ContainerLog
from conformance.suite.masking import SecretValues
from conformance.suite.record import Recorder
from conformance.suite.steps.expect import Expect
from tests.objects import bound, event, node, waiting
from tests.unit.suite.test_own_classifier import observed

PASSWORD = 'hunter "2" é/42'
KEY = "-----BEGIN-----\n" + "a1b2" * 30 + "\n-----END-----\n"


def secrets(**fields):
    values = SecretValues()
    values.learn([{"kind": "Secret", **fields}, {"kind": "ConfigMap", "data": {"a": "public"}}])
    return values


@pytest.mark.parametrize(
    "printed",
    [
        PASSWORD,
        json.dumps(PASSWORD)[1:-1],
        "hunter%20%222%22%20%C3%A9%2F42",
        b64encode(PASSWORD.encode()).decode(),
        b64encode(f"{PASSWORD}\n".encode()).decode(),
        KEY.splitlines()[1],
        encodebytes(KEY.encode()).decode().split()[1],
        "123456",
    ],
)
@pytest.mark.parametrize("key", ["data", "stringData"])
def test_each_form_of_a_value_is_masked(key, printed):
    values = {"a": PASSWORD, "b": KEY, "c": 123456, "d": "1", "e": "", "f": None}
    if key == "data":
        values = {name: value and b64encode(str(value).encode()).decode() for name, value in values.items()}
    assert secrets(**{key: values}).mask(f"public 1: {printed}.") == "public 1: ***."


def test_values_that_overlap_leave_nothing_of_either():
    assert secrets(stringData={"a": "abcdef", "b": "defghi", "c": "bcde"}).mask("<abcdefghi>") == "<***>"


def test_no_part_of_a_failure_or_its_record_holds_a_value():
    values = secrets(stringData={"a": PASSWORD, "phase": "Pending"})
    pod = bound(state=waiting("CreateContainerConfigError", f"cannot use {PASSWORD}"))
    seen = observed(Expect(verdict=Verdict.OK), node(), pod, event(pod, "Failed", f"Error: {PASSWORD}"))
    log = ContainerLog("work", "main", False, (PASSWORD,))
    recorder = Recorder(values)
    recorder.concluded(seen)
    record = recorder.finish(failed=True)

    failure = replace(seen, mask=values.mask, output=[PASSWORD], logs=[log]).explain()
    for text in (failure, record.snapshot, str(record.evidence), str(record.wordings)):
        assert ("hunter" in text, "***" in text) == (False, True), text
    assert json.loads(record.snapshot)["items"][0]["status"]["phase"] == "Pending"
