"""The command as a process: standard streams that are closed or full, and failures that nobody foresaw."""

import json
import os
import subprocess
import sys

import click
import pytest

from conformance.cli import invoke
from conformance.errors import ClusterError, InputError
from tests.objects import wedged

COMMAND = f"{sys.executable} -m conformance"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "stuck.json").write_text(json.dumps(wedged()))

    def shell(command, **options):
        done = subprocess.run(command, shell=True, cwd=tmp_path, stderr=subprocess.PIPE, text=True, **options)
        return done.returncode, done.stderr.splitlines()

    return shell


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("doctor --from stuck.json >/dev/full", "No space left on device"),
        ("doctor --from stuck.json -o json >&-", "it is closed"),
        ("--help >/dev/full", "No space left on device"),
    ],
)
def test_output_that_cannot_be_written_is_exit_3(run, arguments, cause):
    said = f"error: Cannot write to standard output: {cause}. Check where it leads."
    assert run(f"{COMMAND} {arguments}") == (3, [said])


def test_so_is_a_pipe_whose_reader_has_gone(run):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        code, (said,) = run(f"{COMMAND} doctor --from stuck.json", stdout=pipe)
    assert (code, "it is closed" in said) == (3, True)


def test_input_that_is_closed_is_exit_3(run):
    code, (said,) = run(f"{COMMAND} doctor --from - <&-")
    assert (code, "standard input" in said) == (3, True)


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_error_that_cannot_be_written_keeps_its_exit_code(run, redirection):
    assert run(f"{COMMAND} doctor --from absent.json {redirection}") == (3, [])


def test_a_failure_that_was_not_foreseen_is_one_line_unless_its_traceback_is_asked_for(run):
    broken = f"{sys.executable} -c 'import conformance.cli as m; m.invoke = lambda *_: {{}}[7]; m.main()'"
    code, (said,) = run(broken)
    assert (code, "KeyError(7)" in said, "CONFORMANCE_TRACEBACK=1" in said) == (3, True, True)
    assert "Traceback" in run(f"CONFORMANCE_TRACEBACK=1 {broken}")[1][0]


@pytest.mark.parametrize(
    ("error", "lines"),
    [
        (InputError("'1\nok' is bad.", "So is this."), ["error: '1\\nok' is bad.", "So is this."]),
        (ClusterError("It wrote:\nok\x1b\n  more"), ["error: It wrote:", "  ok\\x1b", "  more"]),
        (click.ClickException("'1\nok' is bad."), ["Error: '1\\nok' is bad."]),
    ],
)
def test_a_newline_in_foreign_text_starts_no_line_that_could_be_ours(capsys, error, lines):
    def fail():
        raise error

    assert invoke(click.Command("fail", callback=fail), "fail", []) == 3
    assert capsys.readouterr().err.splitlines() == lines


def test_the_timeout_of_wait_bounds_a_manifest_that_never_ends(run):
    reader, writer = os.pipe()
    with os.fdopen(reader) as pipe, os.fdopen(writer, "w"):
        code, (said,) = run(f"{COMMAND} wait -f - --timeout 1s", stdin=pipe, timeout=60)
    assert (code, "before the manifests had ended" in said) == (3, True)
