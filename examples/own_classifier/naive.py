"""A home-made classifier with the classic bug. The suite catches it. From this folder:

conformance run --classifier naive:classify --classifier-map map.yaml --tag core
conformance run --classifier "python naive.py" --classifier-map map.yaml --tag core
"""

import json
import sys
from typing import Any


def classify(snapshot: dict[str, Any]) -> dict[str, str | None]:
    question = snapshot["conformance"]["question"]
    name = question["workload"]["name"] if question["workload"] else ""
    pods = [
        item
        for item in snapshot["items"]
        if item["kind"] == "Pod"
        and item["metadata"]["namespace"] == question["namespace"]
        and item["metadata"]["name"].startswith(name)
    ]
    # The bug: a pod that has a node is taken to be running, though it may be Pending on a bad image.
    if all(pod["spec"].get("nodeName") for pod in pods):
        return {"verdict": "running", "code": None}
    return {"verdict": "blocked", "code": "NO_CAPACITY"}


if __name__ == "__main__":
    print(json.dumps(classify(json.load(sys.stdin))))
