"""The real Prometheus and promtool, from the host's distribution. conda-forge has no promtool."""

import json
import shutil
import signal
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

from conformance.suite.providers.cache import cached
from conformance.suite.providers.embedded.programs import distribution, unpack_from_apt
from tests.tooling.background import Background
from tests.tooling.chart import CHART

ALERTS = CHART / "files/alerts.yaml"


def program(name):
    def fill(folder):
        # Until Debian 13, one package holds both.
        for wanted in ("prometheus", "promtool"):
            if not (folder / wanted).exists():
                files = unpack_from_apt(folder, [wanted])
                for found in files.glob("usr/bin/prom*"):
                    found.rename(folder / found.name)
                shutil.rmtree(files.parent)

    return shutil.which(name) or cached(f"test-prometheus-{distribution()}", fill) / name


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
        return reply.read().decode()


@contextmanager
def prometheus(target, folder):
    """It scrapes `target` and evaluates our alerts each second. Gives a function that runs a query."""
    job = {"job_name": "watcher", "honor_labels": True, "static_configs": [{"targets": [target]}]}
    often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": often, "rule_files": [str(ALERTS)], "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    server = Background([program("prometheus"), *flags], folder / "prometheus.log", 60, cwd=folder)
    try:
        server.says("Server is ready")
        sockets = psutil.Process(server.process.pid).net_connections()
        (port,) = (one.laddr.port for one in sockets if one.status == psutil.CONN_LISTEN)

        def query(text):
            reply = get(f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': text})}")
            return json.loads(reply)["data"]["result"]

        yield query
    finally:
        server.close(signal.SIGKILL)
