"""What a user of kubectl, a shell and pyproject.toml expects."""

import json
import os
import pty
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from conformance.clusters.cache import cached
from conformance.clusters.workspace import Workspace
from tests.objects import ago, wedged

COMMAND = Path(sys.executable).with_name("conformance")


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


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('[tool.conformance.run]\nclustr = "kind"', "Did you mean 'cluster'"),
        ('[tool.conformance]\ngrace = "1m"', "[tool.conformance.run]"),
        ("[tool.conformance.run]\nkubernetes-version = 1.30", "text in quotes"),
        ('[tool.conformance.run]\ncluster = "existing"', "as the flag --cluster"),
        ('[tool.conformance.doctor]\nkubeconfig = "theirs"', "as the flag --kubeconfig"),
        ("[tool.conformance.run", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, project, text, hint):
    project(text)
    code, _, err = cli("explain")
    assert (code, hint in err, "pyproject.toml" in err) == (3, True, True), err


def test_bash_completes_a_command_and_a_flag():
    script = """
        source <(conformance completion bash)
        COMP_WORDS=(conformance do) COMP_CWORD=1; _conformance_completion conformance
        COMP_WORDS=(conformance run --cluster em) COMP_CWORD=3; _conformance_completion conformance
        echo "${COMPREPLY[*]}"
    """
    environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "doctor embedded\n"


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(("settings", "is_red"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_declined_and_a_pipe_gets_none(settings, is_red):
    command = [COMMAND, "doctor", "--from", "pod.json", "--grace", "0s"]
    environment = {"TERM": "xterm", **settings}
    ours, theirs = pty.openpty()
    subprocess.run(command, stdout=theirs, env=environment, check=False)
    shown = os.read(ours, 1 << 16)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert (b"ImageNotFound" in shown, b"31m" in shown) == (True, is_red)
    assert b"\x1b" not in subprocess.run(command, capture_output=True, env=environment, check=False).stdout


def test_clearing_the_cache_spares_other_files_and_a_run_that_is_going(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CONFORMANCE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    ours = cached("kind-1", lambda folder: (folder / "kind").write_bytes(bytes(3_000_000)))
    theirs = [tmp_path / name for name in ("downloads/film", "kind-notes/plan", "poetry/x")]
    for path in theirs:
        path.parent.mkdir()
        path.touch()
    (tmp_path / "poetry.lock").touch()
    assert cli("cache").out.split()[1:] == ["3", "MB", "kind-1", "3", "MB"]

    going = Workspace.create()
    assert "is going" in cli("cache", "clear").err
    going.remove()
    assert cli("cache", "clear").code == 0
    assert (ours.exists(), all(path.exists() for path in theirs)) == (False, True)


def test_a_download_goes_through_the_proxy_and_its_failure_names_the_settings(tmp_path):
    fetch = (
        "from conformance.clusters.cache import conda_packages; conda_packages('kind-1', ['kubernetes-kind'])"
    )
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        settings = {
            "HTTPS_PROXY": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "CONFORMANCE_CACHE_DIR": tmp_path,
        }
        child = subprocess.Popen(
            [sys.executable, "-c", fetch], env=settings, stderr=subprocess.PIPE, text=True
        )
        with proxy.accept()[0] as connection:
            assert connection.recv(8) == b"CONNECT "
    assert "HTTPS_PROXY and SSL_CERT_FILE" in child.communicate()[1]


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
    code, _, err = cli(command)
    assert (code, err.splitlines()[-1]) == (
        3,
        f"'{value}' is set in pyproject.toml, under [tool.conformance.{command}].",
    )
    assert "pyproject.toml" not in cli("explain", "nothing").err
