"""Every bounded wait for something outside this process."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from conformance.errors import ClusterError

T = TypeVar("T")


def wait_until(
    probe: Callable[[], T | None], seconds: float, what: str, check: Callable[[], None] = lambda: None
) -> T:
    """Returns the probe's first truthy result. `what` completes "waiting for ...".

    `check` runs before each try, and raises where there is no point in going on.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda result: not result),
        before=lambda _state: check(),
        wait=tenacity.wait_exponential(multiplier=0.03, max=0.25),
        stop=tenacity.stop_after_delay(seconds),
        retry_error_callback=lambda _state: None,
    )
    if result := retrying(probe):
        return result
    raise ClusterError(
        f"Gave up after {seconds:.0f} s of waiting for {what}. If that is only slow here, raise --patience."
    )
