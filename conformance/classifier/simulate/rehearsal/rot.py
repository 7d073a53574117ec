"""What a template needs, and that may have gone since its pods started."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.classifier.model import drains
from conformance.classifier.model.causes import (
    Admission,
    Cause,
    Config,
    Escalation,
    Image,
    Scheduling,
    Volumes,
)
from conformance.classifier.model.index import ClusterIndex
from conformance.classifier.model.kinds import CLAIM, VOLUME
from conformance.classifier.model.objects import Kind, PersistentVolume, PersistentVolumeClaim, TemplateSpec
from conformance.classifier.model.objects.manifests import SourceName
from conformance.classifier.model.prerequisites import Prerequisite
from conformance.classifier.model.problem import Problem

_SECRET, _CONFIG_MAP, _ACCOUNT = drains.LOOKED_UP
# Kubernetes makes these again by itself.
_BUILT_IN = {
    (_ACCOUNT.name, "default"),
    (_CONFIG_MAP.name, "kube-root-ca.crt"),
    (drains.PRIORITY_CLASS.name, "system-cluster-critical"),
    (drains.PRIORITY_CLASS.name, "system-node-critical"),
}


class Need(NamedTuple):
    kind: Kind
    name: str
    # If it is missing.
    cause: Cause


def needs_of(spec: TemplateSpec) -> list[Need]:
    return [
        Need(kind, source.name, cause)
        for kind, source, cause in _sources(spec)
        if source and source.name and not source.optional and (kind.name, source.name) not in _BUILT_IN
    ]


def _sources(spec: TemplateSpec) -> Iterator[tuple[Kind, SourceName | None, Cause]]:
    yield _ACCOUNT, SourceName(spec.service_account_name), Admission.MissingServiceAccount
    yield drains.PRIORITY_CLASS, SourceName(spec.priority_class_name), Admission.MissingPriorityClass
    yield drains.RUNTIME_CLASS, SourceName(spec.runtime_class_name), Admission.MissingRuntimeClass
    for volume in spec.volumes:
        if volume.secret:
            yield (
                _SECRET,
                SourceName(volume.secret.secret_name, volume.secret.optional),
                Volumes.MissingSecret,
            )
        yield _CONFIG_MAP, volume.config_map, Volumes.MissingConfigMap
        for part in volume.projected.sources if volume.projected else ():
            yield _SECRET, part.secret, Volumes.MissingSecret
            yield _CONFIG_MAP, part.config_map, Volumes.MissingConfigMap
    for container in spec.init_containers + spec.containers:
        for source in (one.value_from for one in container.env if one.value_from):
            yield _SECRET, source.secret_key_ref, Config.MissingSecret
            yield _CONFIG_MAP, source.config_map_key_ref, Config.MissingConfigMap
        for whole in container.env_from:
            yield _SECRET, whole.secret_ref, Config.MissingSecret
            yield _CONFIG_MAP, whole.config_map_ref, Config.MissingConfigMap
    for secret in spec.image_pull_secrets:
        yield _SECRET, SourceName(secret.name), Image.RegistryDenied


def _refused(cluster: ClusterIndex) -> set[Prerequisite]:
    return {one.prerequisite for one in cluster.snapshot.scope.lookups if not one.exists_since}


def missing(cluster: ClusterIndex, namespace: str, spec: TemplateSpec) -> Iterator[Problem | Kind]:
    """A problem for each that is gone, and the kind of each that could not be looked for."""
    for kind, name, cause in dict.fromkeys(needs_of(spec)):
        if cluster.get(kind.view, namespace if kind.namespaced else "", name):
            continue
        if not cluster.snapshot.has(kind.view) or (namespace, kind.name, name, "") in cluster.cached(
            _refused
        ):
            yield kind
        elif cause is Image.RegistryDenied:
            evidence = f"Its pull secret {name} does not exist. That matters if its images are private."
            yield Problem(cause, cluster.now, (evidence,), Escalation.UNKNOWN)
        else:
            yield Problem(cause, cluster.now, (f"{kind.name} {name} does not exist.",))


def claim_fault(cluster: ClusterIndex, namespace: str, name: str, is_remade: bool) -> Problem | Kind | None:
    """A StatefulSet makes its own claims again."""
    claim, now = cluster.get(PersistentVolumeClaim, namespace, name), cluster.now
    if not claim and not cluster.snapshot.has(PersistentVolumeClaim):
        return CLAIM
    if not claim or claim.deleting:
        evidence = f"Claim {name} {'goes once no pod uses it' if claim else 'does not exist'}."
        if is_remade:
            remade = "An empty one would be made, if its storage can be provided."
            return Problem(Scheduling.ClaimMissing, now, (evidence, remade), Escalation.UNKNOWN)
        return Problem(Scheduling.ClaimMissing, now, (evidence,))
    if not claim.spec.volume_name:
        evidence = f"Claim {name} has no volume yet."
        return Problem(Scheduling.ClaimUnbound, now, (evidence,), Escalation.UNKNOWN)
    if cluster.get(PersistentVolume, "", claim.spec.volume_name):
        return None
    if not cluster.snapshot.has(PersistentVolume):
        return VOLUME
    return Problem(Scheduling.ClaimUnbound, now, (f"The volume of claim {name} does not exist.",))
