"""The difference between two runs."""

import os
import re

import pytest

from conformance.report.files import read_report, write_reports
from conformance.report.results import ClusterSummary, Outcome, ScenarioResult, Stage, summarize
from conformance.suite.record import wordings
from tests.checkout import SAVED, bundled
from tests.objects import bound, event, live, node, snapshot_of

STEADY = ScenarioResult("steady", Outcome.PASSED)


@pytest.fixture
def diff(cli, tmp_path):
    def run(*sides, flags=(), steady=(STEADY,)):
        for name, scenarios in zip(("before", "after"), sides, strict=True):
            report = summarize(ClusterSummary("kind", "v1.34.3"), [*steady, *scenarios])
            write_reports(report, {}, tmp_path / name)
        return cli("diff", tmp_path / "before", tmp_path / "after/report.json", *flags)

    return run


@pytest.mark.parametrize(
    ("was", "now", "heading", "code"),
    [
        ("passed", "failed", "Regressions", 1),
        ("passed", "error", "Regressions", 1),
        ("absent", "failed", "Regressions", 1),
        ("passed", "unsupported", "Lost or no longer supported", 1),
        ("failed", "absent", "Lost or no longer supported", 1),
        ("failed", "error", "Still failing", 0),
        ("failed", "passed", "Fixes", 0),
        ("unsupported", "passed", "Newly covered", 0),
        ("passed", "waived", "Waived", 0),
        ("waived", "failed", "Still failing", 0),
        ("waived", "passed", "Fixes", 0),
    ],
)
def test_a_change_of_outcome(diff, was, now, heading, code):
    ran = diff(
        *([] if outcome == "absent" else [ScenarioResult("a", Outcome(outcome))] for outcome in (was, now))
    )
    assert ran.code == code
    assert f"{heading} (1):\n  a ({was} -> {now})" in ran.out
    assert "steady" not in ran.out


@pytest.mark.parametrize(
    ("was", "now", "code", "words"),
    [
        ("error error", "error error", 3, "Nothing passed in the later run"),
        ("unsupported", "unsupported", 3, "Nothing passed in the later run"),
        ("error error", "passed failed", 3, "Nothing passed in the earlier run"),
        ("passed passed", "error error", 1, "2 regressed"),
        ("error error", "passed passed", 0, "No regression"),
    ],
)
def test_runs_in_which_nothing_passed_prove_nothing(diff, was, now, code, words):
    sides = (
        [ScenarioResult(f"s{number}", Outcome(outcome)) for number, outcome in enumerate(side.split())]
        for side in (was, now)
    )
    ran = diff(*sides, steady=())
    assert (ran.code, words in ran.out.splitlines()[-1]) == (code, True)


def timed(name, pulls, pool=None, starts=None):
    starts = starts or [0.5] * len(pulls)
    latency = {
        Stage.SCHEDULED: [0.02] * len(pulls),
        Stage.PULLED: [0.5 + pull for pull in pulls],
        Stage.STARTED: [0.5 + pull + start for pull, start in zip(pulls, starts, strict=True)],
    }
    return ScenarioResult(name, Outcome.PASSED, pool=pool, latency=latency, pull_seconds=tuple(pulls))


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ([1.0, 1.1, 1.2], [3.0, 3.3, 3.6], 1),
        ([1.0, 1.1, 1.2], [1.7, 1.9, 2.0], 0),
        ([1.0, 1.1, 1.2], [1.0, 1.1, 30], 0),
        ([0.02, 0.02, 0.03], [0.1, 0.1, 0.12], 0),
        ([1.0, 1.1, 4.0], [3.0, 3.3, 3.6], 0),
        ([3.0, 3.3, 3.6], [1.0, 1.1, 1.2], 0),
        ([1.0], [9.0], 3),
    ],
    ids=["thrice", "under the factor", "one outlier", "too brief", "overlapping", "faster", "one sample"],
)
def test_only_a_slowdown_beyond_noise_fails(diff, before, after, code):
    ran = diff([timed("a", before)], [timed("a", after)], flags=["--max-slowdown=2"])
    assert ran.code == code
    assert ("a: the image pull took 3.30s, up from 1.10s" in ran.out) == (code == 1)


def test_a_regression_is_told_by_its_complaint_and_cause(diff):
    message = "/opt/scenarios/a.yaml:20: Job/a is not as expected.\n\nMore."
    failed = ScenarioResult("a", Outcome.FAILED, message=message, code="CODE", cause="Cause")
    assert "  a (absent -> failed): Job/a is not as expected. [CODE: Cause]\n" in diff([], [failed]).out


def test_a_slow_pool_is_named_once_and_only_for_the_stage_that_is_slow(diff):
    def run(gpu):
        pulls = {"cpu": 1.0, "gpu": gpu}
        return [timed(f"{name}[{pool}]", [pulls[pool]], pool) for name in "abc" for pool in pulls]

    ran = diff(run(1.0), run(3.0), flags=["--max-slowdown=2"])
    assert ran.code == 1
    assert "Slower (1):\n  pool gpu: the image pull took 3.00s, up from 1.00s\n" in ran.out
    unasked = diff(run(1.0), run(3.0))
    assert (unasked.code, "Slower (1)" in unasked.out) == (0, True)


@pytest.mark.parametrize(("after", "code"), [([2.2, 2.3, 3.4], 0), ([4.2, 4.3, 5.4], 1)])
def test_repeats_that_all_miss_a_poll_are_noise(diff, after, code):
    sides = ([timed("a", [1.0] * 3, starts=starts)] for starts in ([1.1] * 3, after))
    assert diff(*sides, flags=["--max-slowdown=2"]).code == code


def test_other_scenarios_make_no_run_slower(diff):
    shared = [timed(name, [1.0]) for name in "abc"]
    heavy = [timed(name, [20.0]) for name in "uvwxyz"]
    assert diff(shared, [*shared, *heavy], flags=["--max-slowdown=2"]).code == 0


@pytest.mark.parametrize("factor", ["1", "0", "-2", "nan", "inf", "twice"])
def test_a_factor_that_means_nothing(diff, factor):
    ran = diff([], [], flags=[f"--max-slowdown={factor}"])
    assert (ran.code, "--max-slowdown" in ran.err) == (3, True)


def test_the_page_leads_with_what_changed_and_the_earlier_run_is_never_overwritten(diff, tmp_path):
    sides = [ScenarioResult("a", Outcome.PASSED)], [ScenarioResult("a", Outcome.UNSUPPORTED)]
    assert diff(*sides, flags=[f"--report-dir={tmp_path}/ticket"]).code == 1
    page = (tmp_path / "ticket/report.html").read_text()
    assert re.findall("<h[12]>(.*)</h", page)[:3] == [
        'pending-conformance: <span class="failed">worse than the baseline</span>',
        "Since the baseline",
        "What ran",
    ]
    assert [str(one) for one in read_report(tmp_path / "ticket").baseline.lost] == [
        "a (passed -> unsupported)"
    ]
    assert diff(*sides, flags=[f"--report-dir={tmp_path}/before"]).code == 3
    assert read_report(tmp_path / "before").result == "conformant"


@pytest.mark.parametrize(
    ("baseline", "folder"),
    [
        ("before", "before"),
        ("before/report.json", "before"),
        ("before", "link"),
        ("link/report.json", "before/absent/.."),
        ("before", "linked-file"),
        ("before", "hard-linked-file"),
    ],
)
@pytest.mark.parametrize(
    "command", ["diff {} after", "run --cluster=existing --kubeconfig=absent --baseline {}"]
)
def test_no_name_of_its_folder_gets_the_baseline_overwritten(
    diff, cli, tmp_path, monkeypatch, command, baseline, folder
):
    diff([], [ScenarioResult("a", Outcome.PASSED)])
    monkeypatch.chdir(tmp_path)
    earlier = tmp_path / "before/report.json"
    saved = earlier.read_bytes()
    (tmp_path / "link").symlink_to("before")
    for name, link in (("linked-file", os.symlink), ("hard-linked-file", os.link)):
        (tmp_path / name).mkdir()
        link(earlier, tmp_path / name / "report.json")
    own = [bundled("healthy-job")] if command.startswith("run") else []
    ran = cli(*command.format(baseline).split(), *own, "--report-dir", folder)
    assert (ran.code, "holds the earlier run" in ran.err, earlier.read_bytes()) == (3, True, saved)


def test_no_version_of_several_overwrites_the_baseline_of_another(cli, tmp_path):
    write_reports(summarize(ClusterSummary("kind", "v1.34.3"), [STEADY]), {}, tmp_path / "1.34")
    ran = cli(
        "run", "--kubernetes-version=1.33,1.34", f"--baseline={tmp_path}/1.34", f"--report-dir={tmp_path}"
    )
    assert (ran.code, "holds the earlier run" in ran.err, ran.out) == (3, True, "")


def test_a_run_that_was_stopped_has_no_regression_and_proves_nothing(diff):
    ran = diff([ScenarioResult("a", Outcome.PASSED)], [ScenarioResult("a", Outcome.NOT_RUN)])
    assert (ran.code, "Regressions" in ran.out, "stopped with 1 not run" in ran.out) == (3, False, True)


def test_a_report_of_the_first_format_is_a_baseline(cli, tmp_path):
    saved = SAVED / "report-1.json"
    assert cli("diff", saved, saved, "--report-dir", tmp_path).code == 0
    assert "Since the baseline" in (tmp_path / "report.html").read_text()


def test_a_wording_has_changed_only_if_the_runs_share_none(diff):
    before = {"changed": ["1 2 3 4 old 5"], "timing": ["first", "second"], "missed": ["x"]}
    after = {"changed": ["another", "1 2 3 4 new 5"], "timing": ["second"]}
    ran = diff(*([ScenarioResult("a", Outcome.PASSED, wordings=side)] for side in (before, after)))
    assert ran.code == 0
    assert "changed (1):\n  changed, in a\n    - ... 2 3 4 old 5\n    + ... 2 3 4 new 5\n" in ran.out


def test_names_numbers_and_times_are_no_part_of_a_wording():
    said = event(bound(), "Pulled", 'team/web-5d4b7c9f8-x7k2p_team on n1 got "x509" in 1m2.5s, 429 bytes')
    assert list(wordings(snapshot_of([node(), said], live(namespace="team")))) == [
        ("Pod event Pulled", '<namespace>/web-<x>-<x>_<namespace> on <node> got "x509" in <time>, <n> bytes')
    ]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"schema": 2}', '{"result": "conformant"}'])
def test_a_file_that_is_no_report(cli, tmp_path, text):
    (tmp_path / "report.json").write_text(text)
    code, _, err = cli("diff", tmp_path, tmp_path)
    assert (code, "--report-dir" in err) == (3, True)
