"""`${var.NAME}` and `${matrix.NAME}`, which are filled in as a file is loaded."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from conformance.errors import InputError, did_you_mean
from conformance.files.yaml_loader import MOST_ALIASED_BYTES
from conformance.suite.scenario.source import Place, Source

_VARIABLE = re.compile(r"(\$?)\$\{((var|matrix)\.([^}]*))\}")
_MOST_COMBINATIONS = 256
_WAY_OUT = {"var": "Add it to 'vars', or give --var {}=VALUE.", "matrix": "Add '{}' to 'matrix'."}
_NEWER_KEYS = {"format", "vars", "matrix", "setup", "helm", "kustomize", "assert", "run", "forEach"}
# In a file that is older than variables, such text here may be meant for some other program.
_FILE_TEXT = {"data", "stringData", "annotations"}
_FREE_TEXT = {*_FILE_TEXT, "command", "args", "env"}
_AS_TEXT = "If it is meant as text, add 'format: 1' to the scenario and write '${}'."


class Unfilled(NamedTuple):
    """A variable with no value, which a file with no `format` keeps as text."""

    message: str
    # Whether it stands where files for other programs do, such as Terraform's.
    is_in_a_file: bool


@dataclass(frozen=True)
class Variables:
    """One combination of a file's matrix."""

    values: Mapping[str, object]
    is_older_file: bool
    # The characters that variables have stood for so far, in any combination of the file.
    expanded: Counter[str] = field(default_factory=Counter)
    unfilled: list[Unfilled] = field(default_factory=list)

    @property
    def variant(self) -> str:
        """What tells its test from the others, as in [replicas=3]."""
        chosen = ((name.partition("."), value) for name, value in self.values.items())
        pairs = [f"{name}={_as_text(value)}" for (kind, _, name), value in chosen if kind == "matrix"]
        return f"[{','.join(pairs)}]" if pairs else ""

    def fill(self, source: Source, value: object, place: Place = (), document: int = 0) -> Any:
        """A variable that is a whole value keeps its type. `$${var.NAME}` is the text itself."""
        if isinstance(value, dict):
            return {
                _as_text(self.fill(source, key, [*place, key], document)): self.fill(
                    source, item, [*place, key], document
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.fill(source, item, [*place, index], document) for index, item in enumerate(value)]

        def value_of(match: re.Match[str]) -> object:
            escaped, full_name, kind, name = match.groups()
            is_text = self.is_older_file and full_name not in self.values and _FREE_TEXT.intersection(place)
            if not escaped and full_name not in self.values:
                hint = did_you_mean(full_name, self.values) or _WAY_OUT[kind].format(name)
                error = source.error_at(source.line(place, document), f"'{match[0]}' has no value. {hint}")
                if not is_text:
                    raise error
                message = f"{error} {_AS_TEXT.format(match[0])}"
                self.unfilled.append(Unfilled(message, not _FILE_TEXT.isdisjoint(place)))
            if is_text:
                return match[0]
            if escaped:
                return match[0][1:]
            self.expanded[kind] += len(_as_text(self.values[full_name]))
            if self.expanded.total() > MOST_ALIASED_BYTES:
                problem = (
                    f"Its variables expand to over {MOST_ALIASED_BYTES >> 20} MiB. Use fewer or smaller ones."
                )
                raise source.error_at(source.line(place, document), problem)
            return self.values[full_name]

        if not isinstance(value, str):
            return value
        whole = _VARIABLE.fullmatch(value)
        return value_of(whole) if whole else _VARIABLE.sub(lambda match: _as_text(value_of(match)), value)


def parse_variables(texts: Sequence[str]) -> dict[str, str]:
    for text in (text for text in texts if not re.match("[^=]+=", text)):
        raise InputError(f"--var: '{text}' sets nothing. Write NAME=VALUE, as in tag=1.2.")
    return dict(text.partition("=")[::2] for text in texts)


def variables_named(source: Source) -> set[str]:
    return {match[4] for _, text in source.texts() for match in _VARIABLE.finditer(text) if match[3] == "var"}


def combinations(source: Source, document: dict[str, Any], given: Mapping[str, str]) -> Iterator[Variables]:
    """`given` is from --var, and beats the file."""
    defaults, matrix = (_mapping(source, document, key) for key in ("vars", "matrix"))
    for name, choices in matrix.items():
        if not isinstance(choices, list) or not choices or len(set(map(_as_text, choices))) < len(choices):
            raise source.error(["matrix", name], f"'{name}' needs a list of different values, as in [1, 3].")
    if math.prod(map(len, matrix.values())) > _MOST_COMBINATIONS:
        raise source.error(["matrix"], f"This makes more than {_MOST_COMBINATIONS} tests. Use fewer values.")
    chosen = defaults | {name: _like_default(source, name, text, defaults) for name, text in given.items()}
    steps = document["steps"] if isinstance(document.get("steps"), list) else ()
    keys = {key for one in (document, *steps) if isinstance(one, dict) for key in one}
    expanded: Counter[str] = Counter()
    for combination in product(*matrix.values()):
        values = {f"var.{name}": value for name, value in chosen.items()}
        values |= {f"matrix.{name}": value for name, value in zip(matrix, combination, strict=True)}
        yield Variables(values, keys.isdisjoint(_NEWER_KEYS), expanded)


def _mapping(source: Source, document: dict[str, Any], key: str) -> dict[str, Any]:
    found = document.get(key, {})
    if not isinstance(found, dict):
        raise source.error([key], f"'{key}' is a mapping from names to values. Check the indentation.")
    return found


def _like_default(source: Source, name: str, text: str, defaults: Mapping[str, object]) -> object:
    """It stays text, as the tag 1.10 must, unless the file's own value is a whole number or a boolean."""
    default = defaults.get(name)
    if not isinstance(default, int):
        return text
    if not re.fullmatch("true|false" if isinstance(default, bool) else "0|-?[1-9][0-9]{0,17}", text):
        problem = f"--var {name}={text} is not of the same type as {_as_text(default)}."
        raise source.error(["vars", name], f"{problem} If it is text, put quotes around the value here.")
    return json.loads(text)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
