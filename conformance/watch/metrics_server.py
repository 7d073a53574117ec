"""Serves a watcher's metrics and its health over HTTP."""

import errno
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from socketserver import ThreadingTCPServer

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector

from conformance.errors import InputError
from conformance.watch.metrics import Metrics

_ADDRESS = re.compile(r"(?:(?P<host>[\w.-]+|\[[\w:.%]+\]):)?(?P<port>[0-9]{1,5})", re.ASCII)
_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65535
# How long stopping can take.
_POLL_SECONDS = 0.05


class _Handler(MetricsHandler):
    server: "_Server"
    # A client that says nothing would otherwise keep its thread for ever.
    timeout = 30

    def handle(self) -> None:
        self.registry = self.server.registry
        # A client may hang up at any moment.
        with suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        if self.path != "/healthz":
            super().do_GET()
            return
        reason = self.server.metrics.why_down()
        self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if reason else HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{reason or 'ok'}\n".encode())


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, metrics: Metrics) -> None:
        self.metrics, self.registry = metrics, CollectorRegistry()
        self.registry.register(metrics)
        ProcessCollector(registry=self.registry)
        self.address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        super().__init__((host.strip("[]"), port), _Handler)


@contextmanager
def serving(metrics: Metrics, address: str) -> Iterator[str]:
    """Listens on `[HOST:]PORT`, and gives the URL. Port 0 takes a free one."""
    found = _ADDRESS.fullmatch(address)
    if not found or int(found["port"]) > _HIGHEST_PORT:
        raise InputError(
            f"--metrics '{address}' is not [HOST:]PORT, with a port up to {_HIGHEST_PORT}. "
            "Write 9464 for loopback, or 0.0.0.0:9464 or [::]:9464 for every interface."
        )
    host, port = found["host"] or _LOOPBACK, int(found["port"])
    try:
        server = _Server(host, port, metrics)
    except OSError as error:
        is_the_port = error.errno in (errno.EADDRINUSE, errno.EACCES)
        way_out = "Choose another port." if is_the_port else "Give an address of this machine."
        raise InputError(f"Cannot serve metrics on {host}:{port}: {error.strerror}. {way_out}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}/metrics"
        finally:
            server.shutdown()
