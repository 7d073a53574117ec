"""Seeded random clusters: a few nodes, the pods on them, and one candidate."""

import random
from dataclasses import dataclass

WIDGET = "conformance.test/widget"
NAMESPACES = ("default", "kube-public")
OVERHEAD_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "heavy"},
    "handler": "runc",
    "overhead": {"podFixed": {"cpu": "250m", "memory": "128Mi"}},
}
# Coarse sizes make exact fits common, and the odd ones miss by the least that counts.
CPU = ("0", "250m", "0.5", "500m", "501m", "1", "1", "1500m", "2")
MEMORY = ("0", "128Mi", "0.5Gi", "512Mi", "536870913", "1e9", "1Gi", "1Gi", "1.1Gi")
STATUSES = {
    "job": ("Running", {"running": {}}),
    "service": ("Running", {"running": {}}),
    "wedged": ("Pending", {"waiting": {"reason": "ErrImagePull", "message": "a: not found"}}),
    "finished": ("Succeeded", {"terminated": {"exitCode": 0}}),
}


@dataclass
class Case:
    seed: int
    nodes: list
    # Each is a role from STATUSES, and a manifest.
    residents: list
    candidate: dict


def status_of(role, pod):
    phase, state = STATUSES[role]
    entry = {"image": "a", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    return {
        "phase": phase,
        "containerStatuses": [entry | {"name": c["name"]} for c in pod["spec"]["containers"]],
    }


class Maker:
    def __init__(self, seed, pod_level_resources):
        self.random = random.Random(seed)
        self.seed, self.tag, self.pod_level_resources = seed, f"case-{seed}", pod_level_resources

    def chance(self, share):
        return self.random.random() < share

    def case(self):
        nodes = [self.node(number) for number in range(self.random.randint(1, 3))]
        residents = [
            self.resident(node, number) for node in nodes for number in range(self.random.randint(0, 4))
        ]
        return Case(self.seed, nodes, residents, self.candidate())

    def node(self, number):
        pick, name = self.random.choice, f"{self.tag}-n{number}"
        room = {
            "cpu": pick(["2", "3", "4", "3500m"]),
            "memory": pick(["2Gi", "3Gi", "4G"]),
            "pods": pick(["3", "4", "110", "110"]),
        }
        room |= {WIDGET: pick(["1", "2"])} if self.chance(0.6) else {}
        labels = {"case": self.tag, "host": name, "zone": f"{self.tag}-{pick('ab')}", "tier": pick("123")}
        effects = ["NoSchedule", "NoExecute", "PreferNoSchedule"]
        taints = (
            [{"key": "reserved", "value": pick("xy"), "effect": pick(effects)}] if self.chance(0.2) else []
        )
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": taints, "unschedulable": self.chance(0.08)},
            "status": {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }

    def container(self, name):
        sizes = {"cpu": self.random.choice(CPU), "memory": self.random.choice(MEMORY)}
        resources = {"limits": sizes} if self.chance(0.2) else {"requests": sizes}
        if self.chance(0.1):
            resources["limits"] = resources.get("limits", {}) | {WIDGET: "1"}
        return {"name": name, "image": "a", "resources": resources}

    def pod(self, name):
        pick = self.random.choice
        spec = {
            "containers": [self.container(f"c{n}") for n in range(pick([1, 1, 1, 2]))],
            "automountServiceAccountToken": False,
        }
        spec["initContainers"] = [
            self.container(f"i{n}") | ({"restartPolicy": "Always"} if self.chance(0.4) else {})
            for n in range(pick([0, 0, 0, 1, 2]))
        ]
        if self.chance(0.15):
            spec["runtimeClassName"] = "heavy"
        if self.chance(0.1) and self.pod_level_resources:
            # The API server refuses a pod-level size below that of the containers.
            for container in spec["containers"] + spec["initContainers"]:
                container["resources"] = {"requests": {"cpu": "100m"}}
            spec["resources"] = {
                pick(["requests", "limits"]): {"cpu": pick(["1", "2"]), "memory": pick(["1Gi", "2Gi"])}
            }
        if self.chance(0.2):
            port = {"containerPort": 80, "hostPort": 8080, "protocol": pick(["TCP", "TCP", "UDP"])}
            spec["containers"][0]["ports"] = [port | {"hostIP": pick(["", "", "127.0.0.1", "127.0.0.2"])}]
        spec["affinity"] = {"podAntiAffinity": self.pod_terms()} if self.chance(0.12) else {}
        metadata = {
            "name": name,
            "namespace": pick(NAMESPACES),
            "labels": {"app": f"{self.tag}-{pick('ab')}"},
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def pod_terms(self):
        pick = self.random.choice
        term = {
            "topologyKey": pick(["host", "zone"]),
            "labelSelector": {"matchLabels": {"app": f"{self.tag}-{pick('ab')}"}},
        }
        reach = pick([{}, {"namespaceSelector": {}}, {"namespaces": [pick(NAMESPACES)]}])
        return {"requiredDuringSchedulingIgnoredDuringExecution": [term | reach]}

    def resident(self, node, number):
        role = self.random.choice(["job", "job", "job", "job", "service", "service", "wedged", "finished"])
        pod = self.pod(f"{node['metadata']['name']}-{role}{number}")
        pod["spec"] |= {
            "nodeName": node["metadata"]["name"],
            "restartPolicy": "Always" if role == "service" else self.random.choice(["Never", "OnFailure"]),
            "tolerations": [{"operator": "Exists"}],
        }
        return role, pod

    def candidate(self):
        pick, pod = self.random.choice, self.pod(f"{self.tag}-candidate")
        spec = pod["spec"]
        spec["nodeSelector"] = {"case": self.tag} | ({"zone": f"{self.tag}-a"} if self.chance(0.1) else {})
        tolerations = [
            {"key": "reserved", "operator": "Exists"},
            {"key": "reserved", "value": "x"},
            {"key": "reserved", "value": "y", "effect": "NoSchedule"},
            {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
        ]
        spec["tolerations"] = [toleration for toleration in tolerations if self.chance(0.2)]
        if self.chance(0.2):
            terms = [
                {
                    "matchExpressions": [
                        {
                            "key": "tier",
                            "operator": pick(["In", "NotIn", "Gt", "Lt"]),
                            "values": [pick("123")],
                        }
                    ]
                }
                for _ in range(pick([1, 2]))
            ]
            spec["affinity"]["nodeAffinity"] = {
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}
            }
        if self.chance(0.1):
            spec["affinity"]["podAffinity"] = self.pod_terms()
        return pod
