"""A pure function from objects to a diagnosis: no I/O, no clock, no pytest and no client."""

from conformance.classifier.diagnose import diagnose
from conformance.classifier.diagnosis import Diagnosis, Finding, Workload
from conformance.classifier.own_rules import Rule
from conformance.classifier.patience import Policy
from conformance.classifier.snapshot import Scope, Snapshot
from conformance.classifier.target import Target
from conformance.classifier.vocabulary import Code, Headline, Verdict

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
    "Verdict",
    "Workload",
    "diagnose",
]
