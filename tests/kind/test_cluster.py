"""One two-node cluster, and what the suite and deploy/ count on in it."""

import os
import subprocess
from contextlib import closing
from itertools import product

import pytest
import yaml

from conformance.suite.providers.base import REGISTRY_HOSTS_DIR, measure, open_nodes
from conformance.suite.providers.kind.cluster import KindCluster
from conformance.suite.providers.lifecycle import provide
from conformance.suite.registry import HOST, Behaviour, Serving
from conformance.suite.settings import DEFAULT_WORKLOAD_IMAGE, Addon, Settings
from conformance.suite.timeouts import wait_until
from tests.checkout import ROOT
from tests.tooling import chart, python_image
from tests.tooling.image_archives import docker_archive, oci_archive
from tests.tooling.shell import Shell

GATE = "NominatedNodeNameForExpectation"
SUITE_IMAGE = "registry.example/pending-conformance:0.2.0"


@pytest.fixture(scope="module")
def cluster(node_image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("config")
    (folder / "note").write_text("from the host")
    mount = {"hostPath": os.path.relpath(folder), "containerPath": "/mine", "readOnly": True}
    node = {"image": node_image, "labels": {"pool": "mine"}, "extraMounts": [mount]}
    config = {"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "name": "mine", "nodes": [node]}
    (folder / "kind.yaml").write_text(yaml.safe_dump(config))
    options = Settings(
        nodes=2, kind_config=folder / "kind.yaml", feature_gates={GATE: True}, addons=frozenset(Addon)
    )
    with provide(KindCluster, options) as started:
        started.info = started.ready()
        yield started


@pytest.fixture(scope="module")
def sh(cluster):
    return Shell(cluster.kubeconfig)


def pod(name, image, node=None, **spec):
    containers = [{"name": "main", "image": image}]
    spec = {"containers": containers, "nodeName": node, "terminationGracePeriodSeconds": 0, **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def test_dns_is_ready_as_soon_as_the_cluster_is(cluster, sh):
    slices = "kubectl -n kube-system get endpointslices -l k8s-app=kube-dns"
    assert "true" in sh(f"{slices} -o jsonpath={{..conditions.ready}}").stdout
    assert cluster.info.lacks == {}


def test_the_users_configuration_applies(cluster, sh):
    first = cluster.nodes[0]
    assert sh("kubectl get nodes -l pool=mine -o name").stdout == f"node/{first.name}\n"
    assert first.shell("cat /mine/note") == b"from the host"


def test_an_image_is_loaded_from_the_engine_and_from_an_archive(cluster, sh, engine, tmp_path):
    base = cluster.nodes[0].image_base()
    # podman calls what it builds localhost/NAME.
    (tmp_path / "built").write_bytes(
        docker_archive(base, "localhost/built:1" if engine == "podman" else "built:1")
    )
    (tmp_path / "saved").write_bytes(oci_archive(base, "ghcr.io/team/saved:1"))
    sh(f"{engine} load -i {tmp_path}/built")
    for source in ("built:1", str(tmp_path / "saved")):
        cluster.load_image(source)
    for number, (node, image) in enumerate(product(cluster.nodes, ("built:1", "ghcr.io/team/saved:1"))):
        loaded = pod(f"loaded-{number}", image, node.name)
        loaded["metadata"]["labels"] = {"loaded": "yes"}
        loaded["spec"]["containers"][0]["imagePullPolicy"] = "Never"
        sh("kubectl apply -f -", loaded)
    sh("kubectl wait --for=condition=Ready pods -l loaded --timeout=60s && kubectl delete pods -l loaded")


def test_the_nodes_are_like_the_official_ones(cluster, sh):
    nodes = sh.json("kubectl get nodes -o json")["items"]
    assert [node["metadata"]["name"] for node in nodes] == [node.name for node in cluster.nodes]
    assert all(
        n["status"]["nodeInfo"]["containerRuntimeVersion"].startswith("containerd://2.") for n in nodes
    )
    sh("kubectl -n kube-system rollout status daemonset/kube-proxy --timeout=120s")
    sh("kubectl -n kube-system rollout status deployment/coredns --timeout=120s")

    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    volume = {"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}
    sh("kubectl apply -f -", pod("stores", cluster.info.image, volumes=[volume]))
    sh("kubectl wait --for=condition=Ready pod/stores --timeout=120s && kubectl delete pod stores")


def test_a_pod_on_either_node_finds_a_service_by_name(cluster, sh):
    script = "until getent hosts kubernetes.default; do sleep 1; done"
    for node in cluster.nodes:
        asking = pod("asks", cluster.info.image, node.name, restartPolicy="Never")
        asking["spec"]["volumes"] = [{"name": "node", "hostPath": {"path": "/usr/bin/getent"}}]
        mounts = [{"name": "node", "mountPath": "/bin/getent"}]
        asking["spec"]["containers"][0] |= {"command": ["sh", "-c", script], "volumeMounts": mounts}
        sh("kubectl apply -f -", asking)
        sh("kubectl wait --for=jsonpath={.status.phase}=Succeeded pod/asks --timeout=60s")
        assert sh("kubectl logs asks && kubectl delete pod asks").stdout.startswith("10.96.0.1 ")


def test_room_is_measured_with_the_clusters_own_pods_in_place(cluster, sh):
    sh("kubectl -n kube-system wait --for=condition=PodScheduled pods -l k8s-app=kube-dns --timeout=120s")
    with closing(cluster.info.open_api()) as api:
        assert cluster.info.nodes == measure(api, open_nodes(api))


def test_gates_reach_the_control_plane_and_every_kubelet(cluster, sh):
    pods = sh.json("kubectl -n kube-system get pods -l tier=control-plane -o json")["items"]
    commands = [one["spec"]["containers"][0]["command"] for one in pods]
    gated = {command[0] for command in commands if f"--feature-gates={GATE}=true" in command}
    assert gated == {"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
    for node in cluster.nodes:
        settings = sh.json(f"kubectl get --raw /api/v1/nodes/{node.name}/proxy/configz")["kubeletconfig"]
        assert settings["featureGates"][GATE] is True


def test_held_pulls_leave_room_for_another_on_their_node(cluster, sh):
    node, held = cluster.nodes[1].name, [f"held-{number}" for number in range(5)]
    for name in held:
        cluster.registry.serve(name, Serving(Behaviour.HELD))
        sh("kubectl apply -f -", pod(name, f"{HOST}/{name}:1", node))
    pulls = "kubectl get events --field-selector=reason=Pulling"
    wait_until(lambda: all(f"pod/{name}" in sh(pulls).stdout for name in held), 120, "the pulls to begin")

    cluster.registry.serve("free", Serving(size=1000))
    sh("kubectl apply -f -", pod("free", f"{HOST}/free:1", node))
    sh("kubectl wait --for=condition=Ready pod/free --timeout=60s")
    assert sh(f"kubectl get pods {' '.join(held)}").stdout.count("ContainerCreating") == len(held)

    for name in held:
        cluster.registry.serve(name, Serving())
    sh(f"kubectl delete pods free {' '.join(held)}")


def test_the_dockerfile_builds_and_its_cronjob_passes(cluster, sh, engine):
    python_image.build(engine)
    sh(f"{engine} build --network=none -f {ROOT}/deploy/Dockerfile -t {SUITE_IMAGE} {ROOT}")
    archive = subprocess.check_output([engine, "save", SUITE_IMAGE])
    # The nodes are given our image, and our registry as Docker Hub.
    repository, tag = DEFAULT_WORKLOAD_IMAGE.removeprefix("docker.io/").split(":")
    cluster.registry.serve(repository, Serving(only_tag=tag))
    for node in cluster.nodes:
        importing = node.command("ctr", "--namespace=k8s.io", "images", "import", "--local", "-")
        subprocess.run(importing, input=archive, check=True)
        node.shell(f"cd {REGISTRY_HOSTS_DIR}; cp -r {HOST} docker.io")
    image = f"image.repository={SUITE_IMAGE.partition(':')[0]}"
    sh(f"{chart.installing(chart.SUITE, image, 'nightly.enabled=true', 'watcher.enabled=true')} --wait")

    kubectl = "kubectl -n pending-conformance"
    sh(f"{kubectl} create job tonight --from=cronjob/pending-conformance")
    state = f"{kubectl} get job tonight -o jsonpath={{.status.conditions[*].type}}"
    ending = wait_until(lambda: sh(state).stdout, 900, "the Job to end")
    log = sh(f"{kubectl} logs job/tonight --all-containers", codes=(0, 1)).stdout
    print(log)
    assert "Fail" not in ending
    assert "on existing v" in log
    assert "conformance-" not in sh("kubectl get namespaces").stdout
