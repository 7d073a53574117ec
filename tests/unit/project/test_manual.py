"""The manual, as far as it can be checked with no cluster. tests/apart/test_manual.py runs its commands."""

import re

import pytest

from conformance.cli import conformance
from tests import manual


@pytest.mark.parametrize("words", [one for one in manual.commands() if "--version" not in one], ids=" ".join)
def test_a_command_has_only_flags_and_values_that_exist(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("my-scenarios", "pending-scenarios", "examples/chart/faults/values"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("charts.yaml", "examples/chart/faults/values/missing-key.yaml"):
        (tmp_path / name).touch()
    command, arguments = conformance, words[1:]
    while arguments and arguments[0] in getattr(command, "commands", ()):
        command = command.commands[arguments.pop(0)]
    assert command.make_context("conformance", arguments).command is not conformance


def test_every_command_and_flag_is_in_the_manual():
    text = "".join(page.read_text() for page in manual.PAGES)
    flags = [option.opts for command in conformance.commands.values() for option in command.params]
    assert [name for name in conformance.commands if f"conformance {name}" not in text] == []
    assert [
        names for names in flags if names[0].startswith("-") and not any(name in text for name in names)
    ] == []


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in headings]


LINKS = [
    (page, link) for page in manual.PAGES for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
]


@pytest.mark.parametrize(("page", "link"), LINKS, ids=lambda one: getattr(one, "name", one))
def test_a_link_leads_somewhere(page, link):
    path, _, heading = link.partition("#")
    target = page.parent / path if path else page
    assert target.exists()
    assert not heading or heading in anchors_of(target)


def test_the_settings_example_is_taken(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (settings,) = [block for block in manual.blocks("toml") if "tool.conformance" in block]
    (tmp_path / "pyproject.toml").write_text(settings)
    assert cli("explain").code == 0
