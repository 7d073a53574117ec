"""However a run ends, nothing of it is left."""

import os
import signal

from conformance.shipped import SCENARIOS
from conformance.waiting import wait_until
from tests.runs.conftest import NODE_IMAGE

HEALTHY = SCENARIOS / "rollup/healthy-job.yaml"
LINGERING = """\
title: A pod runs, and a pull is held, until the run is stopped
steps:
  - serve: {image: app, behaviour: held}
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: a},
         spec: {containers: [{name: a, image: "${suite.image}"}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: b},
         spec: {containers: [{name: b, image: "${suite.registry}/app:1"}]}}
  - expect: {workload: Pod/a, verdict: ok}
  - expect: {workload: Pod/b, verdict: wait, cause: PullingImage, holds: 10m}
"""


def lingering(host, workers):
    run = host.start(host.scenario("lingering", LINGERING), "--", f"-n{workers}")
    status = "lingering, line 10: Pod/b is wait (WORKLOAD_STARTING, PullingImage)"
    run.until(lambda: status in run.output, "the terminal to show what the classifier says")
    return run


def named(run, name):
    return [process for process in run.survivors if process.name() == name]


def test_ctrl_c(host):
    run = lingering(host, workers=2)
    # A terminal signals the whole group, and an impatient user does it twice.
    os.killpg(run.process.pid, signal.SIGINT)
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.wait() == 130
    assert [scenario["outcome"] for scenario in run.report["scenarios"]] == ["error"]
    assert "Traceback" not in run.output
    assert host.leftovers() == []


def test_sigterm_while_the_cluster_starts(host):
    run = host.start(HEALTHY)
    starting = (
        (lambda: any("kubeadm" in p.cmdline() for p in named(run, "podman")))
        if NODE_IMAGE
        else (lambda: named(run, "etcd"))
    )
    run.until(starting, "the control plane to begin starting")
    run.process.terminate()
    assert run.wait() == 130
    assert host.leftovers() == []


def test_after_sigkill_no_process_is_left_and_the_next_run_sweeps_up(host):
    killed = lingering(host, workers=0)
    killed.process.kill()
    killed.wait()
    wait_until(lambda: not killed.survivors, 60, "the killed run's processes to end")
    assert host.leftovers() != []

    run = host.start(HEALTHY)
    assert run.wait() == 0
    assert run.report["result"] == "conformant"
    assert host.leftovers() == []
