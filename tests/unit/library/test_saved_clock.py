"""The moment at which saved input is judged."""

import io
import json
import os
import sys
from datetime import UTC, datetime

import pytest

import conformance
from conformance.files import dump_snapshot
from tests.objects import NOW, ago, live, node, service, snapshot_of, wedged

# The failure is the newest time in it.
FAILED_AT = ago("1h")
STUCK_SINCE_THEN = json.dumps({"kind": "List", "items": [wedged()]})


@pytest.fixture
def saved(tmp_path):
    def save(text, at=FAILED_AT):
        (tmp_path / "saved.json").write_text(text)
        os.utime(tmp_path / "saved.json", (0, datetime.fromisoformat(at).timestamp()))
        return tmp_path / "saved.json"

    return save


def is_the_present(text):
    return abs((datetime.now(UTC) - datetime.fromisoformat(text)).total_seconds()) < 600


def test_a_pipe_is_judged_at_the_present(cli, pipe):
    pipe(STUCK_SINCE_THEN)
    found = json.loads(cli("doctor", "--from", "-", "-o", "json").out)
    assert (found["verdict"], is_the_present(found["now"])) == ("stuck", True)


def test_a_file_on_standard_input_is_still_a_file(cli, saved, monkeypatch):
    with saved(STUCK_SINCE_THEN).open("rb") as file:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file))
        assert json.loads(cli("doctor", "--from", "-", "-o", "json").out)["now"] == FAILED_AT


@pytest.mark.parametrize(
    ("modified", "expected"), [(ago("0s"), ("stuck", ago("0s"))), (ago("2h"), ("wait", FAILED_AT))]
)
def test_a_file_is_judged_when_it_was_saved_or_at_a_later_time_in_it(cli, saved, modified, expected):
    file = saved(STUCK_SINCE_THEN, modified)
    for source in (file, file.parent):
        found = json.loads(cli("doctor", "--from", source, "-o", "json").out)
        assert (found["verdict"], found["now"]) == expected


def test_no_file_was_saved_in_the_future(cli, saved):
    file = saved(STUCK_SINCE_THEN, "2200-01-01T00:00:00Z")
    assert is_the_present(json.loads(cli("doctor", "--from", file, "-o", "json").out)["now"])


def test_a_file_that_was_saved_in_the_grace_says_when_the_present_is_worse(cli, saved):
    file = saved(STUCK_SINCE_THEN)
    found = json.loads(cli("doctor", "--from", file, "-o", "json").out)
    assert (found["verdict"], found["now"]) == ("wait", FAILED_AT)
    code, out, _ = cli("doctor", "--from", file)
    assert code == 0
    assert f"as of {FAILED_AT}" in out
    assert "stuck by now: see --now now" in out
    assert cli("doctor", "--from", file, "--now", "now").code == 2


@pytest.mark.parametrize(
    ("objects", "flags"),
    [([service()], []), ([wedged()], ["--now", FAILED_AT]), ([wedged()], ["--grace", "999999h"])],
    ids=["all is well", "a time was given", "the present is no worse"],
)
def test_no_notice(cli, saved, objects, flags):
    assert "--now" not in cli("doctor", "--from", saved(json.dumps(objects)), *flags).out


def test_newest_overrules_a_pipe(cli, pipe):
    pipe(STUCK_SINCE_THEN)
    assert json.loads(cli("doctor", "--from", "-", "--now", "newest", "-o", "json").out)["now"] == FAILED_AT


def test_our_own_snapshot_keeps_its_time_even_in_a_pipe(cli, pipe):
    pipe(dump_snapshot(snapshot_of([wedged(age="1m")], live())))
    found = json.loads(cli("doctor", "--from", "-", "-o", "json").out)
    assert (found["verdict"], found["now"]) == ("wait", ago("0s"))


def test_our_own_snapshot_keeps_its_time_in_a_later_copy(cli, saved):
    file = saved(dump_snapshot(snapshot_of([wedged(age="1m")], live())), ago("-24h"))
    assert json.loads(cli("doctor", "--from", file, "-o", "json").out)["now"] == ago("0s")


def test_fit_has_the_same_clock(cli, saved):
    command = ["fit", "--requests", "cpu=1", "--from", saved(json.dumps([node(), wedged()])), "-o", "json"]
    assert json.loads(cli(*command).out)["now"] == FAILED_AT
    assert is_the_present(json.loads(cli(*command, "--now", "now").out)["now"])


def test_a_time_is_given_back_in_utc(cli, saved):
    found = cli(
        "doctor", "--from", saved(STUCK_SINCE_THEN), "--now", "2026-06-01T14:00:00+02:00", "-o", "json"
    )
    assert json.loads(found.out)["now"] == ago("0s")


@pytest.mark.parametrize("now", ["yesterday", "2026-06-01", "0001-01-01T00:00:00+05:00"])
def test_what_is_no_time_is_refused(cli, saved, now):
    assert cli("doctor", "--from", saved(STUCK_SINCE_THEN), "--now", now).code == 3


def test_the_library_judges_at_the_present_unless_told():
    assert conformance.diagnose([wedged()]).now > NOW
    assert conformance.diagnose([wedged()], now="newest").verdict == "wait"
    with pytest.raises(conformance.InputError, match="'now' or 'newest'"):
        conformance.diagnose([wedged()], now="soon")
