"""Whether the memory and series of `watch --metrics` stay level while workloads come and go.

The cluster is a mock on loopback. Each second brings three Jobs under names and namespaces that are
never used again: one starts, one cannot pull its image, and one fits on no node. Each is deleted after 20 s.
It exits 1 if memory or series grew after the first sixth of the time, or if a series outlives its workload.
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measuring import CONFORMANCE
from tests import objects as make
from tests.unit.fake_cluster import FakeCluster
from tests.unit.fake_server import fake_server, kubeconfig

_LIFE_SECONDS, _START_SECONDS, _ROWS = 20, 4, 12
_MOST_GROWTH = 1.05
_MEMORY = "process_resident_memory_bytes"


def _jobs(second: int, has_started: bool = False) -> list[Any]:
    # The builders count ages back from a fixed moment.
    hours, seconds = divmod(round((datetime.now(UTC) - make.NOW).total_seconds()), 3600)
    now = f"-{hours}h{seconds}s"
    place = {"namespace": f"team-{second}"}
    new = {"age": now, "meta": place}
    good, bad, large = (make.thing("Job", f"{name}-{second}", **new) for name in ("good", "bad", "large"))
    if has_started:
        return [make.running_job(f"good-{second}-a", "0", owner=good, **new)]
    not_found = make.NOT_FOUND.replace(make.IMAGE, f"images.test/app:{second}")
    wedged = make.bound(f"bad-{second}-a", make.waiting("ErrImagePull", not_found), owner=bad, **new)
    event = make.event(wedged, "Failed", not_found, now, **place)
    event["metadata"] |= place
    starting = make.bound(f"good-{second}-a", owner=good, **new)
    refused = make.unscheduled(f"large-{second}-a", cpu="8", owner=large, **new)
    return [good, bad, large, starting, wedged, event, refused]


@contextmanager
def _watched() -> Iterator[tuple[FakeCluster, str]]:
    with (
        fake_server() as server,
        tempfile.TemporaryDirectory() as folder,
        closing(FakeCluster(server, make.node())) as cluster,
    ):
        Path(folder, "config").write_text(kubeconfig(server.url))
        command = [CONFORMANCE, "watch", "-A", "--grace=10s", "--metrics=0", f"--kubeconfig={folder}/config"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as watch:
            assert watch.stderr
            try:
                yield cluster, watch.stderr.readline().split()[-1]
            finally:
                watch.terminate()


def _scrape(url: str) -> Counter[str]:
    """The sum of each metric, and the number of series."""
    sums: Counter[str] = Counter()
    with urlopen(url, timeout=60) as reply:
        for family in text_string_to_metric_families(reply.read().decode()):
            for sample in family.samples:
                sums.update({sample.name: round(sample.value), "series": 1})
    return sums


def _report(label: str, sums: Counter[str]) -> None:
    print(
        f"{label:>7}: {sums[_MEMORY] / 1e6:.1f} MB, {sums['series']} series,",
        f"{sums['conformance_workload_status']} of workloads,",
        f"{sums['conformance_workload_time_to_ready_seconds_count']} became ready,",
        f"up {sums['conformance_watch_up']}, {sums['process_cpu_seconds_total']} s of CPU",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    seconds = parser.parse_args().minutes * 60
    alive: deque[list[Any]] = deque()
    rows = []
    with _watched() as (cluster, url):
        began = time.monotonic()
        for second in range(1, seconds + 1):
            time.sleep(max(began + second - time.monotonic(), 0))
            # Prometheus would scrape as often.
            if second % 5 == 0:
                sums = _scrape(url)
                if second % (seconds // _ROWS) == 0:
                    rows.append(sums)
                    _report(f"{second} s", sums)
            alive.append(_jobs(second))
            cluster.put(*alive[-1])
            if second > _START_SECONDS:
                cluster.put(*_jobs(second - _START_SECONDS, has_started=True))
            if second > _LIFE_SECONDS:
                cluster.delete(*alive.popleft())
        cluster.delete(*(item for objects in alive for item in objects))
        time.sleep(10)
        _report("emptied", emptied := _scrape(url))
    warm, last = rows[1], rows[-1]
    is_level = last[_MEMORY] <= warm[_MEMORY] * _MOST_GROWTH and last["series"] <= warm["series"] * 1.25
    is_met = is_level and emptied["conformance_watch_up"] and not emptied["conformance_workload_status"]
    print("met" if is_met else "NOT MET")
    raise SystemExit(not is_met)


if __name__ == "__main__":
    main()
