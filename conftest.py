"""In a checkout, pytest takes the flags of `conformance run` too: pytest checks -n 8 --cluster kind."""

import pytest

from conformance.session.options import add_options


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, prefix="")
