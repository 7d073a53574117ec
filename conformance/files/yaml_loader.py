"""YAML, read as Kubernetes reads it, within limits that a real file never meets."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from conformance.errors import InputError

MOST_DEPTH = 200
MOST_ALIASED_NODES = 1_000_000

# Without a separator, the lists of a YAML dump would read as one mapping, and all but the last be lost.
_NEXT_YAML_DOCUMENT = re.compile(rb"^(?=apiVersion: )", re.MULTILINE)
_REPEATED_HEAD = re.compile(rb"^apiVersion: |^---", re.MULTILINE)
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


def yaml_documents(data: bytes) -> Iterator[bytes]:
    """Each as JSON."""
    heads = _REPEATED_HEAD.findall(data)
    if any(first == second == b"apiVersion: " for first, second in itertools.pairwise(heads)):
        data = _NEXT_YAML_DOCUMENT.sub(b"---\n", data)
    try:
        check_limits(data)
        for document in yaml.load_all(data, Loader):
            if document is not None:
                yield msgspec.json.encode(document)
    except yaml.YAMLError as error:
        line, problem = describe_error(error)
        raise InputError(
            f"it is not valid JSON or YAML, or it is cut short (line {line}: {problem})"
        ) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"it holds a value that no Kubernetes object has ({error})") from None
