"""The objects that get no verdict, each with the reason."""

from collections.abc import Iterable

from conformance.classifier.model.diagnosis import NotJudged
from conformance.classifier.model.index import key_of, owner_of
from conformance.classifier.model.objects import Object, Pod
from conformance.classifier.model.workloads import Controller, CustomResource, Key
from conformance.classifier.scheduling.holders import ClusterState
from conformance.classifier.stages.custom import podless_outcome
from conformance.classifier.stages.resources import (
    IGNORED,
    has_no_pods,
    is_ignored,
    is_plainly_well,
    resource_outcome,
)


def not_judged_among(cluster: ClusterState, items: Iterable[Object]) -> tuple[NotJudged, ...]:
    """What has an owner gets no line of its own."""
    doubtful = (one for one in items if _may_be_left_out(one) and not is_plainly_well(cluster, [one]))
    return not_judged_of(cluster, (key_of(one) for one in doubtful if not owner_of(one)))


def _may_be_left_out(item: Object) -> bool:
    return item.is_ignored or isinstance(item, CustomResource) or not isinstance(item, Pod | Controller)


def not_judged_of(cluster: ClusterState, keys: Iterable[Key]) -> tuple[NotJudged, ...]:
    reasons = ((key, _reason(cluster, key)) for key in sorted(set(keys)))
    return tuple(NotJudged(**key._asdict(), why=why) for key, why in reasons if why)


def _reason(cluster: ClusterState, key: Key) -> str:
    found = None
    if item := cluster.resource(key):
        found = cluster.cached(resource_outcome, item)
    elif own := next((one for one in cluster.members(key)[:1] if key_of(one) == key), None):
        if is_ignored(cluster, own):
            return IGNORED
        if isinstance(own, CustomResource) and has_no_pods(cluster, own):
            found = cluster.cached(podless_outcome, own)
    return found if isinstance(found, str) else ""
