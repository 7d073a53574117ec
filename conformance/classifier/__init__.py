"""A pure function from objects to a diagnosis: no I/O, no clock, no pytest and no client."""

from conformance.classifier.model.diagnosis import (
    Code,
    Diagnosis,
    Finding,
    Headline,
    Until,
    Verdict,
    Workload,
)
from conformance.classifier.model.policy import Policy, Rule
from conformance.classifier.model.snapshot import Scope, Snapshot
from conformance.classifier.model.workloads import Target
from conformance.classifier.stages.analysis import diagnose

__all__ = [
    "Code",
    "Diagnosis",
    "Finding",
    "Headline",
    "Policy",
    "Rule",
    "Scope",
    "Snapshot",
    "Target",
    "Until",
    "Verdict",
    "Workload",
    "diagnose",
]
