"""Builders of objects to apply to a live cluster."""

IMAGE = "registry.test/workload:1"
ABSENT = "registry.test/absent:1"


def pod_spec(image=IMAGE, size=None, main=None, **spec):
    container = {"name": "main", "image": image, "resources": size or {}, **(main or {})}
    return {"terminationGracePeriodSeconds": 1, "containers": [container], **spec}


def job(name, count=1, **spec):
    template = {"spec": pod_spec(restartPolicy="Never", **spec)}
    fields = {"parallelism": count, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": fields}


def deployment(name, count=1, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    fields = {"replicas": count, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": fields}


def most_of(node):
    """A size of which the node has room for one, and not for two."""
    return {"requests": {"memory": str(node.free["memory"] * 6 // 10_000)}}


def definition(kind):
    """Of a custom kind in example.test/v1, with a status and any fields."""
    plural = f"{kind.lower()}s"
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": anything,
        "subresources": {"status": {}},
    }
    names = {"plural": plural, "kind": kind}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.test"},
        "spec": {"group": "example.test", "scope": "Namespaced", "names": names, "versions": [version]},
    }
