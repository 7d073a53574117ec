"""Defaults for flags in pyproject.toml."""

import json

import pytest

from tests.checkout import bundled
from tests.objects import ago, wedged


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pod.json").write_text(json.dumps(wedged(age="1m")))
    return (tmp_path / "pyproject.toml").write_text


def test_settings_give_defaults_and_a_flag_beats_them(cli, project):
    doctor = ("doctor", "--from", "pod.json", "--now", ago("0s"))
    assert cli(*doctor).code == 0
    project(
        '[tool.conformance.doctor]\ngrace = "10s"\noutput = "json"\n[tool.conformance.list]\ntag = "queue"'
    )
    assert json.loads(cli(*doctor).out)["verdict"] == "stuck"
    assert cli(*doctor, "--grace", "1h").code == 0
    assert len(cli("list").out.splitlines()) == 3


def test_a_setting_that_chooses_what_is_asked_about_is_announced_where_it_is_used(cli, project):
    project(
        '[tool.conformance.doctor]\nnamespace = "team"\ngrace = "1s"\n[tool.conformance.wait]\nall = true'
    )
    assert cli("doctor", "--from", "pod.json").err == 'Using namespace = "team" from pyproject.toml.\n'
    assert cli("doctor", "--from", "pod.json", "-n", "team").err == ""


def test_settings_choose_the_scenarios(cli, project):
    project(f'[tool.conformance.lint]\npaths = ["{bundled("bad-image")}"]')
    assert cli("lint").out == "No mistake in 1 scenario.\n"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('[tool.conformance.run]\nclustr = "kind"', "Did you mean 'cluster'"),
        ('[tool.conformance]\ngrace = "1m"', "[tool.conformance.run]"),
        ("[tool.conformance.run]\nkubernetes-version = 1.30", "text in quotes"),
        ('[tool.conformance.run]\ncluster = "existing"', "as the flag --cluster"),
        ('[tool.conformance.doctor]\nkubeconfig = "theirs"', "as the flag --kubeconfig"),
        ('[tool.conformance.doctor]\nfrom = "pod.json"', "as the flag --from"),
        ('[tool.conformance.fit]\nnow = "2020-01-01T00:00:00Z"', "as the flag --now"),
        ("[tool.conformance.run]\ndry-run = true", "as the flag --dry-run"),
        ("[tool.conformance.run", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, project, text, hint):
    project(text)
    code, _, err = cli(next((name for name in ("doctor", "fit") if name in text), "run"), "--help")
    assert (code, hint in err, "pyproject.toml" in err) == (3, True, True), err


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [
        ("doctor", "grace", "5"),
        ("doctor", "output", "xml"),
        ("run", "shard", "0/2"),
        ("run", "tag", "cor"),
        ("run", "paths", "absent"),
        ("run", "patience", "0"),
    ],
)
def test_a_bad_value_is_traced_to_the_settings(cli, project, command, key, value):
    project(f'[tool.conformance.{command}]\n{key} = "{value}"')
    # Should a value be passed over, no cluster must start.
    code, _, err = cli(command, *(["--dry-run"] if command == "run" else ["--from", "pod.json"]))
    assert (code, err.splitlines()[-1]) == (
        3,
        f"'{value}' is set in pyproject.toml, under [tool.conformance.{command}].",
    )
    assert "pyproject.toml" not in cli("explain", "nothing").err
