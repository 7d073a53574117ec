"""A run's flags, parsed and checked."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import pytest

from conformance.durations import parse_duration
from conformance.errors import InputError, did_you_mean, suggest
from conformance.suite import SCENARIOS
from conformance.suite.external_classifier import ExternalClassifier
from conformance.suite.providers.base import Cluster
from conformance.suite.providers.feature_gates import parse_feature_gates
from conformance.suite.providers.options import PROVIDERS, ClusterOptions, ExistingOptions
from conformance.suite.providers.profile import Profile, Waiver
from conformance.suite.providers.versions import parse_version
from conformance.suite.scenario.expanding import expand
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.scenario.model import PLATFORM, Scenario
from conformance.suite.scenario.profile_file import load_profile
from conformance.suite.scenario.variables import parse_variables
from pytest_conformance.plugin import given_flags

_LARGEST_FACTOR = 100
# Of pytest-kind's flags, those that stand for one of ours, and the way out for each of the rest.
_KIND_SYNONYMS = {"--kubeconfig": "kubeconfig", "--kind-image": "node_image"}
_KIND_REFUSALS = {
    "--cluster-name": "Each run's cluster has a name of its own, so leave it out.",
    "--keep-cluster": "Use --conformance-keep, or `conformance up` with --conformance-reuse.",
    "--kind-bin": "Put that kind on PATH.",
    "--kind-kubectl-bin": "The suite uses no kubectl, so leave it out.",
}


def _parse_factor(text: str) -> int:
    if text not in map(str, range(1, _LARGEST_FACTOR + 1)):
        raise ValueError(f"'{text}' is not a factor. Give a whole number from 1 to {_LARGEST_FACTOR}.")
    return int(text)


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"'{text}' is not a shard. Write I/N with I from 1 to N, as in 2/3.")
    return int(match[1]), int(match[2])


def _parse_one_version(text: str) -> str:
    if "," in text:
        raise ValueError("One cluster has one version. Only `conformance run` takes several.")
    return parse_version(text)


def _one_of(choices: Sequence[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}. {suggest(text, choices)}")
        return text

    return parse


_PARSERS: dict[str, Callable[[Any], object]] = {
    "cluster": _one_of(PROVIDERS),
    "kubernetes_version": _parse_one_version,
    "feature_gates": parse_feature_gates,
    "scenarios": lambda texts: tuple(map(Path, texts)),
    "load_image": tuple,
    "var": parse_variables,
    "kind_config": Path,
    "shard": _parse_shard,
    "patience": _parse_factor,
    "repeat": _parse_factor,
    "profile": Path,
    "require": tuple,
    "report_dir": Path,
    "classifier_map": Path,
    "cleanup_timeout": parse_duration,
}


@dataclass(frozen=True)
class Settings:
    """Each field but `options` and `profile_path` is named for its flag."""

    options: ClusterOptions
    cluster: str = "auto"
    scenarios: tuple[Path, ...] = ()
    tag: Sequence[str] = ()
    var: Mapping[str, str] = field(default_factory=dict)
    reuse: bool = False
    keep: bool = False
    shard: tuple[int, int] = (1, 1)
    report_dir: Path | None = None
    classifier: str | None = None
    classifier_map: Path | None = None
    profile_path: Path | None = None
    require: tuple[str, ...] = ()
    repeat: int = 1

    @property
    def profile(self) -> Profile:
        return self.options.profile

    @classmethod
    def parse(cls, texts: Mapping[str, Any]) -> Self:
        """`texts` has each flag's value as it was typed."""
        given: dict[str, Any] = {}
        for name, text in texts.items():
            # An unset shell variable must not turn --context into "whichever is current".
            if text == "" and name in ("cluster", "kubeconfig", "context", "profile"):
                raise InputError(f"--{name} is empty. Give it a value, or leave it out.")
            try:
                given |= {name: _PARSERS[name](text) if name in _PARSERS else text} if text else {}
            except ValueError as error:
                raise InputError(f"--{name.replace('_', '-')}: {error}") from None
        if "classifier_map" in given and "classifier" not in given:
            raise InputError("--classifier-map describes a classifier. Name that with --classifier.")
        if "kubernetes_version" in given:
            if given.get("cluster") == "existing":
                raise InputError("An existing cluster has its own version. Leave out --kubernetes-version.")
            given["version"] = given["kubernetes_version"]
        if "profile" in given:
            given["profile_path"] = given["profile"]
            profile = given["profile"] = load_profile(given["profile"])
            if profile.workload_image and given.get("cluster") == "existing":
                given.setdefault("workload_image", profile.workload_image)

        def those_of(form: Any) -> dict[str, Any]:
            return {one.name: given[one.name] for one in fields(form) if one.name in given}

        given["existing"] = ExistingOptions(**those_of(ExistingOptions))
        return cls(ClusterOptions(**those_of(ClusterOptions)), **those_of(cls))

    def select(self, paths: Sequence[Path]) -> list[Scenario]:
        """One for each test."""
        scenarios = self._multiplied(self._chosen(load_scenarios(paths, self.tag, self.var), paths))
        known = {"all", *(name for one in scenarios for name in (*one.names, *one.tags))}
        for name in (name for name in self.require if name not in known):
            hint = did_you_mean(name, known) or "Give all, or a tag or id that `conformance list` shows."
            raise InputError(f"--require: no selected scenario has the tag or id '{name}'. {hint}")
        scenarios = self._shard_of(scenarios)
        return [replace(one, repeat=number + 1) for number in range(self.repeat) for one in scenarios]

    def catalogue(self) -> list[Scenario]:
        """What a run of the bundled scenarios, and of any others that were named, would hold."""
        paths = [path for path in self.scenarios if not path.resolve().is_relative_to(SCENARIOS)]
        own = load_scenarios(paths, (), self.var) if paths else []
        is_bundled = len(paths) < len(self.scenarios) or not paths
        return self._multiplied(
            [*(self._chosen(load_scenarios(), self.scenarios) if is_bundled else ()), *own]
        )

    def is_required(self, scenario: Scenario) -> bool:
        return not {"all", *scenario.names, *scenario.tags}.isdisjoint(self.require)

    def waivers_of(self, scenario: Scenario) -> list[Waiver]:
        """Those that have expired too."""
        return [waiver for waiver in self.profile.waivers if waiver.scenario in scenario.names]

    def _chosen(self, scenarios: list[Scenario], paths: Sequence[Path]) -> list[Scenario]:
        """Nobody signs a throwaway cluster off, so there the platform scenarios run only on request."""
        folder = SCENARIOS / PLATFORM
        is_asked = PLATFORM in (*self.tag, *self.require) or any(
            p.resolve().is_relative_to(folder) for p in paths
        )
        return [
            one for one in scenarios if self.cluster == "existing" or is_asked or one.path.parent != folder
        ]

    def _multiplied(self, scenarios: list[Scenario]) -> list[Scenario]:
        existing = self.options.existing if self.cluster == "existing" else None
        return [each for one in scenarios for each in expand(one, self.profile, existing)]

    def _shard_of(self, scenarios: list[Scenario]) -> list[Scenario]:
        """Dealing them out in turn spreads those that must run alone evenly too."""
        index, count = self.shard
        if count > len(scenarios):
            raise InputError(f"{len(scenarios)} scenarios cannot fill {count} shards. Use fewer shards.")
        dealt = sorted(scenarios, key=lambda one: (one.runs_alone, one.id))[index - 1 :: count]
        return dealt if count > 1 else scenarios

    def provider(self) -> type[Cluster]:
        """Raises if this host cannot run it."""
        from conformance.suite.providers.lifecycle import choose_provider  # Workers need neither.
        from conformance.suite.providers.reused import ReusedCluster

        if not self.reuse:
            return choose_provider(self.cluster, self.options)
        if self.cluster == "existing" or self.options.existing != ExistingOptions():
            raise InputError(
                "--reuse is for the cluster of `conformance up`, not an existing one. Choose one."
            )
        ReusedCluster.check(self.options)
        return ReusedCluster

    def external_classifier(self) -> ExternalClassifier | None:
        return ExternalClassifier(self.classifier, self.classifier_map) if self.classifier else None


def settings_of(config: pytest.Config) -> Settings:
    """Collecting reads an existing cluster, so pytest-kind's --kubeconfig must count from the start."""
    texts, kubeconfig = given_flags(config), config.getoption("--kubeconfig", None)
    if texts.get("cluster") == "existing" and kubeconfig is not None:
        texts.setdefault("kubeconfig", kubeconfig)
    return Settings.parse(texts)


def settings_with_kind_flags(config: pytest.Config, uses_pytest_kind: bool) -> Settings:
    """pytest-kind's flags come with it into every run, and one that nobody read would be taken to apply.

    They are left to it only where a test uses its fixture. --kubeconfig always chooses an existing cluster.
    """
    texts = given_flags(config)
    are_ours = config.pluginmanager.has_plugin("pytest-kind") and not uses_pytest_kind
    for flag, name in _KIND_SYNONYMS.items():
        applies = are_ours or (name == "kubeconfig" and texts.get("cluster") == "existing")
        value = config.getoption(flag, None) if applies else None
        if value is not None and texts.setdefault(name, value) != value:
            raise InputError(f"{flag} and --conformance-{name.replace('_', '-')} differ. Give only one.")
    for flag, way_out in _KIND_REFUSALS.items() if are_ours else ():
        if config.getoption(flag) not in (None, False, "pytest-kind"):
            raise InputError(f"{flag} is pytest-kind's, and does nothing for these tests. {way_out}")
    return Settings.parse(texts)
