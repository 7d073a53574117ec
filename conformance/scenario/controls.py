"""What a scenario asks of the process that owns the cluster, which under xdist is another one."""

from collections.abc import Callable
from typing import Protocol

from conformance.registry.behaviour import Serving
from conformance.waiting import wait_until

# For what a step waits on by the way: an object to go, a quota to be counted.
_STEP_SECONDS = 90


class Controls(Protocol):
    def serve_image(self, name: str, serving: Serving) -> None: ...

    def release_image(self, name: str) -> None: ...

    def withdraw_images(self, prefix: str) -> None: ...

    def bytes_sent(self, name: str) -> int: ...

    def signal_kubelet(self, node: str, running: bool) -> None: ...

    def set_network(self, node: str, working: bool) -> None: ...

    def check_cluster(self) -> None:
        """Raises ClusterError if the cluster has died or the run is stopping."""

    def show(self, scenario_id: str, status: str) -> None: ...


def await_step(controls: Controls, probe: Callable[[], object], what: str) -> None:
    wait_until(probe, _STEP_SECONDS, what, controls.check_cluster)
