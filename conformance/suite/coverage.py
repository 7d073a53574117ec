"""What an `expect` of `ok` covers when it names no workload: all that the steps made, wherever it is."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import msgspec

from conformance.classifier import Policy, Snapshot
from conformance.classifier.model.index import group_by
from conformance.classifier.model.kinds import Kind, decode_object, find_kind, group_of
from conformance.classifier.model.workloads import Key, UnknownWorkload, pod_specs
from conformance.classifier.model.workloads.built_in import DaemonSet
from conformance.classifier.model.workloads.custom import is_custom_group
from conformance.classifier.stages.analysis import Analysis
from conformance.classifier.stages.readiness import hook_of
from conformance.classifier.status import conventions
from conformance.errors import InputError
from conformance.kube.snapshots import RawObjects, read_snapshot
from conformance.kube.writing import Manifest, NotServedError
from conformance.suite.observation import NONE, Comparison, Observation
from conformance.suite.proofs import ClusterObjects
from conformance.suite.steps.namespace import ScenarioNamespace


class Reading(NamedTuple):
    snapshot: Snapshot
    objects: ClusterObjects
    # The workloads to judge, where that is not the whole namespace.
    only: tuple[Key, ...] = ()


class Coverage:
    def __init__(self, namespace: ScenarioNamespace) -> None:
        self._namespace, made = namespace, namespace.made()
        self._custom = list(filter(_is_custom, made))
        self._namespaces = {one["metadata"]["name"] for one in made if one["kind"] == "Namespace"}
        workloads = (one for one in made if any(pod_specs(one)) or _is_custom(one))
        self._elsewhere = group_by(map(self._key, workloads), lambda key: key.namespace)
        self._elsewhere.pop(namespace.name, None)
        self._self_deleting = [self._key(one) for one in made if _deletes_itself(one)]
        # Those that state something, in the latest reading.
        self.with_status: list[Key] = []

    @property
    def is_beyond_the_cache(self) -> bool:
        return bool(self._custom or self._namespaces or self._elsewhere or self._self_deleting)

    @property
    def may_grow(self) -> bool:
        """An operator takes its time."""
        return bool(self._custom)

    def read(self) -> list[Reading]:
        """The scenario's own namespace comes first."""
        custom = [one for manifest in self._custom for one in self._custom_resource(manifest)]
        self.with_status = [one.key for one in custom if one.has_status]
        judged = [msgspec.structs.replace(one, makes_pods=True) for one in custom if _can_be_judged(one)]
        own = self._read(self._namespace.name, judged)
        # Such a Job leaves only an event that says how it ended.
        readings = [own, *_narrowed(own, self._self_deleting)]
        for name in sorted({*self._namespaces, *self._elsewhere}):
            # A later step may have deleted the namespace.
            with suppress(InputError):
                other = self._read(name, judged)
                readings += [other] if name in self._namespaces else _narrowed(other, self._elsewhere[name])
        return readings

    def _read(self, name: str, custom: Sequence[UnknownWorkload]) -> Reading:
        raw: RawObjects = {}
        snapshot = read_snapshot(self._namespace.api, name, raw=raw)
        if here := [one for one in custom if one.namespace == name]:
            snapshot = Snapshot([*snapshot, *here], snapshot.scope)
        return Reading(snapshot, ClusterObjects(raw, name))

    def _custom_resource(self, manifest: Manifest) -> Iterator[UnknownWorkload]:
        """One with no namespace is judged as if it were in the scenario's."""
        with suppress(NotServedError):
            address = self._namespace.address_of(manifest)
            if found := self._namespace.writer.get(address):
                found["metadata"]["namespace"] = self._key(manifest).namespace
                kind = Kind(found["kind"], UnknownWorkload, found["apiVersion"], address.plural)
                item = decode_object(kind, msgspec.json.encode(found))
                assert isinstance(item, UnknownWorkload)
                yield item

    def _key(self, manifest: Manifest) -> Key:
        metadata = manifest["metadata"]
        namespace = metadata.get("namespace") or self._namespace.name
        return Key(namespace, manifest["kind"], metadata["name"], group_of(manifest["apiVersion"]))


def _is_custom(manifest: Manifest) -> bool:
    """The kinds that the classifier has a view of are in every reading."""
    api_version = manifest["apiVersion"]
    return is_custom_group(group_of(api_version)) and not find_kind(manifest["kind"], api_version)


def _deletes_itself(manifest: Manifest) -> bool:
    return manifest["kind"] == "Job" and "ttlSecondsAfterFinished" in (manifest.get("spec") or {})


def _can_be_judged(item: UnknownWorkload) -> bool:
    """Conditions of types that no convention knows would be waited on for ever."""
    return bool(
        item.makes_pods
        or item.has_begun()
        or item.unready()
        or conventions.failure(item)
        or item.status.stage
    )


def _narrowed(reading: Reading, keys: Sequence[Key]) -> list[Reading]:
    analysis = Analysis(reading.snapshot, reading.snapshot.newest_time(), Policy())
    known = tuple(key for key in keys if key.namespace == reading.objects.namespace and analysis.knows(key))
    return [reading._replace(only=known)] if known else []


def worst_of(parts: Sequence[Observation]) -> Observation:
    """The one that stands for them all. Where all is well, that is the first."""
    lead = min(parts, key=lambda part: (part.met, part.of_namespace.verdict.rank, not part.false_ok))
    return replace(lead, beside=tuple(part for part in parts if part is not lead))


def with_evidence(seen: Observation, with_status: Sequence[Key], own_namespace: str) -> Observation:
    """Nothing is wrong in an empty namespace either, so `ok` alone proves nothing."""

    def shown(key: Key) -> str:
        name = f"{key.kind}/{key.name}"
        return name if key.namespace == own_namespace else f"{name} in {key.namespace}"

    keys = sorted({*with_status, *(key for part in seen.parts for key in _workloads(part))})
    lacks = [
        Comparison(shown(item.key), "a node that it matches", NONE, met=False)
        for part in seen.parts
        for item in part.covered
        if isinstance(item, DaemonSet) and not item.deleting and not item.replicas(()).wanted
    ]
    if not keys and not seen.expect.workload:
        lacks.append(Comparison("workloads", "at least one", NONE, met=False))
    if lacks and seen.met and not seen.expect.allow_empty:
        return replace(seen, comparisons=(*seen.comparisons, *lacks), is_empty=True)
    return replace(seen, judged=() if seen.expect.workload else tuple(map(shown, keys)))


def _workloads(seen: Observation) -> Iterator[Key]:
    """A hook is no part of its release, and outlives a template that renders nothing."""
    yield from seen.only
    for item in seen.covered:
        if not item.deleting and not hook_of(seen.cluster, item):
            yield seen.cluster.owner_chain(item)[-1]
