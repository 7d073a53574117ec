"""`conformance wait -- COMMAND`, with the real Helm and kubectl."""

import json
import os

import pytest

from conformance.suite.steps.programs import find_program
from tests.manifests import ABSENT, IMAGE, deployment, job

# UPGRADE_ROUNDS=20 shows that neither answer is luck.
ROUNDS = int(os.environ.get("UPGRADE_ROUNDS", "1"))
PROBED = {"readinessProbe": {"exec": {"command": ["/bin/true"]}, "periodSeconds": 1}}


@pytest.fixture
def helm(ns, tmp_path):
    web = deployment("web", image="{{ .Values.image }}", main=PROBED)
    web["metadata"]["namespace"] = "{{ .Values.place | default .Release.Namespace }}"
    web["spec"]["template"]["metadata"]["annotations"] = {"revision": "{{ .Release.Revision }}"}
    hook = job("shop-migrate", main={"command": ["/bin/sh", "-c", "echo no-such-table; exit 7"]})
    hook["spec"]["backoffLimit"] = 0
    hook["metadata"]["annotations"] = {
        "helm.sh/hook": "pre-upgrade",
        "helm.sh/hook-delete-policy": "{{ .Values.hook }}",
    }
    (tmp_path / "shop/templates").mkdir(parents=True)
    (tmp_path / "shop/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (tmp_path / "shop/values.yaml").write_text(f"image: {IMAGE}")
    (tmp_path / "shop/templates/web.yaml").write_text(json.dumps(web))
    (tmp_path / "shop/templates/hook.yaml").write_text(
        "{{ if .Values.hook }}\n" + json.dumps(hook) + "\n{{ end }}"
    )
    return f"{find_program('helm', 'kubernetes-helm')} -n {ns}"


@pytest.fixture
def upgrade(helm, tmp_path):
    return f"{helm} upgrade --install shop {tmp_path}/shop --reset-values"


def causes(done):
    return [finding["cause"] for finding in json.loads(done.stdout)["findings"]]


def test_a_broken_upgrade_fails_and_the_next_one_works(sh, helm, upgrade):
    wait = "conformance wait --release shop --grace 2s -o json --"
    sh(f"{wait} {upgrade}")
    for number in range(ROUNDS * 2):
        # With --wait, Helm is still at work when the answer comes.
        waits = "--wait" if number % 2 else ""
        done = sh(f"{wait} {upgrade} --set image={ABSENT} {waits}", codes=[2])
        assert causes(done) == ["ImageNotFound"]
        assert sh.json(f"{helm} status shop -o json")["info"]["status"] == ("failed" if waits else "deployed")
        assert causes(sh(f"{wait} {upgrade} {waits}")) == []


def test_a_rollback_is_judged_and_never_left_pending(sh, helm, upgrade):
    wait = "conformance wait --grace 2s -o json --"
    sh(f"{upgrade} && {upgrade} --set image={ABSENT}")
    sh(f"{wait} {helm} rollback shop 1")
    done = sh(f"{wait} {helm} rollback shop 2 --wait --timeout 12s", codes=[2])
    assert causes(done) == ["ImageNotFound"]
    sh(f"{wait} {upgrade}")


@pytest.mark.parametrize("policy", ["hook-failed", "before-hook-creation"])
def test_a_failed_hook_fails_its_own_upgrade_and_no_later_one(sh, upgrade, policy):
    sh(upgrade)
    done = sh(f"conformance wait --release shop -- {upgrade} --set hook={policy}", codes=[2])
    assert "exit code 7" in done.stdout
    assert "  | no-such-table" in done.stdout
    sh(f"conformance wait --release shop -- {upgrade}")


def test_a_release_is_followed_into_another_namespace(sh, ns, upgrade):
    sh(f"kubectl create namespace {ns}-far")
    command = f"{upgrade} --set place={ns}-far --set image={ABSENT}"
    assert causes(sh(f"conformance wait --grace 0s -o json -- {command}", codes=[2])) == ["ImageNotFound"]
    sh(f"kubectl delete namespace {ns}-far --wait=false")


def test_kubectl_reads_standard_input_and_may_mend_what_was_stuck(sh, ns):
    wait = f"conformance wait deploy/web --grace 2s -- sh -c 'sleep 1; kubectl -n {ns} apply -f -'"
    wait = wait.replace("wait", f"wait -n {ns}", 1)
    assert "ImageNotFound" in sh(wait, deployment("web", image=ABSENT), codes=[2]).stdout
    assert "deployment.apps/web configured" in sh(wait, deployment("web", main=PROBED)).stdout
