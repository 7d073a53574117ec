"""What a release offered is still offered: names, arguments, fields, commands, flags and fixtures.

saved/interface-1.json is the output of `python -m tests.unit.project.test_released` at that release.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import re
import subprocess
import sys

import click
import msgspec
import pytest

from conformance.cli import conformance
from tests.checkout import ROOT, SAVED

PACKAGES = ("conformance", "conformance.classifier", "conformance.files")


def parameters(function):
    """Each as its name, its place if it may be given by position, and its default."""
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        how = place if one.kind is one.POSITIONAL_OR_KEYWORD else one.kind.description
        default = "required" if one.default is one.empty else re.sub(r"<.*>", "<object>", repr(one.default))
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) or isinstance(one.default, msgspec.Struct):
            default = "optional"
        yield f"({one.name}: {how}, {default})"


def members(value):
    if isinstance(value, enum.EnumType):
        yield from (f".{member.name} = {member.value}" for member in value)
    elif inspect.isclass(value) and issubclass(value, Exception):
        yield from (f" is a {base.__name__}" for base in value.__mro__)
    else:
        yield from parameters(value)
    for name, member in vars(value).items() if inspect.isclass(value) else ():
        if not name.startswith("_") and not isinstance(member, enum.Enum):
            yield f".{name}"
            if callable(method := getattr(value, name)):
                yield from (f".{name}{text}" for text in parameters(method))
    if dataclasses.is_dataclass(value):
        yield from (f".{field.name}" for field in dataclasses.fields(value))


def python_names():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield from (f"{package.__name__}.{name}{text}" for text in ("", *members(getattr(package, name))))


def commands(command=conformance, path="conformance"):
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
class Print:
    def pytest_configure(self, config):
        print(*(f"option.{name}" for name in vars(config.option)), sep="\\n")
for flag in ("--help", "--fixtures"):
    pytest.main(["-p", "no:pytest-kind", "-p", "no:cacheprovider", "examples/plain_tests", flag], [Print()])
"""
    text = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    ours = text.partition("pending-conformance:\n")[2].partition("\n\n")[0]
    yield from (f"pytest {flag}" for flag in re.findall(r"(?m)^  (--[\w-]+)", ours))
    yield from (f"pytest {name}" for name in re.findall(r"(?m)^(?:option\.)?conformance_\w+", text))


def interface():
    return sorted({*python_names(), *commands(), *pytest_names()})


@pytest.fixture(scope="module")
def now():
    return set(interface())


@pytest.mark.parametrize("saved", sorted(SAVED.glob("interface-*.json")), ids=lambda path: path.stem)
def test_all_that_was_released_is_still_there_and_needs_no_new_argument(saved, now):
    released = set(json.loads(saved.read_text()))
    assert sorted(released - now) == []
    callables = {line.partition("(")[0] for line in released}
    required = (line for line in now - released if line.endswith(", required)"))
    assert [line for line in required if line.partition("(")[0] in callables] == []


if __name__ == "__main__":
    print(json.dumps(interface(), indent=0))
