"""Embedded beside kind: python -m tests.tooling.with_engine podman python -m benchmarks.clusters"""

import os
import time
from contextlib import closing

from benchmarks.measuring import CONFORMANCE, measure
from conformance.kube.writing import Address, Writer
from conformance.suite.providers.lifecycle import choose_provider, provide
from conformance.suite.providers.namespaces import await_namespace
from conformance.suite.settings import Settings
from tests.checkout import HEADLINE


def _one_pod(settings: Settings) -> tuple[float, float]:
    """The seconds until it runs, and until the cluster has gone again."""
    began = time.monotonic()
    with provide(choose_provider(settings), settings) as cluster:
        info = cluster.ready()
        with closing(info.open_api()) as api:
            writer, address = Writer(api), Address("v1", "pods", "default", "first")
            await_namespace(writer, "default")
            spec = {"containers": [{"name": "main", "image": info.image}]}
            writer.create(address, {"metadata": {"name": address.name}, "spec": spec})
            cluster.await_(lambda: (writer.get(address) or {})["status"]["phase"] == "Running", "the pod")
        running = time.monotonic() - began
    whole = time.monotonic() - began
    print(
        f"{settings.cluster}: a pod runs after {running:.1f} s, and the cluster has gone after {whole:.1f} s",
        flush=True,
    )
    return running, whole


def main() -> None:
    embedded, _ = _one_pod(Settings(cluster="embedded"))
    kind, kind_with_stop = _one_pod(Settings(cluster="kind", node_image=os.environ.get("TEST_NODE_IMAGE")))
    headline = measure([CONFORMANCE, "run", "--cluster=embedded", *HEADLINE]).seconds
    print(f"Embedded takes {embedded / kind:.2f} of kind's time to a running pod")
    print(f"The headline scenarios: {headline:.1f} s, which is {headline / kind:.2f} of kind's time to a pod")
    print(f"and {headline / kind_with_stop:.2f} of it with kind's stop")


if __name__ == "__main__":
    main()
