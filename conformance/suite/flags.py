"""Reads a run's flags, as they were typed, into its settings."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from conformance.durations import parse_duration
from conformance.errors import InputError, suggest
from conformance.files.rules import load_rules
from conformance.suite.providers.feature_gates import parse_feature_gates
from conformance.suite.providers.versions import parse_version
from conformance.suite.scenario.profile_file import load_profile
from conformance.suite.scenario.variables import parse_variables
from conformance.suite.settings import Settings
from pytest_conformance.flags import FLAGS, PROVIDERS

_LARGEST_FACTOR = 100


def read_flags(texts: Mapping[str, Any]) -> Settings:
    """`texts` is by the attributes of `Flags`."""
    given: dict[str, Any] = {}
    for attribute, text in texts.items():
        flag = FLAGS[attribute]
        # An unset shell variable must not turn --context into "whichever is current".
        if text == "" and flag.name in ("cluster", "kubeconfig", "context", "profile"):
            raise InputError(f"--{flag.name} is empty. Give it a value, or leave it out.")
        if text:
            parse = _PARSERS.get(flag.metavar, tuple if flag.repeats else type(text))
            try:
                given[attribute] = parse(text)
            except ValueError as error:
                raise InputError(f"--{flag.name}: {error}") from None
    if "classifier_map" in given and "classifier" not in given:
        raise InputError("--classifier-map describes a classifier. Name that with --classifier.")
    if "kubernetes_version" in given and given.get("cluster") == "existing":
        raise InputError("An existing cluster has its own version. Leave out --kubernetes-version.")
    if "rules" in given:
        load_rules(given["rules"])
        given["rules"] = tuple(path.resolve() for path in given["rules"])
    if "profile_path" in given:
        given["profile"] = load_profile(given["profile_path"])
    return Settings(**given)


def _parse_provider(text: str) -> str:
    if text not in PROVIDERS:
        raise ValueError(f"'{text}' is not one of {', '.join(PROVIDERS)}. {suggest(text, PROVIDERS)}")
    return text


def _parse_version(text: str) -> str:
    if "," in text:
        raise ValueError("One cluster has one version. Only `conformance run` takes several.")
    return parse_version(text)


def _parse_factor(text: str) -> int:
    if text not in map(str, range(1, _LARGEST_FACTOR + 1)):
        raise ValueError(f"'{text}' is not a factor. Give a whole number from 1 to {_LARGEST_FACTOR}.")
    return int(text)


def _parse_count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise ValueError(f"'{text}' is not a count. Give a whole number from 1.")
    return int(text)


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"'{text}' is not a shard. Write I/N with I from 1 to N, as in 2/3.")
    return int(match[1]), int(match[2])


# By metavar. Each gets all the values of a flag that repeats.
_PARSERS: dict[str, Callable[[Any], object]] = {
    "PROVIDER": _parse_provider,
    "VERSION": _parse_version,
    "N": _parse_factor,
    "COUNT": _parse_count,
    "I/N": _parse_shard,
    "DURATION": parse_duration,
    "FILE": Path,
    "DIR": Path,
    "PATH": lambda texts: tuple(map(Path, texts)),
    "NAME=BOOL,...": parse_feature_gates,
    "NAME=VALUE": parse_variables,
}
