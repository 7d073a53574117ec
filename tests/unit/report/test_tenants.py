"""The difference between the workloads and nodes of two snapshots, or of two runs."""

import gzip
import json

import pytest
from msgspec import UNSET

from conformance.files import dump_snapshot
from conformance.report.files import read_report, write_reports
from conformance.report.results import ClusterSummary, Outcome, ScenarioResult, summarize
from conformance.report.tenants import Tenants, judge_tenants
from tests.objects import EVERYTHING, bound, condition, ended, live, node, ready, snapshot_of, thing, wedged

GPU = {"example.com/gpu": "8"}
LARGE = {"node.kubernetes.io/instance-type": "large"}
WEB = thing("StatefulSet", "web", status={"replicas": 1, "readyReplicas": 1, "updatedReplicas": 1})
HEALTHY = [node(), WEB, ready("web-0", owner=WEB)]
PODLESS = [node(), thing("StatefulSet", "web")]
DONE = thing("Job", "once", status={"succeeded": 1, "conditions": [condition("Complete", "True")]})
FINISHED = bound("once", ended(code=0), status={"phase": "Succeeded"}, restartPolicy="Never")
COUNTS = ("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady")
AGENT = thing("DaemonSet", "agent", status=dict.fromkeys(COUNTS, 1))


def static(on, make=ready):
    mirror = {"annotations": {"kubernetes.io/config.mirror": "hash"}}
    return [node(on), make(f"proxy-{on}", meta=mirror, nodeName=on)]


@pytest.fixture
def save(tmp_path):
    def write(name, objects, **scope):
        (tmp_path / name).write_text(dump_snapshot(snapshot_of(objects, live(**scope))))
        return tmp_path / name

    return write


@pytest.fixture
def report(tmp_path):
    def write(name, tenants):
        if isinstance(tenants, list):
            tenants = judge_tenants(snapshot_of(tenants, live()), with_facts=False)
        passed = [ScenarioResult("steady", Outcome.PASSED)]
        summary = summarize(ClusterSummary("existing", "v1.34.3"), passed, tenants=tenants or UNSET)
        write_reports(summary, {}, tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("before", "after", "code", "words"),
    [
        (HEALTHY, HEALTHY, 0, "none of 1 regressed"),
        (HEALTHY, [node()], 1, "StatefulSet team/web (ok -> gone)"),
        (HEALTHY, PODLESS, 1, "StatefulSet team/web (ok -> "),
        (
            HEALTHY,
            [node(), WEB, wedged("web-0", age="5s", owner=WEB)],
            1,
            "not found [WORKLOAD_IMAGE_PULL_FAILED",
        ),
        (HEALTHY, [node(), WEB, bound("web-0", age="1s", owner=WEB)], 0, "1 not ready yet"),
        (HEALTHY, [node(), thing("StatefulSet", "web", spec={"replicas": 0})], 0, "scaled to zero"),
        ([node(), wedged()], [node(), wedged()], 0, "(stuck -> stuck)"),
        ([node(), wedged()], [node(), ready("work")], 0, "recovered (1)"),
        ([node(), ready()], [node()], 1, "Pod team/web (ok -> gone)"),
        ([node(), DONE, FINISHED], [node()], 0, "none of 2 regressed"),
        ([node(), AGENT, ready(owner=AGENT)], [node(), thing("DaemonSet", "agent")], 1, "matches any node"),
        (static("old"), static("new"), 0, "Nodes that have gone: old."),
        (static("old"), static("new", wedged), 1, "Pod team/proxy-* (ok -> stuck)"),
        (static("old"), [node("old")], 1, "Pod team/proxy-old (ok -> gone)"),
        ([node()], [node(ready="Unknown")], 1, "n1 (ready -> not ready)"),
        ([node()], [node(), node("n2", ready="False")], 0, "Nodes that are new: n2."),
        ([node()], [node("n2", ready="False")], 1, "n2 (absent -> not ready)"),
        ([node(**GPU)], [node(**{"example.com/gpu": "7"})], 1, "n1 (example.com/gpu: 8 -> 7)"),
        ([node()], [node(cpu="3900m")], 0, "No regression"),
        ([node()], [node(cpu="2")], 1, "n1 (cpu: 4 -> 2)"),
        ([node(**GPU)], [node("n2", **GPU)], 0, "No regression"),
        ([node(**GPU)], [node("n2")], 1, "no node offers example.com/gpu"),
        ([node("n1", LARGE, **GPU)], [node("n2", LARGE, **GPU), node("n3", LARGE)], 1, "n3 (example.com/gpu"),
        ([], HEALTHY, 3, "no baseline"),
    ],
)
def test_two_snapshots(cli, save, before, after, code, words):
    ran = cli("diff", save("before", before), save("after", after))
    assert (ran.code, words in ran.out) == (code, True), ran.out


@pytest.mark.parametrize(
    "scope",
    [
        {"namespace": "other"},
        {"read": EVERYTHING - {"pods", "statefulsets"}, "refused": frozenset({"pods", "statefulsets"})},
    ],
)
def test_what_was_not_read_again_is_not_gone_and_not_ok(cli, save, scope):
    ran = cli("diff", save("before", HEALTHY), save("after", [node()], **scope))
    assert ran.code == 3
    assert "does not cover them: StatefulSet team/web." in ran.out


def test_a_wider_snapshot_is_compared_where_they_overlap(cli, save):
    elsewhere = wedged(meta={"namespace": "other"})
    ran = cli("diff", save("before", HEALTHY, namespace="team"), save("after", [*HEALTHY, elsewhere]))
    assert (ran.code, "other/work" in ran.out, "Only namespace team" in ran.out) == (0, False, True)


def test_the_suites_own_namespaces_are_no_tenants(cli, save):
    ours = thing("Namespace", "team", meta={"labels": {"conformance.test/run": "1"}})
    assert cli("diff", save("before", [*HEALTHY, ours]), save("after", [node()])).code == 0


@pytest.mark.parametrize("encode", [gzip.compress, lambda data: data.decode().encode("utf-16")])
def test_either_side_is_known_however_it_was_saved(cli, save, report, encode):
    sides = report("before", HEALTHY) / "report.json", save("after", PODLESS)
    for file in sides:
        file.write_bytes(encode(file.read_bytes()))
    assert cli("diff", *sides).code == 1


def test_kubectls_list_on_standard_input(cli, save, pipe):
    pipe(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node()]}))
    assert "(ok -> gone)" in cli("diff", save("before", HEALTHY), "-").out


def test_what_cannot_be_done_with_a_snapshot_is_refused(cli, save, report, tmp_path):
    snapshot = save("after", HEALTHY)
    ran = cli("diff", report("before", None), snapshot)
    assert (ran.code, "holds no workloads" in ran.err) == (3, True)
    ran = cli("diff", snapshot, snapshot, "--report-dir", tmp_path / "out")
    assert (ran.code, "--report-dir is for two runs" in ran.err) == (3, True)


def test_a_tenant_whose_pods_have_gone_fails_a_run_that_passed(cli, report):
    after = report("after", PODLESS)
    ran = cli("diff", report("before", HEALTHY), after, "--report-dir", after)
    assert (ran.code, "No regression" in ran.out) == (1, False)
    assert read_report(after).baseline.tenants.regressions
    for name in ("summary.md", "report.html"):
        assert "StatefulSet team/web" in (after / name).read_text()


@pytest.mark.parametrize(
    ("before", "after", "code", "words"),
    [
        (None, PODLESS, 0, "the earlier run did not record them"),
        (HEALTHY, None, 0, "the later run did not record them"),
        (HEALTHY, Tenants(error="Forbidden."), 3, "could not be read. Forbidden."),
        ([*HEALTHY, thing("Namespace", "kube-system")], Tenants(cluster_id="b"), 0, "different clusters"),
    ],
)
def test_runs_whose_tenants_cannot_be_compared_say_so(cli, report, before, after, code, words):
    ran = cli("diff", report("before", before), report("after", after))
    assert (ran.code, words in ran.out) == (code, True)
