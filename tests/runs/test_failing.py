"""The suite can fail, and says why."""

import re
import subprocess
import sys

from tests import manual
from tests.checkout import ROOT, bundled
from tests.runs.mutants import MUTANTS

REFUSED = """\
title: The API server refuses this manifest
steps:
  - apply: [{apiVersion: v1, kind: Pod, metadata: {name: work}, spec: {containres: []}}]
  - expect: {verdict: ok}
"""
TRESPASSING = """\
title: This writes outside its namespace without saying so
steps:
  - apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: kube-system}}]
  - expect: {verdict: ok}
"""
CUSTOM = """\
title: A kind can be used as soon as the step that defines it has ended
requires: [cluster-wide]
steps:
  - apply:
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: labs.a.test},
         spec: {group: a.test, scope: Namespaced, names: {plural: labs, kind: Lab}, versions: [
           {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
      - {apiVersion: a.test/v1, kind: Lab, metadata: {name: mine}}
  - expect: {verdict: ok}
"""
UNSUPPORTED = "title: Not yet\nrequires: [kubernetes>=9.0]\nsteps: [expect: {verdict: ok}]\n"


def test_each_planted_bug_fails_its_scenario_and_nothing_is_left(host):
    own = {"refused": REFUSED, "trespassing": TRESPASSING, "unsupported": UNSUPPORTED}
    own |= {"custom": CUSTOM, "of-the-manual": manual.scenarios()[0]}
    paths = [
        *map(bundled, (*MUTANTS, "healthy-job", "pod-security")),
        *(host.scenario(name, text) for name, text in own.items()),
    ]
    run = host.start(*paths, "--", "-p", "tests.runs.mutants", PYTHONPATH=str(ROOT))

    assert run.wait() == 1
    results = {scenario["id"]: scenario for scenario in run.report["scenarios"]}
    assert run.report["result"] == "failed"
    assert {name: result["outcome"] for name, result in results.items()} == {
        **dict.fromkeys(MUTANTS, "failed"),
        "healthy-job": "passed",
        # Its pod runs as another user than root.
        "pod-security": "passed",
        "custom": "passed",
        "of-the-manual": "passed",
        "refused": "error",
        "trespassing": "error",
        "unsupported": "unsupported",
    }
    for name, row in {
        "bad-image": r"x +verdict +wait +ok",
        "stuck-pod-holds-room": r"x +cause +HeldByStuckPod +HeldByRunningJob",
        "cold-large-pull": r"x +verdict +wait +stuck",
        "bad-init-image": r"x +code +WORKLOAD_IMAGE_PULL_FAILED +WORKLOAD_STARTING",
    }.items():
        assert re.search(
            rf"(?s){name}\.yaml:\d+: .*{row}.*Latest events:.*Scheduled", results[name]["message"]
        )
        assert re.search(row, run.output)
    assert re.search(r"refused\.yaml:3: .*containres", results["refused"]["message"])
    assert "cluster-wide" in results["trespassing"]["message"]
    replay = [sys.executable, "-m", "conformance", "doctor", "--grace=0s", "--from"]
    replayed = subprocess.run(
        [*replay, run.reports / results["bad-image"]["snapshot"]], capture_output=True, text=True
    )
    assert (replayed.returncode, "ImageNotFound" in replayed.stdout) == (2, True)
    assert results["healthy-job"]["timeline"][-1]["verdict"] == "ok"
    assert "HeldByRunningJob" in (run.reports / "junit.xml").read_text()
    assert host.leftovers() == []
