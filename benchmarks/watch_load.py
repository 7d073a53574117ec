"""What `watch` and `wait` cost on a large cluster that keeps changing, and how soon they report.

The cluster is a mock on loopback, with 10,000 running pods and a pending Job for each node. Pods are
replaced, from unscheduled to running, and others relabelled. The scheduler repeats its refusals, and
refuses a new pod every two seconds.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from benchmarks import large_cluster
from benchmarks.large_cluster import Manifest
from benchmarks.measuring import CONFORMANCE
from conformance.formatting import aligned
from tests import objects as make
from tests.unit.fake_cluster import FakeCluster
from tests.unit.fake_server import fake_server, kubeconfig

_NAMESPACE = "team"
_UNPULLABLE = make.waiting("ErrImagePull", make.NOT_FOUND)
# By workload, and whether it is `stuck`.
Moments = dict[tuple[str, bool], float]


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _pair(number: int, is_broken: bool = False) -> list[Manifest]:
    """A job that fills a node of its own, and a pod that waits for it."""
    node, taint = f"small-{number}", {"key": "small", "effect": "NoSchedule"}
    holder = make.bound(
        f"holder-{number}",
        _UNPULLABLE if is_broken else make.running(),
        "3",
        nodeName=node,
        restartPolicy="Never",
    )
    waiter = make.unscheduled(f"waiter-{number}", nodeSelector={"host": node}, tolerations=[{"key": "small"}])
    return [holder, waiter, make.node(node, spec={"taints": [taint]})]


def _objects(pods: int, pairs: int, pending: bool) -> list[Manifest]:
    """In one namespace, so that `wait` is about all of them."""
    found = [item for number in range(pairs * pending) for item in _pair(number)]
    for item in large_cluster.objects(-(-pods // large_cluster.PODS_PER_NODE), shapes=20):
        for holder in (item["metadata"], item.get("involvedObject", {})):
            holder.update({"namespace": _NAMESPACE} if "namespace" in holder else {})
        if pending or not item["metadata"]["name"].startswith("queued-"):
            found.append(item)
    return found


def _with(item: Manifest, part: str, **fields: object) -> Manifest:
    return item | {part: item[part] | fields}


def _in_state(pod: Manifest, state: Manifest) -> Manifest:
    container = pod["status"]["containerStatuses"][0] | {"state": state, "ready": False, "started": False}
    return _with(pod, "status", phase="Pending", containerStatuses=[container])


class _Load:
    """Every change is to a field that is read."""

    def __init__(self, cluster: FakeCluster, objects: list[Manifest], breaks: bool) -> None:
        running = [
            item for item in objects if item["kind"] == "Pod" and item["metadata"]["name"][:4] == "app-"
        ]
        self._cluster, self._chance, self._breaks = cluster, random.Random(1), breaks
        self._breakable, self._others = running[: len(running) // 4 : 10], running[len(running) // 4 :]
        self._events = [item for item in objects if item["kind"] == "Event"]
        self.own: Moments = {}
        self.of_holders: Moments = {}

    def run(self, seconds: int, rate: int) -> None:
        # A replacement is five changes, so each pod spends some time in each state.
        turns = itertools.cycle(
            [*(self._replacements() for _ in range(rate // 2)), *[self._chatter()] * (rate // 2)]
        )
        began = time.monotonic()
        for count in range(seconds * rate):
            time.sleep(max(began + count / rate - time.monotonic(), 0))
            second, place = divmod(count, rate)
            if self._breaks and place == self._place(second):
                self.own[f"app-{second}", True] = time.monotonic()
                self._cluster.put(_in_state(self._breakable[second], _UNPULLABLE))
            elif self._breaks and self._events and place == self._place(second) + 1:
                self.of_holders[f"waiter-{second}", True] = time.monotonic()
                self._cluster.put(_pair(second, is_broken=True)[0])
            else:
                next(next(turns))

    def _place(self, second: int) -> int:
        """So as not to keep step with the reader."""
        return second * 7 % 20

    def _replacements(self) -> Iterator[None]:
        while True:
            old = self._others.pop(self._chance.randrange(len(self._others)))
            name, now = f"{old['metadata']['name']}x", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
            new = _with(old, "metadata", name=name, uid=name, creationTimestamp=now)
            new = _with(new, "status", startTime=now, conditions=[])
            yield self._cluster.put(_with(old, "metadata", deletionTimestamp=now))
            yield self._cluster.delete(old)
            yield self._cluster.put(_with(new, "spec", nodeName="") | {"status": {"phase": "Pending"}})
            yield self._cluster.put(_in_state(new, make.waiting("ContainerCreating")))
            yield self._cluster.put(new)
            self._others.append(new)

    def _chatter(self) -> Iterator[None]:
        for count in itertools.count():
            if self._events and count % 10 == 0:
                now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
                yield self._cluster.put(self._chance.choice(self._events) | {"lastTimestamp": now})
            elif self._events and count % 50 == 1:
                yield self._cluster.put(make.unscheduled(f"late-{count}", cpu="8"))
            else:
                pod = self._chance.choice(self._others)
                labels = pod["metadata"]["labels"] | {"change": str(count)}
                yield self._cluster.put(_with(pod, "metadata", labels=labels))


def _note_arrivals(lines: IO[str], seen: Moments) -> None:
    for change in map(json.loads, lines):
        seen.setdefault((change["name"], change["verdict"] == "stuck"), time.monotonic())


@contextmanager
def _running(
    program: str, arguments: list[str], objects: list[Manifest]
) -> Iterator[tuple[FakeCluster, subprocess.Popen[str]]]:
    with fake_server() as server, tempfile.TemporaryDirectory() as folder:
        cluster = FakeCluster(server, *objects)
        Path(folder, "config").write_text(kubeconfig(server.url))
        command = [program, *arguments, f"--kubeconfig={folder}/config", "-o", "json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                while not any("/pods?watch" in path for path in server.paths) and process.poll() is None:
                    time.sleep(0.1)
                yield cluster, process
            finally:
                process.terminate()
                cluster.close()


def _share_of_a_core(pid: int, during: Callable[[], object]) -> float:
    before, began = _cpu_seconds(pid), time.monotonic()
    during()
    return (_cpu_seconds(pid) - before) / (time.monotonic() - began)


def _delays(sent: Moments, seen: Moments) -> str:
    delays = [seen[key] - moment for key, moment in sent.items() if key in seen]
    missed = f", {len(sent) - len(delays)} missed" if len(delays) < len(sent) else ""
    return f"{statistics.median(delays):.2f} s, {max(delays):.2f} s{missed}" if delays else missed[2:] or "-"


def _measure(
    program: str, arguments: list[str], objects: list[Manifest], seconds: int, rate: int
) -> list[str]:
    seen: Moments = {}
    is_watch = arguments[0] == "watch"
    with _running(program, arguments, objects) as (cluster, process):
        if is_watch:
            threading.Thread(target=_note_arrivals, args=(process.stdout, seen), daemon=True).start()
        # Past its first pass, and then long enough for a resync or two.
        time.sleep(4)
        idle = _share_of_a_core(process.pid, lambda: time.sleep(seconds))
        load = _Load(cluster, objects, breaks=is_watch)
        busy = _share_of_a_core(process.pid, lambda: load.run(seconds, rate))
        time.sleep(4 * is_watch)
        if process.poll() is not None:
            raise SystemExit(f"{arguments[0]} exited with {process.returncode}.")
    return [f"{idle:.0%}", f"{busy:.0%}", _delays(load.own, seen), _delays(load.of_holders, seen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--rate", type=int, default=50, help="changes a second, from 25")
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--beside", metavar="PROGRAM", help="another release's `conformance`, for `watch`")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    options = parser.parse_args()
    patient = ["--grace=100000h", "--timeout=1h"]
    cases = {
        "watch, with pending Jobs": (CONFORMANCE, ["watch", "-A"], True),
        "watch, with pending Jobs (beside)": (options.beside, ["watch", "-A"], True),
        "watch, with none": (CONFORMANCE, ["watch", "-A"], False),
        "wait for one pending Job": (CONFORMANCE, ["wait", "job/queued-0", *patient], True),
        "wait --all": (CONFORMANCE, ["wait", "--all", *patient], True),
    }
    rows = [
        ["", "of a core, idle", f"at {options.rate}/s", "own change: median, most", "its holder's change"]
    ]
    for name, (program, arguments, pending) in cases.items():
        if program and options.only in name:
            objects = _objects(options.pods, options.seconds, pending)
            rows.append([name, *_measure(program, arguments, objects, options.seconds, options.rate)])
    print("\n".join(aligned(rows)))


if __name__ == "__main__":
    main()
