"""An installer may fix what has been failing for hours, and Kubernetes needs a moment to try it again."""

from datetime import datetime

from msgspec.structs import replace

from conformance.classifier import Code, Verdict
from conformance.classifier.model.causes import Crashing
from conformance.classifier.model.index import ClusterIndex
from conformance.watch.changes import Change

_MAY_CLEAR = "The command may yet put this right."


def with_second_chance(cluster: ClusterIndex, change: Change, since: datetime | None) -> Change:
    """`stuck` is `wait` until the failure has outlasted the grace from `since`, which None leaves open."""
    if change.verdict is not Verdict.STUCK or change.code == Code.RUN_FAILED:
        return change
    if since and cluster.now - since >= cluster.policy.grace and not _awaits_restart(cluster, change, since):
        return change
    return replace(change, verdict=Verdict.WAIT, summary=f"{change.summary} {_MAY_CLEAR}")


def _awaits_restart(cluster: ClusterIndex, change: Change, since: datetime) -> bool:
    """Only the next run shows whether it still crashes, and the kubelet allows it within five minutes."""
    if change.cause != Crashing.CrashLoop.name:
        return False
    pods = (pod for pod in cluster.pods_under(change.key) if pod.live)
    statuses = (status for pod in pods for status in pod.status.all_containers)
    ends = (status.state.terminated or status.last_state.terminated for status in statuses)
    times = [end.finished_at for end in ends if end and end.finished_at]
    return bool(times) and max(times) < since
