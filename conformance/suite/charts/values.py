"""Helm's `--set` and our `--image`, read into the mappings that the `helm` step takes."""

import re
from collections.abc import Iterable

from conformance.errors import InputError
from conformance.suite.steps.helm import Helm

# A backslash makes the next character plain.
_ASSIGNMENT = re.compile(r"((?:\\.|[^\\=,])+)=(?:\{((?:\\.|[^\\}])*)\}|((?:\\.|[^\\,])*))(?:,|\Z)", re.DOTALL)
_ITEM = re.compile(r"((?:\\.|[^\\,])*),", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}


def parse_set(texts: Iterable[str], as_text: bool = False) -> dict[str, object]:
    """`as_text` is for --set-string."""
    values: dict[str, object] = {}
    for text in texts:
        matches = list(_ASSIGNMENT.finditer(text))
        if not text or "".join(match[0] for match in matches) != text:
            raise InputError(f"--set: '{text}' is not KEY=VALUE. Write it as for Helm, as in image.tag=1.2.")
        for key, items, value in (match.groups() for match in matches):
            if items is None:
                values[key] = _typed(value, as_text)
            else:
                values[key] = [_typed(item, as_text) for item in _ITEM.findall(f"{items},")]
    return values


def _typed(written: str, as_text: bool) -> object:
    """As in Helm, 1.10 and 007 stay text."""
    text = re.sub(r"(?s)\\(.)", r"\1", written)
    if as_text:
        return text
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else _WORDS.get(text.lower(), text)


def parse_images(texts: Iterable[str]) -> dict[str, str]:
    images = dict(text.partition("=")[::2] for text in texts)
    for old in (old for old, new in images.items() if not (old and new)):
        raise InputError(f"--image: '{old}' needs both names. Write OLD=NEW, as in nginx=web:pr.")
    for _, problem in Helm(chart="", images=images).lint():
        raise InputError(f"--image: {problem}")
    return images
