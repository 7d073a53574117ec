"""Checks a document against the format, and offers the nearest valid spelling of what is wrong."""

import re

import msgspec
from msgspec import inspect

from conformance.errors import suggest
from conformance.scenario.format import ScenarioFile, decode_value
from conformance.scenario.source import Place, Source

_AT = re.compile(r"(?: - at `key` in| - at) `\$(.*)`$")
_FORM = inspect.type_info(ScenarioFile)
_PART = re.compile(r"\.(\w+)|\[(\d+)\]")


def decode_scenario(source: Source, document: object) -> ScenarioFile:
    _check(source, document, _FORM, [])
    try:
        return msgspec.convert(document, ScenarioFile, dec_hook=decode_value)
    except msgspec.ValidationError as error:
        at = _AT.search(str(error))
        place = [name or int(index) for name, index in _PART.findall(at[1] if at else "")]
        names = [part for part in place if isinstance(part, str)]
        problem = _AT.sub("", str(error)).replace("`", "'").replace("Object missing", "Missing").rstrip(".")
        raise source.error(place, f"{f'In {names[-1]!r}: ' if names else ''}{problem}.") from None


def _check(source: Source, value: object, form: inspect.Type, place: Place) -> None:
    match form, value:
        case inspect.UnionType(types=forms), _:
            for one in forms:
                _check(source, value, one, place)
        case inspect.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            for key, item in value.items():
                if key not in known:
                    raise source.error([*place, key], f"'{key}' is not a key here. {suggest(key, known)}")
                if item is None:
                    raise source.error(
                        [*place, key], f"'{key}' has no value. Give it one, or check the indentation."
                    )
                _check(source, item, known[key], [*place, key])
        case inspect.ListType(item_type=item_form), list():
            for index, item in enumerate(value):
                _check(source, item, item_form, [*place, index])
        case inspect.EnumType(cls=words), str():
            _check_word(source, value, [str(word.value) for word in words], place)
        case inspect.LiteralType(values=choices), str() | int() if not isinstance(value, bool):
            _check_word(source, str(value), [str(choice) for choice in choices], place)
        case inspect.Metadata(
            type=inspect.StrType(pattern=str(pattern)), extra_json_schema=dict(extra)
        ), str():
            if not re.search(pattern, value):
                raise source.error(place, f"'{value}' should be {extra['description']}.")


def _check_word(source: Source, word: str, choices: list[str], place: Place) -> None:
    if word not in choices:
        raise source.error(place, f"'{word}' is not a valid {place[-1]}. {suggest(word, choices)}")
