"""The limits of the one reader, through each command that reads a file."""

import gzip
import json
import re
import sys

import pytest
import yaml

from benchmarks.bad_files import BAD_FILES, BAD_VALUES, commands_for, write
from conformance.files import reading, yaml_loader
from conformance.files.reading import read_text
from conformance.files.yaml_loader import load_yaml, yaml_documents

# One for each reader. The benchmark tries every command.
COMMANDS = ("doctor", "fit -f", "lint", "diff")


@pytest.fixture(scope="module", params=[name for name, bad in BAD_FILES.items() if not bad.is_large])
def bad(request, tmp_path_factory):
    make, cause, _ = BAD_FILES[request.param]
    write(file := tmp_path_factory.mktemp("bad") / "file.yaml", make())
    return file, cause


@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_file_is_refused_with_its_cause(cli, bad, command, monkeypatch):
    monkeypatch.setattr(reading, "FREE_INFLATION", 1 << 20)
    file, cause = bad
    code, out, err = cli(*commands_for(file)[command])
    assert (code, out, len(err.splitlines())) == (3, "", 1)
    assert command == "diff" or re.search(f"{cause}|inflates", err)


def test_only_the_values_that_are_held_at_once_are_counted(monkeypatch):
    monkeypatch.setattr(yaml_loader, "MOST_VALUES", 20)
    items, documents = b"items:\n" + b"- [1, 2, 3]\n" * 10, b"--- [1, 2, 3]\n" * 10
    assert len([*yaml_documents(items), *yaml_documents(documents)]) == 11
    with pytest.raises(reading.InputError, match="over 20 values in one object"):
        list(yaml_documents(items.replace(b"items", b"other")))
    with pytest.raises(reading.InputError, match="over 20 values"):
        load_yaml(documents)


def test_yaml_has_a_lower_limit_than_json(cli, pipe, monkeypatch):
    monkeypatch.setattr(reading, "MOST_YAML_BYTES", 20)
    pipe('{"apiVersion": "v1", "kind": "PodList", "items": []}')
    assert cli("doctor", "--from", "-").code == 0
    pipe("apiVersion: v1\nkind: PodList\nitems: []")
    assert "more than 20 bytes" in cli("doctor", "--from", "-").err


@pytest.mark.parametrize("command", COMMANDS)
def test_a_device_of_zeros_is_no_text(cli, command):
    code, _, err = cli(*commands_for("/dev/zero")[command])
    assert (code, "NUL bytes" in err) == (3, True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_past_the_limit_is_refused(cli, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(reading, "MOST_BYTES", 1000)
    (tmp_path / "big").write_bytes(pack(json.dumps({"kind": "List", "items": []}).encode() + b" " * 2000))
    code, _, err = cli("doctor", "--from", tmp_path / "big")
    assert (code, "more than 1000 bytes" in err) == (3, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```yaml\nkind: [List\n```", "not valid JSON or YAML"),
        ('{"kind": "List",}', "not valid JSON"),
        ('{"kind": "List", "note": "a}', "cut short"),
        ("It does not start.", "plain text"),
    ],
)
def test_a_slip_is_named(cli, pipe, text, cause):
    pipe(text)
    assert cause in cli("doctor", "--from", "-").err


@pytest.mark.parametrize("command", ["doctor", "fit -f"])
def test_an_empty_name_is_not_the_working_folder(cli, command):
    assert "Cannot use the file: its name is empty" in cli(*commands_for("")[command]).err


def test_closed_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert "Cannot use standard input: it is closed." in cli("doctor", "--from", "-").err


def test_a_manifest_may_be_as_deep_as_the_limit_and_no_deeper():
    assert reading.load_json(b"[" * 200 + b"]" * 200)
    assert load_yaml(b"[" * 200 + b"]" * 200)
    for load in (reading.load_json, load_yaml):
        with pytest.raises(reading.InputError, match="nested over 200 deep"):
            load(b"[" * 201 + b"]" * 201)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_character_may_lie_across_two_chunks(tmp_path, encoding):
    text = "a: " + "é€😀" * 300_000
    (tmp_path / "text").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "text") == text.encode()


@pytest.mark.parametrize("amount", ["Gi", ".", "+", "", "e3", "-.m"])
def test_a_request_with_no_number_is_refused(cli, amount):
    code, _, err = cli("fit", "--requests", f"memory={amount}")
    assert (code, "has no number" in err) == (3, True)


def test_yaml_means_what_it_means_to_pyyaml():
    text = b"""
    base: &base {a: 1, b: [yes, ~, 0x1f, 0o7, 010, 1_000, 1.5e+3, 1e3, "2", !!str 3, !!int "4", ! 5]}
    other: &other {a: 2, c: 3}
    merged: {c: 4, <<: [*base, *other], "d": <<d}
    items: [&item {k: v}, *item, [[]], {items: [1]}]
    text: |
      kept
    """
    assert load_yaml(text) == [yaml.safe_load(text)] == [json.loads(one) for one in yaml_documents(text)]


def test_yaml_keys_become_text_as_in_kubernetes():
    assert load_yaml(b"{80: a, on: b, 2026-06-01: c}") == [{"80": "a", "true": "b", "2026-06-01": "c"}]


@pytest.mark.parametrize("name", BAD_VALUES)
def test_a_bad_value_is_refused_with_its_cause(cli, name, tmp_path, monkeypatch):
    commands, cause, files = BAD_VALUES[name]
    monkeypatch.chdir(tmp_path)
    for file, content in files.items():
        write(tmp_path / file, content)
    for command in commands:
        code, out, err = cli(*command.split())
        assert (code, out, len(err.splitlines())) == (3, "", 1)
        assert cause in err
