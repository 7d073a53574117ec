"""A user's own kind configuration is kept, with what the suite needs added."""

import pytest

from conformance.errors import InputError
from conformance.suite.providers.kind.config import configuration, with_config
from conformance.suite.settings import Settings

HEAD = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
THEIRS = """\
name: my-own
networking: {podSubnet: 10.7.0.0/16}
featureGates: {A: true, B: true}
runtimeConfig: {api/alpha: "false"}
kubeadmConfigPatches: ["kind: KubeletConfiguration\\nmaxPods: 7"]
containerdConfigPatches: [theirs]
nodes:
  - {role: worker, image: "mine:1", labels: {pool: gpu}}
  - image: "mine:1"
    extraPortMappings: [{containerPort: 80, hostPort: 8080}]
    extraMounts: [{hostPath: data, containerPath: /data, readOnly: true}]
"""


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def options(text, **flags):
        (tmp_path / "kind.yaml").write_text(text)
        return with_config(Settings(kind_config=tmp_path / "kind.yaml", **flags))

    return options


def test_the_file_is_kept_but_for_its_name(given, tmp_path):
    options = given(HEAD + THEIRS, feature_gates={"B": False})
    merged = configuration(options, "1.34.3")
    assert (options.nodes, options.node_image, "name" in merged) == (2, "mine:1", False)
    assert merged["networking"] == {"podSubnet": "10.7.0.0/16"}
    assert merged["featureGates"] == {"A": True, "B": False}
    assert merged["runtimeConfig"]["api/alpha"] == "false"
    assert ["maxPods" in patch for patch in merged["kubeadmConfigPatches"]] == [False, False, True]
    assert ["config_path" in patch for patch in merged["containerdConfigPatches"]] == [False, True]
    first, second = merged["nodes"]
    assert (first["role"], first["extraPortMappings"][0]["hostPort"]) == ("control-plane", 8080)
    mount = {"hostPath": str(tmp_path / "data"), "containerPath": "/data", "readOnly": True}
    assert (first["extraMounts"], second["labels"]) == ([mount], {"pool": "gpu"})


def test_a_flag_beats_its_image(given):
    assert given(HEAD + THEIRS, node_image="other").node_image == "other"


@pytest.mark.parametrize("nodes", ["", "nodes:\n", "nodes: []", "nodes: [{}]"])
def test_a_worker_is_added_where_a_scenario_needs_two_nodes(given, nodes):
    merged = configuration(given(HEAD + nodes, nodes=2), "1.34.3")
    assert merged["nodes"] == [{"role": "control-plane"}, {"role": "worker"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("kind: [", "kind.yaml"),
        (f"{HEAD}---\n{HEAD}", "2 documents"),
        ("kind: Pod\napiVersion: v1", "not kind's configuration"),
        (HEAD + "node: []", "unknown field `node`"),
        (HEAD + "nodes: [{role: master}]", r"nodes\[0\].role"),
        (HEAD + "nodes: [{role: worker}]", "exactly one node"),
        (HEAD + "nodes: [{}, {}]", "exactly one node"),
        (HEAD + "nodes: [{image: a}, {role: worker, image: b}]", "different images"),
        (HEAD + "networking: {disableDefaultCNI: true}", "no node becomes ready"),
        (HEAD + "containerdConfigPatches: ['[plugins.cri.registry.mirrors.a]']", "hosts.toml"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_out(given, text, cause):
    with pytest.raises(InputError, match=f"(?s){cause}.*leave out --kind-config"):
        given(text)


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_it_must_be_a_file(tmp_path, name):
    with pytest.raises(InputError, match="there is no file"):
        with_config(Settings(kind_config=tmp_path / name))
