"""The report files, and the difference between two runs."""

import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from markdown_it import MarkdownIt

from conformance.report.files import read_report, write_reports
from conformance.report.results import ClusterSummary, Outcome, ScenarioResult, summarize
from conformance.scenario.record import Moment
from conformance.scenario.wordings import wordings
from tests.objects import *

HOSTILE = '<img src=x onerror="alert(1)"> | [a](http://a.test) \x1b[2J\x00 ]]> ```\n````\n# <script>&amp;'


def report_of(*scenarios):
    return summarize(ClusterSummary("kind", "v1.34.3"), scenarios)


def tags_in(html):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _attributes: tags.append(tag)
    parser.feed(html)
    return tags


def written(folder, text):
    folder.mkdir()
    moment = Moment(1.0, 3, text, "wait", "WORKLOAD_STARTING", "Creating")
    results = [ScenarioResult(text, o, 1.5, text, text, text, (moment,), (text,)) for o in Outcome]
    write_reports(report_of(*results), {}, folder)
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_text_from_the_cluster_stays_text_in_every_report(tmp_path):
    plain, hostile = written(tmp_path / "plain", "plain"), written(tmp_path / "hostile", HOSTILE)
    markdown = MarkdownIt().enable("table").render
    assert tags_in(hostile["report.html"]) == tags_in(plain["report.html"])
    assert tags_in(markdown(hostile["summary.md"])) == tags_in(markdown(plain["summary.md"]))
    assert json.loads(hostile["report.json"])["scenarios"][0]["message"] == HOSTILE
    assert not any("\x1b" in text for text in hostile.values())

    suite = ElementTree.fromstring(hostile["junit.xml"]).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert suite.find("testcase/failure").text.endswith("# <script>&amp;")


def test_a_report_of_the_first_format_opens_whole():
    saved = Path(__file__).with_name("saved") / "report-1.json"
    assert json.loads(msgspec.json.encode(read_report(saved))) == json.loads(saved.read_text())


@pytest.fixture
def diff(cli, tmp_path):
    def run(*sides):
        for name, scenarios in zip(("before", "after"), sides, strict=True):
            (tmp_path / name).mkdir()
            write_reports(
                report_of(ScenarioResult("steady", Outcome.PASSED), *scenarios), {}, tmp_path / name
            )
        return cli("diff", tmp_path / "before", tmp_path / "after/report.json")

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
    ],
)
def test_a_change_of_outcome(diff, was, now, heading, code):
    ran = diff(
        *([] if outcome == "absent" else [ScenarioResult("a", Outcome(outcome))] for outcome in (was, now))
    )
    assert ran.code == code
    assert f"{heading} (1):\n  a ({was} -> {now})" in ran.out
    assert "steady" not in ran.out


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
