"""A cluster's house rules, as `--profile` gives them. `scenario.profile_file` reads the file."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any, Literal, NamedTuple

import msgspec
import yaml
from msgspec import UNSET, UnsetType, field

_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}", re.ASCII)
LABEL_VALUE = re.compile(f"({_NAME})?", re.ASCII)


class _Section(msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """A mapping in a profile."""


class Toleration(_Section, frozen=True):
    key: str = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    toleration_seconds: int | None = None


class Metadata(_Section, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class PodRules(Metadata, frozen=True):
    tolerations: list[Toleration] = []
    node_selector: dict[str, str] = {}
    # None leaves it to the cluster.
    run_as_user: int | UnsetType | None = UNSET


class Resources(_Section, frozen=True):
    requests: dict[str, str | int | float] = {}
    limits: dict[str, str | int | float] = {}


class Pool(_Section, frozen=True):
    node_selector: dict[str, str]
    tolerations: list[Toleration] = []
    # Whether an autoscaler adds nodes to it.
    autoscales: bool = False


class Waiver(_Section, frozen=True):
    # Any of `Scenario.names`.
    scenario: str
    reason: str
    # The last day on which it holds.
    expires: date | None = None


class Profile(_Section, frozen=True):
    format: Literal[1] = 1
    namespace: Metadata = field(default_factory=Metadata)
    pod: PodRules = field(default_factory=PodRules)
    resources: Resources = field(default_factory=Resources)
    # The file's path. What it holds is read only to be sent to the cluster.
    pull_secret: str = ""
    # In place of the default of --workload-image.
    workload_image: str = ""
    pools: dict[str, Pool] = {}
    waivers: list[Waiver] = []

    def placement(self, pool: str | None) -> tuple[dict[str, str], list[dict[str, Any]]]:
        """The node selector and tolerations of a pod in that pool, or in none."""
        own = self.pools[pool] if pool else Pool(self.pod.node_selector)
        return own.node_selector, msgspec.to_builtins([*self.pod.tolerations, *own.tolerations])

    def pool_of(self, node_labels: dict[str, str]) -> str | None:
        pools = self.pools.items()
        return next((name for name, pool in pools if pool.node_selector.items() <= node_labels.items()), None)


class Setting(NamedTuple):
    """One line of a profile, by its keys in the file."""

    path: tuple[str, ...]
    value: object


def with_settings(profile: Profile, settings: Iterable[Setting]) -> Profile:
    return msgspec.convert(_nested(settings, msgspec.to_builtins(profile)), Profile)


def as_yaml(settings: Iterable[Setting]) -> str:
    return yaml.safe_dump(_nested(settings, {}), sort_keys=False)


def _nested(settings: Iterable[Setting], document: dict[str, Any]) -> dict[str, Any]:
    for path, value in settings:
        section = document
        for key in path[:-1]:
            section = section.setdefault(key, {})
        section[path[-1]] = value
    return document
