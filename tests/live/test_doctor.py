"""One cluster with a few workloads in known states, looked at in each way that a user can."""

import json

import pytest
import yaml

from conformance.waiting import wait_until

IMAGE = "registry.test/workload:1"
SECRET = "hunter2"
ANY = (0, 2, 4)


def job(name, namespace, image=IMAGE, memory="0"):
    main = {
        "name": "main",
        "image": image,
        "env": [{"name": "PASSWORD", "value": SECRET}],
        "command": ["sh", "-c", f"sleep 3600 # {SECRET}"],
        "resources": {"requests": {"memory": memory}},
    }
    template = {
        "metadata": {"annotations": {"note": SECRET}},
        "spec": {"restartPolicy": "Never", "containers": [main]},
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"template": template},
    }


def diagnosis(sh, arguments, stdin=None):
    return json.loads(sh(f"conformance doctor --grace 0s -o json {arguments}", stdin, ANY).stdout)


def causes(found):
    return {finding["name"]: (finding["verdict"], finding["cause"]) for finding in found["findings"]}


EXPECTED = {"wedged": ("stuck", "ImageNotFound"), "queued": ("wait", "HeldByRunningJob")}


@pytest.fixture(scope="module", autouse=True)
def _workloads(sh, conformance_cluster):
    most = str(conformance_cluster.nodes[0].free["memory"] * 6 // 10_000)
    for namespace in ("team", "neighbours", "quiet"):
        sh(f"kubectl create namespace {namespace}")
    sh(f"kubectl -n team create secret generic login --from-literal=password={SECRET}")
    sh("kubectl apply -f -", job("holder", "neighbours", memory=most))
    wait_until(lambda: diagnosis(sh, "-n neighbours job/holder")["verdict"] == "ok", 120, "the holder")
    for manifest in (job("queued", "team", memory=most), job("wedged", "team", "registry.test/absent:1")):
        sh("kubectl apply -f -", manifest)
    wait_until(lambda: causes(diagnosis(sh, "-n team")) == EXPECTED, 120, "both to fail to start")


@pytest.fixture
def viewer(sh, conformance_cluster, tmp_path, request):
    """A kubeconfig that may only list these resources, in the namespace `team`."""

    def make(resources):
        name = f"viewer-{len(resources)}"
        sh(f"kubectl -n team create serviceaccount {name}")
        sh(f"kubectl -n team create role {name} --verb=list --resource={resources}")
        sh(f"kubectl -n team create rolebinding {name} --role={name} --serviceaccount=team:{name}")
        config = yaml.safe_load(sh("kubectl config view --flatten").stdout)
        config["users"][0]["user"] = {"token": sh(f"kubectl -n team create token {name}").stdout.strip()}
        config["contexts"][0]["context"]["namespace"] = "team"
        (tmp_path / name).write_text(yaml.safe_dump(config))
        can_list = f"kubectl --kubeconfig {tmp_path / name} get {resources}"
        wait_until(lambda: sh(can_list, codes=(0, 1)).returncode == 0, 60, "the role to take effect")
        return f"--kubeconfig {tmp_path / name}"

    return make


def test_one_namespace_is_judged_with_the_pods_of_all(sh):
    found = diagnosis(sh, "-n team job/queued")
    assert (found["headline"], found["unread"]) == ("HeldByRunningJob", [])
    assert "Job neighbours/holder" in " ".join(found["findings"][0]["evidence"])


def test_the_kubectl_plugin_is_the_same_command(sh):
    assert (
        sh("kubectl pending -A --grace 0s", codes=[2]).stdout
        == sh("conformance doctor -A --grace 0s", codes=[2]).stdout
    )


def test_an_empty_namespace_is_ok_but_a_misspelt_one_is_an_error(sh):
    assert diagnosis(sh, "-n quiet")["headline"] == "Ready"
    assert "does not exist" in sh("conformance doctor -n qiuet", codes=[3]).stderr
    assert "Did you mean 'Job/wedged'" in sh("conformance doctor -n team job/wedge", codes=[3]).stderr


def test_a_user_of_one_namespace_loses_only_the_answer_that_needs_more(sh, viewer):
    flags = viewer("pods,events,jobs,cronjobs,deployments,replicasets,statefulsets,daemonsets,resourcequotas")
    found = diagnosis(sh, flags)
    assert causes(found) == EXPECTED | {"queued": ("unknown", "InsufficientResources")}
    assert found["unread"] == ["nodes", "pods in other namespaces"]
    assert causes(diagnosis(sh, "--from -", sh(f"conformance snapshot {flags}").stdout)) == causes(found)
    assert "with -n" in sh(f"conformance doctor -A {flags}", codes=[3]).stderr


def test_a_user_who_cannot_see_pods_is_never_told_ok(sh, viewer):
    found = diagnosis(sh, viewer("jobs"))
    assert (found["verdict"], "pods" in found["unread"]) == ("unknown", True)


def test_a_snapshot_replays_and_holds_nothing_private(sh):
    saved = sh("conformance snapshot -n team").stdout
    assert SECRET not in saved
    assert causes(diagnosis(sh, "--from -", saved)) == EXPECTED


@pytest.mark.parametrize(
    "command",
    [
        "kubectl get all,nodes,events -A -o json",
        "kubectl get pods,jobs,nodes,events.events.k8s.io -A -o yaml",
        "kubectl cluster-info dump -A",
        "kubectl cluster-info dump -A -o yaml",
    ],
)
def test_what_kubectl_writes_gives_the_live_answer(sh, command):
    assert causes(diagnosis(sh, "--from -", sh(command).stdout)) == EXPECTED


def test_the_folder_that_kubectl_dumps_gives_the_live_answer(sh, tmp_path):
    sh(f"kubectl cluster-info dump -A --output-directory {tmp_path}")
    assert causes(diagnosis(sh, f"--from {tmp_path}")) == EXPECTED


def test_the_text_of_describe_is_refused(sh):
    assert (
        "kubectl describe"
        in sh("kubectl describe pods -n team | conformance doctor --from -", codes=[3]).stderr
    )
