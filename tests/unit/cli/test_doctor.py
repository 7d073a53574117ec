"""What `doctor` prints, and how it exits."""

import json
import re
from contextlib import closing

import pytest
import yaml

from conformance.files import dump_snapshot
from tests.checkout import ROOT
from tests.objects import (
    IMAGE,
    NOT_FOUND,
    ago,
    bound,
    condition,
    ended,
    live,
    node,
    running_job,
    service,
    snapshot_of,
    thing,
    unscheduled,
    waiting,
    wedged,
)
from tests.unit.fake_cluster import FakeCluster

HOSTILE = "\x1b]0;owned\x07\x1b[2J[bold red]x[/] \x9b31m \u202e :smile:\nok (Ready)"


@pytest.fixture
def doctor(cli, tmp_path):
    def run(objects, *arguments):
        (tmp_path / "saved.json").write_text(json.dumps({"kind": "List", "items": objects}))
        return cli("doctor", "--from", tmp_path / "saved.json", "--now", ago("0s"), *arguments)

    return run


@pytest.mark.parametrize(
    ("pod", "code"), [(service(), 0), (wedged(age="1m"), 0), (wedged(), 2), (bound(), 4)]
)
def test_exit_codes(doctor, pod, code):
    assert doctor([pod]).code == code


def test_the_json_contract(doctor):
    job = thing("Job", "train")
    objects = [job, wedged("train-a", owner=job)]
    diagnosis = json.loads(doctor(objects, "-o", "json").out)
    assert list(diagnosis) == [
        "schema",
        "verdict",
        "headline",
        "code",
        "summary",
        "unread",
        "findings",
        "workloads",
        "notJudged",
        "until",
        "caveats",
        "now",
        "started",
    ]
    assert (
        " ".join(diagnosis["findings"][0])
        == "namespace group kind name pods verdict code cause summary remedy evidence facts chain"
    )
    assert diagnosis["workloads"] == [
        {
            "namespace": "team",
            "group": "batch",
            "kind": "Job",
            "name": "train",
            "verdict": "stuck",
            "code": "WORKLOAD_IMAGE_PULL_FAILED",
            "conditions": [
                condition(
                    "PodScheduled", "True", reason="Scheduled", message="Pod train-a is assigned to node n1"
                )
            ],
        }
    ]
    assert yaml.safe_load(doctor(objects, "-o", "yaml").out) == diagnosis


def test_a_bad_day_fits_one_screen_with_the_worst_first(doctor):
    pods = [wedged(f"bad-{n}") for n in range(500)] + [bound("silent"), bound("a-young-one", age="1s")]
    reasons = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerError", "RunContainerError")
    out = doctor(pods + [bound(one.lower(), waiting(one, f"Why {one}")) for one in reasons]).out
    lines = out.splitlines()
    assert len(lines) <= 40
    assert lines[0] == "stuck (StuckWorkload): 506 workloads are not ready: 504 stuck, 1 unknown, 1 wait."
    assert lines[2].startswith("stuck")
    assert "and 497 more" in lines[2]
    assert out.count(NOT_FOUND) == 1
    assert all(f"Why {one}" in out for one in reasons)


def lacking(name, secret):
    return bound(name, waiting("CreateContainerConfigError", f'secret "{secret}" not found'))


def test_findings_of_one_cause_keep_their_different_facts(doctor):
    out = doctor([*(lacking(f"app-{n}", "login") for n in range(500)), lacking("odd", "tls")]).out
    assert re.findall(r'- Pod team/(\w+).*secret "(\w+)"', out) == [("app", "login"), ("odd", "tls")]


def test_an_unlike_fact_is_not_buried_by_hundreds_that_differ_in_a_name(doctor):
    pods = [bound(f"a{n}", waiting("CreateContainerError", f"no user u{n}")) for n in range(500)]
    out = doctor([*pods, bound("z", waiting("CreateContainerError", "no command specified"))]).out
    assert len(out.splitlines()) <= 30
    assert "no command specified" in out
    assert "and 478 more: other facts, which --verbose shows." in out


def test_the_readme_shows_what_doctor_prints(cli, tmp_path):
    train, queued = thing("Job", "train"), thing("Job", "queued")
    objects = [node(), train, queued, wedged(owner=train), running_job(), unscheduled("next", owner=queued)]
    saved = dump_snapshot(snapshot_of(objects, live())).replace('"team"', '"ml"')
    (tmp_path / "saved.json").write_text(saved)
    shown = cli("doctor", "--from", tmp_path / "saved.json").out
    assert f"$ conformance doctor -n ml\n{shown}```" in (ROOT / "README.md").read_text()


def test_only_background_and_commands_are_behind_verbose(doctor):
    calm, verbose = doctor([wedged()]).out, doctor([wedged()], "--verbose").out
    assert f"image {IMAGE}: {NOT_FOUND}" in calm
    assert ("kubectl" in calm, "kubectl" in verbose) == (False, True)


@pytest.mark.parametrize("arguments", [(), ("-v",), ("-o", "json"), ("-o", "yaml"), ("pod/absent",)])
def test_text_from_the_cluster_stays_text(doctor, arguments):
    _, out, err = doctor([bound(HOSTILE, waiting("ErrImagePull", HOSTILE))], *arguments)
    assert all(line.isprintable() and not line.startswith("ok") for line in (out + err).split("\n"))
    assert err or "[bold red]x[/]" in out


def test_a_name_in_a_suggested_command_is_quoted(doctor):
    assert "describe 'pod/a; rm x' -n team" in doctor([wedged("a; rm x")], "-v").out


def test_on_a_cluster_it_ends_with_a_crashing_containers_last_lines(cli, server):
    pod = bound(state=waiting("CrashLoopBackOff"), more={"restartCount": 3, "lastState": ended()})
    with closing(FakeCluster(server, node(), pod)) as cluster:
        server.answer = lambda r: (200, "no database\x1b[2J") if "/log?" in r.path else cluster.answer(r)
        assert cli("doctor").out.endswith("from its previous run:\n  | no database\\x1b[2J\n")
        assert "no database" not in cli("doctor", "--no-logs").out + cli("doctor", "-o", "json").out
