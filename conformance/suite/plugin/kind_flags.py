"""pytest-kind's flags come with it into every run, and one that nobody read would be taken to apply."""

from dataclasses import replace

import pytest

from conformance.errors import InputError
from conformance.suite.settings import Settings

# pytest-kind's flags that stand for none of ours, with the way out of each.
_KIND_REFUSALS = {
    "--cluster-name": "Each run's cluster has a name of its own, so leave it out.",
    "--keep-cluster": "Use --conformance-keep, or `conformance up` with --conformance-reuse.",
    "--kind-bin": "Put that kind on PATH.",
    "--kind-kubectl-bin": "The suite uses no kubectl, so leave it out.",
}


def with_kind_flags(settings: Settings, config: pytest.Config) -> Settings:
    for flag, way_out in _KIND_REFUSALS.items():
        if config.getoption(flag) not in (None, False, "pytest-kind"):
            raise InputError(f"{flag} is pytest-kind's, and does nothing for these tests. {way_out}")
    image, kubeconfig = config.getoption("--kind-image"), config.getoption("--kubeconfig")
    if image and settings.node_image not in (None, image):
        raise InputError("--kind-image and --conformance-node-image differ. Give only one.")
    return replace(
        settings, node_image=settings.node_image or image, kubeconfig=settings.kubeconfig or kubeconfig
    )
