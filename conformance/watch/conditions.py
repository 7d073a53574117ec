"""Keeps conditions in the status of the custom resources that own pods."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from conformance.classifier import Verdict
from conformance.classifier.model.diagnosis import (
    SCHEDULED,
    STARTED,
    WorkloadCondition,
    conditions_of,
    merge_conditions,
)
from conformance.classifier.model.objects import LONG_AGO, Object
from conformance.classifier.model.workloads import Key
from conformance.classifier.stages.analysis import Analysis
from conformance.errors import ClusterError, InputError
from conformance.kube.cache import InformerCache
from conformance.kube.client import Api, ApiError
from conformance.kube.discovery import Permission, find_resource_with_status, is_allowed
from conformance.kube.writing import Address, Manifest, Writer
from conformance.watch.answers import Answers
from conformance.watch.looks import Look

# None for an owner that has no pod to speak of.
Wanted = tuple[WorkloadCondition, ...] | None


class ConditionWriter:
    def __init__(
        self,
        api: Api,
        cache: InformerCache,
        resource: str,
        namespace: str | None,
        notify: Callable[[str], None],
    ) -> None:
        self._kind = kind = find_resource_with_status(api, resource)
        if not kind.namespaced or "." not in kind.group:
            raise InputError(f"'{resource}' is not a custom resource within a namespace. Name one that is.")
        needs = [("get", kind.plural), ("list", kind.plural), ("patch", f"{kind.plural}/status")]
        permissions = (Permission(verb, name, kind.group, namespace or "") for verb, name in needs)
        if lacking := [str(permission) for permission in permissions if not is_allowed(api, permission)]:
            raise ClusterError(
                f"These credentials may not {', '.join(lacking)}. Ask for a role that allows it."
            )
        self._writer, self._notify, self._informer = Writer(api), notify, cache.follow(kind)
        # By uid: the owner's versions before and after we last checked it, and what we wanted then.
        self._settled: dict[str, tuple[set[str], object]] = {}
        self._warnings: set[str] = set()
        self._answers = Answers(_content)

    def update(self, look: Look) -> None:
        self._answers.advance(look)
        list(self._answers.catch_up(look))
        for gone in (old for old, new in self._informer.take_updates() if old and not new):
            self._answers.forget(self._key_of(gone))
        owners = dict(self._informer.objects)
        self._settled = {uid: entry for uid, entry in self._settled.items() if uid in owners}
        for uid, owner in owners.items():
            key = self._key_of(owner)
            in_use, content = self._answers.get(look, key)
            # An earlier object can have had this one's name.
            content = content if uid in in_use else None
            versions, before = self._settled.get(uid, (set(), None))
            if owner.metadata.resource_version not in versions or content != before:
                address = Address(self._kind.api_version, self._kind.plural, owner.namespace, owner.name)
                wanted = _wanted(look.analysis, key, look.now) if uid in in_use else None
                if _timeless(wanted) != content:
                    self._answers.forget(key)
                if (version := self._write(address, uid, wanted)) is not None:
                    self._settled[uid] = {owner.metadata.resource_version, version}, _timeless(wanted)

    def _key_of(self, owner: Object) -> Key:
        return Key(owner.namespace, self._kind.name, owner.name, self._kind.group)

    def _write(self, address: Address, uid: str, wanted: Wanted) -> str | None:
        """Returns the owner's version, or None if it must be tried again."""
        try:
            result = self._writer.revise(address, partial(_changes, uid, wanted), "status")
        except ApiError as error:
            self._warn(f"Cannot write the conditions of {address}. {error}")
            return None if error.may_pass else ""
        if result and wanted and not _conditions_in(result):
            self._warn(f"The CRD of {address.plural} drops status.conditions. Add that field to its schema.")
        return result["metadata"]["resourceVersion"] if result else ""

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._notify(text)


def _wanted(analysis: Analysis, key: Key, now: datetime) -> Wanted:
    diagnosis = analysis.diagnose([key])
    is_known = diagnosis.findings or diagnosis.verdict is Verdict.OK
    return conditions_of(diagnosis, now) if is_known else None


def _timeless(wanted: Wanted) -> object:
    return wanted and [(one.type, one.status, one.reason, one.message) for one in wanted]


def _content(analysis: Analysis, key: Key) -> tuple[set[str], object]:
    """The uids of the owners that its pods and controllers name, and what its conditions should say."""
    uids = {owner.uid for item in analysis.cluster.members(key) for owner in item.metadata.owner_references}
    return uids, _timeless(_wanted(analysis, key, LONG_AGO)) if uids else None


def _conditions_in(owner: Manifest) -> list[Manifest]:
    status = owner.get("status")
    found = status.get("conditions") if isinstance(status, dict) else None
    return found if isinstance(found, list) else []


def _changes(uid: str, wanted: Wanted, owner: Manifest) -> Manifest | None:
    present = _conditions_in(owner)
    if owner["metadata"]["uid"] != uid or not all(isinstance(condition, dict) for condition in present):
        return None
    if wanted:
        merged = merge_conditions(present, wanted)
    # A warning must not outlive the pods that it was about.
    elif any(c.get("type") == STARTED and c.get("status") != "True" for c in present):
        merged = [condition for condition in present if condition.get("type") not in (SCHEDULED, STARTED)]
    else:
        return None
    return {"status": {"conditions": merged}} if merged != present else None
