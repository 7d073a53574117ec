"""The tutorial's files and commands, taken from the page, print what the page shows."""

import doctest
import os
import re
import shlex
import sys

from tests.manual import TUTORIAL
from tests.runs.host import CLUSTER, LONGEST_RUN_SECONDS
from tests.tooling.background import Background

FILE = r"(?s)as `([\w.-]+)`:\n\n```yaml\n(.*?)```"
COMMAND = r"(?s)```console\n\$ conformance (.*?)\n(.*?)```"


def test_a_newcomer_sees_one_pass_and_one_failure(host):
    page, folder = TUTORIAL.read_text(), host.folder / "cwd"
    for name, text in re.findall(FILE, page):
        (folder / name).write_text(text)

    codes = []
    for arguments, shown in re.findall(COMMAND, page):
        words = [sys.executable, "-m", "conformance", *shlex.split(arguments)]
        if arguments.startswith("run "):
            words += CLUSTER
        options = {"cwd": folder, "env": os.environ | host.environment}
        command = Background(words, host.folder / "log", LONGEST_RUN_SECONDS, **options)
        host.runs.append(command)
        codes.append(command.wait())
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, command.output, flags), command.output

    assert codes == [0, 0, 1, 2]
    assert "ImageNotFound" in (folder / "reports/report.html").read_text()
