"""`conformance wait`, as the line after `kubectl apply`."""

import json
import sys

from conformance.suite.registry import Behaviour, Serving
from conformance.suite.steps.objects import finishable
from tests.checkout import EXAMPLES
from tests.manifests import ABSENT, IMAGE, deployment, job


def test_a_bad_image_ends_it_though_another_workload_has_started(sh, ns):
    for manifest in (job("good"), job("bad", image=ABSENT)):
        sh(f"kubectl -n {ns} apply -f -", manifest)
    done = sh(f"conformance wait -n {ns} job/good job/bad --grace 0s -o json", codes=[2])
    assert json.loads(done.stdout)["findings"][0]["cause"] == "ImageNotFound"
    assert done.stderr.count("ImageNotFound") == 1

    late = sh(f"conformance wait -n {ns} job/bad --grace 5m --timeout 1s", codes=[4])
    assert ("Gave up after 1s" in late.stderr, "wait (Waiting)" in late.stdout) == (True, True)
    assert "Did you mean 'Job/bad'" in sh(f"conformance wait -n {ns} job/baad", codes=[3]).stderr


def test_it_sits_out_a_held_pull_and_so_does_the_library(sh, ns, start, cluster):
    cluster.registry.serve(ns, Serving(Behaviour.HELD))
    sh(f"kubectl -n {ns} apply -f -", job("work", image=f"registry.test/{ns}:1"))
    waiting = start(f"conformance wait -n {ns} job/work --grace 0s")
    example = start(f"{sys.executable} {EXAMPLES}/library/wait_for_a_job.py {ns} work")
    waiting.says("PullingImage")
    example.says("download")
    cluster.registry.release(ns)
    assert (waiting.wait(), example.wait()) == (0, 0)
    assert waiting.output.count("PullingImage") == 1
    assert "The namespace: Waiting" in example.output


def test_it_sits_out_a_running_job(sh, ns, start, seats):
    sh(f"kubectl -n {ns} apply -f -", finishable(job("holder", size=seats(3))))
    sh(f"conformance wait -n {ns} job/holder --until started")
    sh(f"kubectl -n {ns} apply -f -", job("work", size=seats(3)))
    waiting = start(f"conformance wait -n {ns} job/work --until started --grace 0s")
    waiting.says("HeldByRunningJob")
    sh.finish(ns, "holder")
    assert waiting.wait() == 0


def test_a_rollout_is_judged_by_its_new_revision(sh, ns):
    def roll_out(image, code):
        sh(f"kubectl -n {ns} apply -f -", deployment("web", 2, image=image))
        sh(f"conformance wait -n {ns} deploy/web --until started --grace 0s --timeout 2m", codes=[code])

    roll_out(IMAGE, 0)
    roll_out(ABSENT, 2)
    roll_out(IMAGE.replace(":1", ":2"), 2)
    roll_out(IMAGE, 0)


def test_a_change_that_no_controller_has_seen_is_not_ok(sh, ns, cluster):
    sh(f"kubectl -n {ns} apply -f -", deployment("web"))
    sh(f"conformance wait -n {ns} deploy/web --until started")
    with cluster.frozen("kube-controller-manager"):
        sh(f"kubectl -n {ns} apply -f -", deployment("web", image=ABSENT))
        assert "RollingOut" in sh(f"conformance wait -n {ns} deploy/web --timeout 0", codes=[4]).stdout


def test_a_workload_that_is_deleted_ends_the_wait(sh, ns, start):
    sh(f"kubectl -n {ns} apply -f -", job("work", schedulingGates=[{"name": "conformance.test/never"}]))
    waiting = start(f"conformance wait -n {ns} job/work")
    waiting.says("SchedulingGated")
    sh(f"kubectl -n {ns} delete job work")
    assert (waiting.wait(), "was deleted" in waiting.output) == (3, True)


def saying(text, code):
    return {"command": ["/bin/sh", "-c", f"echo {text}; exit {code}"]}


def test_a_failure_ends_it_with_the_last_log_lines(sh, ns):
    failing = job("work", main=saying("no-such-table", 3))
    failing["spec"]["backoffLimit"] = 0
    crashing = deployment(
        "web", main=saying("bad-setting", 1) | {"readinessProbe": {"tcpSocket": {"port": 80}}}
    )
    for manifest in (failing, crashing):
        sh(f"kubectl -n {ns} apply -f -", manifest)

    done = sh(f"conformance wait -n {ns} -f - --until completed", failing, codes=[2])
    assert ("JobFailed" in done.stdout, "  | no-such-table" in done.stdout) == (True, True)
    assert "no-such-table" not in sh(f"conformance wait -n {ns} job/work --no-logs", codes=[2]).stdout
    assert "Ended in failure: Job" in sh(f"conformance wait -n {ns} job/work --until started").stdout

    done = sh(f"conformance wait -n {ns} -l app=web --grace 0s -o json", codes=[2])
    assert [finding["cause"] for finding in json.loads(done.stdout)["findings"]] == ["CrashLoop"]
    assert "  | bad-setting" in done.stderr
    assert "bad-setting" not in done.stdout + sh(f"conformance snapshot -n {ns}").stdout


def test_by_default_neither_a_failing_probe_nor_an_early_crash_passes(sh, ns):
    unready = deployment("unready", main={"readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 1}})
    brief = deployment("brief", main={"command": ["/bin/sh", "-c", "sleep 2; exit 1"]})
    for manifest in (brief, unready):
        sh(f"kubectl -n {ns} apply -f -", manifest)
    assert "CrashLoop" in sh(f"conformance wait -n {ns} deploy/brief --grace 8s", codes=[2]).stdout
    assert "ProbeFailing" in sh(f"conformance wait -n {ns} deploy/unready --grace 0s", codes=[2]).stdout
    assert (
        sh.json(f"conformance wait -n {ns} deploy/unready --until started -o json")["headline"] == "Started"
    )


def test_it_may_start_before_a_release_exists_and_outlasts_its_first_hook(sh, ns, start):
    """The objects are marked, created and deleted as Helm does it."""
    hook, web = finishable(job("shop-migrate")), deployment("web")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    web["metadata"]["annotations"] = {"meta.helm.sh/release-name": "shop"}
    sh(f"kubectl -n {ns} apply -f -", job("other", image=ABSENT))
    assert "--appear-within" in sh(f"conformance wait -n {ns} --release shop", codes=[3]).stderr

    waiting = start(f"conformance wait -n {ns} --release shop --appear-within 1m")
    sh(f"kubectl -n {ns} apply -f -", hook)
    waiting.says("StillRunning")
    sh.finish(ns, "shop-migrate")
    waiting.says("Everything is ready")
    sh(f"kubectl -n {ns} delete job shop-migrate")
    sh(f"kubectl -n {ns} apply -f -", web)
    assert (waiting.wait(), f"Deployment {ns}/web: Everything is ready" in waiting.output) == (0, True)
    assert "ImageNotFound" in sh(f"conformance wait -n {ns} --all --grace 0s", codes=[2]).stdout


def test_a_claim_that_no_pod_uses_is_waited_for_in_a_namespace_that_is_yet_to_be_made(
    sh, ns, start, tmp_path
):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "absent",
        "resources": {"requests": {"storage": "1Mi"}},
    }
    metadata = {"name": "data", "namespace": f"{ns}-late"}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
    (tmp_path / "claim.json").write_text(json.dumps(claim))
    assert "does not exist" in sh(f"conformance wait -f {tmp_path}/claim.json", codes=[3]).stderr
    late = sh(f"conformance wait -f {tmp_path}/claim.json --appear-within 1m --timeout 1s", codes=[3])
    assert "PersistentVolumeClaim/data was not found" in late.stderr

    waiting = start(f"conformance wait -f {tmp_path}/claim.json --appear-within 1m --grace 0s")
    sh(f"kubectl create namespace {ns}-late")
    sh("kubectl apply -f -", claim)
    assert (waiting.wait(), "ClaimUnbound" in waiting.output) == (2, True)
    sh(f"kubectl delete namespace {ns}-late --wait=false")
