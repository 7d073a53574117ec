"""What is asked of a cluster that serves many kinds."""

import json
from datetime import timedelta

import pytest

from conformance.kube import resources
from conformance.library import cluster as library
from tests.objects import condition, node, service, thing
from tests.unit.fake_cluster import FakeCluster


def database(ready, kind="Database"):
    return thing(kind, "db", status={"conditions": [condition("Ready", ready)]})


@pytest.fixture
def cluster(server):
    fake = FakeCluster(server, node(), service())
    for number in range(20):
        fake.serve(f"Unused{number}", "things.test/v1")
    yield fake
    fake.close()


def test_only_a_kind_with_objects_is_watched(cli, server, cluster):
    cluster.put(database("Unknown"))
    assert cli("wait", "--all", "--timeout", "0.5s").code == 4
    unused = [path for path in server.paths if "/unused" in path]
    assert (len(unused), [path for path in unused if "watch" in path]) == (20, [])
    assert any("/databases" in path and "watch" in path for path in server.paths)


def test_a_name_costs_only_its_own_kind(cli, server, cluster):
    cluster.put(database("False"))
    assert cli("doctor", "database/db").code == 2
    assert [path for path in server.paths if "/unused" in path] == []


def test_a_kind_that_may_not_be_listed_is_said(cli, server, cluster, tmp_path):
    cluster.put(item := database("False"))
    usual = server.answer
    server.answer = lambda request: (403, "") if "/databases" in request.path else usual(request)
    assert "Not read: databases.things.test." in cli("wait", "--all").err
    (file := tmp_path / "all.json").write_text(json.dumps(item))
    assert (
        "Not judged: Database team/db. These credentials may not read it." in cli("wait", "-f", str(file)).out
    )
    assert cli("wait", "database/db").code == 3


def test_watch_finds_a_kind_that_is_installed_later(cluster, monkeypatch):
    monkeypatch.setattr(resources, "_LEAST_SECONDS_APART", 0)
    monkeypatch.setattr(library, "_SECONDS_A_KIND", 0)
    cluster.put(database("False"))
    unset = dict.fromkeys(("namespace", "surface", "kubeconfig", "context"))
    changes = library.watch(all_namespaces=False, grace=timedelta(), until="ready", on_warning=print, **unset)
    assert next(changes).cause == "Failing"
    cluster.put(database("False", "Queue") | {"apiVersion": "later.test/v1"})
    assert next(changes).kind == "Queue"
    changes.close()
