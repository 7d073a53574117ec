"""Diagnoses objects that a program already has, as an operator's handler does. It needs no cluster."""

import conformance

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "lab-0", "namespace": "team", "creationTimestamp": "2026-06-01T12:00:00Z"},
    "spec": {"nodeName": "node1", "containers": [{"name": "main", "image": "Not An Image"}]},
    "status": {
        "phase": "Pending",
        "containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "InvalidImageName"}}}],
    },
}

diagnosis = conformance.diagnose([POD], "pod/lab-0")
print(diagnosis.verdict, diagnosis.code)

# What the owner's status.conditions should now hold. Write it only if it differs from what is there.
present = [{"type": "Backup", "status": "True"}]
for condition in conformance.merge_conditions(present, conformance.conditions_of(diagnosis)):
    print(condition["type"], condition["status"])
