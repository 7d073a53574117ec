"""What `--load-image` takes, and the names that containerd will look for."""

import pytest

from conformance.errors import InputError
from conformance.suite.providers.images import check_source, full_name, image_archive, registry_of
from conformance.suite.registry.images import Base
from tests.tooling.image_archives import docker_archive, oci_archive
from tests.tooling.release_server import archive

BASE = Base("amd64", {"bin/sh": b"sh"})
STANDARD = "org.opencontainers.image.ref.name"


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("app", "docker.io/library/app:latest"),
        ("app:5000", "docker.io/library/app:5000"),
        ("my.app:1", "docker.io/library/my.app:1"),
        ("team/app:PR-1", "docker.io/team/app:PR-1"),
        ("index.docker.io/app", "docker.io/library/app:latest"),
        ("localhost/app:1", "localhost/app:1"),
        ("host:5000/a/b", "host:5000/a/b:latest"),
        ("ghcr.io/a/b:1@sha256:ab", "ghcr.io/a/b@sha256:ab"),
    ],
)
def test_a_name_is_completed_as_containerd_does(name, full):
    assert full_name(name) == full


@pytest.mark.parametrize(
    "text", ["", "App", "--help", "./app", "a b", "app\n", "${suite.image}", "a" * 99 + "!"]
)
def test_these_are_not_names(text):
    assert registry_of(text) == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"FROM scratch\n", "not a .tar or .tar.gz"),
        (b"\x1f\x8bnot gzip", "not a .tar or .tar.gz"),
        (archive({"bin/sh": b"what `docker export` makes"}), "no image with a name"),
        (docker_archive(BASE), "no image with a name"),
        (oci_archive(BASE, "latest", STANDARD), "no image with a name"),
        (archive({"manifest.json": b"{}"}), "cannot read"),
        (oci_archive(BASE, "team/app:1")[:-2000], "cannot read"),
        (docker_archive(BASE, "app:1")[:4000], "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_image_is_refused_and_leaves_nothing(tmp_path, content, cause):
    file = tmp_path / "image"
    file.write_bytes(content)

    def load():
        check_source(str(file))
        with image_archive(str(file), tmp_path):
            pass

    with pytest.raises(InputError, match=f"{cause}.*docker save"):
        load()
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("app.tar", "there is no file app.tar. Give"), ("app:1", "neither Docker nor podman is on PATH")],
)
def test_what_is_not_there_is_refused(monkeypatch, tmp_path, source, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=cause):
        check_source(source)


@pytest.mark.parametrize(
    ("saved_as", "then"),
    [("app:1", []), ("localhost/app:1", [["tag", "--force", "localhost/app:1", "docker.io/library/app:1"]])],
)
def test_the_engine_that_has_it_saves_it_and_it_keeps_the_name_given(monkeypatch, tmp_path, saved_as, then):
    (tmp_path / "saved").write_bytes(docker_archive(BASE, saved_as))
    scripts = {"docker": "exit 1", "podman": f'[ "$1" = image ] || /bin/cp {tmp_path}/saved "$3"'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("KIND_EXPERIMENTAL_PROVIDER", raising=False)
    with image_archive("app:1", tmp_path) as found:
        assert found.then == then
