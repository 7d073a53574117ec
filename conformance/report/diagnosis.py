"""A diagnosis as one calm screen, or as JSON or YAML. It does without rich, which is slow to import."""

import json
import os
import shutil
import sys
import textwrap
from collections import Counter

import click
import msgspec
import yaml

from conformance.classifier import Diagnosis, Finding, Until, Verdict
from conformance.classifier.model.index import group_by
from conformance.classifier.model.workloads import Key
from conformance.formatting import first_few, printable

_COLOURS = {Verdict.STUCK: "red", Verdict.UNKNOWN: "yellow", Verdict.WAIT: "cyan", Verdict.OK: "green"}
_SHORT_OF = {
    Until.STARTED: ("has not started", "have not started"),
    Until.READY: ("is not ready", "are not ready"),
    Until.COMPLETED: ("has not completed or is not ready", "have not completed or are not ready"),
}
_MOST_GROUPS = 4
_INDENT = 9


def print_diagnosis(diagnosis: Diagnosis, form: str, verbose: bool, planned: bool = False) -> None:
    """`planned` is for workloads that do not exist yet."""
    if form == "text":
        click.echo(_as_text(diagnosis, verbose, planned), color=False if os.environ.get("NO_COLOR") else None)
        return
    # Both forms escape everything but printable ASCII, so they are safe in a terminal too.
    text = msgspec.json.format(json.dumps(msgspec.to_builtins(diagnosis)), indent=2)
    if form == "yaml":
        text = yaml.safe_dump(json.loads(text), sort_keys=False).rstrip()
    click.echo(text)


def _as_text(diagnosis: Diagnosis, verbose: bool, planned: bool) -> str:
    # The headline of `ok` is "Ready", which a caveat contradicts.
    headline = "" if diagnosis.caveats and diagnosis.verdict is Verdict.OK else f" ({diagnosis.headline})"
    lines = [f"{_verdict(diagnosis.verdict)}{headline}: {_rollup(diagnosis, planned)}"]
    alike = group_by(diagnosis.findings, lambda f: id(f) if verbose else (f.verdict, f.code, f.cause))
    groups = sorted(alike.values(), key=lambda group: group[0].verdict.rank)
    shown = groups if verbose else groups[:_MOST_GROUPS]
    for group in shown:
        lines += ["", *_group_lines(group, verbose)]

    if diagnosis.caveats:
        way_out = "Only starting is judged. To ask for more, add --until ready or --until completed."
        lines += ["", *map(printable, diagnosis.caveats), way_out]
    notes = []
    if rest := Counter(
        f"{finding.cause} ({finding.verdict})" for group in groups[len(shown) :] for finding in group
    ):
        notes.append(f"Also: {', '.join(f'{count} {cause}' for cause, count in rest.items())}.")
    if diagnosis.unread:
        notes.append(f"Not read: {', '.join(diagnosis.unread)}.")
    if diagnosis.findings and not verbose:
        notes.append("Add --verbose for every finding, with its evidence.")
    if notes:
        lines += ["", *(click.style(note, dim=True) for note in notes)]
    return "\n".join(lines)


def _rollup(diagnosis: Diagnosis, planned: bool) -> str:
    if not any(finding.verdict is diagnosis.verdict for finding in diagnosis.findings):
        return diagnosis.summary
    counts: Counter[Verdict] = Counter(w.verdict for w in diagnosis.workloads if w.verdict is not Verdict.OK)
    total = counts.total()
    state = "would not start now" if planned else _SHORT_OF[diagnosis.until][total != 1]
    head = f"{total} {'workload' if total == 1 else 'workloads'} {state}"
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return f"{head}: {tally}." if len(counts) > 1 else f"{head}."


def _verdict(verdict: Verdict, width: int = 0) -> str:
    return click.style(verdict.ljust(width), fg=_COLOURS[verdict], bold=True)


def _group_lines(group: list[Finding], verbose: bool) -> list[str]:
    first = group[0]
    names = printable(first_few([_name(finding) for finding in group]))
    lines = [_verdict(first.verdict, _INDENT) + click.style(names, bold=True)]
    lines += _indented(f"{first.code}: {first.cause}", dim=True)
    lines += _indented(first.summary) + _indented(first.remedy)
    if verbose:
        pods = [f"Pods: {first_few(first.pods)}"] if first.pods else []
        lines += (line for text in (*pods, *first.evidence) for line in _indented(f"- {text}", dim=True))
    elif first.chain:
        whose = [f"For {_name(first)}:"] if len(group) > 1 else []
        lines += (line for text in (*whose, *(f"- {one}" for one in first.chain)) for line in _indented(text))
    return lines


def _indented(text: str, dim: bool = False) -> list[str]:
    """In a pipe a line stays whole, so that it can be searched for."""
    width = max(shutil.get_terminal_size().columns - _INDENT, _INDENT)
    text = printable(text)
    parts = textwrap.wrap(text, width, break_on_hyphens=False) if sys.stdout.isatty() else [text]
    return [" " * _INDENT + (click.style(part, dim=True) if dim else part) for part in parts]


def _name(finding: Finding) -> str:
    pods = f" ({len(finding.pods)} pods)" if len(finding.pods) > 1 else ""
    return f"{Key(finding.namespace, finding.kind, finding.name, finding.group)}{pods}"
