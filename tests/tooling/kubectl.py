"""A real kubectl, which the product itself never needs."""

from conformance.suite.providers.conda import conda_packages

# The newest that conda-forge has, and so the one that these tests run.
VERSION = "1.34.3"


def kubectl_path(version=VERSION):
    return conda_packages(f"kubectl-{version}", [f"kubernetes-client=={version}"]) / "bin" / "kubectl"
