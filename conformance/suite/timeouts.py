"""How long the suite waits for something else, and the one loop that does the waiting.

The classifier has time limits of its own, and those of a single request are in `kube.client`.
"""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from conformance.errors import ClusterError

# --patience multiplies these, and each `within`.
# Starts take seconds; this leaves room for a small machine under load.
START_SECONDS = 180
# For kind's DNS to be ready, once its nodes are.
DNS_SECONDS = 60
# For what a step waits on by the way: a namespace to be furnished, an object to go, a quota to be counted.
STEP_SECONDS = 90
# For a controller to give a new namespace the quota and LimitRange that it gave the run's first.
STAMP_SECONDS = 20
# For the Job controller to notice that a Job is going. It needs only a moment, and a pod may take long.
JOB_DELETION_SECONDS = 2
# For a pod to end once it is told to finish, before it is told again.
FINISH_REMINDER_SECONDS = 5
# For the next try of what has failed. A kubelet's comes within 15 s, unless it has backed off further.
RETRY_SECONDS = 20
# With no operator to make one, a workload that is not there by now will not come.
EMPTY_SECONDS = 5
# A container's first restart comes at once, and takes a moment to reach its status.
RESTART_SECONDS = 5
# For a failure to pass that is only a race between two controllers, before it can count as certain.
SETTLE_SECONDS = 1
# Before a failure that something might fix is looked into again.
RECHECK_SECONDS = 2
# For a disruption budget's status to count a pod that has become ready.
BUDGET_SECONDS = 5
# For a CronJob's run to end. One that is still going has shown that it can run.
CRON_JOB_SECONDS = 30
# For a kubelet to confirm the deletion of a pod in which nothing runs.
STRANDED_SECONDS = 15
# For a quota to stop counting a pod that was deleted.
QUOTA_RELEASE_SECONDS = 10
# For Kubernetes, with its usual settings, to notice that a node has died.
NODE_LOST_SECONDS = 60
# Until a silent node counts as lost, where Kubernetes takes 50. Its kubelet has seven tries in that time.
NODE_SILENCE_SECONDS = 15

# For programs of the host.
KIND_SECONDS = {"pull": 1200, "create": 1200, "delete": 180}
APT_SECONDS = 600
# To save an image, or to import it on one node.
LOAD_IMAGE_SECONDS = 600
# For the next bytes of a download.
DOWNLOAD_SILENCE_SECONDS = 60
# An engine that takes longer to answer `info` is taken not to be running.
ENGINE_SECONDS = 15
# For Helm or kustomize to render, which may include a download.
RENDER_SECONDS = 120
# For one answer of a classifier that is a command.
CLASSIFIER_SECONDS = 30
# For the kernel to end every process of the embedded cluster.
EXIT_SECONDS = 30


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
