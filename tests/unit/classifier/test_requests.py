"""Quantities, and how much a pod asks for in all."""

import pytest

from conformance.classifier.model.quantity import Quantity, format_amount
from conformance.classifier.scheduling.requests import effective_requests
from tests.objects import container, service, snapshot_of, unscheduled


@pytest.mark.parametrize(
    ("text", "milli"),
    [
        ("500m", 500),
        (".5", 500),
        ("5.", 5000),
        ("1k", 10**6),
        ("1E3", 10**6),
        ("1E", 10**21),
        ("1Ei", 2**60 * 1000),
        ("1.1Gi", 1181116006400),
        ("1n", 1),
        ("-1n", -1),
        ("1e-2", 10),
        ("m", 0),
        ("100Ei", (2**63 - 1) * 1000),
    ],
)
def test_quantity(text, milli):
    assert Quantity(text).milli == milli


@pytest.mark.parametrize("text", ["", "1K", "1ki", "1GB", "1e", "1e1.5", "1e3Ki", "1 Gi", "1e999999999"])
def test_not_a_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        Quantity(text)


def test_amounts_are_spelled_exactly():
    assert [format_amount("memory", Quantity(q).milli) for q in ("1.5Gi", "1G", "0")] == [
        "1536Mi",
        "1000000000",
        "0",
    ]


def sidecar(cpu):
    return container("sidecar", cpu=cpu) | {"restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "milli"),
    [
        ({"containers": [container(cpu="1"), container(cpu="2")]}, 3000),
        ({"containers": [{"name": "a", "resources": {"limits": {"cpu": 3}}}]}, 3000),
        ({"initContainers": [container(cpu="5"), container(cpu="4")]}, 5000),
        ({"initContainers": [sidecar("1"), container(cpu="5")]}, 6000),
        ({"initContainers": [container(cpu="5"), sidecar("1")]}, 5000),
        ({"overhead": {"cpu": "250m"}}, 2250),
        ({"resources": {"requests": {"cpu": "7"}}, "overhead": {"cpu": "1"}}, 8000),
        ({"resources": {"limits": {"cpu": "7"}}}, 2000),
    ],
)
def test_effective_request(spec, milli):
    (pod,) = snapshot_of([unscheduled(cpu="2", **spec)])
    assert effective_requests(pod)["cpu"] == milli


@pytest.mark.parametrize(
    ("wanted", "actual", "reason", "milli"),
    [("1", "3", "", 3000), ("3", "1", "Deferred", 3000), ("9", "1", "Infeasible", 1000)],
)
def test_a_pod_level_resize_holds_the_larger_size(wanted, actual, reason, milli):
    status = {
        "resources": {"requests": {"cpu": actual}},
        "conditions": [{"type": "PodResizePending", "reason": reason}],
    }
    (pod,) = snapshot_of([service(cpu="0", resources={"requests": {"cpu": wanted}}, status=status)])
    assert effective_requests(pod)["cpu"] == milli
