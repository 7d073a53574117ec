"""Which versions can be asked for, and what each comes to."""

import pytest

from conformance.report.files import write_reports
from conformance.report.results import ClusterSummary, Outcome, ScenarioResult, summarize
from conformance.suite.providers.base import kubelet_settings
from conformance.suite.providers.versions import newest_match, parse_version, parse_versions


@pytest.mark.parametrize("version", ["1.29", "1.29.0", "1.34.11", "1.37", "1.100"])
def test_any_minor_or_patch_from_the_oldest_on_is_taken(version):
    assert parse_version(version) == parse_version(f"v{version}") == version


@pytest.mark.parametrize(
    "text",
    ["", "1", "latest", "2.0", "1.34.", "1.034", "1.34.3.1", "1.34/../1", "1.\u0663\u0664", "1.33,1.34"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a version"):
        parse_version(text)


@pytest.mark.parametrize("text", ["1.3", "1.28.15"])
def test_an_older_version_is_refused(text):
    with pytest.raises(ValueError, match=r"too old\. Give 1\.29 or later"):
        parse_version(text)


def test_a_list_keeps_its_order_and_drops_repeats():
    assert parse_versions("1.34, v1.33,1.34") == ["1.34", "1.33"]


@pytest.mark.parametrize(
    ("version", "patch"),
    [(None, "1.100.0"), ("1.34", "1.34.10"), ("1.34.9", "1.34.9"), ("1.34.1", None), ("1.35", None)],
)
def test_the_newest_match_is_by_number(version, patch):
    assert newest_match(version, ["1.34.9", "1.100.0", "1.34.10"]) == patch


def test_a_kubelet_that_could_refuse_cgroup_v1_is_told_not_to():
    assert "failCgroupV1" not in kubelet_settings("1.30.3")
    assert kubelet_settings("1.35.0")["failCgroupV1"] is False


def report(version, **outcomes):
    results = [ScenarioResult(name, Outcome(outcome)) for name, outcome in outcomes.items()]
    return summarize(ClusterSummary("embedded", version), results)


@pytest.fixture
def runs(monkeypatch):
    """Stands in for pytest. Holds each version's exit code and report, until that version is run."""
    planned = {}

    def one_run(plan, _passed_on):
        return planned.pop(plan.settings.kubernetes_version)

    monkeypatch.setattr("conformance.cli.run.run_pytest", one_run)
    monkeypatch.setattr("conformance.suite.providers.embedded.host.Host.check", lambda _host: None)
    return planned


def test_several_versions_give_one_table_and_the_worst_exit_code(cli, runs):
    runs["1.29"] = 1, report("v1.29.4", a="failed", b="unsupported")
    runs["1.99"] = 3, report(None, a="error", b="error")
    runs["1.34"] = 0, report("v1.34.3", a="passed", b="passed")
    code, out, _ = cli("run", "--cluster=embedded", "--tag=core", "--kubernetes-version=1.29,1.99,1.34")
    assert code == 3
    assert out.strip().splitlines() == [
        "SCENARIO  v1.29.4      1.99     v1.34.3",
        "a         failed       not run  passed",
        "b         unsupported  not run  passed",
        "RESULT    failed       not run  conformant",
    ]


def test_a_signal_stops_the_later_versions_too(cli, runs):
    runs |= {"1.33": (130, None), "1.34": (0, None)}
    assert cli("run", "--cluster=embedded", "--tag=core", "--kubernetes-version=1.33,1.34").code == 130
    assert list(runs) == ["1.34"]


def test_each_version_is_compared_with_its_own_baseline(cli, runs, tmp_path):
    for version, outcome in (("1.33", "unsupported"), ("1.34", "passed")):
        write_reports(report(version, a="passed", b=outcome), {}, tmp_path / version)
        runs[version] = 0, report(version, a="passed", b="unsupported")
    flags = ("--cluster=embedded", "--tag=core", "--kubernetes-version=1.33,1.34", f"--baseline={tmp_path}")
    code, out, _ = cli("run", *flags)
    assert (code, out.count("no coverage lost"), out.count("1 lost")) == (1, 1, 1)
