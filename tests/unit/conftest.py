from typing import NamedTuple

import pytest

from conformance.cli import conformance, invoke


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        code = invoke(conformance, "conformance", [str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return run
