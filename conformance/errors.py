"""Failures that a user can act on. Each message names the cause and the way out."""

import difflib
from collections.abc import Collection, Iterable

# Exit codes that every command shares.
COULD_NOT_RUN = 3
INTERRUPTED = 130


class ConformanceError(Exception):
    """Nothing could be done. The command prints the message and exits 3."""


class InputError(ConformanceError):
    """A file, scenario or argument cannot be used."""


class TargetNotFoundError(InputError):
    """The named workload is not among the objects that were read."""


class ClusterError(ConformanceError):
    """A cluster could not be started or reached, or it refused a request."""


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"Did you mean '{by_lower[nearest[0]]}'?" if nearest else None


def suggest(word: str, choices: Collection[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else every choice."""
    return did_you_mean(word, choices) or f"Choose from: {', '.join(sorted(set(choices)))}."
