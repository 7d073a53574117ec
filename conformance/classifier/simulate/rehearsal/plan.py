"""A rehearsal's answer: a diagnosis and a plan. The field names are the JSON contract."""

from msgspec import Struct

from conformance.classifier.model.diagnosis import Diagnosis, Verdict

NOT_KNOWN = (
    "A rehearsal cannot tell whether an image can still be pulled, a Secret or ConfigMap still has its keys,"
    " a disk can be attached, or a program will start."
)


class NodePlan(Struct, frozen=True):
    name: str
    verdict: Verdict


class Outage(Struct, frozen=True, kw_only=True):
    """A workload that would have no ready pod for a time, and the nodes whose drain does that."""

    namespace: str
    group: str = ""
    kind: str
    name: str
    nodes: tuple[str, ...]


class Rehearsal(Diagnosis, frozen=True, kw_only=True):
    # What was rehearsed, in words.
    question: str
    # Those that are drained.
    nodes: tuple[NodePlan, ...]
    down: tuple[Outage, ...]
