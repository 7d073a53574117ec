"""How each command ends against each kind of faulty server on loopback, and whether that is soon enough.

It exits 1 if any row is not met. The rows that only wait run side by side, and the longest takes 75 s.
"""

import argparse
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import CONFORMANCE
from conformance.formatting import aligned
from tests.objects import service, thing, wedged
from tests.unit import server_faults
from tests.unit.fake_cluster import FakeCluster
from tests.unit.fake_server import fake_server, kubeconfig

_WAIT = "wait rs/web --grace=100000h"
_MOST_MEGABYTES = 1000


def _replicas(count: int) -> dict[str, Any]:
    return dict(thing("ReplicaSet", "web", spec={"replicas": count}))


class _Ran(NamedTuple):
    code: int
    seconds: float
    megabytes: float
    lines: list[str]


class _Bench:
    """A cluster with one workload that cannot pull its image, and a command that is run against it."""

    def __init__(self, server: Any, cluster: FakeCluster, command: str, folder: Path) -> None:
        self.server, self.cluster, self._command, self._folder = server, cluster, command, folder
        self.began = 0.0

    def spoil(self, part: str, answer: Any) -> None:
        self.server.answer = server_faults.only(part, answer, self.cluster.answer)

    def run(self, meanwhile: Callable[[int], None] = lambda _pid: None) -> _Ran:
        (self._folder / "config").write_text(kubeconfig(self.server.url))
        with (self._folder / "errors").open("w+", errors="replace") as errors:
            self.began = time.monotonic()
            process = subprocess.Popen(
                f"exec {self._command}",
                shell=True,
                cwd=self._folder,
                env=os.environ | {"KUBECONFIG": str(self._folder / "config")},
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            guard = threading.Timer(100, process.kill)
            guard.start()
            meanwhile(process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.monotonic() - self.began, os.waitstatus_to_exitcode(status)
            guard.cancel()
            errors.seek(0)
            return _Ran(process.returncode, seconds, usage.ru_maxrss * 1024 / 1e6, errors.read().splitlines())

    def await_request(self, part: str) -> None:
        end = time.monotonic() + 60
        while not any(part in path for path in self.server.paths) and time.monotonic() < end:
            time.sleep(0.05)


@contextmanager
def _bench(command: str) -> Iterator[_Bench]:
    with (
        fake_server() as server,
        tempfile.TemporaryDirectory() as folder,
        closing(FakeCluster(server, _replicas(1), wedged(owner=_replicas(1)))) as cluster,
    ):
        os.mkfifo(Path(folder, "pipe"))
        yield _Bench(server, cluster, command, Path(folder))


# What was seen, whether it is as it should be, and anything more to say.
Result = tuple[_Ran, bool, str]


def _is_refusal(ran: _Ran, cause: str, seconds: float) -> bool:
    is_one_line = len(ran.lines) == 1 and cause in ran.lines[0] and "not foreseen" not in ran.lines[0]
    return ran.code == 3 and is_one_line and ran.seconds <= seconds and ran.megabytes <= _MOST_MEGABYTES


def _refused(answer: Any, cause: str, seconds: float, bench: _Bench, part: str = "") -> Result:
    bench.spoil(part, answer)
    ran = bench.run()
    return ran, _is_refusal(ran, cause, seconds), f"{len(bench.server.paths)} requests"


def _bad_group(bench: _Bench) -> Result:
    queued = {"labels": {"kueue.x-k8s.io/queue-name": "main"}}
    bench.cluster.put(thing("Job", "train", meta=queued, spec={"suspend": True}))
    return _refused(
        server_faults.always(200, '{"name": "kueue.x-k8s.io"}'), "did not answer", 5, bench, "/kueue"
    )


def _bad_watches(answer: Any, bench: _Bench) -> Result:
    def stop_later(pid: int) -> None:
        time.sleep(22)
        os.kill(pid, signal.SIGTERM)

    bench.spoil("watch=", answer)
    ran = bench.run(stop_later)
    kinds = {path.partition("?")[0] for path in bench.server.paths}
    each = len(bench.server.paths) / len(kinds)
    is_met = each <= 20 and sum(map(bool, ran.lines)) == 1
    return ran, is_met, f"{len(bench.server.paths)} requests; {(ran.lines or ['nothing said'])[0][:34]}"


def _seen_despite(answer: Any, bench: _Bench) -> Result:
    def start_it(_pid: int) -> None:
        bench.await_request("/pods?watch")
        bench.cluster.put(service("work", owner=_replicas(1)))

    bench.spoil("watch=", answer)
    ran = bench.run(start_it)
    return ran, ran.code == 0 and len(ran.lines) <= 1, ""


def _signalled(number: signal.Signals, bench: _Bench) -> Result:
    def send(pid: int) -> None:
        bench.await_request("/events")
        bench.began = time.monotonic()
        os.kill(pid, number)

    bench.spoil("/events", server_faults.silent)
    ran = bench.run(send)
    return ran, ran.seconds <= 1 and ran.code in (130, -number) and not any(ran.lines), "from the signal"


def _unwritable(bench: _Bench) -> Result:
    ran = bench.run()
    return ran, _is_refusal(ran, "Cannot write to standard output", 5), ""


def _scaled_to_zero(bench: _Bench) -> Result:
    def scale_down(_pid: int) -> None:
        bench.await_request("/pods?watch")
        bench.cluster.put(_replicas(0))
        bench.cluster.delete(wedged())

    ran = bench.run(scale_down)
    return ran, _is_refusal(ran, "scaled to zero", 10), ""


def _slowly(_request: Any) -> Any:
    time.sleep(8)
    return 200, '{"metadata": {}, "items": []}'


# The command, what is wrong, and how to run it.
Row = tuple[str, str, Callable[[_Bench], Result]]


def _idle_rows() -> Iterator[Row]:
    for name, seconds in (("a trickled header", 80), ("a trickled body", 80), ("silent", 35)):
        yield "doctor", name, partial(_refused, server_faults.SLOW[name], "Cannot reach", seconds)
    for name, answer in server_faults.BAD_WATCHES.items():
        yield "watch", f"every watch: {name}", partial(_bad_watches, answer)


def _rows() -> Iterator[Row]:
    for name, answer in (
        server_faults.SLOW | {"8 s a reply": _slowly, "429": server_faults.always(429, "")}
    ).items():
        yield f"{_WAIT} --timeout=5s", name, partial(_refused, answer, "", 6)
    for command in ("doctor", _WAIT, "watch"):
        for number in (signal.SIGINT, signal.SIGTERM):
            yield command, f"{number.name} in a stalled list", partial(_signalled, number)
    for name, (answer, cause) in (
        server_faults.GARBAGE | server_faults.ENDLESS | server_faults.BROKEN
    ).items():
        yield "doctor", name, partial(_refused, answer, cause, 5)
    for reply in ("{}", "[]"):
        refused = partial(_refused, server_faults.always(200, reply), "did not answer", 5)
        yield "run --cluster=existing --dry-run", f"{reply} to everything", refused
    yield "doctor", "a group with no preferred version", _bad_group
    yield _WAIT, "every watch: not UTF-8", partial(_seen_despite, server_faults.BAD_WATCHES["not UTF-8"])
    for command in ("doctor", _WAIT, "watch"):
        yield f"{command} >/dev/full", "a full disk", _unwritable
        yield f"{command} >&-", "no standard output", _unwritable
        yield f"{command} >&3", "a pipe with no reader", _unwritable
    yield _WAIT, "scaled to zero meanwhile", _scaled_to_zero


def _line(program: str, row: Row) -> list[str]:
    command, name, run = row
    # A FIFO that was opened with a reader, which then went.
    pipe = " 4<>pipe 3>pipe 4<&-" if "&3" in command else ""
    with _bench(f"{pipe} {program} {command}") as bench:
        ran, is_met, more = run(bench)
    figures = [f"exit {ran.code}", f"{ran.seconds:.1f} s", f"{ran.megabytes:.0f} MB"]
    shown = command.replace(_WAIT, "wait").removesuffix(" >&3")
    return [shown, name, *figures, "met" if is_met else "NOT MET", more]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="the rows that hold this")
    parser.add_argument("--program", default=CONFORMANCE, help="another release's `conformance`")
    options = parser.parse_args()
    idle, others = (
        [row for row in rows() if options.only in " ".join(row[:2])] for rows in (_idle_rows, _rows)
    )
    run = partial(_line, options.program)
    # A shell hands SIGINT down to a background job as ignored, and so would we.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(len(idle) or 1) as pool:
        waiting = []
        for row in idle:
            waiting.append(pool.submit(run, row))
            # Each starts up undisturbed, and then disturbs no other.
            time.sleep(2)
        lines = [*map(run, others), *(future.result() for future in waiting)]
    print("\n".join(aligned(lines)))
    raise SystemExit(any("NOT MET" in line for line in lines))


if __name__ == "__main__":
    main()
