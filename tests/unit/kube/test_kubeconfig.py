"""The cluster is found, and logged in to, as kubectl would."""

import json

import pytest

from tests.objects import ready
from tests.unit.fake_server import kubeconfig, page


def test_the_first_kubeconfig_sets_the_current_context_as_it_does_for_kubectl(
    cli, server, tmp_path, monkeypatch
):
    (tmp_path / "second").write_text(kubeconfig(f"{server.url}/wrong", current="two"))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/config:{tmp_path}/second")
    server.replies.append(page(ready()))
    assert cli("doctor").code == 0
    assert not [path for path in server.paths if path.startswith("/wrong")]
    assert "Did you mean 'two'" in cli("doctor", "--context", "twoo").err


def test_a_credential_plugin_logs_in_through_the_kubeconfigs_proxy(cli, server, tmp_path):
    version = "client.authentication.k8s.io/v1"
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "fresh"}})
    config = json.loads(
        kubeconfig(
            "http://ada:secret@cluster.test",
            {"exec": {"apiVersion": version, "command": "echo", "args": [reply]}},
        )
    )
    config["clusters"][0]["cluster"]["proxy-url"] = server.url
    (tmp_path / "config").write_text(json.dumps(config))
    server.replies.append((401, ""))
    code, _, err = cli("doctor")
    assert (code, server.logins) == (3, {"Bearer fresh"})
    assert "cluster.test/api" in server.paths[0]
    assert "The cluster at http://cluster.test answered 401" in err


def test_a_credential_plugin_that_fails_is_named_as_the_cause(cli, server, tmp_path):
    plugin = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "no-such-login"}}
    (tmp_path / "config").write_text(kubeconfig(server.url, plugin))
    code, _, err = cli("doctor")
    assert (code, server.paths) == (3, [])
    assert "no-such-login" in err


@pytest.mark.parametrize(
    "text", ["", "[]", "a: [", "contexts: 3", "contexts: [{name: a}]\ncurrent-context: a"]
)
def test_a_malformed_kubeconfig_is_named(cli, tmp_path, text):
    (tmp_path / "config").write_text(text)
    code, _, err = cli("doctor", "--kubeconfig", tmp_path / "config")
    assert code == 3
    assert f"kubeconfig {tmp_path}/config" in err
