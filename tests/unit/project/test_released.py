"""What a release's user docs showed is still offered: names, arguments, fields, commands, flags and fixtures.

saved/interface-1.json holds those lines of `python -m tests.unit.project.test_released` that the README, the
manual and the examples showed at that release. Any other name may change.
"""

import dataclasses
import enum
import inspect
import json
import re
import subprocess
import sys

import click
import pytest

import conformance
from conformance import cli
from tests.checkout import ROOT, SAVED


def parameters(function):
    """Each with its place, if it may be given by position."""
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        how = place if one.kind is one.POSITIONAL_OR_KEYWORD else one.kind.description
        is_required = one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        yield f"({one.name}: {how}, {'required' if is_required else 'optional'})"


def members(value):
    if isinstance(value, enum.EnumType):
        return [f".{member.name} = {member.value}" for member in value]
    if inspect.isclass(value) and issubclass(value, Exception):
        return [f" is a {base.__name__}" for base in value.__mro__]
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return [*parameters(value), *(f".{name}" for name in (*dir(value), *fields) if not name.startswith("_"))]


def python_names():
    for name in conformance.__all__:
        yield from (f"conformance.{name}{text}" for text in ("", *members(getattr(conformance, name))))


def commands(command=cli.conformance, path="conformance"):
    yield path
    for option in command.params:
        form = "switch" if getattr(option, "is_flag", False) else "value"
        names = option.opts if isinstance(option, click.Option) else [f"argument of {option.nargs}"]
        yield from (f"{path} {name}: {form}" for name in names)
        yield from (f"{path} {name}: repeats" for name in names if option.multiple)
        if isinstance(option.default, str):
            yield f"{path} {names[0]}: default {option.default}"
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def pytest_names():
    """In the checkout, where each flag also goes without its prefix."""
    program = """
import pytest
for flag in ("--help", "--fixtures"):
    pytest.main(["-p", "no:pytest-kind", "-p", "no:cacheprovider", "examples/plain_tests", flag])
"""
    text = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    ours = text.partition("pending-conformance:\n")[2].partition("\n\n")[0]
    yield from (f"pytest {flag}" for flag in re.findall(r"(?m)^  (--[\w-]+)", ours))
    yield from (f"pytest {name}" for name in re.findall(r"(?m)^conformance_\w+", text))


def interface():
    return sorted({*python_names(), *commands(), *pytest_names()})


@pytest.fixture(scope="module")
def now():
    return set(interface())


@pytest.mark.parametrize("saved", sorted(SAVED.glob("interface-*.json")), ids=lambda path: path.stem)
def test_all_that_was_documented_is_still_there_and_needs_no_new_argument(saved, now):
    released = set(json.loads(saved.read_text()))
    assert sorted(released - now) == []
    callables = {line.partition("(")[0] for line in released if "(" in line}
    required = (line for line in now - released if line.endswith(", required)"))
    assert [line for line in required if line.partition("(")[0] in callables] == []


if __name__ == "__main__":
    print(json.dumps(interface(), indent=0))
