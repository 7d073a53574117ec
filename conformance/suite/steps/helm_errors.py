"""Finds the object and the field in what the API server told Helm."""

import re
from collections.abc import Sequence

from conformance.classifier import Code, Finding
from conformance.classifier.model.causes import Wording
from conformance.suite.steps.base import own_finding

_INVALID = re.compile(
    r'\b(?P<kind>[A-Z]\w+)(?:\.[a-z0-9.-]+)? "(?P<name>[^"]+)" is invalid: (?P<why>.*?)(?= && |$)'
)
# The value between the field and the reason may be a whole pod template.
_REASON = re.compile(r"([a-z][\w.\[\]/-]*): (?:Invalid value|Forbidden): ")
_IMMUTABLE = re.compile(
    r"is immutable|updates to statefulset spec|may not change|cannot change roleRef|pod updates may not"
    r"|updates to \w+ are forbidden"
)
_IMMUTABLE_FIELD = Wording(
    "The new version changes a field that cannot be changed once the object exists.",
    "Keep the field as it was, or give the object a new name so that it is replaced.",
)
_INVALID_OBJECT = Wording(
    "The cluster refused an object as not valid.", "Correct the field that the details name."
)
_LONGEST_LINE = 600


def refusals_in(output: Sequence[str], namespace: str) -> list[Finding]:
    findings = []
    for match in (match for line in output for match in _INVALID.finditer(line)):
        name, why = f"{match['kind']}/{match['name']}", match["why"]
        if _IMMUTABLE.search(why):
            starts = list(_REASON.finditer(why))
            ends = [*(one.start() for one in starts[1:]), len(why)]
            fields = [
                one[1]
                for one, end in zip(starts, ends, strict=False)
                if _IMMUTABLE.search(why, one.end(), end)
            ]
            fact = f"{name} cannot change {' or '.join(fields) or 'this field'}: {shortened(why)}"
            cause, wording = "ImmutableField", _IMMUTABLE_FIELD
        else:
            cause, wording, fact = "InvalidObject", _INVALID_OBJECT, f"{name}: {shortened(why)}"
        findings.append(own_finding(namespace, name, Code.ADMISSION, cause, wording, fact))
    return findings


def shortened(line: str) -> str:
    """The field stands at the start, and the reason at the end."""
    half = _LONGEST_LINE // 2
    return f"{line[:half]} ... {line[-half:]}" if len(line) > _LONGEST_LINE else line
