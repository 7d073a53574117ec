"""How long one edit and rerun takes while `conformance up` holds the cluster."""

import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import CONFORMANCE

_ROUNDS = 5
_SCENARIO = """\
title: One Deployment of a chart becomes ready, after edit {edit}
steps:
  - helm: {{chart: web, set: {{image: "${{suite.image}}"}}}}
  - expect: {{until: ready, verdict: ok}}
"""
_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "{{ .Values.image }}", readinessProbe: {exec: {command: ["true"]}}}
"""


def _rerun(scenario: Path) -> float:
    began = time.monotonic()
    subprocess.run([CONFORMANCE, "run", "--reuse", scenario], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def main() -> None:
    up = subprocess.Popen([CONFORMANCE, "up", "--cluster=embedded"], stdout=subprocess.PIPE, text=True)
    with up, tempfile.TemporaryDirectory() as name:
        try:
            next(line for line in up.stdout or () if "KUBECONFIG" in line)
            Path(name, "web/templates").mkdir(parents=True)
            Path(name, "web/Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
            Path(name, "web/templates/web.yaml").write_text(_DEPLOYMENT)
            seconds = []
            for edit in range(_ROUNDS):
                Path(name, "web.yaml").write_text(_SCENARIO.format(edit=edit))
                seconds.append(_rerun(Path(name, "web.yaml")))
            print(f"One Deployment: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s")
            example = Path(__file__).parents[1] / "examples/chart/scenarios/shop.yaml"
            print(f"The example chart, with its upgrade: {_rerun(example):.1f} s")
        finally:
            up.send_signal(signal.SIGTERM)
            up.communicate()


if __name__ == "__main__":
    main()
