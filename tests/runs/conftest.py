"""Whole runs of `conformance run` as a child process, and what they leave on the host.

They use kind when TEST_NODE_IMAGE is set, and else the embedded cluster.
"""

import signal
import tempfile
from pathlib import Path

import pytest

from tests.runs.host import Host


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        yield host
        for run in host.runs:
            run.close(signal.SIGTERM)
