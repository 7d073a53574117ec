"""What a user of a shell expects."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.objects import wedged

COMMAND = Path(sys.executable).with_name("conformance")


def test_bash_completes_a_command_and_a_flag():
    script = """
        source <(conformance completion bash)
        COMP_WORDS=(conformance do) COMP_CWORD=1; _conformance_completion conformance
        COMP_WORDS=(conformance run --cluster em) COMP_CWORD=3; _conformance_completion conformance
        echo "${COMPREPLY[*]}"
    """
    environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "doctor embedded\n"


@pytest.mark.parametrize(("settings", "is_red"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_declined_and_a_pipe_gets_none(tmp_path, settings, is_red):
    (tmp_path / "pod.json").write_text(json.dumps(wedged()))
    command = [COMMAND, "doctor", "--from", tmp_path / "pod.json", "--grace", "0s"]
    environment = {"TERM": "xterm", **settings}
    ours, theirs = pty.openpty()
    subprocess.run(command, stdout=theirs, env=environment, check=False)
    shown = os.read(ours, 1 << 16)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert (b"ImageNotFound" in shown, b"31m" in shown) == (True, is_red)
    assert b"\x1b" not in subprocess.run(command, capture_output=True, env=environment, check=False).stdout
