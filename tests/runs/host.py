"""Starts runs, and finds what they have left."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.tooling.background import Background

NODE_IMAGE = os.environ.get("TEST_NODE_IMAGE")
ENGINE = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
CLUSTER = ["--cluster=kind", f"--node-image={NODE_IMAGE}"] if NODE_IMAGE else ["--cluster=embedded"]
KUBECONFIG = "# Nobody may touch this.\n"
LONGEST_RUN_SECONDS = 900
# What an engine keeps for itself from its first container on.
ENGINES_OWN = ("/libpod_parent", "/libpod_parent/conmon", "/containers/storage/overlay", "/run/netns")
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


def host_state():
    mounts = {line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()}
    # Other programs on the host make cgroups too, so only those that a runtime would name count.
    cgroups = {
        path
        for path, _, _ in os.walk("/sys/fs/cgroup")
        if any(w in path for w in ("k8s", "kube", "libpod", "docker/"))
    }
    state = {entry for entry in mounts | cgroups if not entry.endswith(ENGINES_OWN)}
    if NODE_IMAGE:
        for listing in (["ps", "--all"], ["volume", "ls"]):
            state.update(subprocess.check_output([ENGINE, *listing, "--quiet"], text=True).split())
    return state


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Run(Background):
    def __init__(self, host, arguments, environment, piped_to, name):
        self.reports = host.folder / f"reports-{len(host.runs)}"
        command = [sys.executable, "-m", "conformance", name, *CLUSTER, f"--report-dir={self.reports}"]
        if piped_to:
            command = ["bash", "-o", "pipefail", "-c", f'"$@" | {piped_to}', "-", *command]
        log = host.folder / f"run-{len(host.runs)}.log"
        options = {"cwd": host.folder / "cwd", "env": os.environ | host.environment | environment}
        # The umask of a hardened host.
        super().__init__([*command, *arguments], log, LONGEST_RUN_SECONDS, umask=0o077, **options)
        self.descendants = set()
        threading.Thread(target=self._track, args=(psutil.Process(self.process.pid),), daemon=True).start()

    def _track(self, root):
        with suppress(psutil.NoSuchProcess):
            while self.process.returncode is None:
                self.descendants = self.descendants | set(root.children(recursive=True))
                time.sleep(0.3)

    @property
    def report(self):
        return json.loads((self.reports / "report.json").read_text())

    @property
    def survivors(self):
        return [process for process in self.descendants if is_alive(process)]

    def named(self, name):
        found = []
        for process in self.survivors:
            with suppress(psutil.NoSuchProcess):
                if process.name() == name:
                    found.append(process)
        return found


class Host:
    def __init__(self, folder):
        self.folder, self.runs = folder, []
        for name in ("cwd", "tmp"):
            (folder / name).mkdir()
        (folder / "kubeconfig").write_text(KUBECONFIG)
        self.environment = {"TMPDIR": str(folder / "tmp"), "KUBECONFIG": str(folder / "kubeconfig")}
        self._before = host_state()

    def start(self, *arguments, piped_to=None, command="run", **environment):
        self.runs.append(Run(self, [str(argument) for argument in arguments], environment, piped_to, command))
        return self.runs[-1]

    def start_lingering(self, workers):
        run = self.start(self.scenario("lingering", LINGERING), "--", f"-n{workers}")
        status = "lingering, line 10: Pod/b is wait (WORKLOAD_STARTING, PullingImage)"
        run.until(lambda: status in run.output, "the terminal to show what the classifier says")
        return run

    def scenario(self, name, text):
        (self.folder / f"{name}.yaml").write_text(text)
        return self.folder / f"{name}.yaml"

    def leftovers(self):
        files = [*(self.folder / "cwd").iterdir(), *(self.folder / "tmp").iterdir()]
        changed = [] if (self.folder / "kubeconfig").read_text() == KUBECONFIG else ["the kubeconfig"]
        return [
            *files,
            *changed,
            *(host_state() - self._before),
            *(p for run in self.runs for p in run.survivors),
        ]
