"""Splits a file into JSON documents, whichever way kubectl or a person wrote it."""

import itertools
import json
import re
from collections.abc import Iterator

import msgspec
import yaml

from conformance.errors import InputError
from conformance.files.yaml_loader import Loader, check_limits, describe_error

_STARTS_AS_JSON = re.compile(rb'\s*(\{\s*("|\}|$)|\[)')
# `kubectl cluster-info dump` prints every container's log between the lists.
_LOGS = re.compile(rb"^==== START logs for .*?^==== END logs for [^\n]*\n?", re.MULTILINE | re.DOTALL)
_DESCRIBE = re.compile(rb"\s*Name: {2,}\S")
_TABLE = re.compile(rb"\s*(NAMESPACE|NAME|LAST SEEN) {2,}[A-Z]")
_KUBECTL_ERROR = re.compile(rb"\s*((No resources found|Error from server|error: |The connection to)[^\r\n]*)")
# Without a separator, the lists of a YAML dump would read as one mapping, and all but the last be lost.
_NEXT_YAML_DOCUMENT = re.compile(rb"^(?=apiVersion: )", re.MULTILINE)
_REPEATED_HEAD = re.compile(rb"^apiVersion: |^---", re.MULTILINE)
_SPACE = re.compile(r"\s*")


def is_json(data: bytes) -> bool:
    return bool(_STARTS_AS_JSON.match(data))


def split_documents(data: bytes) -> Iterator[bytes]:
    if not data or data.isspace():
        raise InputError("it is empty")
    if _DESCRIBE.match(data):
        raise InputError("it is the text of `kubectl describe`, which leaves out fields that are needed")
    if _TABLE.match(data):
        raise InputError("it is a table from `kubectl get`, which leaves out fields that are needed")
    if failure := _KUBECTL_ERROR.match(data):
        raise InputError(f"it holds a message from kubectl, and no objects: {failure[1].decode()}")
    if b"==== START logs for " in data:
        data = _LOGS.sub(b"", data)
    return _json_documents(data) if is_json(data) else _yaml_documents(data)


def _json_documents(data: bytes) -> Iterator[bytes]:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except msgspec.DecodeError:
        pass
    else:
        yield data
        return
    text, decoder = data.decode(), json.JSONDecoder()
    position = 0
    while (gap := _SPACE.match(text, position)) and gap.end() < len(text):
        try:
            _, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            if text.startswith("---", gap.end()):
                position = gap.end() + len("---")
                continue
            cut = "\n" not in text[error.pos :].rstrip()
            problem = "it is cut short" if cut else "it is not valid JSON"
            raise InputError(f"{problem} (line {error.lineno}: {error.msg})") from None
        yield text[gap.end() : position].encode()


def _yaml_documents(data: bytes) -> Iterator[bytes]:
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
