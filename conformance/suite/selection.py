"""Which scenarios a run's settings select."""

from dataclasses import replace

from conformance.errors import InputError, did_you_mean
from conformance.suite import SCENARIOS
from conformance.suite.scenario.expanding import expand
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.scenario.model import PLATFORM, Scenario
from conformance.suite.settings import Settings


def select(settings: Settings) -> list[Scenario]:
    """One for each test."""
    scenarios = _expanded(settings, load_scenarios(settings.scenarios, settings.tag, settings.var))
    known = {"all", *(name for one in scenarios for name in (*one.names, *one.tags))}
    for name in settings.require:
        if name not in known:
            hint = did_you_mean(name, known) or "Give all, or a tag or id that `conformance list` shows."
            raise InputError(f"--require: no selected scenario has the tag or id '{name}'. {hint}")
    scenarios = _shard_of(scenarios, *settings.shard)
    return [replace(one, repeat=number + 1) for number in range(settings.repeat) for one in scenarios]


def catalogue(settings: Settings) -> list[Scenario]:
    """What a run of the bundled scenarios, and of any others that were named, would hold."""
    paths = [path for path in settings.scenarios if not path.resolve().is_relative_to(SCENARIOS)]
    own = load_scenarios(paths, (), settings.var) if paths else []
    is_bundled = len(paths) < len(settings.scenarios) or not paths
    return _expanded(settings, [*load_scenarios(), *own] if is_bundled else own)


def _expanded(settings: Settings, scenarios: list[Scenario]) -> list[Scenario]:
    """Nobody signs a throwaway cluster off, so there the platform scenarios run only on request."""
    folder = SCENARIOS / PLATFORM
    is_named = any(path.resolve().is_relative_to(folder) for path in settings.scenarios)
    if not (settings.cluster == "existing" or is_named or PLATFORM in (*settings.tag, *settings.require)):
        scenarios = [one for one in scenarios if one.path.parent != folder]
    return [each for one in scenarios for each in expand(one, settings)]


def _shard_of(scenarios: list[Scenario], index: int, count: int) -> list[Scenario]:
    """Dealing them out in turn spreads those that must run alone evenly too."""
    if count > len(scenarios):
        raise InputError(f"{len(scenarios)} scenarios cannot fill {count} shards. Use fewer shards.")
    dealt = sorted(scenarios, key=lambda one: (one.runs_alone, one.id))[index - 1 :: count]
    return dealt if count > 1 else scenarios
