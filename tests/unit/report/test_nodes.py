"""The nodes in a report, and what a diff says of them and of the profile."""

from datetime import UTC, datetime

import msgspec
import pytest

from conformance.report.diff import compare, describe
from conformance.report.files import read_report, write_reports
from conformance.report.nodes import NodeGrid, NodeOutcome, NodeResult, NodeSummary
from conformance.report.results import ClusterSummary, Outcome, Run, ScenarioResult, summarize
from conformance.suite.inventory import profile_lines
from conformance.suite.profile import Profile

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def node(name, kubelet="v1.33.4", cordoned=False, **facts):
    state = {"schedulable": not cordoned, "cordoned": cordoned}
    return NodeSummary(name, "general", kubelet, "containerd", "Linux", "amd64", **(state | facts))


def result(name, outcome="passed", **more):
    return NodeResult(name, "general", NodeOutcome(outcome), **more)


def report(nodes, results=(), profile=None):
    has_failed = any(one.outcome is NodeOutcome.FAILED for one in results)
    check = ScenarioResult(
        "every-node", Outcome.FAILED if has_failed else Outcome.PASSED, nodes=tuple(results)
    )
    settings = profile_lines(msgspec.convert(profile or {}, Profile))
    cluster = ClusterSummary("existing", "v1.34.3", "context a", nodes=tuple(nodes))
    run = Run(NOW, NOW, "tool", "command", 2, 2, profile_settings=settings)
    return summarize(cluster, [check, ScenarioResult("other", Outcome.PASSED)], run=run)


def diff(before, after):
    baseline = compare(before, after)
    return baseline.is_worse, describe(before, after, baseline)


@pytest.mark.parametrize(
    ("other", "headline"),
    [
        ("passed", "conformant"),
        ("not sampled", "passed (a sample of 1 of 2 nodes)"),
        ("not tried", "passed (1 of 2 nodes tried)"),
    ],
)
def test_the_headline_says_if_a_node_was_left_out(other, headline):
    found = report([], [result("a"), result("b", other)])
    assert (found.headline, found.result) == (headline, "conformant" if other == "passed" else "partial")


def test_failed_nodes_come_first_with_what_only_they_have():
    nodes = [node("a", zone="x", kernel="6.8"), *(node(name, zone="x", kernel="6.12") for name in "bc")]
    grid = NodeGrid([result("a"), *(result(name, "failed", cause="Cause") for name in "bc")], nodes)
    assert [one.name for one in grid.pools["general"]] == ["b", "c", "a"]
    assert [(group.names, group.shared) for group in grid.groups] == [(["b", "c"], ["kernel 6.12"])]


@pytest.mark.parametrize(
    ("times", "slow"), [((2, 2, 9), ["c"]), ((0.2, 0.2, 2), []), ((20, 20, 40), []), ((1, 60), [])]
)
def test_a_slow_node_is_far_behind_its_pool(times, slow):
    results = [result(name, seconds=seconds) for name, seconds in zip("abc", times, strict=False)]
    assert list(NodeGrid(results).slow) == slow


def test_a_nodes_words_stay_text_and_are_read_back(tmp_path):
    text = '"><script>\x1b[2J'
    results = [
        NodeResult(f"{text}{n}", text, outcome, text, text, 1.0) for outcome in NodeOutcome for n in range(7)
    ]
    write_reports(written := report([], results), {}, tmp_path)
    for name in ("report.html", "summary.md"):
        page = (tmp_path / name).read_text()
        assert ("><script>" in page, "\x1b" in page) == (False, False)
    assert read_report(tmp_path) == written


def test_an_upgrade_that_replaces_every_node_is_no_regression():
    before, after = (
        report([node(name, kubelet, taints=("a:NoSchedule",)) for name in names], list(map(result, names)))
        for names, kubelet in (("abc", "v1.33.4"), ("xyz", "v1.34.3"))
    )
    is_worse, said = diff(before, after)
    assert "Pool general: kubelet v1.33.4 -> v1.34.3" in said
    assert (is_worse, said.endswith("No regression, and no coverage lost.")) == (False, True)


@pytest.mark.parametrize(
    ("nodes", "is_worse", "line"),
    [
        ([node("a"), node("b", cordoned=True)], True, "b is cordoned"),
        ([node("x"), node("y", cordoned=True)], True, "y is cordoned"),
        ([node("a"), node("b", taints=("k=v:NoSchedule",))], True, "b has the new taint k=v:NoSchedule"),
        ([node("x"), node("y", taints=("k:NoSchedule",))], False, "the taint k:NoSchedule is on 1 (y)"),
        ([node("a")], False, "1 of 1 schedulable, and before 2 of 2"),
    ],
)
def test_a_change_to_where_pods_can_go_is_told(nodes, is_worse, line):
    found, said = diff(report([node("a"), node("b")]), report(nodes))
    assert (found, line in said, "No regression" in said) == (is_worse, True, False)


def test_an_older_report_does_not_say_which_nodes_were_schedulable():
    older = report([NodeSummary("a", "general", "v1.33.4", "containerd", "Linux", "amd64")])
    assert diff(older, report([node("a", taints=("k:NoSchedule",))]))[1].endswith("no coverage lost.")


def test_a_second_bad_node_is_a_regression_though_the_check_failed_before():
    before, after = (report([], [result("a", "failed"), result("b", b)]) for b in ("passed", "failed"))
    assert (diff(before, after)[0], diff(after, after)[0]) == (True, False)


def test_a_toleration_that_was_added_is_told():
    profile = {"pod": {"tolerations": [{"key": "broken", "operator": "Exists"}]}}
    is_worse, said = diff(
        report([], profile={"pullSecret": "/a"}), report([], profile=profile | {"pullSecret": "/b"})
    )
    assert (
        'Changes to the profile (1):\n  added pod.tolerations: {"key": "broken", "operator": "Exists"}'
        in said
    )
    assert (is_worse, "No regression" in said) == (False, False)
