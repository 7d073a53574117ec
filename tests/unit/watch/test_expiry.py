"""The `now` of a watch acts as a datetime, and knows when a conclusion drawn from it would change."""

import math
from datetime import UTC, timedelta

import pytest

from conformance.durations import format_duration
from conformance.watch.expiry import Expiry
from tests.objects import NOW

MINUTE = timedelta(minutes=1)
THEN, SOON = NOW - MINUTE, NOW + MINUTE


@pytest.mark.parametrize(
    ("conclusion", "seconds"),
    [
        (lambda now: now > SOON, 60),
        (lambda now: SOON <= now, 60),  # noqa: SIM300
        (lambda now: now > THEN, math.inf),
        (lambda now: now - THEN < 5 * MINUTE, 240),
        (lambda now: now - 5 * MINUTE < THEN, 240),
        (lambda now: MINUTE + now < SOON + MINUTE, 60),
        (lambda now: SOON - now > MINUTE / 2, 30),
        (lambda now: (now - THEN) / 4 < MINUTE, 180),
        (lambda now: max(now - SOON, timedelta()) < MINUTE, 60),
        (lambda now: min(THEN, now), math.inf),
        (lambda now: now - now, math.inf),
        (lambda now: now in (None, THEN), math.inf),
        (lambda now: bool(now - SOON), 60),
        (lambda now: (now - THEN).total_seconds() > 100, 0),
        (lambda now: (now - THEN) / MINUTE, 0),
        (lambda now: 2 * (now - THEN), 0),
        (lambda now: (now + MINUTE).astimezone(UTC), 0),
        (lambda now: f"{now:%H:%M}", 0),
    ],
)
def test_how_long_a_conclusion_holds(conclusion, seconds):
    expiry = Expiry(NOW)
    assert conclusion(expiry.now) == conclusion(NOW)
    assert expiry.at - NOW.timestamp() == seconds


def test_an_age_that_is_only_shown_decides_nothing():
    expiry = Expiry(NOW)
    assert (format_duration(expiry.now - THEN), expiry.at) == ("1m", math.inf)
