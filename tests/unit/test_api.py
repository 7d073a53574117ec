"""`doctor` against a local server that misbehaves as API servers and proxies do."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.objects import service, wedged


def page(*items, token=""):
    return 200, json.dumps({"metadata": {"continue": token}, "items": items})


def kubeconfig(server, user=None, current="one"):
    return json.dumps(
        {
            "clusters": [{"name": current, "cluster": {"server": server}}],
            "users": [{"name": current, "user": user or {"token": "t"}}],
            "contexts": [
                {"name": current, "context": {"cluster": current, "user": current, "namespace": "team"}}
            ],
            "current-context": current,
        }
    )


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Answers lists of pods from `replies` in turn, and every other list with nothing."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            server.logins.add(self.headers["Authorization"])
            status, body = server.replies.pop(0) if "/pods?" in self.path else page()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.paths, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.logins = set()
        (tmp_path / "config").write_text(kubeconfig(server.url))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        ([(429, "Too many requests, please try again later."), (503, ""), page(wedged())], 2),
        ([page(service(), token="a"), page(token="b"), page(wedged())], 2),
        ([page(wedged("gone"), token="a"), (410, '{"message": "too old"}'), page(service())], 0),
        ([(403, '{"message": "forbidden"}')], 4),
    ],
    ids=["throttled", "an empty page that is not the last", "expired in mid-list", "pods forbidden"],
)
def test_it_ends_in_the_right_answer(cli, server, replies, code):
    server.replies += replies
    assert cli("doctor").code == code
    assert server.replies == []


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(401, '{"message": "Unauthorized"}')], "log in again"),
        ([(500, "etcd is down")] * 6, "etcd is down"),
        ([(200, "<html>Please sign in</html>")], "did not answer as a Kubernetes API server"),
        ([(200, "{}")], "did not answer as a Kubernetes API server"),
    ],
)
def test_or_else_in_exit_3_with_the_cause(cli, server, replies, cause):
    server.replies += replies
    code, _, err = cli("doctor")
    assert code == 3
    assert cause in err


def test_it_asks_for_no_secret_and_stays_in_the_namespace(cli, server):
    server.replies.append(page(service()))
    assert cli("doctor").code == 0
    assert not [path for path in server.paths if "secret" in path or "configmap" in path]
    assert [path.partition("?")[0] for path in server.paths if "/namespaces/team/" not in path] == [
        "/api/v1/nodes"
    ]


def test_the_first_kubeconfig_sets_the_current_context_as_it_does_for_kubectl(
    cli, server, tmp_path, monkeypatch
):
    (tmp_path / "second").write_text(kubeconfig(f"{server.url}/wrong", current="two"))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/config:{tmp_path}/second")
    server.replies.append(page(service()))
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
    assert "cluster.test/api/v1/" in server.paths[0]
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
