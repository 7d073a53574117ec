"""How soon a chart's certain faults fail, beside `helm install --wait`, and whether slow starts still pass.

Helm's installs all wait at once, each in a namespace of its own. Ours run one after another meanwhile. Then
each healthy chart runs REPEATS times, side by side, and the last third of those with every core kept busy.
"""

import os
import secrets
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.repeats import busy_cores
from conformance.formatting import aligned
from conformance.suite.providers.base import Cluster, ClusterInfo
from conformance.suite.providers.embedded.cluster import EmbeddedCluster
from conformance.suite.providers.lifecycle import provide
from conformance.suite.registry import Behaviour, Serving
from conformance.suite.runner import Runner
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.settings import Addon, Settings
from conformance.suite.steps.base import ClusterControl
from conformance.suite.steps.programs import find_program
from tests.tooling import small_charts as charts

# Longer than the grace.
_SLOW_SECONDS = 35
_AT_ONCE = 5
_STAGGER_SECONDS = 0.5


class Outcome(NamedTuple):
    # Empty if it passed.
    failure: str
    cause: str
    seconds: float
    # From the end of the install, or from its start if that is what failed.
    last_step_seconds: float


def _ours(cluster: Cluster, info: ClusterInfo, folder: Path, objects: list[Any]) -> Outcome:
    (scenario,) = load_scenarios([charts.write_scenario(folder, secrets.token_hex(4), objects, charts.OK)])
    with closing(info.open_api()) as api:
        runner = Runner(
            scenario, info, api, ClusterControl(cluster, cluster.raise_if_failed, lambda *_: None)
        )
        runner.open()
        times, failure = [time.monotonic()], ""
        for line, step in scenario.steps:
            seen = runner.perform(line, step)
            times.append(time.monotonic())
            if seen and (seen.false_ok or not seen.met):
                failure = seen.explain()
                break
        finding = runner.recorder.finish(failed=False).finding
        runner.clean_up()
    return Outcome(failure, finding.cause if finding else "", times[-1] - times[0], times[-1] - times[-2])


def _helms(info: ClusterInfo, folder: Path, name: str, timeout: str) -> float:
    chart = charts.write_chart(folder / name, charts.CERTAIN[name][1])
    for template in (chart / "templates").iterdir():
        template.write_text(template.read_text().replace(charts.IMAGE, info.image))
    command = [find_program("helm", "kubernetes-helm"), "install", name, str(chart), "--wait"]
    command += [f"--timeout={timeout}", f"--namespace={name}", "--create-namespace"]
    environment = os.environ | {"KUBECONFIG": str(info.kubeconfig), "KUBECACHEDIR": str(folder / "cache")}
    began = time.monotonic()
    if not subprocess.run(command, env=environment, capture_output=True).returncode:
        raise click.ClickException(f"Helm installed {name}, so that is no fault.")
    return time.monotonic() - began


def _healthy(cluster: Cluster, info: ClusterInfo, folder: Path, name: str) -> Outcome:
    slowly = f"sleep {_SLOW_SECONDS}"
    if name == "slow pull":
        image = secrets.token_hex(4)
        cluster.serve_image(image, Serving(Behaviour.TRICKLED))
        threading.Timer(_SLOW_SECONDS, cluster.release_image, [image]).start()
        objects = [charts.web(container={"image": f"{info.registry}/{image}:1"})]
    elif name == "slow start":
        probe = {"exec": {"command": ["ls", "/up"]}, "periodSeconds": 5, "failureThreshold": 30}
        objects = [charts.web(f"{slowly}; touch /up; {charts.SERVE}", {"startupProbe": probe})]
    else:
        hook = "post-install" if name == "a hook's Secret" else None
        maker = charts.job(f"{slowly}; {charts.CREATE_LOGIN}", hook, serviceAccountName="maker")
        objects = [*charts.may_create_secrets(), maker, charts.web(container=charts.password())]
    return _ours(cluster, info, folder, objects)


def _repeat(cluster: Cluster, info: ClusterInfo, folder: Path, repeats: int) -> int:
    """Returns how many failed."""
    names, failed = ("slow pull", "slow start", "a hook's Secret", "a Job's Secret"), 0
    for count, spinners in ((repeats - repeats // 3, 0), (repeats // 3, os.cpu_count() or 1)):
        with busy_cores(spinners), ThreadPoolExecutor(_AT_ONCE * len(names)) as pool:
            runs = []
            for name in names * count:
                runs.append((name, pool.submit(_healthy, cluster, info, folder, name)))
                time.sleep(_STAGGER_SECONDS)
        for name in names:
            failures = [run.result().failure for its, run in runs if its == name and run.result().failure]
            load = f"{spinners} cores kept busy, load {os.getloadavg()[0]:.0f}"
            print(
                f"{name}: {count - len(failures)} of {count} passed, {load}",
                *failures[:1],
                sep="\n",
                flush=True,
            )
            failed += len(failures)
    return failed


@click.command(help=__doc__)
@click.argument("repeats", type=click.IntRange(0), default=30)
@click.option("--helm-timeout", default="5m", help="The default is Helm's.")
def main(repeats: int, helm_timeout: str) -> None:
    settings = Settings(addons=frozenset({Addon.SERVICES, Addon.STORAGE}))
    with (
        provide(EmbeddedCluster, settings) as cluster,
        tempfile.TemporaryDirectory() as name,
        ThreadPoolExecutor(len(charts.CERTAIN)) as pool,
    ):
        info, folder, helms, ours = cluster.ready(), Path(name), {}, {}
        for fault, (_, objects) in charts.CERTAIN.items():
            ours[fault] = _ours(cluster, info, folder, objects)
            helms[fault] = pool.submit(_helms, info, folder, fault, helm_timeout)
        failed = _repeat(cluster, info, folder, repeats)
        rows: list[tuple[str, ...]] = [("fault", "cause", "last step", "in all", "helm --wait", "ratio")]
        for fault, one in ours.items():
            theirs = helms[fault].result()
            times = (f"{seconds:.1f} s" for seconds in (one.last_step_seconds, one.seconds, theirs))
            rows.append((fault, one.cause, *times, f"{one.seconds / theirs:.3f}"))
            failed += one.cause != charts.CERTAIN[fault][0]
    print("\n".join(aligned(rows)))
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
