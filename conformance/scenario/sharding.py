"""Splits a selection of scenarios over several machines."""

import re
from collections.abc import Sequence

from conformance.errors import InputError
from conformance.scenario.loading import Scenario


def shard_of(scenarios: Sequence[Scenario], shard: str | None) -> list[Scenario]:
    """`shard` is I/N. Dealing them out in turn spreads those that must run alone evenly too."""
    if shard is None:
        return list(scenarios)
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", shard)
    index, count = map(int, match.groups()) if match else (0, 0)
    if not 1 <= index <= count:
        raise InputError(f"'{shard}' is not a shard. Write I/N with I from 1 to N, as in 2/3.")
    if count > len(scenarios):
        raise InputError(f"{len(scenarios)} scenarios cannot fill {count} shards. Use fewer shards.")
    return sorted(scenarios, key=lambda scenario: (scenario.runs_alone, scenario.id))[index - 1 :: count]
