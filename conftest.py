"""In a checkout, pytest takes the flags of `conformance run` too: pytest checks -n 8 --cluster kind."""

import pytest

from pytest_conformance.config import add_options


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    # pytest-kind defines --kubeconfig, and the plugin then reads it from there.
    add_options(parser, prefix="", without="kubeconfig" if pluginmanager.has_plugin("pytest-kind") else "")
