"""What is put off or cut short for speed gives the same result."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from conformance import diagnose
from conformance.cli import conformance
from conformance.report.diagnosis import print_diagnosis


def test_each_command_is_listed_with_the_first_sentence_of_its_help(cli):
    listed = " ".join(cli("--help").out.split())
    for name, command in conformance.commands.items():
        assert f"{name} {command.get_short_help_str(100)}" in listed


def test_doctor_imports_no_other_command():
    script = "import sys, conformance.cli as cli; cli.conformance.commands['doctor']; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"conformance.cli.run", "conformance.suite"} & set(loaded)


def test_help_loads_neither_the_classifier_nor_its_decoder():
    script = "import sys, conformance.cli as c; c.invoke(c.conformance, 'c', ['-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"conformance.classifier", "msgspec"} & set(loaded)


@pytest.mark.parametrize("text", ["plain", "\x1b[2J", "\x7f", "\x9b", "é", "\U0001f600"], ids=ascii)
def test_json_is_printable_ascii(text, capsys):
    print_diagnosis(replace(diagnose([]), summary=text), "json", verbose=False)
    printed = capsys.readouterr().out
    assert printed.isascii()
    assert all(map(str.isprintable, printed.split("\n")))
    assert json.loads(printed)["summary"] == text
