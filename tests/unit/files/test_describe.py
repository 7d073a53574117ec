"""The text of `kubectl describe pod`."""

import json
import re

import pytest

from conformance.files.pastes.fields import Field, parse
from tests.objects import IMAGE, NO_CPU
from tests.unit.pastes import (
    BACKS_OFF,
    CREATING,
    LOOPING,
    MISHAPS,
    RAN,
    SCHEDULED,
    STUCK,
    at,
    container,
    described,
    each_line,
    ended,
    events,
    refused,
    running,
    waiting,
)

UP = container(running(), ready=True)
WELL = described(UP, SCHEDULED, status="Running", ready=True)


@pytest.fixture
def doctor(cli, pipe):
    def run(text, *flags):
        pipe(text)
        code, out, err = cli("doctor", "--from", "-", "-o", "json", *flags)
        return {"verdict": "refused", "findings": [], "error": err} if code == 3 else json.loads(out)

    return run


def answer(found):
    return " ".join([found["verdict"], *(finding["cause"] for finding in found["findings"])])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_paste_keeps_its_answer(doctor, mishap):
    found = {cause: answer(doctor(MISHAPS[mishap](text))) for cause, text in STUCK.items()}
    assert found == {cause: f"stuck {cause}" for cause in STUCK}


@pytest.mark.parametrize("width", [80, 120])
def test_a_terminal_that_breaks_words_costs_at_most_the_cause(doctor, width):
    broken = each_line(lambda line: "\n".join(line[n : n + width] for n in range(0, len(line), width)))
    for text in STUCK.values():
        assert answer(doctor(broken(text))).startswith(("stuck ", "unknown Unrecognized"))


@pytest.mark.parametrize("cause", STUCK)
def test_a_text_that_is_cut_anywhere_is_never_ok(doctor, cause):
    lines = STUCK[cause].splitlines(keepends=True)
    parts = [part for cut in range(1, len(lines)) for part in (lines[:cut], lines[cut:])]
    assert [part for part in parts if doctor("".join(part))["verdict"] == "ok"] == []


INIT = {"name": "prepare", "last": ended(1, began=at(16), end=at(16, 2)), **LOOPING}
INITIALIZING = container(waiting("PodInitializing"))
OUT_OF_MEMORY = container(last=ended(137, "OOMKilled", at(16), at(16, 5)), **LOOPING)
NODE_IS_SILENT = "Warning|NodeNotReady|10m|node-controller|Node is not ready"
KILLED = "Normal|Killing|30s (x9 over {})|kubelet|Container main failed liveness probe, will be restarted"
STATES = {
    "well": (WELL, "ok"),
    "done": (described(container(ended(0, "Completed")), status="Succeeded"), "ok"),
    "a sidecar runs on": (
        described(UP, status="Running", ready=True, init=container(running(), "proxy", ready=True)),
        "ok",
    ),
    "an old warning": (
        WELL + "  Warning  FailedMount  19m  kubelet  MountVolume.SetUp failed for volume: timed out\n",
        "ok",
    ),
    "out of memory": (
        described(OUT_OF_MEMORY, SCHEDULED, *RAN, BACKS_OFF, status="Running"),
        "stuck CrashLoop",
    ),
    "an init container fails": (
        described(INITIALIZING, SCHEDULED, init=container(**INIT)),
        "stuck CrashLoop",
    ),
    "the second container fails": (
        described(
            f"{container(running(), 'first', ready=True)}\n{OUT_OF_MEMORY}", SCHEDULED, status="Running"
        ),
        "stuck CrashLoop",
    ),
    "a young failure": (
        STUCK["MissingSecret"].replace("over 20m", "over 2m3s").replace("20m", "2m4s"),
        "wait MissingSecret",
    ),
    "a long pull": (
        described(CREATING, SCHEDULED, f'Normal|Pulling|19m|kubelet|Pulling image "{IMAGE}"'),
        "wait PullingImage",
    ),
    "a shortage, with no node to sum": (refused(NO_CPU), "unknown InsufficientResources"),
    "gated, or its events have expired": (described(container()), "unknown"),
    "a warning that the node has since got past": (
        events(
            SCHEDULED,
            "Warning|FailedMount|19m|kubelet|MountVolume.SetUp failed for volume: timed out",
            "Normal|Started|18m|kubelet|Started container main",
        ),
        "unknown",
    ),
    "killed by a probe again and again": (events(SCHEDULED, *RAN, KILLED.format("18m")), "stuck CrashLoop"),
    "killed by a probe now and then": (events(*RAN, KILLED.format("9d")), "unknown"),
    "no scheduler has answered": (
        re.sub(r"Conditions:\n.*\n.*\n", "", described(container())),
        "stuck NoScheduler",
    ),
    "its conditions were cut out": (
        re.sub(r"(?s)Conditions:.*Events:", "...\nEvents:", described(container())),
        "unknown",
    ),
    "leaving, and never started": (
        STUCK["MissingSecret"].replace("Pending", "Terminating (lasts 2h)"),
        "unknown",
    ),
    "evicted, with no sign that it ran": (
        described(container(), status="Failed", head="Reason: Evicted\nControlled By: ReplicaSet/web-1\n"),
        "stuck PodFailed",
    ),
    "an init container has failed for good": (
        described(INITIALIZING, SCHEDULED, status="Failed", init=container(ended(1), "prepare")),
        "stuck CrashLoop",
    ),
    "its node is lost": (
        described(container(running(), ready=True), SCHEDULED, NODE_IS_SILENT, status="Running"),
        "stuck NodeLost",
    ),
    "its node is back": (
        described(container(running(), ready=True), SCHEDULED, NODE_IS_SILENT, status="Running", ready=True),
        "ok",
    ),
    "refused by KAI": (
        events(
            "Warning|Unschedulable|5s (x99 over 19m)|kai-scheduler|"
            "QueueDoesNotExist: Queue 'gpus' does not exist."
        ),
        "stuck QueueCannotAdmit",
    ),
    "queued by YuniKorn": (
        events("Normal|Scheduling|2m|yunikorn|team/work is queued and waiting for allocation"),
        "wait WaitingInQueue",
    ),
    "refused, and only the autoscaler's event is left": (
        described(container(), "Normal|NotTriggerScaleUp|20m|cluster-autoscaler|pod didn't trigger scale-up"),
        "unknown Unrecognized",
    ),
    "a node's events": (
        events("Normal|NodeHasSufficientPID|9m|kubelet|Node n1 status is now: ..."),
        "unknown",
    ),
}


@pytest.mark.parametrize("state", STATES)
def test_states(doctor, state):
    text, expected = STATES[state]
    assert answer(doctor(text)) == expected


def test_what_a_user_wrote_in_a_pod_is_not_taken_for_its_state(doctor):
    script = "Args:\n  State: Waiting\n  Events:\n  Warning Failed 1h kubelet Error: ErrImagePull"
    text = described(container(running(), ready=True, more=script), status="Running", ready=True)
    assert answer(doctor(text)) == "ok"


def test_what_the_text_lacks_is_unread(doctor):
    assert {"nodes", "jobs"} <= set(doctor(WELL)["unread"])
    assert "events" not in doctor(WELL)["unread"]
    assert "events" in doctor(WELL[: WELL.index("Events:")])["unread"]
    assert "the full state of pod work" in doctor(MISHAPS["only the events"](STUCK["CrashLoop"]))["unread"]


def test_it_is_judged_by_its_ages_and_dated_by_them(doctor):
    assert doctor(STUCK["ImageNotFound"])["now"] == "2026-06-01T11:20:00Z"


def test_several_pods_are_told_apart_and_named_by_their_owners(doctor):
    owned = (
        STUCK["MissingSecret"].replace("work", "train-x1").replace("IP:", "IP:\nControlled By:  Job/train")
    )
    found = doctor(f"{WELL}\n\n{owned}\n\n{STUCK['CrashLoop'].replace('work', 'web')}")
    assert {(one["kind"], one["name"], one["cause"]) for one in found["findings"]} == {
        ("Job", "train", "MissingSecret"),
        ("Pod", "web", "CrashLoop"),
    }


def test_readiness(doctor):
    probe = "Readiness:      http-get http://:80/ delay=5s timeout=1s period=10s #success=1 #failure=3"
    unready = described(container(running(), more=probe), SCHEDULED, status="Running")
    assert answer(doctor(unready)) == "stuck ProbeFailing"
    assert answer(doctor(unready, "--until", "started")) == "ok"


DEPLOYMENT = """Name:       web
Namespace:  team
Selector:   app=web
Replicas:   1 desired | 0 updated | 0 total | 0 available | 1 unavailable
Pod Template:
  Containers:
   main:
    Image:  images.test/app:1
Events:     <none>
"""


def test_the_form_of_any_kind_is_read_as_a_tree():
    tree = parse([*DEPLOYMENT.splitlines(), "Conditions:", "  Available  False"])
    assert tree.find("Pod Template").find("Containers").get("Image", "main") == "images.test/app:1"
    assert tree.find("Conditions").children == [Field(value="Available  False")]


def test_a_containers_last_words_are_not_taken_for_its_state(doctor):
    words = (
        "Message:  Events:\nWarning  Failed  1h  kubelet  Error: ErrImagePull\nState: Waiting\n  Exit Code"
    )
    restarted = container(running(), ready=True, last=ended(1).replace("Exit Code", words))
    assert answer(doctor(described(restarted, status="Running", ready=True))) == "ok"


def test_another_kind_keeps_a_healthy_pod_from_speaking_for_it(doctor):
    assert answer(doctor(f"{WELL}\n\n{DEPLOYMENT}")) == "unknown TooLittleShown"


@pytest.mark.parametrize(
    "gang", ["WorkloadRef:\n  Name: a\n  PodGroup: b", "SchedulingGroup:\n  PodGroupName: a"]
)
def test_a_pod_that_may_wait_for_its_gang_does_not_blame_the_scheduler(doctor, gang):
    unanswered = re.sub("Conditions:\n.*\n.*\n", "", described(container()))
    assert "NoScheduler" in answer(doctor(unanswered))
    assert doctor(unanswered.replace("Events:", f"{gang}\nEvents:"))["verdict"] == "unknown"


@pytest.mark.parametrize("unit", ["\n.", " Ready True"])
def test_a_text_of_too_many_lines_is_refused_even_with_no_line_ends(doctor, unit):
    assert "over 250,000 lines" in doctor(WELL + unit * 250_001)["error"]


def test_yaml_that_quotes_such_a_text_is_still_yaml(doctor):
    note = "".join(f"    {line}\n" for line in STUCK["CrashLoop"].splitlines())
    assert (
        answer(doctor(f"kind: ConfigMap\napiVersion: v1\nmetadata: {{name: a}}\ndata:\n  note: |\n{note}"))
        == "unknown"
    )
