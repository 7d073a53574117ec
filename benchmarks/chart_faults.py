"""`conformance wait` beside `helm install --wait` and `kubectl rollout status`, each at its defaults.

All three watch one release of the example chart, for each planted fault and for two slow but healthy starts.
"""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.measuring import CONFORMANCE
from conformance.durations import WAIT_GRACE
from conformance.formatting import aligned
from conformance.kube.client import Api
from conformance.kube.writing import Address, Writer
from conformance.suite.providers.base import ClusterInfo
from conformance.suite.providers.embedded.cluster import EmbeddedCluster
from conformance.suite.providers.lifecycle import provide
from conformance.suite.providers.namespaces import await_namespace, namespace_address
from conformance.suite.registry import Behaviour, Serving
from conformance.suite.settings import Addon, Settings
from conformance.suite.steps.programs import find_program
from conformance.suite.timeouts import wait_until
from tests.tooling.kubectl import kubectl_path

_CHART = Path(__file__).parents[1] / "examples/chart"
# Twice the grace.
_SLOW_SECONDS = 60
_STAGGER_SECONDS = 4


def _first_sign(api: Api, namespace: str, workload: str) -> datetime:
    """When the cluster's own objects first showed the fault, which they give in whole seconds."""
    events = api.get(f"/api/v1/namespaces/{namespace}/events", {"fieldSelector": "type=Warning"})["items"]
    times = [
        event.get("firstTimestamp") or event["eventTime"]
        for event in events
        if event["involvedObject"]["name"].startswith(workload)
    ]
    for pod in api.get(f"/api/v1/namespaces/{namespace}/pods")["items"]:
        if pod["metadata"]["name"].startswith(workload) and pod["status"]["phase"] == "Failed":
            times += (one["state"]["terminated"]["finishedAt"] for one in pod["status"]["containerStatuses"])
    return min(map(datetime.fromisoformat, times))


def _case(cluster: ClusterInfo, name: str, flags: list[str]) -> tuple[str, ...]:
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig)}
    environment["KUBECACHEDIR"] = str(cluster.kubeconfig.with_name("cache"))

    def run(*command: str | Path) -> tuple[float, int, bytes]:
        done = subprocess.run([*command, "-n", name], env=environment, capture_output=True)
        return time.time(), done.returncode, done.stdout

    with closing(cluster.open_api()) as api, ThreadPoolExecutor() as pool:
        writer = Writer(api)
        writer.create(namespace_address(name), {"metadata": {"name": name}})
        await_namespace(writer, name)
        began = time.time()
        install = ["install", "shop", str(_CHART / "shop"), "--wait", f"--set=image={cluster.image}", *flags]
        helm = pool.submit(run, find_program("helm", "kubernetes-helm"), *install)
        wait = ["wait", "--release=shop", "--until=completed", "--appear-within=1m", "-o", "json"]
        ours = pool.submit(run, CONFORMANCE, *wait)
        wait_until(
            lambda: writer.get(Address("apps/v1", "deployments", name, "shop-web")), 60, "the Deployment"
        )
        rollout = pool.submit(run, kubectl_path(), "rollout", "status", "deployment/shop-web")
        ended, _, output = ours.result()
        finding = next(iter(json.loads(output)["findings"]), None)
        late = finding and ended - (_first_sign(api, name, finding["name"]) + WAIT_GRACE).timestamp()
        print(f"{name}: ours ended after {ended - began:.0f} s", file=sys.stderr)
    times = (f"{one.result()[0] - began:.0f} s, exit {one.result()[1]}" for one in (ours, helm, rollout))
    return name, *times, finding["cause"] if finding else "", f"{late:.1f} s" if finding else ""


def main() -> None:
    options = Settings(addons=frozenset({Addon.SERVICES, Addon.STORAGE}))
    with provide(EmbeddedCluster, options) as started:
        cluster = started.ready()
        cases = {
            "slow-pull": [f"--set=image={cluster.registry}/slow:1"],
            "slow-start": [f"--set=web.prepare=sleep {_SLOW_SECONDS},web.startupSeconds={2 * _SLOW_SECONDS}"],
            **{path.stem: [f"--values={path}"] for path in sorted((_CHART / "faults/values").iterdir())},
        }
        started.registry.serve("slow", Serving(Behaviour.TRICKLED))
        threading.Timer(_SLOW_SECONDS, started.registry.release, ["slow"]).start()
        with ThreadPoolExecutor(len(cases)) as pool:
            futures = []
            for name in sys.argv[1:] or cases:
                futures.append(pool.submit(_case, cluster, name, cases[name]))
                # Two cores cannot start them all at once without slowing each.
                time.sleep(_STAGGER_SECONDS)
    heading = ("case", "conformance wait", "helm --wait", "rollout status", "cause", "after the grace's end")
    print("\n".join(aligned([heading, *(future.result() for future in futures)])))


if __name__ == "__main__":
    main()
