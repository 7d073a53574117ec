"""What an `expect` of `ok` asks for, beyond the classifier's verdict."""

import pytest

from conformance.classifier import Until, Verdict
from conformance.suite.restarts import Restarts, liveness_time_left
from conformance.suite.steps.expect import Expect
from tests.objects import bound, ended, event, node, ready, running
from tests.unit.suite.test_own_classifier import observed

OK = Expect(verdict=Verdict.OK)


def web(**status):
    pod = ready()
    pod["status"]["containerStatuses"][0] |= status
    return pod


@pytest.mark.parametrize(
    ("pod", "until", "met"),
    [
        (bound("web", running()), None, False),
        (web(state=running("1s")), None, False),
        (web(state=running("1s")), Until.STARTED, True),
        (web(state=running("6s")), None, True),
    ],
)
def test_it_must_be_ready_and_with_no_probe_have_run_for_a_while(pod, until, met):
    assert observed(Expect(verdict=Verdict.OK, until=until), node(), pod).met is met


@pytest.mark.parametrize(
    ("later", "evidence"),
    [
        ([web(state=ended("8s", "0s", code=3), ready=False)], "exit code 3"),
        ([web(state=running("1m"), restartCount=1, lastState=ended("1h", "1m", code=0))], "exit code 0"),
        (
            [web(), event(web(), "Killing", "Container main failed liveness probe, will be restarted")],
            "liveness",
        ),
    ],
)
def test_a_container_that_stops_is_a_crash(later, evidence):
    crash = Restarts(observed(OK, node(), web())).crash_in(observed(OK, node(), *later))
    assert (crash.met, crash.diagnosis.findings[0].cause) == (False, "CrashLoop")
    assert evidence in crash.explain()


def test_a_restart_from_before_is_none():
    seen = observed(OK, node(), web(restartCount=1, lastState=ended()))
    assert Restarts(seen).crash_in(seen) is None


def test_a_liveness_probe_that_has_begun_to_fail_is_waited_for():
    pod = web()
    pod["spec"]["containers"][0]["livenessProbe"] = {
        "failureThreshold": 3,
        "periodSeconds": 9,
        "timeoutSeconds": 1,
    }
    assert not liveness_time_left(observed(OK, node(), pod))
    failing = observed(OK, node(), pod, event(pod, "Unhealthy", "Liveness probe failed: 404"))
    assert liveness_time_left(failing).total_seconds() >= 27
