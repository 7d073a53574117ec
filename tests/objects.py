"""Builders of Kubernetes objects, with times given as ages, and a short way to diagnose them."""

import json
from datetime import UTC, datetime

from conformance.classifier import Policy, Scope, Snapshot, Target, Until, diagnose
from conformance.classifier.model.kinds import KINDS, decode_object, find_kind
from conformance.durations import parse_duration

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
IMAGE = "images.test/app:1"
NOT_FOUND = f'rpc error: code = NotFound desc = failed to resolve reference "{IMAGE}": {IMAGE}: not found'
NO_CPU = "0/1 nodes are available: 1 Insufficient cpu."
EVERYTHING = frozenset(kind.resource for kind in KINDS)
_API_VERSIONS = {kind.name: kind.api_version for kind in KINDS if not kind.qualified}


def ago(age):
    offset = -parse_duration(age[1:]) if age.startswith("-") else parse_duration(age)
    return f"{NOW - offset:%Y-%m-%dT%H:%M:%SZ}"


def thing(kind, name, age="1h", owner=None, meta=None, **fields):
    metadata = {"name": name, "uid": f"{kind}-{name}", "creationTimestamp": ago(age)}
    if kind not in ("Node", "Namespace", "PersistentVolume"):
        metadata["namespace"] = "team"
    if owner:
        metadata["ownerReferences"] = [reference(owner) | {"controller": True}]
    return {
        "apiVersion": _API_VERSIONS.get(kind, "things.test/v1"),
        "kind": kind,
        "metadata": metadata | (meta or {}),
        **fields,
    }


def reference(item):
    return {key: item[key] for key in ("apiVersion", "kind")} | {
        k: item["metadata"][k] for k in ("name", "uid")
    }


def condition(type, status, age="1h", **fields):
    return {"type": type, "status": status, "lastTransitionTime": ago(age), **fields}


def container(name="main", **requests):
    return {"name": name, "image": IMAGE, "resources": {"requests": requests}}


def node(name="n1", labels=None, ready="True", spec=None, **allocatable):
    status = {
        "allocatable": {"cpu": "4", "pods": "110"} | allocatable,
        "conditions": [condition("Ready", ready)],
    }
    return thing(
        "Node", name, "48h", meta={"labels": {"host": name} | (labels or {})}, spec=spec or {}, status=status
    )


def unscheduled(name="work", message=NO_CPU, cpu="2", age="1h", owner=None, meta=None, status=None, **spec):
    refusal = (
        [condition("PodScheduled", "False", age, reason="Unschedulable", message=message)] if message else []
    )
    status = {"phase": "Pending", "conditions": refusal} | (status or {})
    return thing(
        "Pod", name, age, owner, meta, spec={"containers": [container(cpu=cpu)]} | spec, status=status
    )


def bound(name="work", state=None, cpu="0", age="1h", owner=None, meta=None, status=None, more=None, **spec):
    state = state or waiting("ContainerCreating")
    status = {
        "phase": "Running" if "running" in state or more else "Pending",
        "conditions": [condition("PodScheduled", "True", age)],
        "containerStatuses": [{"name": "main", "state": state} | (more or {})],
    } | (status or {})
    spec = {"nodeName": "n1", "containers": [container(cpu=cpu)]} | spec
    return thing("Pod", name, age, owner, meta, spec=spec, status=status)


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def running(age="1h"):
    return {"running": {"startedAt": ago(age)}}


def ended(began="1h", end="1h", code=1, reason="Error"):
    return {
        "terminated": {"startedAt": ago(began), "finishedAt": ago(end), "exitCode": code, "reason": reason}
    }


def service(name="web", cpu="3", **fields):
    """It is ready, unless its own conditions are given."""
    pod = bound(name, running(), cpu, **{"more": {"ready": True}} | fields)
    if "conditions" not in fields.get("status", {}):
        pod["status"]["conditions"].append(condition("Ready", "True", fields.get("age", "1h")))
    return pod


def ready(name="web", cpu="0", **fields):
    return service(name, cpu, **fields)


def running_job(name="batch", cpu="3", **fields):
    return service(name, cpu, restartPolicy="Never", **fields)


def wedged(name="work", **fields):
    return bound(name, waiting("ErrImagePull", NOT_FOUND), **fields)


def deleting(deadline):
    return {"deletionTimestamp": ago(deadline), "deletionGracePeriodSeconds": 30}


def event(item, reason, message="", last="10s", first=None, **subject):
    return thing(
        "Event",
        f"{item['metadata']['name']}.{reason}.{last}.{len(message)}",
        first or last,
        involvedObject=reference(item) | {"namespace": "team"} | subject,
        reason=reason,
        message=message,
        firstTimestamp=ago(first or last),
        lastTimestamp=ago(last),
    )


def snapshot_of(objects, scope=None):
    views = [decode_object(find_kind(o["kind"], o["apiVersion"]), json.dumps(o).encode()) for o in objects]
    return Snapshot(views, scope)


def live(**changes):
    """The scope of a complete reading of a cluster."""
    return Scope(**{"taken_at": NOW, "read": EVERYTHING} | changes)


def judged(*objects, grace="5m", target=None, scope=None, namespace=None, until="started"):
    policy = Policy(parse_duration(grace), until=Until(until))
    return diagnose(
        snapshot_of(objects, scope), NOW, policy, namespace=namespace, target=target and Target.parse(target)
    )


def answer(*objects, **options):
    """The verdict and the causes, as in "stuck ImageNotFound"."""
    diagnosis = judged(*objects, **options)
    return " ".join([diagnosis.verdict, *(finding.cause for finding in diagnosis.findings)])
