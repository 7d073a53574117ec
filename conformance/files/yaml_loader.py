"""YAML, read as Kubernetes reads it, within limits that a real file never meets."""

from collections.abc import Iterator
from typing import Any

import yaml

MOST_DEPTH = 200
MOST_ALIASED_NODES = 1_000_000

_AS_TEXT = ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value")


class Loader(yaml.CSafeLoader):
    """Leaves times as text, so that a document has only the types of JSON."""


for _tag in _AS_TEXT:
    Loader.add_constructor(_tag, lambda _loader, node: node.value)


def check_limits(data: bytes) -> None:
    """libyaml overflows its stack on deep nesting, and aliases can multiply a small file without bound."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    events: Iterator[Any] = yaml.parse(data, Loader)
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes))
            # Until it closes, an alias to it would be a loop.
            sizes[event.anchor] = MOST_ALIASED_NODES + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = nodes - start
        elif isinstance(event, yaml.AliasEvent):
            nodes += sizes.get(event.anchor, 1)
            aliased += sizes.get(event.anchor, 1)
        nodes += 1
        if len(open_nodes) > MOST_DEPTH or aliased > MOST_ALIASED_NODES:
            problem = (
                f"nested over {MOST_DEPTH} deep, or its aliases expand to over {MOST_ALIASED_NODES} values"
            )
            raise yaml.MarkedYAMLError(problem=f"it is {problem}", problem_mark=event.start_mark)


def describe_error(error: yaml.YAMLError) -> tuple[int, str]:
    """The line, and the problem in one sentence."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return error.problem_mark.line + 1, " ".join(filter(None, (error.problem, error.context)))
    return 1, str(error).splitlines()[0]
