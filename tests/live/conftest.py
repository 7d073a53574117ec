"""`doctor` and `snapshot` as child processes, against the run's real cluster."""

import pytest

from tests.tooling.shell import Shell


@pytest.fixture(scope="session")
def sh(conformance_cluster):
    return Shell(conformance_cluster.kubeconfig)
