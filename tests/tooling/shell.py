"""Runs a command line with kubectl and our own commands on PATH."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.tooling.kubectl import kubectl_path


class Shell:
    def __init__(self, kubeconfig):
        path = [str(kubectl_path().parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(path),
            "KUBECONFIG": str(kubeconfig),
            "KUBECACHEDIR": str(kubeconfig.with_name("kubectl-cache")),
        }

    def __call__(self, command, stdin=None, codes=(0,)):
        text = stdin if stdin is None or isinstance(stdin, str) else json.dumps(stdin)
        done = subprocess.run(
            command, shell=True, input=text, env=self.environment, capture_output=True, text=True, timeout=900
        )
        assert done.returncode in codes, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr
        return done

    def json(self, command, stdin=None, codes=(0,)):
        return json.loads(self(command, stdin, codes).stdout)
