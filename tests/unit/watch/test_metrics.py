"""What a scrape of `watch --metrics` gives, and when it says that it is stale."""

import socket
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest
from prometheus_client.parser import text_string_to_metric_families

from conformance.classifier import Snapshot, Verdict
from conformance.library.cluster import watch
from conformance.watch import metrics as metrics_module
from conformance.watch.changes import Change
from conformance.watch.metrics import Metrics
from conformance.watch.metrics_server import serving
from tests.objects import EVERYTHING, NOW, live, node, wedged
from tests.tooling.prometheus import get
from tests.unit import server_faults
from tests.unit.fake_cluster import FakeCluster

STATUS, UP = "conformance_workload_status", "conformance_watch_up"


@pytest.fixture
def clock(monkeypatch):
    fake = SimpleNamespace(now=0, time=lambda: fake.now, monotonic=lambda: fake.now)
    monkeypatch.setattr(metrics_module, "time", fake)
    return fake


def change(name, verdict, cause="Why", kind="Job", group="batch"):
    key = {"namespace": "team", "kind": kind, "group": group, "name": name}
    return Change(time=NOW, **key, verdict=verdict and Verdict(verdict), code="CODE", cause=cause, summary="")


def record(metrics, *changes, **scope):
    list(metrics.recording(Snapshot([], live(**scope)), changes))


def samples(metrics, name, *labels):
    found = (sample for family in metrics.collect() for sample in family.samples if sample.name == name)
    return sorted((*map(sample.labels.get, labels), sample.value) for sample in found)


def test_a_workload_has_one_series_until_it_is_ok_or_gone():
    record(metrics := Metrics(9), *(change(name, "wait") for name in "abc"))
    record(metrics, change("a", "stuck", "Other"))
    assert samples(metrics, STATUS, "name", "cause") == [("a", "Other", 1), ("b", "Why", 1), ("c", "Why", 1)]
    assert samples(metrics, "conformance_workloads", "verdict") == [("stuck", 1), ("wait", 2)]
    record(metrics, change("a", "ok"), change("b", None), change("c", None))
    assert samples(metrics, STATUS) == samples(metrics, "conformance_workloads") == []


def test_kinds_of_one_name_in_two_groups_do_not_share_a_series():
    record(metrics := Metrics(9), change("a", "wait"), change("a", "wait", group="batch.volcano.sh"))
    assert samples(metrics, STATUS, "kind") == [("Job", 1), ("Job.batch.volcano.sh", 1)]


def test_over_the_limit_the_stuck_and_the_oldest_keep_their_series_and_all_are_counted():
    record(metrics := Metrics(2), change("waits", "wait"), change("z", "stuck"))
    record(metrics, *(change(name, "stuck") for name in "abc"))
    assert samples(metrics, STATUS, "name") == [("a", 1), ("z", 1)]
    assert samples(metrics, "conformance_workloads_omitted") == [(3,)]
    assert samples(metrics, "conformance_workloads", "verdict") == [("stuck", 4), ("wait", 1)]


def test_only_a_wait_that_was_seen_from_its_beginning_to_ok_is_timed(clock):
    record(metrics := Metrics(9), change("earlier", "wait"))
    record(metrics, change("timed", "wait"), change("deleted", "wait"))
    clock.now += 3
    record(metrics, change("timed", "stuck"))
    clock.now += 4
    record(metrics, change("earlier", "ok"), change("timed", "ok"), change("deleted", None))
    assert samples(metrics, "conformance_workload_time_to_ready_seconds_count") == [(1,)]
    assert samples(metrics, "conformance_workload_time_to_ready_seconds_sum") == [(7,)]


def test_nothing_is_published_before_the_first_pass_has_ended():
    metrics = Metrics(9)
    next(metrics.recording(Snapshot([], live()), [change("a", "stuck")]))
    assert samples(metrics, UP) == [(0,)]
    assert samples(metrics, STATUS) == samples(metrics, "conformance_workloads_omitted") == []


def test_a_loop_that_hangs_is_down_and_keeps_its_last_answers(clock):
    record(metrics := Metrics(9), change("a", "stuck"))
    clock.now += 61
    assert (samples(metrics, UP), samples(metrics, STATUS)) == ([(0,)], [(1,)])
    record(metrics)
    assert samples(metrics, UP) == [(1,)]


@pytest.mark.parametrize(("resource", "up"), [("pods", 0), ("nodes", 1)])
def test_it_is_down_if_what_it_may_not_list_could_hide_a_workload(resource, up):
    record(metrics := Metrics(9), read=EVERYTHING - {resource}, refused=frozenset([resource]))
    assert samples(metrics, UP) == [(up,)]
    assert samples(metrics, "conformance_watch_unread", "resource") == [(resource, 1)]


def test_a_custom_kind_that_it_may_not_list_is_named():
    list((metrics := Metrics(9)).recording(Snapshot([], live()), [], ["backups.example.test"]))
    assert samples(metrics, "conformance_watch_unread", "resource") == [("backups.example.test", 1)]


def test_it_is_down_as_soon_as_the_cluster_is_lost(server):
    metrics, seen = Metrics(9), []

    def stop(text):
        seen.extend((text, samples(metrics, UP), samples(metrics, STATUS, "cause")))
        raise KeyboardInterrupt

    unset = dict.fromkeys(("namespace", "surface", "kubeconfig", "context"))
    settings = {"all_namespaces": True, "grace": timedelta(), "until": "ready", **unset}
    with closing(FakeCluster(server, node(), wedged())) as cluster:
        changes = watch(on_warning=stop, metrics=metrics, **settings)
        assert next(changes).verdict == "stuck"
        server.answer = server_faults.always(503, "")
        cluster.close()
        with pytest.raises(KeyboardInterrupt):
            next(changes)
    assert seen[0].startswith("Lost the cluster")
    assert seen[1:] == [[(0,)], [("ImageNotFound", 1)]]


def test_it_serves_on_loopback_and_a_name_stays_text():
    with serving(metrics := Metrics(9), "0") as url:
        assert url.startswith("http://127.0.0.1:")
        with pytest.raises(HTTPError, match="503") as refusal:
            get(health := url.replace("metrics", "healthz"))
        with refusal.value as reply:
            assert reply.read() == b"The cluster has not been read yet.\n"
        record(metrics, change(name := 'a"} 1\nb\\', "stuck"))
        assert get(health) == "ok\n"
        (status,) = (family for family in text_string_to_metric_families(get(url)) if family.name == STATUS)
        assert [sample.labels["name"] for sample in status.samples] == [name]


@pytest.mark.parametrize(
    "address", ["", "http", ":9464", "65536", "localhost:", "::1:9464", "http://a:1", "٩"]
)
def test_a_bad_address_is_refused_before_the_cluster_is_asked(cli, server, address):
    ran = cli("watch", "--metrics", address)
    assert (ran.code, server.paths) == (3, [])
    assert "is not [HOST:]PORT" in ran.err


def test_so_is_a_busy_port(cli, server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("watch", "--metrics", taken.getsockname()[1])
    assert (ran.code, server.paths) == (3, [])
    assert "already in use. Choose another port." in ran.err
