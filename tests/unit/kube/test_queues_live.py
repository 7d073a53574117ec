"""Queues as they are read from an API server, by someone who asks about one namespace."""

import json
from contextlib import closing
from datetime import timedelta

import pytest

import conformance
from tests.objects import node, running_job, wedged
from tests.queues import (
    KUEUE,
    admitted,
    cluster_queue,
    custom,
    entry,
    queued,
    refused,
    volcano_job,
    volcano_queue,
)
from tests.unit.fake_cluster import FakeCluster


@pytest.fixture
def cluster(server):
    with closing(FakeCluster(server, node(cpu="64"))) as started:
        yield started


def found(cli, *arguments):
    diagnosis = json.loads(cli(*arguments, "-n", "team", "-o", "json").out)
    return diagnosis["unread"], [
        (one["verdict"], one["cause"], *one["chain"]) for one in diagnosis["findings"]
    ]


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_a_holder_in_another_namespace_is_read(cli, cluster, version):
    objects = [*cluster_queue(cohortName="all"), *admitted(wedged, namespace="ml"), *queued()]
    cluster.put(*json.loads(json.dumps(objects).replace("v1beta2", version)))
    root = "Job ml/holder holds quota of cohort all, and is stuck (ImageNotFound)."
    assert found(cli, "doctor") == ([], [("stuck", "QueueHeldByStuckWork", root)])


def test_so_is_one_of_a_volcano_queue(cli, cluster):
    holder = volcano_job("holder", "4", phase="Running", pod=running_job, namespace="ml")
    cluster.put(volcano_queue(cpu="4"), *holder, *volcano_job())
    root = "Job.batch.volcano.sh ml/holder holds a share of queue research, and is running and will end."
    assert found(cli, "doctor") == ([], [("wait", "WaitingInQueue", root)])


def test_a_queued_workload_of_an_unknown_kind_is_found(cli, cluster):
    owner = custom("kubeflow.org/v1", "PyTorchJob", "train")
    cluster.put(running_job(), entry(owner, status=refused("LocalQueue shared doesn't exist")))
    assert found(cli, "doctor") == ([], [("stuck", "QueueCannotAdmit")])


def test_fit_reads_the_queue(cli, cluster, tmp_path):
    cluster.put(*cluster_queue(), custom(KUEUE, "ResourceFlavor", "default", ""), *admitted(namespace="ml"))
    job, workload = queued()
    job["spec"]["template"] = workload["spec"]["podSets"][0]["template"]
    (tmp_path / "job.json").write_text(json.dumps(job))
    root = "Job ml/holder holds quota of ClusterQueue shared, and is running and will end."
    assert found(cli, "fit", "-f", tmp_path / "job.json") == ([], [("wait", "WaitingInQueue", root)])


def test_a_wait_ends_when_the_holder_gets_stuck(cluster):
    cluster.put(*cluster_queue(), *admitted(namespace="ml"), *queued())
    seen = []

    def wedge_it(change):
        seen.append(change)
        if len(seen) == 1:
            cluster.put(*admitted(wedged, namespace="ml"))

    diagnosis = conformance.wait(
        "job/work", namespace="team", timeout=timedelta(minutes=1), on_change=wedge_it
    )
    assert [finding.cause for finding in diagnosis.findings] == ["QueueHeldByStuckWork"]
