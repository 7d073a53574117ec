"""We are who the kubeconfig says, and credentials are renewed when client-go would renew them."""

import base64
import json
import ssl
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from kubernetes.config import incluster_config

from conformance.errors import ClusterError
from conformance.kube.kubeconfig import connected
from tests.unit.fake_server import fake_server, kubeconfig, page

VERSION = "client.authentication.k8s.io/v1"
UNAUTHORIZED = 401, '{"message": "Unauthorized"}'


@pytest.fixture
def log_in(tmp_path):
    def connect(server, user, **cluster):
        (tmp_path / "config").write_text(kubeconfig(server.url, user, cluster=cluster))
        return connected(tmp_path / "config", None)

    return connect


class Plugin:
    """A script beside the kubeconfig, which prints what it was last given and records its runs."""

    def __init__(self, folder):
        self._folder = folder
        script = folder / "login"
        script.write_text(f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> {folder}/runs\ncat {folder}/reply\n')
        script.chmod(0o755)
        self.user = {"exec": {"apiVersion": VERSION, "command": "./login", "env": None}}

    def gives(self, lasting=None, **status):
        if lasting is not None:
            status["expirationTimestamp"] = f"{datetime.now(UTC) + timedelta(minutes=lasting):%FT%TZ}"
        reply = {"apiVersion": VERSION, "kind": "ExecCredential", "status": status}
        (self._folder / "reply").write_text(json.dumps(reply))

    @property
    def runs(self):
        return [json.loads(line) for line in (self._folder / "runs").read_text().splitlines()]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


def accept_only(server, token):
    server.answer = lambda asked: page() if asked.headers["Authorization"] == token else UNAUTHORIZED


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_impersonation_is_sent_with_each_value_on_its_own_line(server, log_in, method):
    user = {
        "token": "t",
        "as": "zoë-李",
        "as-uid": "42",
        "as-groups": ["dev", "cn=a,ou=b"],
        "as-user-extra": {"example.test/scope%": ["view", "edit"]},
    }
    with log_in(server, user) as api:
        api.request(method, "/version")
    sent = [(k, v.encode("latin-1").decode()) for k, v in server.headers[0].items() if "Impersonate" in k]
    assert sent == [
        ("Impersonate-User", "zoë-李"),
        ("Impersonate-Uid", "42"),
        ("Impersonate-Group", "dev"),
        ("Impersonate-Group", "cn=a,ou=b"),
        ("Impersonate-Extra-example.test%2Fscope%25", "view"),
        ("Impersonate-Extra-example.test%2Fscope%25", "edit"),
    ]


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"as-groups": ["dev"]}, "need a user in `as`"),
        ({"as": "ada", "as-groups": "dev"}, "as-groups"),
        ({"as": "ada\nX-Other: 1"}, "Impersonate-User holds a line break"),
        ({"token": "se\ncret"}, "Authorization holds a line break"),
        ({"tokenFile": "absent"}, "absent"),
        ({"exec": {"apiVersion": VERSION}}, "command"),
        ({"exec": {"apiVersion": VERSION, "command": "true"}}, "printed no ExecCredential"),
        ({"exec": {"apiVersion": VERSION, "command": "absent", "installHint": "Ask Ada."}}, "Ask Ada."),
        (
            {"exec": {"apiVersion": VERSION, "command": sys.executable, "args": ["-c", "exit('no VPN')"]}},
            "VPN",
        ),
    ],
)
def test_a_user_that_cannot_be_honoured_sends_nothing(cli, server, tmp_path, user, cause):
    (tmp_path / "config").write_text(kubeconfig(server.url, user))
    code, _, err = cli("doctor")
    assert (code, server.paths) == (3, [])
    assert cause in " ".join(err.split())
    assert "cret" not in err


def test_a_token_file_is_read_again_once_the_old_token_is_rejected(server, log_in, tmp_path):
    (tmp_path / "token").write_text("old\n")
    with log_in(server, {"tokenFile": "token"}) as api:
        api.get("/version")
        (tmp_path / "token").write_text("new\n")
        accept_only(server, "Bearer new")
        api.request("POST", "/things", body={})
    assert [sent["Authorization"] for sent in server.headers] == ["Bearer old", "Bearer old", "Bearer new"]


def test_a_token_file_is_read_again_in_time_and_may_be_empty_meanwhile(server, log_in, tmp_path, monkeypatch):
    monkeypatch.setattr("conformance.kube.credentials._REREAD_AFTER", timedelta())
    (tmp_path / "token").write_text("old")
    with log_in(server, {"tokenFile": "token", "token": "inline"}) as api:
        for content in ("", "new"):
            (tmp_path / "token").write_text(content)
            api.get("/version")
    assert [sent["Authorization"] for sent in server.headers] == ["Bearer old", "Bearer new"]


@pytest.mark.parametrize("minutes", [None, 4, 60])
def test_a_plugins_token_is_kept_while_it_lasts(server, log_in, plugin, minutes):
    plugin.gives(minutes, token="first")
    with log_in(server, plugin.user) as api:
        for _ in range(5):
            api.get("/version")
    assert (len(plugin.runs), server.logins) == (1, {"Bearer first"})


def test_a_plugin_runs_again_once_its_token_has_expired(server, log_in, plugin):
    plugin.gives(-1, token="first")
    with log_in(server, plugin.user) as api:
        plugin.gives(60, token="second")
        api.get("/version")
    assert server.logins == {"Bearer second"}


def test_a_plugin_runs_again_once_for_all_the_threads_that_were_rejected(server, log_in, plugin):
    plugin.gives(token="first")
    with log_in(server, plugin.user) as api, ThreadPoolExecutor(8) as threads:
        plugin.gives(token="second")
        accept_only(server, "Bearer second")
        list(threads.map(api.get, ["/version"] * 8))
        assert len(plugin.runs) == 2
        accept_only(server, "nobody")
        with pytest.raises(ClusterError, match="log in again"):
            api.get("/version")
        assert len(plugin.runs) == 3


def test_a_plugin_is_told_of_the_cluster_if_it_asks(server, log_in, plugin):
    plugin.gives(token="t")
    plugin.user["exec"] |= {"provideClusterInfo": True, "interactiveMode": "Never"}
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    with log_in(server, plugin.user, extensions=extensions):
        cluster = {"server": server.url, "config": {"audience": "a"}}
        assert plugin.runs[0]["spec"] == {"interactive": False, "cluster": cluster}


@pytest.fixture
def secure(tmp_path):
    """A server that knows clients by their certificates, and rejects those that are not in `welcome`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_OPTIONAL

    def answer(request):
        server.clients.append(request.connection.getpeercert()["subjectAltName"][0][1])
        return page() if server.clients[-1] in server.welcome else UNAUTHORIZED

    def issue(name):
        issued = authority.issue_cert(name)
        return issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()

    with fake_server(tls) as server:
        server.answer, server.issue, server.clients, server.welcome = answer, issue, [], {"first", "second"}
        yield server


@pytest.mark.parametrize(
    ("minutes", "welcome", "seen"),
    [(-1, {"first", "second"}, ["first", "second"]), (60, {"second"}, ["first", "first", "second"])],
    ids=["expired", "rejected"],
)
def test_a_plugins_new_certificate_gets_new_connections(secure, log_in, plugin, minutes, welcome, seen):
    def give(name):
        certificate, key = secure.issue(name)
        plugin.gives(minutes, clientCertificateData=certificate, clientKeyData=key)

    give("first")
    with log_in(secure, plugin.user, **{"certificate-authority": "ca.crt"}) as api:
        api.get("/version")
        give("second")
        secure.welcome = welcome
        api.get("/version")
    assert secure.clients == seen


@pytest.mark.parametrize("source", ["kubeconfig", "plugin"])
def test_a_private_key_is_never_written_to_disk(secure, log_in, plugin, tmp_path, monkeypatch, source):
    def inline(text):
        return base64.b64encode(text.encode()).decode()

    certificate, key = secure.issue("first")
    # More than a pipe holds.
    certificate = "# A comment\n" * 10_000 + certificate
    plugin.gives(clientCertificateData=certificate, clientKeyData=key)
    user = {"client-certificate-data": inline(certificate), "client-key-data": inline(key)}
    cluster = {"certificate-authority-data": inline("# Zoë's\n" + (tmp_path / "ca.crt").read_text())}
    # Any temporary file, however brief, would fail.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with log_in(secure, plugin.user if source == "plugin" else user, **cluster) as api:
        api.get("/version")
    assert secure.clients == ["first"]


def test_a_certificate_on_disk_is_read_again(secure, log_in, tmp_path):
    def write(name):
        for file, content in zip(("me.crt", "me.key"), secure.issue(name), strict=True):
            (tmp_path / file).write_text(content)

    write("first")
    user = {"client-certificate": "me.crt", "client-key": "me.key"}
    with log_in(secure, user, **{"certificate-authority": "ca.crt"}) as api:
        api.get("/version")
        write("second")
        secure.welcome = {"second"}
        api.get("/version")
    assert secure.clients == ["first", "first", "second"]


def test_a_pod_uses_its_service_account_and_follows_its_token(secure, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(secure.server_port))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    (tmp_path / "namespace").write_text("ops")
    (tmp_path / "token").write_text("old")
    with connected(None, None) as api:
        (tmp_path / "token").write_text("new")
        accept_only(secure, "Bearer new")
        api.get("/version")
        assert (api.default_namespace, secure.logins) == ("ops", {"Bearer old", "Bearer new"})
