"""Reads a profile. Anything malformed is refused here, with its line."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from conformance.classifier.model.quantity import Quantity
from conformance.errors import InputError
from conformance.files.source import Place, Source
from conformance.suite.profile import LABEL_KEY, LABEL_VALUE, Profile, Toleration
from conformance.suite.providers.namespaces import read_pull_secret
from conformance.suite.scenario.format import decode_strictly
from conformance.suite.steps.base import Problem

_SPELLING = "Use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end."
_OURS = "conformance.test/"
_LARGEST_ID = 2**31 - 1


def load_profile(path: Path) -> Profile:
    source = Source(path.absolute())
    if not source.documents:
        return Profile()
    if len(source.documents) > 1 or not isinstance(source.documents[0], dict):
        raise source.error_at(1, "A profile is one YAML mapping. `conformance profile` drafts one.")
    profile: Profile = decode_strictly(source, source.documents[0], Profile, nullable=["runAsUser"])
    for place, problem in _problems(profile):
        raise source.error(place, problem)
    if not profile.pull_secret:
        return profile
    try:
        secret = source.path.parent / Path(profile.pull_secret).expanduser()
        read_pull_secret(secret)
    except (InputError, RuntimeError) as error:
        raise source.error(["pullSecret"], str(error)) from None
    return replace(profile, pull_secret=str(secret))


def _problems(profile: Profile) -> Iterator[Problem]:
    for name, section in (("namespace", profile.namespace), ("pod", profile.pod)):
        yield from _of_labels(section.labels, [name, "labels"])
        yield from _of_labels(dict.fromkeys(section.annotations, ""), [name, "annotations"])
        for key in (key for key in (*section.labels, *section.annotations) if key.startswith(_OURS)):
            yield [name], f"'{key}' is the suite's own. Leave it out."
    yield from _of_labels(profile.pod.node_selector, ["pod", "nodeSelector"])
    yield from _of_tolerations(profile.pod.tolerations, ["pod", "tolerations"])
    if isinstance(user := profile.pod.run_as_user, int) and not 0 < user <= _LARGEST_ID:
        yield ["pod", "runAsUser"], f"Give an id from 1 to {_LARGEST_ID}, or null to leave it to the cluster."
    yield from _of_resources(profile)
    for name, pool in profile.pools.items():
        if not name or not LABEL_VALUE.fullmatch(name):
            yield ["pools", name], f"'{name}' cannot name a pool. {_SPELLING}"
        if not pool.node_selector:
            yield (
                ["pools", name, "nodeSelector"],
                "This selects every node. Give a label of the pool's nodes.",
            )
        yield from _of_labels(pool.node_selector, ["pools", name, "nodeSelector"])
        yield from _of_tolerations(pool.tolerations, ["pools", name, "tolerations"])
    for index, waiver in enumerate(profile.waivers):
        if not waiver.reason.strip():
            yield ["waivers", index, "reason"], "A waiver needs a reason, for whoever reads the report."


def _of_labels(labels: Mapping[str, str], place: Place) -> Iterator[Problem]:
    for key, value in labels.items():
        if not LABEL_KEY.fullmatch(key):
            yield [*place, key], f"'{key}' is not a valid key. {_SPELLING}"
        if not LABEL_VALUE.fullmatch(value):
            yield [*place, key], f"'{value}' is not a valid value for a label. {_SPELLING}"


def _of_tolerations(tolerations: Sequence[Toleration], place: Place) -> Iterator[Problem]:
    for index, one in enumerate(tolerations):
        if one.operator == "Exists" and one.value:
            yield [*place, index], "`operator: Exists` takes no value. Remove one of them."
        if one.operator == "Equal" and not one.key:
            yield [*place, index], "This toleration needs a 'key'."


def _of_resources(profile: Profile) -> Iterator[Problem]:
    requests: dict[str, int] = {}
    for kind in ("requests", "limits"):
        for name, amount in getattr(profile.resources, kind).items():
            place = ["resources", kind, name]
            if name not in ("cpu", "memory", "ephemeral-storage"):
                yield place, f"Every container would get '{name}'. Give cpu, memory or ephemeral-storage."
            try:
                milli = Quantity(str(amount)).milli
            except ValueError as error:
                yield place, str(error)
                continue
            if milli < requests.get(name, 0):
                yield (
                    place,
                    f"{amount} is less than {'the request' if name in requests else 'zero'}. Raise it.",
                )
            requests[name] = milli
