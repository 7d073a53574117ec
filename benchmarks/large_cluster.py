"""The objects of a large, nearly full cluster, with the fields that kubectl would print for them."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Manifest = dict[str, Any]
PODS_PER_NODE = 29
_THEN, _LATELY = "2026-06-01T08:00:00Z", "2026-06-01T11:00:00Z"
_HOSTNAME = "kubernetes.io/hostname"
_REPLICAS = 10
_POOLS = 10


def _metadata(kind: str, name: str, namespace: str | None = None, **more: object) -> Manifest:
    found = {"name": name, "uid": f"{kind}-{name}".ljust(36, "0"), "resourceVersion": "123456789"}
    return found | {"creationTimestamp": _THEN, **({"namespace": namespace} if namespace else {}), **more}


def _owned_by(owner: Manifest) -> list[Manifest]:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **identity}]


def _condition(type: str, status: str = "True", **more: str) -> Manifest:
    return {"type": type, "status": status, "lastProbeTime": None, "lastTransitionTime": _LATELY, **more}


def node(number: int) -> Manifest:
    name = f"node-{number}"
    room = {"cpu": "32", "memory": "128Gi", "pods": "110", "ephemeral-storage": "500Gi"}
    labels = {_HOSTNAME: name, "pool": f"pool-{number % _POOLS}", "kubernetes.io/os": "linux"}
    images = [{"names": [f"images.example/app-{n}@sha256:{n:064x}"], "sizeBytes": 10**8} for n in range(20)]
    pressures = [_condition(f"{what}Pressure", "False") for what in ("Memory", "Disk", "PID")]
    taints = [{"key": "dedicated", "effect": "NoSchedule"}] * (number % _POOLS == 0)
    status = {"capacity": room, "allocatable": room, "conditions": [*pressures, _condition("Ready")]}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": _metadata("Node", name, labels=labels),
        "spec": {"taints": taints},
        "status": status | {"images": images},
    }


def pod_spec(cpu: str, memory: str, **more: object) -> Manifest:
    token = "kube-api-access-abcde"
    container = {
        "name": "main",
        "image": "images.example/team/app:1.2.3",
        "imagePullPolicy": "IfNotPresent",
        "args": ["--port=8080", "--config=/etc/app/config.yaml"],
        "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(6)],
        "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
        "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": token}],
    }
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ]
    tolerations = [
        {
            "key": f"node.kubernetes.io/{key}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": 300,
        }
        for key in ("not-ready", "unreachable")
    ]
    return {
        "containers": [container],
        "dnsPolicy": "ClusterFirst",
        "enableServiceLinks": True,
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "serviceAccountName": "default",
        "terminationGracePeriodSeconds": 30,
        "tolerations": tolerations,
        "volumes": [{"name": token, "projected": {"defaultMode": 420, "sources": sources}}],
        **more,
    }


def running_status(spec: Manifest) -> Manifest:
    resources = spec["containers"][0]["resources"]
    container = {
        "name": "main",
        "containerID": f"containerd://{0:064x}",
        "image": spec["containers"][0]["image"],
        "imageID": f"images.example/team/app@sha256:{0:064x}",
        "allocatedResources": resources["requests"],
        "resources": resources,
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "started": True,
        "state": {"running": {"startedAt": _LATELY}},
    }
    types = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    addresses = {"hostIP": "10.0.0.1", "podIP": "10.1.0.1", "podIPs": [{"ip": "10.1.0.1"}]}
    status = {"phase": "Running", "qosClass": "Burstable", "startTime": _LATELY, **addresses}
    return status | {"conditions": list(map(_condition, types)), "containerStatuses": [container]}


def _pod(name: str, owner: Manifest, spec: Manifest, status: Manifest) -> Manifest:
    family = owner["metadata"]["name"]
    more = {"generateName": f"{family}-", "labels": {"app": family}, "ownerReferences": _owned_by(owner)}
    metadata = _metadata("Pod", name, owner["metadata"]["namespace"], **more)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def _controller(kind: str, name: str, namespace: str, count: int, spec: Manifest, **more: object) -> Manifest:
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": _metadata(kind, name, namespace, **more),
        "spec": {"parallelism" if kind == "Job" else "replicas": count, "template": {"spec": spec}},
        "status": {"active": count} if kind == "Job" else {"replicas": count, "readyReplicas": count},
    }


def _keeping_apart(app: str) -> Manifest:
    term = {"topologyKey": _HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def objects(nodes: int, shapes: int) -> Iterator[Manifest]:
    """29 running pods a node, a fifth of them Jobs', and one pending Job a node.

    A tenth of the Deployments and of the shapes have anti-affinity, and half of the shapes choose a pool.
    """
    chance = random.Random(1)
    yield from map(node, range(nodes))
    for number in range(nodes * PODS_PER_NODE // _REPLICAS):
        name, namespace = f"app-{number}", f"team-{number % max(nodes // 10, 1)}"
        spec = pod_spec(chance.choice(["1", "1100m"]), chance.choice(["1Gi", "2Gi", "4Gi"]))
        if number % 5 == 0:
            spec["restartPolicy"] = "Never"
            owner = _controller("Job", name, namespace, _REPLICAS, spec)
        else:
            spec |= {"affinity": _keeping_apart(f"{name}-1")} if number % 10 == 1 else {}
            yield (top := _controller("Deployment", name, namespace, _REPLICAS, spec))
            owner = _controller(
                "ReplicaSet", f"{name}-1", namespace, _REPLICAS, spec, ownerReferences=_owned_by(top)
            )
        yield owner
        for index in range(number * _REPLICAS, (number + 1) * _REPLICAS):
            yield _pod(
                f"{name}-{index}", owner, spec | {"nodeName": f"node-{index % nodes}"}, running_status(spec)
            )

    message = f"0/{nodes} nodes are available: {nodes} Insufficient cpu."
    refused = {
        "phase": "Pending",
        "conditions": [_condition("PodScheduled", "False", reason="Unschedulable", message=message)],
    }
    for number in range(nodes):
        shape = number % shapes
        spec = pod_spec(f"{4000 + shape * 32000 // shapes}m", f"{1 + shape % 32}Gi", restartPolicy="Never")
        spec |= {"nodeSelector": {"pool": f"pool-{shape % _POOLS}"}} if shape % 2 else {}
        spec |= {"affinity": _keeping_apart(f"app-{shape}")} if shape % 10 == 0 else {}
        yield (job := _controller("Job", f"queued-{number}", f"team-{shape % max(nodes // 10, 1)}", 1, spec))
        yield (pod := _pod(f"queued-{number}-0", job, spec, refused))
        subject = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
        metadata = _metadata("Event", f"queued-{number}.1", subject["namespace"])
        fields = {"involvedObject": subject, "reason": "FailedScheduling", "message": message}
        yield {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": metadata,
            "lastTimestamp": "2026-06-01T12:00:00Z",
            **fields,
        }


def write(path: Path, nodes: int, shapes: int) -> None:
    """Without kubectl's indentation, which would only slow `json.load`."""
    with path.open("w") as file:
        file.write('{"apiVersion": "v1", "items": [')
        for index, item in enumerate(objects(nodes, shapes)):
            file.write(",\n" * bool(index) + json.dumps(item))
        file.write('], "kind": "List"}\n')
