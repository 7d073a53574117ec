"""The official client's models, as the JSON that they stand for."""

import re
from typing import Any

from kubernetes import client

from conformance.errors import InputError

_MODEL_NAME = re.compile(r"(?:Core|Events)?V\d+(?:(?:alpha|beta)\d+)?([A-Z]\w*)")


def as_fields(model: object) -> dict[str, Any]:
    """The items of a list reply have no `kind`, so it comes from the model's class."""
    name = _MODEL_NAME.fullmatch(type(model).__name__)
    if not name:
        raise InputError(
            f"A {type(model).__name__} is not a Kubernetes object. Give dicts, or the client's models."
        )
    with client.ApiClient() as serializer:
        fields: dict[str, Any] = serializer.sanitize_for_serialization(model)
    return fields | {"kind": fields.get("kind") or name[1]}
