"""`doctor` and `snapshot` as child processes, against the run's real cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tooling.kubectl import kubectl_path


@pytest.fixture(scope="session")
def sh(conformance_cluster):
    """Runs a command with kubectl and our own commands on PATH, as the cluster's administrator."""
    path = os.pathsep.join([str(kubectl_path().parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {"PATH": path, "KUBECONFIG": str(conformance_cluster.kubeconfig)}
    environment["KUBECACHEDIR"] = str(conformance_cluster.kubeconfig.with_name("kubectl-cache"))

    def run(command, stdin=None, codes=(0,)):
        text = stdin if stdin is None or isinstance(stdin, str) else json.dumps(stdin)
        done = subprocess.run(
            command, shell=True, input=text, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode in codes, done.stdout + done.stderr
        return done

    return run
