"""The boundary where JSON becomes typed views, and views become JSON again."""

from functools import cache
from typing import Any, TypeVar

import msgspec

from conformance.classifier.kinds import Kind, kind_of
from conformance.classifier.objects import Object
from conformance.classifier.quantity import Quantity, parse_quantity
from conformance.errors import InputError

T = TypeVar("T")


def _decode_quantity(_type: type, value: object) -> Quantity:
    return parse_quantity(str(value))


def _encode_quantity(value: Quantity) -> str:
    return value.text


@cache
def _decoder(view: type[Object]) -> msgspec.json.Decoder[Object]:
    return msgspec.json.Decoder(view, dec_hook=_decode_quantity)


def decode_object(kind: Kind, data: bytes | msgspec.Raw) -> Object:
    try:
        return _decoder(kind.view).decode(data)
    except msgspec.ValidationError:
        # Clients and converters write null for an absent field. That is rare, so it is the slow path.
        fields = msgspec.json.decode(data)
    try:
        return convert(fields, kind.view)
    except msgspec.ValidationError as error:
        metadata = fields.get("metadata") if isinstance(fields, dict) else None
        name = metadata.get("name") if isinstance(metadata, dict) else None
        raise InputError(
            f"{kind.name} {name or '(no name)'} is not as Kubernetes writes it: {error}"
        ) from None


def convert(fields: object, view: type[T]) -> T:
    return msgspec.convert(_without_nulls(fields), view, dec_hook=_decode_quantity)


def encode_object(view: Object) -> dict[str, Any]:
    kind = kind_of(type(view))
    return {"apiVersion": kind.api_version, "kind": kind.name, **to_fields(view)}


def to_fields(view: object) -> Any:
    return msgspec.to_builtins(view, enc_hook=_encode_quantity)


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
