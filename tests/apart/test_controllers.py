"""What the real controllers leave behind, where the verdict rests on it."""

import pytest

from tests.manifests import ABSENT, IMAGE, deployment, job

PROBED = {"readinessProbe": {"exec": {"command": ["/bin/sh", "-c", ":"]}, "periodSeconds": 1}}


def test_a_daemon_set_is_ready_again_after_a_rollback(sh, ns):
    agent = deployment("agent", main=PROBED) | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    wait = f"conformance wait -n {ns} ds/agent --timeout 1m --grace"
    sh(f"kubectl -n {ns} apply -f -", agent)
    sh(f"{wait} 30s")
    sh(f"kubectl -n {ns} set image ds/agent main={ABSENT}")
    sh(f"{wait} 3s", codes=[2])
    sh(f"kubectl -n {ns} rollout undo ds/agent")
    sh(f"{wait} 30s")
    sh(f"kubectl -n {ns} delete ds/agent")


@pytest.mark.parametrize(
    ("kind", "hold", "cause"),
    [
        ("Deployment", {"paused": True}, "Suspended"),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, "AwaitingPodDeletion"),
    ],
)
def test_a_change_that_is_held_back_is_not_ready(sh, ns, start, kind, hold, cause):
    def apply(image, more):
        manifest = deployment("web", image=image, main=PROBED) | {"kind": kind}
        sh(f"kubectl -n {ns} apply -f -", manifest | {"spec": manifest["spec"] | more})

    apply(IMAGE, hold if kind == "StatefulSet" else {})
    sh(f"conformance wait -n {ns} {kind}/web")
    apply(ABSENT, hold)
    start(f"conformance wait -n {ns} {kind}/web").says(cause)


def cron_job(name, run, **spec):
    fields = {"schedule": "* * * * *", "jobTemplate": {"spec": run}, **spec}
    return job(name) | {"kind": "CronJob", "spec": fields}


@pytest.mark.long
def test_a_cron_job_is_stuck_though_its_runs_are_deleted(sh, ns, start):
    failing = job("", main={"command": ["/bin/sh", "-c", "sleep 3; exit 1"]})["spec"] | {"backoffLimit": 0}
    manifests = {
        "JobFailed": [
            cron_job("no-ttl", failing | {"ttlSecondsAfterFinished": 0}),
            cron_job("no-history", failing, failedJobsHistoryLimit=0),
        ],
        "ImageNotFound": [cron_job("replaced", job("", image=ABSENT)["spec"], concurrencyPolicy="Replace")],
    }
    waits = []
    for cause, some in manifests.items():
        for manifest in some:
            sh(f"kubectl -n {ns} apply -f -", manifest)
            target = f"cronjob/{manifest['metadata']['name']}"
            command = f"conformance wait -n {ns} {target} --until completed --grace 70s --timeout 150s"
            waits.append((cause, start(command)))
    for cause, waiting in waits:
        assert (waiting.wait(), cause in waiting.output) == (2, True), waiting.output
    sh(f"kubectl -n {ns} delete cronjobs --all")
