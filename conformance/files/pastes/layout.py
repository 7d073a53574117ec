"""Indents a pod's lines as kubectl did, by their keys alone, since a paste may have lost that or been cut."""

import re
from collections.abc import Iterator
from itertools import count, pairwise

from conformance.classifier.model.statements import UNNAMED
from conformance.files.pastes.fields import parse_line

NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")
ELLIPSIS = re.compile(r"(?i)[\[(<#\s-]*+(?:\.{2,}+|…|snip|truncated|omitted|redacted|skipped)")
CONTAINER_SECTIONS = ("Init Containers", "Containers", "Ephemeral Containers")
# The last two are the pod's gang, in 1.35 and from 1.36.
SECTIONS = (
    *CONTAINER_SECTIONS,
    "Readiness Gates",
    "Conditions",
    "Volumes",
    "Events",
    "WorkloadRef",
    "SchedulingGroup",
)
TAIL = ("QoS Class", "QoS Tier", "Node-Selectors", "Tolerations")
# A last field of our own, which says that containers may be missing.
CUT = "Cut out"

_OPENS_A_CONTAINER = ("Container ID", "Image", "State")
_OF_A_STATE = ("Reason", "Exit Code", "Signal", "Message", "Started", "Finished")
_STATES = ("Waiting", "Running", "Terminated")


def heading_of(line: str) -> str:
    one = parse_line(line)
    return one.key if one.key in TAIL or (one.key in SECTIONS and one.value in ("", "<none>")) else ""


def indented(lines: list[str]) -> Iterator[str]:
    section, is_cut, unnamed = "", False, count(1)
    # The keys that the present container has had. With no container, each of these calls for one.
    seen = set(_OPENS_A_CONTAINER)
    for line, after in pairwise([*map(str.strip, lines), ""]):
        one, heading = parse_line(line), heading_of(line)
        is_name = not one.value and NAME.fullmatch(one.key) and parse_line(after).key in _OPENS_A_CONTAINER
        if section not in CONTAINER_SECTIONS and (is_name or (one.key == "State" and one.value in _STATES)):
            section, is_cut = "Containers", True
            yield "Containers:"
        if heading:
            # After Containers, kubectl always prints Conditions or Volumes.
            is_cut |= section == "Containers" and heading in ("Events", *TAIL)
            section, seen = heading, set(_OPENS_A_CONTAINER)
            yield line
        elif section not in CONTAINER_SECTIONS:
            yield line if not section and one.key[:1].isupper() else f" {line}"
        elif is_name:
            seen = set()
            yield f" {line}"
        elif ELLIPSIS.match(line):
            is_cut = True
        else:
            if one.key in _OPENS_A_CONTAINER and one.key in seen:
                seen, is_cut = set(), True
                yield f" {UNNAMED}-{next(unnamed)}:"
            seen.add(one.key)
            # A resource's name belongs to Limits or Requests.
            yield f"  {line}" if one.key[:1].isupper() and one.key not in _OF_A_STATE else f"   {line}"
    if is_cut:
        yield f"{CUT}:"
