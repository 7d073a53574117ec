"""The names at the top of `conformance`, and the examples that need no cluster."""

import json
import os
import subprocess
import sys
import tomllib
from datetime import timedelta

import pytest
from kubernetes import client

import conformance
from tests.checkout import EXAMPLES
from tests.objects import (
    IMAGE,
    NOT_FOUND,
    NOW,
    ago,
    bound,
    node,
    running,
    service,
    unscheduled,
    waiting,
    wedged,
)

SETUP = [{"name": "setup-workspace", "state": running("1m")}]
RULE = conformance.Rule(code="MINE", cause="Mine", summary="Soon.", applies=lambda _pod: "It says so.")


def setting_up(age="1m"):
    return bound(age=age, status={"initContainerStatuses": SETUP}, state=waiting("PodInitializing"))


def test_every_exported_name_is_there():
    assert [getattr(conformance, name).__name__ for name in conformance.__all__] == conformance.__all__
    assert conformance.diagnose.__module__ == "conformance.library.objects"


def test_the_example_classifies_with_neither_pytest_nor_the_client():
    check = (
        "import runpy, sys; runpy.run_path(sys.argv[1]); print({'pytest', 'kubernetes'} & set(sys.modules))"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", check, EXAMPLES / "library/objects_in_hand.py"], text=True
    )
    assert out.splitlines() == [
        "stuck WORKLOAD_IMAGE_PULL_FAILED",
        "Backup True",
        "PodScheduled True",
        "PodsStarted False",
        "set()",
    ]


def test_the_clients_models_have_no_kind_and_are_taken_all_the_same():
    state = client.V1ContainerState(
        waiting=client.V1ContainerStateWaiting(reason="ErrImagePull", message=NOT_FOUND)
    )
    status = client.V1ContainerStatus(
        name="main", image=IMAGE, image_id="", ready=False, restart_count=0, state=state
    )
    pod = client.V1Pod(
        metadata=client.V1ObjectMeta(
            name="work", namespace="team", creation_timestamp=NOW - timedelta(hours=1)
        ),
        spec=client.V1PodSpec(node_name="n1", containers=[client.V1Container(name="main", image=IMAGE)]),
        status=client.V1PodStatus(phase="Pending", container_statuses=[status]),
    )
    for objects in (pod, [pod], [client.V1PodList(items=[pod]), node()]):
        assert conformance.diagnose(objects, now=NOW).findings[0].cause == "ImageNotFound"
    assert "events" not in conformance.diagnose([pod, client.CoreV1EventList(items=[])]).unread
    with pytest.raises(conformance.InputError, match="the model itself"):
        conformance.diagnose(pod.to_dict() | {"api_version": "v1"})


@pytest.mark.parametrize("objects", ["pod.json", [None], [{"metadata": {}}], 3])
def test_what_is_no_object_is_refused(objects):
    with pytest.raises(conformance.InputError):
        conformance.diagnose(objects)


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (setting_up(), ("wait", "MINE")),
        (service(age="1m"), ("wait", "MINE")),
        (setting_up("31m"), ("unknown", "MINE")),
        (wedged(), ("stuck", "WORKLOAD_IMAGE_PULL_FAILED")),
    ],
    ids=["names a wait", "adds one", "does not last for ever", "hides no failure"],
)
def test_an_applications_rule(pod, expected):
    diagnosis = conformance.diagnose([pod], now=NOW, rules=[RULE])
    assert (diagnosis.verdict, diagnosis.code) == expected


@pytest.mark.parametrize("code", ["", "has space", "X" * 65, "WORKLOAD_QUEUED"])
def test_a_code_must_do_as_a_conditions_reason(code):
    with pytest.raises(conformance.InputError):
        conformance.Rule(code=code, cause="Mine", summary="Soon.", applies=bool)


def test_the_example_rule_is_found_through_its_entry_point(tmp_path):
    project = tomllib.loads((EXAMPLES / "workspace_rule/pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    installed = tmp_path / "workspace_rule-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: workspace-rule\nVersion: 1\n")

    def doctor(value):
        (installed / "entry_points.txt").write_text(f"[{group}]\nworkspace = {value}\n")
        return subprocess.run(
            [sys.executable, "-m", "conformance", "doctor", "--from", "-"],
            input=json.dumps(setting_up()),
            env=os.environ | {"PYTHONPATH": f"{tmp_path}:{EXAMPLES}/workspace_rule"},
            capture_output=True,
            text=True,
        )

    assert (
        "WORKSPACE_SETTING_UP: WorkspaceSetup\n         Your workspace" in doctor(entries["workspace"]).stdout
    )
    for broken in ("workspace_rule:ABSENT", "workspace_rule:is_setting_up"):
        done = doctor(broken)
        assert (done.returncode, done.stderr.startswith("error: The entry point workspace")) == (3, True)


def test_a_conditions_time_moves_only_with_its_status():
    def merged(present, pod, hours):
        now = NOW + timedelta(hours=hours)
        new = conformance.conditions_of(conformance.diagnose([pod], "pod/work", now=now), now)
        return conformance.merge_conditions(present, new)

    theirs = {"type": "Ready", "status": "False", "observedGeneration": 3}
    first = merged([theirs], unscheduled(), 0)
    assert merged(first, unscheduled(), 1) == first
    second = merged(first, wedged(age="1m"), 2)
    third = merged(second, service("work", age="1m"), 3)
    assert [conditions[0] for conditions in (first, second, third)] == [theirs] * 3
    assert [(c[1]["status"], c[1]["lastTransitionTime"]) for c in (first, second, third)] == [
        ("False", ago("1h")),
        ("True", ago("1m")),
        ("True", ago("1m")),
    ]
    assert [(c[2]["reason"], c[2]["lastTransitionTime"]) for c in (first, second, third)] == [
        ("WORKLOAD_UNSCHEDULABLE", ago("0s")),
        ("WORKLOAD_IMAGE_PULL_FAILED", ago("0s")),
        ("Started", ago("-3h")),
    ]


@pytest.mark.parametrize("module", ["conformance.classifier", "conformance.cli", "pytest_conformance.plugin"])
def test_light_modules_import_nothing_heavy(module):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"kubernetes", "rattler", "cryptography", "rich", "urllib3"} & set(loaded)
