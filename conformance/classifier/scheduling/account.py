"""The one account of a quota, be it a ResourceQuota, a queue, a lock or a disk."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from conformance.classifier.model.evidence import Shortage
from conformance.classifier.model.objects import LONG_AGO, Pod
from conformance.classifier.model.workloads import Key
from conformance.classifier.scheduling.holders import (
    RELEASES,
    ClusterState,
    Gone,
    Holder,
    HolderState,
    Release,
    Roster,
    Shares,
    least_hopeful,
)


class Hold(NamedTuple):
    """A share that comes back when all of these pods or workloads have ended."""

    by: Sequence[Pod | Key]
    amounts: Mapping[str, int]
    since: datetime = LONG_AGO


class Account:
    """What is used, and by whom. It is summed once, however many wait for it."""

    def __init__(self, cluster: ClusterState, what: str, holds: Iterable[Hold]) -> None:
        self._cluster, self.what = cluster, what
        self.used: Counter[str] = Counter()
        self._holds: list[Hold] = []
        self._shares: Shares = []
        self._held: dict[HolderState, Counter[str]] = {state: Counter() for state in HolderState}
        self._rosters: dict[object, Roster] = {}
        self._followed, self._is_following = 0, False
        # Those at work come first: the others may turn out to wait for this very account.
        for hold in sorted((hold for hold in holds if hold.by), key=self._is_idle):
            self.add(hold)

    def add(self, hold: Hold) -> None:
        """Until it has been followed, it can only be asked about by something that it waits for."""
        self.used.update(hold.amounts)
        self._holds.append(hold)
        self._shares.append((Holder(HolderState.STUCK, hold.by[0], hold.since), hold.amounts))
        self._held[HolderState.STUCK].update(hold.amounts)

    def freed(self, gone: Gone, resource: str) -> int:
        self._follow()
        return sum(self._held[state][resource] for state in gone)

    def release_for(self, lacking: Mapping[str, int]) -> Release | None:
        """The most hopeful that frees so much. None if not even all its holders would."""
        for release in RELEASES:
            if all(self.freed(release.gone, name) >= amount for name, amount in lacking.items()):
                return release
        return None

    def roster(self, release: Release, resources: Collection[str]) -> Roster:
        self._follow()
        # While the holders are being followed, their list is not final.
        key = frozenset(resources), self._is_following and (release, len(self._holds))
        return self._rosters.setdefault(key, Roster(self._cluster)).catch_up(self._shares, resources)

    def _is_idle(self, hold: Hold) -> bool:
        who = hold.by[0]
        pods = [who] if isinstance(who, Pod) else self._cluster.pods_under(who)
        return not pods or not all(pod.spec.node_name for pod in pods)

    def _follow(self) -> None:
        if self._is_following:
            return
        self._is_following = True
        for hold in self._holds[self._followed :]:
            holder = least_hopeful(self._cluster.lasting_holder(who, hold.since) for who in hold.by)
            self._shares[self._followed] = holder, hold.amounts
            self._held[HolderState.STUCK].subtract(hold.amounts)
            self._held[holder.state].update(hold.amounts)
            self._followed += 1
        self._is_following = False


def shortages(
    quota: str, needs: Mapping[str, int], limits: Mapping[str, int], used: Mapping[str, int]
) -> list[Shortage]:
    limited = (name for name in needs if name in limits)
    sums = (Shortage(quota, name, needs[name], limits[name], used.get(name, 0)) for name in limited)
    return [one for one in sums if one.used + one.needed > one.limit]


def excess(short: Iterable[Shortage]) -> dict[str, int]:
    return {one.resource: one.used + one.needed - one.limit for one in short}
