"""Lets a `finish` step make a job complete, with no exec and no sleep to guess the length of.

The job's container waits for a file that mirrors one of its pod's annotations.
"""

import copy

from conformance.errors import InputError
from conformance.scenario.format import Manifest

_ANNOTATION = "conformance.test/finish"
_FOLDER = "/conformance"
_VOLUME = "conformance-finish"
_COMMAND = ["/bin/sh", "-c", f'trap "exit 143" TERM; until [ -s {_FOLDER}/finish ]; do sleep 0.5; done']

FINISH_PATCH = {"metadata": {"annotations": {_ANNOTATION: "now"}}}


def finishable(manifest: Manifest) -> Manifest:
    """A container with a command of its own keeps it, and should end once the file is not empty."""
    changed = copy.deepcopy(manifest)
    item = {"path": "finish", "fieldRef": {"fieldPath": f"metadata.annotations['{_ANNOTATION}']"}}
    try:
        spec = changed["spec"] if changed["kind"] == "Pod" else changed["spec"]["template"]["spec"]
        spec.setdefault("volumes", []).append({"name": _VOLUME, "downwardAPI": {"items": [item]}})
        for container in (*spec.get("initContainers", ()), *spec["containers"]):
            container.setdefault("volumeMounts", []).append({"name": _VOLUME, "mountPath": _FOLDER})
        for container in spec["containers"]:
            container.setdefault("command", _COMMAND)
    except (KeyError, TypeError, AttributeError):
        raise InputError("Only a Pod, or a Job with a pod template, can be finished.") from None
    return changed
