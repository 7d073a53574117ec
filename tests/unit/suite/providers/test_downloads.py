"""What conda-forge lacks comes from the makers, and nothing that is unverified is kept."""

import os

import pytest

from conformance.errors import ClusterError, InputError
from conformance.suite.providers.cache import CACHE_VARIABLE, cache_dir, entries
from conformance.suite.providers.downloads import MIRROR_VARIABLE
from conformance.suite.providers.embedded import programs
from conformance.suite.providers.embedded.programs import fetch_programs, resolve_version
from tests.tooling.release_server import ETCD, KUBERNETES, archive, release_server

KUBELET = f"{KUBERNETES}/v1.36.2/bin/linux/amd64/kubelet"
ETCD_ARCHIVE = f"{ETCD}/etcd-v3.6.5-linux-amd64.tar.gz"


@pytest.fixture
def makers(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr(programs, "_unpack_programs", lambda _packages, _folder: None)
    with release_server(tmp_path / "served") as server:
        monkeypatch.setenv(MIRROR_VARIABLE, server.url)
        server.publish("1.36.2", "amd64", str.encode)
        yield server


@pytest.mark.parametrize(
    ("version", "patch"), [(None, "1.34.3"), ("1.29", "1.29.4"), ("1.34.1", "1.34.1"), ("1.99.0", "1.99.0")]
)
def test_these_need_nobody_to_be_asked(makers, version, patch):
    assert (resolve_version(version), makers.asked) == (patch, [])


@pytest.mark.parametrize(
    ("machine", "arch", "version", "patch"),
    [
        ("x86_64", "amd64", "1.36", "1.36.2"),
        ("x86_64", "amd64", "1.34.1", "1.34.1"),
        ("aarch64", "arm64", "1.34", "1.34.3"),
        ("aarch64", "arm64", None, "1.37.1"),
    ],
)
def test_each_program_is_fetched_once(makers, monkeypatch, machine, arch, version, patch):
    monkeypatch.setattr("platform.machine", lambda: machine)
    makers.publish(patch, arch, lambda name: f"{name} {patch} {arch}".encode())
    found = fetch_programs(version)
    paths = [found.kubernetes / name for name in ("bin/kubelet", "bin/etcd", "bin/runc", "lib/cni/ptp")]
    for path in (*paths, found.runtime / "containerd"):
        assert (path.read_text(), os.access(path, os.X_OK)) == (f"{path.name} {patch} {arch}", True)
    makers.asked.clear()
    assert (fetch_programs(version), makers.asked) == (found, [])
    assert set(entries()) == {path for path in cache_dir().iterdir() if path.is_dir()}


@pytest.mark.parametrize("version", ["1.99", "1.36.99"])
def test_a_version_that_is_not_released_is_said_to_be_so(makers, version):
    with pytest.raises(InputError, match=f"Kubernetes {version} has not been released"):
        fetch_programs(version)


@pytest.mark.parametrize(
    ("put", "cause"),
    [
        ((KUBELET, b"altered"), "does not match its published checksum"),
        ((ETCD_ARCHIVE, archive({"etcd": b"altered"})), "does not match its published checksum"),
        ((f"{KUBELET}.sha256", b"<html>Log in</html>"), "has no checksum for kubelet"),
        ((f"{ETCD}/SHA256SUMS", b"0" * 64 + b"  another.tar.gz"), "has no checksum for etcd"),
        ((ETCD_ARCHIVE, b"not an archive", "SHA256SUMS"), "Cannot unpack"),
        ((ETCD_ARCHIVE, archive({"etcdctl": b""}), "SHA256SUMS"), "holds no etcd"),
        ((f"{KUBERNETES}/stable-1.36.txt", b"<html>Log in</html>"), "does not name such a release"),
        ((f"{KUBERNETES}/stable-1.36.txt", b"v1.35.0"), "does not name such a release"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_is_refused_and_the_next_try_works(makers, put, cause):
    makers.put(*put)
    with pytest.raises(ClusterError, match=cause):
        fetch_programs("1.36")
    assert [
        path for path in cache_dir().rglob("*") if path.is_file() and path.read_bytes() == b"altered"
    ] == []
    makers.publish("1.36.2", "amd64", str.encode)
    assert (fetch_programs("1.36").kubernetes / "bin/etcd").read_text() == "etcd"


def test_a_path_in_an_archive_is_never_followed(makers, tmp_path):
    makers.put(ETCD_ARCHIVE, archive({"../../etcd": b"etcd", "../../other": b""}), "SHA256SUMS")
    folder = fetch_programs("1.36").kubernetes
    assert [*tmp_path.rglob("other"), *cache_dir().rglob("etcd")] == [folder / "bin/etcd"]


def test_no_network_is_said_with_the_way_out(makers):
    makers.shutdown()
    makers.server_close()
    with pytest.raises(ClusterError, match=r"(?s)Cannot fetch .*stable-1\.36\.txt.*refused.*HTTPS_PROXY"):
        fetch_programs("1.36")


@pytest.mark.parametrize("mirror", ["mirror.test", "file:///srv", "https://ada:secret@mirror.test"])
def test_a_mirror_that_cannot_be_used_is_named(makers, monkeypatch, mirror):
    monkeypatch.setenv(MIRROR_VARIABLE, mirror)
    with pytest.raises(InputError, match=MIRROR_VARIABLE):
        fetch_programs("1.36")
