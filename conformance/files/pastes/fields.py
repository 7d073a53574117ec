"""The indented form that `kubectl describe` prints for every kind, as a tree."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_FIELD = re.compile(r"([A-Za-z0-9][\w./ -]{0,316}):(?:\s++(.*)|$)")


@dataclass
class Field:
    """A line `key: value`, and those indented under it. A line with no key, such as a row, is all value."""

    key: str = ""
    value: str = ""
    children: list["Field"] = field(default_factory=list)

    def find(self, key: str) -> "Field":
        """An empty one if there is none."""
        return next((child for child in self.children if child.key == key), Field())

    def get(self, key: str, under: str = "") -> str:
        return (self.find(under) if under else self).find(key).value

    def has(self, *keys: str) -> bool:
        """Any of them."""
        return any(child.key in keys for child in self.children)


def parse_line(line: str) -> Field:
    found = _FIELD.match(text := line.strip())
    return Field(found[1], found[2] or "") if found else Field(value=text)


def parse(lines: Iterable[str]) -> Field:
    path = [(-1, root := Field())]
    for line in lines:
        indent, one = len(line) - len(line.lstrip()), parse_line(line)
        while path[-1][0] >= indent:
            path.pop()
        path[-1][1].children.append(one)
        if one.key:
            path.append((indent, one))
    return root
