"""Judges objects in hand: dicts, the official client's models, or a snapshot."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from conformance import classifier
from conformance.classifier import Diagnosis, Snapshot, Target, Until
from conformance.durations import GRACE
from conformance.errors import InputError
from conformance.files import snapshot_of
from conformance.library.clock import Now, moment_for
from conformance.library.rules import Rules, policy_with

_MODEL_NAME = re.compile(r"(?:Core|Events)?V\d+(?:(?:alpha|beta)\d+)?([A-Z]\w*)")


def diagnose(
    objects: object,
    workload: str | None = None,
    *,
    namespace: str | None = None,
    grace: timedelta = GRACE,
    now: Now = None,
    rules: Rules = (),
    until: Until | str = Until.READY,
) -> Diagnosis:
    """Judges objects in hand: dicts, the client's models, or lists of either, such as a V1PodList.

    `now` is the present unless it is a time or "newest". A kind with no object and no typed list is unread.
    """
    snapshot = as_snapshot(objects)
    target = Target.parse(workload) if workload else None
    moment, policy = moment_for(snapshot, now or "now"), policy_with(grace, rules, until)
    diagnosis = classifier.diagnose(snapshot, moment, policy, namespace=namespace, target=target)
    return replace(diagnosis, now=moment)


def as_snapshot(objects: object) -> Snapshot:
    return objects if isinstance(objects, Snapshot) else snapshot_of(map(_as_json, _each(objects)))


def as_dict(item: Any) -> dict[str, Any]:
    """A model knows its fields' names in JSON, so the client need not be imported to read it."""
    if isinstance(item, Mapping):
        return dict(item)
    if not _is_model(item):
        raise InputError(
            f"A {type(item).__name__} is not a Kubernetes object. Give dicts, or the client's models."
        )
    fields = {name: getattr(item, attribute) for attribute, name in item.attribute_map.items()}
    return {name: value for name, value in fields.items() if value is not None}


def _is_model(item: object) -> bool:
    return hasattr(item, "attribute_map")


def _each(objects: object) -> Iterator[dict[str, Any]]:
    # Some versions of the client make models that can be iterated.
    if isinstance(objects, Iterable) and not (
        isinstance(objects, Mapping | str | bytes) or _is_model(objects)
    ):
        for item in objects:
            yield from _each(item)
    # The items of a list reply have no `kind`, so it comes from the model's class.
    elif name := _MODEL_NAME.fullmatch(type(objects).__name__):
        yield {"kind": name[1]} | as_dict(objects)
    else:
        yield as_dict(objects)


def _as_json(fields: Mapping[str, Any]) -> bytes:
    if "api_version" in fields:
        raise InputError("This dict has the snake_case keys of a model's to_dict(). Give the model itself.")
    return json.dumps(fields, default=to_builtin).encode()


def to_builtin(value: object) -> object:
    """A YAML loader makes times of timestamps, and some frameworks have mappings of their own."""
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    return as_dict(value) if isinstance(value, Mapping) or _is_model(value) else str(value)
