"""`wait -- COMMAND`, with small programs for installers and a local server for the cluster."""

import os
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
import yaml

import conformance
from conformance.classifier import Policy
from conformance.classifier.model.workloads import Key
from conformance.classifier.stages.analysis import Analysis
from conformance.suite.timeouts import wait_until
from conformance.watch import installer
from conformance.watch.changes import Change
from conformance.watch.installer import Destination, Installer
from conformance.watch.second_chance import with_second_chance
from tests.objects import NOW, bound, ended, live, ready, snapshot_of, waiting, wedged
from tests.unit.fake_cluster import FakeCluster

NOWHERE = Destination(None, None, None)


@pytest.fixture
def cluster(server):
    with closing(FakeCluster(server, ready("web"))) as started:
        yield started


def test_a_command_that_fails_is_stuck_though_all_is_ready(cluster, cli):
    ran = cli("wait", "--", "sh", "-c", "exit 5")
    assert (ran.code, "The command failed, with exit code 5." in ran.out) == (2, True)
    assert cli("wait", "--", "true").code == 0


def test_nothing_is_ok_while_the_command_runs(cluster, cli):
    ran = cli("wait", "--timeout", "1s", "--", "sleep", "600")
    assert (ran.code, "The command has not ended." in ran.out) == (4, True)
    assert "sleep" not in [child.name() for child in psutil.Process().children()]


def test_what_was_stuck_before_counts_only_once_the_command_has_ended(cluster, tmp_path):
    cluster.put(wedged("old"))
    command = ["sh", "-c", f"sleep 1; touch {tmp_path}/ended"]
    assert conformance.wait(command=command, grace=timedelta()).findings[0].name == "old"
    assert (tmp_path / "ended").exists()


def test_what_the_command_breaks_stops_it(cluster, monkeypatch):
    start = Installer.start
    monkeypatch.setattr(Installer, "start", lambda *given: (start(*given), cluster.put(wedged("new"))))
    diagnosis = conformance.wait(command=["sleep", "600"], grace=timedelta())
    assert (diagnosis.verdict, diagnosis.findings[0].name) == ("stuck", "new")
    assert "sleep" not in [child.name() for child in psutil.Process().children()]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--"], "Give the command"),
        (["--", "no-such-program"], "Cannot run no-such-program: No such file"),
        (["--timeout", "0", "--", "true"], "no time to run"),
        (["-f", "-", "--", "kubectl", "apply", "-f", "-"], "Standard input is the command's"),
        (["-n", "a", "--", "kubectl", "apply", "-nb"], "the namespace 'a', and kubectl 'b'"),
        (["--context", "a", "--", "helm", "--kube-context=b"], "the context 'a', and helm 'b'"),
        (["-n", "a", "--", "helm", "upgrade"], "Give helm the same -n"),
    ],
)
def test_a_command_that_cannot_be_waited_for_is_not_run(cluster, cli, arguments, problem):
    ran = cli("wait", *arguments)
    assert (ran.code, problem in ran.err) == (3, True)


def test_the_commands_own_flags_say_where_to_watch():
    words = [
        "/bin/helm",
        "upgrade",
        "shop",
        ".",
        "--kube-context",
        "staging",
        "--namespace=shop",
        "--set",
        "a=b",
    ]
    assert Installer(words, print).agree_with(NOWHERE) == (None, "staging", "shop")


def test_the_command_is_aimed_at_the_context_that_is_watched(tmp_path):
    script = f'echo "$KUBECONFIG" >{tmp_path}/files; cat "${{KUBECONFIG%%:*}}" >{tmp_path}/first'
    with Installer(["sh", "-c", script], print) as running:
        running.start(Destination("/given", "staging", None))
        wait_until(lambda: running.exit_code is not None, 60, "the script")
    first, second = (tmp_path / "files").read_text().strip().split(os.pathsep)
    assert (Path(first).exists(), second) == (False, "/given")
    assert yaml.safe_load((tmp_path / "first").read_text())["current-context"] == "staging"


@pytest.mark.parametrize(("verb", "ending"), [("upgrade", "signalled"), ("rollback", "finished")])
def test_helm_under_a_script_is_signalled_only_where_it_can_tidy_up(tmp_path, verb, ending):
    (tmp_path / "helm").symlink_to(Path(sys.executable).resolve())
    (tmp_path / verb).write_text(
        "import pathlib, signal, sys, time\n"
        "say = pathlib.Path('said').write_text\n"
        "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), say('signalled'), sys.exit()))\n"
        "say('begun')\n"
        "while not pathlib.Path('stopping').exists(): time.sleep(0.05)\n"
        "time.sleep(1)\n"
        "say('finished')\n"
    )
    command = ["sh", "-c", f"cd {tmp_path}; ./helm {verb}; touch went-on"]
    with Installer(command, lambda _text: (tmp_path / "stopping").touch()) as running:
        running.start(NOWHERE)
        wait_until((tmp_path / "said").exists, 60, "the program")
    assert ((tmp_path / "said").read_text(), (tmp_path / "went-on").exists()) == (ending, False)


def test_a_command_that_ignores_sigterm_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(installer, "_STOP_SECONDS", 0.1)
    with Installer(["sh", "-c", f"trap '' TERM; touch {tmp_path}/set; exec sleep 600"], print) as running:
        running.start(NOWHERE)
        wait_until((tmp_path / "set").exists, 60, "the trap")
    assert running.exit_code == -9


def crashing(last):
    more = {"restartCount": 9, "lastState": ended(last, last)}
    return bound("web", waiting("CrashLoopBackOff"), more=more)


@pytest.mark.parametrize(
    ("pod", "seconds_ago", "expected"),
    [
        (wedged("web"), 10, "wait"),
        (wedged("web"), 40, "stuck"),
        (crashing(last="2m"), 60, "wait"),
        (crashing(last="20s"), 60, "stuck"),
    ],
)
def test_an_old_failure_must_outlast_the_command(pod, seconds_ago, expected):
    analysis = Analysis(snapshot_of([pod], live()), NOW, Policy(timedelta(seconds=30)))
    change = Change.of(Key("team", "Pod", "web", ""), analysis)
    assert change.verdict == "stuck"
    assert (
        with_second_chance(analysis.cluster, change, NOW - timedelta(seconds=seconds_ago)).verdict == expected
    )
