"""Rules that installed packages add."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from importlib.metadata import entry_points

from conformance.classifier import Policy, Rule, Until
from conformance.errors import InputError, suggest

GROUP = "pending_conformance.rules"


@cache
def installed_rules() -> tuple[Rule, ...]:
    """In the order of their entry points' names. Each names a Rule, or a list of them."""
    rules: list[Rule] = []
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        where = f"The entry point {entry.name} = {entry.value} in {GROUP}"
        try:
            loaded = entry.load()
        # Importing runs another package's code, which can raise anything.
        except Exception as error:
            raise InputError(f"{where} cannot be loaded: {error!r}. Fix or uninstall its package.") from error
        found = list(loaded) if isinstance(loaded, list | tuple) else [loaded]
        if not all(isinstance(rule, Rule) for rule in found):
            raise InputError(f"{where} is not a conformance.Rule, or a list of them. Make it one.")
        rules += found
    return tuple(rules)


def policy_with(grace: timedelta, rules: Sequence[Rule] = (), until: Until | str = Until.READY) -> Policy:
    if until not in list(Until):
        raise InputError(f"`until` cannot be '{until}'. {suggest(str(until), list(Until))}")
    return Policy(grace, rules=(*rules, *installed_rules()), until=Until(until))
