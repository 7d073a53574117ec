"""The manual's commands that only read, run in the order given, on the workloads that it speaks of."""

import json
import shlex

from conformance.suite.timeouts import wait_until
from tests import manual
from tests.manifests import deployment, job

# These start a cluster, change something, name a context or never end. Other tests run them.
ELSEWHERE = ("run", "diff", "sweep", "watch", "cache", "up", "init", "profile", "chart")


def test_each_gives_an_answer(sh, tmp_path):
    sh("kubectl create namespace ml")
    for manifest in (job("train"), deployment("web")):
        sh("kubectl -n ml apply -f -", manifest)
    wait_until(lambda: sh("conformance doctor -n ml").stdout.startswith("ok"), 120, "both to start")
    (tmp_path / "job.yaml").write_text(json.dumps(job("next")))
    (tmp_path / "my-scenarios").mkdir()
    (tmp_path / "my-scenarios/mine.yaml").write_text(manual.scenarios()[0])
    sh(f"conformance snapshot -n ml -o {tmp_path}/shop.json")

    reading = (words for words in manual.commands() if words[1] not in ELSEWHERE and "--" not in words)
    commands = dict.fromkeys(map(shlex.join, reading))
    assert len(commands) > 10
    for command in commands:
        assert sh(f"cd {tmp_path} && {command}", codes=(0, 2, 4)).stderr == "" or " wait " in command
    sh("kubectl -n ml delete jobs,deployments --all --cascade=foreground")
