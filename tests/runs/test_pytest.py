"""pytest's own habits, in a project of a user's that has scenarios, plain tests and a rule."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.checkout import EXAMPLES, bundled

WRONG = "title: An empty namespace is not stuck\nsteps: [expect: {verdict: stuck, within: 1s}]\n"
OWN_RULE = """\
title: A rule of our own names the wait
steps:
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: lab}, spec: {
          initContainers: [{name: setup-workspace, image: "${suite.image}"}],
          containers: [{name: main, image: "${suite.image}"}]}}
  - expect: {workload: Pod/lab, verdict: wait, code: WORKSPACE_SETTING_UP, cause: WorkspaceSetup}
"""
PLAIN = "tests/test_my_workload.py::test_a_bad_image_gets_a_remedy_that_we_can_show"


@pytest.fixture
def project(tmp_path):
    shutil.copytree(EXAMPLES / "plain_tests", tmp_path / "tests")
    shutil.copy(EXAMPLES / "workspace_rule/workspace_rule.py", tmp_path)
    files = {
        "mine/own-rule.yaml": OWN_RULE,
        "mine/wrong.yaml": WRONG,
        "mine/never-pull.yaml": bundled("never-pull").read_text(),
        "rule-1.dist-info/METADATA": "Name: rule\nVersion: 1\n",
        "rule-1.dist-info/entry_points.txt": "[pending_conformance.rules]\nmine = workspace_rule:RULE\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "pytest", "--conformance-cluster=embedded", *arguments]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, input=stdin, capture_output=True, text=True
        )

    return run


def test_scenarios_and_plain_tests_share_a_run_and_the_next_run_picks_up_what_failed(project, tmp_path):
    done = project("-n2", "--conformance-scenarios=mine", "--conformance-report-dir=out")
    assert (done.returncode, done.stdout.count("Starting a cluster")) == (1, 1), done.stdout + done.stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert {one["id"]: one["outcome"] for one in report["scenarios"]} == {
        PLAIN: "passed",
        "own-rule": "passed",
        "never-pull": "passed",
        "wrong": "failed",
    }

    in_debugger = (
        "p conformance_runner.namespace\nup\np 'NODES', len(conformance_runner._cluster.nodes)\ncontinue\n"
    )
    done = project("--conformance-scenarios=mine", "--lf", "--pdb", stdin=in_debugger)
    assert (done.returncode, "('NODES', 1)" in done.stdout) == (1, True), done.stdout + done.stderr
    assert "1 failed" in done.stdout
    assert "passed" not in done.stdout


@pytest.mark.long
def test_a_stepwise_run_stops_at_a_failure_and_begins_there_again(project):
    files = ("mine/never-pull.yaml", "mine/wrong.yaml", "tests")
    assert "1 failed, 1 passed" in project("--sw", *files).stdout
    listed = project("--sw", "--collect-only", "-q", *files).stdout
    assert [line for line in listed.splitlines() if "::" in line] == [
        "mine/wrong.yaml::test_scenario[wrong]",
        PLAIN,
    ]
