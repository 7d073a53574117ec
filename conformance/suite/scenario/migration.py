"""Brings a scenario from before variables up to format 1, in which `${var.NAME}` must have a value."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from conformance.files.source import Place, Source, map_text
from conformance.suite.scenario.variables import VARIABLE, Variables

_SINCE_VARIABLES = {"format", "vars", "matrix", "setup", "helm", "kustomize", "assert", "run", "forEach"}
# Here such text may be meant for some other program.
_FILE_TEXT = {"data", "stringData", "annotations"}
_FREE_TEXT = {*_FILE_TEXT, "command", "args", "env"}


class Unfilled(NamedTuple):
    """A variable with no value that was kept as text, for `lint` to name."""

    message: str
    # Whether it stands where files for other programs do, such as Terraform's.
    is_in_a_file: bool


def predates_variables(scenario: Mapping[str, Any]) -> bool:
    steps = scenario["steps"] if isinstance(scenario.get("steps"), list) else ()
    return all(_SINCE_VARIABLES.isdisjoint(one) for one in (scenario, *steps) if isinstance(one, dict))


def migrate(source: Source, variables: Variables) -> list[Unfilled]:
    """Escapes each such variable in the file's documents."""
    unfilled = []

    def escape(number: int, text: str, place: Place) -> str:
        def escaped(match: re.Match[str]) -> str:
            if match["full_name"] in variables.values:
                return match[0]
            if not match["escape"]:
                error = source.error_at(source.line(place, number), variables.why_unset(match))
                way_out = f"If it is meant as text, add 'format: 1' to the scenario and write '${match[0]}'."
                unfilled.append(Unfilled(f"{error} {way_out}", not _FILE_TEXT.isdisjoint(place)))
            return f"${match[0]}"

        return text if _FREE_TEXT.isdisjoint(place) else VARIABLE.sub(escaped, text)

    source.documents = [map_text(one, partial(escape, number)) for number, one in enumerate(source.documents)]
    return unfilled
