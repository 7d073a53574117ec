"""Runs a command line with kubectl and our own commands on PATH."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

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

    def kubeconfig_with(self, path, server=None, token=None, namespace=None):
        config = yaml.safe_load(self("kubectl config view --flatten").stdout)
        if server:
            config["clusters"][0]["cluster"] = {"server": server}
        if token:
            config["users"][0]["user"] = {"token": token}
        if namespace:
            config["contexts"][0]["context"]["namespace"] = namespace
        path.write_text(yaml.safe_dump(config))
        return path

    def token_of(self, namespace, account):
        return self(f"kubectl -n {namespace} create token {account}").stdout.strip()

    def finish(self, namespace, job):
        """For a Job that was made `finishable`."""
        self(f"kubectl -n {namespace} annotate pods -l job-name={job} conformance.test/finish=now")

    def json(self, command, stdin=None, codes=(0,)):
        return json.loads(self(command, stdin, codes).stdout)
