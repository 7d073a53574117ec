"""Whole runs of `conformance run` as a child process, and what they leave on the host.

They use kind when TEST_NODE_IMAGE is set, and else the embedded cluster.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from conformance.waiting import wait_until

NODE_IMAGE = os.environ.get("TEST_NODE_IMAGE")
CLUSTER = ["--cluster=kind", f"--node-image={NODE_IMAGE}"] if NODE_IMAGE else ["--cluster=embedded"]
KUBECONFIG = "# Nobody may touch this.\n"
LONGEST_RUN_SECONDS = 900
# What podman keeps for itself from its first container on.
ENGINES_OWN = ("/libpod_parent", "/libpod_parent/conmon", "/containers/storage/overlay", "/run/netns")


def host_state():
    mounts = {line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()}
    # Other programs on the host make cgroups too, so only those that a runtime would name count.
    cgroups = {
        path for path, _, _ in os.walk("/sys/fs/cgroup") if any(w in path for w in ("k8s", "kube", "libpod"))
    }
    state = {entry for entry in mounts | cgroups if not entry.endswith(ENGINES_OWN)}
    if NODE_IMAGE:
        for listing in (["ps", "--all"], ["volume", "ls"]):
            state.update(subprocess.check_output(["podman", *listing, "--quiet"], text=True).split())
    return state


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Run:
    def __init__(self, host, arguments, environment):
        self.log = host.folder / f"run-{len(host.runs)}.log"
        self.reports = host.folder / f"reports-{len(host.runs)}"
        command = [
            sys.executable,
            "-m",
            "conformance",
            "run",
            *CLUSTER,
            f"--report-dir={self.reports}",
            *arguments,
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=host.folder / "cwd",
                env=os.environ | host.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A test runner in the background hands SIGINT down as ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.descendants = set()
        self._ended = threading.Event()
        threading.Thread(target=self._track, args=(psutil.Process(self.process.pid),), daemon=True).start()

    def _track(self, root):
        with suppress(psutil.NoSuchProcess):
            while not self._ended.wait(0.3):
                self.descendants = self.descendants | set(root.children(recursive=True))

    @property
    def output(self):
        return self.log.read_text()

    @property
    def report(self):
        return json.loads((self.reports / "report.json").read_text())

    @property
    def survivors(self):
        return [process for process in self.descendants if is_alive(process)]

    def until(self, condition, what):
        wait_until(lambda: condition() or self.process.poll() is not None, LONGEST_RUN_SECONDS, what)
        assert self.process.poll() is None, self.output

    def wait(self):
        code = self.process.wait(LONGEST_RUN_SECONDS)
        self._ended.set()
        return code


class Host:
    def __init__(self, folder):
        self.folder, self.runs = folder, []
        for name in ("cwd", "tmp"):
            (folder / name).mkdir()
        (folder / "kubeconfig").write_text(KUBECONFIG)
        self.environment = {"TMPDIR": str(folder / "tmp"), "KUBECONFIG": str(folder / "kubeconfig")}
        self._before = host_state()

    def start(self, *arguments, **environment):
        self.runs.append(Run(self, [str(argument) for argument in arguments], environment))
        return self.runs[-1]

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


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        yield host
        for run in host.runs:
            if run.process.poll() is None:
                run.process.terminate()
            run.wait()
            print(run.output)
