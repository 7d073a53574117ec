"""An API server is reached as client-go reaches it: TLS, proxies and compression."""

import gzip
import json
import ssl
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from conformance.errors import ClusterError
from conformance.kube import replies
from conformance.kube.kubeconfig import connected
from conformance.kube.transport import proxy_from_environment
from tests.objects import wedged
from tests.unit.fake_server import fake_proxy, fake_server, kubeconfig, page

GZIP = {"Content-Encoding": "gzip"}
PEM = serialization.Encoding.PEM


def old_certificates(folder):
    """With no key identifiers, as older EKS and GKE clusters have them."""
    folder.mkdir()
    authority, server = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def issue(name, key, extension, critical):
        now = datetime.now(UTC)
        names = [x509.Name.from_rfc4514_string(f"CN={one}") for one in ("kubernetes", name)]
        builder = x509.CertificateBuilder(
            *names, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        )
        return builder.add_extension(extension, critical).sign(authority, hashes.SHA256()).public_bytes(PEM)

    (folder / "ca.crt").write_bytes(issue("kubernetes", authority, x509.BasicConstraints(True, None), True))
    (folder / "server.pem").write_bytes(
        issue("api", server, x509.SubjectAlternativeName([x509.DNSName("cluster.test")]), False)
        + server.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder


@pytest.fixture
def old_cluster(tmp_path, monkeypatch):
    """Its certificate is for cluster.test."""
    for name in ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(old_certificates(tmp_path / "ours") / "server.pem")

    def ask(url, **cluster):
        cluster = {key.replace("_", "-"): value for key, value in cluster.items()}
        config = kubeconfig(url, cluster={"certificate-authority": "ours/ca.crt"} | cluster)
        (tmp_path / "config").write_text(config)
        with connected(tmp_path / "config", None) as api:
            api.get_once("/version")

    with fake_server(tls) as server:
        server.ask = ask
        yield server


def test_certificates_need_no_key_identifiers(old_cluster):
    old_cluster.ask(old_cluster.url, tls_server_name="cluster.test")
    assert old_cluster.paths == ["/version"]


@pytest.mark.parametrize(("authority", "name"), [("theirs", "cluster.test"), ("ours", "other.test")])
def test_they_are_verified_all_the_same(old_cluster, tmp_path, authority, name):
    old_certificates(tmp_path / "theirs")
    with pytest.raises(ClusterError, match="CERTIFICATE_VERIFY_FAILED"):
        old_cluster.ask(old_cluster.url, tls_server_name=name, certificate_authority=f"{authority}/ca.crt")
    assert old_cluster.paths == []


def test_unless_the_kubeconfig_says_not_to(old_cluster):
    old_cluster.ask(old_cluster.url, insecure_skip_tls_verify=True)
    assert old_cluster.paths == ["/version"]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize(("written", "login"), [("", None), ("ada:p%40ss@", "ada:p@ss")])
@pytest.mark.parametrize("source", ["proxy-url", "HTTPS_PROXY"])
def test_a_proxy_is_given_the_name_and_its_login(old_cluster, monkeypatch, scheme, written, login, source):
    with fake_proxy(old_cluster.server_port) as proxy:
        url = f"{scheme}://{written}{proxy.address}"
        # It does not apply to proxy-url.
        monkeypatch.setenv(*(("NO_PROXY", "*") if source == "proxy-url" else (source, url)))
        old_cluster.ask("https://cluster.test:6443", proxy_url=url if source == "proxy-url" else "")
    assert (proxy.asked, old_cluster.paths) == ({("cluster.test:6443", login)}, ["/version"])


@pytest.mark.parametrize(
    "url", ["ftp://ada:secret@127.0.0.1", "socks5://ada:secret@127.0.0.1:port", "http://"]
)
def test_a_proxy_that_cannot_be_used_is_an_error_without_its_password(old_cluster, url):
    with pytest.raises(ClusterError, match="Write it as http://HOST:PORT") as raised:
        old_cluster.ask(old_cluster.url, proxy_url=url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("", "127.0.0.2", True),
        ("", "[::1]", True),
        ("", "cluster.test", False),
        ("*", "cluster.test", True),
        ("a.test, Cluster.test", "api.cluster.test", True),
        ("cluster.test", "mycluster.test", False),
        (".cluster.test", "cluster.test", False),
        ("*.cluster.test", "api.cluster.test", True),
        ("cluster.test:443", "cluster.test", True),
        ("cluster.test:443", "cluster.test:6443", False),
        ("192.0.2.0/25", "192.0.2.1:6443", True),
        ("192.0.2.0/25", "192.0.2.200", False),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_from_environment(f"https://{host}") == (None if direct else "http://proxy.test:3128")


@pytest.mark.parametrize(("cluster", "asked"), [({}, "gzip"), ({"disable-compression": True}, "identity")])
def test_gzip_is_asked_for_unless_it_is_disabled(cli, server, tmp_path, cluster, asked):
    (tmp_path / "config").write_text(kubeconfig(server.url, cluster=cluster))
    body = page(wedged())[1].encode() + b" " * (3 << 20)
    server.replies.append((200, gzip.compress(body), GZIP) if asked == "gzip" else (200, body))
    assert cli("doctor").code == 2
    assert {sent["Accept-Encoding"] for sent in server.headers} == {asked}


def test_a_watch_may_be_compressed_in_pieces(server):
    data = gzip.compress(b'{"a": 1}\n{"b"') + gzip.compress(b": 2}\n")
    server.answer = lambda _: (200, (data[at : at + 7] for at in range(0, len(data), 7)), GZIP)
    with connected(None, None) as api:
        assert list(map(json.loads, api.stream("/things", {}))) == [{"a": 1}, {"b": 2}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [(gzip.compress(b'{"items": []}')[:-12], "truncated"), (b"{}", "Cannot reach")],
    ids=["cut short", "not gzip"],
)
def test_a_damaged_reply_is_never_used(server, body, cause):
    server.answer = lambda _: (200, body, GZIP)
    with connected(None, None) as api, pytest.raises(ClusterError, match=cause):
        api.decode(api.get_once("/things"), dict)


@pytest.mark.parametrize(
    "read", [lambda api: api.get("/things"), lambda api: list(api.stream("/things", {}))]
)
def test_a_reply_is_not_inflated_past_the_limit(server, monkeypatch, read):
    monkeypatch.setattr(replies, "_REPLY_BYTES", 2 << 20)
    monkeypatch.setattr(replies, "_LINE_BYTES", 2 << 20)
    huge = gzip.compress(b" " * (64 << 20), 1)
    server.answer = lambda _: (200, huge, GZIP)
    with connected(None, None) as api:
        tracemalloc.start()
        try:
            with pytest.raises(ClusterError, match="larger than 2 MiB"):
                read(api)
            assert tracemalloc.get_traced_memory()[1] < 16 << 20
        finally:
            tracemalloc.stop()
    assert len(server.paths) == 1
