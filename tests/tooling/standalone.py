"""An embedded cluster that no run owns, whose control plane a test can break."""

import signal
import socket
from contextlib import contextmanager

from conformance.suite.providers.base import answers
from conformance.suite.providers.embedded import components
from conformance.suite.providers.embedded.cluster import EmbeddedCluster
from conformance.suite.providers.lifecycle import provide
from conformance.suite.providers.relay import forward
from conformance.suite.settings import Settings
from conformance.suite.timeouts import wait_until


class Standalone(EmbeddedCluster):
    # Where pulls of a run's own images go, as if the nodes could reach that run's machine.
    run_registry_port = None

    def _answer_pull(self, connection):
        if self.run_registry_port and b" /v2/conformance-" in connection.recv(64, socket.MSG_PEEK):
            forward(connection, self.run_registry_port)
        else:
            super()._answer_pull(connection)

    @contextmanager
    def frozen(self, component):
        self._call("signal", component, signal.SIGSTOP)
        try:
            yield
        finally:
            self._call("signal", component, signal.SIGCONT)

    @contextmanager
    def api_server_down(self, api):
        record = self.folder / f"{components.API_SERVER.name}.exited"
        self._call("signal", components.API_SERVER.name, signal.SIGKILL)
        wait_until(record.exists, 60, "the API server to exit")
        record.unlink()
        try:
            yield
        finally:
            self._call("start", *components.API_SERVER)
            self.await_(lambda: answers(api, "/readyz"), "the API server to come back")


def standalone(nodes, **options):
    return provide(Standalone, Settings(nodes=nodes, **options))
