"""`watch --metrics`, our alerts and our dashboard, with the real Prometheus."""

import json
import re
import subprocess
from pathlib import Path

from conformance.suite.timeouts import wait_until
from tests.manifests import ABSENT, IMAGE, deployment
from tests.tooling.chart import CHART
from tests.tooling.prometheus import ALERTS, get, program, prometheus


def test_promtool_accepts_the_alerts_and_each_fires_when_it_should():
    subprocess.run([program("promtool"), "check", "rules", "--lint-fatal", ALERTS], check=True)
    subprocess.run(
        [program("promtool"), "test", "rules", Path(__file__).with_name("alerts.yaml")], check=True
    )


def test_the_alert_fires_for_a_stuck_workload_and_clears_after_the_remedy(sh, ns, start, tmp_path):
    watching = start(f"conformance watch -n {ns} --grace 1s --metrics 0")
    watching.says("/metrics\n")
    (target,) = re.findall("http://(.*)/metrics", watching.output)
    with prometheus(target, tmp_path) as query:
        wait_until(lambda: "_watch_up 1.0" in get(f"http://{target}/metrics"), 60, "its first pass")
        probe = {"readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 1}}
        sh(f"kubectl -n {ns} apply -f -", deployment("web", image=ABSENT, main=probe))
        about = f'namespace="{ns}", kind="Deployment", name="web", cause="ImageNotFound"'
        alert = f'ALERTS{{alertname="WorkloadStuck", alertstate="firing", {about}}}'
        wait_until(lambda: query(alert), 90, "the alert to fire")
        sh(f"{program('promtool')} check metrics", get(f"http://{target}/metrics"))
        for panel in json.loads((CHART / "files/dashboard.json").read_text())["panels"]:
            for expression in (one["expr"] for one in panel["targets"]):
                wait_until(lambda text=expression: query(text), 30, f"data in '{panel['title']}'")

        sh(f"kubectl -n {ns} set image deploy/web main={IMAGE}")
        wait_until(lambda: query("conformance_workload_time_to_ready_seconds_count > 0"), 90, "it to be ok")
        wait_until(lambda: not query('ALERTS{alertstate="firing"}'), 30, "the alert to clear")
        assert query("conformance_watch_up == 1")
        assert not query("conformance_workload_status")
