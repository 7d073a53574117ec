"""The moment at which objects are judged."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from conformance.classifier import Diagnosis, Snapshot, Verdict
from conformance.classifier.stages.analysis import refusing_time_overflow
from conformance.errors import InputError
from conformance.files.collector import SavedSnapshot

Now = datetime | Literal["now", "newest"] | None


def _modified_at(snapshot: Snapshot) -> datetime | None:
    return snapshot.modified_at if isinstance(snapshot, SavedSnapshot) else None


def moment_for(snapshot: Snapshot, now: Now) -> datetime:
    """Unless `now` is given: the time of reading if that is known, when a file was saved, or the present."""
    if isinstance(now, datetime):
        if now.tzinfo is None:
            raise InputError("`now` has no time zone. Give one, as in datetime.now(UTC).")
        with refusing_time_overflow():
            return now.astimezone(UTC)
    if now not in (None, "now", "newest"):
        raise InputError(f"`now` cannot be {now!r}. Give a datetime, 'now' or 'newest'.")
    if now == "newest" or (now is None and snapshot.scope.taken_at):
        return moment_for(snapshot, snapshot.newest_time())
    if now is None and (modified := _modified_at(snapshot)):
        return moment_for(snapshot, max(modified, snapshot.newest_time()))
    return datetime.now(UTC)


def worse_at_present(
    snapshot: Snapshot, now: Now, diagnosis: Diagnosis, judge: Callable[[Now], Diagnosis]
) -> Verdict | None:
    """A file is often saved just after the failure, when the grace has only just begun."""
    is_past = not snapshot.scope.taken_at and (now == "newest" or (not now and _modified_at(snapshot)))
    # Time changes only a wait, so nothing else is worth a second pass over a large file.
    waits = any(finding.verdict is Verdict.WAIT for finding in diagnosis.findings)
    if not is_past or not waits or diagnosis.verdict is Verdict.STUCK:
        return None
    verdict = judge("now").verdict
    return verdict if verdict.rank < diagnosis.verdict.rank else None
